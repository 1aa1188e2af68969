"""`tomphi phi` on the largest inputs, against a library's time for one step; and a large study."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.linalg import svd

import tomphi
from tomphi import iit, series
from tomphi.runs.planning import plan_run
from tools.benchmarks.engine import Row, as_row
from tools.calibration.confounds import conducted, plain
from tools.calibration.recordings import CONDITIONS, POINTS, SUBJECTS, finished

# A child's peak memory starts at its parent's, so this small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.check_call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def _command(path: Path) -> tuple[float, str]:
    """The CPU seconds of the whole command, and a note of its greatest resident memory."""
    series.phi(np.random.default_rng(0).normal(size=(100, 4)))  # compiles, if need be
    words = [sys.executable, "-c", MEASURE, sys.executable, "-m", "tomphi", "phi", str(path)]
    seconds, kib = subprocess.check_output(words).split()[-2:]
    size = path.stat().st_size / 1e6
    return float(seconds), f"a file of {size:,.0f} MB; at most {int(kib) * 1024 / 1e9:.2f} GB"


def long_csv(args: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        values = np.random.default_rng(0).normal(size=(10**7, 4))
        np.savetxt(path := Path(folder, "long.csv"), values, "%.17g", ",")
        start = time.process_time()
        pd.read_csv(path, header=None)
        baseline = time.process_time() - start
        what = "the command on a CSV of 10 million x 4, against pandas only reading it"
        return as_row(what, baseline, *_command(path))


def wide_array(args: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        values = np.random.default_rng(0).normal(size=(5000, 2000))
        np.save(path := Path(folder, "wide.npy"), values)
        start = time.process_time()
        svd(values, full_matrices=False, lapack_driver="gesvd")
        baseline = time.process_time() - start
        what = "the command on 5,000 x 2,000 of white noise, against its whole SVD"
        return as_row(what, baseline, *_command(path))


def many_sets(args: argparse.Namespace) -> Row:
    """All in this process, so that the time inside the engine can be told from the rest."""
    random, engine, phi = np.random.default_rng(0), [0.0], iit.phi
    table = pd.concat(
        pd.DataFrame(conducted(plain(random, 15), 0, 15).round(4))
        .add_prefix("c")
        .assign(subject=subject, condition=condition)
        for subject in range(SUBJECTS)
        for condition in CONDITIONS
    )

    def timed(*arguments: Any, **keywords: Any) -> iit.PhiResult:
        start = time.process_time()
        result = phi(*arguments, **keywords)
        engine[0] += time.process_time() - start
        return result

    finished(table[: 2 * POINTS], subnetworks=2)  # compiles, if need be
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(iit, "phi", timed):
        table.to_csv(path := Path(folder, "long.csv"), index=False)
        study = {"kind": "series", "series": path, "subnetworks": 200, "lag": [1, 2, 4]}
        start = time.process_time()
        run = plan_run(study, Path(folder, "run"), 10)
        for index in tomphi.status(run).missing["phi"]:
            tomphi.shard(run, "phi", index)
        tomphi.aggregate(run)
        seconds = time.process_time() - start
    what = "the engine's share of a series study, from a CSV to its report, with the controls"
    return as_row(what, engine[0], seconds, "17 subjects x 4 conditions x 200 sets x 3 lags")


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "long-csv": long_csv,
    "wide-array": wide_array,
    "series-study": many_sets,
}
