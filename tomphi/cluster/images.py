"""Build the Apptainer images from the tomphi that is running, installed or checked out."""

import logging
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tomphi.errors import InputError, RunError
from tomphi.resources import PACKAGE, resource

SOURCES = ["pyproject.toml", "README.md", "LICENSE", "constraints.txt"]
FOLDERS = ["containers", "manifests", "slurm"]
CUDA_PINS = {"13.0": "extract.txt", "12.6": "extract-cuda12.6.txt"}
BUILD_GB = {"extract": 15, "phi": 3}  # in the temporary folder
log = logging.getLogger("tomphi")


def copy_sources(folder: Path) -> None:
    """Lay out all that the definitions copy into an image, as in a checkout."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    ignore = shutil.ignore_patterns("__pycache__", "_files", "*.sif", ".*")
    try:
        shutil.copytree(PACKAGE, folder / "tomphi", ignore=ignore)
        for name in FOLDERS:
            shutil.copytree(resource(name), folder / name, ignore=ignore)
        for name in SOURCES:
            shutil.copyfile(resource(name), folder / name)
    except OSError as error:
        raise RunError(f"cannot copy the sources to {folder}: {error}") from error


def build_command(
    name: str, out: Path, base: str | None, options: list[str] | None, cuda: str | None = None
) -> list[str]:
    """The command that builds an image, from the folder of the sources."""
    arguments = []
    if base and "://" in base:
        bootstrap, _, source = base.partition("://")
        arguments = [f"BOOTSTRAP={bootstrap}", f"BASE={source}"]
    elif base:
        if not Path(base).exists():
            raise InputError(f"there is no base {base}; write a registry image as docker://{base}")
        arguments = ["BOOTSTRAP=localimage", f"BASE={Path(base).resolve()}"]
    if cuda and (name != "extract" or cuda not in CUDA_PINS):
        raise InputError(f"--cuda is for the extract image, and takes {' or '.join(CUDA_PINS)}")
    arguments += [f"PINS={CUDA_PINS[cuda]}"] if cuda else []
    flags = [f"--build-arg={argument}" for argument in arguments]
    return ["apptainer", "build", *flags, *(options or []), str(out), f"containers/{name}.def"]


def build(
    name: str, out: Path, base: str | None, options: list[str] | None, cuda: str | None = None
) -> None:
    """Build an image, which ends with its self-test."""
    if out.exists():
        raise InputError(
            f"{out} exists, and jobs may be using it; remove it or choose another --out"
        )
    if not out.absolute().parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    _, *arguments = build_command(name, out.absolute(), base, options, cuda)
    if not (program := shutil.which("apptainer") or shutil.which("singularity")):
        raise RunError("there is no apptainer here; on many clusters, `module load apptainer`")
    variable = f"{Path(program).name.upper()}_TMPDIR"
    scratch = os.environ.get(variable) or tempfile.gettempdir()
    if Path(scratch).is_dir() and (free := shutil.disk_usage(scratch).free / 1e9) < BUILD_GB[name]:
        log.warning(
            f"Warning: the build may take {BUILD_GB[name]} GB in {scratch}, which has "
            f"{free:.1f}; set {variable} to a folder on a larger local disk"
        )
    # A build has no --nv, so its self-test must not be told of a GPU.
    environment = {key: value for key, value in os.environ.items() if "CUDA_VISIBLE" not in key}
    with tempfile.TemporaryDirectory(prefix="tomphi-image-") as folder:
        copy_sources(Path(folder))
        if subprocess.run([program, *arguments], cwd=folder, env=environment).returncode:
            raise RunError(
                f"apptainer could not build {out}; its messages are above, and "
                "docs/how-to/cluster.md has the usual causes"
            )
