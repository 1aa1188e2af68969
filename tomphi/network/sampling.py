"""The samples of one stimulus: which responses have which score, and the order of their draw."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from tomphi.network import pooled, readings, streams
from tomphi.network.ensemble import Ensemble, Subnetwork
from tomphi.network.limits import SHARED_TOKENS
from tomphi.network.memo import remembered
from tomphi.network.method import SamplingMethod
from tomphi.network.reduction import Reducer, Reduction, Sharing
from tomphi.network.scrambling import Shared
from tomphi.network.search import FreshSearch, Network, Search, choose
from tomphi.network.segments import Part, Segments
from tomphi.stats.labellings import ways_to_deal

Drawn = Sequence[Network | Subnetwork] | str  # a sample's networks, or the reason that it has none


def next_among(order: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each of the `members`, the place among them of the one whose score it takes.

    Everyone in a random `order` joins a ring, a new one at each number lower than all before it.
    That is a uniform permutation, and it stays one when the rings close up over the absent.
    """
    places = np.full(len(order), -1)
    places[members] = np.arange(len(members))
    present = places[order] >= 0
    seats, rings = places[order][present], np.minimum.accumulate(order)[present]
    firsts = np.flatnonzero(np.diff(rings, prepend=-1))
    following, found = np.roll(seats, -1), np.empty(len(members), int)
    following[np.roll(firsts, -1) - 1] = seats[firsts]
    found[seats] = following
    return found


@dataclass(frozen=True, eq=False)
class Responses:
    """One stimulus's responses. A paraphrase's `origin` is its source; an original's, itself."""

    identity: tuple[str, str]  # task and stimulus
    scores: np.ndarray
    origin: np.ndarray
    people: np.ndarray | None = None  # each one's author, if shuffles keep people together
    roster: int = 0  # the people of the whole study, who are numbered from 0
    from_end: bool = False  # see `Ensemble`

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
        return remembered(self, permutation, partial(self._shuffled, permutation))  # for each seed

    def _shuffled(self, permutation: int) -> np.ndarray:
        originals = np.flatnonzero(~self.augmented)
        if self.people is None:
            key = streams.stream(*self.identity, "scores", permutation)
            donors = streams.permutation(key, len(originals))
        else:
            order = streams.permutation(streams.stream("participants", permutation), self.roster)
            donors = next_among(order, self.people[originals])
        scores = self.scores.copy()
        scores[originals] = self.scores[originals[donors]]
        return scores[self.origin]

    def half(self, number: int) -> np.ndarray:
        """Halves 2k and 2k + 1 divide each score's originals at random. Paraphrases follow."""
        originals = np.flatnonzero(~self.augmented)
        key = streams.stream(*self.identity, "halves", number // 2)
        dealt = originals[
            np.lexsort((streams.numbers(key, len(originals)), self.scores[originals]))
        ]
        return np.flatnonzero(np.isin(self.origin, dealt[number % 2 :: 2]))

    def among(self, members: np.ndarray, name: str) -> "Responses":
        """Some of them, in rising order and with their sources. `name` gives them new draws."""
        identity = self.identity[0], f"{self.identity[1]}: {name}"
        origin = np.searchsorted(members, self.origin[members])
        return Responses(identity, self.scores[members], origin, from_end=self.from_end)

    @property
    def labellings(self) -> int:
        """In how many distinct ways the scores can be dealt to the originals."""
        sizes = np.unique(self.scores[~self.augmented], return_counts=True)[1].tolist()
        return ways_to_deal(sizes)

    def assured_tokens(self, lengths: np.ndarray) -> int:
        """The tokens that every score would have under any permutation."""
        originals = ~self.augmented
        families = np.bincount(self.origin, lengths, len(lengths))[originals]
        smallest = np.unique(self.scores[originals], return_counts=True)[1].min()
        return int(np.sort(families)[:smallest].sum())


def _sharing(
    pool: Segments,
    responses: Responses,
    method: SamplingMethod,
    order: np.ndarray,
    keys: np.ndarray,
) -> Sharing | None:
    """One seed's Gram matrix, of the responses that its shuffled scores are likely to draw."""
    ends = np.cumsum(pool.lengths[order])
    shares = np.unique(responses.scores, return_counts=True)[1] / len(order)
    reach = np.minimum(1.3 * (method.longest + 2 * ends[-1] / len(ends)) / shares, ends[-1])
    if method.draws == "fresh" and not method.pooling:
        reach = ends[-1:]
    if reach.min() > SHARED_TOKENS:
        return None
    members = order[ends <= reach[reach <= SHARED_TOKENS].max()]
    held = np.zeros(len(order), bool)
    held[members] = True

    def holding(drawn: np.ndarray) -> Shared | None:
        key = members.tobytes(), keys.tobytes()
        whole = held[drawn].all()
        return remembered(pool, key, lambda: Shared.of(pool, members, keys)) if whole else None

    return holding


def _dimension_keys(responses: Responses, control: str, seed: int) -> np.ndarray | None:
    """Under the spatial control, what permutes each response's dimensions."""
    if control != "spatial":
        return None
    stream = streams.stream(*responses.identity, "dimensions", seed)
    return np.asarray(streams.numbers(stream, len(responses.scores)))


def _order(responses: Responses, *identity: object) -> np.ndarray:
    """A random order, with the paraphrases last."""
    stream = streams.stream(*responses.identity, *identity)
    return np.lexsort((streams.numbers(stream, len(responses.scores)), responses.augmented))


def _draw_subnetworks(
    pool: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    permutation: int,
) -> Sequence[Drawn]:
    def ensemble() -> Ensemble:
        orders = [_order(responses, "subnetwork", seed, k) for k in range(method.subnetworks)]
        keys = _dimension_keys(responses, control, seed)
        return Ensemble(pool, method, seed, np.array(orders), keys, responses.from_end)

    levels = responses.levels
    if (pool.lengths - 1).clip(min=0).sum() <= method.nodes:
        return ["too_few_tokens"] * len(levels)
    has_collapsed = partial(readings.collapsed, pool, method.nodes)
    if remembered(pool, ("collapsed", method.nodes), has_collapsed):
        return ["collapsed"] * len(levels)
    key = responses.identity, control, seed, repr(method.changed())
    real, dealt = np.searchsorted(levels, [responses.scores, responses.shuffled(permutation)])
    return remembered(pool, key, ensemble).networks(real, dealt)


def draw_networks(
    pool: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    permutation: int = 0,
    kept: dict[Hashable, Reduction] | None = None,
) -> Sequence[Drawn]:
    """One sample for each of the stimulus's scores, in rising order of score.

    The shuffles of one seed share work, so draw them one after another. `kept` is a `Reducer`'s.
    """
    if method.method == "ensemble":
        return _draw_subnetworks(pool, responses, method, control, seed, permutation)
    networks = draw(pool, responses, method, control, seed, permutation, kept)
    return [network if isinstance(network, str) else [network] for network in networks]


def draw(
    pool: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    permutation: int = 0,
    kept: dict[Hashable, Reduction] | None = None,
) -> list[Network | str]:
    """The same for the methods whose sample is one network of principal components."""
    scores = responses.shuffled(permutation)
    keys = _dimension_keys(responses, control, seed)
    order = cache(partial(_order, responses, control, seed))  # of a budget, if it has its own
    sharing = None
    if keys is not None and (permutation or method.draws == "fresh"):
        sharing = _sharing(pool, responses, method, order(), keys)
    reducer = Reducer(pool, keys, sharing, kept)
    if method.pooling:
        groups = [order()[scores[order()] == level] for level in responses.levels]
        return pooled.networks(reducer, groups, method, method.pooling)

    def search(level: float, method: SamplingMethod) -> Search | FreshSearch:
        own = scores == level
        if method.draws == "prefix":
            return Search(pool, order()[own[order()]], method, keys, reducer)
        budgets = method.within(int(pool.lengths[own].sum()))
        orders = {budget: order(budget)[own[order(budget)]] for budget in budgets}
        return FreshSearch(pool, orders, method, keys, reducer)

    if method.length == "searched":
        return [choose([search(level, method)])[0] for level in responses.levels]
    # A limit that the scores cannot move, or long and short responses would differ by it.
    least = min(*method.budgets, method.min_tokens or method.budgets[0])
    budgets = method.within(max(responses.assured_tokens(pool.lengths), least))
    method = method.updated(budgets=budgets, min_tokens=None)
    return choose([search(level, method) for level in responses.levels])


def draw_half(
    pool: Segments, responses: Responses, method: SamplingMethod, control: str, seed: int, half: int
) -> Sequence[Drawn]:
    """`draw_networks` from half of each score's responses, as if the others were never given."""
    members = responses.half(half)
    chosen = responses.among(members, f"half {half}")
    by_level: dict[float, Drawn] = {}
    if len(members):
        samples = draw_networks(Part(pool, members), chosen, method, control, seed)
        for level, sample in zip(chosen.levels.tolist(), samples, strict=True):
            by_level[level] = sample
            if not isinstance(sample, str):
                by_level[level] = [replace(n, responses=members[n.responses]) for n in sample]
    return [by_level.get(level, "too_few_tokens") for level in responses.levels.tolist()]
