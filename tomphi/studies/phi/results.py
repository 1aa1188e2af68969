"""The merged results of a Φ study, in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tomphi.runs import results

if TYPE_CHECKING:
    from tomphi.studies.phi.inspection import SampleView


@dataclass(frozen=True, eq=False, repr=False)
class Results(results.Results):
    samples: pd.DataFrame
    criteria: pd.DataFrame
    calibrated: pd.DataFrame | None  # in the order of `criteria`; None without permutations
    null_effect: np.ndarray | None  # (cases, 1 + permutations), the observed scores first
    null_meets_criteria: np.ndarray | None  # (cases, permutations)
    responses: pd.DataFrame
    array: Callable[..., np.ndarray]  # array(name, rows=None): a column of vectors or counts

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = {n: getattr(self, n) for n in ("samples", "criteria", "calibrated", "responses")}
        return {name: table for name, table in found.items() if table is not None}

    def sentences(self) -> list[str]:
        from tomphi.studies.phi.findings import findings

        return findings(self)

    def sample(self, row: int | None = None, **columns: object) -> "SampleView":
        """One sample whole, by its row of `samples`, or by values that only that row has."""
        from tomphi.studies.phi import inspection

        return inspection.view(self, inspection.find(self.samples, row, columns))
