"""Hidden states of texts, each encoded on its own after one start token."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tomphi.errors import RunError
from tomphi.models.batches import run_batches
from tomphi.models.loading import Decoder
from tomphi.models.rows import ROW_TOKENS, Row, lay_out

# Architectures that place tokens by `position_ids` alone and obey a full attention mask.
# The tests hold each against one text at a time.
TREE_ARCHITECTURES = ("llama", "mistral", "mixtral", "gpt2", "gpt_neox", "qwen2", "qwen3")


def _takes_trees(config: Any) -> bool:
    window = getattr(config, "sliding_window", None) or ROW_TOKENS
    return config.model_type in TREE_ARCHITECTURES and window >= ROW_TOKENS


def _inputs(decoder: Decoder, rows: Sequence[Row]) -> dict[str, Any]:
    import torch

    width = max(len(row.tokens) for row in rows)
    tokens = [row.tokens + [decoder.start_token] * (width - len(row.tokens)) for row in rows]
    inputs = {"input_ids": torch.tensor(tokens)}
    if rows[0].tree:
        sees = np.tile(np.eye(width, dtype=bool), (len(rows), 1, 1))
        for visible, row in zip(sees, rows, strict=True):
            for place, parent in enumerate(row.parents):
                if parent >= 0:
                    visible[place] |= visible[parent]
        dtype = getattr(torch, decoder.info.dtype)
        mask = torch.zeros(sees.shape, dtype=dtype)
        mask[torch.from_numpy(~sees)] = torch.finfo(dtype).min
        inputs["attention_mask"] = mask[:, None]
        inputs["position_ids"] = torch.from_numpy(sees.sum(axis=-1) - 1)
    return {name: tensor.to(decoder.device) for name, tensor in inputs.items()}


def hidden_states(
    decoder: Decoder,
    texts: list[list[int]],
    layers: list[int],
    threads: int = 1,
    reduce: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Iterator[tuple[int, np.ndarray]]:
    """Give each text's number and its states, (layers, 1 + tokens, width), in no set order.

    `texts` are token ids without the start token. `reduce` may turn the states of a row of
    tokens into something smaller, token by token, with the tokens still on axis 1.
    """
    import torch

    def work(rows: Sequence[Row]) -> list[tuple[int, np.ndarray]]:
        output = decoder.network(
            **_inputs(decoder, rows), output_hidden_states=True, use_cache=False
        )
        states = torch.stack([output.hidden_states[layer].cpu().float() for layer in layers], 1)
        if not states.isfinite().all():
            raise RunError(
                f"{decoder.info.label} gave states that are not finite in "
                f'{decoder.info.dtype}; try dtype = "bfloat16" or "float32"'
            )
        results = []
        for row, row_states in zip(rows, states.numpy(), strict=True):
            reduced = reduce(row_states[:, : len(row.tokens)])
            results += [(text, reduced[:, path]) for text, path in row.paths.items()]
        return results

    started = [[decoder.start_token, *tokens] for tokens in texts]
    batches = lay_out(started, _takes_trees(decoder.network.config))
    return run_batches(work, batches, threads if decoder.device.type == "cpu" else 1)
