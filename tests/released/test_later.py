"""Runs that 521a5b5 stored open whole and go on, and what its docs showed is still there."""

import inspect
import io
import json
import lzma
import re
import shlex
from dataclasses import replace
from pkgutil import resolve_name

import pandas as pd
import pytest
import typer

import tomphi
from tests.docs.pages import blocks, sections
from tests.models.tiny import edit_config, save
from tests.released.remake import LATER_ARCHIVE
from tests.released.test_runs import NO_CHANCE, TOO_FEW, contents
from tests.released.unpacked import (
    agreeing,
    assert_same_tables,
    compute,
    later_docs,
    shards,
    tables,
    unpack_later,
)
from tests.runs.small import fresh
from tomphi import cli
from tomphi.errors import InputError
from tomphi.models.catalog import stored_at
from tomphi.registry import KINDS
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run

pytestmark = pytest.mark.xdist_group("released")
WRONG = {"twins": "the same text", "unnamed": "misread"}
COMMANDS = typer.main.get_command(cli.build()).commands
REFERENCE = {
    t.strip("`"): text for t, text in sections(later_docs()["reference.md"], "###").items()
}


# Both studies now word their verdicts and ties alike.
REWORDED = TOO_FEW | {
    'Under IIT 3.0, method = "pooled" does .*': 'The default method, "ensemble", does better.',
    r"criteria of the paper\.\nMet, among .*": f"criteria of Li (2025).\n{NO_CHANCE}",
    r"of a sample's tokens; (.*) Mean": r"of the time; \1 Its mean",
    r"of the time\. Mean": "of the time; in such a state the network is not one whole, and Φ sums "
    "its structure all the same. Its mean",
    "(differs .*) in 3 of 4 cases.": r"\1 in 2 of 2 cases.\nExcess Φ \1 in 1 of 2 cases.",
    r"19 shuffles, (.*)= 0.05\)(.*) in 4\.": r"19 shuffles of the conditions, \1= 0.050)\2 in 4, "
    "where chance alone gives about 0.2.",
    " with several of them": "",
    "these subjects alone": "no other subjects",
    "Too few recordings to tell: .* takes 20.": "Not tested: too few shuffles are distinct. It "
    "takes 19 to reach p ≤ 0.05.\nToo few shuffles are distinct in 2 cases: the labels can be "
    "dealt in as few as 1 way, so shuffles repeat, and a p under 1.00 is luck.",
}
WIDE_RANGES = {"series": "2 of 16", "unnamed": "0 of 2"}


@pytest.fixture
def later(old):
    return unpack_later(old)


def test_the_archive_is_of_format_2_and_names_no_folder_of_its_maker(later):
    assert (later / "phi/manifest.json").read_text().startswith('{"format_version": 2')
    assert not re.search(rb"/(work|root|home|Users)/", lzma.decompress(LATER_ARCHIVE.read_bytes()))


@pytest.mark.parametrize("name", ["phi", "people", "series", *WRONG])
def test_results_open_whole_and_only_the_wrong_ones_are_outdated(later, name):
    run = later / name
    before, results = contents(run), tomphi.load_results(run)
    assert tomphi.status(run).results == ("outdated" if name in WRONG else "current")
    assert [WRONG.get(name) in notice for notice in results.notices] == [True] * (name in WRONG)
    said = "\n".join(json.loads((later / "findings.json").read_text())[name])
    for pattern, new in REWORDED.items():
        said = re.sub(pattern, new, said)
    if name in WIDE_RANGES:
        said = f"{said[:-1]}; they span over 10% of Φ in {WIDE_RANGES[name]} samples."
    assert results.sentences() == said.split("\n")
    for table, wanted in tables(run).items():
        found = pd.read_csv(io.StringIO(results.tables[table].to_csv(index=False)))
        assert agreeing(found, wanted).all()
    assert contents(run) == before
    page = tomphi.report(run).read_text()
    assert (
        "trials-5f8a" not in page
        and "tomphi-0b66371" not in page
        and str(later) not in page
        and ("OUTDATED" in page) == (name in WRONG)
    )


@pytest.mark.parametrize("source", ["{}", "{}.toml"])
@pytest.mark.parametrize("name", ["phi", "people", "series"])
def test_planned_again_a_run_keeps_every_shard_and_gives_its_tables(later, name, source):
    run, wanted, kept = later / name, tables(later / name), shards(later / name)
    assert compute(plan_run(later / source.format(name), run, 0.004)) == []
    tomphi.aggregate(run, with_report=False)
    tomphi.prune(run)
    assert shards(run) == kept and tomphi.status(run).results == "current"
    assert_same_tables(tables(run), wanted)


@pytest.mark.parametrize("source", ["half", "series.toml"])
def test_a_series_run_is_finished_from_either_layout_of_its_inputs(later, source):
    assert compute(plan_run(later / source, later / "half", 0.004)) == ["phi"]
    tomphi.aggregate(later / "half", with_report=False)
    assert_same_tables(tables(later / "half"), tables(later / "series"))


def test_a_series_run_has_no_controls_and_finds_nothing_until_it_asks_for_them(later):
    run, study = later / "series", later / "series.toml"
    answer, raw = tomphi.load_results(run).answer, tables(run)["samples"]["phi3"]
    assert answer.found is None and answer.text.startswith("Raw Φ (integrated information) differs")
    assert "controls = true" in answer.warnings[0]
    study.write_text(f"{study.read_text()}controls = true\n")
    assert compute(plan_run(study, run, 10)) == ["phi"]
    results = tomphi.aggregate(run, with_report=False)
    assert results.answer.found is not None and results.study.components
    assert results.samples["phi3"].to_numpy() == pytest.approx(raw.to_numpy())


def test_probes_that_met_twins_are_redone_and_phi_stays(later):
    run, before = later / "twins", tables(later / "twins")
    assert compute(plan_run(run, run, 10)) == ["phi"]
    tomphi.aggregate(run, with_report=False)
    assert tomphi.status(run).results == "current"
    assert agreeing(tables(run)["samples"], before["samples"]).mean() > 0.9  # on another CPU
    assert not agreeing(tables(run)["signal"], before["signal"]).all()


def test_an_accuracy_of_minus_one_that_0b66371_counted_outdates_its_run(later):
    run = later / "minus/run"
    assert tomphi.status(run).results == "outdated" and "misread" in str(tomphi.status(run))
    plan_run(run, run, 10)
    assert "OUTDATED" in tomphi.aggregate(run, with_report=False).methods
    (later / "minus/trials.csv").unlink()
    assert tomphi.status(run).results == "outdated"


def test_every_command_of_its_docs_is_still_taken():
    code = "".join(one.code for text in later_docs().values() for one in blocks(text, "sh"))
    lines = re.findall(r"(?m)^tomphi ([^&\n]*)", code.replace("\\\n", ""))
    assert len(lines) > 50
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        COMMANDS[name].make_context(name, words)
    for title, text in REFERENCE.items():
        if title.startswith("tomphi "):
            taken = {
                o for p in COMMANDS[title.split()[1]].params for o in p.opts + p.secondary_opts
            }
            assert set(re.findall(r"--\w[\w-]*", title + text)) <= taken, title


@pytest.mark.parametrize("path", ["", ".iit", ".series", ".cluster.api"])
def test_every_function_of_its_reference_takes_the_same_calls(path):
    listed = re.findall(r"(?m)^\| `(\w+)\((.*?)\)` \|", REFERENCE[f"tomphi{path}"])
    assert listed
    for name, parameters in listed:
        then = inspect.signature(eval(f"lambda {parameters}: 0")).parameters
        now = inspect.signature(resolve_name(f"tomphi{path}:{name}")).parameters
        by_position = [key for key, one in now.items() if one.kind != one.KEYWORD_ONLY]
        assert by_position[: len(then)] == list(then)[: len(by_position)]
        for key, one in now.items():
            default = tuple(one.default) if isinstance(one.default, list) else one.default
            assert default == then[key].default if key in then else default is not one.empty
        assert then.keys() <= now.keys()


def test_every_key_that_its_runs_stored_is_still_one(later):
    stored = [json.loads(path.read_text()) for path in later.glob("*/manifest.json")]
    assert {manifest["kind"] for manifest in stored} == set(KINDS)
    for manifest in stored:
        assert manifest["study"].keys() <= study_of(manifest["kind"]).settings.model_fields.keys()


@pytest.mark.parametrize(("name", "stage"), [("phi", "extract"), ("people", "score")])
def test_a_run_whose_model_lost_its_scales_is_outdated(later, name, stage):
    for model in Run(later / name).manifest.models.values():
        edit_config(stored_at(model), quantization_config={"quant_method": "modelopt"})
    assert tomphi.status(later / name).results == "outdated"
    notice = tomphi.load_results(later / name).notices[0]
    assert f"the {stage} stage was corrected" in notice and "without their scales" in notice
    with pytest.raises(InputError, match="quantised by modelopt"):
        plan_run(later / f"{name}.toml", later / name, 10)


def test_a_trend_over_wrong_sizes_is_outdated_and_is_fitted_again(tiny_model, tmp_path):
    models = []
    for width in (128, 2048, 8192):
        (parent := tmp_path / str(width)).mkdir()
        folder = save("gemma", tiny_model, parent, intermediate_size=width, head_dim=16)
        models.append(str(folder.rename(parent / f"gemma-{width}")))
    study = fresh(tmp_path / "study", tiny_model)
    keys = {"models": models, "layers": [2], "spans": ["entire"], "permutations": 0}
    study.compute(**keys)
    wanted, run = study.text("comparisons"), Run(study.out)
    run.save(right := replace(run.manifest, read_in_format=2))
    assert tomphi.status(study.out).results == "current"
    low = {n: replace(m, parameters=m.parameters - 10**5) for n, m in right.models.items()}
    run.save(replace(right, models=low))
    tomphi.aggregate(study.out, with_report=False)
    assert tomphi.status(study.out).results == "outdated" and study.text("comparisons") != wanted
    assert study.compute(**keys) == {}
    assert tomphi.status(study.out).results == "current" and study.text("comparisons") == wanted
