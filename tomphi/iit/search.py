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
        masks = candidates(limits.checked_connections(version, tpms, inputs))
        self._found: dict[int, PhiResult] = {}  # IIT 3.0 knows all once it knows the integration
        count, parts = len(cases.state), [np.zeros((3, 1, len(cases.state)))]
        for size, group in itertools.groupby(masks, key=int.bit_count):
            own = list(group)
            network, state = (np.tile(one, len(own)) for one in (cases.network, cases.state))
            systems = Systems(network, np.repeat(own, count), state, size)
            found = native.analyse(tpms, systems, version, inputs, unfolded=False)
            values = [found.system_phi, found.phi_min, found.phi_max]
            if version == "3.0":
                values = [np.nan_to_num(found.system_phi)] * 3
                for index, mask in enumerate(own):
                    self._found[mask] = found.take(slice(index * count, (index + 1) * count))
            parts.append(np.reshape(values, (3, -1, count)))
        # Each is (masks, cases), and the first mask is that of no complex.
        self._masks = (0, *masks)
        self._integration, self._least, self._greatest = np.concatenate(parts, axis=1)

    def complexes(self, case: int) -> Iterator[int]:
        big_phi = functools.cache(lambda nodes: self._values(nodes, np.array([case])).phi[0])
        return exclusion.complexes(self._of(self._integration, case), self._version, big_phi)

    def maximal(self, mechanisms: int) -> tuple[NDArray[np.int64], PhiResult]:
        """Each case's maximal complex, and its values."""
        winner, contending = self._winners()
        result = PhiResult.empty(winner.shape, mechanisms)
        for values in result.arrays().values():
            values[...] = 0
        result.tied[:] = contending.sum(axis=0) > 1
        result.phi_min[~contending[0]] = np.inf
        for index in 1 + np.flatnonzero(contending[1:].any(axis=1)):
            cases, nodes = np.flatnonzero(contending[index]), self._masks[index]
            found = self._values(nodes, cases)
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
        return np.array(self._masks)[winner], result

    def _winners(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each case's complex by its place, and the candidates that ties could put in its stead."""
        precision, top = exclusion.PRECISION[self._version], self._greatest.max(axis=0)
        winner = np.where(top > precision, self._greatest.argmax(axis=0), 0)
        contending = np.arange(len(self._masks))[:, None] == winner
        near = self._greatest >= top - 2 * precision * np.maximum(top, 1)
        clear = (near.sum(axis=0) == 1) & (self._least.max(axis=0) == top)
        for case in np.flatnonzero((winner > 0) & ~clear).tolist():
            winner[case] = self._masks.index(next(self.complexes(case), 0))
            sure = [nodes for nodes, least in self._of(self._least, case).items() if least]
            rivals = exclusion.contenders(self._of(self._greatest, case), self._version, sure)
            contending[:, case] = [nodes in rivals for nodes in self._masks]
            contending[winner[case], case] = True
        return winner, contending

    def _of(self, values: NDArray[np.float64], case: int) -> dict[int, float]:
        return dict(zip(self._masks, values[:, case].tolist(), strict=True))

    def _values(self, nodes: int, cases: NDArray[np.int64]) -> PhiResult:
        if nodes in self._found:
            return self._found[nodes].take(cases)
        network, state = self._cases.network[cases], self._cases.state[cases]
        systems = Systems(network, np.full(len(cases), nodes), state, nodes.bit_count())
        return native.analyse(self._tpms, systems, self._version, self._inputs)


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
