"""The user's arrays, one for each row of the responses, checked in one pass over them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.tensors import Rows
from tomphi.tables.text import quantity

AXES = "(tokens, dimensions) or (layers, tokens, dimensions)"
ACTIVE = 0.01  # a dimension that is 0 at all but a smaller share of the tokens is never drawn
DENSE = 0.99  # with fewer zeros than this leaves, a token of nothing but zeros is padding


class GivenArrays:
    """Those of some `rows` of a table, which has `count` rows.

    Attributes:
        digests: of each row's numbers, whatever their type.
        marks: for each row, a number for each token. Equal states have equal ones.
        active: (layers, dimensions), true where a random set of nodes may take that dimension.
    """

    def __init__(self, path: Path, rows: Sequence[int], count: int, table: object) -> None:
        self._rows = Rows(path)
        if (given := len(self._rows)) != count:
            lacking = "an array" if given < count else "a row of the table"
            raise InputError(
                f"{path}: has {quantity(given, 'array')}, and {table} has "
                f"{quantity(count, 'row')}, so row {min(given, count)} lacks {lacking}. Each row "
                "needs one, also a row that the study leaves out"
            )
        self._first = rows[0]
        self.layers, _, self.width = self._shaped(self._first).shape
        self.digests: dict[int, str] = {}
        self.marks: dict[int, list[float]] = {}
        self.active = self._survey(rows)

    def _shaped(self, row: int) -> np.ndarray:
        array = self._rows[row]
        if array.ndim not in (2, 3) or not array.size:
            raise InputError(f"{self._rows.place(row)}: has shape {array.shape}; it must be {AXES}")
        return array[None] if array.ndim == 2 else array

    def __getitem__(self, row: int) -> np.ndarray:
        """(layers, tokens, dimensions)."""
        array = self._shaped(row)
        layers, tokens, width = array.shape
        for name, size, usual in (("dimension", width, self.width), ("layer", layers, self.layers)):
            if size != usual:
                raise InputError(
                    f"{self._rows.place(row)}: has {quantity(size, name)}, and row {self._first} "
                    f"has {usual:,}. The axes must be {AXES}"
                )
        if tokens < 2:
            raise InputError(
                f"{self._rows.place(row)}: has one token, and a transition takes two; leave the "
                f"row out. The axes must be {AXES}"
            )
        return array

    def _survey(self, rows: Sequence[int]) -> np.ndarray:
        weights = np.random.RandomState(0).standard_normal(self.width)
        start = self[self._first][:, :1]
        varies = np.zeros((self.layers, self.width), bool)
        nonzero = np.zeros(varies.shape, int)
        tokens, blanks = 0, []
        for row in rows:
            array = self[row].astype(np.float64, order="C") + 0.0  # which leaves no -0
            content = hashlib.sha256(repr(array.shape).encode())
            content.update(array.data)
            self.digests[row] = content.hexdigest()[:24]
            # Without their last digits, which depend on the batch that a text was in.
            mantissas = np.frexp(array[-1] @ weights)[0]
            self.marks[row] = mantissas.round(3).tolist()
            varies |= (array != start).any(axis=1)
            nonzero += np.count_nonzero(array, axis=1)
            tokens += array.shape[1]
            blanks += [(row, token) for token in np.flatnonzero(~array.any(axis=(0, 2))).tolist()]
        if blanks and nonzero.mean() > DENSE * (tokens - len(blanks)):
            row, token = blanks[0]
            raise InputError(
                f"{self._rows.place(row)}: token {token} is all zeros, as padding is; cut each "
                "array to its own tokens"
            )
        return varies & (nonzero >= ACTIVE * tokens)
