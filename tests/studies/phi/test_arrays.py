"""A Φ study of the user's own arrays, and the choice of their dimensions and tokens."""

import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.sparse
import scipy.stats
from sklearn.decomposition import PCA

import tomphi
from tests.runs.small import run_missing
from tomphi.errors import InputError
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.corpus.endings import differ_at_the_end
from tools.calibration.arrays import generated

QUICK = {"subnetworks": 2, "seeds": [1], "permutations": 0, "versions": ["3.0"], "splits": 0}
TESTED = {"permutations": 19}


@pytest.fixture
def run(tmp_path):
    def run(study, name="run", **keys):
        run_missing(plan_run(study | QUICK | keys, tmp_path / name, 100))
        return tomphi.load_results(tmp_path / name)

    return run


def changed(study, change):
    return study | {"activations": [change(array) for array in study["activations"]]}


def test_a_planted_coupling_is_found_from_a_dictionary_with_no_torch(tmp_path):
    script = f"""
import sys, tomphi
from tools.calibration.arrays import generated
results = tomphi.run(generated(0, 0.5) | {QUICK | TESTED}, sys.argv[1], workers=1)
assert results.answer.found and "it rises" in str(results.answer)
assert "torch" not in sys.modules and "torch" not in results.methods
assert "attended" not in set(results.signal["step"])
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "run"], check=True)
    assert (tmp_path / "run/report.html").is_file()
    assert tomphi.prefetch(tmp_path / "run") == [] and tomphi.status(tmp_path / "run").missing == {}


def test_the_counts_are_those_of_each_rows_own_array(run):
    """Rows are filtered, unscored and of one stimulus with one score; each has an array."""
    study = generated(0)
    table = study["responses"].assign(wave=["pilot"] * 4 + ["main"] * 76)
    table.loc[[10, 11], "score"] = np.nan
    table.loc[79, "stimulus"] = "lone"
    arrays = [array[:15] for array in study["activations"]]
    sets = {"first": [5, 0, 2], "second": [1, 3, 4]}
    keys = {"node_sets": sets, "drop_rows": {"wave": "pilot"}}
    results = run({"responses": table, "activations": arrays}, **keys)
    kept = [*range(4, 10), *range(12, 40)]
    assert sorted(results.responses.query("stimulus == 'a'")["row"]) == kept
    for name, dimensions in sets.items():
        mean = np.concatenate([arrays[row] for row in kept])[:, dimensions].mean(axis=0)
        expected = np.zeros((8, 8), int)
        for row in kept[1::2]:
            states = (arrays[row][:, dimensions] > mean) @ [1, 2, 4]
            np.add.at(expected, (states[:-1], states[1:]), 1)
        sample = results.sample(model=name, stimulus="a", score=1)
        np.testing.assert_array_equal(results.networks(sample.values.name)[0][0], expected)
        assert sample.subnetworks["dimensions"][0] == dimensions and sample.binary is not None
    assert set(results.comparisons[["model", "other"]].iloc[0]) == set(sets)


def test_every_form_of_the_same_numbers_gives_the_same_samples(run, tmp_path):
    import torch

    study = changed(generated(1), lambda array: (4 * array).round() / 4)  # any float holds these
    arrays, expected = study["activations"], run(study).samples
    np.savez(tmp_path / "a.npz", *(array.astype(np.float16) for array in arrays))
    named = {f"row{n + 1}": array.astype(ml_dtypes.bfloat16) for n, array in enumerate(arrays)}
    safetensors.numpy.save_file(named, tmp_path / "a.safetensors")
    forms = [
        tmp_path / "a.npz",
        tmp_path / "a.safetensors",
        [scipy.sparse.csr_array(array) for array in arrays],
        [torch.tensor(array[None], requires_grad=True).bfloat16() for array in arrays],
    ]
    for number, form in enumerate(forms):
        samples = run(study | {"activations": form}, str(number)).samples
        pd.testing.assert_frame_equal(samples, expected)
    backwards = {"responses": study["responses"][::-1], "activations": arrays[::-1]}
    pd.testing.assert_frame_equal(run(backwards, "backwards").samples, expected)


def test_one_array_with_layers_comes_back_out_and_only_then_is_stored_whole(run, tmp_path):
    whole = np.random.default_rng(0).normal(size=(80, 3, 12, 200)).astype(np.float32)
    np.savez(tmp_path / "whole.npz", states=whole)
    study = generated(0) | {"activations": tmp_path / "whole.npz"}
    slim = run(study)
    with pytest.raises(InputError, match="keep_states = true"):
        slim.states(0, layer=1)
    before = sum(path.stat().st_size for path in tmp_path.glob("run/inputs/*.h5"))
    assert before < whole.nbytes / 4 and set(slim.samples["layer"]) == {0, 1, 2}
    kept = run(study, "kept", keep_states=True)
    pd.testing.assert_frame_equal(kept.samples, slim.samples)
    for row, states in zip(kept.responses["row"], kept.states(range(80), 2), strict=True):
        np.testing.assert_array_equal(states, whole[row, 2])
    with pytest.raises(InputError, match="layer: name one of 0, 1, 2"):
        kept.states(0)


def test_a_run_outlives_its_arrays_notices_damage_and_forgets_a_withdrawn_one(run, tmp_path):
    study, folder = generated(0), tmp_path / "run"
    plan_run(study | QUICK, folder, 100)
    first, second = sorted(folder.glob("inputs/*.h5"))
    content = bytearray(first.read_bytes())
    content[len(content) // 2] ^= 1
    first.write_bytes(content)
    with pytest.raises(InputError, match="is missing or damaged"):
        tomphi.shard(folder, "phi", 0)
    plan_run(study | QUICK, folder, 100)
    run_missing(plan_run(folder, folder, 100))
    run({key: value[1:] for key, value in study.items()})
    tomphi.prune(folder)
    assert first.exists() != second.exists() and len(list(folder.glob("inputs/*.h5"))) == 2


def test_sparse_features_are_drawn_from_those_that_fire(run):
    def sparse(array):
        features = np.zeros((len(array), 2000))
        features[:, 100::250] = array.clip(min=0)
        return scipy.sparse.csr_matrix(features)

    results = run(changed(generated(0, 0.5), sparse), **TESTED)
    assert set(results.array("dimensions").ravel()) == set(range(100, 2000, 250))
    assert results.answer.found and "which left 8." in results.methods


def test_a_difference_in_dynamics_alone_is_said_to_be_in_the_transitions(run):
    results = run(changed(generated(0, 0.5), lambda array: array - array.mean(axis=0)), **TESTED)
    assert "hidden states. It is found in the transitions." in " ".join(results.findings)


def test_principal_components_of_arrays_that_are_wider_than_long(run):
    random = np.random.default_rng(0)
    study = changed(generated(0), lambda array: random.normal(size=(len(array), 300)))
    results = run(study, method="paper", budgets=[100], controls=["temporal"], markov_df="full")
    sample = results.sample(results.samples["valid"].idxmax())
    joined = np.concatenate([study["activations"][row] for row in sample.responses["row"]])
    expected = PCA(4, svd_solver="full").fit_transform(joined)
    np.testing.assert_allclose(sample.components, expected, atol=1e-6)


def test_directions_give_what_their_projections_give(run):
    study, directions = generated(0), np.random.default_rng(0).normal(size=(3, 8))
    results = run(study, directions=directions)
    projected = changed(study, lambda array: array @ directions.T)
    texts = {"responses": study["responses"].assign(response=range(80))}  # for one order
    expected = run(projected | texts, "projected").samples
    pd.testing.assert_frame_equal(run(study | texts, directions=directions).samples, expected)
    assert results.study.nodes == 3 and "projected on given directions" in results.methods


@pytest.mark.parametrize(("window", "part"), [("last 9", np.s_[-9:]), ("first 9", np.s_[:9])])
@pytest.mark.parametrize("method", ["ensemble", "paper"])
def test_a_window_gives_what_arrays_cut_to_it_give(run, window, part, method):
    study = generated(0) | {"method": method}
    study["responses"]["response"] = range(80)
    expected = run(changed(study, lambda array: array[part]), "cut").samples
    assert expected["valid"].all()
    pd.testing.assert_frame_equal(run(study, window=window).samples, expected)


def test_matching_keeps_the_end_where_only_the_end_differs(run):
    """Pairs share 40 tokens. One goes on for 5 more, and the other for 25."""
    random, study = np.random.default_rng(0), generated(0) | {"node_sets": {"three": [0, 1, 2]}}
    shared = np.repeat(random.normal(size=(40, 40, 8)), 2, axis=0)
    study["activations"] = [
        np.r_[start, random.normal(size=(25 if row % 2 else 5, 8))]
        for row, start in enumerate(shared)
    ]
    nodes = [array[:, :3] for array in study["activations"][:40]]
    states = np.array(nodes[1::2]) > np.concatenate(nodes).mean(axis=0)
    for window, counted in ((None, states[:, -45:]), ("first 100", states[:, :45])):
        results, expected = run(study, window=window), np.zeros((8, 8), int)
        np.add.at(expected, (counted[:, :-1] @ [1, 2, 4], counted[:, 1:] @ [1, 2, 4]), 1)
        np.testing.assert_array_equal(results.networks(1)[0][0], expected)
        assert ("from the end in 2 stimuli" in results.methods) == (window is None)


def test_labels_that_begin_alike_are_not_taken_for_the_arrays_texts(run):
    study = generated(0)
    study["responses"]["response"] = [f"this is answer {row}" for row in range(80)]
    assert "from the end" not in run(study).methods


def test_which_texts_differ_only_at_the_end():
    def differ(*texts):
        return differ_at_the_end(text.split() for text in texts)

    story = "Ann puts the key in the box and Ben moves it to the jar."
    assert differ(story, f"{story} She sees him do it.")
    assert differ("She will look in the box", "She will look in the red jar")
    assert not differ("because he wants more", "because he wants more of it")
    assert not differ(story, "Ben puts the key in the box and Ann moves it to the jar.", story)


def test_a_profile_draws_the_tables_own_numbers(run):
    study = changed(generated(0, 0.5), lambda array: np.stack([array, array[::-1], array**2]))
    results = run(study, **TESTED)
    for name, case, column in (("profile", None, "phi3"), ("tdmi-by-layer", 0, "tdmi")):
        tests = results.measures[results.measures["measure"] == column.rstrip("3")]
        mean, effect = results.figure(name, case).axes
        np.testing.assert_allclose(mean.lines[0].get_xydata(), tests[["layer", "mean"]])
        np.testing.assert_allclose(effect.lines[0].get_ydata(), tests["effect"])
        bars = np.array(effect.collections[0].get_segments())[:, :, 1]
        np.testing.assert_allclose(bars, tests[["effect_low", "effect_high"]])
        assert len(effect.lines[1].get_xdata()) == (tests["verdict"] == "difference").sum()
        by_stimulus = results.samples.query("layer == 0").groupby("stimulus")[column].mean()
        interval = scipy.stats.ttest_1samp(by_stimulus, 0).confidence_interval()
        np.testing.assert_allclose(mean.collections[0].get_segments()[0][:, 1], interval)


def test_a_profile_has_gaps_where_nothing_is_valid(run):
    study = changed(generated(0), lambda array: np.stack([array, array * [1, 1, 1, 0, 0, 0, 0, 0]]))
    study["activations"] = [array + 1 for array in study["activations"]]
    for flat in ([[3, 4, 5], [0, 1, 2]], [[0, 1, 2], [3, 4, 5]]):
        results = run(study, node_sets=dict(zip("ab", flat, strict=True)), layers=[1], **TESTED)
        figure = results.figure("profile", case=results.criteria["samples"].idxmax())
        means = [line.get_ydata()[0] for line in figure.axes[0].lines[::3]]
        assert np.isnan(means).tolist() == [dimensions[0] == 3 for dimensions in flat]


def with_row(value):
    return lambda arrays: [*arrays[:7], value, *arrays[8:]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda arrays: arrays[:-1],
            "has 79 arrays, and responses (DataFrame) has 80 rows, so row 79",
        ),
        (lambda arrays: arrays * 2, "row 80 lacks a row of the table"),
        (with_row(np.ones((5, 9))), "row 7: has 9 dimensions, and row 0 has 8"),
        (with_row(np.ones((2, 5, 8))), "row 7: has 2 layers, and row 0 has 1"),
        (with_row(np.ones((1, 8))), "row 7: has one token"),
        (with_row(np.ones(8)), "row 7: has shape (8,)"),
        (with_row(np.ones((0, 8))), "row 7: has shape (0, 8)"),
        (
            with_row(np.r_[np.ones((2, 8)), np.full((1, 8), np.nan)]),
            "row 7: holds NaN, first at [2, 0]",
        ),
        (with_row(np.full((2, 8), np.inf)), "row 7: holds infinity"),
        (with_row(np.r_[np.ones((2, 8)), np.zeros((1, 8))]), "row 7: token 2 is all zeros"),
        (with_row(np.ones((2, 8), complex)), "row 7: is not an array of real numbers"),
        (with_row(None), "row 7: is not an array"),
        (with_row([[1, 2], [3]]), "row 7: is not an array"),
        (lambda arrays: arrays[0], "must have an array for each row; it is one of shape"),
        (lambda arrays: dict(enumerate(arrays)), "it is a dict"),
    ],
)
def test_bad_arrays_are_refused_by_their_row(change, message, tmp_path):
    study = generated(0)
    with pytest.raises(InputError, match=re.escape(message)):
        plan_run(study | {"activations": change(study["activations"])}, tmp_path / "run", 100)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "b"], "'a' does not name a row"),
        (["layer1_row0", "layer1_row1"], "layers go on an array's first axis"),
        (["0", "1", "3"], "has no array for row 2"),
    ],
)
def test_a_file_must_number_its_arrays(names, message, tmp_path):
    np.savez(tmp_path / "a.npz", **dict.fromkeys(names, np.ones((3, 8))))
    with pytest.raises(InputError, match=message):
        tomphi.check(generated(0) | {"activations": tmp_path / "a.npz"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["a/model"]}, "models: there can be none"),
        ({"baselines": ["no_model"]}, "baselines: there can be none"),
        ({"measures": ["repetition"]}, "which arrays lack"),
        ({"states": "in_context"}, "states: leave it out"),
        ({"prompt": "{response}"}, 'prompt: is for states = "in_context"'),
        ({"layers": [1]}, "has layers 0 to 0, not 1"),
        ({"node_sets": {"a": [1, 8]}}, "numbered 0 to 7, and 'a' names 8"),
        ({"node_sets": {"a": [1, 2]}, "nodes": 3}, "has 2 dimensions to draw them from"),
        ({"directions": np.ones((8, 3))}, "a row for each direction, of 8 numbers"),
        ({"window": "last 1"}, 'window: must be as "last 20"'),
        ({"activations": "absent.npz"}, "absent.npz: no such file"),
        ({"activations": "states.pt"}, "arrays are read from"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan_run(generated(0) | keys, tmp_path / "run", 100)
