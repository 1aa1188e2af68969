"""A story and its responses as one text each: which tokens they share, and which are their own."""

from dataclasses import dataclass
from functools import cached_property

from tomphi.models.decoder import Decoder
from tomphi.models.generate import chat_text, require_chat_template
from tomphi.settings.models import RESPONSE, STORY
from tomphi.tables.text import common_start


@dataclass(frozen=True)
class FilledPrompt:
    """A prompt with its story, up to where a response begins. What follows cannot change that.

    With `chat` it is the user's message in the model's template, and the response is the reply.
    """

    decoder: Decoder
    prompt: str
    chat: bool
    story: str

    @cached_property
    def _has_marks(self) -> bool:
        """Whether special tokens count: a template has them, and a prompt may spell some."""
        return self.chat or any(mark in self.prompt for mark in self.decoder.marks)

    @cached_property
    def _text(self) -> str:
        self._refuse_marks(self.story)
        text = self.prompt.partition(RESPONSE)[0].replace(STORY, self.story)
        if not self.chat:
            return text
        require_chat_template(self.decoder)
        return chat_text(self.decoder, [{"role": "user", "content": text.strip()}])

    def _tokens(self, text: str) -> list[int]:
        tokens = self.decoder.tokens(text, marks=self._has_marks)
        start = self.decoder.start_token
        return tokens if self.chat or tokens[:1] == [start] else [start, *tokens]

    def _refuse_marks(self, text: str) -> None:
        if self._has_marks:
            self.decoder.refuse_marks(text, f"the text that begins {text[:40]!r}")

    @cached_property
    def _before_a_digit(self) -> list[int]:
        """Few tokenizers join a digit to what stands before it."""
        return self._tokens(self._text + "0")[:-1]

    def question(self) -> list[int]:
        """What the model is given to answer. A space at the end is left for its first token."""
        return self._tokens(self._text.rstrip(" "))

    def split(self, response: str) -> tuple[list[int], list[int]]:
        """The tokens of the whole text: those before the response, and its own."""
        self._refuse_marks(response)
        joined = self._tokens(self._text + response)
        before = common_start(self._before_a_digit, joined)
        return joined[:before], joined[before:]
