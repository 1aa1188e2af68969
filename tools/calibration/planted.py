"""Power, on simulated responses: four binary units, coupled in one score's responses alone."""

from collections.abc import Iterator

import numpy as np

from tomphi.network.method import SamplingMethod
from tomphi.stats import calibration
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.sources.attended.attention import Pool, Stimulus
from tools.calibration import trial

STIMULI, RESPONSES = 5, 25
METHOD = SamplingMethod(budgets=[100, 200, 300])
COUPLINGS = (0.0, 0.2, 0.3, 0.4, 0.5)
# Orthogonal, so that units are uncorrelated at any one time and PCA gives them back.
WIRING = np.array([[0, 1, 1, 1], [-1, 0, 1, -1], [-1, -1, 0, 1], [-1, 1, -1, 0]])
AXES = np.diag([1.0, 0.7, 0.5, 0.35])


def simulated_units(random: np.random.Generator, tokens: int, couplings: np.ndarray) -> np.ndarray:
    """(responses, tokens, 4) of ±1. A unit's mean is tanh(coupling × its summed input)."""
    series = [random.choice([-1, 1], (len(couplings), 4))]
    for _ in range(tokens - 1):
        mean = np.tanh(couplings[:, None] * series[-1] @ WIRING.T)
        series.append(np.where(random.uniform(-1, 1, mean.shape) < mean, 1, -1))
    return np.stack(series, axis=1)


def simulated_pool(random: np.random.Generator, coupling: float, lengths: tuple[int, int]) -> Pool:
    both = zip(lengths, (np.zeros(RESPONSES), np.full(RESPONSES, coupling)), strict=True)
    return pool_of(random, [one for own in both for one in simulated_units(random, *own)])


def pool_of(random: np.random.Generator, units: list[np.ndarray]) -> Pool:
    """A stimulus with two tokens on each axis; a unit's sign says which of them is attended."""
    scores = [3.0 * np.c_[u, -u] + random.normal(0, 0.1, (len(u), 8)) for u in units]
    stimulus = Stimulus(np.r_[AXES, -AXES], "literal")
    return Pool(stimulus, np.array([len(one) for one in scores]), scores.__getitem__)


def simulated_case(number: int, coupling: float, lengths: tuple[int, int] = (12, 12)) -> trial.Case:
    random = np.random.default_rng([number, round(100 * coupling), *lengths])
    return [
        (
            simulated_pool(random, coupling, lengths),
            trial.two_scores(f"{number} {stimulus}", RESPONSES, RESPONSES),
        )
        for stimulus in range(STIMULI)
    ]


def experiment(
    number: int, coupling: float, lengths: tuple[int, int] = (12, 12), length: str = "searched"
) -> tuple[float, float, float]:
    """One simulated study's p, its difference in Φ, and the uncoupled score's mean valid Φ."""
    case = simulated_case(number, coupling, lengths)
    phi = trial.metrics(case, METHOD.updated(length=length), trial.SEEDS[:1])["phi4"]
    effect = calibration.effect(phi)
    p = calibration.p_values(effect.net[None])[0][0]
    return float(p), effect.difference, float(np.nanmean(phi[0, :, 0]))


def _row(name: str, outcomes: list[tuple[float, float, float]]) -> str:
    p, difference, base = np.array(outcomes).T
    means = f"{base.mean():.2f} | {difference.mean():+.2f}"
    return f"| {name} | {means} | {trial.rate(p <= ALPHA)} |"


def power(draws: int) -> Iterator[str]:
    yield "| coupling | Φ of score 0 | difference in Φ | found |"
    for coupling in COUPLINGS:
        yield _row(f"{coupling}", [experiment(number, coupling) for number in range(draws)])


def length_alone(draws: int) -> Iterator[str]:
    """No coupling; responses of 5 tokens against responses of 12."""
    yield "| length | Φ of score 0 | difference in Φ | found |"
    for length in ("searched", "matched"):
        yield _row(length, [experiment(number, 0.0, (5, 12), length) for number in range(draws)])


def excess_test(draws: int) -> Iterator[str]:
    """The same test of excess Φ, with two surrogates. Power takes a quarter of the draws."""
    yield "| coupling | Φ 3.0 | excess Φ 3.0 | Φ 4.0 | excess Φ 4.0 |"
    method, columns = METHOD.updated(surrogates=2), ["phi3", "excess3", "phi4", "excess4"]
    for coupling, count in ((0.0, draws), (0.3, draws // 4), (0.5, draws // 4)):
        p = []
        for number in range(count):
            case = simulated_case(number, coupling)
            metrics = trial.metrics(case, method, trial.SEEDS[:1], versions=("3.0", "4.0"))
            effects = [calibration.effect(metrics[column]).net for column in columns]
            p.append(calibration.p_values(np.array(effects))[0])
        yield f"| {coupling} | {' | '.join(map(trial.rate, np.array(p).T <= ALPHA))} |"
