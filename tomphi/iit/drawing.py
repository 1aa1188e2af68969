"""The figure of a structure."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tomphi.iit.connections import members
from tomphi.iit.structures import Structure

_COLOURS = {"Mechanism": "#333333", "Cause": "#D55E00", "Effect": "#009E73"}
_BARS = "#0072B2"
Row = tuple[tuple[int, ...], tuple[int, ...] | None]


def draw(structure: Structure) -> Figure:
    """A row a distinction, as dots for its three sets of nodes and a bar for its φ."""
    shown, degrees = structure.shown(), structure.relation_counts()
    heights = [0.24 * max(len(shown), 3) + 0.2, *[1.4] * (len(degrees) > 0)]
    dots = max(0.26 * structure.nodes.bit_count(), 0.9)
    figure = Figure(
        (max(3 * dots + 3, 6), sum(heights) + 1.2 + 0.6 * len(heights)), layout="constrained"
    )
    grid = figure.add_gridspec(
        len(heights), 4, width_ratios=[dots] * 3 + [2.4], height_ratios=heights
    )
    *panels, bars = axes = [figure.add_subplot(grid[0, column]) for column in range(4)]
    rows: list[list[Row]] = [
        [(d.mechanism, d.state) for d in shown],
        [(d.cause.nodes, d.cause.state) for d in shown],
        [(d.effect.nodes, d.effect.state) for d in shown],
    ]
    for panel, name, own in zip(panels, _COLOURS, rows, strict=True):
        _dots(panel, structure, name, own)
    bars.barh(range(len(shown)), [d.phi for d in shown], height=0.6, color=_BARS)
    bars.set_title("Irreducibility, φ", size=10)
    bars.set_xlim(left=0)
    for one in axes:
        one.set(ylim=(max(len(shown), 1) - 0.5, -0.5), yticks=[])
        one.spines[["top", "right", "left"]].set_visible(False)
        for row in range(0, len(shown), 2):
            one.axhspan(row - 0.5, row + 0.5, color="#f0f0f0", linewidth=0, zorder=0)
    total = len(structure.distinctions)
    some = f"The {len(shown)} strongest of " if len(shown) < total else ""
    panels[0].set_ylabel(f"{some}{total} {structure.noun}{'s' * (total != 1)}")

    if len(degrees):
        below = figure.add_subplot(grid[1, :])
        below.bar(degrees["degree"], degrees["phi"], color=_BARS)
        below.set(
            xlabel="Degree: the number of distinctions that a relation binds",
            ylabel="Σφ of relations",
        )
        below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        below.spines[["top", "right"]].set_visible(False)
    keys = {"on": ("o", "k"), "off": ("o", "w")}
    if structure.version == "3.0":
        keys["in the purview"] = ("s", "k")
    marks = [Line2D([], [], ls="", marker=m, mec="k", mfc=c, label=k) for k, (m, c) in keys.items()]
    figure.legend(handles=marks, loc="outside lower center", ncols=3, frameon=False)
    title = textwrap.fill(structure.title, int(9 * figure.get_figwidth()))
    figure.suptitle(f"{title}\n{structure.headline}", size=11, parse_math=False)
    return figure


def _dots(panel: Axes, structure: Structure, name: str, rows: list[Row]) -> None:
    system, colour = members(structure.nodes), _COLOURS[name]
    for row, (nodes, state) in enumerate(rows):
        places = [system.index(node) for node in nodes]
        panel.plot([places[0], places[-1]], [row, row], color=colour, linewidth=1, zorder=1)
        fills = colour if state is None else [colour if value else "white" for value in state]
        marker = "s" if state is None else "o"
        panel.scatter(places, [row] * len(places), 50, fills, marker=marker, edgecolors=colour)
    labels = [structure.labels[node] for node in system]
    turn = 90 if max(map(len, labels)) > 2 else 0
    panel.set_xticks(range(len(system)), labels, rotation=turn, parse_math=False)
    panel.set_xlim(-0.6, len(system) - 0.4)
    panel.set_title(name, size=10, color=colour)
