"""IIT 3.0 (Oizumi et al. 2014), with PyPhi's rounding and tie rules.

A subsystem's background is held in its present state, for causes and effects alike.
"""

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import bare_kernel, entry_kernel
from tomphi.iit.connections import Inputs, subsets_of
from tomphi.iit.iit3.concepts import find_concepts
from tomphi.iit.iit3.constellations import share_out
from tomphi.iit.iit3.cuts import minimum_cut
from tomphi.iit.iit3.preference import preference
from tomphi.iit.iit3.rounding import MILLION
from tomphi.iit.iit3.workspace import CAUSE_STATE, EFFECT_ON, WORKSPACE
from tomphi.iit.lanes import LANES
from tomphi.iit.memory import Array, Workspace, opened, scratch
from tomphi.iit.result import Details, PhiResult, Systems
from tomphi.iit.subsets import FIRST, SLOT, is_reachable, marginalise


def compute(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], inputs: Inputs = None
) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    return _run(tpms, wanted, preference(tpms.shape[-1], wanted.shape[1] - 1, inputs))


def analyse(tpms: NDArray[np.float64], systems: Systems, inputs: Inputs) -> PhiResult:
    """A row for each of some systems of one size; NaN if its background rules out its state."""
    result = PhiResult.empty(systems.state.shape, 2**systems.size)
    for nodes in np.unique(systems.nodes).tolist():
        rows = np.flatnonzero(systems.nodes == nodes)
        own, wanted, places = _held(tpms, systems.network[rows], nodes, systems.state[rows])
        found = _run(own, wanted, preference(tpms.shape[-1], nodes, inputs))
        result.put(rows, found.take(places))
    return result


def describe(
    tpm: NDArray[np.float64], nodes: int, state: int, inputs: Inputs
) -> tuple[PhiResult, Details]:
    """One system's values, and the concepts that the kernel leaves behind."""
    own, wanted, places = _held(tpm[None], np.array([0]), nodes, np.array([state]))
    result = _run(own, wanted, preference(tpm.shape[-1], nodes, inputs)).take(places)
    w, (size, n) = scratch("iit3", WORKSPACE)[0], own.shape[1:]
    mechanisms = np.flatnonzero(result.mechanism_phi[0] > 0)
    slots = SLOT[mechanisms, places[1][0]]
    uncut = {name: w[name][0, slots][..., 0] for name in ("concept", "purview", "phis")}
    on = uncut["concept"][:, None, EFFECT_ON : EFFECT_ON + n]
    effects = np.where(np.arange(size)[:, None] >> np.arange(n) & 1, on, 1 - on).prod(axis=-1)
    cut = w["cut"] if len(mechanisms) else 0
    return result, Details(
        mechanisms=mechanisms,
        purviews=uncut["purview"].astype(np.int64),
        phis=uncut["phis"] / MILLION,
        kept_inputs=np.where(cut >> np.arange(n) & 1, size - 1, size - 1 ^ cut) if cut else None,
        repertoires=np.stack(
            [uncut["concept"][:, CAUSE_STATE : CAUSE_STATE + size], effects], axis=1
        ),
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


def _run(tpms: Array, wanted: Array, purviews: Array) -> PhiResult:
    result, workspace = PhiResult.blank(*wanted.shape), scratch("iit3", WORKSPACE)
    size, workspace["nodes"] = tpms.shape[1:]
    workspace["preference"][0, :, :size, :size] = purviews
    _analyse(workspace, tpms, wanted, *list(result.arrays().values())[:5])
    return result


@entry_kernel
def _analyse(
    workspace: Array,
    tpms: Array,
    wanted: Array,
    phi: Array,
    by_mechanism: Array,
    mechanism_phi: Array,
    system_phi: Array,
    tied: Array,
) -> None:
    w = opened(workspace)
    w.spent = 0
    for network in range(len(tpms)):
        states = _load_network(w, tpms[network], wanted[network])
        for state in range(1 << w.nodes):
            if states >> state & 1:
                shares, own = by_mechanism[network, state], mechanism_phi[network, state]
                value, tied[network, state] = _analyse_state(w, state, shares, own)
                phi[network, state] = system_phi[network, state] = value


@bare_kernel
def _load_network(w: Workspace, tpm: Array, wanted: Array) -> int:
    """Find the concepts of the wanted states that can be reached, and give those as a mask."""
    size, states = 1 << w.nodes, 0
    for slot in range(FIRST[size]):
        w.needed[slot] = False
    for state in range(size):
        if wanted[state] and is_reachable(tpm, state):
            states |= 1 << state
            for mechanism in range(size):
                w.needed[SLOT[mechanism, state]] = True
    if states:
        marginalise(tpm, w.probability)
        find_concepts(w)
    return states


@bare_kernel
def _analyse_state(w: Workspace, state: int, shares: Array, own: Array) -> tuple[float, bool]:
    """Fill each mechanism's share and own φ. Give Φ, and whether a tie was broken."""
    least, cut, tied = minimum_cut(w, state)
    for mechanism in range(1 << w.nodes):
        slot = SLOT[mechanism, state]
        shares[mechanism], own[mechanism] = 0.0, w.phi[0, slot, 0] / MILLION
        tied |= (w.tied[0, slot] | w.tied[cut // LANES, slot] >> cut % LANES) & 1 != 0
    if cut:
        share_out(w, w.problem[cut], least / MILLION, shares)
    return least / MILLION, tied
