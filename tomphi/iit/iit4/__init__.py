"""IIT 4.0 (Albantakis et al. 2023) and its 2026 formalism, with PyPhi's tie rules."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import entry_kernel, spend
from tomphi.iit.connections import Inputs, subsets_of
from tomphi.iit.iit4.background import load_system, packed
from tomphi.iit.iit4.mechanisms import analyse_mechanisms, ask_for
from tomphi.iit.iit4.structure import share_out, unfold
from tomphi.iit.iit4.system import (
    NO_PARTITION,
    specify_system,
    system_partitions,
)
from tomphi.iit.iit4.workspace import WORKSPACE
from tomphi.iit.memory import Array, opened, scratch
from tomphi.iit.result import Details, PhiResult, Systems
from tomphi.iit.subsets import CAUSE, EFFECT, SLOT, reachable


def compute(
    tpms: NDArray[np.float64],
    wanted: NDArray[np.bool_],
    inputs: Inputs = None,
    revised: bool = False,
) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    systems = Systems.whole(reachable(tpms, wanted))
    result = PhiResult.blank(*wanted.shape)
    flat = [values.reshape(wanted.size, *values.shape[2:]) for values in result.arrays().values()]
    rows = systems.network * wanted.shape[1] + systems.state
    _run(tpms, systems, inputs, revised, True, rows, flat)
    return result


def analyse(
    tpms: NDArray[np.float64],
    systems: Systems,
    inputs: Inputs,
    revised: bool = False,
    unfolded: bool = True,
) -> PhiResult:
    """A row for each of some systems of one size, in states that their networks can reach.

    `revised` is the 2026 formalism. Unless `unfolded`, only `system_phi` is filled, and the
    range is its own: from 0 where states tie in it, since the system may then specify nothing.
    """
    result = PhiResult.empty((len(systems.nodes),), 2**systems.size if unfolded else 0)
    rows = np.arange(len(systems.nodes))
    _run(tpms, systems, inputs, revised, unfolded, rows, list(result.arrays().values()))
    return result


def _run(
    tpms: Array,
    systems: Systems,
    inputs: Inputs,
    revised: bool,
    unfolded: bool,
    rows: Array,
    out: list[Array],
) -> None:
    """Write each system's values into its row of the result's arrays."""
    workspace = scratch("iit4", WORKSPACE)
    links = np.full(tpms.shape[-1], -1) if inputs is None else np.array(inputs)
    tables = system_partitions(systems.size), _node_orders(systems.size)
    asked = tpms, links, revised, unfolded, systems.network, systems.nodes, systems.state
    _analyse(workspace, *tables, *asked, rows, *out)


def describe(
    tpm: NDArray[np.float64], nodes: int, state: int, inputs: Inputs, revised: bool
) -> tuple[PhiResult, Details]:
    """One system's values, and the structure that the kernel leaves behind."""
    system = Systems.one(nodes, state)
    result = analyse(tpm[None], system, inputs, revised)
    w = scratch("iit4", WORKSPACE)[0]
    mechanisms, row = w["mechanism"][: w["distinctions"]].copy(), w["pair_partition"][0]
    return result, Details(
        mechanisms=mechanisms,
        purviews=w["purview"][: len(mechanisms)].copy(),
        phis=w["phi"][SLOT[mechanisms, np.searchsorted(subsets_of(nodes), state & nodes)]],
        kept_inputs=None if row == NO_PARTITION else system_partitions(system.size)[row, :-1],
        specified=w["pair"][0].copy(),
    )


@functools.cache
def _node_orders(nodes: int) -> NDArray[np.int64]:
    return np.array(list(itertools.permutations(range(nodes))))


@entry_kernel
def _analyse(
    workspace: Array,
    partitions: Array,
    orders: Array,
    tpms: Array,
    inputs: Array,
    revised: bool,
    unfolded: bool,
    networks: Array,
    nodes: Array,
    states: Array,
    rows: Array,
    phi: Array,
    by_mechanism: Array,
    mechanism_phi: Array,
    system_phi: Array,
    tied: Array,
    phi_min: Array,
    phi_max: Array,
) -> None:
    w = opened(workspace)
    w.nodes, w.revised, w.unfolded, w.spent = orders.shape[1], revised, unfolded, 0
    for job in range(len(states)):
        spend(w, 1000)
        # A mechanism's result depends on its own nodes' state alone, so states share it.
        if not (job and w.whole and networks[job] == networks[job - 1]):
            load_system(w, tpms[networks[job]], inputs, nodes[job], states[job])
            later = job
            while w.whole and unfolded and later < len(states) and networks[later] == networks[job]:
                ask_for(w, states[later])
                later += 1
        state, row = packed(states[job], nodes[job]), rows[job]
        w.least, w.greatest = np.inf, 0.0
        cause, effect, system_phi[row], tied[row] = specify_system(w, partitions, orders, state)
        if not unfolded:
            phi_min[row] = 0.0 if w.unsettled_phi else system_phi[row]
            phi_max[row] = w.unsettled_phi or system_phi[row]
            continue
        tied[row] |= analyse_mechanisms(w, state)
        for i in range(w.specifies[CAUSE]):
            for j in range(w.specifies[EFFECT]):
                other_cause, other_effect = w.specified[CAUSE, i], w.specified[EFFECT, j]
                if other_cause != cause or other_effect != effect:
                    unfold(w, state, other_cause, other_effect)
        phi[row] = unfold(w, state, cause, effect)
        phi_min[row], phi_max[row] = w.least, w.greatest
        w.pair[0, CAUSE], w.pair[0, EFFECT] = cause, effect
        share_out(w, by_mechanism[row], mechanism_phi[row])
