"""The sizes that PyPhi is too slow for: IIT 4.0 at seven and eight nodes, IIT 3.0 at six."""

import itertools
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.iit.plain import Plain
from tomphi import iit
from tools import networks

pytestmark = pytest.mark.xdist_group("iit-large")


def dense(nodes, seed=0):
    """Integrated, with no two weights alike. In state 1 most mechanisms are distinctions."""
    weights = np.random.default_rng([nodes, seed]).uniform(0.2, 0.6, (nodes, nodes)) / nodes
    tpm = networks.logistic(weights + 0.2 * np.roll(np.eye(nodes), 1, axis=1))
    return networks.renamed(tpm, np.arange(nodes), np.arange(nodes) == 0)[0]


def subsets(nodes, sizes):
    return [one for size in sizes for one in itertools.combinations(range(nodes), size)]


@pytest.mark.parametrize("nodes", [4, 7, 8])
def test_sampled_mechanisms_and_the_system_follow_the_formulas(nodes):
    """Four nodes, which PyPhi vouches for, test the transcription itself."""
    tpm, rng = dense(nodes), np.random.default_rng(0)
    found, plain = iit.structure(tpm, 1), Plain(tpm, 1)
    phi_s, *states = plain.system_phi()
    assert phi_s > 0 and found.system_phi == pytest.approx(phi_s, rel=1e-9)
    assert [found.cause_state, found.effect_state] == states
    own = {d.mechanism: d for d in found.distinctions}

    for size in (1, 2, 2, 3):  # over every purview, whether or not it is a distinction
        mechanism, best = tuple(sorted(rng.permutation(nodes)[:size].tolist())), []
        for cause in (True, False):
            each = [
                (*plain.phi(cause, mechanism, z), z) for z in subsets(nodes, range(1, nodes + 1))
            ]
            best.append(max(each))
        agrees = all(
            phi > 0 and state == tuple(whole[node] for node in purview)
            for (phi, state, purview), whole in zip(best, states, strict=True)
        )
        assert agrees == (mechanism in own)
        if agrees:
            sides = own[mechanism].cause, own[mechanism].effect
            assert [(pytest.approx(p.phi, rel=1e-9), p.state, p.nodes) for p in sides] == best

    # One of each larger size over its own purview, the largest whose partitions can be listed.
    sides = [(d.mechanism, c, (d.effect, d.cause)[c]) for d in found.distinctions for c in (0, 1)]
    for size in range(4, nodes + 1):
        listable = [s for s in sides if len(s[0]) == size and (size + 1) ** len(s[2].nodes) < 10**4]
        mechanism, cause, side = max(listable, key=lambda one: len(one[2].nodes))
        wanted = pytest.approx(side.phi, rel=1e-9), side.state
        assert plain.phi(cause, mechanism, side.nodes) == wanted
        rival = tuple(sorted(rng.permutation(nodes)[:2].tolist()))
        assert plain.phi(cause, mechanism, rival)[0] <= side.phi * (1 + 1e-9)


@pytest.mark.parametrize(
    ("version", "nodes"), [("3.0", 6), ("4.0", 7), ("4.0", 8), ("4.0-2026", 8)]
)
def test_renaming_and_flipping_nodes_renames_the_result(version, nodes):
    rng, each = np.random.default_rng(nodes), np.arange(2**nodes)
    for tpm in (dense(nodes), networks.families(nodes, 0)["generic"]):
        other, masks, states = networks.renamed(
            tpm, rng.permutation(nodes), rng.integers(2, size=nodes)
        )
        a = iit.phi(tpm, version, each == 1).take(1)
        b = iit.phi(other, version, each == states[1]).take(states[1])
        close = {"rtol": 1e-9, "atol": 2e-6 if version == "3.0" else 1e-12}
        assert a.phi > 0 and a.by_mechanism.sum() == pytest.approx(a.phi)
        np.testing.assert_allclose(b.mechanism_phi[masks], a.mechanism_phi, **close)
        if version != "3.0":  # which breaks ties between purviews by the nodes' numbers
            np.testing.assert_allclose(b.by_mechanism[masks], a.by_mechanism, **close)
            np.testing.assert_allclose(b.system_phi, a.system_phi, **close)


@pytest.mark.parametrize(
    ("version", "low", "high"), [("3.0", 3, 3), ("4.0", 3, 4), ("4.0", 4, 4), ("4.0", 2, 6)]
)
def test_separate_networks_side_by_side_keep_their_structures_and_complexes(version, low, high):
    parts = dense(low), dense(high, 1)
    both, state = networks.side_by_side(*parts), 1 | 1 << low
    a, b = (iit.structure(part, 1, version) for part in parts)
    found = iit.structure(both, state, version)
    wanted = {d.mechanism: d.phi for d in a.distinctions}
    wanted |= {tuple(node + low for node in d.mechanism): d.phi for d in b.distinctions}
    assert {d.mechanism: d.phi for d in found.distinctions} == pytest.approx(wanted)
    assert found.system_phi == 0
    assert found.phi == pytest.approx(0 if version == "3.0" else a.phi + b.phi)
    apart = {one.nodes: one.system_phi for one in iit.complexes(parts[0], 1, version)}
    apart |= {one.nodes << low: one.system_phi for one in iit.complexes(parts[1], 1, version)}
    together = {one.nodes: one.system_phi for one in iit.complexes(both, state, version)}
    assert together == pytest.approx(apart)


@pytest.mark.parametrize(
    ("function", "version", "nodes", "workers"),
    [
        ("phi", "3.0", 6, 1),
        ("phi", "4.0", 8, 1),
        ("phi", "4.0", 8, 2),
        ("maximal_complex", "3.0", 6, 1),
        ("maximal_complex", "4.0", 8, 1),
    ],
)
def test_ctrl_c_ends_a_long_call_and_leaves_the_engine_sound(function, version, nodes, workers):
    """Left alone, the call takes many minutes."""
    script = f"""
import numpy as np, signal
from tomphi import iit
signal.signal(signal.SIGINT, signal.default_int_handler)
tpms = np.random.default_rng(0).random((400, 2**{nodes}, {nodes}))
def one():
    return iit.{function}(tpms[0], "{version}", np.arange(2**{nodes}) == 3).phi[3]
before = one()
try:
    print(flush=True)
    iit.{function}(tpms, "{version}", workers={workers})
except KeyboardInterrupt:
    print(one() == before)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(2)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "True\n"
        finally:
            child.kill()
