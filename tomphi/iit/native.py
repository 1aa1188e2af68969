"""The native engines, by the name of their version. Each is compiled when it is first used."""

import numpy as np
from numpy.typing import NDArray

from tomphi.iit import iit3, iit4
from tomphi.iit.connections import Inputs
from tomphi.iit.limits import REVISED
from tomphi.iit.result import Details, PhiResult, Systems


def compute(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], version: str, inputs: Inputs = None
) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    if version == "3.0":
        return iit3.compute(tpms, wanted, inputs)
    return iit4.compute(tpms, wanted, inputs, version == REVISED)


def analyse(
    tpms: NDArray[np.float64], systems: Systems, version: str, inputs: Inputs, unfolded: bool = True
) -> PhiResult:
    """A row for each system, in a state that its network can reach. See each version's own."""
    if version == "3.0":
        return iit3.analyse(tpms, systems, inputs)
    return iit4.analyse(tpms, systems, inputs, version == REVISED, unfolded)


def describe(
    tpm: NDArray[np.float64], nodes: int, state: int, version: str, inputs: Inputs
) -> tuple[PhiResult, Details]:
    """The values of one system, and what they are made of."""
    if version == "3.0":
        return iit3.describe(tpm, nodes, state, inputs)
    return iit4.describe(tpm, nodes, state, inputs, version == REVISED)
