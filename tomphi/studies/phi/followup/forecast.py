"""`tomphi power`: the stimuli and responses that an effect needs, from a pilot run.

The noise of the effect is measured by shuffling subsamples of the pilot's own responses.
"""

from dataclasses import dataclass
from functools import partial
from math import ceil, isfinite
from os import PathLike

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.network import streams
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.runs.local import in_parallel
from tomphi.stats import calibration, power
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.followup import replay
from tomphi.studies.phi.followup.replay import Case, Stimulus, Subset

SIZES = (5, 10, 25, 50, 100, 200, 400)  # responses for each score
SLOPES = 1600  # measured at each size, over all stimuli
ENSEMBLE_SLOPES = 400  # a mean over subnetworks has shorter tails
SHUFFLES = 10  # of one subsample
USUAL_PERMUTATIONS = 99
BEYOND = (2, 4)  # times the largest size that is measured


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What `tomphi.power` returns. Printing it gives the table and its notes."""

    case: str
    effect: float  # the rise in Φ for one step of score
    wanted: float
    permutations: int
    table: pd.DataFrame  # a row for each number of responses a score
    notes: list[str]

    def __repr__(self) -> str:
        shown = self.table.assign(
            source=np.where(self.table["measured"], "measured", "extrapolated")
        )
        shown = shown.drop(columns="measured").rename(columns={"responses": "responses a score"})
        forms = {"valid": "{:.0%}".format, "power": "{:.0%}".format, "stimuli": "{:,.0f}".format}
        heading = (
            f"To find a change in Φ of {self.effect:.3g} for each step of score, with "
            f"{self.wanted:.0%} power, in this one case, with {self.permutations:,} permutations:"
        )
        table = shown.to_string(
            index=False, formatters=forms, float_format="{:.3g}".format, na_rep="-"
        )
        return "\n".join([self.case, heading, "", table, "", *self.notes])


def _subsample(stimulus: Stimulus, scores: int, size: int, number: int) -> Subset:
    """Some of a stimulus's original responses, dealt to the scores at random."""
    responses = stimulus.responses
    originals = np.flatnonzero(~responses.augmented)
    name = f"power {size} {number}"
    order = streams.permutation(streams.stream(*responses.identity, name), len(originals))
    members = np.sort(originals[order[: scores * size]])
    chosen = responses.among(members, name)
    return members, Responses(chosen.identity, np.arange(len(members)) % scores, chosen.origin)


def _noise(
    stimulus: Stimulus, method: SamplingMethod, scores: int, size: int, repeats: int
) -> pd.DataFrame:
    """A row for each shuffle of some subsamples: how far its slope is from their mean, and Φ."""
    parts = []
    for number in range(repeats):
        subset = _subsample(stimulus, scores, size, number)
        means = seed_means(stimulus.phi([method], range(1, SHUFFLES + 1), subset))
        slopes = calibration.rises(means)[0]
        count = np.count_nonzero(~np.isnan(slopes))
        unbiased = np.sqrt(count / (count - 1)) if count > 1 else np.nan
        deviation = (slopes - seed_means(slopes)) * unbiased
        parts.append(pd.DataFrame({"deviation": deviation, "phi": means[0].mean(axis=1)}))
    return pd.concat(parts).assign(responses=size)


def _sizes(case: Case) -> dict[int, list[Stimulus]]:
    """Each size that half of the stimuli can fill, and those stimuli."""

    def supply(stimulus: Stimulus) -> int:
        return int((~stimulus.responses.augmented).sum()) // len(case.scores)

    supplies = sorted(map(supply, case.stimuli))
    most = min(supplies[len(supplies) // 2], SIZES[-1])
    sizes = [*(size for size in SIZES if 1.25 * size <= most), most][-5:]
    return {size: [s for s in case.stimuli if supply(s) >= size] for size in sizes}


def _extrapolated(case: Case, measured: pd.DataFrame) -> pd.DataFrame:
    """Larger sizes. The noise follows its trend, but no faster than the method can use them."""
    method = case.method
    last = measured.iloc[-1]
    tokens: float = min(method.budgets)  # the search mostly keeps a short series
    if method.method != "paper":
        tokens = method.pooling.counted if method.pooling else np.inf
    used = tokens / np.concatenate([stimulus.lengths() for stimulus in case.stimuli]).mean()
    variance = partial(power.least_variance, used=used, seeds=len(case.stimuli[0].seeds))
    logs = np.log(measured[["responses", "noise"]].to_numpy())
    exponent = min(np.polyfit(logs[:, 0], logs[:, 1], 1)[0], 0)
    size = last["responses"]
    shares = [
        max(factor**exponent, np.sqrt(variance(factor * size) / variance(size)))
        for factor in BEYOND
    ]
    columns = {"responses": size * np.array(BEYOND), "noise": last["noise"] * np.array(shares)}
    return pd.DataFrame(columns).assign(valid=last["valid"], measured=False)


def measure(
    case: Case, workers: int | None = None, progress: bool = True
) -> tuple[pd.DataFrame, np.ndarray]:
    """For each size: mean Φ, one stimulus's noise, and the share of stimuli with a network.

    With it come the deviations of all sizes, each in units of its own size's noise.
    """
    calls = []
    for size, stimuli in _sizes(case).items():
        slopes = ENSEMBLE_SLOPES if case.study.is_ensemble else SLOPES
        repeats = ceil(slopes / SHUFFLES / len(stimuli))
        for stimulus in stimuli:
            calls.append(partial(_noise, stimulus, case.method, len(case.scores), size, repeats))
    rows = pd.concat(in_parallel(calls, workers, "power", progress), ignore_index=True)
    rows = rows.assign(square=rows["deviation"] ** 2, valid=rows["phi"].notna())
    by_size = rows.groupby("responses")
    noise = by_size["square"].mean() ** 0.5
    deviations = (rows["deviation"] / rows["responses"].map(noise)).dropna().to_numpy()
    if not len(deviations):
        raise InputError(f"{case}, has too few responses to measure its noise; run a larger pilot")
    columns = {"mean_phi": by_size["phi"].mean(), "noise": noise, "valid": by_size["valid"].mean()}
    table = pd.DataFrame(columns).assign(measured=True).reset_index()
    usable = table[(table["valid"] >= 0.5) & (table["noise"] > 0)].tail(3)
    if len(usable) > 1 and usable.index[-1] == table.index[-1]:
        table = pd.concat([table, _extrapolated(case, usable)])
    return table.astype({"responses": int}).reset_index(drop=True), deviations


def forecast(
    run: str | PathLike[str],
    effect: float | None = None,
    case: int | None = None,
    wanted: float = power.WANTED,
    stimuli: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Forecast:
    """The work of `tomphi.power`, which describes the arguments."""
    if effect is not None and not (isfinite(effect) and abs(effect) > 1e-12):
        raise InputError(f"effect: give a change in Φ other than 0, not {effect}")
    if not 0.1 <= wanted <= 0.99:
        raise InputError(f"power: give a share from 0.1 to 0.99, such as 0.8, not {wanted}")
    if stimuli is not None and stimuli < 1:
        raise InputError(f"stimuli: must be 1 or more, not {stimuli}")
    pilot = replay.find(run, case)
    if pilot.analysis.contrast.omnibus:
        raise InputError(
            f"{pilot}, has no one effect to plan for. Run the pilot with the two conditions that "
            "matter as its `levels`, or group them under [recode]."
        )
    notes = []
    if pilot.study.shuffle == "participants":
        notes.append("This takes a person's answers for independent, and so may be too hopeful.")
    if pilot.study.is_ensemble:
        notes.append(
            f"This is for a change in {pilot.measure.label} that all the stimuli have in common. "
            "Stimuli that differ in opposite directions are found too, and are not planned for."
        )
    if effect is None:
        effect = float(pilot.row.get("effect", np.nan))
        if not abs(effect) > 0:
            raise InputError(
                f"{pilot}, has no effect of its own to look for; name one with --effect"
            )
        notes.append(
            "That is the pilot's own effect, which chance is likely to have enlarged. "
            "Name the least that would interest you with --effect."
        )
    permutations = pilot.study.permutations
    if permutations < LEAST_PERMUTATIONS:
        permutations = USUAL_PERMUTATIONS
    stimuli = stimuli or len(pilot.stimuli)
    table, deviations = measure(pilot, workers, progress)
    model = power.Resampled(deviations, permutations, tests=2 if pilot.study.is_ensemble else 1)
    for row in table[table["noise"] > 0].itertuples():
        size = abs(effect) / row.noise
        responses = row.responses * len(pilot.scores)
        table.loc[row.Index, "stimuli"] = ceil(model.stimuli(size, wanted, responses) / row.valid)
        table.loc[row.Index, "power"] = model.power(size, stimuli * row.valid, responses)
    notes.append(
        f"`stimuli` is how many are needed, and `power` is what {stimuli:,} would give. `noise` is "
        "the standard deviation of one stimulus's effect. The scores are taken to have equally "
        "many responses, with no paraphrases, and Φ itself changes with their number. The noise "
        "is an estimate, and a forecast can be ten points too hopeful, so leave a margin."
    )
    return Forecast(str(pilot), effect, wanted, permutations, table, notes)
