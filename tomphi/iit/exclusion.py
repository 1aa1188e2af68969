"""Which candidate systems are complexes (Marshall et al. 2023), with PyPhi's rules for ties.

From the most integrated down, a candidate is a complex unless it overlaps one. Candidates that tie
and overlap are settled by Φ in IIT 4.0. If they tie in that too, or in IIT 3.0, none of them is a
complex, and their nodes stay free.
"""

import math
from collections.abc import Callable, Container, Iterator, Mapping

PRECISION = {"3.0": 1e-6, "4.0": 1e-13, "4.0-2026": 1e-13}


def ties(a: float, b: float, version: str) -> bool:
    return math.isclose(a, b, rel_tol=PRECISION[version], abs_tol=PRECISION[version])


def complexes(
    integration: Mapping[int, float], version: str, big_phi: Callable[[int], float]
) -> Iterator[int]:
    """The complexes among masks of nodes, greatest first. Tied ones keep the mapping's order."""
    covered = 0
    for tier in _tiers(integration, version):
        free = [nodes for nodes in tier if not nodes & covered]
        accepted = _alone(free) if version == "3.0" else _by_big_phi(free, version, big_phi)
        covered |= sum(accepted)
        yield from (nodes for nodes in free if nodes in accepted)


def contenders(integration: Mapping[int, float], version: str, sure: Container[int]) -> list[int]:
    """All that could be the maximal complex, however ties are settled; 0 stands for none.

    A candidate that is not `sure` may have no integration after all.
    """
    found = []
    for tier in _tiers(integration, version):
        found += tier
        if any(nodes in sure for nodes in _alone(tier)):
            return found
    return [*found, 0]


def _tiers(integration: Mapping[int, float], version: str) -> Iterator[list[int]]:
    left = [nodes for nodes, phi in integration.items() if phi > PRECISION[version]]
    while left:
        top = max(integration[nodes] for nodes in left)
        yield [nodes for nodes in left if ties(integration[nodes], top, version)]
        left = [nodes for nodes in left if not ties(integration[nodes], top, version)]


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
