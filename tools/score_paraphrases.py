"""Score the rule that rejects paraphrases, on labelled pairs: python -m tools.score_paraphrases."""

import argparse
import hashlib
from pathlib import Path

import pandas as pd

from tomphi.studies.phi.corpus.augment.rule import JUDGE, MIN_ENTAILMENT, Rule
from tools.calibration.trial import rate

LABELLED = Path(__file__).parent / "labelled"


def digests(pairs: pd.DataFrame) -> pd.Series:
    texts = pairs["original"] + "\n" + pairs["paraphrase"]
    return texts.map(lambda text: hashlib.sha256(text.encode()).hexdigest()[:16])


def labelled(path: Path | None) -> pd.DataFrame:
    """The demo's pairs, or those of a file with the labels that are kept without their texts."""
    pairs = pd.read_csv(path or LABELLED / "paraphrases.csv", keep_default_na=False)
    if "faithful" not in pairs:
        labels = pd.read_csv(LABELLED / "workbook.csv").drop_duplicates().set_index("digest")
        pairs = pairs.assign(faithful=digests(pairs).map(labels["faithful"]))
        print(f"{pairs['faithful'].notna().sum()} of {len(pairs)} pairs have a label")
    return pairs.dropna(subset="faithful")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pairs", type=Path, nargs="?", help="from tools.paraphrase_pairs")
    arguments.add_argument("--split", choices=["held-out", "development"], default="held-out")
    arguments.add_argument("--judge", default=JUDGE)
    arguments.add_argument("--min-entailment", type=float, nargs="+", default=[MIN_ENTAILMENT])
    options = arguments.parse_args()
    pairs = labelled(options.pairs).query("split == @options.split")
    rule = Rule(min(options.min_entailment), options.judge)
    verdicts = rule.judge(list(zip(pairs["original"], pairs["paraphrase"], strict=True)))
    pairs = pairs.assign(entailment=[verdict.entailment or 0 for verdict in verdicts])
    for writer, own in pairs.groupby("writer"):
        drifted = own["faithful"] == "no"
        print(f"{writer}: drifted {rate(drifted)}")
        for least in options.min_entailment:
            kept = own["entailment"] >= least
            drift = rate(drifted[kept]) if kept.any() else "none"
            print(f"  from {least}: drifted among those kept {drift}")
            print(f"  from {least}: kept among the faithful {rate(kept[~drifted])}")


if __name__ == "__main__":
    main()
