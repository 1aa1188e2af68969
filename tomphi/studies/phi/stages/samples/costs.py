"""Estimates of time and disk, fitted on one core of an AMD EPYC (Zen 5).

They size shards and inform `plan`; no result depends on them.
"""

from dataclasses import replace

from tomphi.network.method import SHARED_TOKENS
from tomphi.studies.phi.stages.grid import Recipe, Tokens
from tomphi.studies.phi.stages.samples.columns import row_bytes

MATRIX_FLOPS = 45e9  # a second, in float64


def _gram(tokens: int, width: int, rank: int) -> float:
    return tokens * width * ((tokens + 2 * rank) / MATRIX_FLOPS + 1.5e-9)


def _shared_tokens(recipe: Recipe, tokens: Tokens, control: str, observed: bool) -> int:
    """About how many the spatial draws of one seed take from one Gram matrix."""
    total, fresh = sum(tokens["cells"]), recipe.draws == "fresh" and not recipe.pooling
    if control != "spatial" or (observed and not fresh):
        return 0
    reach = [min(total, 1.3 * recipe.longest * total / cell) for cell in tokens["cells"]]
    return int(
        max((one for one in ([total] if fresh else reach) if one <= SHARED_TOKENS), default=0)
    )


def seed_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str, observed: bool) -> float:
    """What a task spends on each seed, however many permutations it has."""
    return _gram(_shared_tokens(recipe, tokens, control, observed), width, tokens["stimulus"])


def _search(
    recipe: Recipe, width: int, rank: int, supply: int, control: str, shared: bool
) -> float:
    lengths = (min(supply, recipe.longest),) if recipe.pooling else recipe.within(supply)
    if not lengths:
        return 0.0
    if recipe.draws == "fresh" and len(lengths) > 1:
        alone = (replace(recipe, budgets=(length,)) for length in lengths)
        return sum(_search(one, width, rank, supply, control, shared) for one in alone)
    longest = max(lengths)
    if control == "temporal":
        each = len(lengths) * (4e-5 + 4e-9 * rank**2)
        return 2e-4 + each + 7e-9 * longest * rank + 2e-10 * width * rank
    matrices = 4e-10 * longest * width if shared else _gram(longest, width, rank)
    return 5e-4 + matrices + sum(1e-4 + 2e-9 * length**2 for length in lengths)


def draw_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str, observed: bool) -> float:
    """One seed and one permutation of a series: a sample for each score."""
    from tomphi.iit.limits import seconds_under  # which loads the engine

    network = seconds_under(recipe.versions, recipe.nodes, recipe.system, recipe.engine)
    networks = 1 + recipe.surrogates * observed
    held, total = _shared_tokens(recipe, tokens, control, observed), sum(tokens["cells"])
    seconds = 0.0
    for supply in tokens["cells"]:
        shared = held >= min(total, recipe.longest * total / supply)
        seconds += networks * network
        seconds += _search(recipe, width, tokens["stimulus"], supply, control, shared)
    return seconds


def half_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str) -> float:
    """One seed of one half of the responses."""
    half = tokens.copy()
    half["cells"] = [cell // 2 + 1 for cell in tokens["cells"]]
    alone = replace(recipe, surrogates=0), width, half, control, True
    return draw_seconds(*alone) + seed_seconds(*alone)


def ladder_seconds(width: int, tokens: Tokens, control: str, permutations: int) -> float:
    """Ten probes of one stimulus, at about 12 tokens a response."""
    total, levels = sum(tokens["cells"]), len(tokens["cells"])
    count, columns = min(total / 12, 2000), levels * (levels - 1) / 2 * (permutations + 1)
    probes = count**2 * (10 * (4 * columns + 400) + 6 * width) / MATRIX_FLOPS + 5e-5 * columns
    fitted = min(total, 2**23 // width)
    wide = _gram(fitted, width, tokens["stimulus"]) + 5e-9 * total * width
    return 0.01 + probes + (control == "spatial") * wide


def sample_bytes(recipe: Recipe, observed: bool) -> int:
    return row_bytes(recipe, observed) + 200 * observed  # for the order of its responses
