"""Summed log-probabilities of continuations, with all that they share encoded once."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tomphi.errors import InputError, RunError
from tomphi.models.batches import run_batches
from tomphi.models.catalog import check_length
from tomphi.models.contexts import cache_and_lead, last_logits, past
from tomphi.models.decoder import Decoder
from tomphi.models.generate import chat_tokens, require_chat_template
from tomphi.models.rows import Row, inputs, lay_out

Tokens = tuple[int, ...]
# A context follows one start token, or none, or is a user's message in the model's chat template.
Opening = Literal["start", "bare", "chat"]
ROW_TOKENS = 256
# Tokens in a batch: those computed, and those held in its copies of the context's cache.
BATCH_TOKENS = {"cpu": (256, 8192), "cuda": (2048, 32768)}


def token_log_probabilities(
    decoder: Decoder, context: list[int], rows: list[Tokens], threads: int = 1
) -> np.ndarray:
    """Σ_t log P(row[t] | context, row[:t]) for each row. Equal rows get equal values exactly."""
    distinct = sorted(set(rows))
    longest = len(context) + max(map(len, distinct))
    shared = decoder.batches(longest)
    # The context's last token is fed with each row: its logits predict the row's first token.
    cache, lead = cache_and_lead(decoder, context, shared)
    cached = len(context) - len(lead)
    # A row's last token predicts nothing, but in a pass of its own it counts towards the length.
    texts = [[*lead, *(row[:-1] if shared else row)] for row in distinct]

    def work(batch: Sequence[Row]) -> list[tuple[Tokens, float]]:
        arguments = inputs(decoder, batch, cached)
        kept = arguments["input_ids"].shape[1] - len(lead) + 1
        logits = decoder.network(
            **arguments,
            **past(decoder.network, cache, len(batch)),
            **last_logits(decoder.network, kept),
        ).logits[:, -kept:]
        sums = []
        for row, each in zip(batch, logits.float().log_softmax(-1), strict=True):
            for text, path in row.paths.items():
                targets = distinct[text]
                steps = each[path[: len(targets)], list(targets)]
                sums.append((targets, float(steps.cpu().double().sum())))
        return sums

    computed, held = BATCH_TOKENS[decoder.device.type]
    width = min(ROW_TOKENS, computed)
    trees = shared and len(lead) == 1 and decoder.takes_trees(cached + width)
    batches = lay_out(texts, trees, width, computed, held // longest if shared else 1)
    sums = dict(run_batches(work, batches, decoder.threads(threads, longest)))
    return np.array([sums[row] for row in rows])


def _opened(decoder: Decoder, context: str, opening: Opening, place: str) -> list[int]:
    if opening == "chat":
        require_chat_template(decoder)
        decoder.refuse_marks(context, place)
        return chat_tokens(decoder, [{"role": "user", "content": context}])
    tokens = decoder.tokens(context)
    # A first token has no probability without one before it.
    return tokens if opening == "bare" and tokens else [decoder.start_token, *tokens]


def log_probabilities(
    decoder: Decoder,
    context: str,
    continuations: Sequence[str],
    threads: int = 1,
    place: str = "the context",
    opening: Opening = "start",
) -> tuple[np.ndarray, np.ndarray]:
    """Each continuation's summed log-probability after `context`, and its number of tokens.

    No token spans the join, and a continuation has the same tokens after any context.
    """
    start = _opened(decoder, context, opening, place)
    rows = [tuple(decoder.following_tokens(text)) for text in continuations]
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
