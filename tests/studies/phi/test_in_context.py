"""A Φ study of a model's states in context, and of its own answers."""

import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import tomphi
from tests.models.tiny import forward, load, save
from tests.runs.small import run_missing
from tests.studies.phi.test_default import command
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.answering import score
from tomphi.studies.phi.baselines import wrong_stories

DEMO = resource("manifests/demo")
STORIES = pd.read_csv(DEMO / "stimuli.csv").query("task == 'False belief'")[:2]
RESPONSES = pd.read_csv(DEMO / "responses.csv").merge(STORIES[["task", "stimulus"]])
QUICK = {"layers": [2], "subnetworks": 2, "seeds": [1], "permutations": 0, "splits": 0}
QUICK |= {"versions": ["3.0"], "nodes": 3, "baselines": []}


@pytest.fixture
def run(tmp_path, tiny_model):
    def run(name="run", **keys):
        study = {"responses": RESPONSES, "stimuli": STORIES, "models": [tiny_model]}
        run.computed = run_missing(plan_run(study | QUICK | keys, tmp_path / name, 100))
        return tomphi.load_results(tmp_path / name)

    return run


def test_the_states_are_a_plain_passs_and_give_the_same_samples_as_arrays(run, tiny_model):
    results = run(states="in_context", keep_states=True)
    decoder, story_of = load(tiny_model, head=False), STORIES.set_index("stimulus")["text"]
    for row, response in results.responses[::20].iterrows():
        story = decoder.tokens(story_of[response["stimulus"]] + "\n")
        plain = forward(decoder.network, [0, *story, *decoder.tokens(response["response"])])
        np.testing.assert_allclose(
            results.states(row, layer=2), plain[2][1 + len(story) :], atol=2e-4
        )
    arrays = {
        "responses": results.responses,
        "activations": results.states(results.responses.index),
    }
    again = run("again", **arrays, models=[], stimuli=None, layers=[0])
    assert again.samples["phi3"].tolist() == results.samples["phi3"].tolist()
    assert 'in the prompt "{story}\\n{response}", after one start token' in results.methods


def test_only_the_needed_dimensions_are_stored_and_more_are_extracted_when_needed(run, tmp_path):
    slim = run(states="in_context")
    (task, _) = Run(tmp_path / "run").manifest.stage("extract").shards[0].tasks
    assert task["held"] == sorted(set(slim.array("dimensions").ravel())) and len(task["held"]) == 6
    with pytest.raises(InputError, match="keep_states = true"):
        tomphi.robustness(slim.folder, nodes=[4], permutations=19, workers=1, progress=False)
    other = run(states="in_context", seeds=[2]).samples
    assert run.computed == {"extract": 1, "phi": 1}
    run(states="in_context", subnetworks=1)
    assert run.computed == {"phi": 1}
    run(states="in_context", keep_states=True)
    assert run.computed == {"extract": 1}
    tomphi.prune(slim.folder)
    shutil.rmtree(slim.folder / "shards/phi")
    pd.testing.assert_frame_equal(run(states="in_context", seeds=[2]).samples, other)
    assert run.computed == {"phi": 1}


@pytest.mark.parametrize("source", ["attended", "in_context"])
def test_the_wrong_story_gives_what_swapped_stories_give(run, source):
    keys = {"states": source}
    if source == "attended":
        spans = pd.read_csv(DEMO / "spans.csv").merge(STORIES[["task", "stimulus"]])
        keys |= {"span_labels": spans, "spans": ["msv"]}
    samples = run(**keys, baselines=["wrong_story"]).samples
    right, wrong = (rows["phi3"].tolist() for _, rows in samples.groupby("model"))
    other = dict(zip(STORIES["stimulus"], STORIES["stimulus"][::-1], strict=True))
    if source == "attended":
        keys["span_labels"] = spans.assign(stimulus=spans["stimulus"].map(other))
    swapped = run("swapped", **keys, stimuli=STORIES.assign(stimulus=list(other.values())))
    assert right != wrong == swapped.samples["phi3"].tolist()


def test_a_wrong_story_has_another_text_and_is_of_the_same_task_where_it_can_be():
    texts = {("a", "1"): "x", ("a", "2"): "x", ("a", "3"): "y", ("b", "1"): "z"}
    for seed in range(5):
        wrong = wrong_stories(texts, seed)
        assert all(texts[key] != texts[other] and other[0] == "a" for key, other in wrong.items())
    with pytest.raises(InputError, match="needs two different stories"):
        wrong_stories({("a", "1"): "x", ("a", "2"): "x"}, 0)


def test_heads_at_all_layers_with_a_window_and_the_baseline_with_no_model(run, tiny_model):
    keys = {"layers": "all", "window": "first 6", "baselines": ["no_model"], "keep_states": True}
    results = run(dimensions="heads", **keys, min_tokens=10)
    assert sorted(set(results.without_baselines().samples["layer"])) == [1, 2, 3]
    assert results.states(0, layer=3).shape[1] == 4 and results.samples["valid"].all()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    sample = results.sample(0)
    texts = [tokens[:6] for tokens in tokenizer(list(sample.responses["response"]))["input_ids"]]
    pairs = [pair for tokens in texts for pair in pairwise(tokens)]
    assert sample.values["budget"] == len(pairs)
    assert sample.values["repetition"] == pytest.approx(1 - len(set(pairs)) / len(pairs))


@pytest.mark.parametrize(("along", "widths"), [("size", [32, 16]), ("checkpoint", [16, 16])])
def test_a_profile_by_size_or_checkpoint(run, tiny_model, tmp_path, along, widths):
    models = []
    for number, width in enumerate(widths):
        (folder := tmp_path / str(number)).mkdir()
        name = save("llama", tiny_model, folder, hidden_size=width, rms_norm_eps=0.1**number)
        models.append({"name": name, "label": f"step {number}"})
    results = run(models=models, prompt="{response}", baselines=["no_model"])
    (axes,) = results.figure("profile").axes
    assert results.figure(f"tdmi-by-{along}", case=0).axes[0].get_xlabel() == axes.get_xlabel()
    means = results.criteria.set_index("model")["mean_phi"]
    labels = ["step 1", "step 0"] if along == "size" else ["step 0", "step 1"]
    lines = [line.get_ydata() for line in axes.lines[::3]]
    np.testing.assert_allclose(lines, [means[labels], means[[f"{n} (no model)" for n in labels]]])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prompt": "{story} {question} {response}"}, "none for {question}"),
        ({"prompt": "chat"}, "set chat = true"),
        ({"prompt": "{response} {story}"}, "must come before"),
        ({"chat": True}, "has no chat template"),
        ({"chat": True, "states": "attended"}, 'chat: is for states = "in_context"'),
        ({"prompt": "{response}", "baselines": ["wrong_story"]}, "needs a `prompt` with the story"),
        ({"dimensions": "heads", "layers": [0]}, "layer 0 is the embedding"),
        ({"chat": False, "stimuli": STORIES.assign(text="a " * 2040)}, r"row 0 .*, with its story"),
        ({"prompt": "a " * 2048 + "{response}"}, "with all that is read before it: the text has"),
    ],
)
def test_keys_that_do_not_fit_are_refused(run, keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)


@pytest.mark.parametrize(
    ("answer", "right", "wrong", "expected"),
    [
        ("In the Drawer.", "drawer", "bowl", 1),
        ("In the bowl.", "drawer", "bowl", 0),
        ("The drawer, not the bowl.", "drawer", "bowl", None),
        ("In her bowling bag.", "drawer", "bowl", None),
        ("She doesn’t  know (yet).", "no idea | doesn't know (yet)", "", 1),
        ("She knows.", "know|", "", 0),
        ("In the drawer.", "", "", None),
    ],
)
def test_a_key_scores_what_it_can(answer, right, wrong, expected):
    assert score(answer, right, wrong) == expected
    if expected == 0 and not wrong:
        assert score(answer, right, wrong, finished=False) is None


def test_a_models_own_answers_are_read_with_the_states_that_it_had(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(resource("manifests/own-answers"), tmp_path / "study"))
    pd.read_csv("stories.csv")[:1].to_csv("stories.csv", index=False)
    study = tomphi.load_study("study.toml")
    said = command("answer", "study.toml", "--answers", 2, "--temperature", 0, "--max-tokens", 12)
    table = pd.read_csv("answers.csv")
    assert "Wrote 2 answers" in said and table["same_tokens"].all()
    with pytest.raises(InputError, match="does not exist yet"):
        command("answer", "study.toml")

    decoder = load(study.models[0].name)
    chat = [{"role": "user", "content": pd.read_csv("stories.csv")["text"][0]}]
    prompt = decoder.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    options = {"do_sample": False, "output_hidden_states": True, "return_dict_in_generate": True}
    output = decoder.network.generate(torch.tensor([prompt]), max_new_tokens=13, **options)
    assert decoder.tokenizer.decode(output.sequences[0, len(prompt) : -1]) == table["response"][0]
    keys = {"responses": table.assign(score=[0, 1]), "layers": [20], "keep_states": True}
    run = plan_run(study.model_copy(update=QUICK | keys), "run", 100)
    run_missing(run)
    generating = [step[20][0, 0] for step in output.hidden_states[1:]]
    np.testing.assert_allclose(tomphi.load_results(run).states(0), generating, rtol=1e-3, atol=2e-3)


def test_a_seed_gives_a_story_the_same_answers_whatever_the_others(tmp_path, tiny_model):
    def answers(name, stories, seed):
        stories.to_csv(tmp_path / "stories.csv", index=False)
        (study := tmp_path / "study.toml").write_text(
            f'responses = "{name}.csv"\nstimuli = "stories.csv"\nmodels = "{tiny_model}"\n'
            'prompt = "{story} Answer: {response}"\n'
        )
        command("answer", study, "--answers", 3, "--max-tokens", 4, "--seed", seed)
        table = pd.read_csv(tmp_path / f"{name}.csv")
        assert table["score"].isna().all()
        return table["response"].tolist()[-3:]

    first = answers("both", STORIES, 1)
    assert len(set(first)) == 3
    assert first == answers("one", STORIES[1:], 1) != answers("other", STORIES[1:], 2)
