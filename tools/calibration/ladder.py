"""False positives of the ladder and of the paired tests, on a run's real states.

Each draw takes answers of one score from every stimulus, and gives them made-up scores.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from tqdm import tqdm

from tomphi.measures.catalog import PHI
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.stats import calibration, paired
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis.ladder import rung, table
from tomphi.studies.phi.analysis.ladder.networks import NetworkSteps
from tomphi.studies.phi.baselines import NONE
from tomphi.studies.phi.stages.samples import probes
from tools.calibration import trial
from tools.calibration.corpus import Story, stories

RESPONSES = 50
LOWER = (25, 40)  # the answers that get the lower score, in even and odd draws
METHOD = SamplingMethod(budgets=[50, 100, 150, 200])
VERSIONS, CONTROLS, SEEDS = ("3.0", "4.0"), ("temporal", "spatial"), trial.SEEDS[:2]
LABELLINGS = LEAST_PERMUTATIONS + 1
FURTHER = 20_000  # the first draw of `probes_alone`, past those of `null`
SHIFTS = (0, 1, 2)  # planted between models, in standard deviations of a stimulus's difference
Scoring = Callable[[np.random.Generator, np.ndarray], np.ndarray]  # a rank for each length


def at_random(random: np.random.Generator, lengths: np.ndarray) -> np.ndarray:
    return random.permutation(len(lengths))


def by_length(random: np.random.Generator, lengths: np.ndarray) -> np.ndarray:
    """Longer answers score higher, with as much noise as their lengths have spread."""
    logs = np.log(lengths)
    return np.asarray(rankdata(logs + random.normal(0, logs.std(), len(logs))) - 1)


def _chosen(random: np.random.Generator, story: Story) -> np.ndarray:
    large = [own for own in map(story.of_score, story.responses.levels) if len(own) >= RESPONSES]
    return random.permutation(large[random.integers(len(large))])[:RESPONSES]


def _draw(
    own: list[Story], scoring: Scoring, number: int, whole: bool = True
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """signal.csv of one draw, and each control's values by stimulus; or the probes alone."""
    random, case, means, texts = np.random.default_rng(number), [], [], []
    for at, story in enumerate(own):
        pool = story.part(members := _chosen(random, story))
        scores = (scoring(random, pool.lengths) >= LOWER[number % 2]).astype(int)
        case.append((pool, Responses(("null", f"{number} {at}"), scores, np.arange(RESPONSES))))
        means.append(story.means[members])
        texts.append([story.texts[member] for member in members])
    rows, values = [], {}
    steps: list[tuple[table.Step, table.Step]] = []
    for control in CONTROLS if whole else CONTROLS[:1]:
        each = zip(case, means, texts, strict=True)
        probed = [
            (probes.probe(*one, mean, METHOD, control, LABELLINGS, texts=words), [0.0, 1.0])
            for one, mean, words in each
        ]
        found = table.probed_steps(probed, [0.0, 1.0], LABELLINGS)
        if whole:
            metrics = trial.metrics(case, METHOD, SEEDS, control=control, versions=VERSIONS)
            for version in VERSIONS:
                (networks := NetworkSteps(version)).add(metrics)
                found |= networks.steps(calibration.effect(metrics[PHI.column(version)]))
            values[control] = seed_means(metrics["phi4"]), found["states"][0].aucs
        rows += [{"control": control, "step": name} for name in found]
        steps += found.values()
    named = [row | {"baseline": NONE, "labellings": np.inf} for row in rows]
    return table.table(named, steps), values


def _rates(tables: list[pd.DataFrame], prefix: str) -> Iterator[str]:
    every = pd.concat(tables, keys=range(len(tables)), names=["draw"]).reset_index()
    every = every.dropna(subset=f"{prefix}p").assign(rung=lambda own: own["step"].map(rung))

    def rate(rows: pd.DataFrame, column: str) -> str:
        return trial.rate(rows.groupby("draw")[prefix + column].min() <= ALPHA)

    controls = every["control"].unique()
    yield f"| step | {' | '.join(f'{prefix}p, {one}' for one in controls)} | {prefix}p_step, any |"
    for step, rows in every.groupby("step", sort=False):
        alone = " | ".join(rate(rows[rows["control"] == one], "p") for one in controls)
        yield f"| {step} | {alone} | {rate(every[every['rung'] == rung(str(step))], 'p_step')} |"
    yield f"{prefix}p_familywise, any row: {rate(every, 'p_familywise')}"


def _paired(values: list[dict[str, Any]]) -> Iterator[str]:
    """Stand-ins for models that do not differ: the controls, random groups, and shuffles."""
    phi, auc = ({c: np.array([one[c][at] for one in values]) for c in CONTROLS} for at in (0, 1))
    slopes = {
        c: calibration.rises(own.transpose(1, 2, 3, 0)).transpose(2, 0, 1) for c, own in phi.items()
    }
    effects = {c: own[:, 0] - seed_means(own[:, 1:].swapaxes(1, 2)) for c, own in slopes.items()}
    two, sizes = np.arange(2.0), np.log10([135, 360, 1700])
    designs = {
        "effect, between the controls": (np.stack(list(effects.values()), axis=1), two),
        "AUC, between the controls": (np.stack(list(auc.values()), axis=1), two),
        "Φ, between equal groups": (phi["temporal"][::2, 0].swapaxes(1, 2), two),
        "trend of Φ over three shuffles": (phi["temporal"][:, 1:4, :, 0], sizes),
    }
    yield f"| paired test, five stimuli | {' | '.join(f'shift {one}' for one in SHIFTS)} |"
    for name, (draws, places) in designs.items():
        steps = places - places.mean()
        spread = np.nanstd(np.einsum("m,dms->ds", steps / (steps**2).sum(), draws))
        shifted = (draws + shift * spread * places[:, None] for shift in SHIFTS)
        rates = (
            trial.rate([paired.trend(one, places).p <= ALPHA for one in own]) for own in shifted
        )
        yield f"| {name} | {' | '.join(rates)} |"


def _experiment(folder: Path, scoring: Scoring, draws: int) -> tuple[list[Any], list[Any]]:
    found = [
        _draw(stories(folder), scoring, number) for number in tqdm(range(draws), mininterval=60)
    ]
    return [one for one, _ in found], [one for _, one in found]


def null(folder: Path, draws: int) -> Iterator[str]:
    tables, values = _experiment(folder, at_random, draws)
    yield from _rates(tables, "")
    yield from _rates(tables, "net_")
    yield from _paired(values)


def probes_alone(folder: Path, draws: int) -> Iterator[str]:
    """Further draws of `null`, for the steps that need no network."""
    numbers = tqdm(range(FURTHER, FURTHER + draws), mininterval=60)
    tables = [_draw(stories(folder), at_random, number, whole=False)[0] for number in numbers]
    yield from _rates(tables, "")
    yield from _rates(tables, "net_")


def length_alone(folder: Path, draws: int) -> Iterator[str]:
    tables, _ = _experiment(folder, by_length, draws)
    yield from _rates(tables, "")
    yield from _rates(tables, "net_")
