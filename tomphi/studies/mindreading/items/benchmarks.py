"""Public benchmarks, in their own layouts. Each row becomes a story with one question.

Rows that share a `group` tell the same tale, and are not counted as independent.
"""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import (
    CONDITION,
    LETTERS,
    MAX_LEVEL,
    MAX_OPTIONS,
    PAIR,
    cells_of,
    read_format,
    refuse_repeats,
    refuse_size,
    whole_numbers,
)
from tomphi.studies.mindreading.items.battery import MAX_QUESTIONS, STORY, Battery, read_passages
from tomphi.tables.table import Table, read_table
from tomphi.tables.text import excerpt, label_key

MASK = re.compile(r"\s*\[MASK\]\W*\Z")
CONDITIONS = {"False Belief": "a", "True Belief": "b"}  # the start is option a


def _table(path: Path, encoding: str | None, required: list[str], *optional: str) -> Table:
    table = read_table(path, required, optional, encoding=encoding, unguard=False)
    refuse_size(table, MAX_QUESTIONS, "questions")
    return table


def _battery(table: Table, columns: dict[str, Any], source: str, *carried: str) -> Battery:
    rows = pd.DataFrame({"source": source, **columns})
    for name in filter(table.__contains__, carried):
        rows[name] = list(map(label_key, table.labels(name, blank=True)))
    stories = rows[[*STORY, "story_text", "source"]]
    questions = rows.drop(columns=["story_format", "story_text"])
    return Battery(stories, questions, rows[CONDITION].join(cells_of(table)))


def _numbered(keys: list[Any]) -> list[int]:
    return list((pd.factorize(pd.Series(keys))[0] + 1).tolist())


def _choices(text: str, place: str) -> list[str]:
    """From "A. box, B. crate"."""
    before, *parts = re.split(r"(?:\A|[,\n]\s*)([A-Z]{1,2})\.\s+", text)
    letters, options = [one.lower() for one in parts[::2]], [one.strip() for one in parts[1::2]]
    if before or len(options) < 2 or letters != LETTERS[: len(letters)] or not all(options):
        raise InputError(
            f"{place}: must be 2 to {MAX_OPTIONS} options, as in 'A. box, B. crate'; "
            f"not {excerpt(text)!r}"
        )
    return options


def _hi_tom(path: Path, encoding: str | None) -> Battery:
    required = ["sample_id", "question_order", "story", "question", "choices", "answer"]
    table = _table(path, encoding, required, "prompting_type", "deception", "story_length")
    ids = table.labels("sample_id")
    refuse_repeats(table, pd.DataFrame({"sample_id": ids}), ["sample_id"])
    choices, key = [], []
    texts = zip(read_passages(table, "choices"), table.texts("answer"), strict=True)
    for row, (text, answer) in enumerate(texts):
        choices.append(_choices(text, table.place(row, "choices")))
        if answer not in choices[-1]:
            raise InputError(f"{table.place(row, 'answer')}: {answer!r} is not one of the choices")
        key.append(LETTERS[choices[-1].index(answer)])
    options = pd.DataFrame(choices).fillna("")
    orders = whole_numbers(table, "question_order", 0, MAX_LEVEL)
    stories = read_passages(table, "story")
    # Its two kinds of prompt tell the same numbered events, under other instructions.
    events = ["\n".join(re.findall(r"(?m)^\d+ .*", story)) or story for story in stories]
    columns = {
        "story_id": ids,
        "story_format": read_format(table, "prompting_type") if "prompting_type" in table else "vp",
        "story_text": stories,
        "question_format": "choice",
        "question_type": ["mental" if order else "control" for order in orders],
        "question_level": orders,
        "question": read_passages(table, "question"),
        **{f"option_{LETTERS[at]}": options[at] for at in options},
        "correct_option": key,
        "group": _numbered(events),
    }
    return _battery(table, columns, "Hi-ToM (He et al. 2023)", "deception", "story_length")


def _pairs(passages: pd.DataFrame) -> pd.Series:
    """A number for each two passages that differ in their condition alone; "" for any other."""
    factors = ["group", "question_format", "first_mention", "recent_mention"]
    alike = passages.groupby([name for name in factors if name in passages])["correct_option"]
    paired = (alike.transform("size") == 2) & (alike.transform("nunique") == 2)
    return alike.ngroup().astype(str).where(paired, "")


def _false_belief(path: Path, encoding: str | None) -> Battery:
    carried = ["first_mention", "recent_mention"]
    required = ["passage", "start", "end", "condition"]
    table = _table(path, encoding, required, "knowledge_cue", PAIR, *carried)
    passages = read_passages(table, "passage")
    for row, text in enumerate(passages):
        if text.count("[MASK]") != 1 or not MASK.search(text) or MASK.match(text):
            raise InputError(f"{table.place(row, 'passage')}: must be text that ends in one [MASK]")
    stories = [MASK.sub("", text) for text in passages]
    refuse_repeats(table, pd.DataFrame({"passage": stories}), ["passage"])
    start, end = read_passages(table, "start"), read_passages(table, "end")
    conditions = table.choices("condition", list(CONDITIONS))
    cued = "knowledge_cue" in table
    columns = {
        "story_id": [str(row + 1) for row in range(len(table))],
        "story_format": [one.lower() for one in conditions],
        "story_text": stories,
        "question_format": read_format(table, "knowledge_cue") if cued else "blank",
        "question_type": "mental",
        "question_level": 1,
        "option_a": start,
        "option_b": end,
        "correct_option": [CONDITIONS[one] for one in conditions],
        "group": _numbered(
            [frozenset(map(label_key, pair)) for pair in zip(start, end, strict=True)]
        ),
    }
    battery = _battery(table, columns, "the false-belief task (Trott et al. 2023)", *carried)
    if PAIR not in table:
        battery.cells[PAIR] = _pairs(battery.questions)
    return battery


def read_benchmark(layout: str, path: Path, encoding: str | None = None) -> Battery:
    return {"hi-tom": _hi_tom, "false-belief": _false_belief}[layout](path, encoding)
