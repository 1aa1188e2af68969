"""One look for every figure: colour-blind safe, with users' names drawn as plain text."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette.
COLORS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"]
GREY = "#8a8a8a"
OPENING = 4.8, 3.0  # inches, of the figure that stands beside a report's answer

SETTINGS = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.use_mathtext": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "font.size": 9,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "svg.hashsalt": "tomphi",
    "text.parse_math": False,
}
IN_PRINT = {"font.size": 7.5, "axes.titlesize": 8}
_width: ContextVar[float | None] = ContextVar("width", default=None)
# matplotlib's settings are the process's, so two threads would restore each other's.
_drawing = threading.RLock()


@contextmanager
def styled(width: float | None = None) -> Iterator[None]:
    """Make and save figures inside this block. With a `width` in inches, they are for print."""
    before = _width.set(width)
    sheets: list[Any] = ["default", SETTINGS, IN_PRINT if width else {}]
    try:
        with _drawing, matplotlib.style.context(sheets), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the viewer's own fonts draw the text
            yield
    finally:
        _width.reset(before)


def print_width() -> float | None:
    return _width.get()


def panels(
    count: int,
    width: float,
    height: float,
    least: float = 2.2,
    across: int | None = None,
    **shared: Any,
) -> tuple[Figure, list[Axes]]:
    """Panels of this `height`, in rows of `across` at most, that fill the figure's width.

    In print it is the journal's, and a row holds fewer if each would have under `least` inches.
    """
    if given := print_width():
        width, height = given, height * (0.8 if given < width else 1)
    most = max(1, min(across or count, count, int(width / least)))
    down = -(-count // most)
    figure = Figure((width, down * height + 0.2), layout="constrained")
    grid = list(figure.subplots(down, -(-count // down), squeeze=False, **shared).flat)
    for axes in grid[count:]:
        axes.remove()
    return figure, grid[:count]


def size_to_fit(texts: Sequence[str], inches: float, most: float) -> float:
    """The size of font at which these texts can stand side by side."""
    longest = max(len(line) for text in texts for line in text.split("\n"))
    return min(most, 72 * inches / len(texts) / (0.6 * max(longest, 1)))


def shorten(name: object, limit: int = 40) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _rounded(path: re.Match[str]) -> str:
    """To a hundredth of a point, which takes a third off a report's size."""
    return re.sub(r"(\.\d\d)\d+ ", r"\1 ", path[0]).replace(" \n", " ")


def svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    text = re.sub(r"<path [^>]*", _rounded, buffer.getvalue())
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "\ufffd", text)  # not legal in XML
