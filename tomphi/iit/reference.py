"""The PyPhi back end: the reference that the native engine is checked against.

Φ, φ and φ_s are PyPhi's own numbers. PyPhi does not split Φ over mechanisms, so that is done
here from its concepts and distinctions, with none of the native engine's code.
"""

import contextlib
import importlib
import math
import os
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomphi.errors import InputError
from tomphi.iit.connections import Inputs, mask_of, members
from tomphi.iit.limits import MAX_NODES
from tomphi.iit.result import ComplexResult, PhiResult

PYPHI_VERSION = "2.0.0rc4"
_PRESETS = {"3.0": "iit3", "4.0": "iit4_2023", "4.0-2026": "iit4_2026"}


class StateResult(NamedTuple):
    """One state's entries of a `PhiResult`."""

    phi: float
    by_mechanism: NDArray[np.float64]
    mechanism_phi: NDArray[np.float64]
    system_phi: float
    tied: bool


def load_pyphi() -> ModuleType:
    """Import the pinned PyPhi, or say how to get it."""
    os.environ.setdefault("PYPHI_WELCOME_OFF", "1")
    advice = "install tomphi[pyphi] under Python 3.13 or later"
    try:
        pyphi = importlib.import_module("pyphi")
        importlib.import_module("ot")
    except ImportError as error:
        raise InputError(f"engine 'pyphi': {error}; {advice}") from error
    found = getattr(pyphi, "__version__", "an unknown version")
    if found != PYPHI_VERSION:
        raise InputError(f"engine 'pyphi': needs PyPhi {PYPHI_VERSION}, found {found}; {advice}")
    return pyphi


def compute(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], version: str, inputs: Inputs = None
) -> PhiResult:
    """Analyse the wanted states (networks, states) of `tpms` (networks, states, nodes)."""
    load_pyphi()
    result = PhiResult.blank(*wanted.shape)
    for network, state in np.argwhere(wanted):
        _store(result, (network, state), analyse(tpms[network], int(state), version, inputs))
    return result


def maximal(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], version: str, inputs: Inputs = None
) -> ComplexResult:
    """The same of each state's maximal complex. `tied` is that of the complex alone."""
    load_pyphi()
    size = wanted.shape[1]
    nodes = np.zeros(wanted.shape, np.int64)
    result = PhiResult.empty(wanted.shape, size if size <= 2 ** MAX_NODES["4.0"] else 0)
    for network, state in np.argwhere(wanted).tolist():
        found = complexes(tpms[network], state, version, inputs)
        if found:
            mask = nodes[network, state] = mask_of(found[0].node_indices)
            _store(result, (network, state), analyse(tpms[network], state, version, inputs, mask))
        elif found is not None:
            nothing = StateResult(0.0, np.zeros(size), np.zeros(size), 0.0, False)
            _store(result, (network, state), nothing)
    return ComplexResult.of(nodes, result)


def _store(result: PhiResult, place: tuple[int, int], found: StateResult | None) -> None:
    for name, value in found._asdict().items() if found else ():
        if (values := getattr(result, name)).size:
            values[place] = value


@contextlib.contextmanager
def system_of(
    tpm: NDArray[np.float64], state: int, version: str, inputs: Inputs = None, nodes: int = -1
) -> Iterator[Any]:
    """PyPhi's `System`, under a version's settings; None if it cannot reach the state."""
    pyphi, each = load_pyphi(), range(tpm.shape[1])
    cm = inputs and [[own >> sender & 1 for own in inputs] for sender in each]
    units, subset = tuple(state >> node & 1 for node in each), members(nodes & len(tpm) - 1)
    settings = {**getattr(pyphi, _PRESETS[version]), "progress_bars": False, "parallel": False}
    with pyphi.config.override(**settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*tied reading combinations")
        try:
            system = pyphi.System(pyphi.Substrate(tpm, cm), units, subset=subset)
        except pyphi.exceptions.StateUnreachableError:
            system = None
        yield system


def analyse(
    tpm: NDArray[np.float64], state: int, version: str, inputs: Inputs = None, nodes: int = -1
) -> StateResult | None:
    """Analyse one state of one network, or of the nodes in a mask; None if it cannot be reached."""
    with system_of(tpm, state, version, inputs, nodes) as system:
        return None if system is None else (_iit3 if version == "3.0" else _iit4)(system, len(tpm))


def complexes(
    tpm: NDArray[np.float64], state: int, version: str, inputs: Inputs = None
) -> tuple[Any, ...] | None:
    """PyPhi's complexes in one state; None if the network cannot reach it."""
    with system_of(tpm, state, version, inputs) as system:
        return None if system is None else system.substrate.complexes(system.state)


def _own_phi(distinctions: Any, size: int) -> NDArray[np.float64]:
    values = np.zeros(size)
    for distinction in distinctions:
        values[mask_of(distinction.mechanism)] = distinction.phi
    return values


def _iit3(system: Any, size: int) -> StateResult:
    from pyphi import numerics

    sia = system.sia()
    whole = list(sia.distinctions or system.distinctions())
    phi = float(sia.phi)
    shares = np.zeros(size)
    concepts, tied = whole, False
    if numerics.is_positive(phi):
        cut = list(sia.partitioned_distinctions)
        shares = _transport_shares(system, whole, cut, size)
        shares *= phi / shares.sum()
        concepts, tied = whole + cut, len(sia.ties) > 1
    else:
        phi = 0.0
    margins = (side.purview_margin for c in concepts for side in (c.cause, c.effect))
    tied = tied or any(margin is not None and numerics.is_zero(margin) for margin in margins)
    return StateResult(phi, shares, _own_phi(whole, size), phi, tied)


def _transport_shares(system: Any, whole: list[Any], cut: list[Any], size: int) -> NDArray[Any]:
    """Charge each leg of the optimal transport to its concept. Units are millionths."""
    import ot
    from pyphi.measures.ces import emd_concept_distance

    def distance(a: Any, b: Any) -> int:
        return round(1e6 * emd_concept_distance(a, b, system))

    intact = {
        a.mechanism
        for a in whole
        for b in cut
        if a.mechanism == b.mechanism and a.phi == b.phi and distance(a, b) == 0
    }
    null = system.null_distinction
    sources = [c for c in whole if c.mechanism not in intact] + [null]
    targets = [c for c in cut if c.mechanism not in intact] + [null]
    supply, demand = (np.rint([1e6 * c.phi for c in side]) for side in (sources, targets))
    surplus = supply.sum() - demand.sum()
    supply[-1], demand[-1] = max(-surplus, 0), max(surplus, 0)
    cost = np.array([[distance(a, b) for b in targets] for a in sources], dtype=float)
    owner = np.array([[mask_of(a.mechanism or b.mechanism) for b in targets] for a in sources])

    # Several plans can be optimal. They all keep to the legs that the duals make tight, and of
    # those plans the one that charges early mechanisms most is taken.
    _, duals = ot.emd(supply, demand, cost, log=True)
    tight = np.abs(cost - duals["u"][:, None] - duals["v"]) < 0.25
    lateness = np.floor(256 * np.sqrt(2 * owner + 1))
    plan = ot.emd(supply, demand, np.where(tight, cost * lateness, 1e13))
    return np.bincount(owner.ravel(), (plan * cost).ravel(), minlength=size)


def specified_states(system: Any) -> tuple[Any, Any]:
    """A system's cause and effect of most intrinsic information, each with its `ties`."""
    from pyphi.formalism.iit4 import system_intrinsic_specification as specification
    from pyphi.measures.distribution import generalized_intrinsic_difference as measure

    found = specification(system, specification_measure=measure)
    return found.cause, found.effect


def _iit4(system: Any, size: int) -> StateResult:
    candidates = system.distinctions()
    structure = system.ces(distinctions=candidates)
    tied = any(len(side.ties) > 1 for side in specified_states(system))
    tied = tied or any(_side_tied(system, side) for d in candidates for side in (d.cause, d.effect))

    own = _own_phi(structure.distinctions, size)
    shares = own + _relation_shares(list(structure.distinctions), size)
    return StateResult(float(structure.big_phi), shares, own, float(structure.sia.phi), tied)


def _side_tied(system: Any, side: Any) -> bool:
    """Whether a cause or effect has tied purviews, states, or partitions that differ in φ."""
    from pyphi import config, numerics

    if len(side.purview_ties) > 1 or len(side.specified_state.ties) > 1:
        return True
    if side.partition_margin is None or not numerics.is_zero(side.partition_margin):
        return False
    with config.override(mip_tie_resolution=("NORMALIZED_PHI", "PHI")):
        least = system.find_mip(side.direction, side.mechanism, side.purview)
    return not numerics.eq(least.phi, side.phi)


def _relation_shares(distinctions: list[Any], size: int) -> NDArray[np.float64]:
    """Give each distinction an equal share of every relation that it is in.

    A relation's φ_r is, for each unit state that its relata share, the least φ_d per unit among
    them. So relations are counted by that unit, their weakest relatum and their degree.
    """
    shares = np.zeros(size)
    holders: dict[Any, list[tuple[float, int]]] = {}
    for distinction in distinctions:
        density = distinction.phi / len(distinction.purview_union)
        shares[mask_of(distinction.mechanism)] += density * len(distinction.purview_intersection)
        for unit in distinction.purview_union:
            holders.setdefault(unit, []).append((density, mask_of(distinction.mechanism)))
    for group in holders.values():
        group.sort()
        for rank, (density, weakest) in enumerate(group):
            stronger = [mechanism for _, mechanism in group[rank + 1 :]]
            for others in range(1, len(stronger) + 1):
                share = density / (others + 1)
                shares[weakest] += share * math.comb(len(stronger), others)
                shares[stronger] += share * math.comb(len(stronger) - 1, others - 1)
    return shares
