"""Imported answers that are a choice and no more, as a chat model gives."""

import re

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import NO_ANSWER
from tomphi.studies.mindreading.scores import in_order
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt, label_key

MARKS = " \"'“”‘’*.,;!"  # around a reply, as in **"the box."**
LETTER = re.compile(r"(?:option[ _])?[(\[]?([a-z]{1,2})(?:[)\].:]+\s*(.*))?")


def _plain(text: str) -> str:
    return label_key(text).strip(MARKS) or text


def _by_letter(reply: str, options: dict[str, str]) -> set[str]:
    """As "b", "(b)" or "option b"; or "b. tin", if that is the text of b."""
    match = LETTER.fullmatch(reply)
    if not match or match[1] not in options:
        return set()
    if match[2] and _plain(match[2]) != options[match[1]]:
        return set()
    return {match[1]}


def _why_unread(reply: str, options: dict[str, str], meant: set[str]) -> str:
    if meant:
        return f"{reply!r} could mean option {' or '.join(sorted(meant))}; write it as 'option a'"
    cause = f"{excerpt(reply)!r} is no option" if reply else "is empty"
    letters = f"a letter from a to {list(options)[-1]}"
    if any(options.values()):
        return f"{cause}. Give {letters}, an option's text, or {NO_ANSWER!r}"
    return (
        f"{cause}. Give {letters}, or {NO_ANSWER!r}. For an option's text, or more options, "
        "name the study's `questions`"
    )


def read_choices(table: Table, frame: pd.DataFrame, letters: list[str]) -> pd.DataFrame:
    """Judge each `chosen`. `frame` has the battery's options and key, where there is a battery.

    A table's own `correct_option` is the key to its letters, as it may have shuffled the options.
    """
    if "correct_option" in table:
        own_key = table.choices("correct_option", letters)
    elif "correct_option" in frame:
        own_key = frame["correct_option"].tolist()
    else:
        raise InputError(
            f"{table.sheet.title}: needs the column 'correct_option', or the study's `questions`"
        )
    chosen, key = [], []
    replies = table.labels("chosen", blank=True)
    for row, question in enumerate(frame.to_dict("records")):
        texts = {letter: question.get(f"option_{letter}") for letter in letters}
        options = {letter: _plain(text or "") for letter, text in texts.items() if text != ""}
        if own_key[row] not in options:
            raise InputError(
                f"{table.place(row, 'correct_option')}: the question has no such option"
            )
        reply = _plain(replies[row])
        by_text = {letter for letter, text in options.items() if text and text == reply}
        meant = by_text | _by_letter(reply, options)
        if not meant and reply == NO_ANSWER:
            meant = {NO_ANSWER}
        if len(meant) != 1:
            why = _why_unread(replies[row], options, meant)
            raise InputError(f"{table.place(row, 'chosen')}: {why}")
        chosen.append(meant.pop())
        key.append(question["correct_option"] if by_text else own_key[row])
    right = np.array(chosen) == np.array(key)
    return in_order(frame.assign(chosen=chosen, correct_option=key, correct=right, tie=False))
