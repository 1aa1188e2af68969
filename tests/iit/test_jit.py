"""The kernel cache, through a small package of two kernels run in fresh processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tomphi
from tomphi import iit

# Root ignores file modes, so a read-only file system is played by refusing the calls that write.
READ_ONLY = """
import errno, os, sys
def refuse(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event == "os.mkdir") and not str(args[0]).startswith(WRITABLE):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""
CALL = """
from toy.outer import outer
print(outer(3), "read" if outer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "site" / "toy"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "constants.py").write_text("FACTOR = 2\n")
    (package / "inner.py").write_text(
        "from tomphi.jit import kernel\nfrom .constants import FACTOR\n"
        "@kernel(fastmath={'nsz', 'arcp'})\ndef inner(x):\n    return FACTOR * x\n"
    )
    (package / "outer.py").write_text(
        "from tomphi.jit import kernel\nfrom toy.inner import inner\n"
        "@kernel\ndef outer(x):\n    return inner(x) + 1\n"
    )
    (tmp_path / "tmp").mkdir()
    return package


def call(package, writable=None, **variables):
    top = package.parent.parent
    environment = {
        "PYTHONPATH": os.pathsep.join([str(package.parent), str(Path(tomphi.__file__).parents[1])]),
        "HOME": str(top / "no home"),
        "TMPDIR": str(top / "tmp"),
        **{name: str(value) for name, value in variables.items()},
    }
    guard = "" if writable is None else f"WRITABLE = {tuple(map(str, writable))!r}" + READ_ONLY
    done = subprocess.run(
        [sys.executable, "-B", "-c", guard + CALL], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_an_edit_two_imports_away_or_a_damaged_file_recompiles(toy):
    assert call(toy) == "7 compiled"
    assert call(toy) == "7 read"
    (toy / "constants.py").write_text("FACTOR = 5\n")
    assert call(toy) == "16 compiled"
    (kept,) = (toy / "__pycache__").glob("toy.outer.*.kernel")
    kept.write_bytes(kept.read_bytes()[:-100])
    assert call(toy) == "16 compiled"


def test_a_cache_built_into_an_image_is_read_where_nothing_can_be_written(toy, tmp_path):
    image = {"NUMBA_CACHE_DIR": tmp_path / "kernels", "NUMBA_CPU_NAME": "generic"}
    assert call(toy, **image) == "7 compiled"
    moved = toy.parent.rename(tmp_path / "elsewhere") / "toy"
    for source in moved.glob("*.py"):
        os.utime(source, (0, 0))
    assert call(moved, writable=[], **image) == "7 read"
    # Code for one CPU is never given to another, and with nowhere to write it still runs.
    assert call(moved, writable=[], NUMBA_CACHE_DIR=tmp_path / "kernels") == "7 compiled"


def test_a_read_only_install_with_no_home_caches_in_a_private_temporary_folder(toy, tmp_path):
    assert call(toy, writable=[tmp_path / "tmp"]) == "7 compiled"
    assert call(toy, writable=[tmp_path / "tmp"]) == "7 read"
    (folder,) = (tmp_path / "tmp").iterdir()
    folder.chmod(0o777)
    assert call(toy, writable=[tmp_path / "tmp"]) == "7 compiled"


@pytest.mark.xdist_group("iit")
def test_the_engine_runs_from_its_cache_where_nothing_can_be_written():
    tpm = [[0.1, 0.3], [0.2, 0.9], [0.8, 0.5], [0.6, 1.0]]
    expected = [iit.phi(tpm, version).phi.tolist() for version in ("3.0", "4.0")]
    script = f"""
from tomphi import iit
from tomphi.iit import iit3
from tomphi.iit import iit4
print([iit.phi({tpm}, version).phi.tolist() for version in ("3.0", "4.0")])
print([len(module._analyse.stats.cache_hits) for module in (iit3, iit4)])
"""
    command = [sys.executable, "-B", "-c", "WRITABLE = ()" + READ_ONLY + script]
    assert subprocess.check_output(command, text=True) == f"{expected}\n[1, 1]\n"
