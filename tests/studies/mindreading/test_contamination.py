import random
from itertools import product

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

from tomphi.studies.mindreading.contamination import halves, longest_run, paired_p, rouge_l


def test_rouge_l_matches_the_reference_package():
    rng, scorer = random.Random(0), RougeScorer(["rougeL"])
    words = ["Ann", "ann", "doesn't", "know,", "that", "7", "well-known", "(aside)", "...", "\n"]
    for _ in range(200):
        one, other = (" ".join(rng.choices(words, k=rng.randrange(15))) for _ in range(2))
        assert rouge_l(one, other) == pytest.approx(scorer.score(one, other)["rougeL"].fmeasure)


def test_words_of_any_script_count():
    assert rouge_l("Анна знает это", "анна знает") == pytest.approx(0.8)
    assert longest_run("a b c d e", "x b c d y e") == 3


def test_halves_keep_the_storys_own_spacing():
    assert halves("One two\nthree\nfour  five six", 100) == ("One two\nthree", "\nfour  five six")
    assert halves("a b c d e f g", 2) == ("a b c", " d e")


def test_the_paired_test_is_exact_and_one_sided():
    rng = np.random.default_rng(0)
    guided, unguided = rng.random(8) + 0.2, rng.random(8)
    flips = np.array(list(product([1, -1], repeat=8))) @ (guided - unguided)
    assert paired_p(guided, unguided) == pytest.approx((flips >= flips[0]).mean())
    assert paired_p(unguided + 0.1, unguided) == pytest.approx(1 / 256)
    assert paired_p(unguided - 0.1, unguided) == paired_p(unguided, unguided) == 1
