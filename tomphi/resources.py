"""The files that ship with tomphi: container definitions, job scripts and example studies."""

from pathlib import Path


def resource(name: str) -> Path:
    """Find `containers/...`, `slurm/...` or `manifests/...` in a wheel or in a checkout."""
    package = Path(__file__).parent
    installed = package / "_files"
    return (installed if installed.is_dir() else package.parent) / name
