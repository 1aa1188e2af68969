import pytest

from tests.released.slurm import path_with_stand_ins
from tests.released.unpacked import unpack


@pytest.fixture
def old(tmp_path, monkeypatch):
    """The folder in which 0b66371 worked: its studies, its models and its runs."""
    monkeypatch.setenv("PATH", path_with_stand_ins(tmp_path / "bin"))
    return unpack(tmp_path / "old")
