"""The shell of report.html: one offline file, in which all of the user's text is escaped."""

import base64
import gzip
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from tomphi import atomic
from tomphi.report.style import svg


@dataclass(frozen=True)
class Picture:
    """A figure as the templates' `figure` macro takes it."""

    file: str
    content: bytes

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.content).decode()

    @property
    def packed(self) -> str:
        return base64.b64encode(gzip.compress(self.content, 6, mtime=0)).decode()


class Gallery:
    """Saves a report's figures in the `figures` of a folder."""

    def __init__(self, run_folder: Path, prefix: str) -> None:
        self._folder, self._prefix = run_folder / "figures", prefix
        self._names: set[str] = set()

    def add(self, figure: Figure | str, *name: object) -> Picture:
        """A figure, or its SVG."""
        words = [re.sub(r"[^a-z0-9.]+", "_", str(part).lower()).strip("_.")[-32:] for part in name]
        stem = "-".join([self._prefix, *words])[:200]
        stem += f"-{len(self._names)}" if stem in self._names else ""
        self._names.add(stem)
        text = figure if isinstance(figure, str) else svg(figure)
        atomic.write_text(self._folder / f"{stem}.svg", text)
        return Picture(f"{stem}.svg", text.encode())


def number(value: Any, digits: int = 3) -> str:
    """A number for a table: a dash where there is none."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"


def write_page(template: Path, path: Path, **context: Any) -> Path:
    """Fill a study's template, which extends report/templates/base.html, and write it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    atomic.write_text(path, environment.get_template(template.name).render(**context))
    return path
