"""A sample's values: by the name of a column of samples.csv, one for each set of channels."""

import hashlib
from collections.abc import Sequence

import numpy as np

from tomphi.measures import catalog
from tomphi.measures.controls import Controls, correlations
from tomphi.measures.networks import Networks
from tomphi.network import streams
from tomphi.network.sets import in_batches, on_or_off, series_of, states_of
from tomphi.studies.series import outcomes
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.stored import Binary, Series, unpacked

Values = dict[str, np.ndarray]


def _measured(networks: Networks, study: SeriesStudy, test_first: bool) -> Values:
    """A mean of p values would be none, so the assumptions are tested of one network at most."""
    columns = catalog.columns_of(study, study.stored, details=True)
    values = {name: np.asarray(compute(networks), float) for name, compute in columns.items()}
    tests = np.full((2, len(networks.series)), np.nan)
    if test_first:
        tests[:, 0] = networks.series[0].test_assumptions(study.markov_df)
    visited = np.count_nonzero(networks.occupancy, axis=1)
    return values | {"markov_p": tests[0], "independence_p": tests[1], "visited_states": visited}


def of_binary(stored: Binary, nodes: int, lag: int, study: SeriesStudy) -> Values:
    series = series_of(unpacked(stored)[None], np.array(stored["epochs"]), nodes, lag)
    return _measured(Networks(series, study, [(stored["states"], study.seed)]), study, True)


def _joined(parts: Sequence[Values]) -> Values:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def of_signals(
    signals: Series, all_sets: np.ndarray, part: slice, lag: int, study: SeriesStudy
) -> Values:
    """Of a `part` of the sets. Their random numbers come from the binary series, not from units."""
    (values, lengths), sets = signals, all_sets[part]
    on, batches = on_or_off(values, study), list[Values]()
    name = hashlib.sha256(on.tobytes()).hexdigest()
    controls = Controls(values, lengths, len(all_sets)) if study.controls else None
    for batch in in_batches(sets, len(values)):
        series = series_of(states_of(on[batch]), lengths, sets.shape[1], lag)
        identities = [(name, study.seed, channels) for channels in batch.tolist()]
        is_first = not part.start and not batches
        measured = _measured(Networks(series, study, identities), study, is_first)
        if controls:
            keys = [streams.stream("controls", *identity) for identity in identities]
            beyond = controls.beyond(batch, keys, lag, study.controlled_version, study)
            measured |= zip([one.column for one in outcomes.controls(study)], beyond, strict=True)
        batches.append(measured)
    if not controls:
        return _joined(batches)
    correlated = correlations(values, lengths, sets, lag)
    return _joined(batches) | dict(zip(outcomes.CORRELATIONS, correlated, strict=True))
