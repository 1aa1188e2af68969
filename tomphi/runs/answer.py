"""What a study found, in a few sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_WORDS = 80


@dataclass(frozen=True, repr=False)
class Answer:
    """`results.answer`. It prints as its text, which has 80 words at most.

    Attributes:
        found: whether the study's main test, corrected, found a difference. None if it could test
            nothing.
        warnings: what the reader must act on, a sentence each. They are not part of the text.
        quote: a sentence for a paper's results, with the test and its numbers. It is empty if
            nothing was tested.
    """

    text: str
    found: bool | None
    warnings: Sequence[str] = ()
    quote: str = ""

    @classmethod
    def of(
        cls,
        sentences: Iterable[str],
        found: bool | None,
        warnings: Sequence[str] = (),
        quote: str = "",
    ) -> "Answer":
        """From sentences in falling order of importance, of which it takes as many as fit."""
        words: list[str] = []
        for sentence in sentences:
            if words and len(words) + len(sentence.split()) > MOST_WORDS:
                break
            words += sentence.split()
        return cls(" ".join(words[:MOST_WORDS]), found, warnings, quote)

    def __repr__(self) -> str:
        return self.text
