"""Integrated information decomposition (Mediano et al. 2021), as a mean over the pairs of nodes.

Redundancy is the minimum mutual information. Each measure takes counts (networks, 2^n, 2^n) of
two nodes or more, and gives (networks,): plug-in estimates, in bits.
"""

import numpy as np

from tomphi.measures.information import marginals, measure_each, mutual_information, node_states


def synergy(counts: np.ndarray) -> np.ndarray:
    """The synergy-to-synergy atom.

    With this redundancy it needs no coupling: two independent nodes that each keep their own
    state have 2 bits of it.
    """
    return measure_each(_synergy, counts)


def revised_phi(counts: np.ndarray) -> np.ndarray:
    """Φ_R: the pair's delayed information, less each node's own, plus the double redundancy.

    The last is the redundancy-to-redundancy atom, which whole-minus-sum Φ takes away twice.
    """
    return measure_each(_revised_phi, counts)


def _pairs(joint: np.ndarray) -> np.ndarray:
    """(networks, pairs, 4, 4): the joint distribution of each pair of nodes."""
    on = node_states(joint.shape[-1])
    first, second = np.triu_indices(len(on), k=1)
    return marginals(joint, on[first] + 2 * on[second])


def _by_source(joint: np.ndarray) -> np.ndarray:
    """From (..., 4, columns) to (..., node, 2, columns): the rows of each node alone."""
    square = joint.reshape(*joint.shape[:-2], 2, 2, -1)
    return np.stack([square.sum(axis=-3), square.sum(axis=-2)], axis=-3)


def _node_to_node(pairs: np.ndarray) -> np.ndarray:
    """(networks, pairs, 2, 2): the information between a node before and a node after."""
    return mutual_information(_by_source(_by_source(pairs).swapaxes(-2, -1)))


def _synergy(joint: np.ndarray) -> np.ndarray:
    """The Möbius inversion at the top of the lattice; a + b - min(a, b) is written max(a, b)."""
    pairs = _pairs(joint)
    node_to_pair = mutual_information(_by_source(pairs))
    pair_to_node = mutual_information(_by_source(pairs.swapaxes(-2, -1)))
    node_to_node = _node_to_node(pairs)
    atom = (
        mutual_information(pairs)
        - node_to_pair.max(axis=-1)
        - pair_to_node.max(axis=-1)
        + node_to_node.max(axis=-1).sum(axis=-1)
        - node_to_node.min(axis=-2).max(axis=-1)
    )
    return atom.mean(axis=-1)


def _revised_phi(joint: np.ndarray) -> np.ndarray:
    pairs = _pairs(joint)
    node_to_node = _node_to_node(pairs)
    whole_minus_sum = mutual_information(pairs) - node_to_node[..., 0, 0] - node_to_node[..., 1, 1]
    return (whole_minus_sum + node_to_node.min(axis=(-2, -1))).mean(axis=-1)
