"""A run's merged tables: data and nothing else. Findings, methods and figures read them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tables:
    """What every kind of study has. Each kind adds a field for each of its tables."""

    folder: Path
    provenance: dict[str, Any]  # JSON: the settings, input hashes, models and packages
    missing: str = ""  # the shards that a partial result lacks
    notices: list[str] = field(default_factory=list)  # of what has changed since it was computed

    @property
    def frames(self) -> "dict[str, pd.DataFrame]":
        """Every table that the study's data allow, by name."""
        import pandas as pd

        return {name: value for name, value in vars(self).items() if type(value) is pd.DataFrame}

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before anything else."""
        if self.missing:
            return [f"PARTIAL RESULT, without these shards: {self.missing}", *self.notices]
        return self.notices

    def after_cautions(self, text: str) -> str:
        """A text that may be copied on its own, such as a methods paragraph."""
        return "\n\n".join([*self.cautions, text])

    def without_baselines(self) -> Self:
        """The same for the models themselves, in a study that gives them baselines."""
        return self
