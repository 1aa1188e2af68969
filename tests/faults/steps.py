from pathlib import Path

import tomphi
from tomphi.runs.planning import plan_run


def run(study="s.toml", report=False):
    """In this process, into the folder `run`."""
    planned = plan_run(study, "run", 10)
    for stage, indices in tomphi.status(planned).missing.items():
        for index in indices:
            tomphi.shard(planned, stage, index)
    return tomphi.aggregate(planned, with_report=report)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def append(name, text):
    Path(name).write_text(f"{Path(name).read_text()}\n{text}\n")
