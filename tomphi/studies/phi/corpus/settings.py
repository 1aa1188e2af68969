"""The keys of a study file that say which responses there are, and which of them count."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tomphi.settings.base import ArraysFile, Encoding, Settings, StudyPath
from tomphi.settings.kinds import Names, RowValues, no_repeats

HUMAN = ("human",)
MAX_LEVELS = 101
MAX_CONDITIONS = 20


def _bins(value: Any) -> Any:
    if type(value) is int and 2 <= value <= MAX_CONDITIONS:
        return value
    numbers = isinstance(value, list | tuple) and all(type(one) in (int, float) for one in value)
    if numbers and 0 < len(value) < MAX_CONDITIONS and list(value) == sorted(set(value)):
        return value
    raise ValueError(
        f"must be a number of bins from 2 to {MAX_CONDITIONS}, or a rising list of the edges "
        "between them"
    )


def _meaning(value: Any) -> Any:
    if type(value) not in (int, float, str) or value == "":
        raise ValueError('must be a number, a name or "drop"')
    return value


def _chosen(value: Any) -> Any:
    if isinstance(value, list):  # as `tomphi init` leaves it
        raise ValueError(f"choose one of these headings, and write it with no brackets: {value}")
    return value


Heading = Annotated[str | None, BeforeValidator(_chosen)]
Bins = Annotated[int | tuple[float, ...], BeforeValidator(_bins)]
Meaning = Annotated[int | float | str, BeforeValidator(_meaning)]


class ResponseColumns(Settings):
    """The user's headings, where they differ from ours."""

    task: Heading = None
    stimulus: Heading = None
    response: Heading = None
    score: Heading = None
    participant: Heading = None
    source: Heading = None


class StimulusColumns(Settings):
    """The same for the table of stimuli."""

    task: Heading = None
    stimulus: Heading = None
    text: Heading = None


class CorpusSettings(Settings):
    """Where the corpus is and how it is filtered. The defaults are those of Li (2025, 2.1)."""

    responses: StudyPath
    stimuli: StudyPath | None = None
    activations: ArraysFile | None = None
    columns: ResponseColumns = ResponseColumns()
    stimulus_columns: StimulusColumns = StimulusColumns()
    sheet: str | None = None
    encoding: Encoding | None = None
    task_name: str | None = Field(None, min_length=1)
    response_key: str | None = None
    compare: Literal["score", "source"] = "score"
    outcome: Literal["ordered", "continuous", "unordered"] | None = None
    levels: Annotated[Names, AfterValidator(no_repeats)] = ()
    bins: Bins | None = None
    recode: dict[str, Meaning] = Field(default_factory=dict)
    keep_rows: RowValues = Field(default_factory=dict)
    drop_rows: RowValues = Field(default_factory=dict)
    tasks: Names = ()
    exclude_tasks: Names = ()
    sources: Names = HUMAN
    min_words: int = Field(2, ge=1)
    detokenize: bool = False
    straight_quotes: bool = False
    target_words: int = Field(1000, ge=1, le=100_000)
    span_labels: StudyPath | None = None
    augmented: StudyPath | None = None

    @model_validator(mode="after")
    def _one_kind_of_outcome(self) -> Self:
        named = self.levels or self.compare == "source"
        if self.bins is not None and (named or self.outcome in ("ordered", "unordered")):
            raise ValueError('bins: are for outcome = "continuous", which has no `levels`')
        if self.outcome == "continuous" and named:
            raise ValueError("outcome: a continuous one has `bins`, and no `levels` or sources")
        if len(self.levels) == 1:
            raise ValueError("levels: it takes two or more to compare")
        return self

    @property
    def unordered(self) -> bool:
        return self.outcome == "unordered" or (self.compare == "source" and self.outcome is None)
