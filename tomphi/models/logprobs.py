"""Summed log-probabilities of continuations, with all that they share encoded once."""

import copy
import inspect
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tomphi.errors import InputError, RunError
from tomphi.models.batches import run_batches
from tomphi.models.catalog import check_length
from tomphi.models.loading import Decoder

Tokens = tuple[int, ...]
# Tokens in a batch: those computed, and those held in its copies of the context's cache.
BATCH_TOKENS = {"cpu": (256, 8192), "cuda": (2048, 32768)}
# Models that know a token's place from `position_ids` and the mask alone, so that one sequence
# can hold a tree of continuations. Each is tested; any other takes a row for each continuation.
TREE_MODELS = {"gpt2", "gpt_neox", "llama", "mistral", "mixtral", "olmo2", "qwen2", "qwen3"}


def _prefixes(rows: Iterable[Tokens]) -> set[Tokens]:
    """What must be read to predict every token of the rows."""
    return {row[:end] for row in rows for end in range(len(row))}


def _trees(rows: list[Tokens], most: int) -> list[list[Tokens]]:
    """Group rows that begin alike, `most` tokens at a time."""
    trees: list[list[Tokens]] = [[]]
    nodes: set[Tokens] = set()
    for row in sorted(rows):
        own = _prefixes([row])
        if len(nodes | own) > most and not own <= nodes and trees[-1]:
            trees.append([])
            nodes = set()
        trees[-1].append(row)
        nodes |= own
    return trees


def _takes_trees(network: Any, length: int) -> bool:
    config = network.config
    return (
        config.model_type in TREE_MODELS
        and config._attn_implementation in ("sdpa", "eager")
        and length < (getattr(config, "sliding_window", None) or length + 1)
    )


def _tree_sums(
    decoder: Decoder, context: list[int], cache: Any, rows: Sequence[Tokens]
) -> list[tuple[Tokens, float]]:
    """One sequence with a token for each distinct prefix, which sees only its own past."""
    import torch

    nodes = {prefix: at for at, prefix in enumerate(sorted(_prefixes(rows)))}
    cached, dtype = len(context) - 1, getattr(torch, decoder.info.dtype)
    sees = np.eye(len(nodes), cached + len(nodes), cached, dtype=bool)
    sees[:, :cached] = True
    for prefix, at in nodes.items():
        sees[at] |= sees[nodes[prefix[:-1]]]
    mask = torch.zeros(sees.shape, dtype=dtype).masked_fill(
        torch.from_numpy(~sees), torch.finfo(dtype).min
    )
    ids = torch.tensor([[(prefix or context)[-1] for prefix in nodes]], device=decoder.device)
    logits = decoder.network(
        input_ids=ids,
        position_ids=ids.new_tensor([[cached + len(prefix) for prefix in nodes]]),
        attention_mask=mask[None, None].to(decoder.device),
        **_past(decoder.network, cache, 1),
    ).logits[0]
    each = logits.float().log_softmax(-1)
    steps = ([nodes[row[:end]] for end in range(len(row))] for row in rows)
    return [
        (row, float(each[at, list(row)].cpu().double().sum()))
        for row, at in zip(rows, steps, strict=True)
    ]


def _batches(rows: list[Tokens], fed: int, cached: int, device: str) -> list[list[Tokens]]:
    """Group rows of like length. The grouping depends on these rows and nothing else."""
    computed, held = BATCH_TOKENS.get(device, BATCH_TOKENS["cpu"])
    batches: list[list[Tokens]] = [[]]
    for row in sorted(rows, key=lambda row: (len(row), row)):
        count, width = len(batches[-1]) + 1, fed + len(row) - 1
        if count > 1 and (count * width > computed or count * (cached + width) > held):
            batches.append([])
        batches[-1].append(row)
    return batches


def _last_logits(network: Any, count: int) -> dict[str, int]:
    """Ask for the logits of the last `count` positions alone, where the model can do that."""
    able = "logits_to_keep" in inspect.signature(network.forward).parameters
    return {"logits_to_keep": count} if able else {}


def _cache_name(network: Any) -> str | None:
    """What the model calls its keys and values, which depends on the version of transformers."""
    known = inspect.signature(network.forward).parameters
    return next((name for name in ("cache", "past_key_values") if name in known), None)


def _encode(decoder: Decoder, tokens: list[int], name: str) -> Any:
    """The keys and values of `tokens`; None if the model keeps any other kind of state."""
    import torch
    from transformers import cache_utils

    def work(_: Sequence[None]) -> list[Any]:
        ids = torch.tensor([tokens], device=decoder.device)
        output = decoder.network(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=True,
            **_last_logits(decoder.network, 1),
        )
        return [getattr(output, name, None)]

    (cache,) = run_batches(work, [[None]])
    plain = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)
    if type(cache) is cache_utils.DynamicCache and all(type(one) in plain for one in cache.layers):
        return cache if cache.get_seq_length() == len(tokens) else None
    return None


def _past(network: Any, cache: Any, rows: int) -> dict[str, Any]:
    """Arguments that give `rows` sequences the context's cache, and leave its tensors whole."""
    if cache is None:
        return {"use_cache": False}
    view = copy.copy(cache)
    view.layers = [copy.copy(layer) for layer in cache.layers]
    for layer in view.layers:
        layer.keys = layer.keys.expand(rows, -1, -1, -1)
        layer.values = layer.values.expand(rows, -1, -1, -1)
    return {"use_cache": True, str(_cache_name(network)): view}


def token_log_probabilities(
    decoder: Decoder, context: list[int], rows: list[Tokens], threads: int = 1
) -> np.ndarray:
    """Σ_t log P(row[t] | context, row[:t]) for each row. Equal rows get equal values exactly."""
    import torch

    # The context's last token is fed with each row: its logits predict the row's first token.
    name = _cache_name(decoder.network)
    cache = _encode(decoder, context[:-1], name) if name and len(context) > 1 else None
    lead = context if cache is None else context[-1:]
    cached = len(context) - len(lead)

    def work(batch: Sequence[Tokens]) -> list[tuple[Tokens, float]]:
        width = max(map(len, batch))
        # Padding goes on the right, where no real token sees it and no position shifts.
        padded = [[*lead, *row, *[context[0]] * (width - len(row))] for row in batch]
        ids = torch.tensor(padded, device=decoder.device)
        logits = decoder.network(
            input_ids=ids[:, :-1],
            attention_mask=ids.new_ones(len(batch), cached + ids.shape[1] - 1),
            **_past(decoder.network, cache, len(batch)),
            **_last_logits(decoder.network, width),
        ).logits[:, -width:]
        targets = ids[:, -width:, None].to(logits.device)
        each = logits.float().log_softmax(-1).gather(-1, targets)[..., 0].cpu().double()
        return [(row, float(each[at, : len(row)].sum())) for at, row in enumerate(batch)]

    distinct, device = list(set(rows)), decoder.device.type
    trees = _trees(distinct, BATCH_TOKENS.get(device, BATCH_TOKENS["cpu"])[0])
    longest = len(context) + max(len(_prefixes(tree)) for tree in trees)
    if len(lead) == 1 and _takes_trees(decoder.network, longest):
        sums = dict(run_batches(partial(_tree_sums, decoder, context, cache), trees, threads))
    else:
        sums = dict(run_batches(work, _batches(distinct, len(lead), cached, device), threads))
    return np.array([sums[row] for row in rows])


def log_probabilities(
    decoder: Decoder,
    context: str,
    continuations: Sequence[str],
    threads: int = 1,
    place: str = "the context",
) -> tuple[np.ndarray, np.ndarray]:
    """Each continuation's summed log-probability after `context`, and its number of tokens.

    The context follows exactly one start token. A continuation is tokenised on its own, so no
    token spans the join, and it has the same tokens after any context.
    """
    start = [decoder.start_token, *decoder.tokens(context)]
    rows = [tuple(decoder.tokens(text)) for text in continuations]
    if not rows or not all(rows):
        raise InputError(f"{place}: a continuation has no tokens")
    check_length(decoder.info, len(start) + max(map(len, rows)), f"{place} with its longest option")
    sums = token_log_probabilities(decoder, start, rows, threads)
    if not np.isfinite(sums).all():
        raise RunError(
            f"{place}: {decoder.info.label} gave a log-probability that is not finite; "
            'try dtype = "bfloat16" or "float32"'
        )
    return sums, np.array([len(row) for row in rows])
