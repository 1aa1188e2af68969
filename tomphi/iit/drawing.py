"""The figure of a structure."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tomphi.iit.distinctions import Distinction

_COLOURS = {"Mechanism": "#333333", "Cause": "#D55E00", "Effect": "#009E73"}
_BARS = "#0072B2"
Row = tuple[tuple[int, ...], tuple[int, ...] | None]  # some nodes, and their state if they have one


def draw(
    distinctions: list[Distinction],
    *,
    labels: dict[int, str],
    relation_phi: dict[int, float],
    purviews_have_states: bool,
    title: str,
    headline: str,
    caption: str,
) -> Figure:
    """Return a figure with a row a distinction: dots for its three sets of nodes, and a bar for φ.

    Args:
        labels: the name of each of the system's nodes, by its index in the network.
        relation_phi: the relations' Σφ at each degree. If there are any, they get a panel.
        purviews_have_states: false in IIT 3.0, whose purviews are drawn as squares.
        title, headline: the two lines above the figure, of which the first is wrapped.
        caption: the label beside the rows.
    """
    heights = [0.24 * max(len(distinctions), 3) + 0.2]
    if relation_phi:
        heights.append(1.4)
    dots_width = max(0.26 * len(labels), 0.9)
    size = max(3 * dots_width + 3, 6), sum(heights) + 1.2 + 0.6 * len(heights)
    figure = Figure(size, layout="constrained")
    grid = figure.add_gridspec(
        len(heights), 4, width_ratios=[dots_width] * 3 + [2.4], height_ratios=heights
    )
    panels = [figure.add_subplot(grid[0, column]) for column in range(4)]
    mechanisms, causes, effects, bars = panels
    _dots(mechanisms, labels, "Mechanism", [(d.mechanism, d.state) for d in distinctions])
    _dots(causes, labels, "Cause", [(d.cause.nodes, d.cause.state) for d in distinctions])
    _dots(effects, labels, "Effect", [(d.effect.nodes, d.effect.state) for d in distinctions])
    bars.barh(range(len(distinctions)), [d.phi for d in distinctions], height=0.6, color=_BARS)
    bars.set_title("Irreducibility, φ", size=10)
    bars.set_xlim(left=0)
    for panel in panels:
        panel.set(ylim=(max(len(distinctions), 1) - 0.5, -0.5), yticks=[])
        panel.spines[["top", "right", "left"]].set_visible(False)
        for row in range(0, len(distinctions), 2):
            panel.axhspan(row - 0.5, row + 0.5, color="#f0f0f0", linewidth=0, zorder=0)
    mechanisms.set_ylabel(caption)

    if relation_phi:
        below = figure.add_subplot(grid[1, :])
        below.bar(list(relation_phi), list(relation_phi.values()), color=_BARS)
        below.set(
            xlabel="Degree: the number of distinctions that a relation binds",
            ylabel="Σφ of relations",
        )
        below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        below.spines[["top", "right"]].set_visible(False)
    keys = {"on": ("o", "k"), "off": ("o", "w")}
    if not purviews_have_states:
        keys["in the purview"] = ("s", "k")
    marks = [Line2D([], [], ls="", marker=m, mec="k", mfc=c, label=k) for k, (m, c) in keys.items()]
    figure.legend(handles=marks, loc="outside lower center", ncols=3, frameon=False)
    title = textwrap.fill(title, int(9 * figure.get_figwidth()))
    figure.suptitle(f"{title}\n{headline}", size=11, parse_math=False)
    return figure


def _dots(panel: Axes, labels: dict[int, str], name: str, rows: list[Row]) -> None:
    system = list(labels)
    colour = _COLOURS[name]
    for row, (nodes, state) in enumerate(rows):
        places = [system.index(node) for node in nodes]
        panel.plot([places[0], places[-1]], [row, row], color=colour, linewidth=1, zorder=1)
        fills = colour if state is None else [colour if value else "white" for value in state]
        marker = "s" if state is None else "o"
        panel.scatter(places, [row] * len(places), 50, fills, marker=marker, edgecolors=colour)
    names = list(labels.values())
    turn = 90 if max(map(len, names)) > 2 else 0
    panel.set_xticks(range(len(system)), names, rotation=turn, parse_math=False)
    panel.set_xlim(-0.6, len(system) - 0.4)
    panel.set_title(name, size=10, color=colour)
