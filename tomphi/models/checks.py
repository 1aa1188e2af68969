"""What the stages assume of a decoder, tried on a few short texts when it is loaded."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from tomphi.errors import InputError, RunError
from tomphi.models.batches import threads_restored, whole_float32
from tomphi.models.decoder import Decoder
from tomphi.models.hidden import all_layers, hidden_states
from tomphi.models.logprobs import token_log_probabilities

# The mean relative difference that rounding may make; see docs/validation/platforms.md.
TOLERANCE = {"float32": 1e-4, "float16": 0.01, "bfloat16": 0.06}
SENTENCE = "Ann thinks that the key is under the mat, but Ben moved it to a box while she slept."
WORDS = 12
# By their places in SENTENCE. They branch, differ in length, and one begins another.
TEXTS = [(0, 1, 2, 3, 4, 5, 6), (0, 1, 2), (0, 1, 7, 8, 9), (0, 10, 11), (4, 5, 6, 7, 8)]
CONTEXT = (8, 9, 10, 11)
log = logging.getLogger("tomphi")


def _words(decoder: Decoder) -> list[int]:
    """Distinct tokens: a sentence's, and others if the tokenizer knows too few of its words."""
    own = decoder.tokens(SENTENCE)
    if not own:
        raise InputError(f"model {decoder.info.label!r} has a tokenizer that gives no tokens")
    return [*dict.fromkeys([*own, *range(min(WORDS, decoder.vocabulary))]), *own][:WORDS]


def _ids(decoder: Decoder, tokens: list[int]) -> Any:
    import torch

    return torch.tensor([tokens], device=decoder.device)


def _outputs(decoder: Decoder, tokens: list[int], head: bool) -> list[np.ndarray]:
    """A plain forward pass: its logits, or each of its layers."""
    ids = _ids(decoder, tokens)
    if head:
        found = [decoder.network(input_ids=ids, use_cache=False).logits]
    else:
        found = all_layers(decoder, {"input_ids": ids})
        depth = decoder.info.depth
        if len(found) != depth + 1 or any(one.shape[:-1] != ids.shape for one in found):
            raise InputError(
                f"model {decoder.info.label!r} cannot be used: it does not give one state a token "
                f"for its embedding and for each of its {depth} layers"
            )
    return [one[0].cpu().double().numpy() for one in found]


def _distance(found: Any, expected: Any) -> float:
    """The relative difference of two tables' rows: its mean, in the worst pair of tables."""
    size = np.linalg.norm
    return max(
        float(np.mean(size(ours - theirs, axis=-1) / (size(theirs, axis=-1) + 1e-30)))
        for ours, theirs in zip(found, expected, strict=True)
    )


def _skips_embedding(decoder: Decoder, tokens: list[int]) -> bool:
    """Whether the first of its `hidden_states` is the first block's output, as in Mamba."""
    import torch

    passed_on = []  # what the first block gives, and what the second takes: RWKV scales between
    with ExitStack() as hooks:
        for blocks in decoder.network.modules():
            if isinstance(blocks, torch.nn.ModuleList) and len(blocks) == decoder.info.depth:
                for block, part in zip(blocks, (2, 1), strict=False):
                    hook = block.register_forward_hook(
                        lambda *call, part=part: passed_on.append(call[part])
                    )
                    hooks.enter_context(hook)
        output = decoder.network(
            input_ids=_ids(decoder, tokens), output_hidden_states=True, use_cache=False
        )
    states = [one[0] if isinstance(one, tuple) and one else one for one in passed_on]
    return bool(output.hidden_states) and any(one is output.hidden_states[0] for one in states)


def _refuse_foresight(decoder: Decoder, words: list[int], head: bool) -> None:
    """Two passes of one shape round alike, unless later tokens change the experts' batches."""
    half = len(words) // 2
    one, other = (
        [table[:half] for table in _outputs(decoder, words[:half] + ending, head)]
        for ending in (words[half:], words[:half])
    )
    routed = any("expert" in name or "moe" in name for name, _ in decoder.network.named_modules())
    if (moved := _distance(one, other)) > TOLERANCE[decoder.info.dtype] / (1 if routed else 100):
        raise InputError(
            f"model {decoder.info.label!r} is not a decoder: it sees the future. Changing a "
            f"text's later tokens moved its earlier states by {100 * moved:.2g}%; "
            "use a causal language model"
        )


def batching_error(decoder: Decoder, head: bool) -> float:
    """How far the stage's batches are from a plain forward pass of each text."""
    from scipy.special import log_softmax

    words, start = _words(decoder), [decoder.start_token]
    texts = [[words[place] for place in text] for text in TEXTS]
    context = start + [words[place] for place in CONTEXT]
    if not head:
        layers, errors = list(range(decoder.info.depth + 1)), []
        for before, tried in ((start, texts), (context, texts[1:3])):
            for at, states in hidden_states(decoder, tried, layers, context=before):
                expected = _outputs(decoder, before + tried[at], head)
                errors.append(_distance(states, [layer[len(before) - 1 :] for layer in expected]))
        return max(errors)
    plain = []
    for text in texts:
        (logits,) = _outputs(decoder, context + text, head)
        plain.append(log_softmax(logits[len(context) - 1 :], 1)[range(len(text)), text].sum())
    sums = token_log_probabilities(decoder, context, [tuple(text) for text in texts])
    return float(np.mean(np.abs(sums / plain - 1)))


def checked(decoder: Decoder, head: bool) -> Decoder:
    """The decoder, marked with what the checks found. Refuses one that sees the future."""
    import torch

    with torch.inference_mode(), threads_restored(), whole_float32():
        words = _words(decoder)
        decoder = replace(decoder, skips_embedding=_skips_embedding(decoder, words))
        _refuse_foresight(decoder, words, head)
        try:
            error = batching_error(decoder, head)
            fault = f"its batches are {100 * error:.2g}% from a plain forward pass"
        except (InputError, RunError, torch.OutOfMemoryError):
            raise
        except Exception as cause:  # a model may meet a mask or a cache with any error
            error, fault = np.inf, f"it fails on a batch ({type(cause).__name__})"
    if error <= TOLERANCE[decoder.info.dtype]:
        return decoder
    label, dtype, caution = decoder.info.label, decoder.info.dtype, None
    if dtype != "float32" and error < np.inf:
        caution = (
            f'{label} needs dtype = "float32": in {dtype} {fault}, a sign of rounding that moves '
            "its unbatched results too."
        )
    log.warning(caution or f"{label} takes one text at a time, which is slower: {fault}")
    return replace(decoder, plain=True, caution=caution)
