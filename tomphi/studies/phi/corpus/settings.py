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
    """The table, workbook or folder of responses."""
    stimuli: StudyPath | None = None
    """The table of the stimuli's texts."""
    activations: ArraysFile | None = None
    """Your own arrays, in place of `models` and `stimuli`."""
    columns: ResponseColumns = ResponseColumns()
    """A table of your headings for the responses' columns."""
    stimulus_columns: StimulusColumns = StimulusColumns()
    """The same for the stimuli's columns."""
    sheet: str | None = None
    """The sheet of responses; by default, every one with the columns."""
    encoding: Encoding | None = None
    """That of files which are not UTF-8."""
    task_name: str | None = Field(None, min_length=1)
    """The task of a table with no such column."""
    response_key: str | None = None
    """The field that holds the answer, in a response that is JSON."""
    compare: Literal["score", "source"] = "score"
    """What is compared: the "score", or the "source", which is who answered."""
    outcome: Literal["ordered", "continuous", "unordered"] | None = None
    """The kind of score; by default, its values decide."""
    levels: Annotated[Names, AfterValidator(no_repeats)] = ()
    """A scale from its lowest, of up to 101; or up to 20 conditions to keep."""
    bins: Bins | None = None
    """For a continuous score, 2 to 20 bins of equal size (3), or each one's lower edge."""
    recode: dict[str, Meaning] = Field(default_factory=dict)
    """A table of what a score means: another score, a name, or "drop"."""
    keep_rows: RowValues = Field(default_factory=dict)
    """A table of headings and the values that a row must have."""
    drop_rows: RowValues = Field(default_factory=dict)
    """The same for rows to leave out."""
    tasks: Names = ()
    """The tasks to keep; by default, all."""
    exclude_tasks: Names = ()
    """The tasks to leave out."""
    sources: Names = HUMAN
    """The respondent types to keep, or "all"."""
    min_words: int = Field(2, ge=1)
    """Shorter responses are dropped."""
    detokenize: bool = False
    """Turns `he did n't know .` into `he didn't know.`"""
    straight_quotes: bool = False
    """Makes curly quotes straight, so that phones and keyboards give the same tokens."""
    target_words: int = Field(1000, ge=1, le=100_000)
    """A cell with fewer words is short, and gets paraphrases."""
    span_labels: StudyPath | None = None
    """The file of span labels."""
    augmented: StudyPath | None = None
    """The file of paraphrases."""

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
