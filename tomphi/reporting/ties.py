"""What a table's Φ is the Φ of, how often that is integrated, and what ties do to it."""

import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.tables.text import in_words

WIDE = 0.1  # a range over ties, as a share of Φ, that is worth counting


def versions_with(samples: pd.DataFrame, column: str) -> dict[str, str]:
    """Each version that has values in such a column, and its tag."""
    return {
        version: tag
        for version, tag in TAGS.items()
        if column + tag in samples and samples[column + tag].notna().any()
    }


def time_at_zero(share: float) -> str:
    """A clause on how often φ_s is 0."""
    return f"φ_s is 0 for {share:.0%} of the time"


def range_over_ties(phi: float, least: float, greatest: float) -> str:
    """A clause on how far other choices in ties would move mean Φ."""
    return f"mean Φ is {phi:.3g}, or {least:.3g} to {greatest:.3g} over the choices in ties"


def _ties(samples: pd.DataFrame, tag: str) -> str:
    phi, least, greatest = (
        samples[[f"phi{tag}", f"phi_min{tag}", f"phi_max{tag}"]].dropna().to_numpy().T
    )
    wide = (greatest - least > WIDE * phi).sum()
    return (
        f"Its {range_over_ties(phi.mean(), least.mean(), greatest.mean())}; they span over "
        f"{WIDE:.0%} of Φ in {wide:,} of {len(phi):,} samples."
    )


def sentences(samples: pd.DataFrame) -> list[str]:
    """From a table of samples of either study: on complexes, and on φ_s and ties in IIT 4.0."""
    said = []
    meaning = "in such a state the network is not one whole, and Φ sums its structure all the same"
    if complexes := versions_with(samples, "complex_nodes"):
        sizes = in_words(
            f"{samples[f'complex_nodes{tag}'].mean():.1f} under IIT {version}"
            for version, tag in complexes.items()
        )
        said.append(
            "Φ is that of each state's maximal complex, and 0 where there is none. The complex's "
            f"mean number of nodes is {sizes}."
        )
        meaning = "such a state has no complex"
    for version, tag in versions_with(samples, "phi_s_zero").items():
        zero = time_at_zero(samples[f"phi_s_zero{tag}"].mean())
        sentence = f"Under IIT {version}, {zero}; {meaning}."
        if version in versions_with(samples, "phi_min"):
            sentence += " " + _ties(samples, tag)
        said.append(sentence)
    return said
