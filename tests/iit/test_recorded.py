"""The native engine against PyPhi: recorded values of our own networks, and a few live ones."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tomphi import iit
from tomphi.iit import limits
from tomphi.iit.iit3.preference import set_order
from tools.compare_pyphi import disagreements, native
from tools.record_reference import read

ROOT = Path(__file__).parents[2]
RECORDED = read(Path(__file__).with_name("recorded.jsonl"))
GROUPS = sorted({(row["version"], len(row["tpm"][0])) for row in RECORDED})

pytestmark = pytest.mark.xdist_group("iit")


def failures(rows):
    found = {(row["name"], row["state"]): disagreements(row, native(row)) for row in rows}
    return {case: fields for case, fields in found.items() if fields}


@pytest.mark.parametrize(("version", "nodes"), GROUPS)
def test_recorded_states(version, nodes):
    rows = [row for row in RECORDED if (row["version"], len(row["tpm"][0])) == (version, nodes)]
    assert any(row["phi"] > 0 for row in rows)
    assert failures(rows) == {}


@pytest.mark.parametrize("version", ["3.0", "4.0"])
@pytest.mark.parametrize("field", ["phi", "system_phi", "mechanism_phi", "by_mechanism", "tied"])
def test_the_comparison_notices_a_small_error(version, field):
    row = next(row for row in RECORDED if row["version"] == version and 0.1 < row["phi"] < 2)
    error = {"3.0": 3e-6, "4.0": 1e-8}[version]
    wrong = not row[field] if field == "tied" else np.add(row[field], error)
    assert disagreements({**row, field: wrong}, native(row)) == [field]


@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_live_states_and_resuming_a_recording(pyphi_python, tmp_path, version):
    out = tmp_path / "live.jsonl"
    earlier = {**RECORDED[0], "name": "kept"}
    out.write_text(json.dumps(earlier) + '\n{"cut off')
    command = [pyphi_python, "-m", "tools.record_reference", out, version, "--nodes", "3"]
    subprocess.run(command, cwd=ROOT, check=True)
    kept, *rows = read(out)
    assert (kept, len(rows)) == (earlier, 12)
    assert failures(rows) == {}


def test_the_pyphi_engine_takes_batches_and_leaves_out_the_same_states(pyphi_python):
    script = """
import json, sys
from tomphi import iit
tpms, states = json.load(sys.stdin)
print(json.dumps([iit.phi(tpms, v, states, "pyphi").phi.tolist() for v in ("3.0", "4.0")]))
"""
    tpms = [[[0, 0], [0, 1], [1, 0], [1, 0]], [[0.1, 0.3], [0.2, 0.9], [0.8, 0.5], [0.6, 1]]]
    states = [[True, True, True, True], [False, True, True, False]]
    given = json.dumps([tpms, states])
    output = subprocess.check_output([pyphi_python, "-c", script], input=given, text=True)
    for version, theirs in zip(("3.0", "4.0"), json.loads(output), strict=True):
        assert np.isnan(theirs).sum() == 3
        assert limits.agree(version, theirs, iit.phi(tpms, version, states).phi).all()


def test_tied_purviews_are_ordered_as_a_set_orders_them_in_pyphis_python(pyphi_python):
    script = """
from itertools import combinations
sets = {n: set([p for k in range(n) for p in combinations(range(n), k + 1)]) for n in range(2, 7)}
print({n: tuple(sum(1 << node for node in p) for p in purviews) for n, purviews in sets.items()})
"""
    ours = {n: tuple(set_order((2**n - 1,)).tolist()) for n in range(2, 7)}
    assert subprocess.check_output([pyphi_python, "-c", script], text=True) == f"{ours}\n"
