"""From recordings to the binary series that a run keeps. It keeps none of the signals."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.iit.limits import check_nodes
from tomphi.network import channels
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.network.segments import rows_of
from tomphi.network.transitions import binarize
from tomphi.runs.protocol import Inputs
from tomphi.runs.stored import digest
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.series.binary import Stored, in_packs, packed
from tomphi.studies.series.recordings import Epochs, Recording, read_recordings
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.text import listing, quantity

UNEQUAL_LENGTHS = 1.05  # the longest over the shortest, past which length may sway Φ
REASONS = {
    "too_short": "the recording has too few transitions",
    "constant": "a channel never changes in the recording",
    "collapsed": "the channels vary in fewer directions than the network has nodes",
    "not_computed": "the shard is not finished",
}


class Sample(TypedDict):
    """One network in one recording."""

    subject: str
    condition: str
    recording: str
    network: str
    reason: str
    nodes: int
    time_points: int  # that are used
    transitions: int
    available: int  # the transitions that the recording has
    epochs: int
    states: str  # the digest of its `Stored`; "" if there is a reason


class Data(TypedDict):
    samples: list[Sample]
    conditions: list[str]
    networks: dict[str, list[str]]  # their channels
    notes: list[str]
    packs: dict[str, str]  # by `states`, the stored input that holds it among others


def first_transitions(epochs: np.ndarray, lag: int, count: int | None) -> np.ndarray:
    """The time points of each epoch that it takes to have so many transitions, or all."""
    held = np.maximum(epochs - lag, 0)
    taken = held if count is None else np.clip(count - (np.cumsum(held) - held), 0, held)
    return np.asarray(np.where(taken > 0, taken + lag, 0))


@dataclass
class _Reduced:
    """One recording's samples."""

    samples: list[Sample] = field(default_factory=list)
    parts: list[Stored] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    networks: dict[str, list[str]] = field(default_factory=dict)
    title: str = ""
    checksum: bytes = b""  # of the signals that are used

    @property
    def available(self) -> int:
        return self.samples[0]["available"]

    def refuse(self, reason: str) -> None:
        self.parts = []
        for sample in self.samples:
            sample.update({"reason": reason, "states": "", "time_points": 0, "transitions": 0})

    def binary(
        self, values: np.ndarray, network: str, nodes: int, study: SeriesStudy
    ) -> np.ndarray:
        names = self.networks[network]
        series = channels.node_series(values, names, nodes, study.standardize)
        self.notes += channels.cautions(values, names, nodes, study)
        return binarize(series, study)


def _count_nodes(network: str, width: int, study: SeriesStudy) -> int:
    if (nodes := channels.count_nodes(width, study.nodes)) > width:
        raise InputError(f"nodes: the {width} channels of {network!r} cannot give {nodes} nodes")
    for version in study.versions:
        check_nodes(version, nodes)
    return nodes


def _reduce(recording: Recording, own: Epochs, study: SeriesStudy, count: int | None) -> _Reduced:
    """Components and thresholds are fitted to the time points that are used, and no others."""
    matrix, lengths = own.signals.matrix, first_transitions(own.lengths, study.lag, count)
    rows, lengths = own.signals.order[rows_of(own.starts, lengths)], lengths[lengths > 0]
    found = _Reduced(notes=list(matrix.notes), title=matrix.title)
    for network, columns in own.signals.networks.items():
        found.networks[network] = list(map(matrix.name, columns))
        sample = Sample(
            subject=recording.subject,
            condition=recording.condition,
            recording=recording.name,
            network=network,
            reason="" if len(rows) else "too_short",
            nodes=_count_nodes(network, len(columns), study),
            time_points=len(rows),
            transitions=len(rows) - study.lag * len(lengths),
            available=int(np.maximum(own.lengths - study.lag, 0).sum()),
            epochs=len(lengths),
            states="",
        )
        found.samples.append(sample)
        if sample["reason"]:
            continue
        try:
            values = matrix.values[np.ix_(rows, columns)]
            states = found.binary(values, network, sample["nodes"], study)
        except channels.NoNodes as error:
            if error.reason not in REASONS:
                raise InputError(f"{matrix.title}, {describe(recording)}: {error}") from None
            sample["reason"] = error.reason
            continue
        found.checksum = hashlib.sha256(found.checksum + values.tobytes()).digest()
        found.parts.append(packed(states, lengths))
        sample["states"] = digest(found.parts[-1])
    return found


def describe(recording: Recording) -> str:
    return ", ".join(filter(None, [recording.subject, recording.condition, recording.name]))


def _same_channels(first: _Reduced, other: _Reduced) -> None:
    for ours, theirs in zip(first.networks.values(), other.networks.values(), strict=True):
        if ours != theirs:
            apart = sorted(set(ours) ^ set(theirs))
            cause = f"only one has {listing(apart)}" if apart else "they are in another order"
            raise InputError(
                f"{other.title}: its channels are not those of {first.title}: {cause}. "
                f"Name those to use under `channels`, or the others under `drop`. "
                + " ".join(dict.fromkeys(first.notes + other.notes))
            )


def _refuse_copies(recordings: list[Recording], found: list[_Reduced]) -> None:
    """A copy would count as further evidence about its condition."""
    first: dict[tuple[str, bytes], Recording] = {}
    for recording, reduced in zip(recordings, found, strict=True):
        original = first.setdefault((recording.condition, reduced.checksum), recording)
        if reduced.parts and original is not recording:
            raise InputError(
                f"{reduced.title}: {describe(recording)!r} holds the same numbers as "
                f"{describe(original)!r}, so one is a copy. Take it out."
            )


def _least_that_may_cut(recordings: list[Recording], held: list[int]) -> float:
    """A recording that falls far short of the rest is left out. A short condition is not."""
    lengths, conditions = pd.Series(held), [recording.condition for recording in recordings]
    median = lengths.groupby(conditions).quantile(0.5, "higher").min()
    return float(max(median / 2, 0.8 * min(median, lengths.quantile(0.25, "higher"))))


def _reduce_all(recordings: list[Recording], study: SeriesStudy) -> list[_Reduced]:
    """One recording is in memory at a time, so those that matching cuts are read again."""
    asked = study.length - study.lag if isinstance(study.length, int) else None
    found: list[_Reduced] = []
    for recording in recordings:
        found.append(_reduce(recording, recording.load(), study, asked))
        _same_channels(found[0], found[-1])
    held = [one.available for one in found]
    enough = TRANSITIONS_A_STATE * 2 ** max(sample["nodes"] for sample in found[0].samples)
    least = asked or max(2, min(enough, np.median(held) / 2))
    if study.length == "matched":
        least = max(least, _least_that_may_cut(recordings, held))
    if max(held) < least:
        raise InputError(
            f"{study.series}: no recording has {least:,.0f} transitions within its epochs at lag "
            f"{study.lag}; the longest has {max(held):,}. Lower `length` or `lag`."
        )
    common = min(count for count in held if count >= least)
    for at, (recording, one) in enumerate(zip(recordings, found, strict=True)):
        if one.available < least:
            one.refuse("too_short")
        elif study.length == "matched" and one.available > common:
            found[at] = _reduce(recording, recording.load(), study, common)
    return found


def _length_notes(samples: list[Sample], study: SeriesStudy) -> list[str]:
    valid, notes = [one for one in samples if not one["reason"]], []
    used, held = (np.array([one[name] for one in valid]) for name in ("transitions", "available"))
    if study.length == "matched" and 2 * used[0] < np.median(held):
        notes.append(
            f"The shortest recordings cut all to {used[0]:,} transitions, where the median has "
            f"{np.median(held):,.0f}. A number for `length` leaves the short ones out instead."
        )
    if used.max() > UNEQUAL_LENGTHS * used.min():
        notes.append(
            f"The recordings have {used.min():,} to {used.max():,} transitions, and Φ falls with "
            'length. Length alone can make conditions differ: set length = "matched".'
        )
    if few := sum(one["transitions"] < TRANSITIONS_A_STATE * 2 ** one["nodes"] for one in valid):
        notes.append(
            f"In {quantity(few, 'sample')} there are under {TRANSITIONS_A_STATE} transitions for "
            "each state, so Φ is inflated. Use fewer nodes or longer recordings."
        )
    return notes


def prepare(study: SeriesStudy) -> Inputs:
    recordings = read_recordings(study)
    found = _reduce_all(recordings.each, study)
    _refuse_copies(recordings.each, found)
    samples = [sample for one in found for sample in one.samples]
    if all(sample["reason"] for sample in samples):
        causes = "; or ".join(dict.fromkeys(REASONS[sample["reason"]] for sample in samples))
        raise InputError(f"{study.series}: no recording gives a network, as {causes}")
    counts = Counter(note for one in found for note in dict.fromkeys(one.notes))
    notes = recordings.notes + [
        note if count == len(found) else f"In {count:,} of {len(found):,} recordings: {note}"
        for note, count in counts.items()
    ]
    notes += _length_notes(samples, study)
    if 0 < study.permutations < LEAST_PERMUTATIONS:
        notes.append(f"No p can reach 0.05 with under {LEAST_PERMUTATIONS} permutations.")
    packs = {digest(pack): pack for pack in in_packs(part for one in found for part in one.parts)}
    data = Data(
        samples=samples,
        conditions=recordings.conditions,
        networks=found[0].networks,
        notes=notes,
        packs={key: name for name, pack in packs.items() for key in pack},
    )
    return Inputs(recordings.files, data, notes, tuple(packs.values()))
