"""Profiles, scripts and estimates, which need no scheduler."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cluster.harness import FINEST, tomphi, write_study, write_toml
from tests.released.slurm import path_with_stand_ins
from tests.studies.series.test_study import study_of
from tomphi.cluster import api, cost, images, ledger
from tomphi.cluster.chain import share
from tomphi.cluster.profile import ModelStageProfile, read_profile
from tomphi.cluster.site import read_site
from tomphi.errors import InputError, RunError
from tomphi.resources import resource
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.planning import plan_run

pytestmark = [pytest.mark.xdist_group("slurm-images"), pytest.mark.usefixtures("no_slurm")]
DOCS = Path(__file__).parents[2] / "docs"
SHAPES = {  # layers, width, inner width, vocabulary, experts, billions of parameters
    "meta-llama/Llama-3.1-8B": (32, 4096, 14336, 128256, 1, 8.03),
    "meta-llama/Llama-3.1-70B": (80, 8192, 28672, 128256, 1, 70.6),
    "mistralai/Mistral-7B-v0.1": (32, 4096, 14336, 32000, 1, 7.24),
    "mistralai/Mixtral-8x7B-v0.1": (32, 4096, 14336, 32000, 8, 46.7),
}


def directives(run, stage):
    text = (run.folder / "slurm" / f"{stage}.sbatch").read_text()
    return set(re.findall(r"(?m)^#SBATCH (.*)", text))


def test_the_papers_grid_plans_without_torch(tmp_path):
    folder = shutil.copytree(resource("manifests/demo"), tmp_path / "paper")
    text = resource("manifests/paper/study.toml").read_text()
    text = text.replace('"strachan.xlsx"', '"responses.csv"\nstimuli = "stimuli.csv"')
    text = text.replace('augmented = "augmented.csv"', "")
    for name, (depth, width, inner, vocabulary, experts, _) in SHAPES.items():
        (folder / name).mkdir(parents=True)
        config = {"num_hidden_layers": depth, "hidden_size": width, "intermediate_size": inner}
        config |= {"vocab_size": vocabulary, "num_local_experts": experts, "hidden_act": "silu"}
        config |= {"num_attention_heads": width // 128, "num_key_value_heads": 8}
        (folder / name / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": 0}))
    (folder / "study.toml").write_text(text)
    profile = shutil.copy(resource("slurm/gpu.toml"), folder)
    code = "import sys; sys.modules.update(torch=None, transformers=None); import tomphi.cli as c"
    words = ["plan", folder / "study.toml", "--out", tmp_path / "run", "--profile", profile]
    said = subprocess.check_output([sys.executable, "-c", f"{code}; c.main()", *words], text=True)

    run = Run(tmp_path / "run")
    sizes = [model.parameters / 1e9 for model in run.manifest.models.values()]
    assert sizes == pytest.approx([shape[-1] for shape in SHAPES.values()], rel=0.005)
    assert re.search(r"extract: .* GPU-hours .* of disk\nphi: .* core-hours, .* of disk", said)
    assert run.manifest.models["Mixtral-8x7B"].weight_bytes == pytest.approx(27e9, rel=0.02)
    assert "Mixtral-8x7B: about 32.5 GB" in said
    lengths = sorted(shard.seconds for shard in run.manifest.stage("phi").shards)
    assert lengths[len(lengths) // 2] > 120
    asked = {"--gres=gpu:a100:2", "--partition=gpu", "--account=my-lab", "--mem=96G", "--time=120"}
    assert asked <= directives(run, "extract")
    assert {"--partition=cpu", "--mem=32G", "--time=240"} <= directives(run, "aggregate")
    script = (run.folder / "slurm" / "extract.sbatch").read_text()
    assert "module load apptainer" in script and "--nv" in script and "--device cuda" in script


def test_a_new_plan_keeps_the_profile_and_the_users_edits(study, tmp_path, caplog):
    profile = write_toml(tmp_path / "site.toml", {"qos": "long", "throttle": 2})
    run = api.plan(study, tmp_path / "run", profile, FINEST).run
    assert {"--qos=long", "--array=0-3%2"} <= directives(run, "phi")
    script = run.folder / "slurm" / "phi.sbatch"
    script.write_text(edited := script.read_text() + "# mine\n")
    api.plan(study, run.folder)
    assert not list(script.parent.glob("*.new"))

    write_toml(profile, {"qos": "short"})
    api.plan(study, run.folder)
    assert script.read_text() == edited and "has your edits" in caplog.text
    assert "--qos=short" in script.with_suffix(".sbatch.new").read_text()
    assert {"--qos=short", "--array=0-3"} <= directives(run, "extract")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[phi]\npartiton = 'cpu'", "unknown key 'phi.partiton' .did you mean 'partition'"),
        ("[phi]\ngpus = 1", "unknown key 'phi.gpus'"),
        ("time_min = '2:00:00'", "toml: time_min"),
        ("cpus = true", "must be a number"),
        ('account = "a\\nrm -r x"', "must be one word"),
        ("sbatch = ['-C a100']", "must be one long option"),
        ("sbatch = ['--output=x']", "sets --output itself"),
        ("image = '$NO_SUCH_VARIABLE/phi.sif'", r"\$NO_SUCH_VARIABLE is not set"),
    ],
)
def test_a_bad_profile_is_refused_before_anything_is_written(study, tmp_path, text, message):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        api.plan(study, tmp_path / "run", tmp_path / "site.toml")
    assert not (tmp_path / "run").exists()


def test_the_examples_are_profiles_and_the_docs_name_every_key(tmp_path):
    assert read_profile(resource("slurm/cpu.toml")).extract.cpus == 8
    page = (DOCS / "how-to/cluster.md").read_text() + (DOCS / "reference/settings.md").read_text()
    (tmp_path / "site.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", page)[1])
    assert read_profile(tmp_path / "site.toml").phi.image == str(tmp_path / "phi.sif")
    assert [key for key in ModelStageProfile.model_fields if f"`{key}`" not in page] == []


def test_a_run_that_moved_or_changed_must_be_planned_again(study, tiny_model, tmp_path):
    run = api.plan(study, tmp_path / "run").run
    with pytest.raises(RunError, match="there is no squeue here"):
        api.sbatch(run)
    assert "phi: 0 of 1 shards done" in tomphi("status", run.folder)
    with pytest.raises(InputError, match="was planned as"):
        api.sbatch(shutil.copytree(run.folder, tmp_path / "copy"))
    plan_run(write_study(tmp_path, tiny_model, seeds=[1]), run.folder, 300)
    with pytest.raises(InputError, match="has changed since"):
        api.sbatch(run)


def test_a_task_of_an_earlier_plan_does_no_other_work(study, tiny_model, tmp_path):
    run = api.plan(study, tmp_path / "run").run
    (batch,) = [name for name in ledger.batch_names(run) if name.startswith("phi")]
    api.plan(write_study(tmp_path, tiny_model, seeds=[1]), run.folder)
    said = tomphi("shard", run.folder, "phi", 0, "--batch", batch, code=1)
    assert "no longer in the plan" in said
    assert "has tasks 0 to 0" in tomphi("shard", run.folder, "phi", 1, "--batch", batch, code=2)


def test_stored_files_of_a_later_format_are_refused(study, tmp_path):
    run = api.plan(study, tmp_path / "run").run
    path = run.folder / "slurm" / "site.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        read_site(run)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=60), st.integers(1, 70))
def test_folding_keeps_each_shard_once_and_in_order(sizes, limit):
    tasks = [[Shard(f"{task}.{i}", []) for i in range(size)] for task, size in enumerate(sizes)]
    folded = cost.fold(tasks, limit)
    assert len(folded) == min(limit, len(tasks)) and all(folded)
    assert [one for task in folded for one in task] == [one.id for task in tasks for one in task]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 50), min_size=1, max_size=4), st.integers(0, 220))
def test_stages_share_a_submit_limit(wanted, room):
    taken = []
    for stage in range(len(wanted)):
        taken.append(share(wanted[stage:], room - sum(taken)))
    assert sum(taken) <= room and all(a <= b for a, b in zip(taken, wanted, strict=True))
    assert all(taken) == (room >= len(wanted))
    if room >= 50 * len(wanted):
        assert taken == wanted


@pytest.mark.parametrize(
    ("name", "extras"),
    [
        ("phi", ["pyphi"]),
        *((name, ["models", "quantize"]) for name in ("extract", "extract-cuda12.6")),
    ],
)
def test_the_images_pin_every_dependency(name, extras):
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    project = tomllib.loads(resource("pyproject.toml").read_text())["project"]
    lines = [line for extra in extras for line in project["optional-dependencies"][extra]]
    pins = dict(re.findall(r"(?m)^(\S+)==(\S+)", resource(f"containers/{name}.txt").read_text()))
    for needed in map(Requirement, project["dependencies"] + lines):
        if needed.name != "tomphi":
            assert pins[canonicalize_name(needed.name)] in needed.specifier


@pytest.mark.parametrize(
    ("flags", "types"),
    [
        ("sse4_2 popcnt avx avx2 bmi1 bmi2 f16c fma movbe", ["x86-64-v3", "x86-64-v2"]),
        ("sse4_2 popcnt avx bmi1 f16c fma4", ["x86-64-v2"]),
        ("fp asimd", ["generic"]),
    ],
)
def test_a_node_takes_only_kernels_that_it_can_run(tmp_path, flags, types):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    command = ["/bin/sh", resource("containers/cpus.sh"), tmp_path / "cpuinfo"]
    assert subprocess.check_output(command, env={}, text=True).split() == types


def test_the_sources_of_an_image_are_a_whole_project(tmp_path):
    said = tomphi("image", "phi", "--sources", tmp_path / "s", "--base", "docker://python:3.13")
    assert "BOOTSTRAP=docker --build-arg=BASE=python:3.13 phi.sif containers/phi.def" in said
    build = tomllib.loads((tmp_path / "s" / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    for name in ["tomphi/compile.py", *build["targets"]["wheel"]["force-include"]]:
        assert (tmp_path / "s" / name).exists()
    with pytest.raises(InputError, match="not an empty folder"):
        images.copy_sources(tmp_path / "s")
    with pytest.raises(InputError, match="there is no base"):
        images.build("phi", tmp_path / "phi.sif", "python:3.13", None)


def test_the_two_cuda_builds_differ_in_torch_alone(tmp_path):
    said = tomphi("image", "extract", "--cuda", "12.6", "--sources", tmp_path)
    name = re.search(r"--build-arg=PINS=(\S+)", said)[1]
    new, old = (
        set(re.findall(r"(?m)^\S+==\S+", (tmp_path / "containers" / one).read_text()))
        for one in ("extract.txt", name)
    )
    assert all(re.match("torch=|triton=|nvidia-|cuda-", pin) for pin in new ^ old)
    assert any(pin.startswith("nvidia-cuda-runtime-cu12==12.6.") for pin in old)
    assert "is for the extract image" in tomphi("image", "phi", "--cuda", "12.6", code=2)


def test_libraries_whose_internals_are_used_are_capped_at_the_tested_version():
    from importlib.metadata import version

    from packaging.requirements import Requirement
    from packaging.version import Version

    project = tomllib.loads(resource("pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = project["dependencies"] + extras["models"] + extras["quantize"]
    allowed = {one.name: one.specifier for one in map(Requirement, lines)}
    for name in ("numba", "llvmlite", "transformers", "bitsandbytes", "submitit", "loky"):
        tested = Version(version(name))
        assert tested in allowed[name] and f"{tested.major}.{tested.minor + 1}" not in allowed[name]
    assert "0.18" not in allowed["typer"]


def test_several_clusters_for_one_stage_are_refused(study, tmp_path):
    profile = write_toml(tmp_path / "site.toml", {"sbatch": ["--clusters=a,b"]})
    with pytest.raises(InputError, match="give each stage one"):
        api.plan(study, tmp_path / "run", profile)


def test_planning_again_asks_the_queue_only_once_something_was_submitted(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", path_with_stand_ins(tmp_path / "bin") + ":/usr/bin:/bin")
    (tmp_path / "bin/squeue").write_text('#!/bin/sh\n: > "$0.called"\n')
    for lag in (1, 2):
        run = api.plan(study_of(tmp_path, lag=lag), tmp_path / "run").run
    called = tmp_path / "bin/squeue.called"
    assert not called.exists()
    api.sbatch(run)
    called.unlink()
    api.plan(study_of(tmp_path, lag=3), run.folder)
    assert called.exists()
