"""What a run could have found, and how its models differ, in sentences."""

import pandas as pd

from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis import comparisons
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import in_words

RELIABLE = 0.8
KINDS = {
    comparisons.BASELINE: "between a model and its baseline",
    comparisons.MODELS: "between models",
    comparisons.SIZE: "in the trend over size",
}


def _medians(table: pd.DataFrame, values: pd.Series) -> pd.Series:
    return values.dropna().groupby(table["version"]).median()


def _joined(values: pd.Series, form: str) -> str:
    return in_words(f"{value:{form}}" for value in values)


def _by_version(values: pd.Series, form: str) -> str:
    return in_words(f"{value:{form}} under IIT {name}" for name, value in values.items())


def reliability(tables: Tables) -> list[str]:
    """The split-half r of the median case. Older results have none."""
    table = tables.criteria
    if "reliability" not in table:
        return []
    if (medians := _medians(table, table["reliability"])).empty:
        return [
            "The reliability of Φ is not known: it takes splits above 0, and four cells that "
            "give a network from each half of their answers."
        ]
    net = _medians(table, table["reliability_net"])
    apart = "within a stimulus" if tables.study.is_ensemble else "net of length"
    return [
        f"In the median case, two halves of a cell's answers agree on its Φ at r = "
        f"{_by_version(medians, 'z.2f')}"
        + (f"; {apart}, {_joined(net, 'z.2f')}." if len(net) else ".")
    ]


def blind(tables: Tables) -> list[str]:
    """A caution on the pooled method under IIT 4.0. docs/validation/phi-study.md has why."""
    study = tables.study
    if not study.pooling or study.versions == ["3.0"] or study.system == "complex":
        return []
    return [
        "Under IIT 4.0 the pooled method could not tell shuffled words from intact ones when it "
        "was tried on real answers, so its null results say little. Read those of IIT 3.0."
    ]


def unreliable(tables: Tables) -> list[str]:
    """A caution that names the versions of IIT whose median case is under `RELIABLE`."""
    table = tables.criteria
    if "reliability" not in table:
        return []
    least = _medians(table, table[["reliability", "reliability_net"]].min(axis=1))
    if not (versions := least.index[least < RELIABLE].tolist()):
        return []
    sentence = (
        f"Unreliable: under IIT {in_words(versions)}, the split-half r of Φ is below {RELIABLE}, "
        "so other answers would give a cell another Φ, and a null result is weak evidence."
    )
    if tables.study.is_ensemble:
        sentence += " That is so too where the scores differ little, or have few answers."
    else:
        sentence += ' The default method, "ensemble", does better.'
    return [sentence]


def mean_of(tests: pd.DataFrame) -> pd.Series:
    """Of the measure that was tested, where an effect can be a share of it."""
    mean = tests["mean" if "mean" in tests else "mean_phi"]  # older results tested Φ alone
    return mean.where(mean > 0)


def detectable(tables: Tables) -> list[str]:
    """The least effect that the median case would find, as a share of its Φ."""
    table = tables.calibrated
    if table is None or "detectable" not in table or table["detectable"].isna().all():
        return []
    phi = mean_of(table)
    alone = _medians(table, table["detectable"] / phi)
    corrected = _medians(table, table["detectable_familywise"] / phi)
    return [
        "Four times in five, the median case would find a rise or fall for each step of score of "
        f"{_by_version(alone, '.0%')}, as shares of its mean Φ; corrected for the number of "
        f"cases, {_joined(corrected, '.0%')}. Smaller effects are not "
        "ruled out; `tomphi power` says what they would take."
    ]


def compared(table: pd.DataFrame | None) -> list[str]:
    """A sentence for each kind of comparison in comparisons.csv, if the run has that table."""
    if table is None:
        return []
    sentences = []
    for kind, tests in table.groupby("comparison", sort=False):
        differing = tests[tests["p_familywise"] <= ALPHA]
        names = ", ".join(dict.fromkeys(differing["measure"]))
        where = f" (in {names})" if names else ""
        sentences.append(
            f"Paired over stimuli, {len(differing):,} of {tests['p'].count():,} "
            f"tests find a difference {KINDS[str(kind)]}{where}, corrected for their number."
        )
    return sentences
