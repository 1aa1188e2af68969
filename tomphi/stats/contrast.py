"""What is compared across a stimulus's scores: a slope if they have an order, or else each one."""

from dataclasses import dataclass

import numpy as np

from tomphi.stats import calibration
from tomphi.stats.calibration import Effect
from tomphi.stats.criteria import seed_means


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return seed_means(np.moveaxis(values, axis, -1))


@dataclass(frozen=True)
class Contrast:
    """Its *terms* are (labellings, stimuli, terms[, features]), the observed scores first."""

    scores: int = 2
    ordered: bool = True
    gaps: bool = False  # a stimulus counts with any two of the scores, and not only with all

    @property
    def omnibus(self) -> bool:
        """Two conditions have a difference with a sign, as two scores have."""
        return not self.ordered and self.scores > 2

    @property
    def name(self) -> str:
        """Of its effect, for an axis."""
        if self.ordered:
            return "rise in Φ a score step"
        return "spread of conditions" if self.omnibus else "second condition − first"

    def level(self, means: np.ndarray) -> np.ndarray:
        """The mean over the scores, which are on the last axis; NaN where that does not count."""
        if not self.gaps:
            return np.asarray(means.mean(axis=-1))
        return np.where((~np.isnan(means)).sum(axis=-1) > 1, seed_means(means), np.nan)

    def terms(self, means: np.ndarray) -> np.ndarray:
        """From means with the scores on axis 2: their slope, or each less their own mean."""
        if not self.gaps:
            return calibration.rises(means)[:, :, None]
        last = np.moveaxis(means, 2, -1)
        centred = last - self.level(last)[..., None]
        if self.omnibus:
            return np.moveaxis(centred, -1, 2)
        steps = np.arange(self.scores) + 0 * centred
        steps -= seed_means(steps)[..., None]
        return (seed_means(steps * centred) / seed_means(steps**2))[:, :, None]

    def sizes(self, terms: np.ndarray) -> np.ndarray:
        """Each stimulus's own effect, (labellings, stimuli): its slope, or its terms' spread."""
        return np.sqrt(seed_means(terms**2)) if self.omnibus else terms[:, :, 0]

    def effect(self, terms: np.ndarray) -> Effect:
        """Of conditions, it is their spread. Each weighs by its own precision over the shuffles."""
        if not self.omnibus:
            return calibration.effect_of(terms[:, :, 0])
        net = terms - _mean(terms, 0)
        net[np.abs(net) <= 1e-12 * np.abs(terms)] = 0.0  # rounding is no effect
        squares = _mean(net, 1) ** 2  # (labellings, conditions)
        usual = _mean(squares, 0)
        weights = 1 / np.where(usual > 0, usual, np.inf) + 0 * squares
        total = seed_means(weights)
        spread = np.sqrt(seed_means(weights * squares) / np.where(total == 0, 1, total))
        raw = float(np.sqrt(seed_means(_mean(terms[0], 0) ** 2)))
        stimuli = int((~np.isnan(terms[0])).any(axis=1).sum())
        return Effect(raw, spread - seed_means(spread), np.nan, np.nan, stimuli, one_sided=True)
