"""The study file of a series study: see docs/series-study.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tomphi.measures.catalog import MeasuredMethod
from tomphi.network.method import RecordingMethod
from tomphi.settings.base import About, Encoding, Settings, StudyPath
from tomphi.settings.kinds import Names, Seed, Whole, no_repeats

MAX_CONDITIONS = 20


def _length(value: Any) -> Any:
    if value in ("matched", "full") or (type(value) is int and value >= 10):
        return value
    raise ValueError(f'must be "matched", "full", or 10 or more time points; not {value!r:.40}')


class Columns(Settings):
    """The user's headings, where they differ from ours."""

    subject: str | None = None
    condition: str | None = None
    recording: str | None = None
    epoch: str | None = None
    file: str | None = None


class SeriesStudy(RecordingMethod, MeasuredMethod):
    """The keys of the data and of the test. Those of the method are inherited."""

    kind: Literal["series"]
    series: StudyPath
    columns: Columns = Columns()
    sheet: str | None = None
    encoding: Encoding | None = None
    decimal: Literal[".", ","] | None = None
    one_subject: bool = False
    header: bool | None = None
    transpose: bool | None = None
    channels: Names = ()
    drop: Names = ()
    keep: Names = ()
    networks: dict[str, Annotated[Names, Field(min_length=1)]] = Field({}, max_length=1000)
    conditions: Annotated[Names, AfterValidator(no_repeats)] = ()
    recode: dict[str, Annotated[str, Field(min_length=1)]] = Field({})
    ordered: bool = False
    blocks: bool = False
    length: Annotated[int | Literal["matched", "full"], BeforeValidator(_length)] = "matched"
    permutations: Annotated[Whole, Field(ge=0, le=9999)] = 999
    unit: Literal["subject", "recording"] | None = None
    seed: Seed = 0
    about: About = ""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ordered and not self.conditions:
            raise ValueError("ordered: list the `conditions` too, from the lowest to the highest")
        if self.channels and self.networks:
            raise ValueError("channels: [networks] names the channels already; keep one of the two")
        if isinstance(self.length, int) and self.length < self.lag + 2:
            raise ValueError(f"length: {self.length} time points are too few at lag {self.lag}")
        return self
