"""What makes a study quick, as far as it can be told without a clock."""

import subprocess
import sys
import threading

import h5py
import numpy as np
import pandas as pd

import tomphi
from tests.runs.small import SETTINGS, fresh
from tomphi.studies.phi.sources.attended import Attended

DEFAULTS = dict.fromkeys(set(SETTINGS) - {"responses", "stimuli", "tasks"})


def stored_states(run):
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(run.shard_path("extract", run.manifest.stage("extract").shards[0])) as file:
        file.visititems(keep)
    return found


def test_small_stimuli_are_extracted_side_by_side_to_the_same_bits(
    tmp_path, tiny_model, monkeypatch
):
    run = fresh(tmp_path, tiny_model).plan(1e6)
    tomphi.shard(run, "extract", 0)
    alone, extract, meeting = stored_states(run), Attended.extract, threading.Barrier(2, timeout=60)

    def in_pairs(*arguments):
        meeting.wait()
        extract(*arguments)

    monkeypatch.setattr(Attended, "extract", staticmethod(in_pairs))
    tomphi.shard(run, "extract", 0, threads=2, force=True)
    assert len(alone) > 40
    np.testing.assert_equal(stored_states(run), alone)


def test_status_loads_no_pandas_for_a_folder_of_responses(tmp_path, tiny_model):
    study = fresh(tmp_path, tiny_model)
    (tmp_path / "answers").mkdir()
    (tmp_path / "responses.csv").rename(tmp_path / "answers/first.csv")
    study.plan(responses="answers")
    (tmp_path / "answers/second.csv").touch()
    script = "import sys, tomphi; print(tomphi.status(sys.argv[1]), *sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", script, study.out], text=True)
    assert "second.csv is new" in said
    assert not {"pandas", "numba", "h5py", "scipy", "torch"} & set(said.split())


def test_the_plan_charges_nothing_for_a_score_too_short_to_have_a_network(tmp_path, tiny_model):
    def planned(folder, dropped):
        study = fresh(folder, tiny_model)
        table = pd.read_csv(folder / "responses.csv")
        table = table[
            (table["score"] != 2) | (table.groupby(["stimulus", "score"]).cumcount() >= dropped)
        ]
        table.to_csv(folder / "responses.csv", index=False)
        return sum(shard.seconds for shard in study.plan(**DEFAULTS).manifest.stage("phi").shards)

    assert 0.6 < planned(tmp_path / "short", 11) / planned(tmp_path / "whole", 0) < 0.7
