"""Which candidate systems are complexes (Marshall et al. 2023), with PyPhi's rules for ties.

From the most integrated down, a candidate is a complex unless it overlaps one. Candidates that tie
and overlap are settled by Φ in IIT 4.0. If they tie in that too, or in IIT 3.0, none of them is a
complex, and their nodes stay free.
"""

import math
from collections.abc import Callable, Iterator, Mapping

PRECISION = {"3.0": 1e-6, "4.0": 1e-13, "4.0-2026": 1e-13}


def ties(a: float, b: float, version: str) -> bool:
    return math.isclose(a, b, rel_tol=PRECISION[version], abs_tol=PRECISION[version])


def complexes(
    integration: Mapping[int, float], version: str, big_phi: Callable[[int], float]
) -> Iterator[int]:
    """The complexes among masks of nodes, greatest first. Tied ones keep the mapping's order."""
    left, covered = [nodes for nodes, phi in integration.items() if phi > PRECISION[version]], 0
    while left:
        top = max(integration[nodes] for nodes in left)
        tier = [nodes for nodes in left if ties(integration[nodes], top, version)]
        left = [nodes for nodes in left if nodes not in tier]
        tier = [nodes for nodes in tier if not nodes & covered]
        accepted = _alone(tier) if version == "3.0" else _by_big_phi(tier, version, big_phi)
        covered |= sum(accepted)
        yield from (nodes for nodes in tier if nodes in accepted)


def _alone(rivals: list[int]) -> list[int]:
    return [nodes for nodes in rivals if sum(bool(nodes & other) for other in rivals) == 1]


def _by_big_phi(rivals: list[int], version: str, big_phi: Callable[[int], float]) -> list[int]:
    accepted: list[int] = []
    while True:
        accepted += _alone(rivals)
        rivals = [nodes for nodes in rivals if not nodes & sum(accepted)]
        if not rivals:
            return accepted
        top = max(map(big_phi, rivals))
        best = [nodes for nodes in rivals if ties(big_phi(nodes), top, version)]
        accepted += _alone(best)
        rivals = [nodes for nodes in rivals if nodes not in best and not nodes & sum(accepted)]
