"""What kind of outcome a study's scores are, and what their owner calls them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

PAPERS = frozenset({0, 1, 2})
Score = int | float | str  # as tables and figures show it


def plain(score: Any) -> Score:
    """Return a label as it is, a whole number as an int, and any other number as a float."""
    if isinstance(score, str):
        return score
    return int(score) if float(score).is_integer() else float(score)


@dataclass(frozen=True)
class Scale:
    """The stages work with numbers: the scores themselves, or else positions in `labels`."""

    outcome: str = "ordered"  # or "continuous", which is ordered once binned; or "unordered"
    labels: Sequence[str] = ()

    @classmethod
    def of(cls, summary: dict[str, Any]) -> "Scale":
        """Return the scale in `summary`, which `tomphi check` gives and every run keeps."""
        return cls(**summary.get("scale", {}))

    @property
    def ordered(self) -> bool:
        """Whether the levels have an order."""
        return self.outcome != "unordered"

    def is_papers(self, scores: Iterable[Any]) -> bool:
        """Tell whether a task with these scores is analysed as in the paper."""
        return not self.labels and set(scores) <= PAPERS

    def shown(self, number: float) -> Score:
        """Return the score that a stage's `number` stands for."""
        return self.labels[int(number)] if self.labels else plain(number)

    def number(self, score: Any) -> float:
        """Return the number that the stages use for `score`. It is the inverse of `shown`."""
        return float(self.labels.index(score) if self.labels else score)

    def listed(self, numbers: Iterable[float]) -> str:
        """Return the scores that `numbers` stand for, as one text."""
        separator = "; " if self.labels else " "
        return separator.join(str(self.shown(number)) for number in numbers)
