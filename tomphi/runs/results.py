"""What the results of every kind of study offer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.runs.outputs import saving_outside

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from tomphi.reporting.page import Drawing


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results(ABC):
    """A run's merged results. Each table is an attribute too, and printing gives the findings."""

    folder: Path
    provenance: dict[str, Any]  # JSON: the settings, input hashes, models and packages
    missing: str = ""  # the shards that a partial result lacks
    notices: list[str] = field(default_factory=list)  # of what has changed since it was computed

    @property
    @abstractmethod
    def tables(self) -> "dict[str, pd.DataFrame]":
        """Every table that the study's data allow, by name."""

    @abstractmethod
    def sentences(self) -> list[str]:
        """What the tables say."""

    @property
    def _cautions(self) -> list[str]:
        partial = [f"PARTIAL RESULT, without these shards: {self.missing}"] if self.missing else []
        return [*partial, *self.notices]

    @property
    def findings(self) -> list[str]:
        """What `tomphi run` prints, a sentence each."""
        return [*self._cautions, *self.sentences()]

    def _drawings(self) -> "dict[str, Drawing]":
        """The report's figures, by name."""
        return {}

    def _case_drawings(self, case: int) -> "dict[str, Drawing]":
        raise InputError("this kind of study numbers no cases; name the figure alone")

    def _catalog(self, case: int | None) -> "dict[str, Drawing]":
        return self._drawings() if case is None else self._case_drawings(case)

    def _methods(self) -> str:
        return ""

    @property
    def methods(self) -> str:
        """A methods paragraph with this run's settings, counts and versions, and its references."""
        return "\n\n".join([*self._cautions, self._methods()])

    def figure_names(self, case: int | None = None) -> list[str]:
        return list(self._catalog(case))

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

        drawings = self._catalog(case)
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

        drawings = self._catalog(case)
        path = publishing.target(Path(out), name := publishing.find(drawings, name), format)
        with saving_outside(self.folder, path, force):
            publishing.save(publishing.draw(drawings[name], width, labels), path)
        return path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "tables":
            raise AttributeError(name)
        if name not in self.tables:
            raise AttributeError(f"there is no {name!r}; the tables are {', '.join(self.tables)}")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.tables})

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables.items())
        return "\n".join([f"Results in {self.folder}: {sizes}", *self.findings])
