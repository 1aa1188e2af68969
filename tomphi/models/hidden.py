"""Hidden states of texts, each encoded on its own after one start token."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tomphi.errors import RunError
from tomphi.models.batches import run_batches
from tomphi.models.decoder import Decoder
from tomphi.models.no_model import NoModel
from tomphi.models.rows import BATCH_TOKENS, ROW_TOKENS, Row, inputs, lay_out

States = Any  # an array (layers, tokens, width), or a list of layers if their widths differ


def all_layers(decoder: Decoder, arguments: dict[str, Any]) -> list[Any]:
    """One pass's states: the embedding, then each block's, the last after the final norm."""
    output = decoder.network(**arguments, output_hidden_states=True, use_cache=False)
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
) -> Iterator[tuple[int, States]]:
    """Give each text's number and its states, (layers, 1 + tokens, width), in no set order.

    `texts` are token ids without the start token. `reduce` may turn the states of a row of
    tokens into something smaller, token by token, with the tokens still on axis 1.
    """
    return (one[:2] for one in states_and_means(decoder, texts, layers, threads, reduce))


def _without_model(
    decoder: NoModel, texts: list[list[int]], reduce: Callable[[States], States]
) -> Iterator[tuple[int, States, list[np.ndarray]]]:
    for number, tokens in enumerate(texts):
        states = decoder.states(tokens)
        mean = (states[1:] if tokens else states).mean(axis=0, dtype=np.float64)
        yield number, reduce(states[None]), [mean]


def states_and_means(
    decoder: Decoder,
    texts: list[list[int]],
    layers: list[int],
    threads: int,
    reduce: Callable[[States], States],
) -> Iterator[tuple[int, States, list[np.ndarray]]]:
    """The same, with each layer's mean state over the text's own tokens, before `reduce`."""
    if isinstance(decoder, NoModel):
        return _without_model(decoder, texts, reduce)

    def work(rows: Sequence[Row]) -> list[tuple[int, States, list[np.ndarray]]]:
        found = all_layers(decoder, inputs(decoder, rows))
        states = [found[layer].cpu().float().numpy() for layer in layers]
        if not all(np.isfinite(one).all() for one in states):
            raise RunError(
                f"{decoder.info.label} gave states that are not finite in "
                f'{decoder.info.dtype}; try dtype = "bfloat16" or "float32"'
            )
        results = []
        for at, row in enumerate(rows):
            reduced = reduce(_stacked([one[at, : len(row.tokens)] for one in states]))
            for text, path in row.paths.items():
                own = path[1:] if len(path) > 1 else path
                means = [one[at, own].mean(axis=0, dtype=np.float64) for one in states]
                results.append((text, _stacked([one[path] for one in reduced]), means))
        return results

    started = [[decoder.start_token, *tokens] for tokens in texts]
    longest = max(map(len, started), default=0)
    shared = decoder.batches(longest)
    trees = shared and decoder.takes_trees(ROW_TOKENS)
    batches = lay_out(started, trees, most_rows=BATCH_TOKENS if shared else 1)
    return run_batches(work, batches, decoder.threads(threads, longest))
