"""IIT 3.0's two kinds of earth mover's distance, against a linear program."""

import numba
import numpy as np
import pytest
from scipy.optimize import linprog

from tomphi.iit.compiled import allocate
from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.transport import transport
from tomphi.iit.iit3.workspace import PROBLEM, WORKSPACE
from tomphi.iit.lanes import LANES, filled, store
from tools.networks import unit_states

pytestmark = pytest.mark.xdist_group("iit")


@numba.njit
def lane_distances(workspace, dimensions, limit):
    distances = np.empty(LANES)
    store(distances, hypercube_emd(workspace[0], dimensions, filled(limit)))
    return distances


@numba.njit
def least_cost(workspace, problems, limit):
    return transport(workspace[0], problems[0], limit)


def linear_program(supply, demand, cost):
    rows, columns = np.indices(cost.shape).reshape(2, -1)
    sums = np.vstack([np.eye(len(supply))[:, rows], np.eye(len(demand))[:, columns]])
    return linprog(cost.ravel(), A_eq=sums, b_eq=np.concatenate([supply, demand])).fun


@pytest.mark.parametrize("dimensions", range(1, 6))
def test_hypercube_distance(dimensions):
    rng, workspace = np.random.default_rng(dimensions), allocate(WORKSPACE, 1)
    vertices = unit_states(dimensions)
    hamming = np.abs(vertices[:, None] - vertices).sum(axis=-1)
    for spread in np.repeat([0.05, 0.3, 1, 5], 8 if dimensions == 4 else 2):
        a, b = rng.dirichlet(np.full(len(vertices), spread), (2, LANES))
        workspace["surplus"][0, : len(vertices)] = (a - b).T
        # Scaled, as the solver's tolerance is absolute.
        expected = (
            np.array(
                [linear_program(*pair, hamming) for pair in zip(1e4 * a, 1e4 * b, strict=True)]
            )
            / 1e4
        )
        assert lane_distances(workspace, dimensions, np.inf) == pytest.approx(expected, abs=1e-9)
        limit = np.median(expected)
        bounded = lane_distances(workspace, dimensions, limit)
        assert (bounded >= np.minimum(expected, limit) - 1e-9).all()
        assert (bounded <= expected + 1e-9).all()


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
    heights, workspace = np.array(heights), allocate(WORKSPACE, 1)
    assert len(heights) == 990
    # Earth that runs down every edge of one height function has that one as its only optimum.
    neighbours = np.arange(16)[:, None] ^ 1 << np.arange(4)
    surpluses = (heights[:, :, None] - heights[:, neighbours]).sum(axis=-1)
    for surplus in surpluses:
        workspace["surplus"][0, :16] = surplus[:, None]
        assert lane_distances(workspace, 4, np.inf)[0] == (heights @ surplus).max()


@pytest.mark.parametrize("largest_cost", [3, 10**6])
def test_transport(largest_cost):
    rng = np.random.default_rng(0)
    workspace, problems = allocate(WORKSPACE, 1), allocate(PROBLEM, 1)
    for sources, targets in [(1, 1), (32, 32), *rng.integers(1, 33, (30, 2))]:
        supply, demand = (1 + rng.multinomial(99 - n, np.ones(n) / n) for n in (sources, targets))
        cost = rng.integers(0, largest_cost, (sources, targets))
        p = problems[0]
        p["sources"], p["targets"], p["cost"] = sources, targets, np.inf
        p["supply"][:sources], p["demand"][:targets] = supply, demand
        p["cost"][:sources, :targets] = cost
        expected = round(linear_program(supply, demand, cost))
        assert least_cost(workspace, problems, np.inf) == expected
        plan = workspace["plan"][0, :sources, :targets]
        assert (plan.sum(axis=1) == supply).all() and (plan.sum(axis=0) == demand).all()
        assert plan.min() >= 0 and (plan * cost).sum() == expected
        assert expected - 2 < least_cost(workspace, problems, expected - 2.0) <= expected
