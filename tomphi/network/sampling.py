"""The samples of one stimulus: which responses have which score, and the order of their draw."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tomphi.network import streams
from tomphi.network.method import Method
from tomphi.network.search import Network, Search, choose
from tomphi.network.segments import Segments


@dataclass(frozen=True)
class Responses:
    """One stimulus's responses. A paraphrase's `origin` is its source; an original's, itself."""

    identity: tuple[str, str]  # task and stimulus
    scores: np.ndarray
    origin: np.ndarray

    @cached_property
    def augmented(self) -> np.ndarray:
        return self.origin != np.arange(len(self.origin))

    @cached_property
    def levels(self) -> np.ndarray:
        return np.unique(self.scores)

    def shuffled(self, permutation: int) -> np.ndarray:
        """The scores under a permutation; 0 is the observed one. Paraphrases follow sources."""
        if permutation == 0:
            return self.scores
        originals = np.flatnonzero(~self.augmented)
        key = streams.stream(*self.identity, "scores", permutation)
        scores = self.scores.copy()
        scores[originals] = self.scores[originals[streams.permutation(key, len(originals))]]
        return scores[self.origin]

    def assured_tokens(self, lengths: np.ndarray) -> int:
        """The tokens that every score would have under any permutation."""
        originals = ~self.augmented
        families = np.bincount(self.origin, lengths, len(lengths))[originals]
        smallest = np.unique(self.scores[originals], return_counts=True)[1].min()
        return int(np.sort(families)[:smallest].sum())


def draw(
    pool: Segments,
    responses: Responses,
    method: Method,
    control: str,
    seed: int,
    permutation: int = 0,
) -> list[Network | str]:
    """One sample for each of the stimulus's scores, in rising order of score."""
    count = len(responses.scores)
    priority = streams.numbers(streams.stream(*responses.identity, control, seed), count)
    order = np.lexsort((priority, responses.augmented))
    scores = responses.shuffled(permutation)[order]
    keys = None
    if control == "spatial":
        keys = streams.numbers(streams.stream(*responses.identity, "dimensions", seed), count)
    groups = [order[scores == level] for level in responses.levels]
    if method.length == "searched":
        return [choose([Search(pool, group, method, keys)])[0] for group in groups]
    # A limit that the scores cannot move, or long and short responses would differ by it.
    limit = max(responses.assured_tokens(pool.lengths), min(method.budgets))
    method = replace(method, budgets=tuple(b for b in method.budgets if b <= limit))
    return choose([Search(pool, group, method, keys) for group in groups])
