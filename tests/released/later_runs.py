"""Make the runs of 521a5b5 beside the first release's. `remake` starts this under that commit."""

import json
import shutil
from pathlib import Path

import pandas as pd

import tomphi
from tests.released import studies
from tests.released.old_runs import compute, half
from tomphi.resources import resource
from tomphi.runs.planning import plan_run

CASES = Path(__file__).parent.parent / "cases/faults"
FILES = {*studies.CORPUS, "stories", "questions", "trials", "series"}
PHI = studies.STUDIES["phi"] | {"models": [studies.PLAIN], "seeds": [42], "surrogates": 0}
STUDIES = {
    "phi": PHI | {"models": [studies.PLAIN, studies.PIECES], "baselines": ["shuffled_words"]},
    "twins": PHI | {"responses": "later/twins.csv"},
    "people": studies.STUDIES["people"] | {"trials": "later/trials"},
    "series": {"kind": "series", "series": "later/long.csv", "permutations": 19, "surrogates": 1},
    "unnamed": {"kind": "series", "series": "later/unnamed.csv", "permutations": 19},
}


def write_inputs(later):
    responses, long = pd.read_csv("responses.csv"), pd.read_csv(CASES / "changed-input/long.csv")
    pd.concat([responses, responses[:2]]).to_csv(later / "twins.csv", index=False)
    long.to_csv(later / "long.csv", index=False)
    long.rename(columns={"subject": "ID"}).to_csv(later / "unnamed.csv", index=False)
    (later / "trials").mkdir()
    for name in ("trials.csv", "trials-5f8a.csv"):
        shutil.copy("trials.csv", later / "trials" / name)
    shutil.copytree(CASES / "old-trials-run", later / "minus")
    for page in [resource("README.md"), *resource("docs").glob("*.md")]:
        (later / "docs").mkdir(exist_ok=True)
        shutil.copy(page, later / "docs")


def main():
    (later := Path("later")).mkdir()
    write_inputs(later)
    findings = {}
    for name, keys in STUDIES.items():
        keys = {key: f"../{value}" if key in FILES else value for key, value in keys.items()}
        keys["models"] = [{**one, "name": f"../{one['name']}"} for one in keys.get("models", [])]
        lines = [f"{key} = {studies.toml(value)}\n" for key, value in keys.items() if value != []]
        (study := later / f"{name}.toml").write_text("".join(lines))
        run = plan_run(study, later / name, 0.004)
        if name == "series":
            compute(run, half)
            shutil.copytree(run.folder, later / "half")
        compute(run)
        findings[name] = tomphi.aggregate(run, with_report=False).findings
    (later / "findings.json").write_text(json.dumps(findings, indent=1))


if __name__ == "__main__":
    main()
