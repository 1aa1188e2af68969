"""Split-half reliability: do two disjoint halves of a cell's responses give it the same Φ?"""

import numpy as np

LEAST_CELLS = 4


def _correlation(pairs: np.ndarray, design: np.ndarray) -> float:
    """Of the two halves, less what the design explains. Neither half is the first."""
    left = pairs - design @ np.linalg.lstsq(design, pairs.mean(axis=1))[0][:, None]
    spread = (left**2).mean()
    return (
        float(left.prod(axis=1).mean() / spread) if spread > 1e-20 * (pairs**2).mean() else np.nan
    )


def split_half(phi: np.ndarray, tokens: np.ndarray) -> tuple[float, float, int]:
    """The correlation over cells; the same net of the length of their series; and their number.

    Both arrays are (splits, 2, cells), with NaN where a half has no Φ.
    """
    whole = ~np.isnan(phi).any(axis=1)
    split, cell = np.nonzero(whole)
    if (cells := len(set(cell))) < LEAST_CELLS:
        return np.nan, np.nan, cells
    pairs, logs = phi[split, :, cell], np.log(tokens[split, :, cell]).mean(axis=1)
    usual = np.bincount(cell, logs)[cell] / np.bincount(cell)[cell]
    design = np.c_[np.ones(len(cell)), usual - usual[0]]
    return _correlation(pairs, design[:, :1]), _correlation(pairs, design), cells


def within(phi: np.ndarray, stimulus: np.ndarray) -> float:
    """The correlation of each cell's distance from the mean of its `stimulus`'s cells."""
    phi = np.where(np.isnan(phi).any(axis=1, keepdims=True), np.nan, phi)
    parts = [np.empty((0, 2))]
    for number in np.unique(stimulus):
        for halves in phi[..., stimulus == number]:
            if (cells := halves[:, ~np.isnan(halves[0])].T).shape[0] > 1:
                parts.append(cells - cells.mean(axis=0))
    pairs = np.concatenate(parts)
    if (~np.isnan(phi)).any(axis=(0, 1)).sum() < LEAST_CELLS or not len(pairs):
        return np.nan
    return _correlation(pairs, np.ones((len(pairs), 1)))
