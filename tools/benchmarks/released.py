"""The engine, shuffles and the demo, against the release at commit 0b66371, which git must have."""

import argparse
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit import limits
from tomphi.runs.local import ONE_THREAD
from tools import networks
from tools.benchmarks import generated, search

ROOT = Path(__file__).parents[2]
RELEASE = "0b66371"
SHUFFLES, PAPERS_SAMPLES, ROUNDS = 99, 165_365, 3
OLD_SHUFFLES = {"temporal": SHUFFLES, "spatial": 10}  # the release's shuffles share nothing
# Both take the release's Markov test, so that they choose the same networks.
DRAWS = """
import json, pickle, sys, time, numpy as np
from tomphi.network.sampling import Responses, draw
try:
    from tomphi.network.method import SamplingMethod as Method
    from tomphi.studies.phi.sources.attended.attention import Pool, Stimulus
except ImportError:  # the release
    from tomphi.network.attention import Pool, Stimulus
    from tomphi.network.search import Method
(states, scores), control = pickle.load(open(sys.argv[1], "rb")), sys.argv[2]
count, method = len(scores), Method(markov_df="observed")
labels = Responses(("task", "stimulus"), np.arange(count) % 2, np.arange(count))
pool = Pool(Stimulus(states, "standardized"), np.array(list(map(len, scores))), scores.__getitem__)
draw(pool, labels, method, control, 0, 1)
start = time.process_time()
found = [draw(pool, labels, method, control, 1, 1 + k) for k in range(int(sys.argv[3]))]
seconds = (time.process_time() - start) / len(found) / 2
print(json.dumps([seconds, [n if type(n) is str else n.states.tolist() for d in found for n in d]]))
"""
STUDY = """
import sys, time
from tomphi import cli, compile
from tomphi.runs.execute import run_shard
from tomphi.runs.planning import plan_run
compile.compile_all()
run = plan_run(sys.argv[1], sys.argv[2], 300)
for stage in run.manifest.stages:
    start = time.process_time()
    for index in range(len(stage.shards)):
        run_shard(run, stage.name, index)
cli.build()(["aggregate", sys.argv[2], "--no-report"], standalone_mode=False)
print(time.process_time() - start)
"""
ENGINE = """
import json, sys, time, numpy as np
from tomphi import iit
given, version = np.load(sys.argv[1]), sys.argv[2]
tpms, states, seconds = given["tpms"], given["states"], []
for _ in range(8):
    start = time.process_time()
    found = iit.phi(tpms, version, states).phi
    seconds.append((time.process_time() - start) / len(tpms))
print(json.dumps([min(seconds), found.tolist()]))
"""


@contextmanager
def _checkouts() -> Iterator[tuple[Path, Path]]:
    """The release and this tree, each in a folder of its own, with no compiled kernel."""
    with tempfile.TemporaryDirectory() as name:
        old, new = Path(name, "old"), Path(name, "new")
        old.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=old, input=archive, check=True)
        for part in ("tomphi", "manifests", "slurm", "containers"):
            shutil.copytree(ROOT / part, new / part, ignore=shutil.ignore_patterns("__pycache__"))
        yield old, new


def _python(tree: Path, *arguments: str | Path, threads: bool = False) -> str:
    unset = {"NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE", *(ONE_THREAD if threads else ())}
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"PYTHONPATH": str(tree), "XDG_CACHE_HOME": str(tree / "cache")}
    environment.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=tree, env=environment, text=True).splitlines()[-1]


def _row(what: str, baseline: float, ours: float, note: str) -> dict[str, Any]:
    times = {"baseline_s": baseline, "ours_s": ours, "ratio": baseline / ours}
    return {"what": f"{what}, against {RELEASE}", **times, "note": note}


def shuffle(control: str, args: argparse.Namespace) -> dict[str, Any]:
    with _checkouts() as trees:
        states = trees[0].with_name("states.pickle")
        states.write_bytes(pickle.dumps(search.stored_states(2 * generated.POOL_TOKENS)))
        turns = list(zip(trees, (OLD_SHUFFLES[control], SHUFFLES), strict=True)) * ROUNDS
        runs = [json.loads(_python(t, "-c", DRAWS, states, control, str(n))) for t, n in turns]
    theirs, ours = runs[0][1], runs[1][1]
    if ours[: len(theirs)] != theirs:
        raise RuntimeError("the two give other networks")
    old, new = np.median(np.reshape([seconds for seconds, _ in runs], (-1, 2)), axis=0)
    note = (
        f"a sample, over {SHUFFLES} shuffles of one seed, what they share included; medians of "
        f"{ROUNDS} turns; the {len(theirs)} networks that both drew are the same"
    )
    return _row(f"a {control} shuffle at D = {search.WIDTH}", old, new, note)


def whole_networks(version: str, args: argparse.Namespace) -> dict[str, Any]:
    tpms, states = networks.read_counts(args.counts)
    with _checkouts() as trees:
        np.savez(given := trees[0].with_name("networks.npz"), tpms=tpms, states=states)
        runs = [json.loads(_python(tree, "-c", ENGINE, given, version)) for tree in trees * ROUNDS]
    if not limits.agree(version, runs[0][1], runs[1][1]).all():
        raise RuntimeError("the two give other values")
    old, new = np.median(np.reshape([seconds for seconds, _ in runs], (-1, 2)), axis=0)
    note = f"all {len(tpms)} counted networks; medians of {ROUNDS} turns, each the best of eight"
    return _row(f"IIT {version}, the visited states of a four-node network", old, new, note)


def shuffled_study(args: argparse.Namespace) -> dict[str, Any]:
    with _checkouts() as trees:
        folder = trees[0].parent
        study = generated.write_study(
            folder,
            {"generated": (1, 2)},
            generated.POOL_TOKENS,
            models=[str(generated.write_model(folder / "model", search.WIDTH, 1))],
            attention=["standardized"],
            seeds=[42, 43, 44],
            markov_df="observed",
            permutations=SHUFFLES,
        )
        seconds = [float(_python(tree, "-c", STUDY, study, tree / "run")) for tree in trees]
        samples, tests = (
            [pd.read_csv(tree / "run" / name) for tree in trees]
            for name in ("samples.csv", "calibrated.csv")
        )
    if not np.allclose(tests[0][["effect", "p"]], tests[1][["effect", "p"]], equal_nan=True):
        raise RuntimeError("the two give other results")
    old, new = (one * PAPERS_SAMPLES / len(samples[0]) for one in seconds)
    note = (
        f"{old / 3600:.0f} and {new / 3600:.1f} core-hours, scaled from {len(samples[0])} "
        "generated samples, half spatial, from stored states to tables; ours has the ladder too"
    )
    return _row(f"{PAPERS_SAMPLES:,} samples with {SHUFFLES} shuffles", old, new, note)


def demo(args: argparse.Namespace) -> dict[str, Any]:
    seconds = []
    with _checkouts() as trees:
        for tree, same_study in zip(trees, ([], ["--paper"]), strict=True):
            start = time.perf_counter()
            _python(tree, "-m", "tomphi", "demo", *same_study, threads=True)
            seconds.append(time.perf_counter() - start)
    note = f"wall time on {os.cpu_count()} cores, with the model downloaded"
    return _row(
        "tomphi demo --paper, from cold kernels to its report", seconds[0], seconds[1], note
    )


ROWS = {
    "whole-iit3": partial(whole_networks, "3.0"),
    "whole-iit4": partial(whole_networks, "4.0"),
    **{f"shuffle-{control}": partial(shuffle, control) for control in search.CONTROLS},
    "shuffled-study": shuffled_study,
    "demo": demo,
}
