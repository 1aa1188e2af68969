"""Build the Apptainer images from the tomphi that is running, installed or checked out."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import tomphi
from tomphi.errors import InputError, RunError
from tomphi.resources import resource

SOURCES = ["pyproject.toml", "README.md", "LICENSE", "constraints.txt"]
FOLDERS = ["containers", "manifests", "slurm"]


def copy_sources(folder: Path) -> None:
    """Lay out all that the definitions copy into an image, as in a checkout."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    ignore = shutil.ignore_patterns("__pycache__", "_files", "*.sif", ".*")
    try:
        shutil.copytree(Path(tomphi.__file__).parent, folder / "tomphi", ignore=ignore)
        for name in FOLDERS:
            shutil.copytree(resource(name), folder / name, ignore=ignore)
        for name in SOURCES:
            shutil.copyfile(resource(name), folder / name)
    except OSError as error:
        raise RunError(f"cannot copy the sources to {folder}: {error}") from error


def build_command(name: str, out: Path, base: str | None, options: list[str] | None) -> list[str]:
    """The command that builds an image, from the folder of the sources."""
    arguments = []
    if base and "://" in base:
        bootstrap, _, source = base.partition("://")
        arguments = [f"BOOTSTRAP={bootstrap}", f"BASE={source}"]
    elif base:
        if not Path(base).exists():
            raise InputError(f"there is no base {base}; write a registry image as docker://{base}")
        arguments = ["BOOTSTRAP=localimage", f"BASE={Path(base).resolve()}"]
    flags = [f"--build-arg={argument}" for argument in arguments]
    return ["apptainer", "build", *flags, *(options or []), str(out), f"containers/{name}.def"]


def build(name: str, out: Path, base: str | None, options: list[str] | None) -> None:
    """Build an image, which ends with its self-test."""
    if out.exists():
        raise InputError(
            f"{out} exists, and jobs may be using it; remove it or choose another --out"
        )
    if not out.absolute().parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    command = build_command(name, out.absolute(), base, options)
    if shutil.which(command[0]) is None:
        raise RunError("there is no apptainer here; on many clusters, `module load apptainer`")
    with tempfile.TemporaryDirectory(prefix="tomphi-image-") as folder:
        copy_sources(Path(folder))
        if subprocess.run(command, cwd=folder).returncode:
            raise RunError(f"apptainer could not build {out}; its messages are above")
