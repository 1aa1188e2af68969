"""What a run stores, against the formulas applied to the model one text at a time."""

import json
import subprocess
import zlib
from contextlib import contextmanager
from functools import cache

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.stats import mannwhitneyu

import tomphi
from tomphi import iit
from tomphi.network import streams
from tomphi.network.transitions import state_by_node
from tomphi.studies.phi.analysis.results_file import load_tables
from tools import transcription

pytestmark = pytest.mark.xdist_group("runs")


@contextmanager
def edited(path):
    """Change a file as a faulty tomphi would have written it: with a right checksum."""
    with h5py.File(path, "r+") as file:
        yield file
    content = path.read_bytes()
    label = json.loads(content[:512]) | {"crc32": zlib.crc32(content[512:])}
    path.write_bytes(json.dumps(label).encode().ljust(512) + content[512:])


def test_every_planned_sample_is_a_row_valid_or_with_a_reason(finished):
    samples = finished.table()
    columns = "model layer span attention control seed task stimulus score valid reason tokens"
    assert list(samples)[:14] == [*columns.split(), "phi3", "phi4"]
    assert len(samples) == len(samples[list(samples)[:9]].drop_duplicates()) == 2**5 * 12
    assert (samples["valid"] == samples["reason"].isna()).all()
    assert (samples["valid"] == samples["phi3"].notna()).all()
    assert 0 < samples["valid"].sum() < len(samples)


def test_stored_networks_are_those_of_the_plain_formulas(finished):
    results = load_tables(finished.out)
    model = transformers.AutoModel.from_pretrained(finished.model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(finished.model)
    stories = pd.read_csv(finished.folder / "stimuli.csv").set_index("stimulus")["text"]

    @cache
    def states(text):
        ids = [tokenizer.bos_token_id, *tokenizer.encode(text, add_special_tokens=False)]
        with torch.no_grad():
            return torch.cat(model(torch.tensor([ids]), output_hidden_states=True).hidden_states)

    samples, counts = results.samples, results.array("counts")
    orders = np.split(results.array("order"), samples["responses"].fillna(0).cumsum().tolist())
    chosen = samples[samples["valid"] & (samples["span"] == "entire")]
    assert len(chosen.groupby(["attention", "control", "layer"], observed=True)) == 8
    for row in chosen.itertuples():
        drawn = results.responses.iloc[orders[row.Index]]
        assert set(zip(drawn["stimulus"], drawn["score"], strict=True)) == {
            (row.stimulus, row.score)
        }
        story = states(stories[row.stimulus])[row.layer].numpy()
        series = [
            transcription.attended(story, states(text)[row.layer].numpy(), row.attention)
            for text in drawn["response"]
        ]
        shuffles = None
        if row.control == "spatial":
            keys = streams.numbers(
                streams.stream(row.task, row.stimulus, "dimensions", row.seed), 36
            )
            shuffles = [streams.permutation(key, 64) for key in keys[drawn.index % 36]]
        plain = transcription.search(series, (50, 100), 3, permutations=shuffles)
        assert (plain.budget, len(plain.states)) == (row.budget, row.tokens)
        assert (counts[row.Index] == transcription.counts_of(plain.states, 3)).all()


def test_phi_is_the_mean_over_the_stored_networks_states(finished):
    results = load_tables(finished.out)
    rows = np.flatnonzero(results.samples["valid"])[::7]
    tpms, weights = state_by_node(results.array("counts", rows)), results.array("occupancy", rows)
    for version in ("3.0", "4.0"):
        each = np.ma.masked_invalid(iit.phi(tpms, version).phi)
        stored = finished.table()[f"phi{version[0]}"].iloc[rows]
        np.testing.assert_allclose(stored, np.ma.average(each, axis=1, weights=weights))
        vectors = results.array(f"vector{version[0]}", rows)
        np.testing.assert_allclose(vectors.sum(axis=1), stored, atol=1e-5)


def test_each_case_is_tested_on_its_own_samples(finished):
    samples, cases = finished.table().dropna(subset="phi4"), finished.table("criteria")
    assert len(cases) == 2**4 * 2 * 2
    tested = cases[(cases["analysis"] == "2 scores") & cases["p_rank_sum"].notna()]
    assert len(tested) > 10
    keys = ["layer", "span", "attention", "control"]
    for _, case in tested.iterrows():
        own = samples[(samples[keys] == case[keys]).all(axis=1)]
        groups = [own.loc[own["score"] == score, f"phi{case['version'][0]}"] for score in (1, 2)]
        assert case["p_rank_sum"] == pytest.approx(mannwhitneyu(*groups).pvalue)


def test_a_span_changes_the_series_unless_its_weights_are_all_one(small):
    def by_span():
        return [own["phi4"].to_numpy() for _, own in small.table().groupby("span")]

    assert not np.array_equal(*by_span(), equal_nan=True)
    assert "extract" not in small.compute(span_weights=[1, 1, 1])
    np.testing.assert_array_equal(*by_span())


def test_every_stored_file_has_a_format_version(finished):
    files = [*finished.out.rglob("*.h5"), *finished.out.rglob("*.json")]
    assert len(files) > 10
    for path in files:
        if path.suffix == ".h5":
            with h5py.File(path) as file:
                assert file.attrs["format_version"] == 3
        else:
            assert json.loads(path.read_text())["format_version"] == 3


def test_a_later_format_is_refused_by_name(small):
    with edited(small.out / "results.h5") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ValueError, match=r"results\.h5 has format version 99"):
        tomphi.report(small.out)


def test_verify_agrees_with_pyphi_and_finds_a_wrong_number(small, pyphi_python):
    def verify():
        command = [pyphi_python, "-m", "tomphi", "verify", small.out, "--samples", "1"]
        return subprocess.run(command, capture_output=True, text=True)

    result = verify()
    assert (result.returncode, "PyPhi agrees on all 4 states" in result.stdout) == (0, True)
    with edited(small.out / "results.h5") as file:
        file["samples/phi3"][:] = file["samples/phi3"][:] + 1e-4
    result = verify()
    assert (result.returncode, "the stored mean Φ" in result.stderr) == (1, True)
