"""The file of paraphrases while it grows. It is all the state that augmentation has."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tomphi.errors import RunError
from tomphi.studies.phi.corpus import paraphrases
from tomphi.studies.phi.corpus.augment.rule import Rule, Verdict, surface_fault
from tomphi.studies.phi.corpus.corpus import CELL, Corpus
from tomphi.studies.phi.corpus.readers.stimuli import describe
from tomphi.studies.phi.corpus.review import require_csv, write_reviewed
from tomphi.studies.phi.corpus.scoring.scale import Score, plain
from tomphi.studies.phi.corpus.text import count_words, letters
from tomphi.tables.text import quantity

NOT_NEEDED = "cell was full"


@dataclass
class Cell:
    task: str
    stimulus: str
    score: Score
    words: int = 0
    origins: list[int] = field(default_factory=list)  # its original responses' rows


class Record:
    """Every candidate, kept or not. Rows that are already there are never changed."""

    def __init__(self, corpus: Corpus, path: Path, rule: Rule) -> None:
        """`corpus` holds the paraphrases that `path` keeps, if that file exists."""
        require_csv(path)
        self.path, self.rule, self.target_words = path, rule, corpus.target_words
        self.texts: list[str] = corpus.responses["response"].tolist()
        self.tries: Counter[int] = Counter()  # by origin
        self.offered: set[tuple[int, str]] = set()
        self.outcomes: Counter[str] = Counter()  # of the new rows, by reason; "" is kept
        self.cells: list[Cell] = []
        self._cell_of: dict[int, Cell] = {}
        self._wordings: dict[tuple[str, str], set[str]] = defaultdict(set)
        for (task, stimulus, score), rows in corpus.responses.groupby(CELL, observed=True):
            words = int(rows["response"].map(count_words).sum())
            cell = Cell(
                task, stimulus, plain(score), words, rows.index[~rows["augmented"]].tolist()
            )
            self.cells.append(cell)
            self._cell_of |= dict.fromkeys(cell.origins, cell)
            self._wordings[task, stimulus] |= set(map(letters, rows["response"]))
        self._frame = pd.DataFrame(columns=paraphrases.COLUMNS, dtype=object)
        self._stamp = self._stamp_now()
        if path.exists():
            self._resume(corpus)

    def _resume(self, corpus: Corpus) -> None:
        table = paraphrases.read_paraphrase_table(self.path, corpus.encoding)
        frame = table.frame if "keep" in table else table.frame.assign(keep="yes")
        self._frame = pd.concat([self._frame, frame])  # our columns first, in their usual order
        origins = paraphrases.find_origins(table, corpus.responses)
        for origin, text in zip(origins, table.texts("paraphrase", blank=True), strict=True):
            if origin is not None:
                cell = self._cell_of[origin]
                self.tries[origin] += 1
                self.offered.add((origin, text))
                # What a reviewer struck out must not come back as a new row.
                self._wordings[cell.task, cell.stimulus].add(letters(text))

    def short_by(self, cell: Cell) -> int:
        return max(0, self.target_words - cell.words)

    def short_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if self.short_by(cell)]

    def distinct_origins(self, cell: Cell) -> list[int]:
        """The first response of each wording, which is the one that a saved row is traced to."""
        first: dict[str, int] = {}
        for origin in cell.origins:
            first.setdefault(letters(self.texts[origin]), origin)
        return list(first.values())

    def add(self, candidates: list[tuple[int, str | None, str]]) -> list[str]:
        """Judge and save each (origin, text or None if cut off, generator). Gives the reasons."""
        screened = [self._screen(origin, text) for origin, text, _ in candidates]
        pairs = [(self.texts[origin], text or "") for origin, text, _ in candidates]
        judged = iter(self.rule.judge([p for p, no in zip(pairs, screened, strict=True) if not no]))
        rows, reasons = [], []
        for (origin, _, generator), pair, fault in zip(candidates, pairs, screened, strict=True):
            cell, verdict = self._cell_of[origin], Verdict(fault) if fault else next(judged)
            reason = verdict.reason or ("" if self.short_by(cell) else NOT_NEEDED)
            cell.words += 0 if reason else count_words(pair[1])
            entailment = "" if verdict.entailment is None else f"{verdict.entailment:.3f}"
            about = [cell.task, cell.stimulus, cell.score, *pair]
            rows.append([*about, "no" if reason else "yes", reason, entailment, generator])
            reasons.append(reason)
            self.tries[origin] += 1
        self.outcomes.update(reasons)
        new = pd.DataFrame(rows, columns=paraphrases.COLUMNS, dtype=object)
        self._frame = pd.concat([self._frame, new], ignore_index=True)
        self.save()
        return reasons

    def _screen(self, origin: int, text: str | None) -> str:
        if text is None:
            return "cut off"
        cell = self._cell_of[origin]
        wordings = self._wordings[cell.task, cell.stimulus]
        repeated = "duplicate" if letters(text) in wordings else ""
        wordings.add(letters(text))
        return surface_fault(self.texts[origin], text) or repeated

    def describe(self) -> str:
        """What was added since the file was opened, and what is still lacking."""
        rejected = [f"{n} {reason}" for reason, n in self.outcomes.most_common() if reason]
        lines = [
            f"Kept {self.outcomes['']:,} of {quantity(self.outcomes.total(), 'new paraphrase')}."
            + (f" Rejected: {', '.join(rejected)}." if rejected else "")
        ]
        lines += [
            f"Still {quantity(self.short_by(cell), 'word')} short: "
            f"{describe((cell.task, cell.stimulus))}, score {cell.score}."
            for cell in self.short_cells()
        ] or [f"Every cell has {self.target_words:,} words."]
        return "\n".join([*lines, f"Review {self.path}: its column 'keep' decides."])

    def save(self) -> None:
        if self._stamp_now() != self._stamp:
            raise RunError(
                f"{self.path} was changed by something else while it was being filled, and is "
                "left as it is. Run the command again to go on from it."
            )
        write_reviewed(self._frame, self.path)
        self._stamp = self._stamp_now()

    def _stamp_now(self) -> tuple[int, int] | None:
        stat = self.path.stat() if self.path.exists() else None
        return (stat.st_mtime_ns, stat.st_size) if stat else None
