"""The keys of a study file that say which responses there are, and which of them count."""

from typing import Literal

from pydantic import Field

from tomphi.settings.base import Encoding, Settings, StudyPath
from tomphi.settings.kinds import Names

HUMAN = ("human",)


class ResponseColumns(Settings):
    """The user's headings, where they differ from ours."""

    task: str | None = None
    stimulus: str | None = None
    response: str | None = None
    score: str | None = None
    participant: str | None = None
    source: str | None = None


class StimulusColumns(Settings):
    """The same for the table of stimuli."""

    task: str | None = None
    stimulus: str | None = None
    text: str | None = None


class CorpusSettings(Settings):
    """Where the corpus is and how it is filtered. The defaults are those of Li (2025, 2.1)."""

    responses: StudyPath
    stimuli: StudyPath | None = None
    columns: ResponseColumns = ResponseColumns()
    stimulus_columns: StimulusColumns = StimulusColumns()
    sheet: str | None = None
    encoding: Encoding | None = None
    task_name: str | None = Field(None, min_length=1)
    recode: dict[str, Literal[0, 1, 2, "drop"]] = Field(default_factory=dict)
    tasks: Names = ()
    exclude_tasks: Names = ()
    sources: Names = HUMAN
    min_words: int = Field(2, ge=1)
    detokenize: bool = False
    straight_quotes: bool = False
    target_words: int = Field(1000, ge=1, le=100_000)
    span_labels: StudyPath | None = None
    augmented: StudyPath | None = None
