"""Score the rule that rejects paraphrases, on labelled pairs: python -m tools.score_paraphrases."""

import argparse
from pathlib import Path

import pandas as pd

from tomphi.studies.phi.corpus.augment.rule import JUDGE, MIN_ENTAILMENT, Rule

PAIRS = Path(__file__).parent / "labelled" / "paraphrases.csv"


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--split", choices=["held-out", "development"], default="held-out")
    arguments.add_argument("--judge", default=JUDGE)
    arguments.add_argument("--min-entailment", type=float, default=MIN_ENTAILMENT)
    options = arguments.parse_args()
    pairs = pd.read_csv(PAIRS, keep_default_na=False).query("split == @options.split")
    rule = Rule(options.min_entailment, options.judge)
    verdicts = rule.judge(list(zip(pairs["original"], pairs["paraphrase"], strict=True)))
    pairs = pairs.assign(pairs=1, kept=[not verdict.reason for verdict in verdicts])
    print(pairs.groupby(["writer", "faithful"])[["pairs", "kept"]].sum().to_string())


if __name__ == "__main__":
    main()
