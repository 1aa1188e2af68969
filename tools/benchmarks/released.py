"""The engine and the demo against the release at commit 521a5b5; and the workbook's cost.

The release needs chardet and tenacity. The real data come from `../shared/data`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pymatreader

import tomphi
from tomphi.compile import compile_all
from tomphi.network.transitions import count_transitions, state_by_node
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.stages.samples.plan import SHUFFLED, group_of
from tools import networks
from tools.benchmarks.engine import FIRST_CALLS, ROOT, Row, as_row, cold_copy
from tools.benchmarks.study import time_shuffles

DATA = ROOT.parent / "shared" / "data"
SERVER = """
import hashlib, sys, time, numpy as np
from tomphi import iit
given = dict(np.load(sys.argv[1]))
for _ in sys.stdin:
    start = time.process_time()
    found = vars(iit.phi(given["tpms"], sys.argv[2], given["states"]))
    seconds = (time.process_time() - start) / len(given["tpms"])
    content = b"".join(found[name].tobytes() for name in sorted(found) if name != "version")
    print(seconds, hashlib.sha256(content).hexdigest(), flush=True)
"""


@cache
def _release() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    archive = subprocess.check_output(["git", "archive", "521a5b5"], cwd=ROOT)
    subprocess.run(["tar", "-x"], cwd=folder.name, input=archive, check=True)
    return folder


def _trees() -> tuple[Path, Path]:
    return Path(_release().name), ROOT


def _fmri() -> tuple[Any, Any]:
    scans = np.array(pymatreader.read_mat(DATA / "psilocybin/psilotc.mat")["tc_aal"])
    random, counts, visited = np.random.default_rng(0), [], []
    for _ in range(16):
        series = scans[random.integers(len(scans))][random.choice(90, 5, replace=False)].T
        states = (series > series.mean(axis=0)) @ (1 << np.arange(5))
        counts.append(count_transitions(states, 5))
        visited.append(np.bincount(states, minlength=32) > 0)
    return state_by_node(np.array(counts)), np.array(visited)


@contextmanager
def _server(tree: Path, given: Path, version: str) -> Iterator[Any]:
    command = [sys.executable, "-c", SERVER, str(given), version]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tree, stdin=pipe, stdout=pipe, text=True) as process:
        assert process.stdin and process.stdout
        ask, read = partial(print, file=process.stdin, flush=True), process.stdout.readline
        yield lambda: (ask(), read().split())[1]


def engine(version: str, counts: Path | None, args: argparse.Namespace) -> Row:
    tpms, states = networks.read_counts(counts) if counts else _fmri()
    old, new = _trees()
    np.savez(given := old / "networks.npz", tpms=tpms, states=states)
    with _server(old, given, version) as theirs, _server(new, given, version) as ours:
        turns = np.array([[theirs(), ours()] for _ in range(22 if counts else 6)])[1:]
    if len(set(turns[..., 1].flat)) > 1:
        raise RuntimeError("the two differ in some bit")
    note = f"medians of {len(turns)} turns on {len(tpms)} networks; every field has the same bits"
    before, now = np.median(turns[..., 0].astype(float), axis=0)
    return as_row(f"IIT {version}, {counts.name if counts else 'fMRI'}", before, now, note)


def cold(words: list[str], turns: int, args: argparse.Namespace) -> Row:
    seconds = []
    for tree in _trees() * turns:
        with cold_copy(tree) as python:
            start = time.perf_counter()
            python(*words)
            seconds.append(time.perf_counter() - start)
    return as_row(
        "from cold kernels", sum(seconds[::2]) / turns, sum(seconds[1::2]) / turns, "wall time"
    )


def workbook(args: argparse.Namespace) -> Row:
    """One random layer of the paper's width, with 19 of 999 shuffles."""
    import transformers

    compile_all()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M")
        tokenizer.save_pretrained(folder / "model")
        shape = {"hidden_size": 4096, "intermediate_size": 128, "num_hidden_layers": 1}
        config = transformers.LlamaConfig(
            vocab_size=len(tokenizer), num_attention_heads=2, head_dim=32, **shape
        )
        transformers.LlamaForCausalLM(config).save_pretrained(folder / "model")
        keys = {"responses": str(next((DATA / "strachan").glob("*.xlsx"))), "models": ["./model"]}
        keys |= {"layers": [1], "baselines": [], "permutations": 19}  # type: ignore
        lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
        (folder / "study.toml").write_text("\n".join(lines))
        run = plan_run(folder / "study.toml", folder / "run", 300)
        for index in range(len(run.manifest.stage("extract").shards)):
            tomphi.shard(run, "extract", index)
        shuffles, in_engine, count = time_shuffles(run)
        shards, start = run.manifest.stage("phi").shards, time.process_time()
        for index in range(len(shards)):
            tomphi.shard(run, "phi", index)
        whole = time.process_time() - start
    tasks = [task for shard in shards for task in shard.tasks]
    planned = sum(task["seconds"] for task in tasks)
    of_shuffles = sum(task["seconds"] for task in tasks if group_of(task) == SHUFFLED)
    hours = whole * 50 * 4 * 13 * 3 / 3600
    note = (
        f"{hours:.0f} core-hours, if all of it grew with the shuffles; `plan` says "
        f"{planned:.0f} s, and {of_shuffles:.0f} s for the shuffles, which take {shuffles:.0f} s "
        f"for {count:,} networks, with all else {shuffles / in_engine - 1:.0%} of the engine's time"
    )
    return {"what": "a part of the workbook's Φ stage", "ours_s": whole, "note": note}


ROWS = {
    "release-iit3": partial(engine, "3.0", networks.COUNTS),
    "release-iit4": partial(engine, "4.0", networks.COUNTS),
    "release-subnetwork-iit3": partial(engine, "3.0", networks.SUBNETWORKS),
    "release-subnetwork-iit4": partial(engine, "4.0", networks.SUBNETWORKS),
    "release-five-nodes": partial(engine, "3.0", None),
    "release-first-phi": partial(cold, ["-c", FIRST_CALLS], 3),
    "release-demo": partial(cold, ["-m", "tomphi", "demo"], 1),
    "workbook": workbook,
}
