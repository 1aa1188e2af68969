import pandas as pd
import pytest

import tomphi
from tests.studies.mindreading.test_benchmarks import published
from tests.studies.mindreading.test_runs import command, run_here
from tests.studies.mindreading.test_splits import ITEMS, own_study
from tests.studies.phi.corpus.files import ROWS, load, read_rows, rows_of, save_csv
from tomphi.errors import InputError
from tomphi.runs.kinds import load_study
from tomphi.studies.bridge import refuse_other_battery, write_phi_study
from tomphi.studies.bridge.passages import in_stimuli, passages_of
from tomphi.studies.bridge.writing import transitions
from tomphi.studies.mindreading.columns import QUESTION
from tomphi.studies.mindreading.items.battery import OPTIONS, STORY, read_battery
from tomphi.studies.mindreading.items.generator import write_study
from tomphi.studies.mindreading.materials import load_materials
from tomphi.studies.phi.corpus.load import load_corpus

TEXTS = ["-She left", "=1+1 he said", "+so she knew", "@home now", "'Tis gone", "'-Go,' he said"]
LONG = [f"{text} and so on for more than ten words in all of it" for text in TEXTS]


def battery_of(folder, story, options):
    stories = [[*STORY, "story_text"], ["-x", "plain", story]]
    pairs = zip(options[::2], options[1::2], strict=True)
    questions = [["-x", "plain", "mental", n, *pair, "a"] for n, pair in enumerate(pairs, 1)]
    return read_battery(
        save_csv(folder / "s.csv", stories),
        save_csv(folder / "q.csv", [[*QUESTION, *OPTIONS, "correct_option"], *questions]),
    )


@pytest.mark.parametrize("story", ["- Hello, said Ann.", "'- Hello,' said Ann."])
def test_texts_cross_the_bridge_exactly_in_files_that_are_safe(tmp_path, story):
    battery = battery_of(tmp_path, story, LONG)
    study = write_phi_study(battery, [], tmp_path / "bridge")
    corpus = load_corpus(load_study(study))
    assert sorted(corpus.responses["response"]) == sorted(LONG)
    assert {(name, text) for (_, name), text in corpus.texts().items()} == {("-x plain", story)}
    refuse_other_battery(corpus.texts(), battery)
    for name in ("responses.csv", "stimuli.csv"):
        cells = [cell for row in read_rows(study.with_name(name)) for cell in row.values()]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == []


def test_a_battery_that_tomphi_writes_is_read_back_exactly(tmp_path):
    battery = battery_of(tmp_path, "- Hello", TEXTS)
    study = load_study(write_study(battery, tmp_path / "items"))
    assert read_battery(study.stories, study.questions).to_json() == battery.to_json()


def test_an_apostrophe_in_someones_own_responses_is_text(tmp_path):
    rows = [[*row[:2], text, row[3]] for row, text in zip(ROWS, TEXTS, strict=True)]
    assert rows_of(load(tmp_path, rows)) == rows


def test_options_too_short_for_phi_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match=r"too short for Φ.*--passages"):
        write_phi_study(battery_of(tmp_path, "A story.", TEXTS), [], tmp_path / "bridge")
    assert not (tmp_path / "bridge").exists()


def test_transitions_are_matched_at_each_position():
    texts = ["w " * words for words in (11, 4, 6, 6, 6, 30)]
    rows = pd.DataFrame(
        {"response": texts, "score": [0, 0, 1, 1, 1, 1], "stimulus": list("aaaaab")}
    )
    assert transitions(rows.assign(task="t")).tolist() == [2 + 2 + 2 + 1 + 1, 0]


def grouped(items, uneven=()):
    items = items.assign(story_text=[f"Passage {n}" + " goes on" * 30 for n in items.index])
    study = load_study(own_study(items, stories=("condition", "belief", "pair")))
    materials = load_materials(study)
    return in_stimuli(passages_of(study, materials, materials.imported, uneven))


def test_stories_are_pooled_with_one_passage_each_and_conditions_never_are():
    twice = pd.concat([ITEMS, ITEMS], ignore_index=True).assign(story_id=range(80))
    for condition, uneven in ((twice["belief"], ()), ("same", ["belief"])):
        rows = grouped(twice.assign(condition=condition), uneven)
        assert rows.groupby(["stimulus", "score"]).size().to_dict() == {
            ("plain, mental level 1, false belief", "right"): 17,
            ("plain, mental level 1, false belief", "wrong"): 3,
            ("plain, mental level 1, true belief", "right"): 2,
            ("plain, mental level 1, true belief", "wrong"): 18,
        }
    assert grouped(ITEMS.assign(condition=ITEMS["belief"], right=ITEMS.index % 2 == 0)).empty


def test_a_storys_variants_are_a_stimulus_where_enough_stories_have_both_scores():
    flipped = ITEMS.assign(right=ITEMS["right"] ^ (ITEMS["tale"] < 3))
    twice = pd.concat([ITEMS, flipped], ignore_index=True).assign(story_id=range(80))
    rows = grouped(twice.assign(condition=twice["belief"]))
    assert rows.groupby("stimulus")["score"].agg(sorted).tolist() == [["right", "wrong"]] * 6


@pytest.mark.xdist_group("mindreading runs")
def test_passages_that_a_model_got_right_and_wrong_give_valid_samples(tmp_path, tiny_model):
    rest = " hid it, and then went on" * 10
    lines = [
        f'"={n} Ann{rest} to the [MASK].",{places},False Belief\n'
        for n, places in enumerate(["box,tin", "tin,box", "bag,cup", "van,hut", "hat,pot", "a,jar"])
    ]
    text = "passage,start,end,condition\n" + "".join(lines)
    run_here(published(tmp_path, "false-belief", text, models=[str(tiny_model)]), tmp_path / "run")
    scores = tomphi.aggregate(tmp_path / "run", with_report=False).scores
    bridge = ["bridge", tmp_path / "run", "--out", tmp_path / "bridge"]
    with pytest.raises(InputError, match="go with --passages"):
        command(*bridge)
    with pytest.raises(InputError, match=r"name one model .* with --model"):
        command(*bridge, "--passages", "--model", "other")
    command(*bridge, "--passages")

    study = load_study(tmp_path / "bridge/study.toml")
    assert study.method == "ensemble"
    for row in load_corpus(study).responses.itertuples():
        number = int(row.response[1])
        assert row.response == f"={number} Ann{rest} to the"
        assert row.score == ("right" if scores["correct"][number] else "wrong")
    keys = {"layers": [1], "subnetworks": 1, "permutations": 0, "baselines": []}
    run_here(study.model_copy(update=keys), tmp_path / "phi")
    samples = tomphi.aggregate(tmp_path / "phi", with_report=False).samples
    assert samples["valid"].all() and samples["score"].nunique() == 2
