"""No column becomes a node by accident, in a file, a DataFrame or an array."""

import bz2
import gzip
import json
import pickle
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.decomposition import PCA

from tests.conftest import ROOT
from tests.studies.phi.corpus.conftest import tomphi  # noqa: F401
from tests.test_series import NOISY, STATES, chain_of, noisy_copies, ring
from tomphi import series
from tomphi.errors import InputError
from tomphi.network.pca import principal_components
from tomphi.tables import signals

CASES = ROOT / "tests/cases/series"
PLAIN = pd.read_csv(CASES / "plain.csv")
TIMES, RANDOM = np.arange(len(PLAIN)), np.random.default_rng(0)
CLOCKS = {"count": TIMES + 1, "seconds": TIMES / 250, "unix": 1.7e12 + 5 * TIMES}
OTHERS = {
    "wrapping counter": TIMES % 256,
    "short counter": TIMES % 4,
    "countdown": 600 - TIMES,
    "time in each epoch": (TIMES % 100 / 256).round(3),
    "uneven time": np.cumsum(RANDOM.exponential(size=600) ** 3),
    "jittered time": 1.7e9 + TIMES / 250 + RANDOM.normal(0, 0.003, 600),
    "row number": RANDOM.permutation(600),
    "value of each trial": np.repeat(RANDOM.random(200), 3),
    "coarse time": TIMES // 15,
    "one subject": np.full(600, 12),
    "subjects": np.repeat([104, 17, 52], 200),
    "blocks": TIMES // 20 % 2,
    "triggers": np.where(RANDOM.random(600) < 0.03, RANDOM.integers(1, 255, 600), 0),
    "label of each point": RANDOM.integers(3, size=600),
    "total": PLAIN.sum(axis=1),
    "average": PLAIN.mean(axis=1).round(3),
    "age": np.repeat([24.5, 31.25], 300),
}


def tpm_of(data, **options):
    return series.phi(data, versions="4.0", **options).tpm


def forms(frame, folder):
    """The same table three ways, and the name that each gives its third column."""
    frame.to_csv(folder / "a.csv", index=False)
    return [(folder / "a.csv", frame.columns[2]), (frame, frame.columns[2]), (frame.values, "3")]


def with_column(values):
    return PLAIN.assign(x=values)[["Fz", "Cz", "x", "Pz", "Oz"]]


@pytest.mark.parametrize(
    ("words", "reference"),
    [
        *((name, "plain") for name in ("index-and-time.csv", "closing-comment.1D", "series.mat")),
        ("physio.tsv.gz", "plain"),
        ("wrapping-counter.txt --drop 1", "plain"),
        ("rows-trailing-tab.txt --transpose", "plain"),
        ("tpm-labelled.csv --convert", "tpm-plain"),
    ],
)
def test_a_tools_layout_gives_the_plain_files_result(tomphi, monkeypatch, words, reference):  # noqa: F811
    monkeypatch.chdir(CASES)
    found = json.loads(tomphi("phi", *words.split(), "--json").out)
    assert found["versions"] == series.phi(f"{reference}.csv", convert=True).plain()["versions"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wrapping-counter.txt", "--drop 'Sample Index'"),
        ("rows-trailing-tab.txt", "say --transpose"),
        ("empty-parcel.tsv", "line 2, column 'LH_Limbic_1'.*--drop LH_Limbic_1"),
        ("tpm-columns-reordered.csv", "column '001': expected the state 100.*fastest.$"),
    ],
)
def test_a_doubtful_layout_is_refused_with_what_settles_it(name, message):
    with pytest.raises(InputError, match=message):
        series.phi(CASES / name)


def test_the_other_cases():
    whole = pd.read_csv(CASES / "empty-parcel.tsv", sep="\t")
    for data in (CASES / "empty-parcel.tsv", whole):
        assert (tpm_of(data, drop="LH_Limbic_1") == tpm_of(whole.values[:, :-1])).all()
    joint = np.load(CASES / "joint.npy")
    assert (tpm_of(CASES / "joint.npy")[1] == joint[1, 0, 0, :, 1]).all()
    assert series.phi(CASES / "six-node-tpm.csv", versions="4.0").versions["4.0"].phi > 0


def test_a_version_that_cannot_take_so_many_nodes_is_left_out():
    found = series.phi(np.random.default_rng(0).random((128, 7)))
    assert list(found.versions) == ["4.0"] and "IIT 3.0 is left out" in found.notes[0]
    with pytest.raises(InputError, match=r"limited to 6 nodes(?!.*--series)"):
        series.phi(np.random.default_rng(0).random((128, 7)), versions="3.0")


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_is_left_out_with_a_note(tmp_path, name):
    for data, own in forms(with_column(CLOCKS[name]), tmp_path):
        found = series.phi(data, versions="4.0")
        assert (found.tpm == tpm_of(PLAIN)).all() and f"'{own}'" in found.notes[0]


@pytest.mark.parametrize("name", OTHERS)
def test_another_column_that_is_no_signal_is_refused_until_settled(tmp_path, name):
    for data, own in forms(with_column(OTHERS[name]), tmp_path):
        with pytest.raises(InputError, match=f"channel '{own}'.*--drop {own}.*--keep {own}"):
            tpm_of(data)
        assert (tpm_of(data, drop=[own]) == tpm_of(PLAIN)).all()
    assert name == "one subject" or tpm_of(data, keep=3).shape == (32, 5)


@pytest.mark.parametrize("name", ["short counter", "one subject", "subjects", "coarse time"])
def test_such_a_column_is_found_among_binary_channels(name):
    assert list(signals.faults(np.c_[noisy_copies(1, 0)[:600], OTHERS[name]])) == [3]


@pytest.mark.parametrize("seed", range(20))
def test_signals_of_every_kind_pass(seed):
    random = np.random.default_rng(seed)
    length = int(random.choice([25, 60, 300, 3000]))
    noise = random.normal(size=(length, 4))
    waves = np.sin(np.arange(length)[:, None] * random.uniform(10, 60, 4) / length)
    spikes = random.poisson([0.3, 1, 5, 20], (length, 4))
    for values in (noise, noise.cumsum(axis=0), waves, spikes, noise > 0, (40 * noise).round()):
        assert signals.faults(values.astype(float)) == {}


def test_a_short_series_loses_its_clock_too():
    assert series.phi(with_column(3.0 * TIMES)[:12], versions="4.0").nodes == list(PLAIN)


def test_a_dead_channel_among_many_changes_nothing():
    found = series.phi(np.c_[ring(300, 8), np.zeros(300)], versions="4.0", standardize=True)
    assert (found.tpm == tpm_of(ring(300, 8), standardize=True)).all() and "'9'" in found.notes[0]


def test_a_channel_that_swamps_the_components_is_named():
    frame = pd.DataFrame(ring(600, 6)).add_prefix("c")
    with pytest.raises(InputError, match=r"channel 'x' are so large(?!.*fewer nodes)"):
        tpm_of(frame.assign(x=CLOCKS["unix"]), keep="x")
    loud = series.phi(frame.assign(c2=1000 * frame["c2"]), versions="4.0")
    assert "'c2' has over 99% of the variance" in loud.notes[0]
    frame.loc[7, "c1"] = 100
    assert "One time point has over half" in series.phi(frame, versions="4.0").notes[0]


def smooth(times, regions):
    noise = np.random.default_rng(0).normal(size=(times + 2, regions))
    return noise[2:] + noise[1:-1] + noise[:-2]


@pytest.mark.parametrize("shape", [(600, 4), (600, 100), (200, 400)])
def test_a_row_a_region_is_refused_and_a_row_a_time_is_not(tmp_path, shape):
    values = smooth(*shape)
    named = pd.DataFrame(values).add_prefix("region ").T.add_prefix("V")
    named.to_csv(tmp_path / "a.csv")
    np.savetxt(tmp_path / "b.txt", values.T)
    for data in (tmp_path / "a.csv", tmp_path / "b.txt", named, named.reset_index(), values.T):
        with pytest.raises(InputError, match=r"--transpose.*--no-transpose"):
            tpm_of(data)
        assert (tpm_of(data, transpose=True) == tpm_of(values)).all()


def test_no_transpose_settles_it(tomphi, tmp_path):  # noqa: F811
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(100, 768)))
    assert tomphi("phi", tmp_path / "a.npy").code == 2
    assert "100 time points" in tomphi("phi", tmp_path / "a.npy", "--no-transpose").out
    vast = series.phi(np.random.default_rng(0).normal(size=(1001, 2100)), versions="4.0")
    assert "more channels than time points" in vast.notes[0]


BITS = ["".join(map(str, state)) for state in STATES]
LABELS = [BITS, list(map(int, BITS)), range(8), [str(tuple(one)) for one in STATES]]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("values", [NOISY, chain_of(NOISY)], ids=["by node", "by state"])
def test_a_tpms_labels_are_no_channel_and_are_heeded(tmp_path, labels, values):
    frame = pd.DataFrame(values, pd.Index(labels, name="now"))
    frame.columns = labels if values.shape[1] == 8 else list("ABC")
    for order in ([*range(8)], [0, 4, 2, 6, 1, 5, 3, 7]):
        (own := frame.iloc[order]).to_csv(tmp_path / "a.csv")
        for data in (tmp_path / "a.csv", own, own.reset_index()):
            if order[1] == 1:
                np.testing.assert_allclose(tpm_of(data), NOISY)
            else:
                with pytest.raises(InputError, match=r"Order the rows|not in order"):
                    tpm_of(data)


def test_a_tpms_column_that_rises_evenly_is_no_counter():
    counts, ramp = np.arange(1.0, 17).reshape(4, 4), np.linspace(0.1, 0.9, 128 * 7).reshape(128, 7)
    assert series.phi(counts).form == "transition counts"
    assert (tpm_of(ramp) == ramp).all()


def test_a_truth_table_is_a_tpm(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.c_[STATES, NOISY])
    for data in (np.c_[STATES, NOISY], tmp_path / "a.txt"):
        np.testing.assert_array_equal(tpm_of(data), NOISY)


def test_variables_of_matlab_and_numpy_files(tmp_path):
    own = {"fs": 250, "time": TIMES, "note": "text", "eeg": PLAIN.values}
    savemat(tmp_path / "one.mat", own, do_compression=True)
    savemat(tmp_path / "two.mat", own | {"raw": ring(600, 4)})
    savemat(tmp_path / "struct.mat", {"EEG": own})
    np.savez(tmp_path / "one.npz", **own)
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file.create_dataset("eeg", data=PLAIN.values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "new.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    (tmp_path / "gz").write_bytes(gzip.compress((tmp_path / "one.mat").read_bytes()))
    for name in ("one.mat", "one.npz", "new.mat", "gz"):
        assert (tpm_of(tmp_path / name) == tpm_of(PLAIN)).all()
    assert (tpm_of(tmp_path / "two.mat", sheet="eeg") == tpm_of(PLAIN)).all()
    for name, message in (("two", "'eeg', 'raw'; choose one with --sheet"), ("struct", "struct")):
        with pytest.raises(InputError, match=message):
            tpm_of(tmp_path / f"{name}.mat")


def save_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(CASES / "plain.csv", "plain.csv")


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda p: PLAIN.to_stata(p), "a Stata"),
        (lambda p: PLAIN.to_stata(p, version=118), "a Stata"),
        (lambda p: p.write_bytes(pickle.dumps(PLAIN)), "a Python pickle"),
        (lambda p: h5py.File(p, "w").close(), "an HDF5"),
        (lambda p: p.write_bytes(bz2.compress(b"1,2")), "a bzip2"),
        (lambda p: p.write_bytes(gzip.compress(bytes(344) + b"n+1\0")), "a NIfTI"),
        (lambda p: p.write_bytes((CASES / "physio.tsv.gz").read_bytes()[:999]), "cut short"),
        (lambda p: p.write_bytes((CASES / "series.mat").read_bytes()[:999]), "not a readable"),
        (lambda p: PLAIN.values.tofile(p), "a binary file"),
        (lambda p: PLAIN.values[1:].astype("f4").tofile(p), "a binary file"),
        (save_zip, "a zip archive, of 'plain.csv'"),
    ],
)
def test_another_binary_format_is_named(tmp_path, save, message):
    save(tmp_path / "a")
    with pytest.raises(InputError, match=message):
        series.phi(tmp_path / "a")


@pytest.mark.parametrize("shape", [(40_000, 7), (900, 600), (300, 2000)])
@pytest.mark.parametrize("last", [1, 1e-5])
def test_the_components_of_a_large_series_are_scikit_learns(shape, last):
    random = np.random.default_rng(0)
    sources = random.normal(size=(shape[0], 4)) * [4, 3, 2, last]
    values = sources @ random.normal(size=(4, shape[1])) + last * random.normal(size=shape) / 10
    wanted = PCA(4, svd_solver="full").fit_transform(values)
    found = principal_components(values, 4)
    np.testing.assert_allclose(found / wanted.std(axis=0), wanted / wanted.std(axis=0), atol=1e-7)
    assert principal_components(sources[:, :3] @ random.normal(size=(3, shape[1])), 4) is None
