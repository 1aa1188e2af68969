"""Draw answers from a study and paraphrase each once, for labelling.

python -m tools.paraphrase_pairs STUDY pairs.csv. Cells are drawn as `tomphi augment` fills them: in
proportion to the words that they lack. The stimuli alternate between the two splits.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.runs.kinds import load_study
from tomphi.studies.phi.corpus.augment import LocalModel
from tomphi.studies.phi.corpus.augment.prompt import paraphrase_in
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.text import count_words

PAIRS = {"development": 128, "held-out": 192}


def answers(path: Path) -> pd.DataFrame:
    study = load_study(path)
    rows = load_corpus(study).responses.drop_duplicates(["task", "stimulus", "response"])
    words = rows["response"].map(count_words)
    cells = words.groupby([rows["task"], rows["stimulus"], rows["score"]])
    weight = (study.target_words - cells.transform("sum")).clip(0) / cells.transform("sum")
    side, random = rows.groupby(["task", "stimulus"]).ngroup() % 2, np.random.default_rng(0)
    first = (random.exponential(size=len(rows)) / weight).sort_values().index
    drawn = [
        rows.loc[first][side[first] == at].head(count).assign(split=split)
        for at, (split, count) in enumerate(PAIRS.items())
    ]
    return pd.concat(drawn)[["split", "task", "response"]].rename(columns={"response": "original"})


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("study", type=Path)
    arguments.add_argument("out", type=Path)
    arguments.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    options = arguments.parse_args()
    pairs, model = answers(options.study), LocalModel(options.model)
    written: list[str] = []
    for start in range(0, len(pairs), model.batch_size):
        batch = pairs["original"].tolist()[start : start + model.batch_size]
        written += [paraphrase_in(reply or "") for reply in model.replies(batch, start)]
        done = pairs.head(len(written)).assign(writer=options.model, paraphrase=written)
        done.to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
