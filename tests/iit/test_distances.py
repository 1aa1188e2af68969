"""IIT 3.0's two kinds of earth mover's distance, against a linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog

from tomphi.iit.compiled import entry_kernel
from tomphi.iit.iit3.emd import hypercube_emd, parity_bound
from tomphi.iit.iit3.flow import flow_emd
from tomphi.iit.iit3.transport import transport
from tomphi.iit.iit3.workspace import WORKSPACE
from tomphi.iit.lanes import LANES
from tomphi.iit.memory import allocate, opened
from tools.networks import unit_states

pytestmark = pytest.mark.xdist_group("iit")


@entry_kernel
def measure_lanes(workspace, dimensions):
    w = opened(workspace)
    w.distance[0] = hypercube_emd(w.surplus[0], dimensions)
    w.bound[0] = parity_bound(w.surplus[0], dimensions)


@entry_kernel
def flow(workspace, dimensions, limit):
    return flow_emd(opened(workspace), dimensions, limit)


@entry_kernel
def least_cost(workspace, limit):
    w = opened(workspace)
    return transport(w, w.problem[0], limit)


def linear_program(supply, demand, cost):
    rows, columns = np.indices(cost.shape).reshape(2, -1)
    sums = np.vstack([np.eye(len(supply))[:, rows], np.eye(len(demand))[:, columns]])
    totals = np.concatenate([supply, demand])
    return linprog(cost.ravel(), A_eq=sums, b_eq=totals, options={"presolve": False}).fun


@pytest.mark.parametrize("dimensions", range(1, 7))
def test_hypercube_distance(dimensions):
    rng, workspace = np.random.default_rng(dimensions), allocate(WORKSPACE)
    w, vertices = workspace[0], unit_states(dimensions)
    hamming = np.abs(vertices[:, None] - vertices).sum(axis=-1)
    for spread in np.repeat([0.05, 0.3, 1, 5], {4: 8, 6: 1}.get(dimensions, 2)):
        a, b = rng.dirichlet(np.full(len(vertices), spread), (2, LANES))
        # Scaled, as the solver's tolerance is absolute.
        pairs = zip(1e4 * a, 1e4 * b, strict=True)
        expected = np.array([linear_program(*pair, hamming) for pair in pairs]) / 1e4
        w["surplus"][0, : len(vertices)] = (a - b).T
        measure_lanes(workspace, dimensions)
        assert dimensions > 4 or w["distance"][0] == pytest.approx(expected, abs=1e-9)
        assert (w["bound"][0] <= expected + 1e-9).all()
        for limit in (np.inf, np.median(expected)):
            for surplus, distance in zip(a - b, expected, strict=True):
                w["earth"][: len(vertices)] = surplus
                found = flow(workspace, dimensions, limit)
                assert min(distance, limit) - 1e-9 <= found <= distance + 1e-9


def test_the_four_dimensional_formula_covers_every_height_function():
    heights = [[0]]
    for vertex in range(1, 16):
        earlier = [vertex ^ 1 << axis for axis in range(4) if vertex >> axis & 1]
        heights = [
            [*h, level]
            for h in heights
            for level in range(-4, 5)
            if all(abs(level - h[other]) == 1 for other in earlier)
        ]
    heights, workspace = np.array(heights), allocate(WORKSPACE)
    assert len(heights) == 990
    # Earth that runs down every edge of one height function has that one as its only optimum.
    neighbours = np.arange(16)[:, None] ^ 1 << np.arange(4)
    surpluses = (heights[:, :, None] - heights[:, neighbours]).sum(axis=-1)
    for surplus in surpluses:
        workspace["surplus"][0, 0, :16] = surplus[:, None]
        measure_lanes(workspace, 4)
        assert workspace["distance"][0, 0, 0] == (heights @ surplus).max()


@pytest.mark.parametrize("largest_cost", [3, 10**6])
def test_transport(largest_cost):
    rng = np.random.default_rng(0)
    workspace = allocate(WORKSPACE)
    for sources, targets in [(1, 1), (64, 64), *rng.integers(1, 33, (30, 2))]:
        supply, demand = (1 + rng.multinomial(99 - n, np.ones(n) / n) for n in (sources, targets))
        cost = rng.integers(0, largest_cost, (sources, targets))
        p = workspace["problem"][0, 0]
        p["sources"], p["targets"], p["cost"] = sources, targets, np.inf
        p["supply"][:sources], p["demand"][:targets] = supply, demand
        p["cost"][:sources, :targets] = cost
        expected = round(linear_program(supply, demand, cost))
        assert least_cost(workspace, np.inf) == expected
        plan = workspace["plan"][0, :sources, :targets]
        assert (plan.sum(axis=1) == supply).all() and (plan.sum(axis=0) == demand).all()
        assert plan.min() >= 0 and (plan * cost).sum() == expected
        assert expected - 2 < least_cost(workspace, expected - 2.0) <= expected
