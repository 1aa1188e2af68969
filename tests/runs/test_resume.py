"""Results do not depend on how the work was cut, interrupted or extended."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import tomphi
from tests.runs.small import Small, fresh
from tomphi import load_results
from tomphi.errors import RunError

pytestmark = pytest.mark.xdist_group("runs")
NARROW = {"attention": ["standardized"], "controls": ["temporal"], "spans": ["entire"]}


def test_sigkill_at_each_stage_and_other_shards_and_workers_change_nothing(finished, tmp_path):
    study = fresh(tmp_path, finished.model)
    command = [sys.executable, "-m", "tomphi", "run", study.write(), "--out", study.out]
    command += ["--shard-seconds", "0.01", "--workers", "2"]
    killed = 0
    for sign in ("shards/extract/*.h5", "shards/phi/*.h5", ".tables*/.results.h5*"):
        process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        while process.poll() is None and not any(study.out.glob(sign)):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
        killed += process.wait() == -signal.SIGKILL
    assert killed == 3
    assert not (study.out / "samples.csv").exists()
    done = subprocess.run([*command[:-1], "1"], capture_output=True, text=True, check=True)
    assert done.stdout.startswith(str(tomphi.load_results(finished.out).answer))
    assert len(list(study.out.glob("shards/phi/*"))) > len(list(finished.out.glob("shards/phi/*")))
    assert study.text() == finished.text()
    assert study.text("criteria") == finished.text("criteria")
    assert (study.out / "report.html").is_file()
    assert not list(study.out.rglob("*.tmp"))


def test_the_order_of_a_files_rows_changes_nothing(small):
    before, path = small.text(), small.folder / "responses.csv"
    pd.read_csv(path).sample(frac=1, random_state=0).to_csv(path, index=False)
    assert small.compute() == {}
    assert small.text() == before


def test_a_grid_that_grows_keeps_its_shards_and_equals_one_run_whole(small, tmp_path):
    small.compute(**NARROW, permutations=2)
    kept = {path: path.stat().st_mtime_ns for path in small.out.glob("shards/*/*.h5")}
    grown = {**NARROW, "seeds": [44, 42, 43], "permutations": 5}
    assert list(small.compute(**grown)) == ["phi"]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    shutil.copytree(small.folder, tmp_path / "whole")
    whole = Small(tmp_path / "whole", small.model)
    whole.forget("phi")
    whole.compute(**grown, seconds=100)
    for name in ("samples", "criteria", "calibrated"):
        assert small.text(name) == whole.text(name)
    assert set(small.table("calibrated")["verdict"]) == {"too few permutations"}


def test_a_grid_that_shrinks_and_grows_back_computes_nothing(small):
    before = small.text()
    assert small.compute(seeds=[43], layers=["last"]) == {}
    assert small.table()[["layer", "seed"]].drop_duplicates().to_numpy().tolist() == [[3, 43]]
    assert small.compute() == {}
    assert small.text() == before


def test_a_changed_response_redoes_its_own_stimulus_alone(small):
    before, path = small.table(), small.folder / "responses.csv"
    responses = pd.read_csv(path)
    row = responses.index[responses["stimulus"] == "party"][0]
    responses.loc[row, "response"] = "He had quite another reason."
    responses.to_csv(path, index=False)
    run = small.plan()
    tasks = {
        stage: [t for i in indices for t in run.manifest.stage(stage).shards[i].tasks]
        for stage, indices in tomphi.status(run).missing.items()
    }
    assert len(tasks["extract"]) == len({task["pool"] for task in tasks["phi"]}) == 1
    with pytest.raises(RunError, match="earlier form of the study"):
        tomphi.report(run)
    small.compute()
    others = before["stimulus"] != "party"
    pd.testing.assert_frame_equal(small.table()[others], before[others])


def test_missing_shards_are_refused_unless_a_partial_result_is_asked_for(small):
    run = small.plan()
    run.shard_path("phi", run.manifest.stage("phi").shards[0]).unlink()
    with pytest.raises(RunError, match="not finished: phi 0"):
        tomphi.aggregate(run)
    assert tomphi.aggregate(run, partial=True, with_report=False).findings[0].startswith("PARTIAL")
    assert "not_computed" in set(small.table()["reason"])
    assert small.table("criteria")["partial"].all()


def test_a_flipped_bit_is_found_and_its_shard_redone(small):
    before, path = small.text(), next(small.out.glob("shards/phi/*.h5"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(RunError, match="is damaged"):
        tomphi.aggregate(small.out)
    assert small.compute() == {"phi": 1}
    assert small.text() == before


@pytest.mark.parametrize("nodes", [2, 5, 6])
def test_other_numbers_of_nodes_run_to_the_report(small, nodes, caplog):
    versions = ["4.0"] if nodes > 4 else ["3.0", "4.0"]
    changes = {"seeds": [42], "layers": [3], "markov_df": "full", "budgets": [50]}
    small.compute(**NARROW, **changes, nodes=nodes, versions=versions)
    assert small.table()["phi4"].notna().all()
    assert small.table()["visited_states"].max() > min(2 ** (nodes - 1), 20)
    assert ("too short to fill" in caplog.text) == (nodes > 4)
    assert f"networks of {nodes} nodes" in tomphi.report(small.out).read_text(encoding="utf-8")


def test_shuffles_merged_in_blocks_equal_those_merged_at_once(small, monkeypatch):
    small.compute(**NARROW, permutations=7, seconds=0.02)
    whole, text = load_results(small.out), small.text("calibrated")
    assert len(set(whole.null_effect[0])) == 8
    for size in (1, 3 * 24 * 157):  # one permutation a block, and three
        monkeypatch.setattr("tomphi.studies.phi.stages.samples.gather.BLOCK_BYTES", size)
        tomphi.aggregate(small.out, with_report=False)
        np.testing.assert_array_equal(load_results(small.out).null_effect, whole.null_effect)
        assert small.text("calibrated") == text
