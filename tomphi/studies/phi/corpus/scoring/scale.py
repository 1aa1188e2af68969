"""What kind of outcome a study's scores are, and what their owner calls them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

PAPERS = frozenset({0, 1, 2})
Score = int | float | str  # as tables and figures show it


def plain(score: Any) -> Score:
    """A label as it is, and a whole number without its `.0`."""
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
        """From what `tomphi check` gives, which every run keeps."""
        return cls(**summary.get("scale", {}))

    @property
    def ordered(self) -> bool:
        return self.outcome != "unordered"

    def is_papers(self, scores: Iterable[Any]) -> bool:
        """Whether a task with these scores is analysed as in the paper."""
        return not self.labels and set(scores) <= PAPERS

    def shown(self, number: float) -> Score:
        return self.labels[int(number)] if self.labels else plain(number)

    def number(self, score: Any) -> float:
        return float(self.labels.index(score) if self.labels else score)

    def listed(self, numbers: Iterable[float]) -> str:
        return ("; " if self.labels else " ").join(str(self.shown(one)) for one in numbers)
