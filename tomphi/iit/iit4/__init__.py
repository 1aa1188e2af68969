"""IIT 4.0 (Albantakis et al. 2023), with PyPhi's tie rules."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import Array, allocate, entry_kernel, int64
from tomphi.iit.iit4.mechanisms import analyse_mechanism
from tomphi.iit.iit4.structure import share_out, unfold
from tomphi.iit.iit4.system import specify_system, system_partitions
from tomphi.iit.iit4.workspace import WORKSPACE, log2
from tomphi.iit.result import PhiResult
from tomphi.iit.subsets import FIRST, SLOT, is_reachable, marginalise


def compute(tpms: NDArray[np.float64], wanted: NDArray[np.bool_]) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    result = PhiResult.blank(*wanted.shape)
    nodes = tpms.shape[-1]
    tables = system_partitions(nodes), _node_orders(nodes)
    workspace = allocate(WORKSPACE, 1)
    for index, tpm in enumerate(tpms):
        _analyse_network(workspace, *tables, tpm, wanted[index], *result.row(index))
    return result


@functools.cache
def _node_orders(nodes: int) -> NDArray[np.int64]:
    return np.array(list(itertools.permutations(range(nodes))))


@entry_kernel
def _analyse_network(
    workspace: Array,
    partitions: Array,
    orders: Array,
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
    for unit in range(2 * w.nodes):
        for slot in range(FIRST[size]):
            w.log_probability[unit, slot] = log2(w.probability[unit, slot])
    for slot in range(FIRST[size]):
        w.analysed[slot] = False
    for mechanism in range(size):
        w.has_unconstrained[mechanism] = False
    w.has_rank = False

    for state in range(size):
        if not (wanted[state] and is_reachable(tpm, state)):
            continue
        # A mechanism's result depends on its own nodes' state alone, so states share it.
        for mechanism in range(1, size):
            slot = int64(SLOT[mechanism, state])
            if not w.analysed[slot]:
                analyse_mechanism(w, slot)
            tied[state] |= w.tied[slot] != 0
        cause, effect, phi_s, states_tied = specify_system(w, partitions, orders, state)
        system_phi[state] = phi_s
        tied[state] |= states_tied
        phi[state] = unfold(w, state, cause, effect)
        share_out(w, by_mechanism[state], mechanism_phi[state])
