import pytest

from tests.studies.phi.corpus.files import (
    HEADER,
    ROWS,
    TEXTS,
    load,
    read_rows,
    rows_of,
    save_csv,
    save_workbook,
)
from tomphi.errors import InputError
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.settings import CorpusSettings
from tomphi.studies.phi.corpus.text import count_words, detokenize


def test_each_filter_counts_what_it_drops(tmp_path):
    rows = [[*row, "Human"] for row in ROWS] + [
        ["Hinting", "1", "A hint to shut it", 1, "GPT-4"],
        ["Hinting", "1", "", 0, "Human"],
        ["Hinting", "1", "Not yet scored", "", "Human"],
        ["Hinting", "1", "Cold .", 0, "human"],
        ["Hinting", "2", "All got this right", 1, "Human"],
        ["Hinting", "2", "Wrong", 0, "Human"],
    ]
    corpus = load(tmp_path, rows, [*HEADER, "source"], TEXTS | {("Hinting", "2"): "Easy?"})
    assert rows_of(corpus) == ROWS
    assert corpus.dropped == {
        "source is 'GPT-4'": 1,
        "empty response": 1,
        "no score": 1,
        "one-word response": 2,
        "stimulus has only one score": 1,
    }
    assert corpus.dropped_at["no score"].endswith("responses.csv, line 10")
    assert corpus.dropped_stimuli == [("Hinting", "2")]
    models = load(tmp_path, rows[:7], [*HEADER, "source"], sources="all", tasks="hinting")
    assert rows_of(models) == [*ROWS[:3], rows[6][:4]]


def test_na_and_none_stay_text(tmp_path):
    rows = [["Hinting", "1", "NA", 0], ["Hinting", "1", "None", 1]]
    assert rows_of(load(tmp_path, rows, min_words=1)) == rows


def test_spellings_of_scores_and_names_give_the_same_corpus(tmp_path):
    scores = ["1.0", "0,0", "Yes", "1", "0,5", "0"]
    rows = [
        [task, name.replace("1", "1.0"), text.replace(" ", "\xa0"), score]
        for (task, name, text, _), score in zip(ROWS, scores, strict=True)
    ]
    assert rows_of(load(tmp_path, rows, recode={"yes": 1})) == ROWS


def test_columns_can_be_mapped_and_tasks_taken_from_the_stimuli(tmp_path):
    columns = {"stimulus": "Item", "response": "Said", "score": "Rater 2"}
    rows = [[*row[1:], 9] for row in ROWS]
    corpus = load(tmp_path, rows, ["item", "said", "rater_2", "score"], columns=columns)
    assert rows_of(corpus) == ROWS


@pytest.mark.parametrize(
    ("row", "keys", "message"),
    [
        (["Hinting", "7", "some words", 1], {}, "line 8, column 'response': unknown stimulus '7'"),
        (["Hinting", "1", "some words", "high"], {}, "line 8, column 'score'.*not a number"),
        (["Hinting", "1", "some words", 99], {}, "line 8.*not on the scale"),
        (["Stories", "hat", "some words", 0.5], {}, "line 8.*0.5 here and 2 at"),
        (ROWS[0], {"tasks": ["Hintin"]}, "did you mean 'Hinting'"),
        (ROWS[0], {"sources": ["GPT-4"]}, "no source column"),
        (ROWS[0], {"min_words": 50}, r"no response is left.*under 50 words: 7"),
    ],
)
def test_bad_input_is_refused_at_its_place(tmp_path, row, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, [*ROWS, row], **keys)


def strachan_sheet(texts, *rows):
    above, header = [None, None], [None, None]
    for number, text in enumerate(texts, 1):
        above += [text, None]
        header += [f"Answer{number}", f"Score{number}"]
    return [above, header, *rows]


def test_the_strachan_workbook_is_read_as_it_is(tmp_path):
    pair = [["Human", 1, "in the box", 1], ["Human", 2, "in the bag", 0]]
    sheets = {
        "README": [["About these data"]],
        "ToM-B Hinting": strachan_sheet(
            ["First story", "Second story"],
            ["Human", 1, "shut the door", 1, None, None],
            ["Human", 2, "it is cold", 0, "lend her money", 1],
            ["GPT-4", 1, "a polite request", 1, "a polite request", 1],
            ["Human", 3, None, None, "she is poor", 0],
        ),
        "ToM-B False Belief - A": strachan_sheet(["List A story"], *pair),
        "ToM-B False Belief - B": [["Title"], *strachan_sheet(["List B story"], *pair)],
        "ToM-B Faux Pas": strachan_sheet(["Awkward story"], *pair),
        "ToM-B Strange Stories": strachan_sheet(["Odd story"], *pair, ["Human", 3, "a lie", 0.5]),
        "Strange Stories - Coding": [["Item", "2 points", "1 point"], [1, "belief", "outcome"]],
    }
    corpus = load_corpus(CorpusSettings(responses=save_workbook(tmp_path / "b.xlsx", sheets)))
    assert corpus.texts() == {
        ("Hinting", "1"): "First story",
        ("Hinting", "2"): "Second story",
        ("False Belief", "A1"): "List A story",
        ("False Belief", "B1"): "List B story",
        ("Strange Stories", "1"): "Odd story",
    }
    rows = rows_of(corpus)
    assert rows[:4] == [
        ["Hinting", "1", "shut the door", 1],
        ["Hinting", "1", "it is cold", 0],
        ["Hinting", "2", "lend her money", 1],
        ["Hinting", "2", "she is poor", 0],
    ]
    assert [row[2:] for row in rows[-3:]] == [["in the box", 2], ["in the bag", 0], ["a lie", 1]]
    assert corpus.dropped == {"source is 'GPT-4'": 2, "task 'Faux Pas' is left out": 2}
    assert corpus.place(3).endswith("sheet 'ToM-B Hinting', row 6, column E")


def test_a_folder_has_a_file_for_each_stimulus(tmp_path):
    folder = tmp_path / "books"
    folder.mkdir()
    (folder / "~$hat.xlsx").write_text("Excel's lock file")
    save_csv(folder / "1.csv", [["Answer", "Score"], *(row[2:] for row in ROWS[:3])])
    save_workbook(folder / "hat.xlsx", {"S": [["Answer", "Score"], *(r[2:] for r in ROWS[3:])]})
    assert rows_of(load(tmp_path, responses=folder)) == ROWS


def test_two_sheets_of_the_same_responses_are_not_counted_twice(tmp_path):
    book = save_workbook(tmp_path / "b.xlsx", {"raw": [HEADER, *ROWS], "clean": [HEADER, *ROWS]})
    with pytest.raises(InputError, match="Choose one with sheet"):
        load(tmp_path, responses=book)
    assert rows_of(load(tmp_path, responses=book, sheet="Clean")) == ROWS


def test_detokenising():
    tokenised = "`` He ca n't , '' Jim 's mum said ( twice ) ; it 's gon na rain !"
    assert detokenize(tokenised) == "\"He can't,\" Jim's mum said (twice); it's gonna rain!"


def test_curly_quotes_are_pointed_out_or_straightened(tmp_path):
    rows = [*ROWS[:2], ["Hinting", "1", "She said “brr” so he shuts it", 1], *ROWS[3:]]
    kept = load(tmp_path, rows)
    assert rows_of(kept) == rows
    assert "1 of 6" in kept.notes[0]
    assert rows_of(load(tmp_path, rows, straight_quotes=True)) == ROWS


def test_chinese_is_not_one_word(tmp_path):
    rows = [["Hinting", "1", "他想关窗。", 1], ["Hinting", "1", "很冷", 0]]
    assert rows_of(load(tmp_path, rows)) == rows
    assert count_words(rows[0][2]) == 4


def test_mind_ca_gives_the_same_cells_from_workbooks_and_table(shared):
    folder = shared / "mind-ca"
    table, books = (
        load_corpus(CorpusSettings(responses=folder / name, stimuli=folder / "stimuli.csv"))
        for name in ("responses.csv", "workbooks")
    )
    assert rows_of(books) == rows_of(table)
    assert books.summary()["cells"] == table.summary()["cells"]
    assert len(table.responses) + sum(table.dropped.values()) == len(
        read_rows(folder / "responses.csv")
    )
    assert (len(table.cells()), table.summary()["short_cells"]) == (15, 3)
