"""The bridge's page: Φ and accuracy against depth, mental against control."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tomphi.iit.limits import TAGS
from tomphi.reporting.page import Gallery, write_page
from tomphi.reporting.style import GREY, styled
from tomphi.studies.mindreading.columns import TYPES
from tomphi.studies.mindreading.report.figures import accuracy_axis, level_axis, look

LINES: dict[bool, dict[str, Any]] = {
    True: {"linestyle": "-"},
    False: {"linestyle": ":", "markerfacecolor": "white"},
}


def figure(table: pd.DataFrame, digit: str) -> Figure:
    """One setting and one version of IIT."""
    version = next(version for version, tag in TAGS.items() if tag == digit)
    labels = {
        f"phi{digit}": f"Φ (IIT {version})",
        f"excess{digit}": "Φ above its surrogates",
        "tokens": "Tokens in the series",
    }
    measures = [name for name in labels if name in table]
    page = Figure(figsize=(2.8 * (1 + len(measures)), 3.3), layout="constrained")
    first, *others = page.subplots(1, 1 + len(measures), sharex=True)
    for (kind, consistent), rows in table.groupby(["question_type", "consistent"]):
        style = {**look(TYPES.index(kind)), **LINES[consistent], "markersize": 4}
        x = rows["question_level"] + 0.14 * (TYPES.index(kind) - 0.5) + 0.07 * (consistent - 0.5)
        if consistent:
            first.plot(x, rows["accuracy"], **style)
        for axes, name in zip(others, measures, strict=True):
            axes.errorbar(x, rows[name], rows[f"{name}_se"], elinewidth=0.8, **style)
    accuracy_axis(first)
    for axes, name in zip(others, measures, strict=True):
        axes.set_ylabel(labels[name])
    for axes in (first, *others):
        level_axis(axes)
    keys = [Line2D([], [], label=kind, **look(at)) for at, kind in enumerate(TYPES)]
    for consistent, word in [(True, "consistent option"), (False, "inconsistent option")]:
        keys.append(Line2D([], [], color=GREY, label=word, **LINES[consistent]))
    page.legend(handles=keys, loc="outside lower center", ncols=4)
    return page


def write_depth(
    table: pd.DataFrame,
    layers: list[int],
    partial: bool,
    folder: Path,
    notices: Sequence[str],
    remarks: Sequence[str],
) -> Path:
    gallery = Gallery(folder, "depth")
    with styled():
        views = [
            {
                "name": ", ".join(setting),
                "valid": int(rows["valid"].sum()),
                "samples": int(rows["samples"].sum()),
                "pictures": [
                    gallery.add(figure(rows, digit), *setting, f"iit{digit}")
                    for digit in TAGS.values()
                    if f"phi{digit}" in rows and rows["valid"].any()
                ],
            }
            for setting, rows in table.groupby(["model", "span", "attention", "control"])
        ]
    return write_page(
        Path(__file__).with_name("depth.html"),
        folder / "depth.html",
        views=views,
        layers=layers,
        partial=partial,
        notices=notices,
        remarks=remarks,
    )
