"""One method and one list of measures serve both Φ studies and `series.phi`."""

import inspect
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import tomphi
from tests.studies.series import test_study as recordings
from tomphi import iit, series
from tomphi.measures.catalog import MEASURES
from tomphi.network.method import RecordingMethod, SamplingMethod
from tomphi.runs import shardfile
from tomphi.runs.finish import load_tables
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.runs.stored import digest
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples.plan import group_of
from tomphi.studies.series import stage

pytestmark = pytest.mark.xdist_group("runs")
NARROW = {"attention": ["standardized"], "controls": ["temporal"], "spans": ["entire"]}
EXCESS = NARROW | {"layers": [3], "permutations": 19, "surrogates": 2}
ANOTHER = {
    "threshold": "median",
    "markov_df": "full",
    "system": "complex",
    "versions": ["3.0"],
    "engine": "pyphi",
    "surrogates": 1,
    "nodes": 3,
    "standardize": True,
    "lag": 2,
    "rate": 50,
    "downsample": 2,
    "window": 80,
    "window_step": 30,
    "signs": "flipped",
    "method": "pooled",
    "subnetworks": 3,
    "budgets": [50],
    "draws": "fresh",
    "length": "matched",
    "min_tokens": 20,
    "unvisited": "exclude",
}


def test_the_defaults_that_names_of_shards_leave_out_are_the_released_ones():
    """To change one, the identity of a sample must first learn to name the old value."""
    released = {"threshold": "mean", "signs": "loadings", "method": "paper", "draws": "prefix"}
    released |= {"min_tokens": None, "system": "whole", "markov_df": "moments", "engine": "native"}
    assert SamplingMethod(**released).changed() == {}


def test_shards_have_the_names_that_the_last_release_gave_them():
    assert digest(Recipe().identity()) == "77f51deff41f300da708575f"
    pooled = Recipe(method="pooled", threshold="median", system="complex")
    assert digest(pooled.identity()) == "cbb9c23e77c9ac969d5b65e4"
    study = tomphi.load_study({"kind": "series", "series": ".", "surrogates": 2, "nodes": 3})
    sample = {"states": "states", "nodes": 3, "lag": 1, "time_points": 99, "epochs": 1}
    (task,) = stage.tasks_of(sample, {"signals": {}, "packs": {}}, study, 1)
    assert task["key"] == "6ff626e3e6229a571ce32d50"


@pytest.mark.parametrize("name", SamplingMethod.options())
def test_an_option_renames_a_phi_studys_shards_and_reaches_them(name):
    recipe = Recipe(**{name: ANOTHER[name]})
    assert recipe.identity() != Recipe().identity()
    assert getattr(Recipe.from_identity(recipe.identity(), []), name) == ANOTHER[name]


@pytest.mark.parametrize("controls", [False, True])  # with which a run keeps signals
@pytest.mark.parametrize("name", sorted(RecordingMethod.options().keys() - {"engine"}))
def test_an_option_gives_a_series_study_what_it_gives_series_phi(name, controls, tmp_path):
    first = {"nodes": 2, "window": 100} if name.startswith("window") else {"nodes": 2}
    options, keys = first | {name: ANOTHER[name]}, {"components": True, "controls": controls}
    frame = recordings.FEW.query("subject == 's1' and condition == 'awake'")
    recordings.run(tmp_path, frame, **first, **keys)  # whose shards must not pass for the new ones
    results = recordings.run(tmp_path, frame, **options, **keys)
    (row,) = results.samples.to_dict("records")
    default, alone = (series.phi(frame[recordings.CHANNELS], **o) for o in (first, options))
    if "window" in first:
        pd.testing.assert_frame_equal(results.windows[list(alone.windows)], alone.windows)
    assert alone.plain() != default.plain()
    assert {c for c in row if re.fullmatch(r"phi\d|excess\d", c)} == {
        *(f"phi{version[0]}" for version in alone.versions),
        *alone.measures,
    }
    assert (row["phi3"], row["markov_p"], row["independence_p"]) == pytest.approx(
        (alone.versions["3.0"].phi, alone.p, alone.independence_p), rel=1e-12
    )


def test_a_lag_and_a_median_count_what_a_direct_formula_counts():
    values = np.random.default_rng(1).lognormal(size=(2, 150, 2))
    table = pd.DataFrame(values.reshape(-1, 2), columns=["a", "b"])
    found = series.phi(table.assign(epoch=np.repeat([1, 2], 150)), threshold="median", lag=3)
    on = values > np.median(values, axis=(0, 1))
    before, after = (on @ [1, 2])[:, :-3].ravel(), on[:, 3:].reshape(-1, 2)
    tpm = np.array([after[before == state].mean(axis=0) for state in range(4)])
    np.testing.assert_allclose(found.tpm, tpm)
    assert found.versions["4.0"].phi == pytest.approx(iit.phi(tpm, "4.0").phi[before].mean())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.full((4, 2), 0.5), {"lag": 2}, "it is a TPM, and lag would need a series"),
        (np.full((4, 2), 0.5), {"threshold": "median"}, "threshold would need a series"),
        (recordings.FEW[["c0", "c1"]][:70], {"lag": 70}, "no transition fits at lag 70"),
        (recordings.FEW[["c0", "c1"]], {"treshold": "mean"}, "did you mean 'threshold'"),
        (recordings.FEW[["c0", "c1"]], {"budgets": [50]}, "unknown key 'budgets'"),
        (recordings.FEW[["c0", "c1"]], {"measures": "excess"}, "'excess' needs `surrogates`"),
        (recordings.FEW[["c0", "c1"]], {"measures": ["tdm"]}, "there are phi, excess, log_phi"),
    ],
)
def test_an_option_that_cannot_act_is_refused(data, options, message):
    with pytest.raises(tomphi.InputError, match=message):
        series.phi(data, **options)


def test_help_shows_every_option_of_series_phi():
    for name, option in RecordingMethod.options().items():
        assert name in inspect.signature(series.phi).parameters
        assert f"    {name}: {option.help}\n" in series.phi.__doc__


def test_a_source_that_there_is_not_is_named(small):
    with pytest.raises(
        tomphi.InputError, match=r"states: must be one of .*'attended', .*not 'own'"
    ):
        tomphi.check(small.write(states="own"))


def shuffled_excess(run):
    """(permutations, stimuli, scores, seeds), straight from the shards."""
    found = {}
    for shard in run.manifest.stage("phi").shards:
        with shardfile.reading(run, "phi", shard) as file:
            for position, task in enumerate(shard.tasks):
                if task.get("measures") != ["excess"]:
                    continue
                start, stop = file["shuffled/task_rows"][position : position + 2]
                rows = iter(file["shuffled/excess3"][start:stop].reshape(-1, 3))
                stimulus = run.input(task["pool"])["identity"][1]
                for number in range(*task["permutations"]):
                    found |= {(number, stimulus, seed): next(rows) for seed in task["seeds"]}
    return np.array([found[key] for key in sorted(found)]).reshape(19, -1, 2, 3).swapaxes(2, 3)


def test_excess_phi_is_tested_by_redoing_the_shuffles_alone(small):
    small.compute(**EXCESS, measures=["phi"])
    before = {name: small.text(name) for name in ("samples", "criteria", "calibrated", "signal")}
    assert set(small.table("measures")["measure"]) == {"phi"} and "excess3" in small.table()
    run = small.plan(**EXCESS)
    missing = [run.manifest.stage("phi").shards[i] for i in tomphi.status(run).missing["phi"]]
    assert {group_of(task) for shard in missing for task in shard.tasks} == {"shuffled"}
    small.compute(**EXCESS)
    assert {name: small.text(name) for name in before} == before

    results = tomphi.load_results(small.out)
    tests = results.measures.set_index(["measure", "analysis", "version"])
    columns = ["p", "p_familywise", "effect", "verdict"]
    assert tests.loc["phi", columns].values.tolist() == results.calibrated[columns].values.tolist()
    real = results.samples.set_index(["stimulus", "score", "seed"])["excess3"].sort_index()
    values = np.r_[real.to_numpy().reshape(1, -1, 3, 2), shuffled_excess(run)]
    rises = np.diff(np.nanmean(values, axis=-1))[..., 1]  # from score 1 to 2
    net = np.nanmean(rises - np.nanmean(rises, axis=0), axis=1)
    size = np.abs(net - net.mean())
    test = tests.loc["excess", "2 scores", "3.0"]
    assert (test["effect"], test["p"]) == pytest.approx((net[0], np.mean(size >= size[0])))
    assert "excess Φ differs with the score" in " ".join(results.findings).replace("Exc", "exc")
    assert "We tested excess Φ likewise" in results.methods

    tomphi.prune(small.out)
    assert small.compute(**EXCESS) == small.compute(**EXCESS, measures=["phi"]) == {}


def test_a_run_from_before_the_key_keeps_its_measures_and_its_shards(small):
    small.compute(**EXCESS, measures=["phi"])
    run = Run(small.out)
    keys = {key: value for key, value in run.manifest.study.items() if key != "measures"}
    run.save(replace(run.manifest, study=keys))
    assert tomphi.status(tomphi.plan(small.out).run).missing == {}
    assert set(tomphi.aggregate(small.out, with_report=False).measures["measure"]) == {"phi"}
    for _ in range(2):
        assert tomphi.status(small.plan(**EXCESS)).missing == {}
    assert list(tomphi.status(small.plan(**EXCESS, measures=["phi", "excess"])).missing) == ["phi"]


def texts_with(results, p, name, **how):
    """A figure's texts, where every p of every table is this one."""
    run = Run(results.folder)
    tables = load_tables(run)
    changed = {
        key: table.assign(**dict.fromkeys(table.filter(regex="^p(_|$)"), p))
        for key, table in tables.frames.items()
    }
    edited = tomphi.Results(study_of(run.manifest.kind), replace(tables, **changed))
    return " ".join(text.get_text() for text in edited.figure(name, **how).findobj(Text))


def test_no_figure_rounds_a_p_across_its_threshold(small, tmp_path):
    small.compute(**EXCESS)
    phi = tomphi.load_results(small.out)
    names = [n for n in phi.figure_names() if re.search("violins|stimuli|null|excess", n)]
    texts = [texts_with(phi, 0.0504, name) for name in names]
    texts.append(texts_with(phi, 0.0504, "null", case=0))
    texts.append(texts_with(recordings.run(tmp_path, permutations=19), 0.0504, "all"))
    assert len(texts) == 10
    for text in texts:
        assert "0.0504" in text and not re.search(r"(p =|family|:) 0\.05\b", text)


def test_the_measures_on_request_serve_a_series_study_and_series_phi(tmp_path):
    names = [measure.name for measure in MEASURES if measure.on_request and not measure.of_text]
    results = recordings.run(tmp_path, recordings.FEW, nodes=2, components=True, measures=names)
    assert set(results.calibrated["measure"]) == {"phi", "beyond_rhythm", "beyond_mixing", *names}
    assert results.figure("all").axes
    frame = recordings.FEW.query("subject == 's1' and condition == 'awake'")
    alone = series.phi(frame[recordings.CHANNELS], nodes=2, measures=names)
    (row,) = results.samples.query("subject == 's1' and condition == 'awake'").to_dict("records")
    assert len(alone.measures) == len(names)
    assert alone.measures == pytest.approx({column: row[column] for column in alone.measures})
