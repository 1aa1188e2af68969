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
    similarity: ModelSpec = Field("sentence-transformers/all-MiniLM-L6-v2", validate_default=True)  # type: ignore[assignment]
    words: int = Field(100, ge=5, le=1000, strict=True)


class MindreadingStudy(Settings):
    kind: Literal["mindreading"]
    stories: StudyPath | None = None
    questions: StudyPath | None = None
    models: Models = Field([])
    premise: str = Field("", max_length=10_000)
    separator: str = Field("\n", max_length=1000)
    scores: Paths = Field([])
    trials: Paths = Field([])
    encoding: Encoding | None = None
    contamination: Contamination | None = None
    about: About = ""
    layout: Literal["hi-tom", "false-belief"] | None = None
    prompt: str = Field("{story}", max_length=10_000)
    answers: Literal["text", "letters"] = "text"
    chat_template: StrictBool = False
    start_token: bool = True
    pmi: bool = True
    by: Names = ()
    pair: str | None = Field(None, min_length=1)
    min_rt_ms: Milliseconds | None = None
    max_rt_ms: Milliseconds | None = None
    min_median_rt_ms: Milliseconds | None = None
    edited_items: bool = False
    keep_rows: RowValues = Field(default_factory=dict)
    drop_rows: RowValues = Field(default_factory=dict)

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
