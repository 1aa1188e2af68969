"""The merged results of a Φ study, in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Results:
    samples: pd.DataFrame
    criteria: pd.DataFrame
    calibrated: pd.DataFrame | None  # in the order of `criteria`; None without permutations
    null_effect: np.ndarray | None  # (cases, 1 + permutations), the observed scores first
    null_meets_criteria: np.ndarray | None  # (cases, permutations)
    responses: pd.DataFrame
    provenance: dict[str, Any]
    array: Callable[..., np.ndarray]  # array(name, rows=None): a column of vectors or counts
