"""What is measured of one binary series. No transition leads from one epoch to another."""

import numpy as np
from scipy.special import chdtrc

from tomphi.iit.limits import REVISED, TAGS
from tomphi.measures.phi import mean_phi, surrogate_phi
from tomphi.network import independence, markov, streams
from tomphi.network.segments import rows_of
from tomphi.network.transitions import count_transitions
from tomphi.studies.series.binary import Stored, unpacked
from tomphi.studies.series.settings import SeriesStudy


def assumptions(epochs: list[np.ndarray], nodes: int, lag: int) -> dict[str, float]:
    """Of every `lag`th time point, so that no two transitions overlap. Epochs' χ² add up."""
    chains = [np.ascontiguousarray(epoch[::lag]) for epoch in epochs]
    chi2, df = np.sum([markov.matched(chain, nodes) for chain in chains], axis=0)
    counts = np.zeros((2**nodes, 2**nodes), int)
    for chain in chains:
        counts += count_transitions(chain, nodes)
    return {
        "markov_p": float(chdtrc(df, chi2)) if df else np.nan,
        "independence_p": independence.p_value(counts),
    }


def measure(stored: Stored, nodes: int, study: SeriesStudy) -> dict[str, float]:
    states, lengths, lag = unpacked(stored), np.array(stored["epochs"]), study.lag
    starts = np.cumsum(lengths) - lengths
    counted = rows_of(starts, lengths - lag)
    counts = count_transitions(states, nodes, counted, lag)
    occupancy, found = np.bincount(states, minlength=2**nodes), {}
    for version in study.versions:
        mean, tag = mean_phi(counts, occupancy, version, system=study.system), TAGS[version]
        found[f"phi{tag}"] = mean.phi
        if version != "3.0":
            found["phi_s_2026" if version == REVISED else "phi_s"] = mean.system_phi
            found |= {one + tag: getattr(mean, one) for one in ("phi_s_zero", "phi_min", "phi_max")}
        if study.system == "complex":
            found[f"complex_nodes{tag}"] = mean.nodes
        if study.surrogates:
            key = streams.stream(stored["states"], study.seed)
            found[f"excess{tag}"] = mean.phi - surrogate_phi(
                *(states, nodes, version, study.surrogates, key),
                counted=counted,
                system=study.system,
                starts=starts[1:].tolist(),
                lag=lag,
            )
    return {
        **{name: float(value) for name, value in found.items()},
        **assumptions(np.split(states, starts[1:]), nodes, lag),
        "visited_states": float(np.count_nonzero(occupancy)),
    }
