"""What every settings file shares: typed keys, no unknown ones, paths relative to the file."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, WrapValidator

from tomphi.tables.encoding import check_encoding
from tomphi.tables.frames import ArraysPath, FramePath, arrays_path


def beside_file(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the folder of the file being read, else the working folder."""
    return beside(path, (info.context or {}).get("folder") or Path.cwd())


def beside(path: Path, folder: Path) -> Path:
    found = folder / path.expanduser()
    if not found.exists():  # a file written on Windows
        with_slashes = folder / str(path).replace("\\", "/")
        found = with_slashes if with_slashes.exists() else found
    return found.resolve()


def _table(value: Any, as_path: Callable[[Any], Path], info: ValidationInfo) -> Path:
    if isinstance(value, FramePath):
        return value
    if not isinstance(value, str | Path):
        raise ValueError(f"must be a path or, from Python, a DataFrame; not {value!r:.60}")
    return beside_file(as_path(value), info)


StudyPath = Annotated[Path, WrapValidator(_table)]
"""Where a table is. What `tomphi.tables` reads from it may be a DataFrame."""


def _arrays(value: Any, as_path: Callable[[Any], Path], info: ValidationInfo) -> Path:
    if isinstance(value, ArraysPath):
        return value
    if isinstance(value, FramePath):
        return arrays_path(value.frame, str(info.field_name))
    if isinstance(value, str | Path):
        return beside_file(as_path(value), info)
    return arrays_path(value, str(info.field_name))


ArraysFile = Annotated[Path, WrapValidator(_arrays)]
"""Where arrays are. What `tomphi.tables.tensors` reads from it may be in memory."""


def _known_encoding(name: str) -> str:
    check_encoding(name)
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
"""Of those of a study's text files that are not UTF-8."""


About = Annotated[str, Field(max_length=2000)]
"""Where a study's data come from, for the top of its report and for its methods."""


class Settings(BaseModel):
    """A table of a settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def from_stored(cls, keys: dict[str, Any], file: Path) -> Self:
        """The settings that a run keeps in this file."""
        # Against the working folder, a model's name on the hub could turn into a path.
        return cls.model_validate(keys, context={"folder": file})
