"""The study file of the recursive mindreading study."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tomphi.settings.base import Encoding, Settings, StudyPath
from tomphi.settings.models import Models, ModelSpec, listed

Paths = Annotated[list[StudyPath], BeforeValidator(listed)]
GUIDE = (
    "The following is the first part of story {story_id} from the recursive mindreading task of "
    "O'Grady, Kliesch, Smith and Scott-Phillips (2015). It goes on exactly as published.\n\n"
)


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
        for key in ("stories", "questions"):
            if getattr(self, key) is None and (self.models or self.stories or self.questions):
                raise ValueError(f"the key {key!r} is required")
        if self.contamination and not self.models:
            raise ValueError("the contamination check needs `models`")
        if self.contamination:
            label = self.contamination.similarity.label
            if any(model.label == label for model in self.models):
                raise ValueError(f"{label!r} is both a model and the similarity model")
        return self

    @property
    def other_models(self) -> list[ModelSpec]:
        """Models that a run pins and fetches, and does not score."""
        return [self.contamination.similarity] if self.contamination else []
