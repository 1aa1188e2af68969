"""IIT 3.0 (Oizumi et al. 2014), with PyPhi's rounding and tie rules."""

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import Array, allocate, entry_kernel
from tomphi.iit.iit3.concepts import find_concepts
from tomphi.iit.iit3.cuts import minimum_cut, share_out
from tomphi.iit.iit3.rounding import MILLION
from tomphi.iit.iit3.workspace import CONCEPT, PROBLEM, WORKSPACE
from tomphi.iit.result import PhiResult
from tomphi.iit.subsets import FIRST, SLOT, is_reachable, marginalise


def compute(tpms: NDArray[np.float64], wanted: NDArray[np.bool_]) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    result = PhiResult.blank(*wanted.shape)
    size, nodes = tpms.shape[1:]
    concepts = allocate(CONCEPT, size, 3**nodes)
    concepts["on"] = 0.0  # read even where there is no concept, times a φ of 0
    memory = allocate(WORKSPACE, 1), concepts, allocate(PROBLEM, size)
    for index, tpm in enumerate(tpms):
        _analyse_network(*memory, tpm, wanted[index], *result.row(index))
    return result


@entry_kernel
def _analyse_network(
    workspace: Array,
    concepts: Array,
    problems: Array,
    tpm: Array,
    wanted: Array,
    phi: Array,
    by_mechanism: Array,
    mechanism_phi: Array,
    system_phi: Array,
    tied: Array,
) -> None:
    w = workspace[0]
    size, w.nodes = tpm.shape
    for slot in range(FIRST[size]):
        w.needed[slot] = False
    states = 0
    for state in range(size):
        if wanted[state] and is_reachable(tpm, state):
            states |= 1 << state
            for mechanism in range(size):
                w.needed[SLOT[mechanism, state]] = True
    if not states:
        return
    marginalise(tpm, w.probability)
    find_concepts(w, concepts)

    for state in range(size):
        if not states >> state & 1:
            continue
        least, cut, tied[state] = minimum_cut(w, concepts, problems, state)
        phi[state] = system_phi[state] = least / MILLION
        by_mechanism[state, 0] = mechanism_phi[state, 0] = 0.0
        for mechanism in range(1, size):
            slot = SLOT[mechanism, state]
            by_mechanism[state, mechanism] = 0.0
            mechanism_phi[state, mechanism] = concepts[0, slot].phi / MILLION
            tied[state] |= concepts[0, slot].tied or concepts[cut, slot].tied
        if cut:
            share_out(w, problems[cut], phi[state], by_mechanism[state])
