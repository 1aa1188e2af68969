"""Every column of a sample: the measures, and those that say how it was drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import Compute, columns_of
from tomphi.network.limits import REASONS
from tomphi.runs.protocol import Change
from tomphi.studies.phi.settings import Recipe

if TYPE_CHECKING:
    from tomphi.measures.networks import Networks
    from tomphi.network.binary import BinarySeries
    from tomphi.studies.phi.stages.samples.sample import Sample

Table = dict[str, np.ndarray]
NOT_COMPUTED = list(REASONS).index("not_computed")


@dataclass(frozen=True)
class Column:
    """It is computed from each valid sample on its own, or from the `Networks` of a batch.

    Those have a value for each network, and a sample takes their mean. A count is rounded.
    """

    name: str
    of_sample: "Callable[[Sample], ArrayLike] | None" = None
    of_networks: Compute | None = None
    dtype: type[np.generic] = np.float64
    shape: Callable[[int], tuple[int, ...]] = lambda nodes: ()  # an array stays in results.h5
    apart: bool = False  # an ensemble's has another axis, for its subnetworks
    ensemble: bool | None = None  # true if the ensemble alone has it, and false if it alone has not
    shuffled: bool = False  # kept for shuffled scores and halves too, because a test reads it
    since: int = 1  # the version of the Φ stage that added it; earlier shards are redone


def _by_state(nodes: int) -> tuple[int, ...]:
    return (2**nodes,)


def _independence_p(network: "BinarySeries") -> float:
    from tomphi.network import independence

    return independence.p_value(network.counts)


def _each(attribute: str, sample: "Sample") -> ArrayLike:
    return [getattr(network, attribute) for network in sample.networks]


COLUMNS = [
    Column("budget", lambda s: s.network.budget, dtype=np.int32),
    Column("tokens", lambda s: s.mean(lambda n: len(n.states)), dtype=np.int32, shuffled=True),
    Column("responses", lambda s: len(s.responses), dtype=np.int32),
    Column("response_length", lambda s: s.lengths.sum() / len(s.lengths), shuffled=True),
    Column("augmented_tokens", lambda s: s.augmented_tokens, dtype=np.int32),
    Column("markov_p", lambda s: s.network.tests.p, ensemble=False),
    Column("markov_rejected", lambda s: s.rejected(lambda n: n.tests.p), ensemble=True),
    Column("independence_d", lambda s: s.mean(lambda n: n.tests.d)),
    Column("independence_p", lambda s: _independence_p(s.network), ensemble=False, since=2),
    Column("independence_rejected", lambda s: s.rejected(_independence_p), ensemble=True),
    Column("visited_states", lambda s: s.mean(lambda n: (n.occupancy > 0).sum()), dtype=np.int32),
    Column(
        "unvisited_rows",
        lambda s: s.mean(lambda n: (~n.counts.any(axis=1)).sum()),
        dtype=np.int32,
    ),
    Column("occupancy", partial(_each, "occupancy"), dtype=np.uint32, shape=_by_state, apart=True),
    Column(
        "counts",
        partial(_each, "counts"),
        dtype=np.uint32,
        shape=lambda nodes: (2**nodes, 2**nodes),
        apart=True,
    ),
    Column(
        "dimensions",
        partial(_each, "dimensions"),
        dtype=np.int32,
        shape=lambda nodes: (nodes,),
        apart=True,
        ensemble=True,
    ),
    Column(
        "span_representation",
        lambda s: s.mean(lambda n: n.span_representation),
        shape=lambda nodes: (4 * nodes,),
        shuffled=True,
    ),
]


def changes(told: Sequence[Change] = ()) -> list[Change]:
    """One for each added column, unless its version is among those `told` already."""
    covered = {1, *(change.version for change in told)}
    added = [column for column in COLUMNS if column.since not in covered]
    return [Change(column.since, f"it now gives {column.name}") for column in added]


def _vector(version: str, networks: "Networks") -> ArrayLike:
    return networks.mean_phi(version).by_mechanism


def _tied_states(version: str, networks: "Networks") -> ArrayLike:
    return networks.mean_phi(version).tied


def chosen(recipe: Recipe, observed: bool) -> Iterator[Column]:
    """The columns of samples with the `observed` scores, or else of shuffles and halves."""
    for column in COLUMNS:
        if (observed or column.shuffled) and column.ensemble in (None, recipe.is_ensemble):
            yield column
    measures = recipe.stored if observed else recipe.tested
    for name, compute in columns_of(recipe, measures, details=observed).items():
        yield Column(name, of_networks=compute)
    for version in recipe.versions:
        tag = TAGS[version]
        yield Column(f"vector{tag}", of_networks=partial(_vector, version), shape=_by_state)
        if observed:
            tied = partial(_tied_states, version)
            yield Column(f"tied_states{tag}", of_networks=tied, dtype=np.int32)


def short_float(nodes: int) -> type[np.floating]:
    """For the vectors of shuffles, which are many. From seven nodes on, Φ can overflow float32."""
    return np.float32 if nodes < 7 else np.float64


def blank(shape: tuple[int, ...], recipe: Recipe, observed: bool) -> Table:
    """Samples in this `shape` that are not computed: NaN in every real number, and 0 in a count."""
    table: dict[str, Any] = {"reason": np.full(shape, NOT_COMPUTED, np.uint8)}
    for column in chosen(recipe, observed):
        inner = column.shape(recipe.nodes)
        if column.apart and recipe.is_ensemble:
            inner = (recipe.subnetworks, *inner)
        real = np.issubdtype(column.dtype, np.floating)
        dtype = short_float(recipe.nodes) if real and inner and not observed else column.dtype
        table[column.name] = np.full((*shape, *inner), np.nan if real else 0, dtype)
    return table


def row_bytes(recipe: Recipe, observed: bool) -> int:
    """What one sample's columns take."""
    return sum(values.nbytes for values in blank((1,), recipe, observed).values())
