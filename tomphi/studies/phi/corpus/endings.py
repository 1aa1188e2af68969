"""Whether a stimulus's responses differ only at their ends, which matching must then keep."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from tomphi.tables.text import common_start

MOSTLY = 0.6  # of all the words. People's free answers share 0.42 at most, in either corpus.
LONG = 10  # words; a text that only stops sooner than another is no variant of it unless it is long


def differ_at_the_end(texts: Iterable[Sequence[Any]]) -> bool:
    """Whether most of their words lie in a beginning that another has too. No score enters."""
    distinct = sorted(set(map(tuple, texts)))  # so a text's longest such is with a neighbour
    shared = [0]
    for first, second in pairwise(distinct):
        common = common_start(first, second)
        shared.append(common if common < len(first) or common >= LONG else 0)
    return sum(map(max, pairwise([*shared, 0]))) > MOSTLY * sum(map(len, distinct))
