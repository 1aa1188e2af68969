"""Estimates of time and disk, fitted on one core of an AMD EPYC (Zen 5).

They size shards and inform `plan`; no result depends on them.
"""

from typing import Any

from tomphi.iit.limits import seconds_per_network
from tomphi.models.catalog import ModelInfo

MODEL_FLOPS = 110e9  # a second, for the work that unshared tokens would take
MATRIX_FLOPS = 45e9  # a second, in float64


def extraction(model: ModelInfo, tokens: dict[str, Any], layers: int) -> dict[str, float]:
    flops = 2.0 * model.parameters * (tokens["stimulus"] + tokens["responses"])
    stored = tokens["stimulus"] * (4 * model.width + 16 * tokens["responses"])
    return {"seconds": round(flops / MODEL_FLOPS, 3), "flops": flops, "bytes": layers * stored}


def _search(study: dict[str, Any], width: int, rank: int, supply: int, control: str) -> float:
    lengths = [budget for budget in study["budgets"] if budget <= supply]
    if not lengths:
        return 0.0
    longest = max(lengths)
    if control == "temporal":
        return len(lengths) * (1.5e-4 + 1.2e-8 * rank**2) + 2e-10 * width * rank
    matrices = longest * width * (longest + 2 * rank) / MATRIX_FLOPS + 1.5e-9 * longest * width
    return matrices + sum(3e-4 + 4e-9 * length**2 for length in lengths)


def draw_seconds(
    study: dict[str, Any], model: ModelInfo, tokens: dict[str, Any], control: str, observed: bool
) -> float:
    """One seed and one permutation of a series: a sample for each score."""
    network = sum(
        seconds_per_network(v, study["nodes"], study["engine"]) for v in study["versions"]
    )
    networks = 1 + study["surrogates"] * observed
    return sum(
        networks * network + _search(study, model.width, tokens["stimulus"], supply, control)
        for supply in tokens["cells"]
    )


def sample_bytes(study: dict[str, Any], observed: bool) -> int:
    states = 2 ** study["nodes"]
    metrics = 4 * study["nodes"] + len(study["versions"]) * (states + 4) + 4
    return 8 * metrics + 4 * states * (states + 1) + 200 if observed else 4 * metrics
