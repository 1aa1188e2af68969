"""The Python that the README and the docs of 0b66371 showed, on its own tiny models."""

from pathlib import Path

import numpy as np
import pytest

from tests.released.unpacked import assert_same_tables, compute, keep_the_old_test, tables
from tomphi import api
from tomphi.errors import InputError
from tomphi.runs.planning import plan_run

pytestmark = pytest.mark.xdist_group("released")


def test_the_engine():
    from tomphi import iit

    assert iit.phi([[0, 0], [0, 1], [1, 0], [1, 1]], version="4.0").phi.shape == (4,)
    a, b, c = np.arange(8) >> np.arange(3)[:, None] & 1
    tpm = np.stack([b | c, a & c, a ^ b], axis=1)
    assert iit.phi(tpm, version="3.0").phi[0b001] == pytest.approx(1.916666)


def test_a_time_series():
    from tomphi import series

    found = series.phi(np.random.default_rng(0).normal(size=(500, 4)))
    assert found.d > 0 and 0 <= found.p <= 1 and found.assumptions_hold in (True, False)
    assert found.versions["4.0"].by_mechanism.sum() == pytest.approx(found.versions["4.0"].phi)
    assert found.plain()["time_points"] == 500


@pytest.mark.parametrize(
    ("arguments", "excess"),
    [
        ({"surrogates": 1001}, -0.044143042338849414),
        ({"surrogates": -1}, None),
        ({"surrogates": 0.0}, None),
        ({"nodes": 2.0}, None),
        ({"nodes": np.array(2)}, None),
    ],
)
def test_counts_that_only_python_took(arguments, excess):
    """The values are those that 0b66371 gives."""
    from tomphi import series

    values = np.random.default_rng(0).normal(size=(200, 2))
    found = series.phi(values, versions="4.0", **arguments).versions["4.0"]
    assert found.phi == pytest.approx(0.046447111510320466)
    assert found.excess_phi == pytest.approx(excess)


def test_augmentation(old, monkeypatch):
    from tomphi.corpus.augment import LocalModel, Rule, augment
    from tomphi.study import load_study

    monkeypatch.chdir(old)
    Path("models/plain/chat_template.jinja").write_text("{{ messages[-1].content }}")
    Path("study.toml").write_text(Path("states.toml").read_text() + "target_words = 70")
    model, rule = LocalModel("models/plain"), Rule(min_entailment=0)
    record = augment(load_study("study.toml"), Path("paraphrases.csv"), model, rule, patience=1)
    assert "paraphrases.csv" in record.describe()
    assert len(Path("paraphrases.csv").read_text().splitlines()) > 1


def test_a_cluster(old):
    from tomphi.cluster import api

    plan = api.plan(old / "phi.toml", old / "run", profile=old / "site.toml")
    assert [model.label for model, _ in api.prefetch(plan.run)] == ["plain"]
    jobs = api.submit(plan.run)
    assert [(type(job), job.job_id) for job in jobs] == [(api.Job, one) for one in "123"]
    assert "extract" in api.status(plan.run)


def test_check_gives_a_summary_and_bad_input_an_input_error(old):
    assert api.check(old / "phi.toml")["kind"] == "phi"
    assert api.check(study=old / "mindreading.toml")["kind"] == "mindreading"
    with pytest.raises(InputError, match="No such file"):
        api.check(old / "nothing.toml")


@pytest.mark.parametrize("kind", ["phi", "mindreading"])
def test_the_steps_that_each_studys_package_exported(old, kind):
    from tomphi.study import load_study

    from tomphi.runs import mindreading, phi, shardfile
    from tomphi.runs.manifest import Run
    from tomphi.runs.pipeline import Resources

    if kind == "phi":  # corrected since, so it is planned again
        study = keep_the_old_test(old / "phi.toml")
        plan_run(study, old / "phi/half", 10)
        compute(plan_run(study, old / "phi/finished", 10))
    steps, run = {"phi": phi, "mindreading": mindreading}[kind], Run(old / kind / "half")
    study, models = load_study(old / f"{kind}.toml"), run.manifest.models
    stages = steps.stages(
        study, models, steps.prepare(study, models), {}, run.manifest.shard_seconds
    )
    ids = [
        [shard.id for stage in own for shard in stage.shards]
        for own in (stages, run.manifest.stages)
    ]
    assert ids[0] == ids[1]
    for stage, indices in api.status(run).missing.items():
        for shard in (run.manifest.stage(stage).shards[index] for index in indices):
            with shardfile.writing(run, stage, shard) as out:
                steps.compute(run, stage, shard, out, Resources())
                out.attrs["cpu_seconds"] = 0
    assert steps.aggregate(run, {}) == api.aggregate(old / kind / "finished", with_report=False)
    assert_same_tables(tables(run.folder), tables(old / kind / "finished"))


def test_the_exported_steps_write_a_report(old):
    from tomphi.runs import mindreading
    from tomphi.runs.manifest import Run

    (page := old / "mindreading/finished/report.html").unlink()
    assert mindreading.report(Run(page.parent)) == page and page.exists()
