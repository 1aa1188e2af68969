"""A small Φ study on the demo's texts and the tiny model, extracted once and copied for tests."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import tomphi
from tomphi.resources import resource
from tomphi.runs.planning import plan_run

SETTINGS = {
    "responses": "responses.csv",
    "stimuli": "stimuli.csv",
    "span_labels": "spans.csv",
    "tasks": ["Hidden motives"],
    "layers": [1, 3],
    "spans": ["entire", "msv"],
    "seeds": [42, 43],
    "budgets": [50, 100],
    "nodes": 3,
}


def run_missing(run):
    """Run what is missing, in this process; returns how many shards of each stage that was."""
    missing = tomphi.status(run).missing
    for stage, indices in missing.items():
        for index in indices:
            tomphi.shard(run, stage, index)
    tomphi.aggregate(run, with_report=False)
    return {stage: len(indices) for stage, indices in missing.items()}


@dataclass
class Small:
    folder: Path
    model: Path

    @property
    def out(self):
        return self.folder / "run"

    def write(self, **changes):
        settings = {"models": [str(self.model)], **SETTINGS, **changes}
        lines = [f"{key} = {json.dumps(v)}\n" for key, v in settings.items() if v is not None]
        (self.folder / "study.toml").write_text("".join(lines))
        return self.folder / "study.toml"

    def plan(self, seconds=0.1, **changes):
        return plan_run(self.write(**changes), self.out, seconds)

    def compute(self, **changes):
        return run_missing(self.plan(**changes))

    def table(self, name="samples"):
        return pd.read_csv(self.out / f"{name}.csv", dtype={"version": str})

    def text(self, name="samples"):
        return (self.out / f"{name}.csv").read_text(encoding="utf-8")

    def forget(self, stage):
        shutil.rmtree(self.out / "shards" / stage)


def fresh(folder, model):
    shutil.copytree(resource("manifests/demo"), folder, dirs_exist_ok=True)
    return Small(folder, model)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, tiny_model):
    """For reading only."""
    study = fresh(tmp_path_factory.mktemp("finished"), tiny_model)
    study.compute()
    return study


@pytest.fixture
def small(finished, tmp_path):
    """A copy of the finished run to change."""
    shutil.copytree(finished.folder, tmp_path / "study")
    return Small(tmp_path / "study", finished.model)
