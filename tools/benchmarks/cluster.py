"""`plan`, `submit` and `status` at 10,000 shards, on a private Slurm. It needs root."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from tomphi.resources import resource
from tomphi.runs.hdf5 import LABEL_BYTES
from tomphi.runs.manifest import Run
from tomphi.runs.stored import FORMAT_VERSION
from tools.slurm import private_cluster

SHARDS = 10_000
PROBES = 50


@dataclass(frozen=True)
class Measured:
    seconds: float
    calls: Counter[str]  # of each of Slurm's clients
    said: str


def _write_study(folder: Path) -> Path:
    """8 stimuli x 25 layers x 50 seeds, with the shell of a model: no job ever starts."""
    model = folder / "model"
    model.mkdir()
    (model / "config.json").write_text('{"num_hidden_layers": 32, "hidden_size": 4096}')
    zipfile.ZipFile(model / "pytorch_model.bin", "w").close()
    (model / "vocab.json").touch()
    keys = {
        "responses": str(resource("manifests/demo/responses.csv")),
        "stimuli": str(resource("manifests/demo/stimuli.csv")),
        "models": "./model",
        "method": "paper",
        "layers": list(range(25)),
        "seeds": list(range(50)),
        "attention": "standardized",
        "controls": "temporal",
        "splits": 0,
    }
    study = folder / "study.toml"
    study.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return study


def _label_as_done(run: Run) -> None:
    """Give every second Φ shard a file with a label, which is all that these commands read."""
    (run.folder / "shards" / "phi").mkdir(parents=True)
    for shard in run.manifest.stage("phi").shards[::2]:
        label = {"format_version": FORMAT_VERSION, "id": shard.id, "size": LABEL_BYTES}
        run.shard_path("phi", shard).write_text(json.dumps(label).ljust(LABEL_BYTES))


@cache
def measure() -> dict[str, Measured]:
    """Each command's wall time, start-up included, with an array task for each shard."""
    with private_cluster(SHARDS + 1) as cluster, tempfile.TemporaryDirectory() as name:
        folder, calls = Path(name), cluster / "log" / "calls"
        environment = os.environ | {"PATH": f"{cluster / 'bin'}:{os.environ['PATH']}"}

        def timed(*words: object) -> Measured:
            calls.write_text("")
            start = time.perf_counter()
            said = subprocess.check_output(list(map(str, words)), env=environment, text=True)
            seconds = time.perf_counter() - start
            clients = Counter(line.split()[0] for line in calls.read_text().splitlines())
            return Measured(seconds, clients, said)

        tomphi = partial(timed, sys.executable, "-m", "tomphi")
        run, profile = folder / "run", folder / "site.toml"
        profile.write_text(f'max_tasks = {SHARDS}\nsbatch = "--hold"\npython = "python3"\n')
        options = ["--out", run, "--profile", profile, "--shard-seconds=1e-9"]
        found = {"plan": tomphi("plan", _write_study(folder), *options)}
        _label_as_done(Run(run))
        found |= {"submit": tomphi("submit", run), "status": tomphi("status", run)}
        job = found["status"].said.split()[-2]
        probes = f"for task in $(seq {PROBES}); do squeue -h -j {job}_$task; done"
        return found | {"probes": timed("sh", "-c", probes)}


def _row(command: str, args: argparse.Namespace) -> dict[str, Any]:
    ours, baseline = measure()[command], measure()["probes"].seconds / PROBES * SHARDS
    calls = ", ".join(f"{count} {client}" for client, count in ours.calls.items())
    return {
        "what": f"tomphi {command} at {SHARDS:,} shards",
        "baseline_s": baseline,
        "ours_s": ours.seconds,
        "ratio": baseline / ours.seconds,
        "note": f"wall time, with {calls}; against one squeue a shard, scaled up from {PROBES}",
    }


ROWS: dict[str, Callable[[argparse.Namespace], dict[str, Any]]] = {
    f"cluster-{command}": partial(_row, command) for command in ("plan", "submit", "status")
}
