"""Whole runs, with real models that are small. Shards run in this process, which has torch."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from typer.testing import CliRunner

import tomphi
from tests.models.plain import plain_log_probability
from tests.studies.mindreading.simulate import simulate
from tomphi.cli import build
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import describe
from tomphi.models.complete import complete
from tomphi.models.loading import load_model
from tomphi.models.similarity import Similarity
from tomphi.resources import resource
from tomphi.runs.planning import plan_run
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.contamination import halves
from tomphi.studies.mindreading.materials import load_battery

pytestmark = pytest.mark.xdist_group("mindreading runs")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = 'kind = "mindreading"\nstories = "stories.csv"\nquestions = "questions.csv"\n'


def command(*words):
    return CliRunner().invoke(build(), list(map(str, words)), catch_exceptions=False).output


def run_here(study, out, shard_seconds=10):
    """Compute what is missing, and say how many shards of each stage that was."""
    run = plan_run(study, out, shard_seconds)
    missing = tomphi.status(run).missing
    for stage, indices in missing.items():
        for index in indices:
            tomphi.shard(run, stage, index, "cpu")
    return {stage: len(indices) for stage, indices in missing.items()}


@pytest.fixture(scope="module")
def scored(tiny_model, tmp_path_factory):
    """A generated battery of two stories, with its run in `run`."""
    folder = tmp_path_factory.mktemp("battery")
    command("items", "--out", folder, "--stories", 2, "--depth", 2)
    model = f'models = [{{ name = "{tiny_model}", label = "tiny" }}]\n'
    (folder / "study.toml").write_text(f'{FILES}premise = "A fact:"\nseparator = " "\n{model}')
    run_here(folder / "study.toml", folder / "run", 1e-6)
    command("run", folder / "study.toml", "--out", folder / "run")
    return folder


@pytest.fixture
def copy(scored, tmp_path):
    return shutil.copytree(scored, tmp_path / "copy")


def test_scores_match_one_text_at_a_time(scored, tiny_model):
    scores = pd.read_csv(scored / "run" / "scores.csv", dtype={"story_id": str})
    assert list(scores)[:8] == ["model", *CONDITION, "log_odds", "correct"]
    rows = load_battery(scored / "study.toml")[1].conditions().merge(scores)
    assert len(rows) == len(scores) == 32
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    for row in rows[::3].itertuples():
        a, b = (
            plain_log_probability(network, tokenizer, row.story_text, " " + option)
            - plain_log_probability(network, tokenizer, "A fact:", " " + option)
            for option in (row.option_a, row.option_b)
        )
        want = a - b if row.correct_option == "a" else b - a
        assert (row.log_odds, row.correct) == (pytest.approx(want, abs=1e-3), want > 0)
    assert "model-written templates" in (scored / "run" / "report.html").read_text()


def test_an_edit_redoes_one_story_and_equal_options_tie(copy):
    questions = pd.read_csv(copy / "questions.csv")
    questions.loc[0, "option_b"] = questions.loc[0, "option_a"]
    questions.to_csv(copy / "questions.csv", index=False)
    assert run_here(copy / "study.toml", copy / "run", 1e-6) == {"score": 3}
    tomphi.aggregate(copy / "run", with_report=False)
    ties = pd.read_csv(copy / "run" / "scores.csv").query("tie")
    assert len(ties) == 2 and not ties["correct"].any()


def test_a_missing_shard_is_never_passed_over_silently(copy):
    run = plan_run(copy / "study.toml", copy / "run", 1e-6)
    run.shard_path("score", run.manifest.stage("score").shards[0]).unlink()
    with pytest.raises(RunError, match="score 0"):
        tomphi.aggregate(run)
    results = tomphi.aggregate(run, partial=True)
    assert "PARTIAL" in results.findings[0]
    assert str(results.answer).startswith("This is a partial result.")
    scores = pd.read_csv(copy / "run" / "scores.csv")
    assert len(scores) == 24 and scores["partial"].all()
    assert "Partial result" in (copy / "run" / "report.html").read_text()


def test_a_story_past_the_context_is_refused_before_any_work(copy):
    stories = pd.read_csv(copy / "stories.csv")
    stories.loc[3, "story_text"] = "word " * 2040
    stories.to_csv(copy / "stories.csv", index=False)
    with pytest.raises(InputError, match=r"story '2' \(dialogue\).*2,048"):
        plan_run(copy / "study.toml", copy / "new", 10)
    assert not (copy / "new").exists()


def test_a_runs_scores_import_to_the_same_results_and_are_never_overwritten(copy):
    (copy / "again.toml").write_text(f'{FILES}scores = "run/scores.csv"\n')
    tomphi.run(copy / "again.toml", copy / "again", progress=False)
    for name in ("hypotheses.csv", "models.csv"):
        assert (copy / "again" / name).read_text() == (copy / "run" / name).read_text()
    with pytest.raises(InputError, match="is an input"):
        tomphi.run(copy / "again.toml", copy / "run", progress=False)


def test_the_report_has_the_four_figures_and_names_stay_text(tmp_path, chromium_page):
    shutil.copytree(resource("manifests/mindreading"), tmp_path, dirs_exist_ok=True)
    rows = load_battery(tmp_path / "study.toml")[1].conditions()[CONDITION]
    odd = "<img src=x onerror='window.ran=1'>$a_$"
    rng = np.random.default_rng(0)
    pd.concat(
        rows.assign(model=name, log_odds=rng.normal(1, 1, 224), parameters=size)
        for name, size in [("small", 1e8), (odd, 1e9)]
    ).to_csv(tmp_path / "imported.csv", index=False)
    simulate(0, people=4, base=3).drop(columns="block_trial_index").to_csv(tmp_path / "trials.csv")
    study = tmp_path / "study.toml"
    study.write_text(f'{FILES}scores = "imported.csv"\ntrials = "trials.csv"\n')
    results = tomphi.run(study, tmp_path / "run", progress=False)
    chromium_page.goto((tmp_path / "run" / "report.html").as_uri())
    assert chromium_page.inner_text("#answer") == str(results.answer)
    files = chromium_page.locator("figure code.file").all_text_contents()
    assert [re.split("[-.]", file)[1] for file in files] == ["effect", *"123234", "size"]
    assert chromium_page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert odd in chromium_page.locator("h3").all_inner_texts()
    assert chromium_page.evaluate("window.ran") is None

    study.write_text(f'{FILES}scores = "imported.csv"\n')
    plan_run(study, tmp_path / "run", 10)
    tomphi.aggregate(tmp_path / "run", with_report=False)
    assert not (tmp_path / "run" / "exclusions.csv").exists()


def test_completions_are_greedy_whatever_the_models_defaults_and_the_padding(
    tiny_model, monkeypatch
):
    decoder = load_model(ModelSpec.model_validate(str(tiny_model)), device="cpu")
    defaults = transformers.GenerationConfig(do_sample=True, repetition_penalty=0.01)
    monkeypatch.setattr(decoder.network, "generation_config", defaults)
    prompts = ["A long guide comes first.\n\nAnn hides the key", "Ann hides the key"]
    for prompt, found in zip(prompts, complete(decoder, prompts, 6, "here"), strict=True):
        tokens = [decoder.start_token, *decoder.tokens(prompt)]
        for _ in range(6):
            tokens.append(int(decoder.network(torch.tensor([tokens])).logits[0, -1].argmax()))
        assert found == decoder.tokenizer.decode(tokens[-6:])


def memorise(text, source, folder):
    network = transformers.AutoModelForCausalLM.from_pretrained(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text)["input_ids"]]])
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(20):
        optimizer.zero_grad()
        network(ids, labels=ids).loss.backward()
        optimizer.step()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def test_a_memorised_story_is_caught_and_others_are_not(copy, tiny_model):
    story = "Rita leaves her umbrella beside an old piano, and Tom carries it out to the garage."
    stories = pd.read_csv(copy / "stories.csv")
    stories.loc[0, "story_text"] = story
    stories.to_csv(copy / "stories.csv", index=False)
    memorise(f"Story 1: {story}", tiny_model, copy / "crammer")
    study = copy / "study.toml"
    check = '[contamination]\nguide = "Story {story_id}: "\nwords = 8\n'
    study.write_text(f'{FILES}models = ["crammer"]\n{check}')
    assert list(run_here(study, copy / "run")) == ["score", "complete", "compare"]
    results = tomphi.aggregate(copy / "run")
    assert "near-exact" in results.findings[-1]
    assert "memorised by 'crammer'" in results.answer.warnings[0]
    texts = pd.read_csv(copy / "run" / "completions.csv")
    assert (texts["prompt"][0], texts["completion"][0]) == ("guided", halves(story, 8)[1])
    assert texts["near_exact"][0] and texts["similarity"][0] == pytest.approx(1, abs=1e-5)
    assert not texts["near_exact"][2:].any() and texts["similarity"][2:].max() < 0.8
    tests = pd.read_csv(copy / "run" / "contamination.csv")
    assert tests["metric"].tolist() == ["ROUGE-L", f"cosine of {ENCODER}"]
    assert f"cosine of {ENCODER}" in (copy / "run" / "report.html").read_text()


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_model_of_bleurts_shape_scores_the_pair(tmp_path, outputs):
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    shape = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 12}
    config = transformers.BertConfig(**shape, num_labels=outputs, initializer_range=0.5)
    network = transformers.BertForSequenceClassification(config).eval()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = describe(ModelSpec.model_validate(str(tmp_path)))
    if outputs == 2:
        with pytest.raises(InputError, match="2 outputs"):
            Similarity(model)
        return
    candidates = ["A cat.", "It is a much longer text."]
    pairs = [tokenizer("The cat sat.", text, return_tensors="pt") for text in candidates]
    want = [network(**pair).logits.item() for pair in pairs]
    assert Similarity(model)("The cat sat.", candidates) == pytest.approx(want, abs=1e-5)


def test_the_bridge_sets_phi_beside_accuracy(copy):
    command("bridge", copy / "study.toml", "--out", copy / "bridge")
    study = copy / "bridge" / "study.toml"
    responses = pd.read_csv(copy / "bridge" / "responses.csv")
    questions = load_battery(copy / "study.toml")[1].questions
    right = questions["option_a"].where(questions["correct_option"] == "a", questions["option_b"])
    assert (responses["response"].isin(right) == responses["score"]).all() and len(responses) == 64
    study.write_text(study.read_text().replace('["two-thirds"]', "[1, 3]\nsubnetworks = 2"))
    run_here(study, copy / "phi")
    tomphi.aggregate(copy / "phi", with_report=False)
    command("depth", copy / "phi", copy / "run", "--out", copy / "depth")

    table, samples = (pd.read_csv(copy / name) for name in ("depth/depth.csv", "phi/samples.csv"))
    assert len(table) == 2 * 2 * 2 * 2
    (row,) = table.query(
        "layer == 3 and question_type == 'mental' and question_level == 2 and consistent"
    ).itertuples()
    own = samples.query("layer == 3 and task == 'mental level 2' and score == 1 and valid")
    means = own.groupby("stimulus")["phi4"].mean()
    assert (row.phi4, row.phi4_se) == pytest.approx((means.mean(), means.sem()))
    scores = pd.read_csv(copy / "run" / "scores.csv")
    assert (
        row.accuracy
        == scores.query("question_type == 'mental' and question_level == 2")["correct"].mean()
    )
    assert "Φ (IIT 4.0)" in next((copy / "depth" / "figures").glob("*.svg")).read_text()

    with pytest.raises(InputError, match="name the Φ run first"):
        command("depth", copy / "run", copy / "phi", "--out", copy / "depth")
    stories = copy / "stories.csv"
    stories.write_text(stories.read_text().replace("far away", "abroad"))
    (copy / "other.toml").write_text(f'{FILES}scores = "run/scores.csv"\n')
    tomphi.aggregate(plan_run(copy / "other.toml", copy / "other", 10), with_report=False)
    with pytest.raises(InputError, match="not in the mindreading run's battery"):
        command("depth", copy / "phi", copy / "other", "--out", copy / "depth")
