"""The figure of IIT 4.0's ties, and of how often φ_s is 0."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from tomphi.reporting.style import COLORS, GREY, panels
from tomphi.reporting.ties import versions_with

MAX_RANGES = 600


def figure(samples: pd.DataFrame) -> Figure:
    """A row for each formalism."""
    versions, own = versions_with(samples, "phi_s_zero"), samples[samples["valid"]]
    made, grid = panels(2 * len(versions), 9, 2.6, 3, across=2)
    for ranges, zeros, (version, tag) in zip(grid[::2], grid[1::2], versions.items(), strict=True):
        shares, weights = 100 * own[f"phi_s_zero{tag}"], np.full(len(own), 100 / len(own))
        zeros.hist(shares, range(0, 101, 5), weights=weights, color=COLORS[0])
        zeros.set(
            title=f"φ_s = 0, IIT {version}", xlabel="% of a sample's tokens", ylabel="% of samples"
        )

        shown = own.sample(min(len(own), MAX_RANGES), random_state=0).sort_values(f"phi{tag}")
        phi, least, greatest = (shown[f"{name}{tag}"] for name in ("phi", "phi_min", "phi_max"))
        x = 100 * (np.arange(len(shown)) + 0.5) / len(shown)
        ranges.vlines(x, least, greatest, color=COLORS[3], linewidth=1, label="least to greatest")
        ranges.plot(x, phi, ".", color=GREY, markersize=2.5, label="as computed")
        if 0 < 10 * phi.min() < greatest.max():
            ranges.set_yscale("log")
            ranges.yaxis.set_major_formatter("{x:g}")
            ranges.yaxis.set_minor_formatter("")
            if greatest.max() < 300 * phi.min():
                ranges.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ranges.set(
            title=f"Φ over the choices in ties, IIT {version}",
            xlabel=f"percentile of {len(shown):,} samples, by Φ",
            ylabel="mean Φ",
        )
        ranges.legend()
    return made
