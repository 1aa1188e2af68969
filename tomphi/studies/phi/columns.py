"""What is stored of a sample. Samples with shuffled scores keep only what the criteria read."""

from typing import Any

import numpy as np

from tomphi.network.search import REASONS

Table = dict[str, np.ndarray]
GROUPS = {True: "samples", False: "shuffled"}
WHOLE = ["budget", "tokens", "responses", "augmented_tokens", "visited_states", "unvisited_rows"]
REAL = ["response_length", "markov_p", "independence_d"]


def blank(shape: tuple[int, ...], settings: dict[str, Any], observed: bool) -> Table:
    """Samples that are not computed: NaN in every real number, and 0 in every count."""
    nodes, states = settings["nodes"], 2 ** settings["nodes"]
    digits = [version[0] for version in settings["versions"]]
    vector_type = np.float64 if observed else np.float32
    table = {
        "reason": np.full(shape, list(REASONS).index("not_computed"), np.uint8),
        "span_representation": np.full((*shape, 4 * nodes), np.nan, vector_type),
    }
    for digit in digits:
        table[f"phi{digit}"] = np.full(shape, np.nan)
        table[f"vector{digit}"] = np.full((*shape, states), np.nan, vector_type)
    if observed:
        whole = [*WHOLE, *(f"tied_states{digit}" for digit in digits)]
        real = [*REAL, *(f"excess{digit}" for digit in digits if settings["surrogates"])]
        table |= {name: np.zeros(shape, np.int32) for name in whole}
        table |= {name: np.full(shape, np.nan) for name in real + ["phi_s"] * ("4" in digits)}
        table["counts"] = np.zeros((*shape, states, states), np.uint32)
        table["occupancy"] = np.zeros((*shape, states), np.uint32)
    return table
