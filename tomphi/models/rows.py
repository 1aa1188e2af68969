"""Lay texts out in the rows of batches, so that little is padded or computed twice.

A decoder's state at a token depends only on the tokens before it, and many responses begin
alike ("because he ..."). So a row holds a tree of prefixes, each token once, and an attention
mask shows each token its own ancestors alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tomphi.models.decoder import Decoder

ROW_TOKENS = 128
BATCH_TOKENS = 1024


@dataclass
class Row:
    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # a token's predecessor in the row, or -1
    paths: dict[int, list[int]] = field(default_factory=dict)  # text -> its tokens' places
    tree: bool = False

    def add(self, text: int, tokens: list[int], shared: list[int]) -> None:
        """Add a text whose first tokens are in the row already, at the places `shared`."""
        path = list(shared)
        for token in tokens[len(shared) :]:
            self.parents.append(path[-1] if path else -1)
            path.append(len(self.tokens))
            self.tokens.append(token)
        self.paths[text] = path


def _tree_rows(texts: list[list[int]], chosen: list[int], most: int) -> list[Row]:
    rows: list[Row] = []
    last = -1
    for text in sorted(chosen, key=texts.__getitem__):  # neighbours share the longest prefixes
        tokens, shared = texts[text], []
        if rows:
            for token, place in zip(tokens, rows[-1].paths[last], strict=False):
                if rows[-1].tokens[place] != token:
                    break
                shared.append(place)
        if not rows or len(rows[-1].tokens) + len(tokens) - len(shared) > most:
            rows.append(Row(tree=True))
            shared = []
        rows[-1].add(text, tokens, shared)
        last = text
    return rows


def lay_out(
    texts: list[list[int]],
    trees: bool,
    row_tokens: int = ROW_TOKENS,
    batch_tokens: int = BATCH_TOKENS,
    most_rows: int = BATCH_TOKENS,
) -> list[list[Row]]:
    """Batches of rows: trees where allowed, else one text a row, batched by like length."""
    short = [i for i, tokens in enumerate(texts) if trees and len(tokens) <= row_tokens]
    rows = _tree_rows(texts, short, row_tokens)
    size = max(1, min(most_rows, batch_tokens // row_tokens))
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    padded: list[list[Row]] = []
    for text in sorted(set(range(len(texts))) - set(short), key=lambda i: (len(texts[i]), i)):
        if not padded or len(padded[-1]) >= min(most_rows, batch_tokens // len(texts[text])):
            padded.append([])
        padded[-1].append(Row())
        padded[-1][-1].add(text, texts[text], [])
    return batches + padded


def inputs(decoder: Decoder, rows: Sequence[Row], cached: int = 0) -> dict[str, Any]:
    """The arguments of a forward pass over rows that follow `cached` tokens.

    Padding goes on the right, where no real token sees it and no position shifts.
    """
    import torch

    width = max(len(row.tokens) for row in rows)
    tokens = [row.tokens + [decoder.start_token] * (width - len(row.tokens)) for row in rows]
    found = {"input_ids": torch.tensor(tokens)}
    if rows[0].tree:
        sees = np.tile(np.eye(width, cached + width, cached, dtype=bool), (len(rows), 1, 1))
        sees[..., :cached] = True
        for visible, row in zip(sees, rows, strict=True):
            for place, parent in enumerate(row.parents):
                if parent >= 0:
                    visible[place] |= visible[parent]
        dtype = getattr(torch, decoder.info.dtype)
        mask = torch.zeros(sees.shape, dtype=dtype)
        mask[torch.from_numpy(~sees)] = torch.finfo(dtype).min
        found["attention_mask"] = mask[:, None]
        found["position_ids"] = torch.from_numpy(sees.sum(axis=-1) - 1)
    else:
        found["attention_mask"] = torch.ones(len(rows), cached + width, dtype=torch.long)
    return {name: tensor.to(decoder.device) for name, tensor in found.items()}
