"""Each arm of the experiment on response length changes what it says, and nothing else."""

import numpy as np

from tomphi.runs.manifest import Run
from tools import spatial_length

RANDOM = np.random.default_rng(0)
CELLS = [
    [np.full((n, 3), score) for n in RANDOM.integers(2, 20, 4 + 9 * score)] for score in (0, 1)
]


def lengths(cells):
    return [[len(one) for one in cell] for cell in cells]


def test_without_words_the_lengths_stay_and_the_scores_share_their_tokens():
    changed = spatial_length.without_words(CELLS, RANDOM)
    assert lengths(changed) == lengths(CELLS)
    assert [set(np.concatenate(cell).ravel()) for cell in changed] == [{0, 1}] * 2


def test_without_lengths_the_scores_have_the_same_ones_and_their_own_tokens():
    changed = spatial_length.without_lengths(CELLS, RANDOM)
    assert lengths(changed)[0] == lengths(changed)[1] and len(changed[0]) == 4
    assert [set(np.concatenate(cell).ravel()) for cell in changed] == [{0}, {1}]


def test_recut_the_scores_have_the_same_tokens_in_other_pieces():
    short, long = spatial_length.recut(CELLS, RANDOM)
    assert np.array_equal(np.concatenate(short), np.concatenate(long))
    assert (len(short[0]), len(long[0])) == (8, 16)


def test_the_table_has_a_row_for_each_arm(finished):
    table = spatial_length.table(Run(finished.out)).loc["standardized"]
    assert list(table.index) == list(spatial_length.ARMS)
    assert table.loc[("spatial", "recut"), "grouped_auc_response_length"] == 1
