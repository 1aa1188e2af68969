"""Encode a context once, and let many continuations read its keys and values."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

from tomphi.models.batches import run_batches
from tomphi.models.decoder import Decoder


def last_logits(network: Any, count: int) -> dict[str, int]:
    """Ask for the logits of the last `count` positions alone, where the model can do that."""
    able = "logits_to_keep" in inspect.signature(network.forward).parameters
    return {"logits_to_keep": count} if able else {}


def cache_name(network: Any) -> str | None:
    """What the model calls its keys and values, which depends on the version of transformers."""
    known = inspect.signature(network.forward).parameters
    return next((name for name in ("cache", "past_key_values") if name in known), None)


def encode(decoder: Decoder, tokens: list[int]) -> Any:
    """The keys and values of `tokens`; None if the model keeps any other kind of state."""
    import torch
    from transformers import cache_utils

    if not (name := cache_name(decoder.network)):
        return None

    def work(_: Sequence[None]) -> list[Any]:
        ids = torch.tensor([tokens], device=decoder.device)
        output = decoder.network(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=True,
            **last_logits(decoder.network, 1),
        )
        return [getattr(output, name, None)]

    (cache,) = run_batches(work, [[None]])
    plain = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)
    if type(cache) is cache_utils.DynamicCache and all(type(one) in plain for one in cache.layers):
        return cache if cache.get_seq_length() == len(tokens) else None
    return None


def cache_and_lead(decoder: Decoder, context: list[int], shared: bool) -> tuple[Any, list[int]]:
    """A context's cache, and the tokens that are still to be fed with each text.

    That is its last token; or all of it, with no cache, where the texts cannot share one.
    """
    cache = encode(decoder, context[:-1]) if shared and context[1:] else None
    return cache, context if cache is None else context[-1:]


def past(network: Any, cache: Any, rows: int) -> dict[str, Any]:
    """Arguments that give `rows` sequences the context's cache, and leave its tensors whole."""
    if cache is None:
        return {"use_cache": False}
    view = copy.copy(cache)
    view.layers = [copy.copy(layer) for layer in cache.layers]
    for layer in view.layers:
        layer.keys = layer.keys.expand(rows, -1, -1, -1)
        layer.values = layer.values.expand(rows, -1, -1, -1)
    return {"use_cache": True, str(cache_name(network)): view}
