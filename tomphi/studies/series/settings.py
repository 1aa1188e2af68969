"""The study file of a series study: see docs/how-to/series.md."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from tomphi.measures.catalog import MeasuredMethod
from tomphi.network.method import DOWNSAMPLE, LAG, RecordingMethod
from tomphi.network.scales import duration, whole
from tomphi.settings.base import About, Encoding, Settings, StudyPath
from tomphi.settings.kinds import Names, Seed, Whole, no_repeats
from tomphi.settings.models import listed

MAX_CONDITIONS = 20
MAX_SCALES = 100
MAX_SETS = 100_000
UNSTATED = {"controls": False, "components": True}  # in a stored run that lacks these keys


def _length(value: Any) -> Any:
    if value in ("matched", "full") or (type(value) is int and value >= 10):
        return value
    raise ValueError(f'must be "matched", "full", or 10 or more time points; not {value!r:.40}')


def _subnetworks(value: Any) -> Any:
    if value == "all" or (type(value) is int and 1 <= value <= MAX_SETS):
        return value
    raise ValueError(f'must be "all", or from 1 to {MAX_SETS:,}; not {value!r:.40}')


def _one_or_several(validate: Callable[[Any], Any]) -> PlainValidator:
    def each(value: Any) -> Any:
        if not (values := no_repeats([validate(item) for item in listed(value)])):
            raise ValueError("must list at least one")
        return values if len(values) > 1 else values[0]

    return PlainValidator(each)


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
    """It must be "series"."""
    series: StudyPath
    """The table, or a MATLAB cell array."""
    columns: Columns = Columns()
    """A table of your headings for `subject`, `condition`, `recording`, `epoch` and `file`."""
    sheet: str | None = None
    """Of a workbook; or the variable of a .mat file."""
    encoding: Encoding | None = None
    """That of files which are not UTF-8."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where 1.156 could be 1156."""
    one_subject: bool = False
    """Says that a table with no `subject` is of one."""
    header: bool | None = None
    """Whether a file's first row holds names."""
    transpose: bool | None = None
    """Whether a file or cell has a row for each channel."""
    channels: Names = ()
    """The channels of the one network."""
    drop: Names = ()
    """Columns to leave out."""
    keep: Names = ()
    """Columns that are signals, whatever they look like."""
    networks: dict[str, Annotated[Names, Field(min_length=1)]] = Field({}, max_length=1000)
    """A table of up to 1,000 names and their channels, as `visual = ["LH_Vis_*", "V4"]`."""
    subnetworks: Annotated[int | Literal["all"], BeforeValidator(_subnetworks)] = 100
    """The sets of channels, up to 100,000; or "all"."""
    components: bool = False
    """Takes each recording's principal components, in place of sets."""
    downsample: Annotated[Any, _one_or_several(whole), DOWNSAMPLE] = 1
    lag: Annotated[Any, _one_or_several(duration), LAG] = 1
    controls: bool = True
    """Without them there is raw Φ alone, and nothing counts as found."""
    covariates: Annotated[Names, Field(max_length=100)] = ()
    """Columns that the tests adjust for."""
    own_measures: Annotated[Names, Field(max_length=100)] = ()
    """Columns that are tested as Φ is."""
    conditions: Annotated[Names, AfterValidator(no_repeats)] = ()
    """Those to compare, in their order; up to 20, and by default all."""
    recode: dict[str, Annotated[str, Field(min_length=1)]] = Field({})
    """A table of each condition's name, or "drop"."""
    ordered: bool = False
    """Tests a trend over `conditions`, in place of any difference."""
    blocks: bool = False
    """Makes each unbroken spell of a condition a recording of its own."""
    length: Annotated[int | Literal["matched", "full"], BeforeValidator(_length)] = "matched"
    """"matched" cuts to the shortest; a number of time points leaves out shorter ones; "full" cuts
    none."""
    permutations: Annotated[Whole, Field(ge=0, le=9999)] = 999
    """Shuffles of the conditions, up to 9,999. They cost no new Φ."""
    unit: Literal["subject", "recording"] | None = None
    """What is shuffled: a "subject", or a "recording", which is the default for one subject."""
    seed: Seed = 0
    """Of the shuffles, the sets and the surrogates."""
    about: About = ""
    """Where the data come from."""

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, keys: Any) -> Any:
        """Only components are standardised, so that key asks for them."""
        return {"components": True} | keys if keys.get("standardize") else keys

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ordered and not self.conditions:
            raise ValueError("ordered: list the `conditions` too, from the lowest to the highest")
        if self.channels and self.networks:
            raise ValueError("channels: [networks] names the channels already; keep one of the two")
        if self.components and self.subnetworks != SeriesStudy.model_fields["subnetworks"].default:
            raise ValueError("subnetworks: `components` and `standardize` give one network instead")
        if len(listed(self.lag)) * len(listed(self.downsample)) > MAX_SCALES:
            raise ValueError(
                f"lag: with `downsample`, it may give {MAX_SCALES} time scales at most"
            )
        no_repeats([*self.covariates, *self.own_measures])
        return self

    @classmethod
    def from_stored(cls, keys: dict[str, Any], file: Path) -> Self:
        return super().from_stored(UNSTATED | keys, file)

    @property
    def controlled_version(self) -> str:
        """Of IIT. Φ 4.0 has long tails, and the controls' error rates are measured for 3.0."""
        return "3.0" if "3.0" in self.versions else self.versions[0]
