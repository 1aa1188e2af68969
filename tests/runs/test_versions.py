"""A change to a stage's code redoes that stage and those after it, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest

import tomphi
from tomphi.errors import RunError
from tomphi.runs.protocol import Change
from tomphi.studies.phi.stages import extract, samples
from tomphi.studies.phi.stages.samples import columns
from tomphi.studies.phi.study import STUDY

pytestmark = pytest.mark.xdist_group("runs")
NARROW = {"attention": ["standardized"], "controls": ["temporal"], "spans": ["entire"]}


def change(monkeypatch, stage, *changes):
    stages = [replace(s, changes=[*s.changes, *changes]) if s is stage else s for s in STUDY.stages]
    monkeypatch.setattr(STUDY, "stages", stages)


@pytest.mark.parametrize(
    ("stage", "redone"), [(samples.STAGE, ["phi"]), (extract.STAGE, ["extract", "phi"])]
)
def test_a_correction_redoes_its_own_stage_and_the_later_ones(small, monkeypatch, stage, redone):
    small.compute(**NARROW)
    before = small.text()
    with monkeypatch.context() as patch:
        change(patch, stage, Change(99, "a sign was wrong"))
        assert tomphi.status(small.out).results == "outdated"
        assert "a sign was wrong" in tomphi.load_results(small.out).findings[0]
        for step in (
            tomphi.aggregate,
            tomphi.prune,
            lambda run: tomphi.shard(run, "phi", 0, force=True),
        ):
            with pytest.raises(RunError, match=f"OUTDATED: the {stage.name} stage"):
                step(small.out)
        assert list(small.compute(**NARROW)) == redone
        assert tomphi.status(small.out).results == "current" and small.text() == before
        assert small.compute(**NARROW) == {}
    for step in (lambda run: tomphi.shard(run, "phi", 0, force=True), tomphi.plan):
        with pytest.raises(RunError, match=r"planned for version 99 .* upgrade it"):
            step(small.out)


def test_a_correction_spares_the_models_that_it_does_not_concern(small, monkeypatch):
    change(monkeypatch, extract.STAGE, Change(99, "4 bits", lambda m: m.quantization == "4bit"))
    assert tomphi.status(small.out).results == "current"
    assert small.compute() == {}


def test_a_new_column_is_one_line(small, monkeypatch):
    spread = columns.Column("spread", lambda sample: sample.network.occupancy.std(), since=99)
    monkeypatch.setattr(columns, "COLUMNS", [*columns.COLUMNS, spread])
    change(monkeypatch, samples.STAGE, *columns.changes())
    assert "it now gives spread" in str(tomphi.status(small.out))
    assert list(small.compute(**NARROW)) == ["phi"]
    table, occupancy = small.table(), tomphi.load_results(small.out).array("occupancy")
    assert table["valid"].any()
    want = np.where(table["valid"], occupancy.std(axis=1), np.nan)
    np.testing.assert_allclose(table["spread"], want)
