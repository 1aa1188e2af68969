"""The merged results of a Φ study, in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tomphi.runs import results

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing
    from tomphi.studies.phi.followup.inspection import SampleView


@dataclass(frozen=True, eq=False, repr=False)
class Results(results.Results):
    samples: pd.DataFrame
    criteria: pd.DataFrame
    calibrated: pd.DataFrame | None  # in the order of `criteria`; None without permutations
    null_effect: np.ndarray | None  # (cases, 1 + permutations), the observed scores first
    null_meets_criteria: np.ndarray | None  # (cases, permutations)
    responses: pd.DataFrame
    array: Callable[..., np.ndarray]  # array(name, rows=None): a column of vectors or counts
    signal: pd.DataFrame | None = None  # the ladder; None without permutations
    comparisons: pd.DataFrame | None = None  # None with one model and no baseline
    pairs: pd.DataFrame | None = None  # None on the paper's scale

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        names = "samples", "criteria", "calibrated", "signal", "comparisons", "pairs", "responses"
        found = {name: getattr(self, name) for name in names}
        return {name: table for name, table in found.items() if table is not None}

    def sentences(self) -> list[str]:
        from tomphi.studies.phi.findings.summary import findings

        return findings(self)

    def _drawings(self) -> "dict[str, Drawing]":
        from tomphi.studies.phi.report.compose import drawings

        return drawings(self)

    def _case_drawings(self, case: int) -> "dict[str, Drawing]":
        from tomphi.studies.phi.report.compose import case_drawings

        return case_drawings(self, case)

    def _methods(self) -> str:
        from tomphi.studies.phi.findings.methods import paragraph

        return paragraph(self)

    def without_baselines(self) -> "Results":
        """The same for the models themselves. Rows keep their numbers, and arrays their rows."""
        labels = [name for name, one in self.provenance["models"].items() if one.get("baseline")]
        if not self.samples["model"].isin(labels).any():
            return self
        changes: dict[str, Any] = {}
        for name, table in self.tables.items():
            models = table[["model", "other"]] if name == "comparisons" else table.filter(["model"])
            changes[name] = table[~models.isin(labels).any(axis=1)]
        if self.comparisons is not None and changes["comparisons"].empty:
            changes["comparisons"] = None
        for name in ("null_effect", "null_meets_criteria") if self.calibrated is not None else ():
            changes[name] = getattr(self, name)[changes["criteria"].index]
        numbers = changes["samples"].index.to_numpy()

        def array(name: str, rows: Any = None) -> np.ndarray:
            if name == "order" and rows is None:  # it has a row for each response of each sample
                owner = np.repeat(self.samples.index, self.samples["responses"].fillna(0))
                return np.asarray(self.array(name)[np.isin(owner, numbers)])
            if rows is None:
                return self.array(name, numbers)
            return self.array(name, numbers[rows] if np.asarray(rows).dtype == bool else rows)

        return replace(self, array=array, **changes)

    def sample(self, row: int | None = None, **columns: object) -> "SampleView":
        """One sample whole, by its row of `samples`, or by values that only that row has."""
        from tomphi.studies.phi.followup import inspection

        return inspection.view(self, inspection.find(self.samples, row, columns))
