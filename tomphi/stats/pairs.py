"""pairs.csv: a study's scores or conditions, two at a time. Each study brings its own test."""

from collections.abc import Callable, Sequence
from itertools import combinations

import pandas as pd


def pairwise_table(
    levels: Sequence[object],
    heading: str,
    compare: Callable[[int, int], pd.DataFrame | None],
    named_by: int = 0,
) -> pd.DataFrame:
    """The rows of every pair, each a later level less an earlier one.

    Args:
        levels: their names, in order.
        heading: of the later level's column. The earlier one's is `other`.
        compare: from the positions of the earlier and the later level, their rows, if any.
        named_by: how many of those rows' columns name a case, and so stand before the pair.
    """
    parts = []
    for earlier, later in combinations(range(len(levels)), 2):
        if (rows := compare(earlier, later)) is not None:
            rows.insert(named_by, heading, levels[later])
            rows.insert(named_by + 1, "other", levels[earlier])
            parts.append(rows)
    return pd.concat(parts, ignore_index=True)
