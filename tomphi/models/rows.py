"""Lay texts out in the rows of batches, so that little is padded or computed twice.

A decoder's state at a token depends only on the tokens before it, and many responses begin
alike ("because he ..."). So a row holds a tree of prefixes, each token once, and an attention
mask shows each token its own ancestors alone.
"""

from dataclasses import dataclass, field
from itertools import groupby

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


def _tree_rows(texts: list[list[int]], chosen: list[int]) -> list[Row]:
    rows: list[Row] = []
    last = -1
    for text in sorted(chosen, key=texts.__getitem__):  # neighbours share the longest prefixes
        tokens, shared = texts[text], []
        if rows:
            for token, place in zip(tokens, rows[-1].paths[last], strict=False):
                if rows[-1].tokens[place] != token:
                    break
                shared.append(place)
        if not rows or len(rows[-1].tokens) + len(tokens) - len(shared) > ROW_TOKENS:
            rows.append(Row(tree=True))
            shared = []
        rows[-1].add(text, tokens, shared)
        last = text
    return rows


def _chunks(rows: list[Row], width: int) -> list[list[Row]]:
    size = max(1, BATCH_TOKENS // width)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def lay_out(texts: list[list[int]], trees: bool) -> list[list[Row]]:
    """Batches of rows: trees where allowed, else one text a row, batched by equal length."""
    short = [i for i, tokens in enumerate(texts) if trees and len(tokens) <= ROW_TOKENS]
    batches = _chunks(_tree_rows(texts, short), ROW_TOKENS)
    rest = sorted(set(range(len(texts))) - set(short), key=lambda i: (len(texts[i]), i))
    for length, group in groupby(rest, key=lambda i: len(texts[i])):
        rows = []
        for text in group:
            rows.append(Row())
            rows[-1].add(text, texts[text], [])
        batches += _chunks(rows, length)
    return batches
