"""Hidden states of texts, each of which follows one start token or one context."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tomphi.errors import RunError
from tomphi.models.batches import run_batches
from tomphi.models.contexts import cache_and_lead, past
from tomphi.models.decoder import Decoder
from tomphi.models.heads import head_norms
from tomphi.models.no_model import NoModel
from tomphi.models.rows import BATCH_TOKENS, ROW_TOKENS, Row, inputs, lay_out

States = Any  # an array (layers, tokens, width), or a list of layers if their widths differ
HELD_TOKENS = 8192  # in a batch's copies of a context's cache


def all_layers(decoder: Decoder, arguments: dict[str, Any]) -> list[Any]:
    """One pass's states: the embedding, then each block's, the last after the final norm."""
    output = decoder.network(**{"use_cache": False} | arguments, output_hidden_states=True)
    layers = list(output.hidden_states or [])
    if decoder.skips_embedding:
        embedded = decoder.network.get_input_embeddings()(arguments["input_ids"])
        return [embedded, *layers[:-2], layers[-1]]
    return layers


def _stacked(layers: Sequence[np.ndarray]) -> States:
    return np.stack(layers) if len({one.shape for one in layers}) == 1 else list(layers)


def hidden_states(
    decoder: Decoder,
    texts: list[list[int]],
    layers: list[int],
    threads: int = 1,
    reduce: Callable[[States], States] = lambda states: states,
    context: Sequence[int] = (),
    heads: bool = False,
) -> Iterator[tuple[int, States]]:
    """Give each text's number and its states, (layers, 1 + tokens, width), in no set order.

    Args:
        texts: token ids. The first state is that of the token before them.
        reduce: may turn the states of a row of tokens into something smaller, token by token,
            with the tokens still on axis 1.
        context: the tokens before every text, computed once; by default one start token.
        heads: give the norms of the attention heads' outputs, in place of the hidden states.
    """
    results = states_and_means(decoder, texts, layers, threads, reduce, context, heads)
    return (result[:2] for result in results)


def _without_model(
    decoder: NoModel, texts: list[list[int]], reduce: Callable[[States], States], heads: bool
) -> Iterator[tuple[int, States, list[np.ndarray]]]:
    for number, tokens in enumerate(texts):
        states = decoder.states(tokens)[:, : decoder.info.heads if heads else None]
        mean = (states[1:] if tokens else states).mean(axis=0, dtype=np.float64)
        yield number, reduce(states[None]), [mean]


def states_and_means(
    decoder: Decoder,
    texts: list[list[int]],
    layers: list[int],
    threads: int,
    reduce: Callable[[States], States],
    context: Sequence[int] = (),
    heads: bool = False,
) -> Iterator[tuple[int, States, list[np.ndarray]]]:
    """The same, with each layer's mean state over the text's own tokens, before `reduce`."""
    if isinstance(decoder, NoModel):
        return _without_model(decoder, texts, reduce, heads)
    context = list(context) or [decoder.start_token]
    longest = len(context) + max(map(len, texts), default=0)
    shared = decoder.batches(longest)
    cache, lead = cache_and_lead(decoder, context, shared)
    cached = len(context) - len(lead)

    def work(rows: Sequence[Row]) -> list[tuple[int, States, list[np.ndarray]]]:
        arguments = inputs(decoder, rows, cached) | past(decoder.network, cache, len(rows))
        forward = partial(all_layers, decoder, arguments)
        by_layer = head_norms(decoder, forward) if heads else forward()
        states = [by_layer[layer].cpu().float().numpy() for layer in layers]
        if not all(np.isfinite(one).all() for one in states):
            raise RunError(
                f"{decoder.info.label} gave states that are not finite in "
                f'{decoder.info.dtype}; try dtype = "bfloat16" or "float32"'
            )
        results = []
        for at, row in enumerate(rows):
            reduced = reduce(_stacked([one[at, : len(row.tokens)] for one in states]))
            for text, whole_path in row.paths.items():
                path = whole_path[len(lead) - 1 :]
                own = path[1:] if len(path) > 1 else path
                means = [one[at, own].mean(axis=0, dtype=np.float64) for one in states]
                results.append((text, _stacked([one[path] for one in reduced]), means))
        return results

    trees = shared and decoder.takes_trees(cached + ROW_TOKENS)
    most_rows = min(BATCH_TOKENS, HELD_TOKENS // (1 + cached)) if shared else 1
    batches = lay_out([[*lead, *tokens] for tokens in texts], trees, most_rows=most_rows)
    return run_batches(work, batches, decoder.threads(threads, longest))
