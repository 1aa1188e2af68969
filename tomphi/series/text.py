"""A result of `series.phi`, as the command prints it."""

import math
from collections.abc import Iterable, Iterator

from tomphi.iit import Structure
from tomphi.measures.catalog import MEASURES
from tomphi.series.labels import state_label
from tomphi.series.result import Integration, SeriesPhi
from tomphi.stats.formats import p_is
from tomphi.stats.limits import ALPHA
from tomphi.tables.text import capitalized


def lines(found: SeriesPhi, unfolded: list[Structure] | None = None) -> list[str]:
    return [*_tests(found), *_values(found), *_windows(found), *_structures(found, unfolded)]


def _windows(found: SeriesPhi) -> Iterator[str]:
    if found.windows is not None:
        yield from ("", "Mean Φ in each window, from its first time point:")
        table = found.windows.dropna(axis=1, how="all")
        yield from table.to_string(index=False, float_format="{:.6g}".format).splitlines()


def _structures(found: SeriesPhi, unfolded: list[Structure] | None) -> Iterator[str]:
    for version in found.versions if unfolded is not None else ():
        own = [one for one in unfolded or () if one.version == version]
        if not own:
            yield from ("", f"IIT {version}: this state has no complex.")
        for number, one in enumerate(own, 1):
            yield ""
            if found.system == "complex":
                yield f"Complex {number} of {len(own)}"
            yield from repr(one).splitlines()


def _tests(found: SeriesPhi) -> Iterator[str]:
    what = f"{found.time_points:,} time points" if found.time_points else f"A TPM ({found.form})"
    yield f"{what}, {len(found.nodes)} nodes: {', '.join(found.nodes)}"
    yield from (f"note: {note}" for note in found.notes)
    for name, p in (
        ("Markov property", found.p),
        ("Conditional independence", found.independence_p),
    ):
        if p is not None:
            verdict = f"{p_is(p)}, {'not rejected' if p > ALPHA else 'REJECTED'} at 0.05"
            yield f"{name}: {'not testable (no degrees of freedom)' if math.isnan(p) else verdict}"
    if found.d is not None:
        yield f"Distance from independence: d = {found.d:.3g} (a study ranks by it; it is no test)"
    if found.p is not None and not found.p > ALPHA:
        yield "A study would not use this series."


def _values(found: SeriesPhi) -> Iterator[str]:
    versions, size = list(found.versions.values()), len(found.nodes)
    mechanisms = [
        " + ".join(name for node, name in enumerate(found.nodes) if mask >> node & 1)
        for mask in range(2**size)
    ]
    width = max(len(mechanisms[-1]), 26)

    def row(label: str, cells: Iterable[str], end: str = "") -> str:
        line = f"{label:<{width}}" + "".join(f" {cell:>14}" for cell in cells)
        return (line + end).rstrip()

    yield ""
    yield row("", (f"IIT {version} " for version in found.versions))
    what = "Mean Φ" + " of the complex" * (found.system == "complex")
    tied = [bool(one.states.tied[found.weights > 0].any()) for one in versions]
    yield row(what, map(_number, (one.phi for one in versions), tied))
    if any(one.phi_max > one.phi_min for one in versions):
        yield row("  least, over ties", (_number(one.phi_min) for one in versions))
        yield row("  greatest", (_number(one.phi_max) for one in versions))
    for measure in MEASURES:
        columns = dict.fromkeys(map(measure.column, found.versions))
        if columns.keys() <= found.measures.keys():
            yield row(capitalized(measure.label), (_number(found.measures[c]) for c in columns))
    if set(found.versions) != {"3.0"}:
        shares = [f"{one.phi_s_zero:.0%} " * (v != "3.0") for v, one in found.versions.items()]
        yield row("Time with φ_s = 0", shares)
    yield from ("", "Each mechanism's share:")
    for mask in range(1, 2**size):
        yield row(mechanisms[mask], (_number(one.by_mechanism[mask]) for one in versions))
    if found.form != "series" or found.system == "complex":
        yield from ("", "Each state (its weight):")
        for state, weight in enumerate(found.weights):
            if weight or found.form != "series":
                label = f"{state_label(state, size)} ({weight:.3f})"
                cells = (_of_state(one, state) for one in versions)
                yield row(label, cells, _complexes(found, state, mechanisms))
    if any(one.states.tied.any() for one in versions):
        yield from ("", "* A rule chose between tied values; another choice may give another Φ.")


def _number(value: float | None, tied: bool = False) -> str:
    if value is None or math.isnan(value):
        return ""
    return f"{value:.6{'f' if abs(value) < 1e6 else 'e'}}{'*' if tied else ' '}"


def _of_state(one: Integration, state: int) -> str:
    return _number(one.states.phi[state], one.states.tied[state]) or "unreachable "


def _complexes(found: SeriesPhi, state: int, names: list[str]) -> str:
    """The nodes of each version's maximal complex, to end a state's row."""
    each = [one.states for one in found.versions.values()]
    masks = [one.nodes[state] for one in each if hasattr(one, "nodes")]
    if not masks or math.isnan(each[0].phi[state]):
        return ""
    return "   " + " | ".join(names[mask] or "none" for mask in masks)
