import shutil

import pytest

from tests.conftest import ROOT
from tests.studies.phi.corpus.conftest import tomphi as command  # noqa: F401


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Work in a copy of a folder of tests/cases/faults, whose people and recordings are made up."""
    return lambda name: monkeypatch.chdir(
        shutil.copytree(ROOT / "tests/cases/faults" / name, tmp_path / name)
    )
