"""The site profile: what each stage asks of the cluster."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from tomphi.cluster.site import AGGREGATE, Request
from tomphi.runs.manifest import Manifest
from tomphi.settings.base import Settings
from tomphi.settings.models import listed
from tomphi.settings.toml import read_settings

OWN_OPTIONS = {"array", "chdir", "dependency", "error", "job-name", "output", "signal", "wait"}


def _expanded(text: str) -> str:
    for name in re.findall(r"\$\{?(\w+)", text):
        if name not in os.environ:
            raise ValueError(f"${name} is not set")
    return os.path.expandvars(os.path.expanduser(text.strip()))


def _path(text: str, info: ValidationInfo) -> str:
    """Absolute, but with links left alone: a virtual environment's Python is one."""
    return os.path.abspath(os.path.join((info.context or {}).get("folder", ""), _expanded(text)))


def _program(text: str, info: ValidationInfo) -> str:
    return _path(text, info) if "/" in _expanded(text) else _expanded(text)


def _bind(text: str, info: ValidationInfo) -> str:
    source, colon, rest = text.partition(":")
    return _path(source, info) + colon + rest


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:+@/-]+", text.strip()):
        raise ValueError(f"{text!r} must be one word, of letters, digits and . , : + @ / -")
    return text.strip()


def _option(text: str) -> str:
    found = re.fullmatch(r"--([a-z][a-z-]*)(?:[= ](.+))?", text.strip())
    if not found:
        raise ValueError(f'{text!r} must be one long option, such as "--constraint=a100"')
    if found[1] in OWN_OPTIONS:
        raise ValueError(f"tomphi sets --{found[1]} itself")
    if found[2] is None:
        return f"--{found[1]}"
    value = re.sub(r"""^(["'])(.*)\1$""", r"\2", found[2].strip())
    return f"--{found[1]}={value}"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, Field(min_length=1)]
Word = Annotated[str, BeforeValidator(_digits_as_text), AfterValidator(_word)]
Whole = Annotated[int, BeforeValidator(_number)]
Program = Annotated[Text, AfterValidator(_program)]
OneOrMany = BeforeValidator(listed)


class StageProfile(Settings):
    """Keys of any stage. One that is not given takes the default of `Request`."""

    cluster: Word | None = None
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    cpus: Whole | None = Field(default=None, ge=1, le=4096)
    mem_gb: Annotated[float, BeforeValidator(_number)] | None = Field(
        default=None, ge=0.1, le=100_000
    )
    time_min: Whole | None = Field(default=None, ge=1, le=525_600)
    throttle: Whole | None = Field(default=None, ge=1, le=1_000_000)
    max_tasks: Whole | None = Field(default=None, ge=1, le=1_000_000)
    retries: Whole | None = Field(default=None, ge=0, le=100)
    sbatch: Annotated[list[Annotated[str, AfterValidator(_option)]], OneOrMany] | None = None
    modules: Annotated[list[Word], OneOrMany] | None = None
    setup: Annotated[list[str], OneOrMany] | None = None
    image: Annotated[Text, AfterValidator(_path)] | None = None
    binds: Annotated[list[Annotated[Text, AfterValidator(_bind)]], OneOrMany] | None = None
    apptainer: Program | None = None
    python: Program | None = None

    @field_validator("mem_gb", mode="wrap")
    @classmethod
    def _false_asks_for_none(cls, value: Any, handler: Any) -> Any:
        return 0 if value is False else handler(value)

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self if not isinstance(value, StageProfile | None)}


class ModelStageProfile(StageProfile):
    gpus: Whole | None = Field(default=None, ge=0, le=64)
    gpu_type: Word | None = None


class Profile(StageProfile):
    """Keys at the top hold for every stage; a stage's table replaces them."""

    extract: ModelStageProfile = ModelStageProfile()
    phi: StageProfile = StageProfile()
    aggregate: StageProfile = StageProfile()


def stage_requests(profile: Profile, model_gb: float, drawing_gb: float = 0) -> dict[str, Request]:
    """What each of the profile's tables asks for. Aggregation starts from the keys of [phi]."""
    on_cpu = profile.given() | profile.phi.given()
    with_model = profile.given() | profile.extract.given()
    merging = on_cpu.get("mem_gb", 8)
    loading = (32 if with_model.get("gpus") else 6 + round(model_gb)) + round(drawing_gb)
    found = {
        "extract": {"mem_gb": loading} | with_model,
        "phi": on_cpu,
        AGGREGATE: on_cpu | {"mem_gb": merging and max(8, merging)} | profile.aggregate.given(),
    }
    return {stage: Request(**keys) for stage, keys in found.items()}


def requests(profile: Profile, manifest: Manifest) -> dict[str, Request]:
    """What each of a run's stages asks for."""
    largest = max((model.memory_gb for model in manifest.models.values()), default=0)
    drawing = max((model.drawing_gb for model in manifest.models.values()), default=0)
    asked = stage_requests(profile, largest, drawing)
    found = {one.name: asked["extract" if one.uses_model else "phi"] for one in manifest.stages}
    return found | {AGGREGATE: asked[AGGREGATE]}


def read_profile(path: Path | None) -> Profile:
    return read_settings(path, Profile) if path else Profile()
