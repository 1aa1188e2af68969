"""IIT 3.0 (Oizumi et al. 2014), with PyPhi's rounding and tie rules.

A subsystem's background is held in its present state, for causes and effects alike.
"""

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import Array, allocate, entry_kernel, scratch, spend
from tomphi.iit.connections import Inputs, subsets_of
from tomphi.iit.iit3.concepts import find_concepts
from tomphi.iit.iit3.cuts import minimum_cut, share_out
from tomphi.iit.iit3.preference import preference
from tomphi.iit.iit3.rounding import MILLION
from tomphi.iit.iit3.workspace import CONCEPT, PROBLEM, WORKSPACE
from tomphi.iit.result import Details, PhiResult, Systems
from tomphi.iit.subsets import EFFECT, FIRST, SLOT, is_reachable, marginalise


def compute(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], inputs: Inputs = None
) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    return _run(tpms, wanted, preference(tpms.shape[-1], wanted.shape[1] - 1, inputs))[0]


def analyse(tpms: NDArray[np.float64], systems: Systems, inputs: Inputs) -> PhiResult:
    """A row for each of some systems of one size; NaN if its background rules out its state."""
    result = PhiResult.empty(systems.state.shape, 2**systems.size)
    for nodes in np.unique(systems.nodes).tolist():
        rows = np.flatnonzero(systems.nodes == nodes)
        own, wanted, places = _held(tpms, systems.network[rows], nodes, systems.state[rows])
        found = _run(own, wanted, preference(tpms.shape[-1], nodes, inputs))[0]
        result.put(rows, found.take(places))
    return result


def describe(
    tpm: NDArray[np.float64], nodes: int, state: int, inputs: Inputs
) -> tuple[PhiResult, Details]:
    """One system's values, and the concepts that the kernel leaves behind."""
    own, wanted, places = _held(tpm[None], np.array([0]), nodes, np.array([state]))
    result, concepts = _run(own, wanted, preference(tpm.shape[-1], nodes, inputs))
    result, (size, n) = result.take(places), own.shape[1:]
    mechanisms = np.flatnonzero(result.mechanism_phi[0] > 0)
    found = concepts[0, SLOT[mechanisms, places[1][0]]]
    on = found["on"][:, EFFECT, None, :n]
    effects = np.where(np.arange(size)[:, None] >> np.arange(n) & 1, on, 1 - on).prod(axis=-1)
    cut = scratch("iit3", WORKSPACE)[0]["cut"] if len(mechanisms) else 0
    return result, Details(
        mechanisms=mechanisms,
        purviews=found["purview"],
        phis=found["phis"] / MILLION,
        kept_inputs=np.where(cut >> np.arange(n) & 1, size - 1, size - 1 ^ cut) if cut else None,
        repertoires=np.stack([found["cause"][:, :size], effects], axis=1),
    )


def _held(
    tpms: NDArray[np.float64], networks: Array, nodes: int, states: Array
) -> tuple[NDArray[np.float64], NDArray[np.bool_], tuple[Array, Array]]:
    """A subsystem's TPM under each background that occurs, its wanted states, and each's place."""
    size, n = tpms.shape[1:]
    inside, columns = subsets_of(nodes), np.flatnonzero(nodes >> np.arange(n) & 1)
    backgrounds, which = np.unique(networks * size + (states & ~nodes), return_inverse=True)
    own = tpms.reshape(-1, n)[(backgrounds[:, None] | inside)[..., None], columns]
    wanted = np.zeros(own.shape[:2], dtype=bool)
    places = which, np.searchsorted(inside, states & nodes)
    wanted[places] = True
    return own, wanted, places


def _run(tpms: Array, wanted: Array, purviews: Array) -> tuple[PhiResult, Array]:
    """The result, and the last network's concepts."""
    result = PhiResult.blank(*wanted.shape)
    size, nodes = tpms.shape[1:]
    concepts = allocate(CONCEPT, size, 3**nodes)
    memory = scratch("iit3", WORKSPACE), concepts, allocate(PROBLEM, size)
    _analyse(*memory, purviews, tpms, wanted, *result.row(slice(None)))
    return result, concepts


@entry_kernel
def _analyse(
    workspace: Array,
    concepts: Array,
    problems: Array,
    purviews: Array,
    tpms: Array,
    wanted: Array,
    phi: Array,
    by_mechanism: Array,
    mechanism_phi: Array,
    system_phi: Array,
    tied: Array,
) -> None:
    w = workspace[0]
    _, size, w.nodes = tpms.shape
    w.spent = 0
    for direction in range(2):
        for mechanism in range(size):
            for rank in range(size):
                w.preference[direction, mechanism, rank] = purviews[direction, mechanism, rank]

    for network in range(len(tpms)):
        for slot in range(FIRST[size]):
            w.needed[slot] = False
        states = 0
        for state in range(size):
            if wanted[network, state] and is_reachable(tpms[network], state):
                states |= 1 << state
                for mechanism in range(size):
                    w.needed[SLOT[mechanism, state]] = True
        if not states:
            continue
        marginalise(tpms[network], w.probability)
        find_concepts(w, concepts)

        for state in range(size):
            if not states >> state & 1:
                continue
            spend(w, 1 << 4 * w.nodes)
            least, cut, is_tied = minimum_cut(w, concepts, problems, state)
            phi[network, state] = system_phi[network, state] = least / MILLION
            shares, own = by_mechanism[network, state], mechanism_phi[network, state]
            shares[0] = own[0] = 0.0
            for mechanism in range(1, size):
                slot = SLOT[mechanism, state]
                shares[mechanism], own[mechanism] = 0.0, concepts[0, slot].phi / MILLION
                is_tied |= concepts[0, slot].tied or concepts[cut, slot].tied
            tied[network, state] = is_tied
            if cut:
                share_out(w, problems[cut], least / MILLION, shares)
