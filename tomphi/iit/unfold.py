"""`structure` and `complexes`: one state of one network, as objects to read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tomphi.errors import InputError
from tomphi.iit import limits, validation
from tomphi.iit.connections import members, subsets_of
from tomphi.iit.distinctions import Distinction, Purview
from tomphi.iit.result import Details, Systems
from tomphi.iit.structures import Complexes, Structure

_CAUSE, _EFFECT = 0, 1  # the directions, as `Details` orders them


def structure(
    tpm: ArrayLike,
    state: Any,
    version: str = "4.0",
    nodes: Any = None,
    *,
    cm: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
) -> Structure:
    """Unfold one state of a network, or of a subsystem with the other nodes as its background.

    Args:
        tpm: one network, in a form that `phi` takes; as are `version` and `cm`.
        state: of the whole network. A row's index, or the nodes' values: (1, 0, 0) or "100".
        nodes: the subsystem, as a bit mask or a list of indices or labels. None is every node.
        labels: the nodes' names. None is the substrate's, or else A, B, C and so on.

    Returns:
        The system's Φ, minimum partition and distinctions, to print, tabulate or draw.
    """
    network, names, index = _one_state(tpm, state, version, cm, labels)
    mask = validation.nodes(nodes, names)
    limits.check_nodes(version, max(mask.bit_count(), limits.MIN_NODES))
    return _structure(network, names, index, mask, version)


def complexes(
    tpm: ArrayLike,
    state: Any,
    version: str = "4.0",
    *,
    cm: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
) -> list[Structure]:
    """Return the structure of every complex of one state, the maximal one first.

    The arguments are `structure`'s. The list is empty if the state has no complex.
    """
    from tomphi.iit.search import Search

    network, names, index = _one_state(tpm, state, version, cm, labels)
    whole = Systems.one(2 ** len(names) - 1, index)
    search = Search(network.tpms, whole, version, network.inputs)
    structures = [_structure(network, names, index, mask, version) for mask in search.complexes(0)]
    return Complexes(structures, version)


def _one_state(
    tpm: ArrayLike, state: Any, version: str, cm: ArrayLike | None, labels: Sequence[str] | None
) -> tuple[validation.Networks, tuple[str, ...], int]:
    from tomphi.iit.subsets import reachable

    limits.check_names(version)
    network = validation.one_network(tpm, cm)
    size, n = network.tpms.shape[1:]
    names = validation.labels(network.labels if labels is None else labels, n)
    index = validation.state(state, n)
    wanted = np.arange(size)[None] == index
    if not reachable(network.tpms, wanted).any():
        raise InputError(f"state: no state leads to {_values(index, range(n))}, so it has no Φ")
    return network, names, index


def _values(state: int, nodes: Sequence[int]) -> tuple[int, ...]:
    return tuple(state >> node & 1 for node in nodes)


def _structure(
    network: validation.Networks, names: tuple[str, ...], state: int, mask: int, version: str
) -> Structure:
    from tomphi.iit import native

    result, details = native.describe(network.tpms[0], mask, state, version, network.inputs)
    result = result.take(0)
    system = members(mask)
    # The engine's masks number the system's own nodes. Each is an index of the network's mask here.
    network_masks = subsets_of(mask).tolist()
    if np.isnan(result.phi):
        raise InputError(
            f"nodes: with the other nodes held as they are, no state of "
            f"{', '.join(names[node] for node in system)} leads to {_values(state, system)}, "
            "so IIT 3.0 gives it no Φ"
        )
    distinctions = [
        Distinction(
            mechanism=members(network_masks[mechanism]),
            state=_values(state, members(network_masks[mechanism])),
            phi=float(result.mechanism_phi[mechanism]),
            cause=_purview(details, index, _CAUSE, network_masks),
            effect=_purview(details, index, _EFFECT, network_masks),
            share=float(result.by_mechanism[mechanism]),
            version=version,
        )
        for index, mechanism in enumerate(details.mechanisms)
    ]
    cut = cause = effect = None
    if details.kept_inputs is not None:
        kept_inputs = [members(network_masks[inputs]) for inputs in details.kept_inputs]
        cut = tuple(
            (sender, receiver)
            for sender in system
            for receiver, kept in zip(system, kept_inputs, strict=True)
            if sender not in kept
        )
    if details.specified is not None:
        cause = _values(network_masks[details.specified[_CAUSE]], system)
        effect = _values(network_masks[details.specified[_EFFECT]], system)
    return Structure(
        version=version,
        labels=names,
        state=_values(state, range(len(names))),
        nodes=mask,
        phi=float(result.phi),
        system_phi=float(result.system_phi),
        phi_min=float(result.phi_min),
        phi_max=float(result.phi_max),
        tied=bool(result.tied),
        cause_state=cause,
        effect_state=effect,
        cut=cut,
        distinctions=tuple(sorted(distinctions, key=lambda d: (len(d.mechanism), d.mechanism))),
    )


def _purview(details: Details, index: int, direction: int, network_masks: list[int]) -> Purview:
    purview = int(details.purviews[index, direction])
    nodes = members(network_masks[purview])
    state = repertoire = None
    if details.specified is not None:
        state = _values(network_masks[details.specified[direction]], nodes)
    if details.repertoires is not None:
        # Sum over the system's states that agree on the purview's nodes.
        purview_states = np.arange(len(network_masks)) & purview
        summed = np.bincount(purview_states, weights=details.repertoires[index, direction])
        repertoire = tuple(summed[subsets_of(purview)].tolist())
    return Purview(nodes, state, float(details.phis[index, direction]), repertoire)
