"""Attended response representations (Li 2025, 2.2.1 and 2.2.2).

With R the stimulus's states and Q a response's, S = Q Rᵀ / √D and ARR = softmax(S) R.
ARR lies in the row space of R, so S and R hold all of it.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tomphi.network.segments import Joined

MODES = ("literal", "standardized")


def first_token(mode: str) -> int:
    """Where a text's states begin: `standardized` drops the start token."""
    return int(mode == "standardized")


class Stimulus:
    """A stimulus's states (start token first) as one mode of attention sees them."""

    def __init__(self, states: np.ndarray, mode: str) -> None:
        states = np.asarray(states, dtype=np.float64)[first_token(mode) :]
        self.mean, self.deviation = np.zeros(states.shape[1]), np.ones(states.shape[1])
        if mode == "standardized":
            self.mean = states.mean(axis=0)
            self.deviation = np.where(np.ptp(states, axis=0) > 0, states.std(axis=0), 1.0)
        self.states = (states - self.mean) / self.deviation

    def scores(self, tokens: np.ndarray) -> np.ndarray:
        """S, a row for each of the response tokens given."""
        standard = (tokens - self.mean) / self.deviation
        return standard @ self.states.T / np.sqrt(self.states.shape[1])

    @cached_property
    def _factors(self) -> list[np.ndarray]:
        return [np.ascontiguousarray(factor.T) for factor in np.linalg.qr(self.states.T)]

    @property
    def basis(self) -> np.ndarray:
        """Orthonormal rows that span the states."""
        return self._factors[0]

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The states in that basis: same lengths, same angles."""
        return self._factors[1]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row of (response tokens, stimulus tokens) as weights that sum to 1."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    # Weights under e^-200 change no sum in float64, and their products would be denormal: slow.
    weights = np.exp(gaps, out=np.zeros_like(gaps), where=gaps > -200)
    return weights / weights.sum(axis=1, keepdims=True)


class Pool:
    """One stimulus's responses as segments, read and attended only when they are drawn.

    `scores(i)` gives response i's S, which has `lengths[i]` rows. `mask` weights S's columns
    for a linguistic span.
    """

    def __init__(
        self,
        stimulus: Stimulus,
        lengths: np.ndarray,
        scores: Callable[[int], np.ndarray],
        mask: np.ndarray | None = None,
    ) -> None:
        self.stimulus = stimulus
        self.lengths = lengths
        self._scores = scores
        self._mask = 1.0 if mask is None else mask
        self._attended: dict[int, np.ndarray] = {}

    def _weights(self, response: int) -> np.ndarray:
        return softmax(self._scores(response) * self._mask)

    def attend(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The joined responses' attention weights, and their ARR in row-space coordinates."""
        weights = np.concatenate([self._weights(response) for response in responses.tolist()])
        return weights, self.join(responses).coordinates

    def join(self, chosen: np.ndarray) -> Joined:
        """These responses' ARR, end to end in this order."""
        responses = chosen.tolist()
        for response in responses:
            if response not in self._attended:
                self._attended[response] = self._weights(response) @ self.stimulus.coordinates
        coordinates = np.concatenate([self._attended[response] for response in responses])
        return Joined(coordinates, coordinates, self.stimulus.basis)
