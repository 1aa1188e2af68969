"""What 0b66371 computed wrongly is marked and redone, and all else of it is kept."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import tomphi
from tests.released.unpacked import (
    agreeing,
    assert_same_tables,
    compute,
    keep_the_old_test,
    shards,
    tables,
)
from tomphi.errors import RunError
from tomphi.models import corrected
from tomphi.runs.manifest import Run
from tomphi.runs.planning import planned

pytestmark = pytest.mark.xdist_group("released")
WRONG = {
    "states": {"extract": "4bit, 8bit", "phi": "pieces, 4bit, 8bit"},
    "scores": {"score": "pieces, 8bit", "complete": "8bit"},
}


def by_model(run):
    """The shards of each stage and model, with the Φ stage's and the judge's left out."""
    stages = [one for one in Run(run).manifest.stages if one.name not in ("phi", "compare")]
    found = {}
    for stage in stages:
        for shard in stage.shards:
            found.setdefault((stage.name, shard.tasks[0]["model"]), set()).add(shard.id)
    return found


@pytest.mark.parametrize("study", WRONG)
def test_a_wrong_run_opens_with_a_warning_and_nothing_is_built_on_it(old, study):
    run = old / study / "finished"
    assert tomphi.status(run).results == "outdated"
    notices = [one.split(":")[1] for one in tomphi.load_results(run).findings if "OUTDATED" in one]
    wanted = [f" the {s} stage was corrected for {who}" for s, who in WRONG[study].items()]
    assert notices == wanted + wanted[1:] * 2 * (study == "states")  # the Φ stage has three changes
    with pytest.raises(RunError, match="OUTDATED"):
        tomphi.aggregate(run)
    with pytest.raises(RunError, match="OUTDATED"):
        tomphi.shard(run, next(iter(WRONG[study])), 0, force=True)


def test_the_report_of_a_wrong_run_says_so(old):
    assert "OUTDATED" in tomphi.report(old / "scores/finished").read_text()


def test_a_phi_run_is_told_of_the_markov_test_and_redoes_no_forward_pass(old, caplog):
    caplog.set_level("INFO", "tomphi")
    run = old / "phi/finished"
    notice, added, ties = tomphi.load_results(run).notices
    assert "range of Φ over ties" in ties and "no forward pass" in ties
    assert "the ladder" in added and "no forward pass" in added
    assert "Markov test" in notice and "no forward pass" in notice and "`tomphi run`" in notice
    before = tables(run)["samples"]
    with pytest.raises(RunError, match="OUTDATED"):
        tomphi.aggregate(run)
    for source, own in ((run, run), (old / "phi.toml", old / "phi/partial")):
        with planned(source, own, None, 10) as again:
            assert again.manifest.study["markov_df"] == "moments"
            assert compute(again) == ["phi"]
        tomphi.aggregate(own, with_report=False)
    assert "markov_df changed: observed -> moments" in caplog.text
    assert_same_tables(tables(run), tables(old / "phi/partial"))
    assert not agreeing(tables(run)["samples"], before).all()


@pytest.mark.parametrize(
    ("study", "source"), [("states", "states.toml"), ("scores", "scores/finished")]
)
def test_only_the_wrong_models_are_redone(old, study, source):
    run, main = old / study / "finished", {"states": "samples", "scores": "scores"}[study]
    ids, files, before = by_model(run), shards(run), tables(run)[main]
    if study == "states":
        keep_the_old_test(old / source)
    with planned(old / source, run, None, 10) as again:
        assert tomphi.status(run).results == "stale"
        compute(again)
    tomphi.aggregate(run, with_report=False)
    wrong = {(stage, model) for stage, who in WRONG[study].items() for model in who.split(", ")}
    wrong = {pair for pair in wrong if pair[0] != "phi"}
    assert {pair for pair, now in by_model(run).items() if now != ids[pair]} == wrong
    assert files.items() < shards(run).items() and tomphi.status(run).results == "current"
    changed = before["model"][~agreeing(tables(run)[main], before)]
    assert set(changed) == {model for _, model in wrong}


@pytest.mark.parametrize(
    ("study", "kept"),
    [
        ("states", {"samples": ["pieces"]}),
        ("scores", {"scores": ["plain"], "completions": ["plain", "pieces"]}),
    ],
)
def test_what_is_kept_is_what_this_code_would_compute(old, study, kept):
    keep_the_old_test(old / "states.toml")
    with planned(old / f"{study}.toml", old / "fresh", None, 10) as fresh:
        compute(fresh)
    tomphi.aggregate(fresh, with_report=False)
    for table, models in kept.items():
        found, wanted = (tables(run)[table] for run in (fresh.folder, old / study / "finished"))
        shares = pd.Series(agreeing(found, wanted)).groupby(found["model"]).mean()
        # On another CPU, a component may fall on the other side of its mean, or two tokens swap.
        assert (shares[models] > 0.8).all(), table


@pytest.fixture
def plain(old):
    return Run(old / "scores/finished").manifest.models["plain"]


@pytest.mark.parametrize(
    ("config", "quantization", "wrong"),
    [
        ({}, None, False),
        ({}, "4bit", False),
        ({"hidden_size": 96}, "4bit", True),
        ({"intermediate_size": 96, "quantization_config": {"load_in_4bit": True}}, None, True),
        ({"hidden_size": 96}, None, False),
        ({}, "8bit", True),
        ({"quantization_config": {"load_in_8bit": True}}, None, True),
        ({"quantization_config": {"load_in_8bit": False, "load_in_4bit": True}}, None, False),
        ({"num_local_experts": 8}, None, False),
        ({"num_local_experts": 8}, "4bit", True),
        ({"text_config": {"num_experts": 60}}, "4bit", True),
        ({"n_routed_experts": None}, "4bit", False),
        ({"model_type": "falcon_mamba"}, None, True),
        ({"model_type": "rwkv"}, None, True),
        ({"model_type": "roberta"}, None, True),
        ({"rope_scaling": {"type": "su"}}, None, True),
        ({"rope_parameters": {"rope_type": "longrope"}}, None, True),
        ({"rope_parameters": {"rope_type": "llama3"}}, None, False),
    ],
)
def test_a_model_is_told_by_its_config(plain, old, config, quantization, wrong):
    path = old / "models/plain/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"hidden_size": 64} | config))
    model = replace(plain, quantization=quantization)
    assert (corrected.states(model), corrected.scores(model)) == (wrong, wrong)


def test_a_tokenizer_in_sentencepieces_own_format_counts_as_one(plain, old):
    (old / "models/plain/tokenizer.json").rename(old / "models/plain/tokenizer.model")
    assert (corrected.states(plain), corrected.scores(plain)) == (False, True)


def test_without_its_files_a_model_is_in_doubt_until_they_are_back(old, tmp_path, caplog):
    run = old / "scores/finished"
    shutil.move(old / "models", tmp_path)
    assert (
        tomphi.load_results(run)
        .notices[0]
        .startswith("OUTDATED: the score stage was corrected for 8bit:")
    )
    assert "The files of pieces are not here" in caplog.text
    with planned(run, None, None, 10):
        pass
    shutil.move(tmp_path / "models", old)
    assert "corrected for pieces:" in str(tomphi.status(run))
