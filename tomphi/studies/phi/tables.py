"""The merged tables of a Φ study, in memory. docs/reference/outputs.md describes their columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tomphi.runs.tables import Tables as BaseTables
from tomphi.studies.phi.settings import PhiStudy


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tables(BaseTables):
    """Without permutations, the tables and arrays of the shuffles are None."""

    samples: pd.DataFrame
    criteria: pd.DataFrame
    calibrated: pd.DataFrame | None = None  # in the order of `criteria`
    measures: pd.DataFrame | None = None  # also None in older results
    signal: pd.DataFrame | None = None  # the ladder
    comparisons: pd.DataFrame | None = None  # None with one model and no baseline
    pairs: pd.DataFrame | None = None  # None on the paper's scale
    responses: pd.DataFrame
    null_effect: np.ndarray | None = None  # (cases, 1 + permutations), the observed scores first
    null_size: np.ndarray | None = None  # the same, as p_familywise judges it; not in older results
    null_meets_criteria: np.ndarray | None = None  # (cases, permutations)
    array: Callable[..., np.ndarray]  # array(name, rows=None): a column of vectors or counts

    @cached_property
    def study(self) -> PhiStudy:
        """The run's settings. Keys that tomphi has gained since are at their defaults."""
        return PhiStudy.from_stored(self.provenance["study"], self.folder / "manifest.json")

    def networks(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """A sample's counts, (networks, states, states), and occupancy, (networks, states)."""
        counts, occupancy = self.array("counts", [row]), self.array("occupancy", [row])
        states = counts.shape[-1]
        return counts.reshape(-1, states, states), occupancy.reshape(-1, states)

    def without_baselines(self) -> Self:
        """The same for the models themselves. Rows keep their numbers, and arrays their rows."""
        models = self.provenance["models"]
        baselines = [label for label, model in models.items() if model.get("baseline")]
        if not self.samples["model"].isin(baselines).any():
            return self
        changes: dict[str, Any] = {}
        for name, table in self.frames.items():
            labels = table[["model", "other"]] if name == "comparisons" else table.filter(["model"])
            changes[name] = table[~labels.isin(baselines).any(axis=1)]
        if self.comparisons is not None and changes["comparisons"].empty:
            changes["comparisons"] = None
        for name in ("null_effect", "null_size", "null_meets_criteria"):
            if (by_case := getattr(self, name)) is not None:
                changes[name] = by_case[changes["criteria"].index]
        kept = changes["samples"].index.to_numpy()

        def array(name: str, rows: Any = None) -> np.ndarray:
            if name == "order" and rows is None:  # it has a row for each response of each sample
                owner = np.repeat(self.samples.index, self.samples["responses"].fillna(0))
                return np.asarray(self.array(name)[np.isin(owner, kept)])
            if rows is None:
                return self.array(name, kept)
            return self.array(name, kept[rows] if np.asarray(rows).dtype == bool else rows)

        return replace(self, array=array, **changes)
