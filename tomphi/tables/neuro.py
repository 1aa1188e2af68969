"""EEG, MEG and fMRI in the field's own formats, which MNE and nibabel read."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.arrays import check_size
from tomphi.tables.files import optional_library, reading
from tomphi.tables.grid import Grid, of_array, of_epochs

MNE_SUFFIXES = (".edf", ".bdf", ".set", ".fif", ".fif.gz", ".vhdr")
PARCELS_SUFFIX = ".ptseries.nii"
_BRAIN = {"eeg", "csd", "mag", "grad", "seeg", "ecog", "dbs", "hbo", "hbr"}  # MNE's types
# EDF, BDF and BrainVision files have no types, so there MNE takes nearly every channel for EEG.
_OTHER_NAME = re.compile(
    r"([hvlr]?eog|ecg|ekg|emg|exg|resp\w*|gsr|spo2|temp|status|trig\w*|marker|event|sti\w*)"
    r"([\W\d_].*|[hvlr])?",
    re.IGNORECASE,
)


def is_recording(source: Any) -> bool:
    """Whether it is such a file, by its name, or one of MNE's objects."""
    if isinstance(source, Path):
        return source.name.lower().endswith((*MNE_SUFFIXES, PARCELS_SUFFIX))
    return any(kind.__module__.startswith("mne.") for kind in type(source).__mro__)


def read_recording(source: Any, title: str) -> Grid:
    """Of a `source` that `is_recording`."""
    if not isinstance(source, Path):
        return _of_mne(source, title)
    if source.name.lower().endswith(PARCELS_SUFFIX):
        nibabel = optional_library("nibabel", "cifti", source)
        with reading(source, "recording"):
            return _of_parcels(nibabel.load(source), title)
    mne = optional_library("mne", "mne", source)
    with reading(source, "recording"), mne.use_log_level("error"):
        recording = _open(mne, source)
        grid = _of_mne(recording, title)
    parts = [*getattr(recording, "filenames", ()), *map(source.with_suffix, (".vmrk", ".fdt"))]
    return replace(grid, files=[part for part in map(Path, parts) if part.is_file()])


def _open(mne: Any, path: Path) -> Any:
    if ".fif" in path.suffixes[-2:] and mne.what(path) == "epochs":
        return mne.read_epochs(path, preload=False)
    try:
        return mne.io.read_raw(path)
    except TypeError as error:
        if "number of trials" not in str(error):  # how MNE says that a .set file holds epochs
            raise
        return mne.read_epochs_eeglab(path)


def _of_parcels(image: Any, title: str) -> Grid:
    check_size(int(np.prod(image.shape)), title)
    times, parcels = image.header.get_axis(0), image.header.get_axis(1)
    return replace(
        of_array(image.get_fdata(), title),
        headings=list(map(str, parcels.name)),
        joined=np.ones(times.size - 1, bool),
        rate=1 / times.step if times.unit == "SECOND" and times.step > 0 else None,
    )


def _of_mne(recording: Any, title: str) -> Grid:
    import mne

    if isinstance(recording, mne.BaseEpochs):
        check_size(len(recording.events) * len(recording.times) * len(recording.ch_names), title)
        grid = of_epochs(recording.copy().get_data(verbose="error"), title)  # it may drop epochs
    elif isinstance(recording, mne.io.BaseRaw):
        check_size(recording.n_times * len(recording.ch_names), title)
        grid = _of_raw(recording, title)
    else:
        raise InputError(f"{title}: expected MNE's Raw or Epochs, got {type(recording).__name__}")
    rate = float(recording.info["sfreq"])
    return replace(grid, headings=list(recording.ch_names), rate=rate, unfit=_unfit(recording))


def _of_raw(raw: Any, title: str) -> Grid:
    """Without the spans that are annotated as bad. An epoch ends there, and at a boundary."""
    good, begins = np.ones(raw.n_times, bool), np.zeros(raw.n_times + 1, bool)
    for annotation in raw.annotations:
        onset, label = annotation["onset"] - raw.first_time, annotation["description"].lower()
        span = raw.time_as_index([onset, onset + annotation["duration"]], use_rounding=True)
        start, stop = span.clip(0, raw.n_times)
        if label.startswith("bad"):
            good[start:stop] = False
        if label.startswith(("bad", "edge", "boundary", "new segment")):
            begins[start] = True
    if not good.any():
        raise InputError(f"{title}: all of it is annotated as bad")
    spell = begins.cumsum()[:-1][good]
    notes = [] if good.all() else ["Time that is annotated as bad is left out."]
    grid = of_array(raw.get_data()[:, good].T, title)
    return replace(grid, joined=np.diff(spell) == 0, notes=notes)


def _unfit(recording: Any) -> dict[int, str]:
    """By position, why a channel is left out. Channels of type `misc` count if none is of more."""
    kinds, unfit = recording.get_channel_types(), {}
    signals = _BRAIN if _BRAIN & set(kinds) else {"misc"}
    for position, (name, kind) in enumerate(zip(recording.ch_names, kinds, strict=True)):
        if kind not in signals or _OTHER_NAME.fullmatch(name):
            unfit[position] = "as they are not of the brain"
        elif name in recording.info["bads"]:
            unfit[position] = "as they are marked bad"
    return unfit
