"""Files that MNE, nibabel, pandas and MATLAB write give the results of their numbers as CSV."""

import sys
from datetime import UTC, datetime

import h5py
import mne
import nibabel
import numpy as np
import pandas as pd
import pytest
from nibabel.cifti2 import BrainModelAxis, ParcelsAxis, SeriesAxis
from scipy.io import savemat

import tomphi
from tomphi import series
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.planning import plan_run
from tools.calibration import confounds
from tools.calibration.recordings import finished

NAMES, RATE = ["Fz", "Cz", "Pz", "Oz"], 100.0
mne.set_log_level("error")


def volts(seed, channels=4):
    """(channels, time), in single precision, which most of the formats store."""
    values = confounds.slow(np.random.default_rng(seed), [0.6] * channels, 300)
    return (1e-5 * values.T).astype(np.float32).astype(float)


def raw_of(values, names=NAMES, kinds="eeg", rate=RATE, **keys):
    return mne.io.RawArray(values, mne.create_info(names, rate, kinds), **keys)


def epochs_of(values):
    return mne.EpochsArray(np.stack(np.split(values, 10, 1)), mne.create_info(NAMES, RATE, "eeg"))


def save_parcels(values, path):
    vertices = [BrainModelAxis.from_surface([n], 9, "cortex_left") for n in range(4)]
    axes = (
        SeriesAxis(0, 1 / RATE, 300),
        ParcelsAxis.from_brain_models([*zip(NAMES, vertices, strict=True)]),
    )
    nibabel.Cifti2Image(values.T, axes).to_filename(path)


def export(values, path):
    raw_of(values).export(path)


WRITERS = {
    "a.edf": export,
    "a.bdf": export,
    "a.set": export,
    "a.vhdr": export,
    "a_raw.fif": lambda values, path: raw_of(values).save(path),
    "a_raw.fif.gz": lambda values, path: raw_of(values).save(path),
    "a.ptseries.nii": save_parcels,
    "a.parquet": lambda values, path: pd.DataFrame(values.T, columns=NAMES).to_parquet(path),
    "a-epo.fif": lambda values, path: epochs_of(values).save(path),
    "a-epo.set": lambda values, path: epochs_of(values).export(path),
}


def listing(files):
    return pd.DataFrame({"subject": [1, 1, 2, 2], "condition": list("abab"), "file": files})


def as_table(values, epochs):
    table = pd.DataFrame(values.T, columns=NAMES)
    return table.assign(epoch=table.index // 30) if epochs else table


def as_csv(folder, recordings, epochs=False):
    for number, values in enumerate(recordings):
        as_table(values, epochs).to_csv(folder / f"{number}.csv", index=False)
    return finished(listing([folder / f"{n}.csv" for n in range(4)]), lag=2)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_result_of_its_numbers_as_csv(tmp_path, name):
    paths, recordings = (
        [tmp_path / f"{seed}{name}" for seed in range(4)],
        list(map(volts, range(4))),
    )
    for values, path in zip(recordings, paths, strict=True):
        WRITERS[name](values, path)
    if name.endswith("df"):  # whole numbers of a small unit
        stored = [mne.io.read_raw(path).get_data() for path in paths]
        np.testing.assert_allclose(stored, recordings, atol=1e-8)
        recordings = stored
    keys = {"rate": RATE} if "parquet" in name else {}
    found = finished(listing(paths), lag="20 ms", **keys)
    wanted = as_csv(tmp_path, recordings, epochs="epo" in name)
    pd.testing.assert_frame_equal(found.samples, wanted.samples)
    assert found.networks == {"all": NAMES} and found.rate == pytest.approx(RATE)
    alone = series.phi(paths[0], lag="20 ms", **keys)
    np.testing.assert_allclose(alone.tpm, series.phi(tmp_path / "0.csv", lag=2).tpm)


@pytest.mark.parametrize("make", [raw_of, epochs_of, np.transpose])
def test_objects_may_stand_in_for_files(tmp_path, make):
    recordings = list(map(volts, range(4)))
    found = finished(listing(list(map(make, recordings))), lag=2)
    wanted = as_csv(tmp_path, recordings, epochs=make is epochs_of)
    pd.testing.assert_frame_equal(found.samples, wanted.samples)


def test_a_long_table_and_a_table_of_files_may_be_parquet(tmp_path):
    wanted = as_csv(tmp_path, list(map(volts, range(4))))
    listing([f"{n}.csv" for n in range(4)]).to_parquet(tmp_path / "files.parquet")
    rows = listing(range(4)).to_dict("records")
    long = pd.concat(as_table(volts(row.pop("file")), False).assign(**row) for row in rows)
    long.astype({"condition": "category"}).set_index("subject").to_parquet(
        tmp_path / "long.parquet"
    )
    for name in ("files.parquet", "long.parquet"):
        pd.testing.assert_frame_equal(finished(tmp_path / name, lag=2).samples, wanted.samples)


def test_bad_and_other_channels_are_left_out_of_every_recording_and_named(tmp_path):
    names, kinds = [*NAMES, "T7", "eye", "ECG 1", "marks"], ["eeg"] * 5 + ["eog", "eeg", "stim"]
    raws = [raw_of(volts(seed, 8), names, kinds) for seed in range(4)]
    raws[2].info["bads"] = ["T7"]
    found = finished(listing(raws), lag=2)
    wanted = as_csv(tmp_path, [volts(seed, 8)[:4] for seed in range(4)])
    pd.testing.assert_frame_equal(found.samples, wanted.samples)
    assert found.notes == [
        "Left out, as they are not of the brain: 'eye', 'ECG 1', 'marks'.",
        "In 1 of 4 recordings: Left out, as they are marked bad: 'T7'.",
        "So that all have the same channels, every recording is without 'T7'.",
    ]
    assert series.phi(raws[2], keep="eye", versions="4.0").nodes == [*NAMES, "eye"]


@pytest.mark.parametrize("date", [None, datetime(2020, 1, 1, tzinfo=UTC)])
def test_time_that_is_annotated_as_bad_is_left_out_and_a_boundary_ends_an_epoch(date):
    raw = raw_of(values := volts(0), first_samp=500).set_meas_date(date)
    raw.set_annotations(
        mne.Annotations([0.5, 1, 2], [0.1, 0.5, 0], ["tone", "BAD_blink", "boundary"])
    )
    table = as_table(values, False).assign(epoch=np.repeat([1, 0, 2, 3], [100, 50, 50, 100]))
    found, wanted = series.phi(raw), series.phi(table.query("epoch > 0"))
    assert found.time_points == 250 and (found.tpm == wanted.tpm).all()


def test_a_change_to_a_files_other_part_is_seen(tmp_path):
    for seed in range(4):
        export(volts(seed), tmp_path / f"{seed}.vhdr")
    study = {"kind": "series", "series": listing(sorted(tmp_path.glob("*.vhdr")))}
    hashes = plan_run(study, tmp_path / "run", 10).manifest.input_hashes
    assert {str(tmp_path / f"3.{part}") for part in ("vhdr", "eeg", "vmrk")} < hashes.keys()


def test_rates_must_agree():
    raws = [raw_of(volts(seed), rate=100 + 28 * (seed == 3)) for seed in range(4)]
    with pytest.raises(InputError, match=r"row 3 \(iloc\).*sampled at 128 Hz, and .* at 100 Hz"):
        finished(listing(raws))
    with pytest.raises(InputError, match="rate: is 50 Hz, and data says 100 Hz"):
        series.phi(raws[0], rate=50)


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("a.edf", "mne", "mne"),
        ("a.ptseries.nii", "nibabel", "cifti"),
        ("a.parquet", "pyarrow.parquet", "parquet"),
    ],
)
def test_a_file_names_its_extra_and_a_cut_one_is_refused(
    tmp_path, monkeypatch, name, library, extra
):
    WRITERS[name](volts(0), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(InputError, match=f"{name}: not a readable"):
        series.phi(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=rf"{name}: reading it needs .* \[{extra}\] extra"):
        series.phi(path)


def test_an_array_of_epochs_is_read_only_where_its_axes_are_plain():
    epochs = np.stack(np.split(volts(0), 10, 1))
    wanted = series.phi(as_table(volts(0), True)).tpm
    assert (series.phi(epochs).tpm == wanted).all()
    assert (series.phi(epochs.mT, transpose=False).tpm == wanted).all()
    for other_order in (epochs.mT, epochs.transpose(1, 2, 0)):
        with pytest.raises(InputError, match="not plainly epochs by channels by time"):
            series.phi(other_order)


def test_the_shared_array_of_epochs(shared):
    found = series.phi(shared.parent / "cases/epochs/epochs.npy", versions="3.0")
    assert found.versions["3.0"].phi == pytest.approx(0.1043, abs=5e-5)


def cells_of(recordings, shape=(2, 2)):
    cells = np.empty(len(recordings), object)
    cells[:] = recordings
    return {"signals": cells.reshape(shape), "tr": 2.0}


def test_a_cell_array_has_a_row_a_subject(tmp_path):
    recordings = list(map(volts, range(4)))
    wanted = as_csv(tmp_path, recordings).samples
    keys = {"lag": 2, "recode": {"1": "a", "2": "b"}}
    savemat(path := tmp_path / "cells.mat", cells_of(recordings))
    pd.testing.assert_frame_equal(finished(path, **keys).samples, wanted)
    savemat(path, cells_of([values.T for values in recordings]))
    with pytest.raises(InputError, match=r"shape \(300, 4\), do not plainly.*transpose = false"):
        finished(path)
    pd.testing.assert_frame_equal(finished(path, transpose=False, **keys).samples, wanted)
    savemat(path, cells_of([*recordings[:3], np.zeros((0, 0))]))
    pd.testing.assert_frame_equal(finished(path, **keys).samples, wanted[:3])
    savemat(path, cells_of([*recordings[:3], "absent"]))
    with pytest.raises(InputError, match=r"signals\{2,2\} is no matrix"):
        finished(path)


def test_the_example_of_psilocybin_reads_each_cell_of_version_7_3_in_its_place(shared, tmp_path):
    path = shared / "psilocybin/psilotc.mat"
    (tmp_path / path.name).symlink_to(path)
    (study := tmp_path / "study.toml").write_text(
        resource("manifests/psilocybin/study.toml").read_text()
    )
    keys = {"subnetworks": 1, "channels": ["1", "2", "3", "4"], "versions": ["3.0"]}
    results = tomphi.run(
        tomphi.load_study(study).model_copy(update=keys), tmp_path / "run", workers=1
    )
    with h5py.File(path) as file:  # which has every array's axes reversed
        cell = file[file["tc_aal"][3, 6]][:, :4]
    found = results.samples.set_index(["subject", "condition"])["phi3"]
    assert len(found) == 18 and (tmp_path / "run/report.html").is_file()
    assert found["7", "psilocybin"] == pytest.approx(series.phi(cell).versions["3.0"].phi)
