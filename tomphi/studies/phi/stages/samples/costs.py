"""Estimates of time and disk, fitted on one core of AMD EPYCs (Zen 4 and 5).

They size shards and inform `plan`; no result depends on them.
"""

from tomphi.measures.catalog import EXCESS
from tomphi.network.limits import SHARED_TOKENS, TRANSITIONS_A_STATE
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples.columns import row_bytes
from tomphi.studies.phi.stored_inputs import Tokens

MATRIX_FLOPS = 45e9  # a second, in float64


def _gram(tokens: int, width: int, rank: int) -> float:
    return tokens * width * ((tokens + 2 * rank) / MATRIX_FLOPS + 1.5e-9)


def _shared_tokens(recipe: Recipe, tokens: Tokens, control: str, observed: bool) -> int:
    """About how many the spatial draws of one seed take from one Gram matrix."""
    total = sum(tokens["cells"])
    fresh = recipe.draws == "fresh" and not recipe.pooling
    if control != "spatial" or (observed and not fresh):
        return 0
    reach = [min(total, 1.3 * recipe.longest * total / cell) for cell in tokens["cells"]]
    sizes = [total] if fresh else reach
    return int(max((size for size in sizes if size <= SHARED_TOKENS), default=0))


def seed_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str, observed: bool) -> float:
    """What a task spends on each seed, however many permutations it has."""
    if recipe.is_ensemble:
        dimensions = width if control == "spatial" else recipe.subnetworks * recipe.nodes
        return sum(tokens["cells"]) * tokens["stimulus"] * (3e-9 + 2 * dimensions / MATRIX_FLOPS)
    return _gram(_shared_tokens(recipe, tokens, control, observed), width, tokens["stimulus"])


def _search(
    recipe: Recipe, width: int, rank: int, supply: int, control: str, shared: bool
) -> float:
    lengths = [min(supply, recipe.longest)] if recipe.pooling else recipe.within(supply)
    if not lengths:
        return 0.0
    if recipe.draws == "fresh" and len(lengths) > 1:
        alone = (recipe.updated(budgets=[length]) for length in lengths)
        return sum(_search(single, width, rank, supply, control, shared) for single in alone)
    longest = max(lengths)
    if control == "temporal":
        solving = len(lengths) * (4e-5 + 4e-9 * rank**2)
        return 2e-4 + solving + 7e-9 * longest * rank + 2e-10 * width * rank
    matrices = 4e-10 * longest * width if shared else _gram(longest, width, rank)
    return 5e-4 + matrices + sum(1e-4 + 2e-9 * length**2 for length in lengths)


def draw_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str, observed: bool) -> float:
    """One seed and one permutation of a series: a sample for each score."""
    from tomphi.iit.limits import seconds_under  # which loads the engine

    network = seconds_under(recipe.versions, recipe.nodes, recipe.system, recipe.engine)
    networks = 1 + recipe.surrogates if observed or EXCESS in recipe.tested else 1
    if recipe.is_ensemble:
        least = recipe.min_tokens or TRANSITIONS_A_STATE * 2**recipe.nodes
        scores = sum(cell > least for cell in tokens["cells"])  # the others have no network
        counting = 2e-3 if observed else 1e-4  # with the tests of the assumptions, or without
        each = networks * network + counting + 3e-9 * sum(tokens["cells"])
        return 1e-4 + scores * recipe.subnetworks * each
    shared_tokens = _shared_tokens(recipe, tokens, control, observed)
    total = sum(tokens["cells"])
    seconds = 0.0
    for supply in tokens["cells"]:
        shared = shared_tokens >= min(total, recipe.longest * total / supply)
        seconds += networks * network
        seconds += _search(recipe, width, tokens["stimulus"], supply, control, shared)
    return seconds


def half_seconds(recipe: Recipe, width: int, tokens: Tokens, control: str) -> float:
    """One seed of one half of the responses."""
    half = tokens.copy()
    half["cells"] = [cell // 2 + 1 for cell in tokens["cells"]]
    recipe = recipe.updated(surrogates=0)
    drawing = draw_seconds(recipe, width, half, control, observed=True)
    return drawing + seed_seconds(recipe, width, half, control, observed=True)


def ladder_seconds(width: int, tokens: Tokens, control: str, permutations: int) -> float:
    """Ten probes of one stimulus, at about 12 tokens a response."""
    total = sum(tokens["cells"])
    levels = len(tokens["cells"])
    responses = min(total / 12, 2000)
    columns = levels * (levels - 1) / 2 * (permutations + 1)
    probes = responses**2 * (10 * (4 * columns + 400) + 6 * width) / MATRIX_FLOPS + 5e-5 * columns
    if control != "spatial":
        return 0.01 + probes
    fitted = min(total, 2**23 // width)
    return 0.01 + probes + (_gram(fitted, width, tokens["stimulus"]) + 5e-9 * total * width)


def sample_bytes(recipe: Recipe, observed: bool) -> int:
    """What a shard stores of one sample."""
    order_of_responses = 200 if observed else 0
    return row_bytes(recipe, observed) + order_of_responses
