"""The default study, from its settings to its answer."""

import logging
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import transformers
from sklearn.metrics import mutual_info_score
from typer.testing import CliRunner

import tomphi
from tests.runs.small import SETTINGS, fresh
from tests.studies.phi.test_results import edited
from tomphi import cli, iit
from tomphi.errors import InputError
from tomphi.measures.catalog import MEASURES
from tomphi.network.transitions import state_by_node
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.findings import ladder
from tomphi.studies.phi.followup import forecast
from tomphi.studies.phi.study import STUDY

pytestmark = pytest.mark.xdist_group("default")
BARE = {"responses": "responses.csv", "stimuli": "stimuli.csv", "models": ["a/model"]}
UNSET = dict.fromkeys(set(SETTINGS) - {"responses", "stimuli"})
QUICK = UNSET | {"tasks": ["Hidden motives"], "layers": [1, 3], "nodes": 3, "subnetworks": 8}
QUICK |= {"permutations": 39, "seeds": [42, 43, 44, 45]}


def command(*words):
    done = CliRunner().invoke(cli.build(), list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    """The highest score's answers repeat each other, and everyone answered every stimulus."""
    study = fresh(tmp_path_factory.mktemp("default"), tiny_model)
    table = pd.read_csv(study.folder / "responses.csv").query("task == 'Hidden motives'")
    first = table.groupby(["stimulus", "score"])["response"].transform("first")
    table["response"] = table["response"].mask(table["score"] == 2, first)
    table["participant"] = table.groupby("stimulus").cumcount()
    table.to_csv(study.folder / "responses.csv", index=False)
    study.compute(**QUICK, measures=[m.name for m in MEASURES if not m.needs])
    return study


@pytest.fixture(scope="module")
def results(study):
    return tomphi.load_results(study.out)


@pytest.fixture
def copy(study, tmp_path):
    return replace(study, folder=shutil.copytree(study.folder, tmp_path / "copy"))


def test_the_defaults():
    study = tomphi.load_study(BARE)
    assert (study.method, study.attention, study.controls) == (
        "ensemble", ["standardized"], ["temporal"]
    )  # fmt: skip
    assert (study.layers_at(30), study.permutations) == ([10, 20, 30], 99)
    assert (study.baselines, study.measures) == (["no_model"], ["phi", "tdmi", "repetition"])
    assert study.recipe.subnetworks * len(study.seeds) == 32


@pytest.mark.parametrize("subnetworks", [1, 6, 12, 100])
def test_the_seeds_share_just_as_many_subnetworks_as_are_asked_for(subnetworks):
    study = tomphi.load_study(BARE | {"subnetworks": subnetworks})
    assert study.recipe.subnetworks * len(study.seeds) == subnetworks


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "paper"},
        {"budgets": [50]},
        {"draws": "fresh"},
        {"length": "matched"},
        {"signs": "flipped"},
        {"unvisited": "exclude"},
    ],
)
def test_a_key_of_the_papers_search_brings_its_method_and_grid(keys):
    study = tomphi.load_study(BARE | keys)
    assert (study.method, study.seeds, study.permutations) == ("paper", list(range(42, 52)), 0)
    assert (len(study.layers_at(30)), len(study.attention), len(study.controls)) == (13, 2, 2)
    assert (study.baselines, study.measures) == ([], ["phi"])


def test_init_writes_the_defaults_or_the_papers_recipe(study, tmp_path):
    responses = study.folder / "responses.csv"
    said = command("init", responses, "--out", tmp_path / "default.toml")
    command("init", responses, "--paper", "--out", tmp_path / "paper.toml")
    assert "method" not in said and "short" not in command("check", tmp_path / "default.toml")
    default, paper = (tomphi.load_study(tmp_path / f"{n}.toml") for n in ("default", "paper"))
    text = (tmp_path / "default.toml").read_text().partition("at its defaults.")[2]
    spelt = "".join(re.findall(r"^# (\w+ = .*\n)", text.partition("\n\n")[0] + "\n", re.M))
    (tmp_path / "spelt.toml").write_text(spelt + (tmp_path / "default.toml").read_text())
    assert spelt.count("\n") == 6 and dict(tomphi.load_study(tmp_path / "spelt.toml")) == dict(
        default
    )
    shipped = tomphi.load_study(tomphi.resources.resource("manifests/paper/study.toml"))
    for key in (*paper.options(), "layers", "attention", "controls", "seeds", "permutations"):
        assert getattr(paper, key) == getattr(shipped, key), key


def test_a_stored_run_keeps_the_papers_method_until_another_is_named(small, caplog):
    small.compute(budgets=None, method="paper", spans=["entire"], layers=[1], splits=0)
    before = small.text()
    unnamed = {"budgets": None, "spans": ["entire"], "layers": [1], "splits": 0}
    with caplog.at_level(logging.INFO, "tomphi"):
        assert small.compute(**unnamed) == {}
    assert small.text() == before and 'keeps its method = "paper"' in caplog.text
    assert small.compute(**unnamed) == {}


def test_the_ensemble_needs_no_forward_pass_after_the_papers_method(small, monkeypatch):
    monkeypatch.setattr("tomphi.studies.phi.stages.extract.compute.load_model", None)
    small.compute(budgets=None, method="ensemble", subnetworks=2, permutations=19, layers=[1])
    samples = small.table()
    assert samples["valid"].all() and set(samples["span"]) == {"entire", "msv"}
    assert samples["model"].nunique() == 2 and 0.02 < samples["repetition"].mean() < 0.3
    by_span = samples.pivot_table("phi3", ["model", "stimulus", "score", "seed"], "span")
    assert (by_span["entire"] != by_span["msv"]).mean() > 0.5


def test_each_measure_is_the_mean_over_the_stored_subnetworks(results):
    for row in (0, 17, len(results.samples) - 1):
        counts, occupancy = (results.array(name, [row])[0] for name in ("counts", "occupancy"))
        assert counts.shape == (2, 8, 8)
        three, four = (iit.phi(state_by_node(counts), v, occupancy > 0) for v in ("3.0", "4.0"))
        by_state = {"phi3": three.phi, "phi4": four.phi, "log_phi4": np.log1p(four.phi)}
        for name, values in (by_state | {"sum_phi_d4": four.mechanism_phi.sum(-1)}).items():
            means = np.ma.average(np.ma.masked_invalid(values), axis=1, weights=occupancy)
            assert results.samples[name][row] == pytest.approx(means.mean()), name
        nats = [mutual_info_score(None, None, contingency=table) for table in counts]
        assert results.samples["tdmi"][row] == pytest.approx(np.mean(nats) / np.log(2))


def test_all_scores_and_stimuli_share_their_nodes_and_a_stimulus_its_length(results):
    samples = results.without_baselines().samples
    for _, rows in samples.groupby("seed"):
        assert len(np.unique(results.array("dimensions", rows.index), axis=0)) == 1
    assert len(np.unique(results.array("dimensions").reshape(-1, 3), axis=0)) == 8
    assert (samples.groupby("stimulus")["budget"].nunique() == 1).all()


def test_repetition_counts_the_tokenizers_pairs(results, tiny_model):
    """The top score's answers are one text, so each position's pair repeats."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    for stimulus, rows in results.responses.groupby("stimulus"):
        tokens = [
            tokenizer(list(cell))["input_ids"] for _, cell in rows.groupby("score")["response"]
        ]
        shared = [min(sum(len(t) > at + 1 for t in cell) for cell in tokens) for at in range(99)]
        text = tokens[2][0]
        distinct = {(text[at], text[at + 1]) for at, count in enumerate(shared) if count}
        top = results.samples.query(f"stimulus == {stimulus!r} and score == 2")
        assert (top["budget"] == sum(shared)).all()
        assert top["repetition"].to_numpy() == pytest.approx(1 - len(distinct) / sum(shared))


def test_the_answer_is_what_the_tables_say(results):
    answer, cases = results.answer, results.without_baselines().calibrated
    differing = cases[cases["p_familywise"] <= 0.05]
    assert answer.found is True and len(str(answer).split()) <= 80 and not answer.warnings
    assert f"in {len(differing)} of {len(cases)} cases" in str(answer)
    layer, version = re.search(r"layer (\d), IIT (\S+)\)", str(answer)).groups()
    sizes = differing.query(f"layer == {layer} and version == {version!r}")
    assert any(f"rises {share:.0%}" in str(answer) for share in sizes["effect"] / sizes["mean"])
    assert "in 4 of 4 stimuli" in str(answer) and "repetition" in str(answer).lower()
    assert "no evidence that Φ differs beyond these" in str(answer)
    assert (differing["p_beyond"] >= differing.filter(like="p_beyond_").max(axis=1)).all()


def test_the_answer_speaks_of_the_whole_scale_or_says_that_it_does_not(results):
    tables = STUDY.load(Run(results.folder))
    cases = tables.calibrated.assign(verdict="difference", p_direction=0.01)
    top_two = cases["analysis"] == "2 scores"
    cases["effect"] = cases["mean"] * np.where(top_two, -0.08, 0.2)
    assert "rises 20% for each step" in STUDY.answer(replace(tables, calibrated=cases)).text
    cases.loc[~top_two, "verdict"] = "no evidence"
    assert "falls 8% between the top two" in STUDY.answer(replace(tables, calibrated=cases)).text
    mixed = STUDY.answer(replace(tables, calibrated=cases.assign(p_direction=0.5))).text
    assert "no common direction" in mixed and mixed.endswith("beyond these.")


def test_the_terminal_prints_the_answer_and_the_path_alone(study, results):
    printed = command("aggregate", study.out).splitlines()
    assert printed == [str(results.answer), f"Report: {study.out / 'report.html'}"]
    page = (study.out / "report.html").read_text(encoding="utf-8")
    order = [str(results.answer)[:40], "something simpler explain", "three criteria met"]
    assert sorted(order, key=page.index) == order
    assert not re.search(r'`\w+`|\w+ = "', " ".join(results.findings))


def test_the_main_tests_are_one_family_and_each_other_measure_its_own(results):
    measures, calibrated = results.measures, results.calibrated
    assert set(zip(calibrated["measure"], calibrated["version"], strict=True)) == {
        ("phi", "3.0"), ("sum_phi_d", "4.0")
    }  # fmt: skip
    assert set(measures["measure"]) == {m.name for m in MEASURES} - {"excess"}
    assert measures["p"].notna().all() and set(measures["baseline"]) == {"none", "no_model"}
    keys = ["model", "layer", "analysis", "measure", "version", "p", "p_familywise", "effect"]
    assert len(calibrated[keys].merge(measures[keys])) == len(calibrated)
    models = results.without_baselines()
    largest = models.null_size.max(axis=0)
    expected = [(largest >= size - 1e-9).mean() for size in models.null_size[:, 0]]
    assert models.calibrated["p_familywise"].tolist() == pytest.approx(expected)
    top = results.signal[results.signal["step"].str.startswith("phi")]
    assert top["p"].tolist() == pytest.approx(calibrated["p"].tolist())


def test_no_criterion_is_counted_without_its_chance_level(results, finished):
    assert results.criteria["criterion3"].isin(["met", "not met"]).all()
    for run in (results, tomphi.load_results(finished.out)):
        counts = re.findall(
            r"criteri[^.;]* in \d+ of \d+(?: cases)?(.{0,16})", " ".join(run.findings)
        )
        assert len(counts) >= 2 and all("chance" in rest for rest in counts)
    untested = tomphi.load_results(finished.out).answer
    assert untested.found is None and "No difference in Φ was tested" in str(untested)


def test_the_assumptions_and_the_methods_are_reported(results):
    share = results.without_baselines().samples["independence_rejected"].mean()
    assert f"conditional independence in {share:.0%}" in " ".join(results.findings)
    for words in ("8 random sets of 3 dimensions", "among participants", "fixed random vector"):
        assert words in results.methods


def test_where_nothing_differs_it_says_what_could_have_been_found(copy):
    table = pd.read_csv(copy.folder / "responses.csv")
    table.assign(score=table["participant"] % 2).to_csv(copy.folder / "responses.csv", index=False)
    copy.compute(**QUICK | {"layers": [1], "baselines": [], "splits": 0})
    answer = tomphi.load_results(copy.out).answer
    assert answer.found is False and re.search(r"would find a change of \d+%", str(answer))


def test_people_are_kept_whole_in_a_table_with_gaps_and_second_answers(copy, caplog):
    table = pd.read_csv(copy.folder / "responses.csv", dtype=str)
    table.loc[0, "participant"], table.loc[1, "participant"] = "", "2"
    table.to_csv(copy.folder / "responses.csv", index=False)
    run = copy.plan(**QUICK)
    pools = [run.input(entry["pool"]) for entry in run.input(run.manifest.data)["stimuli"]]
    assert [len(set(pool["people"])) for pool in pools] == [36] * 4
    assert pools[0]["roster"] == 38 and run.manifest.study["shuffle"] == "participants"
    assert "first to their stimulus: 1." in caplog.text
    assert copy.plan(**QUICK, shuffle="responses").manifest.study["shuffle"] == "responses"


def test_three_lines_on_real_answers_give_no_warning(shared, tiny_model, tmp_path, caplog):
    tables = {name: shared / f"mind-ca/{name}.csv" for name in ("responses", "stimuli")}
    run = plan_run(tables | {"models": [tiny_model]}, tmp_path / "run", 10)
    assert run.manifest.study["shuffle"] == "participants" and not caplog.records


def test_a_sample_shows_its_subnetworks(results):
    shown = results.sample(stimulus="scarf", score=1, seed=42, layer=1)
    assert shown.subnetworks["phi3"].mean() == pytest.approx(shown.values["phi3"])
    assert len(shown.binary) == shown.phi_by_state["tokens"].sum() and not shown.notes
    assert f"phi3 = {shown.subnetworks['phi3'][0]:.6g}" in str(shown)
    assert (
        "no model"
        not in results.sample(stimulus="scarf", score=1, seed=42, layer=3).values["model"]
    )


def test_verify_agrees_with_pyphi_and_finds_a_wrong_mean(copy, pyphi_python):
    def verify():
        words = [pyphi_python, "-m", "tomphi", "verify", copy.out, "--samples", "1"]
        return subprocess.run(words, capture_output=True, text=True)

    assert "PyPhi agrees on all 4 states" in verify().stdout
    with edited(copy.out / "results.h5") as file:
        file["samples/sum_phi_d4"][:] = file["samples/sum_phi_d4"][:] + 1e-4
    assert "the stored mean Σφ_d" in verify().stderr


@pytest.mark.parametrize("case", [0, 3])
def test_robustness_repeats_the_runs_own_test(study, results, tmp_path, case):
    table = tomphi.robustness(study.out, case, tmp_path, nodes=[2], workers=1, progress=False).table
    as_run = table[table["as_run"]].iloc[0]
    assert len(table) == 4 and table["effect"].nunique() == 4
    for column in ("effect", "p", "p_any"):
        assert as_run[column] == pytest.approx(results.calibrated[column][case])


def test_power_measures_the_noise_of_the_ensemble(study, monkeypatch):
    monkeypatch.setattr(forecast, "ENSEMBLE_SLOPES", 80)
    table = tomphi.power(study.out, effect=0.05, case=0, workers=1, progress=False).table
    assert table["measured"].tolist() == [True] * 3 + [False] * 2
    few, most = table.iloc[0], table.iloc[-1]
    assert 0 < most["noise"] < few["noise"] and most["stimuli"] < few["stimuli"]


def test_a_pruned_run_keeps_what_it_needs(copy):
    fewer = QUICK | {"layers": [3], "baselines": []}
    assert copy.compute(**fewer) == {}
    before = copy.text("measures")
    assert tomphi.prune(copy.out).files
    copy.forget("phi")
    assert list(copy.compute(**fewer)) == ["phi"] and copy.text("measures") == before


def test_the_cut_of_the_shards_changes_nothing(study, copy):
    shutil.rmtree(copy.out)
    copy.compute(seconds=1000, **QUICK | {"layers": [3], "baselines": []})
    columns = ["phi3", "sum_phi_d4", "tdmi", "repetition"]
    whole = study.table().query("layer == 3")[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(copy.table()[columns], whole, check_exact=True)
    assert len(Run(copy.out).manifest.stage("phi").shards) == 1


def test_the_ladder_stops_at_the_first_failure_of_the_typical_setting(results):
    signal = STUDY.load(Run(results.folder)).without_baselines().signal.assign(verdict="found")
    assert "at every step" in ladder.headline(signal)
    failing = (signal["step"] == "states") & ((signal["layer"] == 1) | (signal.index % 20 < 10))
    signal.loc[failing, "verdict"] = "no evidence"
    assert "up to the nodes, and lost at the binary states" in ladder.headline(signal)
    assert "further in 1 and less far in 0" in ladder.details(signal)[0]


def test_recordings_have_no_repetition():
    with pytest.raises(InputError, match="recordings do not have"):
        tomphi.load_study({"kind": "series", "series": "a.csv", "measures": ["repetition"]})
