"""Each count and claim of a methods paragraph, against the tables of its run."""

import re
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

import tomphi
from tests.reporting.conftest import ABOUT, visit
from tests.runs.small import run_missing
from tests.studies.mindreading.simulate import simulate
from tests.studies.mindreading.test_runs import command
from tests.studies.mindreading.test_splits import ITEMS, own_study
from tests.studies.series import test_study as series
from tomphi.resources import resource
from tomphi.runs.finish import load_tables
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.series.analysis import RECORDING
from tools.calibration import arrays

pytestmark = pytest.mark.xdist_group("pages")


def edited(results, **changes):
    return tomphi.Results(study_of("phi"), replace(load_tables(Run(results.folder)), **changes))


def test_the_methods_have_the_runs_own_counts_and_cite_what_they_use(phi, mindreading, recordings):
    valid, (model,) = phi.samples["valid"], phi.provenance["models"].values()
    wanted = {
        phi: [
            "240 responses to 8 stimuli",
            f"layers 1 and 3 of tiny (files with the digest {model['revision'][7:19]}, float32)",
            "each of 4 seeds",
            "2 principal components",
            f"{valid.sum()} of {len(valid)} samples",
            f"{len(phi.criteria)} cases",
            "19 permutations",
        ],
        mindreading: [
            "56 questions with 2 options about 4 stories",
            "Of 6 participants",
            "glmm 0.",
        ],
        recordings: [
            "12 recordings of 3 subjects",
            "244 transitions",
            "99 permutations",
        ],
    }
    cited = [["Albantakis", "Li", "Oizumi"], ["Jones"], ["Albantakis", "Oizumi"]]
    for (results, parts), authors in zip(wanted.items(), cited, strict=True):
        paragraph, references = results.methods.split("\n\n")
        assert [
            p for p in [ABOUT, *parts, f"tomphi {tomphi.__version__}"] if p not in paragraph
        ] == []
        assert [line.split(",")[0] for line in references.splitlines()] == authors
        assert command("methods", results.folder) == results.methods + "\n"
    assert edited(phi, missing="phi 3").methods.startswith("PARTIAL RESULT")


@pytest.mark.parametrize(
    "change",
    [
        {"method": "pooled"},
        {"system": "complex"},
        {"threshold": "median"},
        {"signs": "flipped"},
        {"draws": "fresh"},
        {"length": "matched"},
        {"markov_df": "full"},
        {"unvisited": "exclude"},
        {"min_tokens": 20},
        {"shuffle": "participants"},
        {"surrogates": 2},
        {"span_weights": [1, 0, 0]},
        {"baselines": ["random_weights"]},
    ],
    ids=str,
)
def test_a_setting_that_changes_the_method_changes_the_paragraph(phi, change):
    provenance = phi.provenance | {"study": phi.provenance["study"] | change}
    assert edited(phi, provenance=provenance).methods != phi.methods


def test_the_demo_says_that_it_is_model_written():
    assert "model-written" in tomphi.load_study(resource("manifests/demo/study.toml")).about


def test_the_methods_name_the_versions_that_computed_and_not_those_that_planned(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("tomphi.runs.planning.package_versions", lambda: {"numba": "0.0.1"})
    said = series.run(tmp_path, permutations=0).methods
    assert f"numba {version('numba')}" in said and "0.0.1" not in said


def counts(pattern, results):
    """The numbers in the one sentence of the paragraph that has this form; # stands for each."""
    form = ".*?".join(re.escape(part) for part in pattern.split("…")).replace(r"\#", r"(\d[\d,]*)")
    (match,) = re.finditer(form, results.methods.replace("in none", "in 0"))
    return [int(text.replace(",", "")) for text in match.groups()]


def finished(study, folder, report=False):
    run_missing(run := plan_run(study, folder, 1000))
    return tomphi.aggregate(run, with_report=report)


def assert_true_of_phi(results):
    own, said = results.without_baselines(), results.methods
    samples, cases, tests = own.samples, own.criteria, own.calibrated
    stimuli = own.responses.drop_duplicates(["task", "stimulus"])
    assert counts("analysed # responses to # stimuli in # task", results) == [
        len(own.responses),
        len(stimuli),
        stimuli["task"].nunique(),
    ]
    assert counts("# of # samples", results) == [samples["valid"].sum(), len(samples)]
    lost = re.search(r"The others were left out: (.*?)\. [A-Z]", said)
    assert sorted(map(int, re.findall(r"(\d+) as ", lost[1] if lost else ""))) == sorted(
        samples["reason"][~samples["valid"]].astype(str).value_counts()
    )
    testable = (cases.filter(regex=r"criterion\d$") != "not testable").all(axis=1)
    assert counts("had # case…of which # had enough", results) == [len(cases), testable.sum()]
    for layers in re.findall(r"layers? ([\d, and]+) of ", said):
        assert set(map(int, re.findall(r"\d+", layers))) == set(samples["layer"])
    if tests is None:
        assert "No permutation test was made" in said and "family-wise" not in said
    else:
        assert counts("repeated on # permutations…; # case", results) == [
            own.null_effect.shape[1] - 1,
            tests["verdict"].isin(["difference", "uncorrected only", "no evidence"]).sum(),
        ]
        assert ("the measure tested was Σφ_d" in said) == ("sum_phi_d" in set(tests["measure"]))
    networks = own.array("counts")
    if "subnetworks" in str(own.sample(samples["valid"].idxmax())).lower():
        assert counts("drew # random sets of # dimensions", results) == [
            networks.shape[1] * samples["seed"].nunique(),
            np.log2(networks.shape[-1]),
        ]
        assert "the one nearest to conditional independence" not in said
    else:
        assert counts("each of # seeds…reduced to # principal", results) == [
            samples["seed"].nunique(),
            np.log2(networks.shape[-1]),
        ]
    assert ("spatial control" in said) == ("spatial" in set(samples["control"]))
    assert ("As a baseline" in said) == (len(cases) < len(results.criteria))
    assert ("Reliability was" in said) == cases["reliability"].notna().any()
    assert ("attention" in said) == (set(samples["attention"]) != {"none"})


@pytest.mark.parametrize("name", ["phi", "planted", "several", "partial"])
def test_a_phi_studys_paragraph_is_true(name, request):
    assert_true_of_phi(request.getfixturevalue(name))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"method": "pooled", "controls": ["spatial"]}, "counts were smoothed"),
        ({"node_sets": {"a": [0, 1, 2], "b": [3, 4, 5, 6]}}, "'a' (3) and 'b' (4)"),
        ({"outcome": "unordered", "permutations": 0}, "is a condition"),
        ({"window": "last 12", "splits": 0}, "Only the last 12 tokens"),
    ],
    ids=str,
)
def test_it_is_true_of_other_designs(keys, said, tmp_path):
    quick = {"nodes": 2, "seeds": [1, 2], "permutations": 19}
    quick |= {} if "method" in keys else {"subnetworks": 2}
    results = finished(arrays.generated(0) | quick | keys, tmp_path)
    assert_true_of_phi(results)
    assert said in results.methods


def test_it_says_whether_each_persons_answers_were_shuffled_together(tmp_path):
    study = arrays.generated(0) | {"nodes": 2, "seeds": [1], "subnetworks": 2, "permutations": 19}
    assert "scores within each stimulus" in finished(study, tmp_path / "apart").methods
    study["responses"] = study["responses"].assign(participant=np.tile(range(40), 2))
    assert "scores among participants" in finished(study, tmp_path / "together").methods


def assert_true_of_series(results):
    samples, said = results.samples, results.methods
    valid = samples[samples["valid"]]
    used, every = (own.drop_duplicates(RECORDING) for own in (valid, samples))
    assert counts("We analysed # recordings of # subject", results) == [
        len(used),
        used["subject"].nunique(),
    ]
    for condition, count in used["condition"].value_counts().items():
        assert counts(f"{condition}: #", results) == [count]
    assert ("in all, we left out" in said) == (len(used) < len(every))
    if len(used) < len(every):
        total, lost, least = counts("Of # recordings…left out # for having under # tr", results)
        assert (total, lost) == (len(every), len(every) - len(used))
        assert (samples["valid"] == (samples["available"] >= least)).all()
    lengths = re.search(r"(used whole, and gave|cut to its first) ([\d, to]+) transitions", said)
    assert lengths[1].startswith("cut") == (valid["transitions"] < valid["available"]).any()
    ends = {valid["transitions"].min(), valid["transitions"].max()}
    assert set(map(int, re.findall(r"\d+", lengths[2]))) == ends
    assert ("block of one condition" in said) == samples["recording"].str.contains("block").any()
    assert ("the main outcome" in said) == ("beyond_mixing3" in samples)
    assert ("The sets were the same" in said) == (samples["sets"].max() > 1)
    tests = results.calibrated
    assert counts("with # permutations", results) == [tests["permutations"].max()]
    assert ("a trend over" in said) == (set(tests["test"]) == {"trend"})
    assert ("Pairs of conditions" in said) == (samples["condition"].nunique() > 2)
    families = re.search("largest statistic, over the (.*) that could be tested", said)[1]
    tested = tests["verdict"].isin(["difference", "uncorrected only", "no evidence"])
    assert sum(map(int, re.findall(r"\d+", families))) == tested.sum()
    several = (used.groupby("subject")["condition"].nunique() > 1).sum()
    assert ("conditions within" in said) == (several > 0)
    assert ("among the" in said) == (several < used["subject"].nunique())


def test_a_series_studys_paragraph_is_true(recordings):
    assert_true_of_series(recordings)


def blocks():
    """One person, as in the study of open and closed eyes: 24 spells, of which 7 are short."""
    lengths = [60 if spell % 3 == 0 and spell < 21 else 150 + spell for spell in range(24)]
    values = np.random.default_rng(0).normal(size=(sum(lengths), 2))
    spells = np.repeat(np.tile(["open", "closed"], 12), lengths)
    return pd.DataFrame(values, columns=["a", "b"]).assign(condition=spells)


def test_blocks_that_are_left_out_are_counted_and_listed(page, tmp_path):
    study = {"kind": "series", "series": blocks(), "blocks": True, "length": 100}
    results = finished(study, tmp_path, report=True)
    assert_true_of_series(results)
    assert "We analysed 17 recordings" in results.methods and "first 99 tr" in results.methods
    visit(page, results)
    rows = [row.split("\t") for row in page.locator("#left-out tbody tr").all_inner_texts()]
    lost = results.samples[~results.samples["valid"]]
    assert [row[:3] for row in rows] == [
        [str(row), condition, "59"] for row, condition in lost["condition"].items()
    ]
    assert len(rows) == 7 and all("under 99 transitions" in row[3] for row in rows)


def one_condition_each():
    number = series.WHOLE["subject"].str[1:].astype(int)
    own = series.WHOLE["condition"] == np.where(number % 2, "awake", "deep")
    return series.WHOLE[own].drop(columns=series.NETWORKS["second"])


def with_motion():
    recording = series.FEW.groupby(series.KEY).ngroup()
    return series.FEW.assign(motion=np.random.default_rng(0).normal(size=12)[recording])


@pytest.mark.parametrize(
    ("frame", "keys", "said"),
    [
        (one_condition_each(), {}, "among the 17 subjects"),
        (series.FEW.iloc[:-200], {}, "we left out 1 for"),
        (series.FEW.iloc[:-20], {"length": "full"}, "used whole, and gave 224 to 244"),
        (series.FEW, {"ordered": True, "conditions": series.CONDITIONS}, "a trend over"),
        (series.FEW, {"nodes": 2, "lag": [1, 2]}, "all 6 sets of 2 out of 4 channels"),
        (series.FEW, {"nodes": 2, "components": True}, "the first 2 principal components"),
        (with_motion(), {"covariates": ["motion"]}, "adjusted for motion by"),
    ],
    ids=["between", "short", "full", "trend", "sets", "components", "covariate"],
)
def test_it_is_true_of_other_series(frame, keys, said, tmp_path):
    quick = {"kind": "series", "controls": False, "versions": ["3.0"], "permutations": 199}
    results = finished(quick | {"series": frame} | keys, tmp_path)
    assert_true_of_series(results)
    assert said in results.methods


def assert_true_of_mindreading(results):
    tables, said = results.tables, results.methods
    tests = tables["hypotheses"]
    fits = tests[tests["method"] == "mixed model"]
    assert counts("we made # two-sided", results) == [tests["p"].notna().sum()]
    assert counts("# by Wald's z", results) == [len(fits)]
    assert ("by the sign test" in said) == (tests["method"] == "sign test").any()
    slopes = fits["formula"].str.contains(r"\(1 \+").sum()
    assert counts("Random slopes were fitted in #", results) == [slopes]
    assert ("were dropped in a set order" in said) == fits["dropped"].str.contains(r"\|").any()
    singular = re.search(r"In (\d+), the final fit was singular", said)
    assert int(singular[1] if singular else 0) == fits["singular"].sum()
    for group in ("item", "story", "participant"):
        count = fits["formula"].str.contains(f"| {group})", regex=False).sum()
        assert bool(re.search(rf"{group} in {count}\b", said)) == (count > 0)
    for formats in ("the stories came in 2 formats", "the questions came in 2 formats"):
        assert f"{formats} (dialogue and narrative)" in said.lower()
    assert ("participants, we excluded" in said) == ("exclusions" in tables)
    if (people := tables.get("exclusions")) is not None:
        kept = people[~people["excluded"]]
        assert counts("Of # participants, we excluded # for taking notes and #", results) == [
            len(people),
            *((people["reason"] == why).sum() for why in ("took notes", "level-1 errors")),
        ]
        assert counts("left # trials, of # who chose…and # who judged", results) == [
            kept["trials"].sum(),
            *((kept["response_type"] == form).sum() for form in ("2AFC", "TF")),
        ]
    if (scores := tables.get("scores")) is not None:
        assert counts("gave # answers", results) == [len(scores) / scores["model"].nunique()]


def test_a_mindreading_studys_paragraph_is_true(mindreading):
    assert_true_of_mindreading(mindreading)


@pytest.mark.parametrize("who", ["people", "models"])
def test_it_is_true_of_people_alone_and_of_models_alone(who, mindreading, tmp_path):
    study = {"trials": simulate(1, people=12, slope_sd=0.5, base=2.2).assign(took_notes=0)}
    if who == "models":
        random, rows = np.random.default_rng(1), pd.read_csv(mindreading.folder.parent / "m.csv")
        each = [rows.assign(model=name, log_odds=random.normal(size=len(rows))) for name in "ab"]
        study = {"scores": pd.concat(each)}
    results = finished({"kind": "mindreading", **study}, tmp_path)
    assert_true_of_mindreading(results)
    assert ("Random slopes were fitted in none" in results.methods) == (who == "models")


@pytest.mark.parametrize("benchmark", [False, True])
def test_it_is_true_of_a_users_own_questions_with_two_options_or_more(benchmark, tmp_path):
    study = own_study(ITEMS.assign(option_c="cup"), questions=["option_c"] * benchmark)
    results = finished(study, tmp_path)
    tables, said = results.tables, results.methods
    scores, splits = tables["scores"], tables["splits"]
    assert counts("were # questions with # options about # stories", results) == [
        len(scores),
        3 if benchmark else 2,
        scores["story_id"].nunique(),
    ]
    assert counts("gave # answers", results) == [len(scores)]
    assert counts("split by belief, and each of # parts", results) == [splits["p"].notna().sum()]
    assert "were collected elsewhere, as choices" in said and "formats" not in said
    assert ("Accuracy was tested against guessing" in said) == ("orders" in tables) == benchmark
    assert ("Following Jones" in said) == ("hypotheses" in tables) != benchmark
