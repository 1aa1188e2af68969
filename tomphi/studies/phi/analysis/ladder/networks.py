"""The ladder's last two steps, which read the networks of the Φ stage: Φ's vector, and Φ."""

import numpy as np
from scipy.special import ndtr

from tomphi.measures.catalog import PHI
from tomphi.stats import calibration, departures
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import seed_means
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.analysis.ladder.table import Step
from tomphi.studies.phi.stages.samples.columns import short_float

LENGTHS = ["tokens", "response_length"]


class NetworkSteps:
    """One case's samples under every labelling, kept as slopes and sums of products.

    The columns are the logs of `LENGTHS`, then Φ or the measure in `column`, then Φ's vector.
    """

    def __init__(self, version: str, contrast: Contrast = cases.PAPERS, column: str = "") -> None:
        self.version = version
        self._column = column or PHI.column(version)
        self._contrast = contrast
        self._slopes: list[np.ndarray] = []
        self._moments: np.ndarray | float = 0.0

    def add(self, metrics: cases.Metrics) -> None:
        """Each is (labellings, stimuli, scores, seeds[, features]), the observed scores first."""
        phi = metrics[self._column]
        vector = metrics[cases.vector(self.version)]
        valid = ~np.isnan(phi)
        lengths = [np.log(np.where(valid, metrics[name], np.nan)) for name in LENGTHS]
        # A shuffle's vector is stored short, and the real scores' must not stand out by that.
        short = short_float(vector.shape[-1].bit_length() - 1)
        values = np.concatenate([np.stack([*lengths, phi], -1), vector.astype(short)], -1)
        slopes = self._contrast.terms(seed_means(np.moveaxis(values, 3, -1)))
        self._slopes.append(slopes.astype(short))
        rows = np.concatenate([valid[..., None], np.where(valid[..., None], values, 0.0)], -1)
        rows = rows.swapaxes(0, 1).reshape(phi.shape[1], valid[:, :1].size, rows.shape[-1])
        self._moments = self._moments + rows.swapaxes(1, 2) @ rows

    def _adjusted(self, net: bool) -> tuple[np.ndarray, np.ndarray]:
        """The slopes of Φ and its vector, and their spread from sample to sample of a stimulus.

        The slopes are (labellings, stimuli, terms, columns). With `net`, less what a regression on
        the lengths, over all its samples, accounts for.
        """
        moments = np.asarray(self._moments)
        first = len(LENGTHS)  # Φ's column
        slopes = np.concatenate(self._slopes).astype(float)
        count = np.maximum(moments[:, :1, :1], 1)
        covariance = (moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:] / count) / count
        adjusted = slopes[..., first:]
        variance = covariance.diagonal(0, 1, 2)[:, first:]
        if net:
            across = covariance[:, :first, first:]
            lengths = covariance[:, :first, :first]
            weights = np.linalg.solve(lengths + 1e-9 * np.eye(first), across)
            adjusted = adjusted - np.einsum("lstc,scf->lstf", slopes[..., :first], weights)
            variance = variance - (weights * across).sum(axis=1)
        size = moments.diagonal(0, 1, 2)[:, 1 + first :] / count[:, 0]
        return adjusted, np.sqrt(np.where(variance > 1e-10 * size, variance, np.inf))

    def steps(self, effect: calibration.Effect) -> dict[str, tuple[Step, Step]]:
        """Each step plain and net of length. Plain Φ is the permutation test's `effect`."""
        vectors, scalars = [], []
        for net in (False, True):
            slopes, spread = self._adjusted(net)
            centred = slopes - seed_means(np.moveaxis(slopes, 0, -1))
            sizes = centred / spread[:, None]  # in standard deviations of a sample
            of_phi = self._contrast.effect(slopes[..., 0]) if net else effect
            auc = self._auc(sizes[..., 0])
            anywhere = effect.anywhere.size if effect.anywhere else None
            if effect.anywhere and net:
                anywhere = departures.size(departures.standardized(slopes[..., 0]))
            two_sided = not of_phi.one_sided
            scalars.append(Step(of_phi.net, auc, of_phi.stimuli, two_sided, anywhere=anywhere))
            # The empty mechanism has no φ. A condition's term counts as another stimulus would.
            squares = sizes[..., 2:].reshape(len(sizes), -1, sizes.shape[-1] - 2) ** 2
            usual = seed_means(np.moveaxis(squares, 0, -1))
            statistic = seed_means((squares / np.where(usual > 0, usual, 1)).mean(axis=-1))
            vectors.append(Step(statistic, self._auc_of_squares(squares), of_phi.stimuli))
        return {
            cases.vector(self.version): (vectors[0], vectors[1]),
            PHI.column(self.version): (scalars[0], scalars[1]),
        }

    def _auc_of_squares(self, squares: np.ndarray) -> float:
        """From what (labellings, terms, columns) have beyond chance, as two scores' distance."""
        excess = seed_means((squares[0] - seed_means(np.moveaxis(squares[1:], 0, -1))).mean(-1))
        count = self._contrast.scores
        apart = 2 * count / (count - 1) if self._contrast.omnibus else 1
        return _auc(np.sign(excess) * np.sqrt(apart * abs(excess)))

    def _auc(self, sizes: np.ndarray) -> float:
        """Below a half where Φ falls as the score rises."""
        means = seed_means(np.moveaxis(sizes, 1, -1))  # over stimuli
        if self._contrast.omnibus:
            return self._auc_of_squares(means[..., None] ** 2)
        return _auc(means[0, 0])


def _auc(size: np.ndarray | float) -> float:
    """Of two normal distributions that lie so many standard deviations apart."""
    return float(ndtr(size / np.sqrt(2)))
