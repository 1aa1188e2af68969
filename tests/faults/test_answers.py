"""Who answered, and what is an answer. The texts are model-written."""

from pathlib import Path

import numpy as np
import pytest

import tomphi
from tests.faults.steps import append, edit
from tests.studies.phi.corpus.files import HEADER, ROWS, load, rows_of, save_csv, save_workbook
from tomphi.errors import InputError
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.network.segments import Arrays
from tomphi.studies.phi.stages.samples import probes
from tomphi.studies.phi.stages.samples.probes import PROBED

NAMED = [[*HEADER, "participant"], *([*row, f"p{at}"] for at, row in enumerate(ROWS))]


def folder_with(tmp_path, table, copy):
    (folder := tmp_path / "responses").mkdir()
    save_csv(folder / "wave1.csv", table)
    save_workbook(folder / "wave1.xlsx", {"Sheet1": copy})
    return folder


TIDIED = [NAMED[0], *([*row[:2], f"{row[2].upper()} !", *row[3:]] for row in NAMED[1:])]


@pytest.mark.parametrize("copied", [NAMED, NAMED[:4], TIDIED])
def test_a_table_beside_its_copy_counts_once(tmp_path, copied):
    corpus = load(tmp_path, responses=folder_with(tmp_path, NAMED, copied))
    assert rows_of(corpus) == ROWS
    assert corpus.dropped == {"repeats the participant's answer": len(copied) - 1}


@pytest.mark.parametrize("first", [[HEADER, *ROWS], [HEADER, *ROWS[:4]], NAMED])
def test_a_copy_with_no_participants_is_refused(tmp_path, first):
    with pytest.raises(InputError, match=r"wave1\.xlsx.*also in .*wave1\.csv.*`participant`"):
        load(tmp_path, responses=folder_with(tmp_path, first, [HEADER, *ROWS]))


def test_other_people_may_give_the_same_answers(tmp_path):
    others = [NAMED[0], *([*row, f"q{at}"] for at, row in enumerate(ROWS))]
    assert rows_of(load(tmp_path, responses=folder_with(tmp_path, NAMED, others))) == ROWS * 2
    assert rows_of(load(tmp_path, [[*row, "NA"] for row in ROWS * 2], NAMED[0])) == ROWS * 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([*ROWS[0][:3], 0, "p0"], "line 8, column 'score'.*another score"),
        ([*ROWS[3], "P1"], "line 8: the participant is 'P1', and at .*line 3 'p1'"),
        ([*ROWS[3], "p01"], "'p01', and at .* 'p1'"),
    ],
)
def test_a_doubt_about_one_person_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, [*NAMED[1:], row], NAMED[0])


def test_the_trials_of_p7_and_P7_are_refused(case):
    case("old-trials-run")
    edit("trials.csv", ",-1", ",0")
    append("trials.csv", "P7,2AFC,st9,mental,1,1")
    with pytest.raises(InputError, match=r"the participant is 'P7', and at .* 'p7'"):
        tomphi.check("s.toml")


def probed(number, texts=True):
    """Thirty texts with scores at random, each given by one to five people. Its p and AUC."""
    random = np.random.default_rng(number)
    text = np.repeat(np.arange(30), random.integers(1, 6, 30))
    states, scores = random.normal(size=(30, 6, 40))[text], random.integers(2, size=30)[text]
    responses = Responses(("t", str(number)), scores, np.arange(len(text)))
    written = [f"Text {one}" + "." * (at % 2) for at, one in enumerate(text)] if texts else None
    how = SamplingMethod(nodes=2), "temporal", 20
    found = probes.probe(Arrays(list(states)), responses, states.mean(axis=1), *how, texts=written)
    statistics, auc = (one[PROBED.index("hidden"), 0, 0] for one in (found.statistics, found.aucs))
    return (statistics >= statistics[0]).mean(), auc


def test_identical_texts_leak_no_score_to_a_probe():
    assert all(p == 0.05 and auc > 0.85 for p, auc in (probed(n, texts=False) for n in range(5)))
    p, auc = np.array([probed(number) for number in range(400)]).T
    assert 12 <= (p <= 0.05).sum() <= 29  # the central 95% of a binomial at 5%
    assert auc.mean() == pytest.approx(0.5, abs=0.02)


def test_gorillas_events_are_refused_until_the_filter_that_is_offered(case):
    case("gorilla")
    with pytest.raises(InputError, match=r"r\.csv, column 'Zone Type'") as refusal:
        tomphi.check("s.toml")
    append("s.toml", str(refusal.value).partition("\n")[2])
    assert tomphi.check("s.toml")["responses"] == 12
    append("s.toml", '[drop_rows]\n"participant private id" = [100, 101]')
    assert tomphi.check("s.toml")["responses"] == 8
    for old, new, message in (("101", "901", "no row has '901'"), ("te id", "te", "did you mean")):
        edit("s.toml", old, new)
        with pytest.raises(InputError, match=message):
            tomphi.check("s.toml")


def test_trials_take_the_filter_too(case):
    case("ids")
    append("s.toml", '[drop_rows]\nparticipant_id = "5f8a00000000000000000002"')
    assert tomphi.check("s.toml")["people"]["participants"] == 8


@pytest.mark.parametrize("status", ["8", "1", "2", "9", "12", "17", "40", "8.0", "Imported Spam"])
def test_qualtrics_spam_and_previews_are_no_answers(case, status):
    case("qualtrics-numeric")
    edit("r.csv", ",8,R_3", f",{status},R_3")
    assert tomphi.check("s.toml")["responses"] == 2


@pytest.mark.parametrize("status", ["4", "16", "32", "48", "IP Address", "Imported", "Offline"])
def test_qualtrics_other_responses_are_kept(case, status):
    case("qualtrics-numeric")
    edit("r.csv", ",8,R_3", f",{status},R_3")
    assert tomphi.check("s.toml")["responses"] == 3


def test_two_columns_of_answers_are_a_question(case):
    case("two-answer-columns")
    with pytest.raises(InputError, match=r"'Q1', 'Q1_TEXT' could each be.*response = .{stimulus}"):
        tomphi.check("s.toml")
    append("s.toml", '[columns]\nresponse = "{stimulus}"')
    assert tomphi.check("s.toml")["words"] == 10


@pytest.mark.parametrize("more", [["answer", "x"], ["subject", "child id"]])
def test_two_usual_headings_for_one_column_are_a_question(tmp_path, more):
    with pytest.raises(InputError, match=r"line 1: .* could each be the column.*\[columns\]"):
        load(tmp_path, [[*row, "a b", "c d"] for row in ROWS], HEADER + more)
    assert rows_of(load(tmp_path, [[*row, "Why?"] for row in ROWS], [*HEADER, "question"])) == ROWS


def test_init_leaves_two_scores_for_the_user_to_choose_from(case, command):
    case("init-guess")
    assert "choose the score" in command("init", "r.csv").out
    assert "columns.score: choose one" in command("check", "study.toml").err
    edit("study.toml", '["ToM score (0-2)", "confidence_rating"]', '"ToM score (0-2)"')
    assert tomphi.check("study.toml")["tasks"][0]["scores"] == [0, 1, 2]


@pytest.mark.parametrize("more", [["Why?", "Comments"], ["first answer", "second answer"]])
def test_init_asks_about_two_columns_of_prose(tmp_path, command, more):
    rows = [[*row[:3], "some further words", row[3]] for row in ROWS]
    table = save_csv(tmp_path / "r.csv", [[*HEADER[:2], *more, "score"], *rows])
    assert "choose the response" in command("init", table, "--out", tmp_path / "s.toml").out


def test_a_table_with_no_header_is_refused(case, command):
    case("no-header")
    assert "no header" in command("init", "r.tsv", "--stimuli", "stimuli.csv").err
    assert not Path("study.toml").exists()


def test_a_heading_may_be_one_of_its_own_values(tmp_path, command):
    rows = [[*row[:3], "correct" if row[3] else "wrong"] for row in ROWS]
    table = save_csv(tmp_path / "r.csv", [[*HEADER[:3], "correct"], *rows])
    assert command("init", table, "--out", tmp_path / "s.toml").code == 0
    assert "no header" in command("init", save_csv(table, rows), "--out", tmp_path / "t.toml").err


@pytest.mark.parametrize("name", ["merged-cells", "q1_1-and-q11"])
def test_every_response_is_read(case, name):
    case(name)
    assert (tomphi.check("s.toml")["responses"], tomphi.check("s.toml")["dropped"]) == (4, {})


def test_check_counts_hidden_rows(case, command):
    case("hidden-row")
    assert "has 1 hidden row" in command("check", "s.toml").out


@pytest.mark.parametrize(
    ("name", "line"), [("legacy-encoding", 2), ("mixed-encodings", 9), ("row-in-message", 2)]
)
def test_another_encoding_is_refused_at_its_line_which_is_not_quoted(case, command, name, line):
    case(name)
    said = command("check", "s.toml").err
    assert f"line {line}:" in said and "`encoding`" in said
    assert not any(private in said for private in ("203.0", "ller", "example.org"))


def test_a_row_that_stands_where_a_header_should_is_not_quoted(case, command):
    case("row-in-message")
    Path("r.csv").write_bytes(Path("r.csv").read_bytes().splitlines()[-1])
    said = command("check", "s.toml").err
    assert "Has it a header?" in said and "Smith" not in said
