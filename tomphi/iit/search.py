"""The search for complexes: every candidate system's integration, then the Φ of those that win."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tomphi.iit import exclusion, limits, native
from tomphi.iit.connections import Inputs, candidates, subsets_of
from tomphi.iit.result import ComplexResult, PhiResult, Systems
from tomphi.iit.subsets import NODES, reachable

_AT_ONCE = 2**15  # pairs of a state and a candidate


class Search:
    """Over some states of a batch of networks, its *cases*, each of which can be reached."""

    def __init__(
        self, tpms: NDArray[np.float64], cases: Systems, version: str, inputs: Inputs
    ) -> None:
        self._tpms, self._cases, self._version, self._inputs = tpms, cases, version, inputs
        self._masks = candidates(limits.checked_connections(version, tpms, inputs))
        self._found: dict[int, PhiResult] = {}  # IIT 3.0 knows all once it knows the integration
        count, columns = len(cases.state), [np.zeros((1, len(cases.state)))]
        for size, group in itertools.groupby(self._masks, key=int.bit_count):
            masks = list(group)
            network, state = (np.tile(one, len(masks)) for one in (cases.network, cases.state))
            systems = Systems(network, np.repeat(masks, count), state, size)
            found = native.analyse(tpms, systems, version, inputs, unfolded=False)
            columns.append(np.nan_to_num(found.system_phi.reshape(-1, count)))
            for index, mask in enumerate(masks if version == "3.0" else ()):
                self._found[mask] = found.take(slice(index * count, (index + 1) * count))
        self._integration = np.concatenate(columns)  # (no system and each candidate, cases)

    def values(self, nodes: int, cases: NDArray[np.int64]) -> PhiResult:
        if nodes in self._found:
            return self._found[nodes].take(cases)
        network, state = self._cases.network[cases], self._cases.state[cases]
        systems = Systems(network, np.full(len(cases), nodes), state, nodes.bit_count())
        return native.analyse(self._tpms, systems, self._version, self._inputs)

    def complexes(self, case: int) -> Iterator[int]:
        integration = dict(zip(self._masks, self._integration[1:, case].tolist(), strict=True))
        big_phi = functools.cache(lambda nodes: self.values(nodes, np.array([case])).phi[0])
        return exclusion.complexes(integration, self._version, big_phi)

    def maximal(self, mechanisms: int) -> tuple[NDArray[np.int64], PhiResult]:
        """Each case's maximal complex, and its values."""
        masks, each = np.array([0, *self._masks]), np.arange(len(self._cases.state))
        winner = self._integration.argmax(axis=0)
        contested = self._level_with(self._integration[winner, each]).sum(axis=0) > 1
        winner[self._integration[winner, each] <= exclusion.PRECISION[self._version]] = 0
        for case in np.flatnonzero(contested).tolist():
            winner[case] = (0, *self._masks).index(next(self.complexes(case), 0))
        level = self._level_with(self._integration[winner, each])

        result = PhiResult.empty(each.shape, mechanisms)
        for values in vars(result).values():
            values[...] = 0
        result.tied[:], result.phi_min[winner > 0] = contested, np.inf
        for index in np.flatnonzero(level.any(axis=1)):
            cases, nodes = np.flatnonzero(level[index]), int(masks[index])
            found = self.values(nodes, cases)
            result.phi_min[cases] = np.minimum(result.phi_min[cases], found.phi_min)
            result.phi_max[cases] = np.maximum(result.phi_max[cases], found.phi_max)
            won = winner[cases] == index
            cases, found = cases[won], found.take(won)
            result.phi[cases], result.system_phi[cases] = found.phi, found.system_phi
            result.tied[cases] |= found.tied
            if mechanisms:
                result.by_mechanism[cases[:, None], subsets_of(nodes)] = found.by_mechanism
                result.mechanism_phi[cases[:, None], subsets_of(nodes)] = found.mechanism_phi
        if self._version == "3.0":
            result.phi_min[:] = result.phi_max[:] = np.nan
        return masks[winner], result

    def _level_with(self, phi: NDArray[np.float64]) -> NDArray[np.bool_]:
        """The integrated candidates that tie with a value for each case."""
        precision, own = exclusion.PRECISION[self._version], self._integration
        close = np.abs(own - phi) <= precision * np.maximum(1.0, np.maximum(own, phi))
        return close & (own > precision) & (phi > precision)


def maximal(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], version: str, inputs: Inputs = None
) -> ComplexResult:
    """The maximal complexes in the wanted states (networks, states)."""
    mechanisms = wanted.shape[1] if tpms.shape[-1] <= NODES else 0
    nodes, result = np.zeros(wanted.shape, np.int64), PhiResult.empty(wanted.shape, mechanisms)
    every = Systems.whole(reachable(tpms, wanted))
    step = _AT_ONCE // min(wanted.shape[1], 2**NODES)
    for start in range(0, len(every.state), step):
        network, mask, state = (one[start : start + step] for one in every[:3])
        cases = Systems(network - network[0], mask, state, every.size)
        search = Search(tpms[network[0] : network[-1] + 1], cases, version, inputs)
        nodes[network, state], found = search.maximal(mechanisms)
        result.put((network, state), found)
    return ComplexResult.of(nodes, result)
