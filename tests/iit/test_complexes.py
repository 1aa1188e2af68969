"""Complexes and subsystems against PyPhi, recorded and live, and in batches and large networks."""

import copy
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT
from tomphi import iit
from tomphi.errors import InputError
from tomphi.iit import exclusion, limits, search
from tools import networks
from tools.compare_complexes import disagreements, group_of
from tools.record_reference import read

RECORDED = read(Path(__file__).with_name("complexes.jsonl"))
every_version = pytest.mark.parametrize("version", list(limits.MAX_NODES))
pytestmark = pytest.mark.xdist_group("iit")


def failures(rows):
    found = {(row["name"], row["state"]): list(disagreements(row)) for row in rows}
    return {case: fields for case, fields in found.items() if fields}


@every_version
@pytest.mark.parametrize("kind", ["counted", "generated", "sparse"])
def test_recorded_states(version, kind):
    rows = [row for row in RECORDED if group_of(row) == f"{version} {kind}"]
    assert len(rows) >= (20 if kind != "counted" else 60 if version == "3.0" else 300)
    assert len({tuple(row["complexes"]) for row in rows}) > 4
    assert failures(rows) == {}


@pytest.mark.parametrize(
    ("path", "field"),
    [
        (["phi"], "phi"),
        (["system_phi"], "system_phi"),
        (["range", 0], "range"),
        (["cut", 0, 1], "cut"),
        (["relations", 0, 1], "relations"),
        (["distinctions", 0, 1, 0, 0], "distinctions"),  # a purview's node
        (["distinctions", 0, 2, 1, 0], "distinctions"),  # its state
        (["distinctions", 0, 2, 2], "distinctions"),  # its φ
    ],
)
def test_the_comparison_notices_a_small_error(path, field):
    row = copy.deepcopy(next(row for row in RECORDED if row["version"] == "4.0"))
    place = row["structures"][str(mask := row["complexes"][0])]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] += 1e-7
    assert f"{mask}: {field}" in list(disagreements(row))
    assert "complexes" in list(disagreements(row | {"complexes": row["complexes"][:-1]}))


@every_version
def test_live_sparse_states(pyphi_python, tmp_path, version):
    out, how = tmp_path / "live.jsonl", ["--nodes", "3", "--sparse", "--systems"]
    command = [pyphi_python, "-m", "tools.record_complexes", out, version, *how]
    subprocess.run(command, cwd=ROOT, check=True)
    assert len(read(out)) == 3 and failures(read(out)) == {}


def test_the_pyphi_engine_gives_the_same_batches(pyphi_python):
    script = """
import json, sys
from tomphi import iit
found = [iit.maximal_complex(json.loads(sys.argv[1]), v, engine="pyphi") for v in sys.argv[2:]]
print(json.dumps([{name: own.tolist() for name, own in one.arrays().items()} for one in found]))
"""
    tpms = [[[0, 0], [0, 1], [1, 0], [1, 0]], [[0.1, 0.3], [0.2, 0.9], [0.8, 0.5], [0.6, 1]]]
    tpms.append([[0.5, 0.5]] * 4)
    command = [pyphi_python, "-c", script, json.dumps(tpms), *limits.MAX_NODES]
    for version, theirs in zip(
        limits.MAX_NODES, json.loads(subprocess.check_output(command)), strict=True
    ):
        ours = iit.maximal_complex(tpms, version)
        assert np.isnan(ours.phi).sum() == 1 and not ours.nodes[2].any() and ours.nodes[1].all()
        for name in ("nodes", "phi", "system_phi", "by_mechanism", "mechanism_phi"):
            assert limits.agree(version, theirs[name], vars(ours)[name]).all(), name


@every_version
def test_a_batch_gives_what_each_state_gives_alone(version, monkeypatch):
    monkeypatch.setattr(search, "_AT_ONCE", 8 * 13)  # so that networks straddle the steps
    tpms = np.array([*networks.families(3, 1).values()] * 2).reshape(2, 12, 8, 3)
    states = np.random.default_rng(0).random((2, 12, 8)) < 0.6
    found = iit.maximal_complex(tpms, version, states)
    computed = states & [networks.reachable(tpm) for tpm in tpms[0]]
    assert np.isnan(found.phi[~computed]).all() and not found.nodes[~computed].any()
    np.testing.assert_allclose(found.by_mechanism.sum(axis=-1), found.phi, rtol=1e-12)
    assert 0 < (found.nodes[computed] == 0).mean() < 1
    for place in map(tuple, np.argwhere(computed)):
        wanted, own = (0, 0, 0), np.zeros(8)
        for one in iit.complexes(tpms[place[:2]], place[2], version)[:1]:
            wanted = one.nodes, one.phi, one.system_phi
            for d in one.distinctions:
                own[sum(1 << node for node in d.mechanism)] = d.phi
        assert (found.nodes[place], found.phi[place], found.system_phi[place]) == wanted
        assert found.mechanism_phi[place].tolist() == own.tolist()
    assert iit.maximal_complex(np.empty((0, 8, 3)), version).nodes.shape == (0, 8)


@pytest.mark.parametrize("version", ["4.0", "4.0-2026"])
def test_sixteen_nodes_in_separate_networks_have_those_networks_complexes(version):
    parts = [networks.logistic(np.random.default_rng(s).normal(0, 0.4, (4, 4))) for s in range(4)]
    tpm = networks.side_by_side(*(networks.side_by_side(*two) for two in (parts[:2], parts[2:])))
    state, wanted = 0x59C3, []
    for index, part in enumerate(parts):
        own = iit.complexes(part, state >> 4 * index & 15, version)
        wanted += [(one.system_phi, one.nodes << 4 * index, one.phi) for one in own]
    for cm in (None, np.kron(np.eye(4), np.ones((4, 4)))):
        found = [(s.system_phi, s.nodes, s.phi) for s in iit.complexes(tpm, state, version, cm=cm)]
        np.testing.assert_allclose(found, sorted(wanted, reverse=True), rtol=1e-9)
    batch = iit.maximal_complex(tpm, version, np.arange(2**16) == state)
    assert batch.nodes[state] == max(wanted)[1] and batch.by_mechanism is None


def test_a_loop_that_is_too_large_a_system_is_named():
    ring = networks.logistic(np.roll(np.eye(7), 1, axis=1))
    with pytest.raises(InputError, match=r"limited to 6 nodes, and the 7 nodes \[0, 1, .*6\]"):
        iit.maximal_complex(ring, "3.0")
    chain = networks.logistic(np.eye(7, k=1))
    assert iit.complexes(chain, 0, "3.0") == []


@pytest.mark.parametrize(
    ("version", "big_phi", "wanted"),
    [
        ("4.0", {0b0011: 2, 0b0110: 1, 0b1100: 1}, [0b0011, 0b1100]),
        ("4.0", {0b0011: 1, 0b0110: 2, 0b1100: 1}, [0b0110, 0b0001]),
        ("4.0", {0b0011: 2, 0b0110: 2, 0b1100: 1}, [0b1100, 0b0001]),
        ("4.0", {0b0011: 1, 0b0110: 1, 0b1100: 1}, [0b0001]),
        ("3.0", {}, [0b0001]),
    ],
)
def test_candidates_that_tie_and_overlap(version, big_phi, wanted):
    integration = {0b0011: 1.0, 0b0110: 1.0 + 1e-14, 0b1100: 1.0, 0b0001: 0.5, 0b1000: 0.0}
    assert list(exclusion.complexes(integration, version, big_phi.__getitem__)) == wanted
