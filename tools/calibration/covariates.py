"""The series study's test with a covariate, such as motion, that differs between two conditions.

A draw is one value for each recording of 17 subjects in both, or of 34 in one each.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tomphi.stats import adjusted, calibration, repeated
from tomphi.stats.limits import ALPHA
from tools.calibration.recordings import SUBJECTS
from tools.calibration.trial import rate

PERMUTATIONS = 199


@dataclass(frozen=True)
class Plan:
    within: bool = True
    shift: float = 1.0  # of the covariate, in its standard deviations
    response: Callable[[np.ndarray], np.ndarray] = lambda covariate: covariate
    skewed: bool = False
    effect: float = 0.0  # of the condition itself


PLANS = {
    "within subjects": Plan(),
    "between subjects": Plan(within=False),
    "within, and the covariate separates the conditions": Plan(shift=6),
    "between, with skewed noise": Plan(within=False, skewed=True),
    "within, and the covariate acts by its square": Plan(response=lambda x: x**2),
    "within, separating, and acting as a step": Plan(shift=4, response=lambda x: 3.0 * (x > 2)),
    "within, with a true effect of 1.5": Plan(effect=1.5),
}


def trial(number: int, plan: Plan) -> list[bool]:
    """Whether p ≤ 0.05 without the adjustment, and with it."""
    random, units = np.random.default_rng(number), np.arange(2 * SUBJECTS)
    subject, condition = units // 2 if plan.within else units, units % 2
    covariate = random.normal(size=len(units)) + plan.shift * condition
    noise = random.normal(size=len(units))
    values = plan.response(covariate) + (np.exp(noise) if plan.skewed else noise)
    values = values + plan.effect * condition + random.normal(size=len(units))[subject]
    design = repeated.Design.of(subject, condition)
    basis = adjusted.within_strata(covariate[:, None], design)
    tests = [
        repeated.statistics(values[:, None], design, PERMUTATIONS, number),
        adjusted.statistics(values[:, None], design, basis, PERMUTATIONS, number, False),
    ]
    return [calibration.upper_tail(statistics)[0][0] <= ALPHA for statistics in tests]


def rates(draws: int) -> Iterator[str]:
    yield "| design | not adjusted | adjusted |"
    for name, plan in PLANS.items():
        plain, with_it = np.array([trial(number, plan) for number in range(draws)]).T
        yield f"| {name} | {plain.mean():.0%} | {rate(with_it)} |"
