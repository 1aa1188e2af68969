"""Long scales, conditions with no order, and shuffles of participants, on simulated responses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tomphi.measures.catalog import PHI
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis.ladder import table
from tomphi.studies.phi.analysis.ladder.networks import NetworkSteps
from tomphi.studies.phi.baselines import NONE
from tomphi.studies.phi.stages.samples import probes
from tools.calibration import trial
from tools.calibration.planted import pool_of, simulated_units

TOKENS, LABELLINGS = 12, LEAST_PERMUTATIONS + 1
METHOD = SamplingMethod(budgets=[100], min_tokens=50)


@dataclass(frozen=True)
class Design:
    shares: tuple[float, ...]  # of the scores
    effects: tuple[float, ...]  # each score's part of the planted coupling
    ordered: bool = True
    stimuli: int = 5
    people: int = 60
    traits: float = 0.0  # if not 0, a person has one score, and up to this coupling of their own
    together: bool = False
    missing: float = 0.0


SCALE = Design((0.3, 0.25, 0.2, 0.15, 0.07, 0.03), (0, 0.2, 0.4, 0.6, 0.8, 1))
CONDITIONS = Design((0.4, *[0.12] * 5), (0, 0, 1, 0, 0, 0), ordered=False)
PEOPLE = Design((0.5, 0.5), (0, 1), stimuli=10, people=20, traits=0.7)
DESIGNS = {
    "a scale of 0 to 5": SCALE,
    "six conditions": CONDITIONS,
    "people, shuffled apart": PEOPLE,
    "people, together": replace(PEOPLE, together=True),
    "the same, 10% missing": replace(PEOPLE, together=True, people=22, missing=0.1),
    "the same, 50% missing": replace(PEOPLE, together=True, people=40, missing=0.5),
}


def _case(number: int, design: Design, coupling: float) -> trial.Case:
    random, count = np.random.default_rng([number, round(100 * coupling)]), design.people
    own, case = design.traits * (random.random(count) < 0.5), []
    scores = random.choice(len(design.shares), count, p=design.shares)
    for stimulus in range(design.stimuli):
        if not design.traits:
            scores = random.choice(len(design.shares), count, p=design.shares)
        people = np.flatnonzero(random.random(count) >= design.missing)
        couplings = (own + coupling * np.take(design.effects, scores))[people]
        pool = pool_of(random, list(simulated_units(random, TOKENS, couplings)))
        named = ("trial", f"{number} {stimulus}"), scores[people], np.arange(len(people))
        case.append((pool, Responses(*named, people if design.together else None, count)))
    return case


def experiment(number: int, design: Design, coupling: float, version: str) -> tuple[bool, bool]:
    """Whether the test of Φ fires; and any step of the ladder, family-wise."""
    case = _case(number, design, coupling)
    scores = np.unique(np.concatenate([own.levels for _, own in case])).tolist()
    contrast = Contrast(len(scores), design.ordered, gaps=True)
    metrics = trial.metrics(case, METHOD, trial.SEEDS[:1], versions=[version])
    probed = [
        (probes.probe(*one, None, METHOD, "temporal", LABELLINGS, design.ordered), one[1].levels)
        for one in case
    ]
    own = [(one, levels.tolist()) for one, levels in probed]
    steps = table.probed_steps(own, scores, LABELLINGS, design.ordered)
    (networks := NetworkSteps(version, contrast)).add(metrics)
    steps |= networks.steps(
        contrast.effect(contrast.terms(seed_means(metrics[PHI.column(version)])))
    )
    rows = [{"step": name, "baseline": NONE, "labellings": np.inf} for name in steps]
    signal = table.table(rows, list(steps.values())).set_index("step")
    return signal.at[PHI.column(version), "p"] <= ALPHA, signal["p_familywise"].min() <= ALPHA


def _rows(names: list[str], coupling: float, draws: int, version: str) -> Iterator[str]:
    yield f"| IIT {version} | p of Φ | any step of the ladder, family-wise |"
    for name in names:
        found = np.array(
            [experiment(number, DESIGNS[name], coupling, version) for number in range(draws)]
        )
        yield f"| {name} | {' | '.join(map(trial.rate, found.T))} |"


def size(draws: int) -> Iterator[str]:
    return _rows(list(DESIGNS), 0.0, draws, "4.0")


def power(draws: int) -> Iterator[str]:
    names = ["a scale of 0 to 5", "six conditions", "people, together"]
    for version in ("3.0", "4.0"):
        yield from _rows(names, 0.6, draws, version)
