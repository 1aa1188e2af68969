"""Fill the short cells, from a generator or from a table of paraphrases."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import pandas as pd
from tqdm import tqdm

from tomphi.errors import InputError
from tomphi.studies.phi.corpus import paraphrases
from tomphi.studies.phi.corpus.augment.prompt import paraphrase_in
from tomphi.studies.phi.corpus.augment.record import Cell, Record
from tomphi.studies.phi.corpus.corpus import Corpus
from tomphi.studies.phi.corpus.review import require_csv, write_reviewed
from tomphi.studies.phi.corpus.text import count_words

PATIENCE = 200


class Generator(Protocol):
    name: str
    batch_size: int

    def replies(self, originals: Sequence[str], seed: int) -> Iterator[str | None]:
        """A reply to each original, in order; None for one that was cut off."""


def generate(
    record: Record,
    generator: Generator,
    seed: int = 0,
    patience: int = PATIENCE,
    progress: bool = False,
) -> None:
    """Ask until each cell is full, or has had `patience` rejections in a row."""
    cells = record.short_cells()
    total = sum(map(record.short_by, cells))
    with tqdm(total=total, unit=" words", disable=None if progress else True) as bar:
        for cell in cells:
            misses = 0
            while (lacking := record.short_by(cell)) and misses < patience:
                origins, batch_seed = _next_batch(record, cell, generator.batch_size, seed)
                for reason in _ask(record, generator, origins, batch_seed):
                    misses = misses + 1 if reason else 0
                bar.update(lacking - record.short_by(cell))


def _next_batch(record: Record, cell: Cell, most: int, seed: int) -> tuple[list[int], int]:
    """The originals take turns, in a random order. Only the saved rows decide what comes next."""
    name = [seed, cell.task, cell.stimulus, cell.score]
    origins = sorted(record.distinct_origins(cell), key=lambda o: _number(*name, record.texts[o]))
    mean_words = sum(count_words(record.texts[origin]) for origin in origins) / len(origins)
    tries = Counter({origin: record.tries[origin] for origin in origins})
    batch_seed = _number(*name, tries.total())
    batch = []
    for _ in range(min(most, math.ceil(2 * record.short_by(cell) / mean_words) + 2)):
        batch.append(min(origins, key=tries.__getitem__))
        tries[batch[-1]] += 1
    return batch, batch_seed


def _number(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:7])


def _ask(record: Record, generator: Generator, origins: list[int], seed: int) -> list[str]:
    replies = generator.replies([record.texts[origin] for origin in origins], seed)
    candidates = []
    try:
        for origin, reply in zip(origins, replies, strict=True):
            candidates.append((origin, reply and paraphrase_in(reply), generator.name))
    finally:  # what came before a failure has been paid for
        reasons = record.add(candidates) if candidates else []
    return reasons


def take_from(record: Record, corpus: Corpus, path: Path) -> None:
    """Judge another table's paraphrases: each response's first, then each one's second, ..."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if record.path.exists() and path.samefile(record.path):
        raise InputError(f"{path}: this is the file that the study's paraphrases are written to")
    table = paraphrases.read_paraphrase_table(path, corpus.encoding)
    table = table.select((table.frame["paraphrase"] != "").to_numpy())
    table = table.select(paraphrases.kept_rows(table))
    if not len(table):
        raise InputError(f"{path}: has no paraphrase to take")
    texts = table.texts("paraphrase")
    names = table.texts("generator", blank=True) if "generator" in table else [""] * len(table)
    turns: Counter[int] = Counter()
    queue = []
    for row, origin in enumerate(paraphrases.trace(table, corpus)):
        if origin is not None and (origin, texts[row]) not in record.offered:
            turns[origin] += 1
            queue.append((turns[origin], row, origin))
    record.add([(o, texts[row], names[row] or path.name) for _, row, o in sorted(queue)])


def write_worksheet(record: Record, path: Path) -> int:
    """The responses of the short cells, for paraphrasing elsewhere. Gives how many there are."""
    require_csv(path)
    if path.exists():
        raise InputError(f"{path}: exists already, and may hold your work; give another name")
    rows = [
        [cell.task, cell.stimulus, cell.score, record.short_by(cell), record.texts[origin], "", ""]
        for cell in record.short_cells()
        for origin in record.distinct_origins(cell)
    ]
    columns = ["task", "stimulus", "score", "words_short", "original", "paraphrase", "generator"]
    write_reviewed(pd.DataFrame(rows, columns=columns), path)
    return len(rows)
