"""Remake surface.json and runs.tar.xz with the released code: `python -m tests.released.remake`.

It needs the git history, which the tests do not. Only add to what these files hold: they stand for
what users have on their disks.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.released.slurm import path_with_stand_ins

COMMIT = "0b66371"
HERE = Path(__file__).parent
ARCHIVE, SURFACE = HERE / "runs.tar.xz", HERE / "surface.json"
MADE_IN = Path(f"/tmp/tomphi-{COMMIT}")  # runs hold absolute paths
PYTHON = MADE_IN / "venv/bin/python"


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def _pack(folder):
    """Files of one name stand together, so that copies cost nothing."""
    paths = [path for path in folder.rglob("*") if not path.is_relative_to(folder / "venv")]
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(paths, key=lambda path: (path.is_file(), path.name, path)):
            archive.add(path, path.relative_to(folder), recursive=False, filter=_anonymous)


def main():
    MADE_IN.mkdir()
    try:
        with tempfile.TemporaryDirectory() as code:
            tar = subprocess.check_output(["git", "archive", COMMIT], cwd=HERE.parent.parent)
            subprocess.run(["tar", "-x", "--exclude=tests", "-C", code], input=tar, check=True)
            Path(code, "tests").symlink_to(HERE.parent)
            (MADE_IN / "venv").symlink_to(sys.prefix)
            env = os.environ | {
                "PYTHONPATH": code,
                "PATH": path_with_stand_ins(Path(code, "bin")),
                "HF_HUB_CACHE": str(MADE_IN / "hub"),
                "HF_HUB_OFFLINE": "1",
            }

            def python(*arguments):
                return subprocess.check_output([PYTHON, *arguments], cwd=MADE_IN, env=env)

            if code.encode() not in python("-c", "import tomphi; print(tomphi.__file__)"):
                sys.exit("the released code is not the one that is imported")
            SURFACE.write_bytes(python("-m", "tests.released.surface"))
            python("-m", "tests.released.old_runs")
        _pack(MADE_IN)
    finally:
        shutil.rmtree(MADE_IN)


if __name__ == "__main__":
    main()
