"""Estimates of time and disk, fitted on one core of an AMD EPYC (Zen 5).

They size shards and inform `plan`; no result depends on them.
"""

from dataclasses import replace

from tomphi.studies.phi.grid import Recipe, Tokens
from tomphi.studies.phi.samples.columns import row_bytes

MATRIX_FLOPS = 45e9  # a second, in float64


def _search(recipe: Recipe, width: int, rank: int, supply: int, control: str) -> float:
    lengths = recipe.within(supply)
    if not lengths:
        return 0.0
    if recipe.draws == "fresh" and len(lengths) > 1:
        alone = (replace(recipe, budgets=(length,)) for length in lengths)
        return sum(_search(one, width, rank, supply, control) for one in alone)
    longest = max(lengths)
    if control == "temporal":
        return len(lengths) * (1.5e-4 + 1.2e-8 * rank**2) + 2e-10 * width * rank
    matrices = longest * width * (longest + 2 * rank) / MATRIX_FLOPS + 1.5e-9 * longest * width
    return matrices + sum(3e-4 + 4e-9 * length**2 for length in lengths)


def draw_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str, observed: bool) -> float:
    """One seed and one permutation of a series: a sample for each score."""
    from tomphi.iit.limits import seconds_per_network  # which loads the engine

    network = sum(seconds_per_network(v, recipe.nodes, recipe.engine) for v in recipe.versions)
    networks = 1 + recipe.surrogates * observed
    return sum(
        networks * network + _search(recipe, width, tokens["stimulus"], supply, control)
        for supply in tokens["cells"]
    )


def sample_bytes(recipe: Recipe, observed: bool) -> int:
    return row_bytes(recipe, observed) + 200 * observed  # for the order of its responses
