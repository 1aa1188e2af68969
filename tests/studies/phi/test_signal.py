"""The ladder, baselines, comparisons, `power` and `robustness`, on a planted signal."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import tomphi
from tests.runs.small import Small
from tomphi import cli
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.runs.manifest import Run
from tomphi.studies.phi.findings import ladder
from tomphi.studies.phi.stages.extract.states import stored_rows
from tomphi.studies.phi.stages.grid import states_key
from tomphi.studies.phi.stages.samples.probes import PROBED
from tools.calibration.corpus import open_attended

pytestmark = pytest.mark.xdist_group("signal")
WORDS = ["cat dog bird", "red blue green"]
KEYS = {
    "span_labels": None,
    "tasks": None,
    "spans": None,
    "layers": [1],
    "attention": ["standardized"],
    "controls": ["temporal"],
    "budgets": [50, 100],
    "permutations": 19,
}


def write_corpus(folder):
    """In one task the scores use other words. In the other they differ in length alone."""
    random, rows = np.random.default_rng(0), []
    for task in ("words", "length"):
        for stimulus, score, _ in np.ndindex(3, 2, 30):
            words = WORDS[score].split() if task == "words" else " ".join(WORDS).split()
            count = random.integers(4, 12) + 4 * score * (task == "length")
            rows.append((task, f"s{stimulus}", score, " ".join(random.choice(words, count))))
    table = pd.DataFrame(rows, columns=["task", "stimulus", "score", "response"])
    table.to_csv(folder / "responses.csv", index=False)
    stimuli = table[["task", "stimulus"]].drop_duplicates()
    texts = [" ".join(random.choice(" ".join(WORDS).split(), 40)) for _ in range(len(stimuli))]
    stimuli.assign(text=texts).to_csv(folder / "stimuli.csv", index=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    own = Small(tmp_path_factory.mktemp("signal"), tiny_model)
    write_corpus(own.folder)
    own.compute(**KEYS)
    own.alone = tomphi.load_results(own.out)
    # The tiny model is itself the random one of seed 0.
    own.compute(**KEYS, baselines=["random_weights", "shuffled_words"], baseline_seeds=[1])
    return own


@pytest.fixture
def copy(study, tmp_path):
    return Small(shutil.copytree(study.folder, tmp_path / "study"), study.model)


def test_the_ladder_finds_planted_words_and_net_of_length_no_planted_length(study):
    signal = study.alone.signal.set_index(["task", "step"])
    assert list(signal.loc["words"].index) == [*PROBED, "vector3", "vector4", "phi3", "phi4"]
    words, length = signal.loc["words"], signal.loc["length"]
    assert (words.loc[PROBED[1:], ["verdict", "net_verdict"]] == "found").all().all()
    assert words.loc["hidden", "auc"] > 0.99 and words.loc["length", "p_familywise"] > 0.05
    assert length.loc["length", "verdict"] == "found" and "found" not in set(length["net_verdict"])
    assert np.isnan(length.loc["length", "net_p"])
    assert (signal["p"] <= signal["p_step"]).all() and (
        signal["p_step"] <= signal["p_familywise"]
    ).all()


def test_the_last_step_is_the_permutation_test_itself(study):
    phi = study.alone.signal.query("step in ['phi3', 'phi4']")
    wanted = study.alone.calibrated[["p", "p_familywise"]]
    np.testing.assert_allclose(phi[["p", "p_step"]], wanted)


def test_the_first_step_reads_each_responses_own_mean_hidden_state(study):
    run = Run(study.out)
    stimulus, model = (
        run.input(run.manifest.data)["stimuli"][0],
        run.manifest.models[study.model.name],
    )
    texts = run.input(stimulus["pool"])["responses"]
    with open_attended(
        run, states_key(model, stimulus, run.manifest.versions), 1, "literal"
    ) as own:
        means = own.means(stored_rows({"responses": texts}))
    decoder = load_model(model, head=False)
    for at in (0, 17, 59):
        ((_, states),) = hidden_states(decoder, [decoder.tokens(texts[at])], [1])
        np.testing.assert_allclose(means[at], states[0, 1:].mean(axis=0), atol=1e-4)


def test_baselines_are_drawn_beside_the_model_and_change_none_of_its_results(study):
    results = tomphi.load_results(study.out)
    assert list(results.criteria["baseline"].unique()) == [
        "none",
        "random_weights",
        "shuffled_words",
    ]
    for name in ("criteria", "calibrated", "signal"):
        pd.testing.assert_frame_equal(
            results.without_baselines().tables[name], study.alone.tables[name]
        )
    assert results.findings[:-1] == study.alone.findings and "its baseline" in results.findings[-1]
    means = results.samples.groupby("model", observed=True)["phi4"].mean()
    assert len(set(means)) == 3
    page = tomphi.report(study.out).read_text(encoding="utf-8")
    order = ["phi-ladder.svg", "phi-models.svg", "three criteria met"]
    assert sorted(order, key=page.index) == order
    ladder = (study.out / "figures/phi-ladder.svg").read_text(encoding="utf-8")
    assert "random weights" in ladder and "shuffled words" in ladder


def test_a_comparison_is_the_paired_t_test_of_the_samples(study):
    results = tomphi.load_results(study.out)
    row = results.comparisons.query("measure == 'phi4' and task == 'words'").iloc[0]
    cells = results.samples.query("task == 'words'").groupby(
        ["model", "stimulus", "score"], observed=True
    )
    levels = cells["phi4"].mean().groupby(["model", "stimulus"], observed=True).mean()
    wanted = stats.ttest_rel(levels[row["model"]], levels[row["other"]])
    assert row["other"].endswith("weights, seed 1)") and row["p"] == pytest.approx(wanted.pvalue)


def test_more_shuffles_add_to_the_ladder_and_fewer_reuse_it_whatever_the_shards(study, copy):
    assert list(copy.compute(**KEYS | {"permutations": 30})) == ["phi"]
    more = copy.text("signal"), copy.text("calibrated")
    tomphi.prune(copy.out)
    assert copy.compute(**KEYS) == {}
    pd.testing.assert_frame_equal(tomphi.load_results(copy.out).signal, study.alone.signal)
    copy.forget("phi")
    copy.compute(**KEYS | {"permutations": 30, "seconds": 1e-3})
    assert (copy.text("signal"), copy.text("calibrated")) == more


def test_every_case_has_its_reliability_and_least_effect_and_splits_turn_it_off(study, copy):
    table = study.alone.calibrated
    assert (
        table["reliability"].between(-1, 1).all()
        and (study.alone.criteria["reliability_cells"] == 6).all()
    )
    noise = study.alone.null_effect[:, 1:].std(axis=1, ddof=1)
    assert (table["detectable"] / noise).between(3, 3.5).all()
    assert (table["detectable_familywise"] >= table["detectable"]).all()
    copy.compute(**KEYS | {"permutations": 0})
    results = tomphi.load_results(copy.out)
    assert results.signal is None and not (copy.out / "signal.csv").exists()
    assert results.criteria["reliability"].tolist() == table["reliability"].tolist()
    copy.compute(**KEYS, splits=0)
    assert "reliability of Φ is not known" in " ".join(tomphi.load_results(copy.out).findings)


def test_the_pooled_method_runs_and_a_sample_shows_the_tpm_that_gave_its_phi(copy, caplog):
    assert list(copy.compute(**KEYS, method="pooled", surrogates=1)) == ["phi"]
    assert "ignores budgets" in caplog.text
    results = tomphi.load_results(copy.out)
    assert "could not tell shuffled words" in " ".join(results.findings)
    shown = results.sample(0)
    states = shown.phi_by_state.dropna()
    assert np.average(states["phi4"], weights=states["tokens"]) == pytest.approx(
        shown.values["phi4"]
    )
    assert shown.binary is not None and results.samples["excess4"].notna().all()
    assert results.array("counts").sum(axis=(1, 2)).tolist() == results.samples["budget"].tolist()


def test_robustness_gives_what_a_run_with_each_choice_gives_and_overwrites_nothing(study, copy):
    files = {path: path.read_bytes() for path in copy.out.rglob("*") if path.is_file()}
    found = tomphi.robustness(copy.out, case=1, workers=1, progress=False)
    assert "markov_df" not in found.table  # two of its tests are of the wrong size
    assert len(found.table) == 48 and {path: path.read_bytes() for path in files} == files
    assert (found.folder / "robustness.svg").read_text().count("threshold = median") == 1
    (own,) = found.table.query("as_run")[["effect", "p"]].to_numpy()
    assert own == pytest.approx(study.alone.calibrated.loc[1, ["effect", "p"]].to_numpy(float))
    with pytest.raises(tomphi.InputError, match="nothing is overwritten"):
        tomphi.robustness(copy.out, out=found.folder)
    words = ["robustness", str(copy.out), "--vary", "signs", "--workers", "1"]
    assert "robustness-2" in CliRunner().invoke(cli.build(), words, catch_exceptions=False).output
    choices = {"nodes": 2, "unvisited": "exclude", "threshold": "median"}
    choices |= {"signs": "flipped", "length": "matched"}
    copy.compute(**KEYS, **choices, markov_df="full")
    asked = tomphi.robustness(copy.out, case=1, vary=["markov_df"], workers=1, progress=False)
    by_test = asked.table.set_index("markov_df")
    assert list(by_test.index) == ["moments", "observed", "full"]
    row = found.table.set_index(list(choices)).loc[tuple(choices.values())]
    for name, wanted in (("moments", row), ("full", copy.table("calibrated").iloc[1])):
        assert (*by_test.loc[name, ["effect", "p"]],) == pytest.approx((*wanted[["effect", "p"]],))


def test_power_measures_the_noise_that_the_runs_own_shuffles_have(copy):
    copy.compute(**KEYS | {"permutations": 199})
    least = copy.table("calibrated")["detectable"][0]
    found = tomphi.power(copy.out, least, case=0, workers=1, progress=False)
    table = found.table.set_index("responses")
    assert list(table.index) == [5, 10, 30, 60, 120] and list(table["measured"]) == [1, 1, 1, 0, 0]
    assert table.loc[30, "power"] == pytest.approx(0.8, abs=0.15)
    assert table.loc[30, "stimuli"] in (3, 4, 5)
    assert table.loc[5, "valid"] < 0.5 and "extrapolated" in str(found)


def test_more_responses_are_not_promised_to_help_one_seed_that_cannot_use_them(copy):
    copy.compute(**KEYS | {"seeds": [42], "budgets": [50]})
    table = tomphi.power(copy.out, 1, case=0, workers=1, progress=False).table
    assert list(table["measured"])[-3:] == [1, 0, 0]
    np.testing.assert_allclose(table["noise"][-2:], table["noise"].iloc[-3])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tomphi.power, {"effect": 0}, "other than 0"),
        (tomphi.power, {"wanted": 80}, "such as 0.8"),
        (tomphi.power, {"case": 12}, "cases 0 to 11"),
        (tomphi.robustness, {"vary": ["sign"]}, "choices are nodes"),
        (tomphi.robustness, {"nodes": [9]}, "limited to"),
        (tomphi.robustness, {"permutations": 5}, "19 to 999"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_made(study, function, arguments, message):
    with pytest.raises(tomphi.InputError, match=message):
        function(study.out, **arguments)
    assert not list(study.out.glob("robustness*"))


@pytest.mark.parametrize(
    ("verdicts", "sentence"),
    [
        ("FFFFFFnnnn", "up to the transitions, and lost at Φ's vector"),
        ("nFFnnnnnnn", "up to the attended states, and lost at the nodes"),
        ("nFFunnnnnn", "up to the attended states, and too weak to be sure of at the nodes"),
        ("nFxxxxxxxx", "up to the hidden states, and cannot be tested at the attended"),
        ("nFFFFFnFnn", "up to Φ's vector, and lost at Φ"),
        ("nnnnnnnnnF", "not found at the first step, the hidden states"),
        ("nFFnFFFFFF", "up to the attended states, and lost at the nodes"),
        ("nFFFFFFnnF", "at every step, up to Φ itself"),
        ("Funnnnnnnn", "too weak to be sure of at the first step"),
        ("Fxxxxxxxxx", "score cannot be tested at the first step"),
        ("xxxxxxxxxx", "too few answers or shuffles"),
    ],
)
def test_the_headline_stops_at_the_first_failure_and_counts_no_baseline(study, verdicts, sentence):
    words = {"F": "found", "n": "no evidence", "u": "uncorrected only", "x": "not testable"}
    own = study.alone.signal.head(10).assign(verdict=[words[one] for one in verdicts])
    baseline = own.assign(model="other", baseline="random_weights", verdict="found")
    assert re.search(sentence, ladder.headline(pd.concat([own, baseline])))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_few_answers_and_an_analysis_with_no_stimulus_give_rows_that_say_so(tmp_path, tiny_model):
    own = Small(tmp_path, tiny_model)
    write_corpus(tmp_path)
    table = pd.read_csv(tmp_path / "responses.csv").groupby(["task", "stimulus", "score"]).head(2)
    table.loc[table["stimulus"] == "s0", "score"] += 1
    table.to_csv(tmp_path / "responses.csv", index=False)
    own.compute(**KEYS, baselines="shuffled_words")
    results = tomphi.aggregate(own.out)
    assert (
        set(results.signal["verdict"]) == {"not testable"} and results.comparisons["p"].isna().all()
    )
    assert "too few answers or shuffles" in " ".join(results.findings)
    with pytest.raises(tomphi.InputError, match="no stimulus with a network"):
        tomphi.power(own.out, 1.0)


def test_without_baselines_two_models_keep_their_rows_and_arrays_together(copy):
    other = shutil.copytree(copy.model, copy.folder / "other")
    keys = {"models": [str(copy.model), str(other)], "baselines": ["shuffled_words"]}
    copy.compute(**KEYS | keys, baseline_seeds=[1])
    whole = tomphi.load_results(copy.out)
    own = whole.without_baselines()
    assert own.without_baselines() is own and own.findings and own.methods == whole.methods
    assert set(own.comparisons["comparison"]) == {"models"} and own.samples["model"].nunique() == 2
    valid = own.samples["valid"]
    for vectors in (own.array("vector4")[valid], own.array("vector4", valid)):
        np.testing.assert_allclose(vectors.sum(axis=1), own.samples["phi4"][valid])
    np.testing.assert_array_equal(own.null_effect, whole.null_effect[own.criteria.index])
    last = own.samples.index[valid][-1]
    assert last >= len(own.samples) and str(own.sample(last)) == str(whole.sample(last))
    assert own.figure("ladder").axes and own.figure("null", case=own.criteria.index[-1]).axes
    assert all(own.figure(name).axes for name in own.figure_names() if name.endswith("-null"))
