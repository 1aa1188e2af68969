"""From recordings to a run's samples."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import product
from math import comb

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.iit.limits import check_nodes
from tomphi.measures import catalog
from tomphi.measures.windows import check_windows
from tomphi.network import channels
from tomphi.network.scales import Scale
from tomphi.network.segments import rows_of
from tomphi.network.transitions import binarize
from tomphi.runs.protocol import Inputs
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.series import analysis, columns, lengths, outcomes
from tomphi.studies.series.recordings import Recording, read_recordings
from tomphi.studies.series.settings import MAX_SETS, SeriesStudy
from tomphi.studies.series.stored import REASONS, Data, Sample, Series, Store
from tomphi.studies.series.survey import counted_notes, surveyed
from tomphi.tables.text import listing


def _size(network: str, width: int, study: SeriesStudy) -> tuple[int, int]:
    """The nodes of a network of so many channels, and its sets of channels."""
    if (nodes := channels.count_nodes(width, study.nodes)) > width:
        raise InputError(f"nodes: the {width} channels of {network!r} cannot give {nodes} nodes")
    for version in study.versions:
        check_nodes(version, nodes)
    possible = 1 if study.components else comb(width, nodes)
    if study.subnetworks == "all" and possible > MAX_SETS:
        raise InputError(
            f"subnetworks: the {width} channels of {network!r} have {possible:,} sets of {nodes}, "
            f"and the limit is {MAX_SETS:,}; give a number, to draw so many at random"
        )
    return nodes, possible if study.subnetworks == "all" else min(possible, study.subnetworks)


class _Sampler:
    """Cuts recordings, which go by their numbers, into samples. One is in memory at a time."""

    def __init__(self, recordings: list[Recording], study: SeriesStudy) -> None:
        self.recordings, self.study, self.store = recordings, study, Store()
        self.survey = survey = surveyed(recordings, study)
        self.sizes = {name: _size(name, len(own), study) for name, own in survey.networks.items()}
        self.load = lru_cache(maxsize=1)(lambda number: recordings[number].load())
        self.notes: list[list[str]] = [[] for _ in recordings]
        self._originals: dict[tuple[str, bytes], int] = {}
        conditions = [recording.condition for recording in recordings]
        nodes = max(nodes for nodes, _ in self.sizes.values())
        self.limits = {}
        for scale in study.scales(survey.rate):
            held = [int(lengths.transitions(epochs, scale).sum()) for epochs in survey.epochs]
            self.limits[scale] = lengths.limits(held, conditions, nodes, scale.lag, study)

    def _points(self, number: int, scale: Scale) -> np.ndarray:
        """Those that are used of each epoch."""
        return lengths.first_transitions(self.survey.epochs[number], scale, self.limits[scale][1])

    def _channels(self, number: int, network: str, scale: Scale) -> np.ndarray:
        epochs, points = self.load(number), self._points(number, scale)
        signals, matrix = epochs.signals, epochs.signals.matrix
        rows = signals.order[rows_of(epochs.starts, points * scale.downsample)]
        fit = [at for at in signals.networks[network] if matrix.name(at) not in self.survey.unfit]
        return channels.downsampled(matrix.values[np.ix_(rows, fit)], scale.downsample)

    def series(self, number: int, network: str, scale: Scale) -> Series:
        """Components are fitted to the time points that are used, and no others."""
        values, names = self._channels(number, network, scale), self.survey.networks[network]
        width = self.sizes[network][0] if self.study.components else len(names)
        series = channels.node_series(values, names, width, self.study.standardize)
        self.notes[number] += channels.cautions(values, names, width, self.study)
        points = self._points(number, scale)
        return series, points[points > 0]

    def _keep(self, number: int, network: str, scale: Scale) -> str:
        read = partial(self.series, number, network, scale)
        values, points = read()
        check_windows(scale, len(values), repr(str(self.recordings[number])))
        if self.study.controls or scale.window or self.sizes[network][1] > 1:
            return self.store.add_signals((values, points), read)
        return self.store.add_binary(binarize(values, self.study), points)

    def _sample(self, number: int, network: str, scale: Scale) -> Sample:
        recording, points = self.recordings[number], self._points(number, scale)
        available = int(lengths.transitions(self.survey.epochs[number], scale).sum())
        short, epochs = available < self.limits[scale][0], int(np.count_nonzero(points))
        sample = Sample(
            subject=recording.subject,
            condition=recording.condition,
            recording=recording.name,
            network=network,
            reason="too_short" if short else "",
            nodes=self.sizes[network][0],
            time_points=0 if short else int(points.sum()),
            transitions=0 if short else int(points.sum()) - scale.lag * epochs,
            available=available,
            epochs=epochs,
            states="",
            lag=scale.lag,
            downsample=scale.downsample,
            sets=self.sizes[network][1],
            columns={name: recording.further[name] for name in columns.named(self.study)},
        )
        try:
            sample["states"] = "" if short else self._keep(number, network, scale)
        except channels.NoNodes as error:
            if error.reason not in REASONS:
                title = self.load(number).signals.matrix.title
                raise InputError(f"{title}, {recording}: {error}") from None
            sample["reason"] = error.reason
        return sample

    def _refuse_copy(self, number: int, valid: list[tuple[str, Scale]]) -> None:
        """A copy would count as further evidence about its condition."""
        checksum, recording = hashlib.sha256(), self.recordings[number]
        for network, scale in valid:
            checksum.update(self._channels(number, network, scale).tobytes())
        first = self._originals.setdefault((recording.condition, checksum.digest()), number)
        if valid and first != number:
            raise InputError(
                f"{self.load(number).signals.matrix.title}: {str(recording)!r} holds the same "
                f"numbers as {str(self.recordings[first])!r}, so one is a copy. Take it out."
            )

    def samples(self) -> Iterator[Sample]:
        for number in range(len(self.recordings)):
            parts = {part: self._sample(number, *part) for part in product(self.sizes, self.limits)}
            self._refuse_copy(number, [part for part in parts if parts[part]["states"]])
            yield from parts.values()


def _check_columns(recordings: list[Recording], study: SeriesStudy) -> None:
    reserved = {
        *Sample.__annotations__,
        *["valid", "partial", "markov_p", "independence_p", "visited_states"],
        *(measure.name for measure in catalog.MEASURES),
        *catalog.columns_of(study, catalog.MEASURES, details=True),
        *outcomes.CONTROLS,
        *outcomes.CORRELATIONS,
        *(outcome.column for outcome in outcomes.controls(study)),
    }
    for name in reserved & set(columns.named(study)):
        raise InputError(f"{study.series}: tomphi has a column {name!r} itself; rename yours")
    for name in study.covariates:
        if lacking := [str(one) for one in recordings if one.further[name] is None]:
            raise InputError(
                f"{study.series}: the covariate {name!r} has no value for {listing(lacking)}; "
                "fill it in, or take those recordings out"
            )


def _differing(recordings: list[Recording], conditions: list[str], study: SeriesStudy) -> list[str]:
    keys = [(recording.subject, recording.condition, recording.name) for recording in recordings]
    index = pd.MultiIndex.from_tuples(keys, names=analysis.RECORDING)
    further = pd.DataFrame([recording.further for recording in recordings], index)
    return analysis.differing(further.drop(columns=columns.named(study)), conditions, study)


def prepare(study: SeriesStudy) -> Inputs:
    recordings = read_recordings(study)
    _check_columns(recordings.each, study)
    sampler = _Sampler(recordings.each, study)
    samples, survey, store = list(sampler.samples()), sampler.survey, sampler.store
    if all(sample["reason"] for sample in samples):
        causes = "; or ".join(dict.fromkeys(REASONS[sample["reason"]] for sample in samples))
        raise InputError(f"{study.series}: no recording gives a network, as {causes}")
    warnings = [*recordings.warnings, *counted_notes(sampler.notes)]
    warnings += lengths.notes(pd.DataFrame(samples), study)
    if 0 < study.permutations < LEAST_PERMUTATIONS:
        warnings.append(f"No p can reach 0.05 with under {LEAST_PERMUTATIONS} permutations.")
    if differing := _differing(recordings.each, recordings.conditions, study):
        warnings.append(
            f"The conditions also differ in {listing(differing)}, which the test does not allow "
            "for. To adjust for such a column, name it under `covariates`."
        )
    notes, packs = [*recordings.notes, *survey.notes, *warnings], store.binary_packs()
    data = Data(
        samples=samples,
        conditions=recordings.conditions,
        networks=survey.networks,
        notes=notes,
        warnings=warnings,
        rate=survey.rate,
        differing=differing,
        packs={key: name for name, pack in packs.items() for key in pack},
        signals={key: name for name, keys in store.signal_packs().items() for key in keys},
    )
    files = list(dict.fromkeys([*recordings.files, *survey.files]))
    return Inputs(files, data, notes, tuple(packs.values()), arrays=store.writers())
