"""Figures for a journal, and the methods paragraph, for every kind of study."""

import re
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import tomphi
from tests.reporting.conftest import ABOUT
from tests.studies.mindreading.test_runs import command
from tests.studies.series import test_study as series
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.finish import load_tables
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run

pytestmark = pytest.mark.xdist_group("pages")


def texts(figure):
    figure.draw_without_rendering()
    return [one for one in figure.findobj(Text) if one.get_visible() and one.get_text()]


def test_every_figure_of_a_report_can_be_had_at_a_columns_width(results, caplog):
    names = results.figure_names()
    assert sorted(names) == sorted(path.stem for path in results.folder.glob("figures/*.svg"))
    for name in {name.rpartition("-")[2] + name[:8]: name for name in names}.values():
        figure = results.figure(name, width="single")
        assert isinstance(figure, Figure) and figure.get_figwidth() == pytest.approx(85 / 25.4)
        assert min(one.get_fontsize() for one in texts(figure)) >= 5, name
        box = figure.get_tightbbox()
        assert box.x0 >= -0.01 and box.x1 <= figure.get_figwidth() + 0.01, name
    assert not caplog.messages


def test_each_format_has_the_width_that_was_asked_for(results, tmp_path):
    name = results.figure_names()[0]
    for kind in ("pdf", "svg", "png"):
        said = command(
            "figure", results.folder, name, "--format", kind, "--width", 127, "--out", tmp_path
        )
        assert said.strip() == str(tmp_path / f"{name}.{kind}")
    pdf = (tmp_path / f"{name}.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 360 ", pdf) and b"/Type3" not in pdf
    assert 'width="360pt"' in (tmp_path / f"{name}.svg").read_text("utf-8")
    assert Image.open(tmp_path / f"{name}.png").width == 5 * 600
    assert command("figure", results.folder).split() == results.figure_names()


def test_one_cases_figure_is_named_for_it_and_holds_its_samples_alone(phi, tmp_path):
    number = phi.criteria.query("layer == 3 and task == 'False belief' and version == '4.0'").index[
        0
    ]
    path = phi.save_figure("violins", tmp_path, case=number)
    assert re.fullmatch(
        rf"phi-case_{number}-.*tiny-layer_3-entire-standardized-temporal-false_belief-2_scores-"
        r"iit_4.0-violins\.pdf",
        path.name,
    )
    own = phi.samples.query("layer == 3 and task == 'False belief' and valid")
    (axes,) = phi.figure("violins", number).axes
    medians = [one[0, 1] for one in axes.collections[-1].get_segments()[2::3]]
    assert medians == pytest.approx(own.groupby("score")["phi4"].median().tolist())
    (axes,) = phi.figure("null", number).axes
    assert axes.lines[0].get_xdata()[0] == phi.calibrated["effect"][number]
    assert sum(bar.get_height() for bar in axes.patches) == 19


def test_labels_replace_legends_axes_and_ticks(phi, recordings):
    labels = {"score 0": "wrong $a$", "mean Φ": "Phi", "1": "early"}
    shown = {one.get_text() for one in texts(phi.figure("violins", 0, labels=labels))}
    assert shown >= set(labels.values()) and not shown & set(labels)
    plain, named = (recordings.figure("all", labels=own) for own in ({}, {"awake": "Wake"}))
    for before, after in zip(plain.axes, named.axes, strict=True):
        ticks = [one.get_text().replace("awake", "Wake") for one in before.get_xticklabels()]
        assert [one.get_text() for one in after.get_xticklabels()] == ticks and "Wake" in ticks
        assert np.allclose(before.get_xlim(), after.get_xlim())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "violin"}, "no figure 'violin'; the names end in 'violins'"),
        ({"name": "violins"}, "figures end in 'violins'; give a whole name"),
        ({"case": -1}, "numbered 0 to"),
        ({"width": "wide"}, "single, double, or"),
        ({"width": 3.5}, "millimetres"),
        ({"labels": {"Phi": "x"}}, "no label 'Phi'; it has .*'As it is'"),
        ({"out": "a.jpg"}, "must end in .pdf, .svg or .png"),
        ({"out": "a.png", "format": "pdf"}, "must end in .pdf"),
    ],
)
def test_a_wrong_request_names_its_cause(phi, tmp_path, monkeypatch, keys, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        phi.save_figure(**{"name": "ladder"} | keys)
    assert not list(tmp_path.iterdir())


def test_a_figure_that_will_not_print_well_is_pointed_out(phi, tmp_path, caplog):
    phi.save_figure("ladder", tmp_path, labels={"As it is": "そのまま"})
    assert "the font lacks some letters" in caplog.text
    phi.figure("ladder", width=50, labels={"found": "found " * 20})
    assert "too full for its width" in caplog.text


def edited(results, **changes):
    return tomphi.Results(study_of("phi"), replace(load_tables(Run(results.folder)), **changes))


def test_the_methods_have_the_runs_own_counts_and_cite_what_they_use(phi, mindreading, recordings):
    valid, (model,) = phi.samples["valid"], phi.provenance["models"].values()
    wanted = {
        phi: [
            "240 responses to 8 stimuli",
            f"layers 1 and 3 of tiny (files with the digest {model['revision'][7:19]}, float32)",
            "each of 4 seeds",
            "2 principal components",
            f"{valid.sum()} of {len(valid)} samples",
            f"{len(phi.criteria)} cases",
            "19 permutations",
        ],
        mindreading: [
            "112 questions with 2 options about 4 stories",
            "Of 6 participants",
            "glmm 0.",
        ],
        recordings: [
            "12 recordings of 3 subjects in 4 conditions",
            "244 transitions",
            "99 permutations",
        ],
    }
    cited = [["Albantakis", "Li", "Oizumi"], ["Jones"], ["Albantakis", "Oizumi"]]
    for (results, parts), authors in zip(wanted.items(), cited, strict=True):
        paragraph, references = results.methods.split("\n\n")
        assert [
            p for p in [ABOUT, *parts, f"tomphi {tomphi.__version__}"] if p not in paragraph
        ] == []
        assert [line.split(",")[0] for line in references.splitlines()] == authors
        assert command("methods", results.folder) == results.methods + "\n"
    assert edited(phi, missing="phi 3").methods.startswith("PARTIAL RESULT")


@pytest.mark.parametrize(
    "change",
    [
        {"method": "pooled"},
        {"system": "complex"},
        {"threshold": "median"},
        {"signs": "flipped"},
        {"draws": "fresh"},
        {"length": "matched"},
        {"markov_df": "full"},
        {"unvisited": "exclude"},
        {"min_tokens": 20},
        {"shuffle": "participants"},
        {"surrogates": 2},
        {"span_weights": [1, 0, 0]},
        {"baselines": ["random_weights"]},
    ],
    ids=str,
)
def test_a_setting_that_changes_the_method_changes_the_paragraph(phi, change):
    provenance = phi.provenance | {"study": phi.provenance["study"] | change}
    assert edited(phi, provenance=provenance).methods != phi.methods


def test_the_demo_says_that_it_is_model_written():
    assert "model-written" in tomphi.load_study(resource("manifests/demo/study.toml")).about


def test_the_methods_name_the_versions_that_computed_and_not_those_that_planned(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("tomphi.runs.planning.package_versions", lambda: {"numba": "0.0.1"})
    said = series.run(tmp_path, permutations=0).methods
    assert f"numba {version('numba')}" in said and "0.0.1" not in said
