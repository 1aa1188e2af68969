import pytest

from tests.studies.phi.corpus.files import ROWS, load, read_rows, rows_of, save_csv
from tomphi.runs.kinds import load_study
from tomphi.studies.bridge import refuse_other_battery, write_phi_study
from tomphi.studies.mindreading.columns import QUESTION
from tomphi.studies.mindreading.items.battery import OPTIONS, STORY, read_battery
from tomphi.studies.mindreading.items.generator import write_study
from tomphi.studies.phi.corpus.load import load_corpus

TEXTS = ["-She left", "=1+1 he said", "+so she knew", "@home now", "'Tis gone", "'-Go,' he said"]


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
    battery = battery_of(tmp_path, story, TEXTS)
    study = write_phi_study(battery, [], tmp_path / "bridge")
    corpus = load_corpus(load_study(study))
    assert sorted(corpus.responses["response"]) == sorted(TEXTS)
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
