"""A first reading of every recording, which settles what they must share: channels and rate."""

from collections import Counter
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.network.channels import OWN_NODES
from tomphi.network.segments import rows_of
from tomphi.studies.series.recordings import Epochs, Recording
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.text import listing


@dataclass
class Survey:
    networks: dict[str, list[str]] = field(default_factory=dict)  # their channels
    unfit: set[str] = field(default_factory=set)  # in any recording, and so left out of all
    rate: float | None = None
    epochs: list[np.ndarray] = field(default_factory=list)  # each recording's, by their lengths
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Seen:
    title: str
    networks: dict[str, list[str]]
    notes: list[str]
    rate: float | None


def counted_notes(by_recording: list[list[str]]) -> list[str]:
    """Each note once, with the number of recordings that have it unless all do."""
    counts = Counter(note for notes in by_recording for note in dict.fromkeys(notes))
    total = len(by_recording)
    return [
        note if count == total else f"In {count:,} of {total:,} recordings: {note}"
        for note, count in counts.items()
    ]


def _dead(epochs: Epochs) -> list[str]:
    """Channels that never change in one recording, where their network can spare them."""
    matrix, dead = epochs.signals.matrix, list[str]()
    rows = epochs.signals.order[rows_of(epochs.starts, epochs.lengths)]
    for columns in epochs.signals.networks.values():
        flat = [column for column in columns if not np.ptp(matrix.values[rows, column])]
        if len(columns) - len(flat) > max(OWN_NODES, len(flat)):
            dead += map(matrix.name, flat)
    return dead


def _shared_channels(seen: list[_Seen], unfit: set[str]) -> dict[str, list[str]]:
    first, shared = seen[0], {}
    for network, names in first.networks.items():
        shared[network] = ours = [name for name in names if name not in unfit]
        for other in seen:
            if ours != (theirs := [name for name in other.networks[network] if name not in unfit]):
                apart = sorted(set(ours) ^ set(theirs))
                cause = f"only one has {listing(apart)}" if apart else "they are in another order"
                raise InputError(
                    f"{other.title}: its channels are not those of {first.title}: {cause}. "
                    f"Name those to use under `channels`, or the others under `drop`. "
                    + " ".join(dict.fromkeys(first.notes + other.notes))
                )
        if len(ours) < 2:
            raise InputError(
                f"the network {network!r} needs two channels, and {listing(sorted(unfit))} are "
                "unfit in some recording. Interpolate them there, or leave those recordings out."
            )
    return shared


def _shared_rate(seen: list[_Seen], study: SeriesStudy) -> float | None:
    """One lag would be two lengths of time under two rates."""
    stated = [(recording.rate, recording.title) for recording in seen if recording.rate]
    for rate, title in stated:
        if not isclose(rate, stated[0][0], rel_tol=1e-4):
            raise InputError(
                f"{title}: is sampled at {rate:g} Hz, and {stated[0][1]} at {stated[0][0]:g} Hz. "
                "Resample the recordings to one rate."
            )
    return study.rate_with(*stated[0]) if stated else study.rate


def surveyed(recordings: list[Recording], study: SeriesStudy) -> Survey:
    """One recording is in memory at a time."""
    survey, seen = Survey(), []
    for recording in recordings:
        epochs = recording.load()
        matrix, networks = epochs.signals.matrix, epochs.signals.networks
        names = {name: list(map(matrix.name, columns)) for name, columns in networks.items()}
        notes = list(matrix.notes)
        if not study.components and (dead := _dead(epochs)):
            survey.unfit.update(dead)
            notes.append(f"Left out, as they never change: {listing(dict.fromkeys(dead))}.")
        seen.append(_Seen(matrix.title, names, notes, epochs.signals.rate))
        survey.unfit.update(matrix.unfit)
        survey.epochs.append(epochs.lengths)
        survey.files += epochs.signals.files
    survey.networks, survey.rate = _shared_channels(seen, survey.unfit), _shared_rate(seen, study)
    survey.notes = counted_notes([recording.notes for recording in seen])
    used = {name for recording in seen for names in recording.networks.values() for name in names}
    if lost := sorted(used & survey.unfit):
        survey.notes.append(
            f"So that all have the same channels, every recording is without {listing(lost, 100)}."
        )
    return survey
