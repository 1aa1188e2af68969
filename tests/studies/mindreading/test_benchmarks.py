"""More options, order 0, chat templates, and the public benchmarks' own layouts."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import tomphi
from tests.cluster.harness import write_toml
from tests.models.tiny import joined_log_probability
from tests.studies.mindreading.test_runs import run_here
from tomphi.errors import InputError
from tomphi.models.loading import load_model
from tomphi.models.logprobs import log_probabilities
from tomphi.resources import resource
from tomphi.runs.planning import plan_run
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.columns import ITEM, LETTERS
from tomphi.studies.mindreading.experiment import export
from tomphi.studies.mindreading.hypotheses import predictors
from tomphi.studies.mindreading.materials import load_battery, load_materials
from tools import compare_benchmarks

pytestmark = pytest.mark.xdist_group("mindreading runs")
STORY = "Ann puts the key in the {box}. Ben moves it to the tin."
HEAD = "story_id,question_format,question_type,question_level,question,correct_option,"
QUESTIONS = f"""{HEAD}option_a,option_b,Option C,option_d
1,q,control,0,Where is it?,c,box,bag,tin,cup
1,q,mental,1,Where does Ann look?,a,box,tin,,
1,q,mental,2,Where does Ben think that she looks?,B,old tin,box,red cup,
"""
# Model-written, in Hi-ToM's layout.
ITEMS = [
    {
        "prompting_type": "VP",
        "deception": False,
        "story_length": 1,
        "question_order": order,
        "sample_id": 10 + order,
        "story": "1 The pea is in the red_box.\n2 Ann left.\n3 Ben put it in the blue_cup.\n\n",
        "question": question,
        "choices": "A. blue_cup, B. green_treasure_chest, C. red_box",
        "answer": answer,
    }
    for order, (question, answer) in enumerate(
        [("Where is the pea?", "blue_cup"), ("Where does Ann think it is?", "red_box")]
    )
]
PASSAGES = "passage,start,end,condition\nAnn looks in the [MASK].,box,tin,False Belief\n"


def tidy(folder, questions=QUESTIONS, **keys):
    (folder / "stories.csv").write_text(f"story_id,story_format,story_text\n1,s,{STORY}\n")
    (folder / "questions.csv").write_text(questions)
    files = {"kind": "mindreading", "stories": "stories.csv", "questions": "questions.csv"}
    return write_toml(folder / "study.toml", files | keys)


def published(folder, layout, text, **keys):
    (folder / "items").write_text(text)
    given = {"kind": "mindreading", "layout": layout, "questions": "items"}
    return write_toml(folder / "study.toml", given | keys)


def example(name, folder):
    return shutil.copy(resource(f"manifests/{name}/study.toml"), folder)


def finish(study, out):
    run_here(study, out)
    return tomphi.aggregate(out)


@pytest.mark.parametrize(
    "keys", [{}, {"pmi": False, "start_token": False}, {"answers": "letters", "premise": "So:"}]
)
def test_each_option_is_scored_as_by_one_plain_pass(tmp_path, tiny_model, keys):
    prompt = "{story} {question} {choices}"
    results = finish(
        tidy(tmp_path, models=[str(tiny_model)], prompt=prompt, **keys), tmp_path / "run"
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)

    def logp(context, text):
        before, after = tokenizer(context).input_ids, tokenizer("\n" + text).input_ids
        start = [tokenizer.bos_token_id] * (keys.get("start_token", True) or not context)
        return joined_log_probability(network, start + before + after, len(after))

    for line, row in zip(QUESTIONS.splitlines()[1:], results.scores.itertuples(), strict=True):
        question, key, *options = filter(None, line.split(",")[4:])
        choices = ", ".join(f"{a}. {b}" for a, b in zip("ABCD", options, strict=False))
        texts = "ABCD"[: len(options)] if "answers" in keys else options
        each = [logp(f"{STORY} {question} {choices}", text) for text in texts]
        if keys.get("pmi", True):
            each = [
                own - logp(keys.get("premise", ""), t) for own, t in zip(each, texts, strict=True)
            ]
        assert (row.chosen, row.options) == ("abcd"[np.argmax(each)], len(options))
        right = each.pop("abcd".index(key.lower()))
        assert row.log_odds == pytest.approx(right - max(each), abs=1e-3)
    assert results.orders["chance"].tolist() == pytest.approx([13 / 36, 1 / 4, 1 / 2, 1 / 3])
    assert results.orders["chance_in_story"].tolist() == pytest.approx([2 / 3, 1 / 2, 1 / 2, 1])
    assert set(results.orders["verdict"]) == {"too few stories"}
    assert results.answer.found is None and "Nothing was tested" in str(results.answer)
    assert "hypotheses" not in results.tables  # their chance is a half

    scores, pmi = pd.read_csv(tmp_path / "run" / "scores.csv"), keys.get("pmi", True)
    for own in (scores, scores.drop(columns=["log_odds", "chosen"])):
        own.to_csv(tmp_path / "own.csv", index=False)
        again = tomphi.run(tidy(tmp_path, scores="own.csv", pmi=pmi), tmp_path / "again")
        pd.testing.assert_frame_equal(again.orders, results.orders)
        assert again.scores["log_odds"].tolist() == pytest.approx(scores["log_odds"].tolist())
    alone = write_toml(tmp_path / "alone.toml", {"kind": "mindreading", "scores": "own.csv"})
    with pytest.raises(InputError, match=r"name its `questions` too.*option c"):
        tomphi.check(alone)


def test_a_hundred_options_are_read_and_no_more(tmp_path):
    def table(letters):
        names = ",".join(f"option_{letter}" for letter in letters)
        return f"{HEAD}{names}\n1,q,mental,1,,{letters[99]},{','.join(letters)}\n"

    assert tomphi.check(tidy(tmp_path, table(LETTERS)))["battery"]["key"]["cv"] == 1
    with pytest.raises(InputError, match="100 at most"):
        tomphi.check(tidy(tmp_path, table([*LETTERS, "cw"])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Option C", "option_e", "'option_d' does not follow 'option_b'"),
        ("option_d", "option 4", "'option 4' does not follow 'option_c'"),
        ("bag,tin", "bag,", "line 2, column 'option_d': follows an empty option"),
        (",a,box", ",c,box", "line 3, column 'correct_option': option c is empty"),
        ("control,0", "control,-1", "from 0 to 100"),
    ],
)
def test_no_option_is_ignored(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        tomphi.check(tidy(tmp_path, QUESTIONS.replace(old, new)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prompt": "{story} {questoin}"}, "prompt: must hold"),
        ({"answers": "letters"}, "shows the"),
        ({"chat_template": True, "start_token": False}, "brings its own"),
        ({"layout": "hi-tom"}, "`stories` is left out"),
        ({"min_rt_ms": 5, "max_rt_ms": 5}, "must be under"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        tomphi.check(tidy(tmp_path, **keys))


def test_what_takes_two_options_says_so(tmp_path):
    with pytest.raises(InputError, match=r"two options, and .*question_level 0 has more"):
        export(load_battery(tidy(tmp_path))[1], tmp_path / "site")


def test_a_model_with_no_template_is_refused_before_any_work(tmp_path, tiny_model):
    with pytest.raises(InputError, match="no chat template"):
        plan_run(tidy(tmp_path, models=[str(tiny_model)], chat_template=True), tmp_path / "run", 10)


def test_a_template_tells_one_date_and_takes_no_marks_from_a_story(tiny_model, monkeypatch):
    decoder = load_model(ModelSpec.model_validate(str(tiny_model)), device="cpu")
    template = "{{ strftime_now('%Y') }} {{ messages[0].content }}"
    monkeypatch.setattr(decoder.tokenizer, "chat_template", template)
    found = log_probabilities(decoder, "Hi", ["yes"], opening="chat")[0]
    assert found == log_probabilities(decoder, "2024 Hi", ["yes"], opening="bare")[0]
    with pytest.raises(InputError, match="its own mark"):
        log_probabilities(decoder, "Hi<|im_end|>", ["yes"], opening="chat")


def test_hi_tom_on_an_instruction_model_agrees_with_a_plain_computation(tmp_path):
    (tmp_path / "hi-tom.json").write_text(json.dumps({"data": ITEMS}, indent=1))
    results = finish(example("hi-tom", tmp_path), tmp_path / "run")
    (name,) = results.provenance["models"]
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for cached in (False, True):
        plain = np.array(
            [compare_benchmarks.plain(network, tokenizer, one, cached) for one in ITEMS]
        )
        assert results.scores.filter(regex="^logp_").to_numpy() == pytest.approx(plain, abs=1e-3)
    assert results.scores["correct"].tolist() == list(plain.argmax(axis=1) == [0, 2])
    assert results.orders["subset"].tolist() == ["all", "order 0 (control)", "order 1 (mental)"]
    assert "chat template" in results.methods and "arxiv.org/abs/2310.16755" in results.methods


def test_the_real_hi_tom_is_read_as_it_is(shared, tmp_path):
    items = json.loads(text := (shared / "hi-tom.json").read_text())["data"]
    rows = load_battery(published(tmp_path, "hi-tom", text))[1].conditions().to_dict("records")
    assert len({row["group"] for row in rows}) == len({item["story"] for item in items})
    for row, item in zip(rows, items, strict=True):
        assert row[f"option_{row['correct_option']}"] == item["answer"]
        assert (row["story_text"], row["question_level"]) == (
            item["story"].strip(),
            item["question_order"],
        )
        assert (
            ", ".join(f"{a.upper()}. {row[f'option_{a}']}" for a in LETTERS[:15]) == item["choices"]
        )


def test_pythias_published_log_odds(shared, tmp_path):
    table = pd.read_csv(shared / "false-belief" / "pythia-70m.csv")
    table.to_csv(tmp_path / "pythia-70m.csv", index=False)
    scores = finish(example("false-belief", tmp_path), tmp_path / "run").scores
    assert scores["a_over_b_bits"].tolist() == pytest.approx(table["log_odds"].tolist(), abs=0.01)
    believed = (table["log_odds"] > 0) == (table["condition"] == "False Belief")
    assert (scores["correct"] == believed)[table["log_odds"].abs() > 0.01].all()


def test_a_passage_is_cut_before_its_blank(tmp_path):
    study, battery = load_battery(published(tmp_path, "false-belief", PASSAGES))
    (row,) = battery.conditions().itertuples()
    assert (row.story_text, study.separator, row.correct_option) == ("Ann looks in the", " ", "a")


@pytest.mark.parametrize(
    ("layout", "old", "new", "message"),
    [
        ("hi-tom", '"answer": "red_box"', '"answer": "box"', "line 14, column 'answer'"),
        ("hi-tom", "B. green", "D. green", "line 3, column 'choices'"),
        ("hi-tom", '"sample_id": 11', '"sample_id": 10', "line 14: repeats line 3"),
        ("false-belief", "[MASK].", "[MASK] now.", "ends in one"),
        ("false-belief", "False Belief", "Belief", "not one of"),
    ],
)
def test_a_bad_item_is_refused_with_its_place(tmp_path, layout, old, new, message):
    text = json.dumps({"data": ITEMS}, indent=1) if layout == "hi-tom" else PASSAGES
    with pytest.raises(InputError, match=message):
        tomphi.check(published(tmp_path, layout, text.replace(old, new)))


def test_people_and_models_share_a_benchmarks_stories(tmp_path):
    more = "Ann seeks it in the [MASK].,tin,box,True Belief\n"
    more += "Ben tries the [MASK].,hat,bag,True Belief\n"
    head = "participant_id,response_type,story_id,question_type,question_level,accuracy\n"
    (tmp_path / "t.csv").write_text(head + "".join(f"p,2AFC,{n},mental,1,1\n" for n in (3, 1, 2)))
    study = published(tmp_path, "false-belief", PASSAGES + more, trials="t.csv")
    trials = load_materials(tomphi.load_study(study)).trials
    assert predictors(trials, ITEM)["story"].tolist() == [2, 1, 1]
