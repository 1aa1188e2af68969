"""What Φ adds: whether it differs beyond the baseline with no model, and simpler measures."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from tomphi.measures.catalog import REPETITION, TDMI
from tomphi.settings.models import NO_MODEL
from tomphi.stats import calibration, departures
from tomphi.studies.phi import baselines
from tomphi.studies.phi.analysis.labelled import LabelledCase
from tomphi.studies.phi.settings import PhiStudy

SIMPLER = (REPETITION, TDMI)
RIVALS = (NO_MODEL, *(measure.name for measure in SIMPLER))


class Rivals:
    """Give it each case with `add`, in the order of calibrated.csv, and then take its columns."""

    def __init__(self, study: PhiStudy) -> None:
        self._simpler = [measure.name for measure in SIMPLER if measure in study.tested]
        self._study = study
        self._cases: list[tuple[tuple[Any, ...], dict[str, np.ndarray]]] = []
        self._main: dict[tuple[Any, ...], np.ndarray] = {}

    def add(self, key: tuple[Any, ...], case: LabelledCase) -> None:
        """`key` has the values of `cases.CASE`, but for the version."""
        if self._simpler or NO_MODEL in self._study.baselines:
            simpler = {name: case.departures(name) for name in self._simpler}
            for version, column in case.main.items():
                self._cases.append(((*key, version), simpler))
                self._main[*key, version] = case.departures(column)

    def _sizes(self, key: tuple[Any, ...], rivals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        model, _, *setting = key
        if without := self._study.without_model(model):
            rivals = {NO_MODEL: self._main[without, 0, *setting], **rivals}
        return departures.beyond_each(self._main[key], rivals)

    def columns(self, calibrated: pd.DataFrame) -> pd.DataFrame:
        """Family-wise p beyond each rival. `p_beyond` must pass those, and all rivals at once."""
        sizes: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
        for row, (key, simpler) in enumerate(self._cases):
            for name, size in self._sizes(key, simpler).items():
                sizes[name][row] = size
        p = pd.DataFrame(np.nan, calibrated.index, list(sizes))
        for name, by_row in sizes.items():
            for family in baselines.families(calibrated):
                if rows := [row for row in by_row if family[row]]:
                    family_sizes = np.array([by_row[row] for row in rows])
                    p.loc[rows, name] = calibration.upper_tail(family_sizes)[1]
        each = p[[name for name in RIVALS if name in p]].add_prefix("p_beyond_")
        return each.assign(p_beyond=p.max(axis=1)) if sizes else each
