"""Linguistic spans of a stimulus, and the mask that they put on its tokens (Li 2025, 2.2.2)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Kind = Literal["complement", "msv"]
KINDS: tuple[Kind, ...] = ("complement", "msv")


@dataclass(frozen=True, order=True)
class Span:
    """A complement clause or mental-state verb within its context, as slices of the text."""

    kind: Kind
    start: int
    end: int
    context_start: int
    context_end: int


def token_weights(
    spans: Iterable[Span],
    kind: str,
    offsets: ArrayLike,
    values: tuple[float, float, float] = (1.0, 0.6, 0.2),
) -> np.ndarray | None:
    """Return the tokens' mask, of shape (tokens,), or None if no span is of this `kind`.

    `offsets` are the tokenizer's character offsets, (tokens, 2). `values` are the weights in a
    span, in a span's context and elsewhere (equations 4 to 6); one span wins over another's
    context. A token is in a stretch of text when they share a character, so a start token, at
    (0, 0), is elsewhere.
    """
    chosen = [span for span in spans if span.kind == kind]
    if not chosen:
        return None
    token_starts, token_ends = np.asarray(offsets).reshape(-1, 2).T

    def touches(start: int, end: int) -> np.ndarray:
        # Some tokenizers give a lone space no width; inside a stretch, it belongs to it.
        return (token_starts < end) & (token_ends > start)

    in_span = np.any([touches(span.start, span.end) for span in chosen], axis=0)
    in_context = np.any([touches(span.context_start, span.context_end) for span in chosen], axis=0)
    return np.select([in_span, in_context], values[:2], values[2]).astype(float)
