"""IIT 4.0 from its formulas (Albantakis et al. 2023), listing every partition. No tie rules."""

import itertools
import math

import numpy as np


def divisions(nodes):
    """Every way to divide a tuple into groups."""
    if not nodes:
        yield []
        return
    for rest in divisions(nodes[1:]):
        yield [nodes[:1], *rest]
        for index, group in enumerate(rest):
            yield [*rest[:index], nodes[:1] + group, *rest[index + 1 :]]


class Plain:
    def __init__(self, tpm, state):
        self.n = tpm.shape[1]
        on = tpm.reshape((2,) * self.n + (self.n,), order="F")
        self.tpm = np.stack([1 - on, on], axis=-1)
        self.now = {node: state >> node & 1 for node in range(self.n)}
        self.known = {}

    def chance(self, node, value, given):
        """P(node = value), with some inputs given and the others uniform."""
        key = node, value, *given.items()
        if key not in self.known:
            at = tuple(given.get(one, slice(None)) for one in range(self.n))
            self.known[key] = self.tpm[(*at, node, value)].mean()
        return self.known[key]

    def forward(self, inputs, outputs):
        return math.prod(self.chance(node, value, inputs) for node, value in outputs.items())

    def specified(self, cause, mechanism, purview):
        """The purview's state of most intrinsic information, and its selectivity."""
        own = {node: self.now[node] for node in mechanism}
        states, others = (
            [dict(zip(nodes, v, strict=True)) for v in itertools.product((0, 1), repeat=len(nodes))]
            for nodes in (purview, mechanism)
        )
        if cause:
            chances = np.array([self.forward(one, own) for one in states])
            selectivity, usual = chances / chances.sum(), chances.mean()
        else:
            chances = selectivity = np.array([self.forward(own, one) for one in states])
            usual = np.array([np.mean([self.forward(m, one) for m in others]) for one in states])
        best = (selectivity * np.log2(chances / usual)).argmax()
        return states[best], selectivity[best]

    def phi(self, cause, mechanism, purview):
        """φ at the minimum partition, and the specified state."""
        state, selectivity = self.specified(cause, mechanism, purview)
        own = {node: self.now[node] for node in mechanism}
        whole, found = self.forward(*((state, own) if cause else (own, state))), []
        shares = [
            {node: state[node] for place, node in enumerate(purview) if mask >> place & 1}
            for mask in range(2 ** len(purview))
        ]
        for division in divisions(mechanism):
            groups = [{node: own[node] for node in group} for group in [*division, ()]]
            homes = np.indices((len(groups),) * len(purview)).reshape(len(purview), -1)
            if len(division) == 1:  # a mechanism in one piece keeps none of its purview
                homes = homes[:, -1:]
            chance, kept = 1.0, 0
            for index, group in enumerate(groups):
                each = [self.forward(*((z, group) if cause else (group, z))) for z in shares]
                chance = chance * np.array(each)[(1 << np.arange(len(purview))) @ (homes == index)]
                kept = kept + len(group) * (homes == index).sum(axis=0)
            phi = np.maximum(selectivity * np.log2(whole / chance), 0)
            normalised = phi / (len(mechanism) * len(purview) - kept)
            found.append((normalised.min(), phi[normalised.argmin()]))
        return min(found)[1], tuple(state.values())

    def system_phi(self):
        nodes = tuple(range(self.n))
        (past, past_scale), (future, future_scale) = (
            self.specified(c, nodes, nodes) for c in (1, 0)
        )
        bits = np.empty((2, self.n, 2**self.n))
        for node, mask in np.ndindex(bits.shape[1:]):
            inputs = [one for one in nodes if mask >> one & 1]
            bits[0, node, mask] = self.chance(node, self.now[node], {i: past[i] for i in inputs})
            bits[1, node, mask] = self.chance(node, future[node], {i: self.now[i] for i in inputs})
        bits, found = np.log2(bits), []
        for division in (one for one in divisions(nodes) if len(one) > 1):
            part = [next(i for i, group in enumerate(division) if node in group) for node in nodes]
            ways = np.indices((3,) * len(division)).reshape(len(division), -1).T[:, part]
            # 0 cuts a part's inputs, 1 its outputs, and 2 both.
            cut = ((ways[:, :, None] != 0) | (ways[:, None] != 1)) & np.not_equal.outer(part, part)
            left = (1 << np.arange(self.n)) @ ~cut
            lost = (bits[:, None, :, -1] - bits[:, np.arange(self.n), left]).sum(axis=-1)
            phi = np.maximum(np.minimum(past_scale * lost[0], future_scale * lost[1]), 0)
            normalised = phi / cut.sum(axis=(1, 2))
            found.append((normalised.min(), phi[normalised.argmin()]))
        return min(found)[1], tuple(past.values()), tuple(future.values())
