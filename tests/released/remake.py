"""Remake an archive of runs with the released code: `python -m tests.released.remake COMMIT`.

It needs the git history and each release's libraries, which the tests do not. Only add to what
these files hold: they stand for what users have on their disks.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.released.slurm import path_with_stand_ins

FIRST, SECOND = "0b66371", "521a5b5"
HERE = Path(__file__).parent
ARCHIVE, LATER_ARCHIVE = HERE / "runs.tar.xz", HERE / "later.tar.xz"
MADE_IN = Path(f"/tmp/tomphi-{FIRST}")  # runs hold absolute paths
PYTHON = MADE_IN / "venv/bin/python"


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def _pack(folder, into):
    """Files of one name stand together, so that copies cost nothing."""
    paths = [path for path in folder.rglob("*") if not path.is_relative_to(MADE_IN / "venv")]
    with tarfile.open(into, "w:xz", preset=9) as archive:
        for path in sorted(paths, key=lambda path: (path.is_file(), path.name, path)):
            archive.add(path, path.relative_to(MADE_IN), recursive=False, filter=_anonymous)


def _under(commit, *arguments):
    """Run Python in the folder of the runs, with that commit's tomphi."""
    with tempfile.TemporaryDirectory() as code:
        tar = subprocess.check_output(["git", "archive", commit], cwd=HERE.parent.parent)
        subprocess.run(["tar", "-x", "--exclude=tests", "-C", code], input=tar, check=True)
        Path(code, "tests").symlink_to(HERE.parent)
        env = os.environ | {
            "PYTHONPATH": os.pathsep.join([code, os.environ.get("PYTHONPATH", code)]),
            "PATH": path_with_stand_ins(Path(code, "bin")),
            "HF_HUB_CACHE": str(MADE_IN / "hub"),
            "HF_HUB_OFFLINE": "1",
        }
        where = [PYTHON, "-c", "import tomphi; print(tomphi.__file__)"]
        if code.encode() not in subprocess.check_output(where, cwd=MADE_IN, env=env):
            sys.exit("the released code is not the one that is imported")
        subprocess.run([PYTHON, *arguments], cwd=MADE_IN, env=env, check=True)


def main(commit):
    MADE_IN.mkdir()
    try:
        (MADE_IN / "venv").symlink_to(sys.prefix)
        if commit == FIRST:
            _under(FIRST, "-m", "tests.released.old_runs")
            _pack(MADE_IN, ARCHIVE)
            return
        subprocess.run(["tar", "-xf", ARCHIVE, "-C", MADE_IN], check=True)  # its models and tables
        _under(SECOND, "-m", "tests.released.later_runs")
        _under(FIRST, "-m", "tomphi", "run", "later/minus/s.toml", "--out", "later/minus/run")
        _pack(MADE_IN / "later", LATER_ARCHIVE)
    finally:
        shutil.rmtree(MADE_IN)


if __name__ == "__main__":
    main(*sys.argv[1:])
