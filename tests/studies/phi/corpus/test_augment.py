from collections import Counter

import pytest

from tests.studies.phi.corpus.files import ROWS, load, read_rows, save_csv, save_study, settings_for
from tomphi.errors import InputError, RunError
from tomphi.studies.phi.corpus.augment import Rule, augment
from tomphi.studies.phi.corpus.augment.prompt import paraphrase_in
from tomphi.studies.phi.corpus.augment.rule import surface_fault

UNJUDGED = Rule(min_entailment=0)
COLUMNS = ["task", "stimulus", "original", "paraphrase"]
POLITE = ["Stories", "hat", "He is being polite"]


class Numbering:
    """A stand-in generator, whose replies are all different and depend on the seed."""

    name, batch_size = "numbering", 4

    def __init__(self, fail_at=None):
        self.batches, self.fail_at = 0, fail_at

    def replies(self, originals, seed):
        self.batches += 1
        if self.batches == self.fail_at:
            raise KeyboardInterrupt
        for at, original in enumerate(originals):
            yield f"{original} {seed}{at}"


def test_cells_are_filled_evenly_from_their_own_responses(tmp_path):
    path = tmp_path / "p.csv"
    augment(settings_for(tmp_path, target_words=100), path, Numbering(), UNJUDGED)
    corpus = load(tmp_path, augmented=path, target_words=100)
    responses = corpus.responses
    assert corpus.cells()["words"].between(100, 110).all()
    assert responses["augmented"].tolist() == [False] * 6 + [True] * (len(responses) - 6)
    for row in responses[6:].itertuples():
        task, stimulus, original, score = ROWS[row.origin]
        assert (row.task, row.stimulus, row.score) == (task, stimulus, score)
        assert (row.response.rsplit(" ", 1)[0], row.generator) == (original, "numbering")
    uses = Counter(responses["origin"])
    assert abs(uses[0] - uses[2]) <= 1
    own = sum(len(row[2].split()) for row in ROWS)
    assert corpus.summary()["augmented_share"] == pytest.approx(1 - own / corpus.summary()["words"])


def test_an_interrupted_run_resumes_to_the_same_file(tmp_path):
    rows = [*ROWS, [*ROWS[0][:2], ROWS[0][2].upper(), 1]]
    settings = settings_for(tmp_path, rows, target_words=90)
    whole, parts = tmp_path / "whole.csv", tmp_path / "parts.csv"
    augment(settings, whole, Numbering(), UNJUDGED)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            augment(settings, parts, Numbering(fail_at=3), UNJUDGED)
    assert 0 < len(read_rows(parts)) < len(read_rows(whole))
    augment(settings, parts, Numbering(), UNJUDGED)
    assert parts.read_bytes() == whole.read_bytes()
    augment(settings, parts, Numbering(fail_at=1), UNJUDGED)  # full, so nothing is asked


def test_a_review_wins_and_its_gaps_are_refilled(tmp_path):
    settings, path = settings_for(tmp_path, target_words=30), tmp_path / "p.csv"
    augment(settings, path, Numbering(), UNJUDGED)
    rows = [row | {"My notes": ""} for row in read_rows(path)]
    rows[0] |= {"keep": "No", "My notes": "=odd"}
    save_csv(path, [list(rows[0]), *(row.values() for row in rows)], delimiter=";")
    assert augment(settings, path, Numbering(), UNJUDGED).outcomes[""] == 1
    assert read_rows(path)[0] == rows[0] | {"My notes": "'=odd"}
    assert (
        rows[0]["paraphrase"] not in load(tmp_path, augmented=path).responses["response"].tolist()
    )


def test_an_edit_made_during_a_run_is_not_overwritten(tmp_path):
    path = tmp_path / "p.csv"

    class Meddling(Numbering):
        def replies(self, originals, seed):
            if self.batches:
                path.write_text("edited")
            return super().replies(originals, seed)

    with pytest.raises(RunError, match="changed by something else"):
        augment(settings_for(tmp_path), path, Meddling(), UNJUDGED)
    assert path.read_text() == "edited"


def test_a_table_is_judged_like_any_generator_and_taken_once(tomphi, tmp_path):
    study = save_study(tmp_path, 'target_words = 12\naugmented = "p.csv"')
    offered = {
        "He has good manners": "",
        "he is being polite!": "copy",
        "He has good manners.": "duplicate",
        "He likes the hat": "duplicate",
        "=He shows some courtesy": "",
        "He is acting civil": "cell was full",
    }
    source = save_csv(tmp_path / "chat.csv", [COLUMNS, *([*POLITE, text] for text in offered)])
    for _ in range(2):
        result = tomphi("augment", study, "--from", source, "--min-entailment", 0)
        rows = read_rows(tmp_path / "p.csv")
        assert [row["reason"] for row in rows] == list(offered.values())
    assert result.code == 0
    assert "Still 8 words short: stimulus 'hat' of task 'Stories', score 0" in result.out
    assert (rows[4]["paraphrase"], rows[4]["generator"]) == ("'=He shows some courtesy", "chat.csv")
    kept = load(tmp_path, augmented=tmp_path / "p.csv").responses["response"][6:]
    assert kept.tolist() == ["He has good manners", "=He shows some courtesy"]


def test_a_worksheet_goes_out_and_comes_back(tomphi, tmp_path):
    study, sheet = save_study(tmp_path, "target_words = 5"), tmp_path / "todo.csv"
    assert tomphi("augment", study, "--worksheet", sheet).code == 0
    rows = read_rows(sheet)
    assert [row["original"] for row in rows] == [row[2] for row in ROWS[:2:-1]]
    rows[1] |= {"paraphrase": "He has good manners", "generator": "a chat model"}
    save_csv(sheet, [list(rows[0]), *(row.values() for row in rows)])
    assert tomphi("augment", study, "--worksheet", sheet).code == 2
    out = tomphi("augment", study, "--from", sheet, "--min-entailment", 0).out
    assert 'augmented = "paraphrases.csv"' in out
    corpus = load(tmp_path, augmented=tmp_path / "paraphrases.csv")
    assert corpus.summary()["generators"] == {"a chat model": 1}


def test_a_paraphrase_follows_its_original(tmp_path):
    path = save_csv(tmp_path / "p.csv", [[*COLUMNS, "score"], [*POLITE, "He has manners", 1]])
    dropped = load(tmp_path, augmented=path, tasks="Hinting").dropped
    assert dropped["paraphrase of a dropped response"] == 1
    with pytest.raises(InputError, match=r"line 2.*has no response 'He is being polite' with"):
        load(tmp_path, [*ROWS[:4], [*POLITE, 2], ROWS[5]], augmented=path)


def test_with_no_source_the_default_generator_is_asked_for(tomphi, tmp_path, monkeypatch):
    def absent(name, *_):
        raise InputError(f"asked for {name}")

    monkeypatch.setattr("tomphi.studies.phi.corpus.augment.LocalModel", absent)
    assert "for HuggingFaceTB/SmolLM2-1.7B-Instruct" in tomphi("augment", save_study(tmp_path)).err


@pytest.mark.parametrize(
    "options", [["--model", " "], ["--model", "m", "--from", "f"], ["--endpoint", "x"]]
)
def test_one_source_must_be_chosen(tomphi, tmp_path, options):
    result = tomphi("augment", save_study(tmp_path), *options)
    assert (result.code, "choose one of" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "fault"), [(0, "empty"), (2, "too short"), (3, ""), (14, ""), (15, "too long")]
)
def test_length_is_bounded_by_the_originals(words, fault):
    assert surface_fault("one two three four five six", "word " * words) == fault


def test_the_paraphrase_is_found_in_a_chatty_reply():
    reply = '<think>\nhm\n</think>\nHere it is:\n\n"He has good manners."\n\nI hope that helps.'
    assert paraphrase_in(reply) == "He has good manners."


@pytest.mark.xdist_group("instruct")
def test_a_real_model_fills_a_cell_and_drift_is_rejected(tomphi, tmp_path):
    rows = [["Hinting", "1", "She wants him to shut the window.", 1], ROWS[1]]
    study = save_study(tmp_path, 'target_words = 8\naugmented = "p.csv"', rows=rows)
    drifted = ["She wants him to open the window.", "He wants her to shut the window."]
    source = save_csv(tmp_path / "in.csv", [COLUMNS, *([*rows[0][:3], text] for text in drifted)])
    tomphi("augment", study, "--from", source)
    result = tomphi("augment", study, "--model", "HuggingFaceTB/SmolLM2-135M-Instruct")
    assert result.code == 0
    written = read_rows(tmp_path / "p.csv")
    assert [row["reason"] for row in written[:2]] == ["drift", "drift"]
    (kept,) = [row for row in written if row["keep"] == "yes"]
    assert "window" in kept["paraphrase"]
    assert float(kept["entailment"]) >= 0.5
    assert kept["generator"].startswith("HuggingFaceTB/SmolLM2-135M-Instruct@")
