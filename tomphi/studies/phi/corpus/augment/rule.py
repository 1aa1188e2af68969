"""Which paraphrases to keep: new wording, a like length, and entailment both ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tomphi.errors import InputError
from tomphi.models.entail import Entailment
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.corpus.text import count_words, letters

JUDGE = "cross-encoder/nli-deberta-v3-xsmall"
MIN_ENTAILMENT = 0.95


@dataclass(frozen=True)
class Verdict:
    reason: str = ""  # empty where the paraphrase is kept
    entailment: float | None = None


def surface_fault(original: str, paraphrase: str) -> str:
    """The reason for rejecting a paraphrase that takes no model to see, if there is one."""
    if not letters(paraphrase):
        return "empty"
    if letters(paraphrase) == letters(original):
        return "copy"
    words, allowed = count_words(paraphrase), count_words(original)
    if words < max(allowed / 2, min(allowed, 2)):
        return "too short"
    return "too long" if words > 2 * allowed + 2 else ""


@dataclass
class Rule:
    """With `min_entailment` 0, meaning is not checked and no model is loaded."""

    min_entailment: float = MIN_ENTAILMENT
    model: str = JUDGE
    device: str = "auto"

    def __post_init__(self) -> None:
        if not 0 <= self.min_entailment < 1:
            raise InputError(f"min_entailment: expected 0 to under 1, not {self.min_entailment}")
        if not self.model.strip():
            raise InputError("judge: expected a model's name or folder")

    @cached_property
    def classifier(self) -> Entailment | None:
        if self.min_entailment == 0:
            return None
        return Entailment(ModelSpec.model_validate(self.model), self.device)

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """A verdict on each (original, paraphrase)."""
        verdicts = [Verdict(surface_fault(*pair)) for pair in pairs]
        rows = [row for row, verdict in enumerate(verdicts) if not verdict.reason]
        if not rows or self.classifier is None:
            return verdicts
        lowest = self.classifier.probabilities([pairs[row] for row in rows])
        passed = np.flatnonzero(lowest >= self.min_entailment)
        back = self.classifier.probabilities([pairs[rows[at]][::-1] for at in passed])
        lowest[passed] = np.minimum(lowest[passed], back)
        for row, value in zip(rows, lowest.tolist(), strict=True):
            if np.isnan(value):
                verdicts[row] = Verdict("too long to judge")
            else:
                verdicts[row] = Verdict("" if value >= self.min_entailment else "drift", value)
        return verdicts
