"""A system's cause-effect structure, as it is printed and tabulated. Nodes are the network's."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.iit.connections import members
from tomphi.iit.distinctions import Distinction, Purview
from tomphi.iit.relations import Relatum, by_degree, strongest

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAX_RELATIONS = 10_000
SHOWN = 32
"""The most distinctions that are printed or drawn: those of greatest φ."""


@dataclass(frozen=True, repr=False)
class Structure:
    """One system in one state. The numbers are those of a `PhiResult`."""

    version: str
    labels: tuple[str, ...]  # of all the network's nodes, as is `state`
    state: tuple[int, ...]
    nodes: int  # the system, as a bit mask
    phi: float
    system_phi: float
    phi_min: float
    phi_max: float
    tied: bool
    cause_state: tuple[int, ...] | None  # IIT 4.0: what the system specifies for its own nodes
    effect_state: tuple[int, ...] | None
    cut: tuple[tuple[int, int], ...] | None  # the minimum partition's links, (from, to)
    distinctions: tuple[Distinction, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each distinction or concept."""
        names = ["mechanism", "mechanism_state", "phi", "share"]
        names += [side + part for side in ("cause", "effect") for part in ("", "_state", "_phi")]
        rows = []
        for d in self.distinctions:
            rows.append([self.named(d.mechanism), _digits(d.state), d.phi, d.share])
            for side in (d.cause, d.effect):
                rows[-1] += [self.named(side.nodes), _digits(side.state), side.phi]
        return self._frame(rows, names)

    def relation_counts(self) -> "pd.DataFrame":
        """How many relations there are of each degree, and their Σφ_r. IIT 3.0 has none."""
        return self._frame(self._by_degree(), ["degree", "count", "phi"])

    def relations(self, limit: int = 100) -> "pd.DataFrame":
        """The relations of greatest φ_r, up to `limit` of them."""
        if not (isinstance(limit, int) and 0 <= limit <= MAX_RELATIONS):
            raise InputError(f"limit: expected 0 to {MAX_RELATIONS:,} relations, got {limit!r}")
        rows = []
        for phi, chosen, units in itertools.islice(strongest(self._relata()), limit):
            mechanisms = tuple(self.named(self.distinctions[one].mechanism) for one in chosen)
            overlap = self.named(*zip(*(divmod(unit, 2) for unit in members(units)), strict=True))
            rows.append((mechanisms, len(chosen), overlap, phi))
        return self._frame(rows, ["mechanisms", "degree", "overlap", "phi"])

    def figure(self) -> "Figure":
        """Each distinction's nodes, purviews and φ; and in IIT 4.0, the relations by degree."""
        from tomphi.iit.drawing import draw

        shown = self.shown()
        caption = _counted(len(self.distinctions), self.noun)
        if len(shown) < len(self.distinctions):
            caption = f"The {len(shown)} strongest of {caption}"
        return draw(
            shown,
            labels={node: self.labels[node] for node in members(self.nodes)},
            relation_phi={degree: phi for degree, _, phi in self._by_degree()},
            purviews_have_states=self.version != "3.0",
            title=self.title,
            headline=self.headline,
            caption=caption,
        )

    def plain(self) -> dict[str, Any]:
        """All of it as dictionaries, tuples and numbers."""
        names = ("degree", "count", "phi")
        counts = [dict(zip(names, row, strict=True)) for row in self._by_degree()]
        fields = asdict(self)
        for distinction in fields["distinctions"]:
            del distinction["version"]  # The structure gives it once.
        return {**fields, "relation_counts": counts}

    def named(self, nodes: Iterable[int], state: Iterable[int] | None = None) -> str:
        """As "A B", or with values as "A=1 B=0"."""
        if state is None:
            return " ".join(self.labels[node] for node in nodes)
        return " ".join(f"{self.labels[n]}={value}" for n, value in zip(nodes, state, strict=True))

    @property
    def title(self) -> str:
        system = members(self.nodes)
        return f"IIT {self.version}, {self.named(system, [self.state[node] for node in system])}"

    @property
    def headline(self) -> str:
        """Φ, with what a tie does to it, and φ_s."""
        tie = " (a tie rule was used)" if self.tied else ""
        if self.phi_max - self.phi_min > 1e-9 * self.phi_max:
            tie = f" (tied: from {self.phi_min:.6g} to {self.phi_max:.6g})"
        system = "" if self.version == "3.0" else f", φ_s = {self.system_phi:.6g}"
        return f"Φ = {self.phi:.6g}{tie}{system}"

    @property
    def noun(self) -> str:
        return "concept" if self.version == "3.0" else "distinction"

    def shown(self) -> list[Distinction]:
        first = sorted(self.distinctions, key=lambda d: -d.phi)[:SHOWN]
        return [d for d in self.distinctions if d in first]

    def __repr__(self) -> str:
        return "\n".join([self.title, self.headline, *self._system(), *self._table()])

    def _frame(self, rows: list[Any], columns: list[str]) -> "pd.DataFrame":
        import pandas as pd

        # pandas prints the name of the columns in the table's top left corner.
        return pd.DataFrame(rows, columns=pd.Index(columns, name=f"IIT {self.version}"))

    def _relata(self) -> list[Relatum]:
        return [
            Relatum(d.phi, _units(d.cause), _units(d.effect))
            for d in (() if self.version == "3.0" else self.distinctions)
        ]

    def _by_degree(self) -> list[tuple[int, int, float]]:
        return by_degree(self._relata())

    def _system(self) -> Iterator[str]:
        system = members(self.nodes)
        if others := [node for node in range(len(self.state)) if node not in system]:
            yield f"Background: {self.named(others, [self.state[node] for node in others])}"
        if self.cause_state and self.effect_state:
            yield f"Specified cause: {self.named(system, self.cause_state)}"
            yield f"Specified effect: {self.named(system, self.effect_state)}"
        losers: dict[tuple[int, ...], list[int]] = {}
        for node in system:
            losers.setdefault(tuple(a for a, b in self.cut or () if b == node), []).append(node)
        cuts = [f"{self.named(lost)} → {self.named(own)}" for lost, own in losers.items() if lost]
        yield "Minimum partition: " + (f"cuts {'; '.join(cuts)}" if cuts else "none")

    def _table(self) -> Iterator[str]:
        count, total = len(self.distinctions), sum(d.phi for d in self.distinctions)
        yield f"{_counted(count, self.noun)}, Σφ = {total:.6g}"
        rows = [("mechanism", "φ", "cause", "effect")] * bool(count) + [
            (
                self.named(d.mechanism, d.state),
                f"{d.phi:.6f}",
                self.named(d.cause.nodes, d.cause.state),
                self.named(d.effect.nodes, d.effect.state),
            )
            for d in self.shown()
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  " + "   ".join(map(str.ljust, row, widths)).rstrip()
        if count > SHOWN:
            yield f"  and {count - SHOWN} of smaller φ"
        if self.version != "3.0":
            degrees = self._by_degree()
            count, total = sum(row[1] for row in degrees), sum(row[2] for row in degrees)
            yield f"{count:,.12g} relation{'s' * (count != 1)}, Σφ_r = {total:.6g}"
            if degrees:
                first = ", ".join(f"{number:,} of {degree}" for degree, number, _ in degrees[:6])
                yield f"  by degree: {first}" + f", up to degree {degrees[-1][0]}" * (
                    len(degrees) > 6
                )


class Complexes(list[Structure]):
    """A list of one state's complexes, which prints its version of IIT even when it is empty."""

    def __init__(self, structures: Iterable[Structure], version: str) -> None:
        super().__init__(structures)
        self.version = version

    def __repr__(self) -> str:
        return super().__repr__() if self else f"[IIT {self.version}: no complex]"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _digits(state: tuple[int, ...] | None) -> str | None:
    return None if state is None else "".join(map(str, state))


def _units(purview: Purview) -> int:
    pairs = zip(purview.nodes, purview.state or (), strict=True)
    return sum(1 << 2 * node + value for node, value in pairs)
