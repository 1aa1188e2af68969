"""Figures for a journal, for every kind of study."""

import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import tomphi
from tests.studies.mindreading.test_runs import command
from tests.studies.series import test_study as series
from tomphi.errors import InputError
from tomphi.runs.finish import load_tables
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.stats.formats import p_value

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


def test_labels_that_overlap_are_pointed_out(recordings, caplog):
    recordings.figure("effect", width="single", labels={"mild": "mildly sedated, and more"})
    assert "has labels that overlap" in caplog.text and "mildly sedated" in caplog.text


def test_a_network_in_any_script_names_its_figure(tmp_path):
    networks = {"视觉": series.CHANNELS[:2], "слух": series.CHANNELS[2:], "?": series.CHANNELS[1:3]}
    study = {"kind": "series", "series": series.FEW, "networks": networks, "permutations": 0}
    results = tomphi.run(study | {"controls": False}, tmp_path, workers=1, progress=False)
    files = {path.name for path in results.folder.glob("figures/*")}
    assert files >= {"series-视觉.svg", "series-слух.svg", "series-unnamed.svg"}


def test_a_figure_rounds_its_p_as_the_tables_do(recordings):
    """0.365 is 0.36499… as a float."""
    tables = load_tables(Run(recordings.folder))
    tests = tables.calibrated.assign(p=0.365, p_familywise=0.365)
    results = tomphi.Results(study_of("series"), replace(tables, calibrated=tests))
    shown = " ".join(
        one.get_text() for name in ("all", "effect") for one in texts(results.figure(name))
    )
    assert set(re.findall(r"p [=<]? ?([\d.]*\d)", shown)) == {p_value(0.365)} == {"0.37"}
