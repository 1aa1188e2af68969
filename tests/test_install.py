"""An installed tomphi needs no checkout."""

import os
import subprocess
import sys
import tomllib
import zipfile

import pandas as pd
import pytest
from packaging.requirements import Requirement

import tomphi
from tests.conftest import ROOT
from tomphi.errors import InputError

pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def python(site, *arguments):
    # The checkout's compiled kernels are found by their sources' hashes, which the wheel shares.
    cache = site.parent / "kernels"
    if not cache.exists():
        cache.mkdir()
        for kernel in ROOT.glob("tomphi/**/*.kernel"):
            (cache / kernel.name).symlink_to(kernel)
    environment = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=site.parent, env=environment, capture_output=True, text=True)


def test_the_wheel_carries_every_file_of_the_package_and_the_examples(site):
    assert str(site) in python(site, "-c", "import tomphi; print(tomphi.__file__)").stdout
    assert python(site, "-m", "tomphi", "examples", "copied").returncode == 0
    for folder, copy in [("tomphi", site)] + [
        (name, site.parent / "copied") for name in ("manifests", "slurm", "containers")
    ]:
        files = [p for p in (ROOT / folder).rglob("*") if p.suffix and "__pycache__" not in p.parts]
        assert files
        assert [p for p in files if not (copy / p.relative_to(ROOT)).exists()] == []
    again = python(site, "-m", "tomphi", "examples", "copied")
    assert (again.returncode, "exists already" in again.stderr) == (2, True)


def test_the_wheel_runs_the_demo_on_a_cut_down_grid(site):
    study = site / "tomphi/_files/manifests/demo/study.toml"
    study.write_text(study.read_text() + 'tasks = ["False belief"]\nnodes = 3\nsubnetworks = 4\n')
    result = python(site, "-m", "tomphi", "demo")
    assert result.returncode == 0, result.stderr
    answer, report = result.stdout.splitlines()
    assert "Φ differs with the score" in answer and report == "Report: out/demo/report.html"
    samples = pd.read_csv(site.parent / "out/demo/samples.csv")
    assert set(samples.loc[samples["valid"], "layer"]) == {0, 10}
    assert tomphi.load_study(study.with_name("paper.toml")).method == "paper"
    assert (site.parent / "out/demo/report.html").stat().st_size > 100_000


def test_help_and_status_load_no_heavy_library(site):
    script = (
        "import sys; from tomphi import cli; cli.build(); import tomphi.cluster.task; "
        "print({'torch', 'numpy', 'numba', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert python(site, "-c", script).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("system", "machine", "has_a_wheel"),
    [
        ("linux", "x86_64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("linux", "aarch64", False),
        ("linux", "ppc64le", False),
        ("darwin", "x86_64", False),
    ],
)
def test_glmm_is_capped_and_is_asked_for_only_where_it_has_a_wheel(system, machine, has_a_wheel):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (glmm,) = (one for one in map(Requirement, project["dependencies"]) if one.name == "glmm")
    assert "0.6.2" in glmm.specifier and "0.7.0" not in glmm.specifier
    assert (
        glmm.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == has_a_wheel
    )


def test_without_glmm_a_study_that_needs_it_stops_before_it_scores(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "glmm", None)
    with pytest.raises(InputError, match=r"need glmm.*\[mixed\] extra"):
        tomphi.run(ROOT / "manifests/mindreading/study.toml", tmp_path / "run", progress=False)
    assert not list(tmp_path.rglob("*.h5"))
