"""Networks for comparing and timing Φ engines: counted ones from a file, and seeded families."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.connections import inputs_of
from tomphi.network.transitions import state_by_node

Tpm = NDArray[np.float64]
# 256 four-node networks, counted from two models' states on the MIND-CA corpus.
COUNTS = Path(__file__).with_name("transition-counts.jsonl")
# 128 subnetworks of the default method on the same corpus, which visit nearly every state.
SUBNETWORKS = COUNTS.with_name("subnetwork-counts.jsonl")


class Case(NamedTuple):
    """One state of one network."""

    name: str
    tpm: Tpm
    state: int
    cm: NDArray[np.bool_] | None = None


def unit_states(nodes: int) -> NDArray[np.int64]:
    """Row s holds the nodes' values in little-endian state s."""
    return np.arange(2**nodes)[:, None] >> np.arange(nodes) & 1


def reachable(tpm: Tpm) -> NDArray[np.bool_]:
    """Which states have a predecessor."""
    units = unit_states(tpm.shape[1])[:, None, :]
    return np.asarray(np.where(units, tpm > 0, tpm < 1).min(axis=2).max(axis=1))


def renamed(
    tpm: Tpm, order: NDArray[np.int64], flips: NDArray[np.int64]
) -> tuple[Tpm, NDArray[np.int64], NDArray[np.int64]]:
    """The network whose node i is the old order[i], flipped or not; and its masks and states."""
    places = 1 << np.arange(len(order))
    masks = unit_states(len(order))[:, order] @ places
    states, result = masks ^ int(flips @ places), np.empty_like(tpm)
    result[states] = np.abs(tpm[:, order] - flips)
    return result, masks, states


def side_by_side(first: Tpm, second: Tpm) -> Tpm:
    """Two networks with no connection as one, with the first's nodes first."""
    upper, lower = np.divmod(np.arange(len(first) * len(second)), len(first))
    return np.hstack([first[lower], second[upper]])


def logistic(weights: NDArray[np.float64], k: float = 4) -> Tpm:
    """Albantakis et al. (2023), equation 60. weights[i, j] leads from i to j."""
    return np.asarray(1 / (1 + np.exp(-k * (2 * unit_states(len(weights)) - 1) @ weights)))


def read_counts(path: Path) -> tuple[Tpm, NDArray[np.bool_]]:
    """The TPMs and visited states of a JSON-lines file of `counts` and `occupancy`."""
    rows = [json.loads(line) for line in Path(path).read_text().splitlines() if line.strip()]
    tpms = np.array([state_by_node(np.array(row["counts"])) for row in rows])
    return tpms, np.array([row["occupancy"] for row in rows]) > 0


def counted_cases(path: Path, seed: int) -> Iterator[Case]:
    """Every visited, reachable state of a file, in seeded rounds of one state a network."""
    rng = np.random.default_rng(seed)
    tpms, visited = read_counts(path)
    states = [
        rng.permutation(np.flatnonzero(seen & reachable(tpm)))
        for tpm, seen in zip(tpms, visited, strict=True)
    ]
    order = rng.permutation(len(tpms))
    for turn in range(tpms.shape[1]):
        for line in order:
            if turn < len(states[line]):
                yield Case(f"line {line + 1}", tpms[line], int(states[line][turn]))


def walk(nodes: int, steps: int, rng: np.random.Generator) -> Tpm:
    """A TPM counted from a binarised autoregressive series, like those of a study."""
    coupling = 0.6 * np.eye(nodes) + rng.normal(0, 0.4 / np.sqrt(nodes), (nodes, nodes))
    series = rng.normal(size=(steps, nodes))
    for step in range(1, steps):
        series[step] += 1.5 * np.tanh(coupling @ series[step - 1])
    states = (series > series.mean(axis=0)) @ (1 << np.arange(nodes))
    counts = np.zeros((2**nodes, 2**nodes), dtype=np.int64)
    np.add.at(counts, (states[:-1], states[1:]), 1)
    return state_by_node(counts)


def families(nodes: int, seed: int) -> dict[str, Tpm]:
    """One network of each kind that strains an engine: deterministic, tied and reducible."""
    rng = np.random.default_rng([nodes, seed])
    shape = (2**nodes, nodes)
    units = unit_states(nodes)
    left, right = np.roll(units, 1, axis=1), np.roll(units, -1, axis=1)
    total = units.sum(axis=1)
    half = 2 ** (nodes // 2)
    halves = np.hstack(
        [
            rng.random((half, nodes // 2))[np.arange(2**nodes) % half],
            rng.random((2**nodes // half, nodes - nodes // 2))[np.arange(2**nodes) // half],
        ]
    )
    one_way = rng.integers(0, 5, shape) / 4
    one_way[:, 0] = 0.25 + 0.5 * units[:, 0]
    noise = rng.choice([0.0, 0.1, 0.25])
    networks = {
        "deterministic": rng.integers(0, 2, shape),
        "permutation": units[rng.permutation(2**nodes)],
        "copy ring": np.abs(left - noise),
        "logic ring": np.abs([left ^ right ^ units, left | right, left & units][seed % 3] - noise),
        "symmetric": (rng.integers(0, 5, (2, nodes + 1)) / 4)[units, total[:, None]],
        "halves and ones": rng.integers(0, 3, shape) / 2,
        "short walk": walk(nodes, 3 * 2**nodes // 2, rng),
        "long walk": walk(nodes, 12 * 2**nodes, rng),
        "two systems": halves,
        "one way": one_way,
        "constant": np.tile(rng.integers(0, 5, nodes) / 4, (2**nodes, 1)),
        "generic": rng.random(shape),
    }
    return {name: np.array(tpm, dtype=float) for name, tpm in networks.items()}


def sparse_families(nodes: int, seed: int) -> dict[str, tuple[Tpm, NDArray[np.bool_]]]:
    """Networks in which a node has about two and a half inputs, with their connectivity."""
    rng = np.random.default_rng([nodes, seed, 1])
    shape, found = (2**nodes, nodes), {}
    tables = {
        "sparse logic": rng.integers(0, 2, shape),
        "sparse quarters": rng.integers(0, 5, shape) / 4,
        "sparse generic": rng.random(shape),
    }
    for name, table in tables.items():
        cm = rng.random((nodes, nodes)) < min(2.5 / nodes, 0.7)
        seen = np.arange(2**nodes)[:, None] & np.array(inputs_of(cm))
        found[name] = np.take_along_axis(table, seen, axis=0).astype(float), cm
    return found


def blurred(tpm: Tpm, seed: int) -> Tpm:
    """With each probability moved by a few millionths, so that IIT 3.0's ties are only just so."""
    noise = np.random.default_rng(seed).normal(0, 5e-6, tpm.shape)
    return np.asarray((tpm + noise).clip(0, 1))


def family_cases(
    nodes: int, seeds: int, states: int, sparse: bool = False, blur: bool = False
) -> Iterator[Case]:
    """Up to `states` reachable states of each family's network for each seed."""
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        dense = {name: (tpm, None) for name, tpm in families(nodes, seed).items()}
        for name, (tpm, cm) in (sparse_families(nodes, seed) if sparse else dense).items():
            if blur:
                name, tpm = f"blurred {name}", blurred(tpm, seed)
            for state in rng.permutation(np.flatnonzero(reachable(tpm)))[:states]:
                yield Case(f"{name}, {nodes} nodes, seed {seed}", tpm, int(state), cm)
