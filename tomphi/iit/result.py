"""What an engine returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class PhiResult:
    """Φ of each state. Numbers are NaN where a state was not asked for or is unreachable.

    A mechanism's index is its bit mask over the nodes; index 0, the empty one, holds 0.
    """

    phi: NDArray[np.float64]
    """(..., states). IIT 3.0: Φ at the minimum cut. IIT 4.0: Σφ_d + Σφ_r."""
    by_mechanism: NDArray[np.float64]
    """(..., states, mechanisms). Each mechanism's share of Φ; a state's shares sum to it."""
    mechanism_phi: NDArray[np.float64]
    """(..., states, mechanisms). Each concept's or distinction's own φ; 0 for the others."""
    system_phi: NDArray[np.float64]
    """(..., states). The system's irreducibility: φ_s in IIT 4.0, Φ again in IIT 3.0."""
    tied: NDArray[np.bool_]
    """(..., states). Whether a tie rule chose a purview, specified state, partition or cut."""

    @classmethod
    def blank(cls, networks: int, states: int) -> "PhiResult":
        """A result with nothing computed yet."""
        return cls(
            phi=np.full((networks, states), np.nan),
            by_mechanism=np.full((networks, states, states), np.nan),
            mechanism_phi=np.full((networks, states, states), np.nan),
            system_phi=np.full((networks, states), np.nan),
            tied=np.zeros((networks, states), dtype=bool),
        )

    def row(self, network: int) -> tuple[NDArray[Any], ...]:
        """Views of one network's entries, in the order of the fields, for a kernel to fill."""
        return tuple(values[network] for values in vars(self).values())
