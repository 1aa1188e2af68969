"""What `series.phi` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tomphi import iit
from tomphi.measures.phi import States

FORMAT = 1


@dataclass(frozen=True)
class Integration:
    """One version of the theory. Its numbers are means over states, by their weights."""

    phi: float
    by_mechanism: np.ndarray  # indexed by the mechanism's bit mask; sums to `phi`
    system_phi: float
    states: States  # a `PhiResult` or a `ComplexResult`
    excess_phi: float | None = None
    phi_min: float = np.nan  # IIT 4.0: the mean of each state's least Φ over tied choices
    phi_max: float = np.nan
    phi_s_zero: float = np.nan  # the share of the time in which `system_phi` is 0


@dataclass(frozen=True)
class SeriesPhi:
    """What was measured. A test that the input does not allow is None."""

    form: str  # "series", "state-by-node", "state-by-state" or "transition counts"
    nodes: list[str]
    tpm: np.ndarray  # state-by-node
    weights: np.ndarray  # each state's share of the time
    versions: dict[str, Integration]
    notes: list[str]
    d: float | None = None  # percent distance from conditional independence; no test
    p: float | None = None  # of the Markov property
    assumptions_hold: bool | None = None  # p is over 0.05, and `independence_p` is not under it
    time_points: int | None = None
    span_representation: np.ndarray | None = None  # first, last, their product and difference
    independence_p: float | None = None  # of conditional independence
    system: str = "whole"
    cm: np.ndarray | None = None
    measures: dict[str, float] = field(default_factory=dict)  # of a series: all but Φ, by column
    rate: float | None = None  # time points a second, before any downsampling
    lag: int | None = None  # in time points, after it
    windows: pd.DataFrame | None = None  # a row for each: `start`, `seconds`, `phi3` and so on

    def structures(self, state: Any = None) -> list[iit.Structure]:
        """For each version the network or all its complexes, by default in the commonest state."""
        if state is None:
            reached = ~np.isnan(next(iter(self.versions.values())).states.phi)
            state = int(np.where(reached, self.weights, -1).argmax())
        named = self.nodes if len(set(self.nodes)) == len(self.nodes) else None
        each = [(self.tpm, state, version) for version in self.versions]
        if self.system == "whole":
            return [iit.structure(*one, cm=self.cm, labels=named) for one in each]
        return [found for one in each for found in iit.complexes(*one, cm=self.cm, labels=named)]

    def plain(self, structures: list[iit.Structure] | None = None) -> dict[str, Any]:
        """Values that JSON can hold; NaN becomes None."""
        versions = {
            version: {
                "phi": one.phi,
                "system_phi": one.system_phi,
                "excess_phi": one.excess_phi,
                "by_mechanism": one.by_mechanism,
                "by_state": one.states.phi,
                "tied": one.states.tied,
                "phi_min": one.phi_min,
                "phi_max": one.phi_max,
                "phi_s_zero": one.phi_s_zero,
                "system_phi_by_state": one.states.system_phi,
                "phi_min_by_state": one.states.phi_min,
                "phi_max_by_state": one.states.phi_max,
                "complex_by_state": getattr(one.states, "nodes", None),
            }
            for version, one in self.versions.items()
        }
        asked = (
            {"structures": [one.plain() for one in structures]} if structures is not None else {}
        )
        return {"format": FORMAT, **_plain({**vars(self), "versions": versions, **asked})}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("list"))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value
