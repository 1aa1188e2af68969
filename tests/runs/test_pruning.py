"""`prune` leaves nothing of a withdrawn response, and all that the study needs."""

import shutil

import pandas as pd
import pytest

import tomphi
from tests.runs.small import fresh
from tomphi.errors import InputError
from tomphi.runs.manifest import Run

pytestmark = pytest.mark.xdist_group("runs")
GRID = {"attention": ["standardized"], "controls": ["temporal"], "permutations": 2, "seconds": 1e3}
SECRET = "My name is Zebedee, and he lied to spare her feelings."


def holders(folder):
    return {p.name for p in folder.rglob("*") if p.is_file() and b"Zebedee" in p.read_bytes()}


def test_a_withdrawn_response_is_gone_and_nothing_else_is_redone(tmp_path, tiny_model):
    study = fresh(tmp_path, tiny_model)
    path = study.folder / "responses.csv"
    responses = pd.read_csv(path)
    own = responses[responses["stimulus"] == "party"].head(1).assign(response=SECRET)
    pd.concat([responses, own]).to_csv(path, index=False)
    study.compute(**GRID)
    withdrawn = {task["key"] for task in Run(study.out).manifest.stage("extract").shards[0].tasks}
    responses.to_csv(path, index=False)
    with pytest.raises(InputError, match=r"responses\.csv has changed since"):
        tomphi.prune(study.out)

    study.plan(**GRID)
    assert "results.h5" in holders(study.out) and len(holders(study.out)) == 3
    planned = shutil.copytree(study.out, tmp_path / "planned")
    tomphi.prune(planned)
    assert holders(planned) == set() and tomphi.status(planned).results == "none"

    study.compute(**GRID)
    before = [study.text(name) for name in ("samples", "criteria", "calibrated")]
    listed = tomphi.prune(study.out, dry_run=True)
    assert len(holders(study.out)) == 2 and all(path.exists() for path in listed.files)
    assert tomphi.prune(study.out) == listed and not any(path.exists() for path in listed.files)
    assert holders(study.out) == set() and tomphi.status(study.out).results == "current"
    stage = Run(study.out).manifest.stage("extract")
    kept = {task["key"] for shard in stage.shards for task in shard.tasks}
    (gone,) = withdrawn - kept  # its hidden states too, out of a shard that held other stimuli's
    assert not any(gone.encode() in p.read_bytes() for p in study.out.glob("shards/extract/*"))
    assert tomphi.prune(study.out).files == []

    order = tomphi.load_results(study.out).array("order")
    assert study.compute(**GRID) == {}
    assert [study.text(name) for name in ("samples", "criteria", "calibrated")] == before
    assert (tomphi.load_results(study.out).array("order") == order).all()
    study.forget("phi")
    assert list(study.compute(**GRID)) == ["phi"] and study.text() == before[0]


def test_what_a_smaller_grid_does_not_need_goes_with_leftovers(small):
    small.compute(layers=[3], controls=["spatial"])
    before, shards = small.text(), set(small.out.glob("shards/phi/*"))
    leftover = small.out / "shards/phi/.a.h5~another-node~12~0123abcd.tmp"
    for path in (leftover, small.out / "inputs/mine.json"):
        path.write_text("x")
    tomphi.prune(small.out)
    assert len(set(small.out.glob("shards/phi/*"))) < len(shards)
    assert not leftover.exists() and (small.out / "inputs/mine.json").exists()
    tomphi.aggregate(small.out, with_report=False)
    assert small.text() == before
    assert list(small.compute()) == ["phi"]
