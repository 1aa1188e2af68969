import pytest

from tomphi.mindreading.items import read_battery
from tomphi.resources import resource


@pytest.fixture(scope="session")
def battery():
    folder = resource("manifests/mindreading")
    return read_battery(folder / "stories.csv", folder / "questions.csv")
