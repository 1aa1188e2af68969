"""What the results of every kind of study offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results(ABC):
    """A run's merged results. Each table is an attribute too, and printing gives the findings."""

    folder: Path
    provenance: dict[str, Any]  # JSON: the settings, input hashes, models and packages
    missing: str = ""  # the shards that a partial result lacks
    notices: list[str] = field(default_factory=list)  # of corrections made since it was computed

    @property
    @abstractmethod
    def tables(self) -> "dict[str, pd.DataFrame]":
        """Every table that the study's data allow, by name."""

    @abstractmethod
    def sentences(self) -> list[str]:
        """What the tables say."""

    @property
    def findings(self) -> list[str]:
        """What `tomphi run` prints, a sentence each."""
        partial = [f"PARTIAL RESULT, without these shards: {self.missing}"] if self.missing else []
        return [*partial, *self.notices, *self.sentences()]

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
