"""The shell of report.html: one offline file, in which all of the user's text is escaped."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from tomphi import atomic
from tomphi.reporting.style import svg
from tomphi.stats.formats import number, p_value, percent, setting
from tomphi.tables.text import capitalized

Drawing = Callable[[], Figure]
PIXELS_AN_INCH = 96  # in CSS
MOST_BYTES = 200  # of a figure's name


@dataclass(frozen=True)
class Picture:
    """A figure as the templates' `figure` macro takes it. Its size is in pixels."""

    file: str
    content: bytes = b""
    width: int = 0
    height: int = 0
    panels: dict[str, Bbox] = field(default_factory=dict)  # by their labels, as shares of it

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.content).decode()


def _word(part: object) -> str:
    """Letters and digits of any script, which are safe in a file's name and in a command."""
    return re.sub(r"(?:[^\w.]|_)+", "_", str(part).lower()).strip("_.")[-32:] or "unnamed"


class Gallery:
    """Saves a report's figures in the `figures` of a folder."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self._folder, self._prefix = folder / "figures", prefix
        self._names: set[str] = set()

    def reserve(self, *name: object) -> str:
        """The next figure's stem. One that is not drawn takes it too, so that no other's moves."""
        stem = "-".join([self._prefix, *map(_word, name)])
        if len(encoded := stem.encode()) > MOST_BYTES:
            stem = (encoded[: MOST_BYTES - 40] + encoded[-40:]).decode(errors="ignore")
        stem += f"-{len(self._names)}" if stem in self._names else ""
        self._names.add(stem)
        return stem

    def add(self, figure: Figure | Drawing, *name: object) -> Picture:
        """A figure, or a function that draws it."""
        figure = figure() if callable(figure) else figure
        text, file = svg(figure), f"{self.reserve(*name)}.svg"
        atomic.write_text(self._folder / file, text)
        width, height = (round(PIXELS_AN_INCH * side) for side in figure.get_size_inches())
        panels = {str(axes.get_label()): axes.get_position() for axes in figure.axes}
        return Picture(file, text.encode(), width, height, panels)


class Catalog(Gallery):
    """Takes a report's figures under the same names, and draws none."""

    def __init__(self, prefix: str) -> None:
        super().__init__(Path(), prefix)
        self.drawings: dict[str, Drawing] = {}

    def add(self, figure: Figure | Drawing, *name: object) -> Picture:
        assert callable(figure)
        self.drawings[stem := self.reserve(*name)] = figure
        return Picture(f"{stem}.svg")


def sentence(text: str) -> Markup:
    """A message of the terminal, on a page: a whole sentence, with its `keys` set as code."""
    whole = str(escape(capitalized(text).removesuffix(".") + "."))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", whole))


def write_page(template: Path, path: Path, **context: Any) -> Path:
    """Fill a study's template, which extends one in reporting/templates, and write it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = number, p_value, percent, sentence, setting
    environment.filters |= {function.__name__: function for function in filters}
    atomic.write_text(path, environment.get_template(template.name).render(**context))
    return path
