"""How a study file names its language models."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from tomphi.settings.base import Settings, beside_file


def listed(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


class SettledName(str):
    """The name of a model that was loaded before. A folder of that name does not take its place."""


class ModelSpec(Settings):
    """A Hugging Face decoder, by its name on the hub or its folder."""

    name: str = Field(min_length=1)
    """Its name on the hub, or its folder."""
    label: str = Field(min_length=1)
    """What the tables call it; by default its name, or the last part of an absolute path."""
    revision: str | None = None
    """A branch, tag or commit; by default the main branch when the run was first planned."""
    quantization: Literal["4bit", "8bit"] | None = None
    """Rounds its weights, with the `quantize` extra."""
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    """The type of its numbers."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any, info: ValidationInfo) -> Any:
        table = {"name": value} if isinstance(value, str) else value
        if not isinstance(table, dict):
            return table
        name = table.get("name")
        if not isinstance(name, str) or not name.strip():
            return {"label": "unnamed", **table}
        name, settled = name.strip(), isinstance(name, SettledName)
        folder = beside_file(Path(name), info)
        is_folder = (folder.is_dir() and not settled) or name.startswith((".", "/", "~"))
        label = folder.name if name.startswith(("/", "~", "..")) else name  # reports show it
        return {"label": label or name, **table, "name": str(folder) if is_folder else name}


NO_MODEL, RANDOM_WEIGHTS, SHUFFLED_WORDS = "no_model", "random_weights", "shuffled_words"
WRONG_STORY = "wrong_story"
STORY, RESPONSE = "{story}", "{response}"  # the places in a prompt


class Baseline(ModelSpec):
    """A model with something taken away. A study derives it, and no file names it."""

    baseline: str
    baseline_seed: int


def _distinct_labels(models: list[ModelSpec]) -> list[ModelSpec]:
    for label, count in Counter(model.label for model in models).items():
        if count > 1:
            raise ValueError(f"{label!r} is listed {count} times; give each its own `label`")
    return models


Models = Annotated[
    list[ModelSpec],
    BeforeValidator(listed),
    Field(min_length=1, max_length=100),
    AfterValidator(_distinct_labels),
]
