import pytest

from tomphi.resources import resource
from tomphi.studies.mindreading.items.battery import read_battery


@pytest.fixture(scope="session")
def battery():
    folder = resource("manifests/mindreading")
    return read_battery(folder / "stories.csv", folder / "questions.csv")
