"""False positives, on a run's real states: responses of one score, split at random in two."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tomphi.network.method import SamplingMethod
from tomphi.runs.manifest import Run
from tomphi.stats import calibration, criteria
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.sources.attended import Attended
from tomphi.studies.phi.sources.attended.attention import Pool
from tomphi.studies.phi.stages.grid import states_key
from tools.calibration import trial
from tools.calibration.corpus import open_attended

RESPONSES = 50
SPLITS = {"balanced": (25, 25), "unbalanced": (40, 10)}
METHOD = SamplingMethod(budgets=[50, 100, 150, 200])
CALIBRATED_SEEDS = trial.SEEDS[:2]  # the paper's criteria get all ten


def _part(stored: Attended, texts: np.ndarray) -> Pool:
    return Pool(stored.stimulus, stored.lengths[texts], lambda i: stored.scores(int(texts[i])))


def _one_score(random: np.random.Generator, pool: dict[str, list]) -> np.ndarray:
    """The stored texts of some responses that all have one score."""
    scores = np.array(pool["scores"])
    levels, counts = np.unique(scores, return_counts=True)
    rows = np.flatnonzero(scores == random.choice(levels[counts >= RESPONSES]))
    place = {text: position for position, text in enumerate(sorted(set(pool["responses"])))}
    return np.array([place[pool["responses"][row]] for row in random.permutation(rows)[:RESPONSES]])


def _paper(case: trial.Case) -> list[bool]:
    own = {k: v[0] for k, v in trial.metrics(case, METHOD, trial.SEEDS, range(1)).items()}
    verdicts = [
        criteria.ordering(own["phi4"]).verdict,
        criteria.separation(own["phi4"])[0],
        cases.prediction(own, trial.VERSION),
    ]
    return [verdict == criteria.MET for verdict in verdicts]


def _draw(family: Sequence[trial.Case]) -> dict[str, np.ndarray]:
    """Which tests fire in which cases."""
    phi = [trial.metrics(case, METHOD, CALIBRATED_SEEDS)["phi4"] for case in family]
    p, familywise = calibration.p_values(np.array([calibration.effect(one).net for one in phi]))
    paper = np.array([_paper(case) for case in family]).T
    return {
        "calibrated p": p <= ALPHA,
        "calibrated p_familywise": familywise <= ALPHA,
        **{f"criterion {number}": met for number, met in enumerate(paper, 1)},
        "all three criteria": paper.all(axis=0),
    }


def false_positives(folder: Path, split: tuple[int, int], draws: range) -> Iterator[str]:
    """The family is the first model's layers, standardized, and its last layer, literal."""
    run = Run(folder)
    data, model = run.input(run.manifest.data), next(iter(run.manifest.models.values()))
    layers = data["layers"][model.label]
    settings = [(layer, "standardized") for layer in layers] + [(layers[-1], "literal")]
    pools = [run.input(stimulus["pool"]) for stimulus in data["stimuli"]]
    keys = [states_key(model, stimulus, run.manifest.versions) for stimulus in data["stimuli"]]
    with ExitStack() as stack:
        stored = [
            [stack.enter_context(open_attended(run, key, *setting)) for key in keys]
            for setting in settings
        ]
        outcomes = []
        for number in tqdm(draws, mininterval=30):
            random = np.random.default_rng([number, *split])
            chosen = [
                (_one_score(random, pool), trial.two_scores(f"{split} {number} {s}", *split))
                for s, pool in enumerate(pools)
            ]
            family = [
                [(_part(one, texts), own) for one, (texts, own) in zip(row, chosen, strict=True)]
                for row in stored
            ]
            outcomes.append(_draw(family))
    names = [f"layer {layer}, {mode}" for layer, mode in settings]
    yield f"| {split[0]} against {split[1]} | {' | '.join(names)} | any case |"
    for test in outcomes[0]:
        fired = np.array([outcome[test] for outcome in outcomes])
        rates = [trial.rate(hits) for hits in [*fired.T, fired.max(axis=1)]]
        yield f"| {test} | {' | '.join(rates)} |"
