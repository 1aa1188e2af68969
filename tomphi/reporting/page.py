"""The shell of report.html: one offline file, in which all of the user's text is escaped."""

import base64
import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from tomphi import atomic
from tomphi.reporting.style import svg
from tomphi.stats.formats import number, p_value, percent, setting

Drawing = Callable[[], Figure]


@dataclass(frozen=True)
class Picture:
    """A figure as the templates' `figure` macro takes it."""

    file: str
    content: bytes

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.content).decode()

    @property
    def pixels(self) -> int:
        """Its width, as a browser takes it."""
        found = re.search(rb'width="([\d.]+)pt"', self.content)
        return round(float(found[1]) * 96 / 72) if found else 0

    @property
    def packed(self) -> str:
        return base64.b64encode(gzip.compress(self.content, 6, mtime=0)).decode()


class Gallery:
    """Saves a report's figures in the `figures` of a folder."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self._folder, self._prefix = folder / "figures", prefix
        self._names: set[str] = set()

    def reserve(self, *name: object) -> str:
        """The next figure's stem. One that is not drawn takes it too, so that no other's moves."""
        words = [re.sub(r"[^a-z0-9.]+", "_", str(part).lower()).strip("_.")[-32:] for part in name]
        stem = "-".join([self._prefix, *words])
        stem = stem if len(stem) <= 200 else stem[:160] + stem[-40:]
        stem += f"-{len(self._names)}" if stem in self._names else ""
        self._names.add(stem)
        return stem

    def add(self, figure: Figure | Drawing, *name: object) -> Picture:
        """A figure, or a function that draws it."""
        figure = figure() if callable(figure) else figure
        text, file = svg(figure), f"{self.reserve(*name)}.svg"
        atomic.write_text(self._folder / file, text)
        return Picture(file, text.encode())


class Catalog(Gallery):
    """Takes a report's figures under the same names, and draws none."""

    def __init__(self, prefix: str) -> None:
        super().__init__(Path(), prefix)
        self.drawings: dict[str, Drawing] = {}

    def add(self, figure: Figure | Drawing, *name: object) -> Picture:
        assert callable(figure)
        self.drawings[stem := self.reserve(*name)] = figure
        return Picture(f"{stem}.svg", b"")


def write_page(template: Path, path: Path, **context: Any) -> Path:
    """Fill a study's template, which extends reporting/templates/base.html, and write it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {one.__name__: one for one in (number, p_value, percent, setting)}
    atomic.write_text(path, environment.get_template(template.name).render(**context))
    return path
