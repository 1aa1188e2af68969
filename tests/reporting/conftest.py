"""A finished run of each kind, with its report. All people and recordings are simulated."""

import shutil

import numpy as np
import pytest

import tomphi
from tests.cluster.harness import write_toml
from tests.runs.small import fresh, run_missing
from tests.studies.mindreading.simulate import simulate
from tests.studies.series import test_study as series
from tomphi.resources import resource
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.materials import load_battery
from tools.calibration import arrays

ABOUT = "Made up for a test <b>of tomphi</b>."


@pytest.fixture(scope="session")
def phi(tmp_path_factory, tiny_model):
    study = fresh(tmp_path_factory.mktemp("phi"), tiny_model)
    spans = (study.folder / "spans.csv").read_text().splitlines(keepends=True)
    (study.folder / "spans.csv").write_text("".join(one for one in spans if "False" not in one))
    grid = {"attention": ["standardized"], "controls": ["temporal"], "budgets": [50], "nodes": 2}
    study.compute(tasks=None, seeds=[1, 2, 3, 4], permutations=19, about=ABOUT, **grid)
    tomphi.report(study.out)
    return tomphi.load_results(study.out)


@pytest.fixture(scope="session")
def mindreading(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mindreading")
    shutil.copytree(resource("manifests/mindreading"), folder, dirs_exist_ok=True)
    rows = load_battery(folder / "study.toml")[1].conditions()[CONDITION]
    odds = np.random.default_rng(0).normal(0.3, 1, len(rows))
    # At level 1, an error in each of three items; at level 6, two errors in one.
    for level, wrong in ((1, ["1", "2", "3"]), (6, ["1", "1"])):
        own = rows[(rows["question_type"] == "mental") & (rows["question_level"] == level)]
        odds[own.index] = 1
        for at, story in enumerate(wrong):
            odds[own.index[own["story_id"] == story][at]] = -1
    rows.assign(model="m", log_odds=odds).to_csv(folder / "m.csv", index=False)
    simulate(0, people=6).assign(took_notes=0).to_csv(folder / "trials.csv", index=False)
    files = {name: f"{name}.csv" for name in ("stories", "questions", "trials")}
    keys = {"kind": "mindreading", "scores": "m.csv", "about": ABOUT, **files}
    return tomphi.run(write_toml(folder / "study.toml", keys), folder / "run", progress=False)


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return series.run(tmp_path_factory.mktemp("series"), report=True, about=ABOUT, permutations=99)


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A real difference, in arrays with as many layers as the paper has."""
    layers = [arrays.generated(seed, coupling=0.5) for seed in range(13)]
    by_row = zip(*(layer["activations"] for layer in layers), strict=True)
    study = layers[0] | {"activations": [np.stack([own[:15] for own in row]) for row in by_row]}
    study |= {"subnetworks": 2, "permutations": 19, "about": ABOUT}
    run_missing(run := plan_run(study, tmp_path_factory.mktemp("planted"), 1000))
    return tomphi.aggregate(run)


@pytest.fixture(scope="session")
def several(tmp_path_factory, tiny_model):
    """Two models and their baselines, by the default method."""
    folder = tmp_path_factory.mktemp("several")
    study = {name: resource(f"manifests/demo/{name}.csv") for name in ("responses", "stimuli")}
    study["models"] = [
        {"name": str(tiny_model), "label": dtype, "dtype": dtype}
        for dtype in ("float32", "float16")
    ]
    study |= {"tasks": ["False belief"], "layers": [1, 3], "nodes": 2, "subnetworks": 4}
    run_missing(run := plan_run(study | {"permutations": 19, "about": ABOUT}, folder, 0.1))
    return tomphi.aggregate(run)


@pytest.fixture(scope="session")
def partial(phi, tmp_path_factory):
    folder = shutil.copytree(phi.folder, tmp_path_factory.mktemp("partial") / "run")
    shards = Run(folder).manifest.stage("phi").shards
    for shard in shards[: len(shards) // 2]:
        Run(folder).shard_path("phi", shard).unlink()
    return tomphi.aggregate(folder, partial=True)


@pytest.fixture
def page(chromium_page):
    errors = []
    chromium_page.on("pageerror", errors.append)
    yield chromium_page
    assert not errors


def visit(page, results, address=""):
    page.goto((results.folder / "report.html").as_uri() + address)


@pytest.fixture(params=["phi", "mindreading", "recordings"])
def results(request):
    """One of each kind."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["phi", "mindreading", "recordings", "planted", "several", "partial"])
def any_run(request):
    return request.getfixturevalue(request.param)
