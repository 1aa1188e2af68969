"""IIT 3.0 (Oizumi et al. 2014), with PyPhi's rounding and tie rules."""

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.iit3.concepts import find_concept
from tomphi.iit.iit3.cuts import minimum_cut, share_out
from tomphi.iit.iit3.repertoires import apply_cut, record_concept
from tomphi.iit.iit3.workspace import CONCEPT, MILLION, UNKNOWN, WORKSPACE
from tomphi.iit.result import PhiResult
from tomphi.iit.subsets import (
    FIRST,
    SET,
    SLOT,
    Array,
    Workspace,
    bare_kernel,
    is_reachable,
    marginalise,
)


def compute(tpms: NDArray[np.float64], wanted: NDArray[np.bool_]) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    result = PhiResult.blank(*wanted.shape)
    size, nodes = tpms.shape[1:]
    memory = np.empty(1, WORKSPACE), np.zeros((size, 3**nodes), CONCEPT)
    for index, tpm in enumerate(tpms):
        _analyse_network(*memory, tpm, wanted[index], *result.row(index))
    return result


@bare_kernel(nogil=True)
def _analyse_network(
    workspace: Array,
    concepts: Array,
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
    marginalise(tpm, w.probability)
    for slot in range(FIRST[size]):
        w.needed[slot] = False
        for purview in range(size):
            w.intact_bound[0, slot, purview] = w.intact_bound[1, slot, purview] = UNKNOWN
    states = 0
    for state in range(size):
        if wanted[state] and is_reachable(tpm, state):
            states |= 1 << state
            for mechanism in range(size):
                w.needed[SLOT[mechanism, state]] = True
    if states:
        _find_concepts(w, concepts)

    for state in range(size):
        if not states >> state & 1:
            continue
        least, cut, tied[state] = minimum_cut(w, concepts, state)
        phi[state] = system_phi[state] = least / MILLION
        for mechanism in range(size):
            whole, broken = (
                concepts[0, SLOT[mechanism, state]],
                concepts[cut, SLOT[mechanism, state]],
            )
            by_mechanism[state, mechanism] = 0.0
            mechanism_phi[state, mechanism] = whole.phi / MILLION
            tied[state] |= (whole.phi > 0 and whole.tied > 0) or (
                broken.phi > 0 and broken.tied > 0
            )
        if cut:
            share_out(w, concepts, state, cut, phi[state], by_mechanism[state])


@bare_kernel
def _find_concepts(w: Workspace, concepts: Array) -> None:
    """A concept depends on its own nodes' state alone, so states share it, under each cut."""
    size = 1 << w.nodes
    for cut in range(size - 1):
        apply_cut(w, cut)
        if cut == 0:
            record_concept(w, concepts[0, 0], cut, cut, cut)
        for slot in range(1, FIRST[size]):
            # Only a cut through a mechanism can make a concept of it.
            split = SET[slot] & cut and SET[slot] & ~cut
            concepts[cut, slot].phi = 0.0
            if w.needed[slot] and (cut == 0 or split or concepts[0, slot].phi > 0):
                find_concept(w, concepts[cut, slot], slot, cut)
