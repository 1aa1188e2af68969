"""Make the runs in the working folder. `remake` starts this under the released version."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from tests.released import studies
from tomphi import api, errors
from tomphi.cluster import api as cluster
from tomphi.resources import resource
from tomphi.runs.planning import plan_run

SECONDS = {"phi": 0.004, "mindreading": 0.0005, "people": 1, "states": 1, "scores": 1}


def compute(run, wanted=lambda stage, index: True):
    for stage, indices in api.status(run).missing.items():
        for index in indices:
            if wanted(stage, index):
                with suppress(errors.RunError):  # it reads a shard that was left out
                    api.shard(run, stage, index)


def half(stage, index):
    return stage == "extract" or index % 2 == 0


def main():
    studies.write(Path(), resource("manifests"))
    findings = {}
    for name, seconds in SECONDS.items():
        run = plan_run(f"{name}.toml", f"{name}/finished", seconds)
        if name in ("phi", "mindreading"):
            compute(run, half)
            for copy in ("half", "partial"):
                shutil.copytree(run.folder, f"{name}/{copy}")
            findings[f"{name}/partial"] = api.aggregate(f"{name}/partial", True, False)
        compute(run)
        findings[f"{name}/finished"] = api.aggregate(
            run, with_report=name in ("phi", "mindreading")
        )
    Path("findings.json").write_text(json.dumps(findings, indent=1))
    Path("site.toml").write_text('partition = "far"\nmax_tasks = 2\n')
    # One task is extracted before the study grows, so that its extraction is half finished.
    Path("first.toml").write_text(Path("phi.toml").read_text() + 'tasks = ["Hidden motives"]')
    api.shard(plan_run("first.toml", "phi/cluster", 1), "extract", 0)
    Path("first.toml").unlink()
    cluster.submit(cluster.plan("phi.toml", "phi/cluster", "site.toml", SECONDS["phi"]).run)


if __name__ == "__main__":
    main()
