"""A report's figure, drawn again for a journal: at its width, with the researcher's own labels."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from tomphi import atomic
from tomphi.errors import InputError
from tomphi.reporting.legible import fault, texts
from tomphi.reporting.page import Drawing
from tomphi.reporting.style import styled, svg

WIDTHS_MM = {"single": 85, "double": 180}
LEAST_MM, MOST_MM, MM_AN_INCH = 50, 600, 25.4
FORMATS = ("pdf", "svg", "png")
DPI = 600
MOST_LISTED = 60
log = logging.getLogger("tomphi")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:MOST_LISTED])) + ", ..." * (len(names) > MOST_LISTED)


def find(drawings: Mapping[str, Drawing], name: str) -> str:
    """A figure's whole name, from that or from an end of it that no other has."""
    stem = name.removeprefix("figures/").removesuffix(".svg")
    found = [stem] if stem in drawings else [one for one in drawings if one.endswith(f"-{stem}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{len(found)} figures end in {name!r}; give a whole name, such as {found[0]!r}"
        )
    ends = list(dict.fromkeys(one.rpartition("-")[2] for one in drawings))
    raise InputError(f"there is no figure {name!r}; the names end in {_listed(ends) or 'nothing'}")


def _inches(width: str | float) -> float:
    try:
        mm = float(WIDTHS_MM.get(str(width), str(width).removesuffix("mm")))
    except ValueError:
        mm = 0
    if not LEAST_MM <= mm <= MOST_MM:
        raise InputError(
            f"a figure's width is single, double, or {LEAST_MM} to {MOST_MM} millimetres; "
            f"not {width!r}"
        )
    return mm / MM_AN_INCH


def _line(text: Text | str) -> str:
    return " ".join((text if isinstance(text, str) else text.get_text()).split())


def _relabel(figure: Figure, labels: Mapping[str, str]) -> None:
    own = {_line(str(old)): str(new) for old, new in labels.items()}
    there = dict.fromkeys(map(_line, texts(figure)))
    if unknown := [old for old in own if old not in there]:
        words = [text for text in there if any(map(str.isalpha, text))]
        raise InputError(f"the figure has no label {unknown[0]!r}; it has {_listed(words)}")
    # A tick's text is written anew at each drawing, so the axis itself must be told.
    ticks = []
    for axis in (one for axes in figure.axes for one in (axes.xaxis, axes.yaxis)):
        shown = axis.get_ticklabels()
        if any(_line(tick) in own for tick in shown):
            names = [own.get(_line(tick), tick.get_text()) for tick in shown]
            ticks.append((axis, axis.get_ticklocs(), names))
    for text in texts(figure):
        text.set_text(own.get(_line(text), text.get_text()))
    for axis, places, names in ticks:
        low, high = axis.get_view_interval()
        axis.set_ticks(places, names)
        axis.set_view_interval(low, high, ignore=True)


def _fit_legend(figure: Figure) -> None:
    """In as many columns as fit, above the axes, with more height for its rows."""
    old = figure.legends.pop()
    handles: list[Any] = old.legend_handles
    names = [one.get_text() for one in old.get_texts()]
    for columns in range(len(names), 0, -1):
        new = figure.legend(
            handles, names, loc="outside upper left", ncols=columns, columnspacing=1.2
        )
        if (box := new.get_window_extent()).x1 <= 0.99 * figure.bbox.width or columns == 1:
            break
        new.remove()
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi - 0.2)


def draw(drawing: Drawing, width: str | float, labels: Mapping[str, str] | None) -> Figure:
    with styled(_inches(width)):
        figure = drawing()
        _relabel(figure, labels or {})
        if figure.legends:
            _fit_legend(figure)
        figure.draw_without_rendering()  # ticks are made when first drawn, and keep this style
        if problem := fault(figure):
            log.warning(f"Warning: this figure {problem}; draw it wider, or shorten its labels")
    return figure


def target(path: Path, name: str, format: str | None) -> Path:
    """A file as it is named, or one in a folder, named for its figure."""
    suffix = path.suffix.lower().lstrip(".")
    if path.is_dir() or not suffix:
        path, suffix = path / f"{name}.{format or FORMATS[0]}", format or FORMATS[0]
    if suffix not in FORMATS or format not in (None, suffix):
        wanted = f".{format}" if format in FORMATS else ".pdf, .svg or .png"
        raise InputError(f"{path}: the file's name must end in {wanted}")
    return path


def save(figure: Figure, path: Path) -> None:
    """Text stays text, in fonts that a publisher can edit."""
    format = path.suffix.lower().lstrip(".")
    own: Any = {"pdf.fonttype": 42, "savefig.dpi": DPI}
    with styled(), matplotlib.rc_context(own), warnings.catch_warnings(record=True) as heard:
        if format == "svg":
            atomic.write_text(path, svg(figure))
            return
        warnings.filterwarnings("always", "Glyph")
        with atomic.replacing(path) as new:
            figure.savefig(new, format=format)
    if any("Glyph" in str(one.message) for one in heard):
        log.warning(f"Warning: {path}: the font lacks some letters; relabel them, or save as SVG")
