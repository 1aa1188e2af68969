"""The table of paraphrases: each with its original, its generator and whether to keep it."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tomphi.corpus.corpus import Corpus
from tomphi.corpus.read import Part, describe
from tomphi.corpus.review import read_reviewed
from tomphi.corpus.text import letters
from tomphi.errors import InputError
from tomphi.tables import Table
from tomphi.tables.text import excerpt

COLUMNS = [
    *("task", "stimulus", "score", "original", "paraphrase"),
    *("keep", "reason", "similarity", "generator"),
]
_REQUIRED = ["task", "stimulus", "original", "paraphrase"]
_KEEP = {
    **dict.fromkeys(["yes", "y", "true", "1"], "yes"),
    **dict.fromkeys(["no", "n", "false", "0"], "no"),
}


def read_paraphrase_table(path: Path) -> Table:
    optional = [name for name in COLUMNS if name not in _REQUIRED]
    return read_reviewed(path, "augment", _REQUIRED, optional, {"original": ("response",)})


def kept_rows(table: Table) -> list[bool]:
    if "keep" not in table:
        return [True] * len(table)
    return [choice == "yes" for choice in table.choices("keep", _KEEP)]


def find_origins(table: Table, responses: pd.DataFrame) -> list[int | None]:
    """The row of `responses` that each paraphrase restates, or None.

    Case, spacing and punctuation are ignored, so detokenising does not orphan a paraphrase.
    """
    first: dict[tuple[str, str, str], dict[float, int]] = {}
    originals = responses[~responses["augmented"]]
    for row, key, score in zip(originals.index, _keys(originals), originals["score"], strict=True):
        first.setdefault(key, {}).setdefault(score, row)
    scores = table.numbers("score", blank=True) if "score" in table else [float("nan")] * len(table)
    origins = []
    for row, key in enumerate(_keys(_originals(table))):
        by_score = first.get(key, {})
        if pd.isna(scores[row]) and len(by_score) > 1:
            raise InputError(
                f"{table.place(row)}: responses with this wording have different "
                "scores. Say which is meant in a column 'score'."
            )
        only = next(iter(by_score.values()), None)
        origins.append(only if pd.isna(scores[row]) else by_score.get(scores[row]))
    return origins


def _originals(table: Table) -> pd.DataFrame:
    columns = {name: table.labels(name) for name in ("task", "stimulus")}
    return pd.DataFrame({**columns, "response": table.texts("original")})


def _keys(frame: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    return zip(frame["task"], frame["stimulus"], map(letters, frame["response"]), strict=True)


def orphan(table: Table, row: int) -> InputError:
    """The refusal of a paraphrase whose original is not among the responses."""
    task, stimulus, original = table.frame.loc[row, ["task", "stimulus", "original"]]
    score = table.frame.at[row, "score"] if "score" in table else ""
    return InputError(
        f"{table.place(row)}: {describe((task, stimulus))} has no response "
        f"{excerpt(original)!r}{score and f' with score {score}'}. If that response has been "
        "changed or rescored, correct this row or delete it."
    )


def add_to_corpus(corpus: Corpus, path: Path, filtered_out: pd.DataFrame) -> None:
    """Append the kept paraphrases. Those of a response that was filtered out go with it."""
    table = read_paraphrase_table(path)
    table = table.select(pd.Series(kept_rows(table), dtype=bool).to_numpy())
    corpus.files.append(path)
    gone = set(_keys(filtered_out))
    texts = table.texts("paraphrase")
    generators = table.texts("generator", True) if "generator" in table else [""] * len(table)
    found = zip(find_origins(table, corpus.responses), _keys(_originals(table)), strict=True)
    part = Part(table.sheet, "'paraphrase'", "'score'")
    rows, origins = [], []
    for row, (origin, key) in enumerate(found):
        if origin is not None:
            rows.append(row)
            origins.append(origin)
            corpus.places.append((part, int(table.lines[row])))
        elif key in gone:
            reason = "paraphrase of a dropped response"
            corpus.dropped[reason] = corpus.dropped.get(reason, 0) + 1
            corpus.dropped_at.setdefault(reason, table.place(row))
        else:
            raise orphan(table, row)
    if rows:
        added = corpus.responses.loc[origins].assign(
            response=[texts[row] for row in rows],
            augmented=True,
            generator=[generators[row] or "unstated" for row in rows],
        )
        corpus.responses = pd.concat([corpus.responses, added], ignore_index=True)
