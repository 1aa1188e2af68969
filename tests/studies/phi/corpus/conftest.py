import logging
import sys
from types import SimpleNamespace

import pytest

from tomphi.cli import main


@pytest.fixture
def tomphi(monkeypatch, capsys):
    """Run the command in this process. An exception that it does not catch fails the test."""
    log = logging.getLogger("tomphi")
    for name, value in (("handlers", []), ("propagate", log.propagate), ("level", log.level)):
        monkeypatch.setattr(log, name, value)  # restored afterwards, as `main` changes them

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tomphi", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
