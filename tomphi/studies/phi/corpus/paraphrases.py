"""The table of paraphrases: each with its original, its generator and whether to keep it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.corpus import Corpus
from tomphi.studies.phi.corpus.readers.raw import Part
from tomphi.studies.phi.corpus.readers.stimuli import describe, unknown_stimulus
from tomphi.studies.phi.corpus.review import read_reviewed
from tomphi.studies.phi.corpus.scoring.scores import score_key
from tomphi.studies.phi.corpus.text import letters, plain_spaces
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt

COLUMNS = [
    *("task", "stimulus", "score", "original", "paraphrase"),
    *("keep", "reason", "entailment", "generator"),
]
_REQUIRED = ["task", "stimulus", "original", "paraphrase"]
_KEEP = {
    **dict.fromkeys(["yes", "y", "true", "1"], "yes"),
    **dict.fromkeys(["no", "n", "false", "0"], "no"),
}


def read_paraphrase_table(path: Path, encoding: str | None = None) -> Table:
    optional = [name for name in COLUMNS if name not in _REQUIRED]
    return read_reviewed(
        path, "augment", _REQUIRED, optional, {"original": ("response",)}, encoding
    )


def kept_rows(table: Table) -> np.ndarray:
    if "keep" not in table:
        return np.ones(len(table), dtype=bool)
    return np.array([choice == "yes" for choice in table.choices("keep", _KEEP)], dtype=bool)


def find_origins(table: Table, responses: pd.DataFrame) -> list[int | None]:
    """The row of `responses` that each paraphrase restates, or None.

    Case, spacing and punctuation are ignored, so detokenising does not orphan a paraphrase.
    """
    first: dict[tuple[str, str, str], dict[float | str, int]] = {}
    originals = responses[~responses["augmented"]]
    for row, key, score in zip(originals.index, _keys(originals), originals["score"], strict=True):
        first.setdefault(key, {}).setdefault(score_key(score), row)
    scores = table.texts("score", blank=True) if "score" in table else [""] * len(table)
    named = isinstance(responses["score"].dtype, pd.CategoricalDtype)  # new bins rename them all
    origins = []
    for row, key in enumerate(_keys(_originals(table))):
        by_score = first.get(key, {})
        if not scores[row] and len(by_score) > 1:
            raise InputError(
                f"{table.place(row)}: responses with this wording have different "
                "scores. Say which is meant in a column 'score'."
            )
        only = not scores[row] or (named and len(by_score) == 1)
        origins.append(
            next(iter(by_score.values()), None) if only else by_score.get(score_key(scores[row]))
        )
    return origins


def _originals(table: Table) -> pd.DataFrame:
    columns = {name: table.labels(name) for name in ("task", "stimulus")}
    return pd.DataFrame({**columns, "response": table.texts("original")})


def _keys(frame: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    return zip(frame["task"], frame["stimulus"], map(letters, frame["response"]), strict=True)


def _orphan(table: Table, row: int) -> InputError:
    """The refusal of a paraphrase whose original is not among the responses."""
    task, stimulus, original = table.frame.loc[row, ["task", "stimulus", "original"]]
    score = table.frame.at[row, "score"] if "score" in table else ""
    return InputError(
        f"{table.place(row)}: {describe((task, stimulus))} has no response "
        f"{excerpt(original)!r}{score and f' with score {score}'}. If that response has been "
        "changed or rescored, correct this row or delete it."
    )


def trace(table: Table, corpus: Corpus) -> list[int | None]:
    """Each paraphrase's original; None where that was filtered out, and a refusal if unknown."""
    gone = set(_keys(corpus.filtered_out))
    origins = find_origins(table, corpus.responses)
    for row, key in enumerate(_keys(_originals(table))):
        if origins[row] is None and key not in gone:
            if key[:2] not in corpus.texts():
                raise unknown_stimulus(key[:2], corpus.texts(), table.place(row))
            raise _orphan(table, row)
    return origins


def add_to_corpus(corpus: Corpus, path: Path) -> None:
    """Append the kept paraphrases. Those of a response that was filtered out go with it."""
    table = read_paraphrase_table(path, corpus.encoding)
    table = table.select(kept_rows(table))
    corpus.files.append(path)
    texts = table.texts("paraphrase")
    generators = table.texts("generator", True) if "generator" in table else [""] * len(table)
    part = Part(table.sheet, "'paraphrase'", "'score'")
    rows, origins = [], []
    for row, origin in enumerate(trace(table, corpus)):
        if origin is None:
            reason = "paraphrase of a dropped response"
            corpus.dropped[reason] = corpus.dropped.get(reason, 0) + 1
            corpus.dropped_at.setdefault(reason, table.place(row))
        else:
            rows.append(row)
            origins.append(origin)
            corpus.places.append((part, int(table.lines[row])))
    if rows:
        added = corpus.responses.loc[origins].assign(
            response=[plain_spaces(texts[row]) for row in rows],
            augmented=True,
            generator=[generators[row] or "unstated" for row in rows],
        )
        corpus.responses = pd.concat([corpus.responses, added], ignore_index=True)
