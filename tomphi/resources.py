"""The files that ship with tomphi: container definitions, job scripts and example studies."""

from pathlib import Path

from tomphi.errors import InputError, RunError

PACKAGE = Path(__file__).parent


def resource(name: str) -> Path:
    """Find `containers/...`, `slurm/...` or `manifests/...` in a wheel or in a checkout."""
    installed = PACKAGE / "_files"
    return (installed if installed.is_dir() else PACKAGE.parent) / name


def copy_examples(folder: Path) -> list[Path]:
    """Copy all three folders into `folder`. Nothing that is there already is replaced."""
    targets = [folder / name for name in ("manifests", "slurm", "containers")]
    for target in targets:
        if target.exists():
            raise InputError(f"{target} exists already; choose another folder")
    try:
        for target in targets:
            for source in resource(target.name).rglob("*"):
                if source.is_file() and source.suffix not in (".pyc", ".sif"):
                    copy = target / source.relative_to(resource(target.name))
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(source.read_bytes())
    except OSError as error:
        raise RunError(f"{folder}: cannot write there: {error.strerror}") from error
    return targets
