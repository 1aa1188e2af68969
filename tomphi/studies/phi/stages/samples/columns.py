"""Every column of a sample. A line here is computed, stored, merged and written to samples.csv."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tomphi.iit.limits import REVISED, TAGS
from tomphi.network.method import REASONS
from tomphi.runs.protocol import Change
from tomphi.studies.phi.stages.grid import Recipe

if TYPE_CHECKING:
    from tomphi.studies.phi.stages.samples.compute import Integrated, Sample

Table = dict[str, np.ndarray]
NOT_COMPUTED = list(REASONS).index("not_computed")


@dataclass(frozen=True)
class Column:
    """`measure` takes one valid `Sample`. If the name has "{}", for the tag of a version of IIT,
    `integrate` takes a batch of them as `Integrated` instead.
    """

    name: str
    measure: "Callable[[Sample], ArrayLike] | None" = None
    integrate: "Callable[[Integrated], ArrayLike] | None" = None
    dtype: type[np.generic] = np.float64
    shape: Callable[[int], tuple[int, ...]] = lambda nodes: ()  # an array stays in results.h5
    shuffled: bool = False  # kept for shuffled scores and halves too, because a test reads it
    when: Callable[[Recipe, str], bool] = lambda recipe, version: True
    since: int = 1  # the version of the Φ stage that added it; earlier shards are redone


def _states(nodes: int) -> tuple[int, ...]:
    return (2**nodes,)


def _iit4(recipe: Recipe, version: str) -> bool:
    return version != "3.0"


COLUMNS = [
    Column("budget", lambda s: s.network.budget, dtype=np.int32),
    Column("tokens", lambda s: len(s.network.states), dtype=np.int32, shuffled=True),
    Column("responses", lambda s: len(s.lengths), dtype=np.int32),
    Column("response_length", lambda s: s.lengths.sum() / len(s.lengths), shuffled=True),
    Column("augmented_tokens", lambda s: s.augmented.sum(), dtype=np.int32),
    Column("markov_p", lambda s: s.network.tests.p),
    Column("independence_d", lambda s: s.network.tests.d),
    Column("independence_p", lambda s: s.independence_p, since=2),
    Column("visited_states", lambda s: np.count_nonzero(s.occupancy), dtype=np.int32),
    Column("unvisited_rows", lambda s: (~s.network.counts.any(axis=1)).sum(), dtype=np.int32),
    Column("occupancy", lambda s: s.occupancy, dtype=np.uint32, shape=_states),
    Column("counts", lambda s: s.network.counts, dtype=np.uint32, shape=lambda n: 2 * _states(n)),
    Column(
        "span_representation",
        lambda s: s.network.span_representation,
        shape=lambda nodes: (4 * nodes,),
        shuffled=True,
    ),
    Column("phi{}", integrate=lambda i: i.mean.phi, shuffled=True),
    Column("vector{}", integrate=lambda i: i.mean.by_mechanism, shape=_states, shuffled=True),
    Column("tied_states{}", integrate=lambda i: i.mean.tied, dtype=np.int32),
    Column("phi_s", integrate=lambda i: i.mean.system_phi, when=lambda _, v: v == "4.0"),
    Column("phi_s_2026", integrate=lambda i: i.mean.system_phi, when=lambda _, v: v == REVISED),
    Column("phi_s_zero{}", integrate=lambda i: i.mean.phi_s_zero, when=_iit4, since=4),
    Column("phi_min{}", integrate=lambda i: i.mean.phi_min, when=_iit4, since=4),
    Column("phi_max{}", integrate=lambda i: i.mean.phi_max, when=_iit4, since=4),
    Column(
        "complex_nodes{}",
        integrate=lambda i: i.mean.nodes,
        when=lambda recipe, _: recipe.system == "complex",
    ),
    Column(
        "excess{}",
        integrate=lambda i: i.mean.phi - i.surrogate_phi(),
        when=lambda recipe, _: recipe.surrogates > 0,
    ),
]


def changes(told: Sequence[Change] = ()) -> list[Change]:
    """One for each added column, unless its version has a change already."""
    added = [one for one in COLUMNS if one.since not in {1, *(own.version for own in told)}]
    return [Change(one.since, f"it now gives {one.name.format('*')}") for one in added]


def chosen(recipe: Recipe, observed: bool) -> dict[str, tuple[Column, str]]:
    """A study's columns by their full names, each with its version of IIT."""
    return {
        column.name.format(TAGS[version]): (column, version)
        for column in COLUMNS
        for version in recipe.versions
        if (observed or column.shuffled) and column.when(recipe, version)
    }


def short_float(nodes: int) -> type[np.floating]:
    """For the vectors of shuffles, which are many. From seven nodes on, Φ can overflow float32."""
    return np.float32 if nodes < 7 else np.float64


def blank(shape: tuple[int, ...], recipe: Recipe, observed: bool) -> Table:
    """Samples that are not computed: NaN in every real number, and 0 in every count."""
    table: dict[str, Any] = {"reason": np.full(shape, NOT_COMPUTED, np.uint8)}
    for name, (column, _) in chosen(recipe, observed).items():
        own, real = column.shape(recipe.nodes), np.issubdtype(column.dtype, np.floating)
        dtype = short_float(recipe.nodes) if real and own and not observed else column.dtype
        table[name] = np.full((*shape, *own), np.nan if real else 0, dtype)
    return table


def row_bytes(recipe: Recipe, observed: bool) -> int:
    return sum(values.nbytes for values in blank((1,), recipe, observed).values())
