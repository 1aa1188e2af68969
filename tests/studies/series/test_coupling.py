"""Controls, sets of channels, time scales, windows and covariates, in whole studies."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tomphi
from tests.studies.series.test_study import CHANNELS, FEW, KEY, run
from tomphi import cli, series
from tomphi.network.sets import channel_sets
from tomphi.runs.planning import plan_run
from tools.calibration import confounds
from tools.calibration.recordings import finished


def long_table(recording, subjects, conditions="ab"):
    random = np.random.default_rng(0)
    return pd.concat(
        pd.DataFrame(recording(random, place)).add_prefix("c").assign(subject=s, condition=name)
        for s in range(subjects)
        for place, name in enumerate(conditions)
    )


def phi3(values, **options):
    return series.phi(values, versions="3.0", tpm=False, **options).versions["3.0"].phi


@pytest.mark.parametrize(
    ("name", "survives"),
    [
        ("autocorrelation, 0.6 against 0.75", [True, False, False]),
        ("zero-lag mixing", [True, True, False]),
        ("slow drift", [True, False, False]),
        ("coupling of 0.3, in a ring", [True, True, True]),
        ("coupling of 0.3, both ways", [True, True, True]),
    ],
)
def test_how_far_a_difference_survives(name, survives):
    assert confounds.trial(name, 0) == survives


@pytest.mark.parametrize("name", ["autocorr", "mixing", "spectrum"])
def test_the_shared_confounds_are_no_coupling(shared, name):
    results = finished(pd.read_csv(shared.parent / f"cases/confounds/{name}.csv"))
    assert results.answer.found is False and "Raw Φ differs" in str(results.answer)


@pytest.mark.parametrize(("channels", "nodes", "count"), [(90, 4, 100), (7, 4, 34), (15, 4, 1365)])
def test_sets_are_distinct_and_use_the_channels_alike(channels, nodes, count):
    sets = channel_sets(channels, nodes, count, 0)
    assert len({frozenset(row) for row in sets}) == count == len(sets)
    assert (np.diff(sets) > 0).all()
    uses = Counter(sets.ravel())
    assert len(uses) == channels and max(uses.values()) - min(uses.values()) <= 1
    assert (channel_sets(channels, nodes, count, 1) == sets).all() == (count == 1365)


def test_phi_is_the_mean_over_sets_and_a_channels_over_those_that_hold_it():
    table = long_table(lambda random, _: confounds.plain(random, 6), 2)
    results = finished(table, nodes=3, measures=["tdmi"], threshold="median")
    sets = list(combinations([f"c{number}" for number in range(6)], 3))
    by_set = table.groupby(KEY).apply(
        lambda rows: pd.Series([phi3(rows[list(names)], threshold="median") for names in sets])
    )
    assert results.samples["phi3"].tolist() == pytest.approx(by_set.mean(axis=1).tolist())
    holding = by_set.loc[:, ["c4" in names for names in sets]].mean(axis=1)
    found = results.channels.query("channel == 'c4'").set_index("condition")
    assert found["phi3"].to_dict() == pytest.approx(holding.groupby("condition").mean().to_dict())
    assert set(found["sets"]) == {10} and found[["tdmi", "beyond_mixing3"]].notna().all(axis=None)
    assert len(results.calibrated) == 5 and "all 20 sets of 3 out of 6 channels" in results.methods


def test_all_quadruples_of_15_channels_run_and_show_the_coupled_channels(tmp_path):
    weights = np.zeros((15, 15))
    weights[2, 9] = weights[9, 2] = 0.45
    table = long_table(lambda random, place: confounds.coupled(random, place * weights, 0.3), 1)
    results = run(tmp_path, table, subnetworks="all", versions="3.0", controls=False)
    assert set(results.samples["sets"]) == {1365} and set(results.channels["sets"]) == {364}
    by_channel = results.channels.query("condition == 'b'").set_index("channel")["phi3"]
    assert set(by_channel.nlargest(2).index) == {"c2", "c9"}
    assert results.figure("channels-all").axes[0].lines[1].get_ydata() == pytest.approx(by_channel)


def test_a_channel_that_is_dead_in_one_recording_is_left_out_of_all():
    table = long_table(lambda random, _: confounds.plain(random, 7), 2).reset_index(drop=True)
    dead = table.assign(c3=table["c3"].where(table.index >= confounds.POINTS, 0))
    results, wanted = (finished(one, nodes=2) for one in (dead, table.drop(columns="c3")))
    assert results.samples.equals(wanted.samples)
    assert "every recording is without 'c3'" in " ".join(results.findings)


def test_a_run_keeps_its_components_until_its_study_names_subnetworks(tmp_path):
    table = long_table(lambda random, _: confounds.plain(random, 6), 1)
    first = run(tmp_path, table, components=True, controls=False)
    assert first.samples["phi3"][0] == pytest.approx(phi3(table.iloc[: confounds.POINTS, :6]))
    assert run(tmp_path, table).samples.equals(first.samples)
    assert set(run(tmp_path, table, subnetworks=3).samples["sets"]) == {3}


def turning(random, place):
    """Coupled at lag 1 in the first condition, and at lag 4 in the second."""
    values, lag = random.normal(size=(300, 3)), (1, 4)[place]
    for time in range(lag, 300):
        values[time] += 0.5 * np.roll(values[time - lag], 1)
    return values


def test_time_scales_are_corrected_together_and_drawn(tmp_path):
    table, keys = long_table(turning, 10), {"rate": 200, "window": "0.5 s", "versions": "3.0"}
    results = run(tmp_path, table, True, lag=["5 ms", "20 ms", "35 ms"], **keys)
    tests = results.calibrated.query("measure == 'beyond_mixing'").set_index("lag")
    assert tests["verdict"].to_dict() == {1: "difference", 4: "difference", 7: "no evidence"}
    assert tests["highest"][[1, 4]].tolist() == ["a", "b"]
    assert tests["p_familywise"][7] > tests["p"][7]
    assert "The direction turns with the time scale" in str(results.answer)
    alone = finished(table, lag=4, **keys).samples
    pd.testing.assert_frame_equal(results.samples.query("lag == 4").reset_index(drop=True), alone)
    axes = results.figure("scales-all").axes[-1]
    assert [t.get_text() for t in axes.get_xticklabels()] == ["lag 5 ms", "lag 20 ms", "lag 35 ms"]
    differences = results.pairs.query("measure == 'beyond_mixing'")["difference"]
    assert axes.lines[0].get_ydata() == pytest.approx(differences)
    drawn = {path.stem for path in (results.folder / "figures").iterdir()}
    assert drawn == set(results.figure_names()) > {"series-windows-all"}


def test_downsampling_takes_means_within_epochs():
    values = np.random.default_rng(0).normal(size=(20, 3, 31))
    means = values[..., :30].reshape(20, 3, 10, 3).mean(axis=-1)
    assert phi3(values, downsample=3) == pytest.approx(phi3(means))
    assert phi3(values, downsample=3, rate=30, lag="0.2 s") == pytest.approx(phi3(means, lag=2))


def test_a_window_has_the_phi_that_it_has_alone(tmp_path):
    values = FEW[CHANNELS][:245]
    windows = series.phi(values, window=100, window_step=60, rate=10).windows
    assert windows[["start", "seconds"]].to_numpy().tolist() == [[0, 5], [60, 11], [120, 17]]
    assert windows["phi3"].tolist() == pytest.approx([phi3(values[s:][:100]) for s in (0, 60, 120)])
    in_study = finished(FEW, window=100, window_step=60, rate=10).windows
    pd.testing.assert_frame_equal(in_study.loc[:2, list(windows)], windows)
    values.to_csv(path := tmp_path / "a.csv", index=False)
    words = ["phi", str(path), "--window", "10 s", "--window-step", "60", "--rate", "10"]
    last_line = CliRunner().invoke(cli.build(), words).output.splitlines()[-1]
    assert list(map(float, last_line.split())) == pytest.approx(windows.iloc[-1].tolist(), 1e-5)


def test_windows_of_many_sets_are_their_mean():
    table = long_table(lambda random, _: confounds.plain(random, 24), 1)
    keys = {"nodes": 2, "subnetworks": "all", "controls": False, "window": confounds.POINTS}
    results = finished(table, **keys)  # of 276 sets, and so of two unequal tasks
    assert results.windows["phi3"].tolist() == pytest.approx(results.samples["phi3"].tolist())


@pytest.fixture(scope="module")
def moving():
    """Coupling follows motion, which is greater in `b`."""
    random, recordings = np.random.default_rng(1), []
    for subject in range(17):
        for place, condition in enumerate("ab"):
            motion = 0.15 + 0.15 * place + random.uniform(0, 0.25)
            values = pd.DataFrame(confounds.coupled(random, confounds.ring(motion, 3), 0.2))
            labels = {"subject": subject, "condition": condition, "site": "xy"[subject % 2]}
            recordings.append(values.add_prefix("c").assign(motion=motion, **labels))
    return pd.concat(recordings)


def test_an_unused_column_that_differs_is_pointed_out_and_can_be_adjusted_for(moving):
    unused = finished(moving, drop=["motion"])
    assert unused.answer.found and "The difference in 'motion' may explain it" in str(unused.answer)
    assert "There, autocorrelation is" in str(unused.answer)
    assert unused.answer.warnings == ["The conditions also differ in 'motion': see `covariates`."]
    given = finished(moving, covariates=["motion", "site"])
    assert given.answer.found is False and not given.answer.warnings
    assert "given 2 covariates" in str(given.answer) and "Freedman, D." in given.methods
    assert given.samples["motion"].tolist() == pytest.approx(moving["motion"].unique().tolist())
    before, after = (results.pairs.iloc[-1] for results in (unused, given))
    assert before["low"] > 0 and after["low"] < 0 < after["high"]


def test_a_covariate_that_is_constant_in_each_subject_changes_nothing(moving):
    keys = {"drop": ["motion"], "controls": False}
    assert finished(moving, covariates=["site"], **keys).pairs.equals(
        finished(moving, **keys).pairs
    )


def test_a_covariate_that_is_the_condition_leaves_nothing_to_test(moving):
    answer = finished(moving.assign(motion=moving["condition"]), covariates=["motion"]).answer
    assert answer.found is None and "the covariates leave nothing" in str(answer)


def test_a_column_of_ones_own_is_tested_once_under_the_same_shuffles(moving):
    keys = {"lag": [1, 2], "versions": "3.0", "drop": ["motion"], "controls": False}
    first = finished(moving, **keys).samples.query("lag == 1")[[*KEY, "phi3"]]
    table = moving.merge(first.rename(columns={"phi3": "mine"}).astype({"subject": int}))
    tests = finished(table, own_measures=["mine"], **keys).calibrated
    assert tests["measure"].tolist() == ["phi", "mine", "phi"]
    assert tests.loc[1, ["p", "statistic"]].tolist() == tests.loc[0, ["p", "statistic"]].tolist()


def test_the_shared_covariates(shared, tmp_path):
    files = shared.parent / "cases/covariates/files.csv"
    assert tomphi.check({"kind": "series", "series": files})["differing"] == ["mean_fd"]
    keys = {"kind": "series", "series": files, "covariates": ["Mean FD"]}
    planned = plan_run(keys, tmp_path / "run", 10)
    samples = planned.input(planned.manifest.data)["samples"]
    assert [s["columns"]["Mean FD"] for s in samples] == pd.read_csv(files)["mean_fd"].tolist()
    assert tomphi.check(keys)["differing"] == []
