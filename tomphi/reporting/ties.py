"""What a run's Φ is the Φ of, how often that is integrated, and what ties do to it."""

import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.tables.text import in_words

WIDE = 0.1  # a range over ties, as a share of Φ, that is worth counting


def versions_with(samples: pd.DataFrame, column: str) -> dict[str, str]:
    """Each version that has values in such a column, and its tag."""
    named = {version: tag for version, tag in TAGS.items() if column + tag in samples}
    return {version: tag for version, tag in named.items() if samples[column + tag].notna().any()}


def sentences(samples: pd.DataFrame) -> list[str]:
    sizes = [
        f"{samples[f'complex_nodes{tag}'].mean():.1f} under IIT {version}"
        for version, tag in versions_with(samples, "complex_nodes").items()
    ]
    found = []
    if sizes:
        found.append(
            "Φ is that of each state's maximal complex, and 0 where there is none. The complex's "
            f"mean number of nodes is {in_words(sizes)}."
        )
    meaning = (
        "such a state has no complex"
        if sizes
        else "in such a state the network is not one whole, and Φ sums its structure all the same"
    )
    for version, tag in versions_with(samples, "phi_s_zero").items():
        share = samples[f"phi_s_zero{tag}"].mean()
        found.append(
            f"Under IIT {version}, φ_s is 0 for {share:.0%} of a sample's tokens; {meaning}."
        )
        if version in versions_with(samples, "phi_min"):
            found[-1] += " " + _ties(samples, tag)
    return found


def _ties(samples: pd.DataFrame, tag: str) -> str:
    own = samples[[f"phi{tag}", f"phi_min{tag}", f"phi_max{tag}"]].dropna()
    phi, least, greatest = own.to_numpy().T
    wide = (greatest - least > WIDE * phi).sum()
    return (
        f"Mean Φ is {phi.mean():.3g}, or {least.mean():.3g} to {greatest.mean():.3g} over the "
        f"choices in ties; they span over {WIDE:.0%} of Φ in {wide:,} "
        f"of {len(own):,} samples."
    )
