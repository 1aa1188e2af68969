"""Words, and undoing the Penn Treebank tokenisation in which some corpora are published."""

import re
from collections.abc import Sequence

_CLITIC = r"(?:n['’]t|['’](?:s|ll|d|ve|re|m))"
_REPAIRS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (rf"(?<=\w) +({_CLITIC})(?![\w'’])", r"\1"),
        (r"\b(gon|wan) (na)\b", r"\1\2"),
        (r"\b(got) (ta)\b", r"\1\2"),
        (r"`` *", '"'),
        (r" *''", '"'),
        (r" +([.,!?;:%…]+|[)\]}])(?=[\s\"')\]}]|$)", r"\1"),
        (r"([(\[{]) +", r"\1"),
        (r"(?<=\S) '(?=[\s.,!?]|$)", "'"),
    )
]
_UNSPACED = re.compile(r"[\u3041-\u30ff\u3400-\u9fff][\u3001-\u303f\uff01-\uff1f]*")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_TOKENIZED = re.compile(rf"\w (?:{_CLITIC}\b|[.,](?: |$))")
TOKENISED = 'The responses look tokenised ("did n\'t ."): see detokenize = true.'


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def plain_spaces(text: str) -> str:
    """A no-break space looks like any other, and gives a model different tokens."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def straighten(text: str) -> str:
    """Phones and word processors curl quotation marks, and keyboards do not."""
    return text.translate(_STRAIGHT)


def words_of(text: str) -> list[str]:
    """A word is whatever stands between spaces, or one character of Chinese or Japanese."""
    return _spaced(text).split()


def count_words(text: str) -> int:
    return len(words_of(text))


def is_shorter_than(text: str, words: int) -> bool:
    """Punctuation that stands alone does not lengthen a response: `Yes .` is one word."""
    return len(re.findall(r"\w\S*", _spaced(text))) < words


def detokenize(text: str) -> str:
    """`he did n't know .` becomes `he didn't know.` Spelling is left alone."""
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return text


def looks_tokenized(texts: Sequence[str]) -> bool:
    """Whether a quarter of the texts have a space before a clitic, full stop or comma."""
    return 4 * sum(bool(_TOKENIZED.search(text)) for text in texts) > len(texts)


def letters(text: str) -> str:
    """A text without case, spacing or punctuation; two texts that share it are the same text."""
    return re.sub(r"[\W_]+", "", text.casefold())
