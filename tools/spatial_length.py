"""What Φ sees under the spatial control: python -m tools.spatial_length RUN.

It redoes the criteria at each model's last layer, with the responses' words or lengths changed.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.network.sampling import Responses
from tomphi.runs.manifest import Run
from tomphi.stats.criteria import MET, NOT_TESTABLE
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.sources.attended import Attended
from tomphi.studies.phi.sources.attended.attention import Pool
from tomphi.studies.phi.stages.grid import states_key
from tomphi.studies.phi.stored_inputs import ScoredResponses
from tomphi.studies.phi.study import STUDY
from tools.calibration import trial
from tools.calibration.corpus import open_attended

Cells = list[list[np.ndarray]]  # for each of two scores, each response's attention scores
PIECES = (8, 16)  # tokens


def without_words(cells: Cells, random: np.random.Generator) -> Cells:
    """Each token is replaced by one drawn from the responses of both scores."""
    tokens = np.concatenate([one for cell in cells for one in cell])
    return [[random.choice(tokens, len(one)) for one in cell] for cell in cells]


def without_lengths(cells: Cells, random: np.random.Generator) -> Cells:
    """Each response of the smaller cell takes the other's nearest in length; both are cut alike."""
    small = int(len(cells[1]) < len(cells[0]))
    others = [cells[1 - small][at] for at in random.permutation(len(cells[1 - small]))]
    paired: Cells = [[], []]
    for one in cells[small]:
        other = others.pop(int(np.argmin([abs(len(own) - len(one)) for own in others])))
        paired[small].append(one[: len(other)])
        paired[1 - small].append(other[: len(one)])
    return paired


def recut(cells: Cells, random: np.random.Generator) -> Cells:
    """The same tokens for both scores, cut into short responses for one and long for the other."""
    tokens = np.concatenate([one for cell in cells for one in cell])
    return [np.split(tokens, range(size, len(tokens), size)) for size in PIECES]


ARMS: dict[tuple[str, str], list[Callable[[Cells, np.random.Generator], Cells]]] = {
    ("temporal", "as they are"): [],
    ("spatial", "as they are"): [],
    ("spatial", "without words"): [without_words],
    ("spatial", "without lengths"): [without_lengths],
    ("spatial", "without either"): [without_lengths, without_words],
    ("temporal", "recut"): [recut],
    ("spatial", "recut"): [recut],
}


def _stimulus(
    stored: Attended, pool: ScoredResponses, scores: list[float], arm: tuple[str, str]
) -> tuple[Pool, Responses]:
    place = {text: position for position, text in enumerate(sorted(set(pool["responses"])))}
    rows = list(zip(pool["responses"], pool["scores"], strict=True))
    cells = [[stored.scores(place[text]) for text, own in rows if own == s] for s in scores]
    random = np.random.default_rng(0)
    for change in ARMS[arm]:
        cells = change(cells, random)
    joined = [one for cell in cells for one in cell]
    return (
        Pool(stored.stimulus, np.array([len(one) for one in joined]), joined.__getitem__),
        trial.two_scores(" ".join(pool["identity"]), *map(len, cells)),
    )


def _rows(run: Run) -> Iterator[dict[str, Any]]:
    study, data = STUDY.settings_of(run), run.input(run.manifest.data)
    stimuli = [one for one in data["stimuli"] for _ in one["scores"]]
    cells = [(one["task"], one["stimulus"], s) for one in data["stimuli"] for s in one["scores"]]
    pairs = [one for one in cases.analyses(cells) if len(one.scores) == 2]
    for model, mode, task in product(run.manifest.models.values(), study.attention, pairs):
        with ExitStack() as stack:
            sources = []
            for stimulus in (stimuli[at] for at in task.cells[:, 0]):
                key = states_key(model, stimulus, run.manifest.versions)
                stored = open_attended(run, key, data["layers"][model.label][-1], mode)
                sources.append((stack.enter_context(stored), run.input(stimulus["pool"])))
            for control, responses in ARMS:
                case = [_stimulus(*source, task.scores, (control, responses)) for source in sources]
                found = trial.metrics(case, study.recipe, trial.SEEDS, range(1), control)
                own = {name: values[0] for name, values in found.items()}
                (row,) = cases.evaluate(own, task.scores, [trial.VERSION])
                if row["criterion3"] != NOT_TESTABLE:
                    yield row | {"attention": mode, "control": control, "responses": responses}


def table(run: Run) -> pd.DataFrame:
    """Means over the cases: models and tasks."""
    rows = pd.DataFrame(_rows(run))
    rows = rows.assign(
        met=rows["criterion3"] == MET,
        auc=rows[["auc_phi", "auc_vector"]].max(axis=1),
        grouped=rows[["grouped_auc_phi", "grouped_auc_vector"]].max(axis=1),
    )
    groups = rows.groupby(["attention", "control", "responses"], sort=False)
    means = ["auc", "auc_span_representation", "grouped", "grouped_auc_response_length"]
    return groups["met"].agg(["sum", "size"]).join(groups[means].mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="an extracted Φ run with no paraphrases")
    with threadpool_limits(1):
        print(table(Run(parser.parse_args().run)).round(2).to_string())
