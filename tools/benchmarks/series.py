"""`tomphi phi` on the largest inputs: its time against a library's for one step, and its memory."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import svd

from tomphi import series
from tools.benchmarks.engine import Row, as_row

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


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "long-csv": long_csv,
    "wide-array": wide_array,
}
