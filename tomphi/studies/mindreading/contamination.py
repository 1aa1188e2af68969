"""Was a story in a model's training data? Guided against unguided completion.

The method is that of Golchin and Surdeanu (2023): a model that has memorised a text continues
it more exactly when it is told where the text comes from.
"""

import re
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
from scipy import stats

PROMPTS = ["guided", "unguided"]
METRICS = ["rouge_l", "similarity"]
NEAR_EXACT = 0.75  # the ROUGE-L from which a completion counts as the story itself
RESAMPLES = 99_999


def halves(text: str, words: int) -> tuple[str, str]:
    """The first half of a text's words, and at most `words` of those that follow."""
    ends = [match.end() for match in re.finditer(r"\S+", text)]
    middle = len(ends) // 2
    return text[: ends[middle - 1]], text[ends[middle - 1] : ends[: middle + words][-1]]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def rouge_l(reference: str, completion: str) -> float:
    """The F-measure of the longest common subsequence of words (Lin 2004)."""
    wanted, given = _words(reference), _words(completion)
    lengths = [0] * (len(given) + 1)
    for word in wanted:
        above = lengths.copy()
        for at, other in enumerate(given):
            lengths[at + 1] = above[at] + 1 if word == other else max(above[at + 1], lengths[at])
    return 2 * lengths[-1] / (len(wanted) + len(given)) if lengths[-1] else 0.0


def longest_run(reference: str, completion: str) -> int:
    """The most words in a row that the two texts share."""
    matcher = SequenceMatcher(None, _words(reference), _words(completion), autojunk=False)
    return matcher.find_longest_match().size


def paired_p(guided: np.ndarray, unguided: np.ndarray) -> float:
    """One-sided p that guided scores are higher, by flipping the signs of the differences."""
    gaps = np.asarray(guided, float) - unguided
    if len(gaps) < 2:
        return 0.5 if gaps.sum() > 0 else 1.0
    test = stats.permutation_test(
        (gaps,),
        np.mean,
        permutation_type="samples",
        alternative="greater",
        n_resamples=RESAMPLES,
        batch=1000,
        random_state=0,
    )
    return float(test.pvalue)


def measure(completions: pd.DataFrame) -> pd.DataFrame:
    """Add the measures of word overlap to a table with a `reference` and a `completion`."""
    pairs = list(zip(completions["reference"], completions["completion"], strict=True))
    overlap = np.array([rouge_l(*pair) for pair in pairs])
    return completions.assign(
        rouge_l=overlap,
        longest_run=[longest_run(*pair) for pair in pairs],
        near_exact=overlap >= NEAR_EXACT,
    )


def summarise(completions: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and metric, from measured completions."""
    rows = []
    for model, own in completions.groupby("model", sort=False):
        for metric in METRICS:
            pairs = own.pivot(index=["story_id", "story_format"], columns="prompt", values=metric)
            rows.append(
                {
                    "model": model,
                    "metric": "ROUGE-L" if metric == "rouge_l" else own["measure"].iloc[0],
                    "texts": len(pairs),
                    **{prompt: pairs[prompt].mean() for prompt in PROMPTS},
                    "p": paired_p(*(pairs[prompt].to_numpy() for prompt in PROMPTS)),
                    "near_exact": int(own["near_exact"].sum()),
                    "longest_run": int(own["longest_run"].max()),
                }
            )
    return pd.DataFrame(rows)
