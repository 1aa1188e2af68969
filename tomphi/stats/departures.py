"""Tests that let each stimulus differ in a direction of its own.

Both read *departures*, (labellings, stimuli, scores) with the real scores first: how far each
score's value lies from its stimulus's mean, in standard deviations over the labellings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, ndtri

from tomphi.stats import calibration
from tomphi.stats.calibration import Anywhere, Effect
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA

ROUNDING = 1e-12  # of a value; a smaller spread is none


def standardized(values: np.ndarray) -> np.ndarray:
    """Over the labellings, which are on the first axis. What no labelling moves is 0."""
    last = np.moveaxis(values, 0, -1)
    centred = last - seed_means(last)[..., None]
    spread = np.sqrt(seed_means(centred**2))
    moves = spread > ROUNDING * np.sqrt(seed_means(last**2))
    return np.moveaxis(centred / np.where(moves, spread, np.inf)[..., None], -1, 0)


def of_means(means: np.ndarray, contrast: Contrast) -> np.ndarray:
    """The departures of `means`, which have their shape."""
    level = contrast.level(means)[..., None]
    centred = means - level
    centred[np.abs(centred) <= ROUNDING * np.abs(level)] = 0.0
    return standardized(centred)


def _as_normal(mean_square: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The |z| that is about as rare. It sets tests on one scale; their p comes from shuffles."""
    freedom = np.maximum(freedom, 1)
    return np.asarray(-ndtri(np.maximum(chdtrc(freedom, freedom * mean_square), 1e-300) / 2))


def _freedom(departures: np.ndarray) -> np.ndarray:
    """(labellings, stimuli): a stimulus's departures are about its mean, which takes one."""
    values = (~np.isnan(departures)).sum(axis=2)
    return np.where(values > 1, values - 1, values)  # a lone slope keeps its own


def _mean_square(departures: np.ndarray) -> np.ndarray:
    return seed_means(departures.reshape(len(departures), -1) ** 2)


def size(departures: np.ndarray) -> np.ndarray:
    """(labellings,): the sum of their squares, on the scale of a |z|."""
    return _as_normal(_mean_square(departures), _freedom(departures).sum(axis=1))


def both_ways(means: np.ndarray, contrast: Contrast) -> Effect:
    """The effect that the stimuli have in common, with the test of any difference in each.

    `means` is (labellings, stimuli, scores), the real scores first.
    """
    terms, departures = contrast.terms(means), of_means(means, contrast)
    alone = _as_normal(seed_means(departures**2), _freedom(departures))
    corrected = calibration.upper_tail(alone.T)[1] if alone.size else np.empty(0)
    effects = contrast.sizes(terms)
    effects = effects[0] - seed_means(effects.T)
    level = contrast.level(means[0])
    shares = (effects / np.where(level > 0, level, np.nan))[~np.isnan(effects)]
    anywhere = Anywhere(
        size=size(departures),
        differing=int((corrected <= ALPHA).sum()),
        rising=int((effects > 0).sum()),
        least=float(np.fmin.reduce(shares, initial=np.nan)),
        greatest=float(np.fmax.reduce(shares, initial=np.nan)),
    )
    return replace(contrast.effect(terms), anywhere=anywhere)


def beyond(departures: np.ndarray, rivals: Sequence[np.ndarray]) -> np.ndarray:
    """(labellings,): how far a measure departs further than simpler ones do, as a |z|.

    The `rivals`, which are departures too, are weighted as best predicts the measure's over the
    labellings. They are noisy, and a regression would then credit them with too little of a real
    difference; so their prediction is scaled to the measure's own spread. A real departure counts
    only by as much as it lies outside the range from 0 to that prediction.
    """
    known = ~np.isnan(departures)
    design = np.nan_to_num(np.stack(rivals, axis=-1)).astype(float)
    predicted = design @ np.linalg.lstsq(design[known], departures[known], rcond=1e-6)[0]
    if explained := (predicted[known] ** 2).sum():
        predicted *= np.sqrt((departures[known] ** 2).sum() / explained)
    left = departures - predicted
    real, expected = departures[0], predicted[0]
    left[0] = real - real.clip(expected.clip(max=0), expected.clip(min=0))
    # Against the prediction's direction, none of the measure's noise has been taken out.
    left[0, real * expected < 0] *= np.fmin(1, np.sqrt(seed_means(_mean_square(left[1:]))))
    left[np.abs(left) < 1e-5] = 0.0  # rounding, where a rival is the measure itself
    squares = _mean_square(left)
    usual = seed_means(squares)
    return _as_normal(squares / (usual if usual > 0 else 1), _freedom(departures).sum(axis=1))


def beyond_each(departures: np.ndarray, rivals: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`beyond` each of the named `rivals` and, if there are several, beyond them "together"."""
    groups = {name: [rival] for name, rival in rivals.items()}
    if len(rivals) > 1:
        groups["together"] = list(rivals.values())
    return {name: beyond(departures, group) for name, group in groups.items()}
