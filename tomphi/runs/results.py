"""The results of a run of any kind: its tables, and what its study says and draws from them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.runs.answer import Answer
from tomphi.runs.outputs import saving_outside
from tomphi.runs.protocol import Study
from tomphi.runs.tables import Tables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from tomphi.reporting.page import Drawing


class Results:
    """A run's merged results, as `tomphi.run` and `tomphi.load_results` give them.

    Each table is an attribute, such as `results.samples`, and printing gives the answer.

    Attributes:
        folder: the run folder.
        provenance: the settings, and the hashes or versions of the inputs, models and packages.
        missing: the shards that a partial result lacks; otherwise it is empty.
        notices: what has changed since the run was computed.
    """

    def __init__(self, study: Study[Any, Any], tables: Tables) -> None:
        self._study = study
        self._tables = tables
        self.folder = tables.folder
        self.provenance = tables.provenance
        self.missing = tables.missing
        self.notices = tables.notices

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        """Every table that the study's data allow, by name."""
        return self._tables.frames

    @property
    def answer(self) -> Answer:
        """What the study found, in 80 words at most. `answer.found` is its main test's verdict."""
        answer = self._study.answer(self._tables)
        return replace(answer, warnings=[*self._tables.cautions, *answer.warnings])

    def sentences(self) -> list[str]:
        """What the tables say."""
        return self._study.findings(self._tables)

    @property
    def findings(self) -> list[str]:
        """All that the answer rests on, a sentence each."""
        return [*self._tables.cautions, *self.sentences()]

    @property
    def methods(self) -> str:
        """A methods paragraph with this run's settings, counts and versions, and its references."""
        return self._tables.after_cautions(self._study.methods(self._tables))

    def without_baselines(self) -> "Results":
        """The same for the models themselves. Rows keep their numbers, and arrays their rows."""
        tables = self._tables.without_baselines()
        return self if tables is self._tables else Results(self._study, tables)

    def sample(self, row: int | None = None, **columns: object) -> Any:
        """One sample of a Φ study whole: by its row of `samples`, or by values that only it has."""
        return self._study.sample(self._tables, row, columns)

    def states(
        self, row: int | Iterable[int], layer: int | None = None, model: str | None = None
    ) -> Any:
        """The states of a row of a Φ study's `responses`, (tokens, dimensions); of rows, a list.

        `layer` and `model` may be left out where the study has only one.
        """
        if isinstance(row, Iterable):
            return self._study.states(self._tables, list(row), layer, model)
        return self._study.states(self._tables, [row], layer, model)[0]

    def _drawings(self, case: int | None) -> "dict[str, Drawing]":
        if case is None:
            return self._study.figures(self._tables)
        return self._study.case_figures(self._tables, case)

    def figure_names(self, case: int | None = None) -> list[str]:
        """The names of the report's figures or, in a Φ study, of those of one `case`."""
        return list(self._drawings(case))

    def figure(
        self,
        name: str,
        case: int | None = None,
        width: str | float = "double",
        labels: Mapping[str, str] | None = None,
    ) -> "Figure":
        """A figure of the report, by its name or the end of it, as a matplotlib figure.

        `width` is "single", "double" or millimetres. `labels` maps its texts to your own.
        """
        from tomphi.reporting import publishing

        drawings = self._drawings(case)
        return publishing.draw(drawings[publishing.find(drawings, name)], width, labels)

    def save_figure(
        self,
        name: str,
        out: str | PathLike[str] = ".",
        format: str | None = None,
        case: int | None = None,
        width: str | float = "double",
        labels: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> Path:
        """Save it as PDF, SVG or PNG: as the file `out` or, in that folder, under its own name.

        Only a figure that this run saved, and that is unedited, is replaced without `force`.
        """
        from tomphi.reporting import publishing

        drawings = self._drawings(case)
        name = publishing.find(drawings, name)
        path = publishing.target(Path(out), name, format)
        with saving_outside(self.folder, path, force):
            publishing.save(publishing.draw(drawings[name], width, labels), path)
        return path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "tables":
            raise AttributeError(name)
        if hasattr(self._tables, name):
            return getattr(self._tables, name)
        if name not in self.tables:
            raise AttributeError(f"there is no {name!r}; the tables are {', '.join(self.tables)}")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        data = set(dir(self._tables)) - set(dir(Tables))
        return sorted({*super().__dir__(), *self.tables, *data})

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables.items())
        answer = self.answer
        return "\n".join([f"Results in {self.folder}: {sizes}", answer.text, *answer.warnings])
