"""The keys of a Φ study that say what its series is. docs/how-to/states.md describes them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tomphi.settings.base import ArraysFile
from tomphi.settings.kinds import Whole, no_repeats
from tomphi.settings.models import RESPONSE, STORY
from tomphi.studies.phi import sources
from tomphi.studies.phi.corpus.settings import CorpusSettings
from tomphi.studies.phi.stored_inputs import Reading

MOST_SETS = 20
IN_CONTEXT_ALONE = ("prompt", "chat", "dimensions")


def _prompt(text: str) -> str:
    for place in re.findall(r"\{\w*\}", text):
        if place not in (STORY, RESPONSE):
            raise ValueError(f"has places for {STORY} and {RESPONSE}, and none for {place}")
    if text.count(RESPONSE) != 1:
        raise ValueError(
            f"must hold {RESPONSE} once. For the model's own template, set chat = true"
        )
    if STORY in text.partition(RESPONSE)[2]:
        raise ValueError(
            f"{STORY} must come before {RESPONSE}: a state knows nothing of what follows"
        )
    return text


def _window(text: str) -> str:
    if not ((words := re.fullmatch("(first|last) ([0-9]{1,9})", text)) and int(words[2]) > 1):
        raise ValueError(
            f'must be as "last 20" or "first 20", of 2 tokens or more; not {text!r:.40}'
        )
    return text


Dimensions = Annotated[
    list[Annotated[Whole, Field(ge=0)]],
    Field(min_length=2, max_length=10_000),
    AfterValidator(no_repeats),
]


class SourceSettings(CorpusSettings):
    """Which states there are, and which of their dimensions and tokens count."""

    states: Annotated[str, AfterValidator(sources.known)] = sources.ATTENDED
    """Or "in_context", which `prompt`, `chat` and `dimensions` imply."""
    prompt: Annotated[str, AfterValidator(_prompt)] = f"{STORY}\n{RESPONSE}"
    """What the model reads in context."""
    chat: bool = False
    """Puts the prompt in the model's chat template."""
    dimensions: Literal["hidden", "heads"] = "hidden"
    """The "hidden" states, or the norms of the attention "heads"."""
    keep_states: bool = False
    """Stores every dimension."""
    directions: ArraysFile | None = None
    """A matrix whose rows take the place of the dimensions."""
    node_sets: Annotated[dict[str, Dimensions], Field(max_length=MOST_SETS)] = Field({})
    """A table of named lists of dimensions, in place of all."""
    window: Annotated[str, AfterValidator(_window)] | None = None
    """The tokens of a response that count, as "last 20" or "first 20"; by default, all."""

    @model_validator(mode="before")
    @classmethod
    def _implied_source(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        if keys.get("activations") is not None:
            return {"states": sources.ACTIVATIONS} | keys
        if any(key in keys for key in IN_CONTEXT_ALONE):
            return {"states": sources.IN_CONTEXT} | keys
        return keys

    @model_validator(mode="after")
    def _keys_of_one_source(self) -> Self:
        if (self.activations is None) == (self.states == sources.ACTIVATIONS):
            raise ValueError("states: leave it out if, and only if, there are `activations`")
        for key in IN_CONTEXT_ALONE:
            is_set = getattr(self, key) != SourceSettings.model_fields[key].default
            if is_set and self.states != sources.IN_CONTEXT:
                raise ValueError(f'{key}: is for states = "{sources.IN_CONTEXT}" alone')
        return self

    @property
    def attends(self) -> bool:
        """Whether its source has modes of attention, and spans."""
        return self.states == sources.ATTENDED

    @property
    def reads_story(self) -> bool:
        return self.activations is None and STORY in self.prompt

    @property
    def reading(self) -> Reading | None:
        """All of these keys that a forward pass depends on. The attended source has no choice."""
        if self.attends:
            return None
        heads = self.dimensions == "heads"
        return {"source": self.states, "prompt": self.prompt, "chat": self.chat, "heads": heads}

    @property
    def window_size(self) -> int:
        """Negative for the last tokens, and 0 for all."""
        side, size = (self.window or "first 0").split()
        return -int(size) if side == "last" else int(size)
