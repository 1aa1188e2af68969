"""The study file of the recursive mindreading study."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, field_validator, model_validator

from tomphi.settings.base import About, Encoding, Settings, StudyPath
from tomphi.settings.kinds import Names, RowValues, Whole
from tomphi.settings.models import Models, ModelSpec, listed

Paths = Annotated[list[StudyPath], BeforeValidator(listed)]
GUIDE = (
    "The following is the first part of story {story_id} from the recursive mindreading task of "
    "O'Grady, Kliesch, Smith and Scott-Phillips (2015). It goes on exactly as published.\n\n"
)


# The keys whose defaults a public benchmark changes.
LAYOUTS: dict[str, dict[str, Any]] = {
    "hi-tom": {"prompt": "{story}\n\nQuestion: {question}\nChoices: {choices}", "pmi": False},
    "false-belief": {"pmi": False},
}
SLOT = re.compile(r"\{(\w+)\}")
Milliseconds = Annotated[Whole, Field(ge=1)]


class Contamination(Settings):
    """Guided against unguided completion (Golchin and Surdeanu 2023)."""

    guide: str = Field(GUIDE, min_length=1, max_length=10_000)
    """The text before the story, in which `{story_id}` is filled in."""
    similarity: ModelSpec = Field("sentence-transformers/all-MiniLM-L6-v2", validate_default=True)  # type: ignore[assignment]
    """The model that compares completions; by default sentence-transformers/all-MiniLM-L6-v2."""
    words: int = Field(100, ge=5, le=1000, strict=True)
    """How much of the continuation is compared."""


class MindreadingStudy(Settings):
    kind: Literal["mindreading"]
    """It must be "mindreading"."""
    stories: StudyPath | None = None
    """The battery's table of stories."""
    questions: StudyPath | None = None
    """Its table of questions, or a benchmark's file."""
    models: Models = Field([])
    """Names on the Hugging Face hub, folders, or tables."""
    premise: str = Field("", max_length=10_000)
    """What stands in for the story in PMI."""
    separator: str = Field("\n", max_length=1000)
    """What goes before each option; with a `layout` a space, and in a chat nothing."""
    scores: Paths = Field([])
    """Tables of answers that were computed elsewhere."""
    trials: Paths = Field([])
    """People's trials: a folder, a file, or a list of either."""
    encoding: Encoding | None = None
    """That of files which are not UTF-8."""
    contamination: Contamination | None = None
    """`true`, or a table, checks for memorised stories."""
    about: About = ""
    """Where the data come from."""
    layout: Literal["hi-tom", "false-belief"] | None = None
    """The benchmark that `questions` holds."""
    prompt: str = Field("{story}", max_length=10_000)
    """The context, which may also hold `{question}` and `{choices}`, as Hi-ToM's does."""
    answers: Literal["text", "letters"] = "text"
    """What is scored: each option's "text", or the "letters" of a prompt's choices."""
    chat_template: StrictBool = False
    """Puts the prompt in the model's chat template, with the date 26 July 2024 if it tells one."""
    start_token: bool = True
    """Puts one before the prompt. An empty `premise` always has it."""
    pmi: bool = True
    """Sets an option's probability against that without the story; not by default with a
    `layout`."""
    by: Names = ()
    """The columns that split accuracy; by default, every one with 2 to 12 values."""
    pair: str | None = Field(None, min_length=1)
    """The column in which versions of a story share a value; by default `pair` or `pair_id`."""
    min_rt_ms: Milliseconds | None = None
    """Leaves out a trial that took less."""
    max_rt_ms: Milliseconds | None = None
    """Leaves out a trial that took more."""
    min_median_rt_ms: Milliseconds | None = None
    """Leaves out a participant whose median time is under it."""
    edited_items: bool = False
    """Takes trials on earlier wordings of the items."""
    keep_rows: RowValues = Field(default_factory=dict)
    """A table of headings and the values that a trial must have."""
    drop_rows: RowValues = Field(default_factory=dict)
    """The same for trials to leave out."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_follow(cls, keys: Any) -> Any:
        """A reply begins with no separator, and a benchmark's answer after a space."""
        if not isinstance(keys, dict):
            return keys
        own = dict(LAYOUTS.get(str(keys.get("layout")), {}))
        if keys.get("chat_template") is True:
            return own | {"separator": ""} | keys
        if "prompt" in own:
            own["prompt"] += "\nAnswer:"
        return own | ({"separator": " "} if own else {}) | keys

    @field_validator("models", mode="wrap")
    @classmethod
    def _none_is_allowed(cls, value: Any, handler: Any) -> Any:
        return [] if value == [] else handler(value)

    @field_validator("contamination", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.models or self.scores or self.trials or self.stories or self.questions):
            raise ValueError("name `stories`, `questions` and `models`, or `scores`, or `trials`")
        if self.layout and (self.stories or not self.questions):
            raise ValueError("layout: `questions` names the one file, and `stories` is left out")
        for key in () if self.layout else ("stories", "questions"):
            if getattr(self, key) is None and (self.models or self.stories or self.questions):
                other = (
                    f"; or, for a benchmark's own file, layout = {' or '.join(map(repr, LAYOUTS))}"
                )
                raise ValueError(f"the key {key!r} is required{other * (key == 'stories')}")
        if self.contamination and not self.models:
            raise ValueError("the contamination check needs `models`")
        if self.contamination:
            label = self.contamination.similarity.label
            if any(model.label == label for model in self.models):
                raise ValueError(f"{label!r} is both a model and the similarity model")
        return self

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        slots = set(SLOT.findall(self.prompt))
        if "story" not in slots or slots - {"story", "question", "choices"}:
            raise ValueError("prompt: must hold {story}, and may hold {question} and {choices}")
        if self.layout and ("question" in slots) != (self.layout == "hi-tom"):
            has = "need" if self.layout == "hi-tom" else "have no"
            raise ValueError(f"prompt: the items of {self.layout} {has} {{question}}")
        if self.answers == "letters" and "choices" not in slots:
            raise ValueError("answers: letters need a `prompt` that shows the {choices}")
        if self.chat_template and not self.start_token:
            raise ValueError("start_token: a chat template brings its own; leave the key out")
        if self.min_rt_ms and self.max_rt_ms and self.min_rt_ms >= self.max_rt_ms:
            raise ValueError("min_rt_ms: must be under max_rt_ms")
        return self

    @property
    def other_models(self) -> list[ModelSpec]:
        """Models that a run pins and fetches, and does not score."""
        return [self.contamination.similarity] if self.contamination else []
