"""Names compared as a person compares them, and the wording of messages about files."""

import difflib
import re
import unicodedata
from collections.abc import Iterable


def parser_limit(error: Exception) -> str | None:
    """The cause in plain words, if a parser failed at one of Python's own limits."""
    if isinstance(error, RecursionError):
        return "brackets are nested too deep"
    return "a number has too many digits" if "integer string conversion" in str(error) else None


def name_key(name: str) -> str:
    """A name without its case, spacing and punctuation: `Story ID ` and `story_id` are one."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def label_key(label: str) -> str:
    """A value as a person reads it: `Awake.` is `awake`, though `CS+` is not `CS-`."""
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return folded.rstrip(".,;") or folded


def natural(name: str) -> list[str]:
    """A key by which `s2` comes before `s10`."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def suggestion(name: str, known: Iterable[str]) -> str:
    """` (did you mean ...?)` with the nearest known name, or nothing."""
    by_key = {name_key(other): other for other in known}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1, cutoff=0.7)
    return f" (did you mean {by_key[nearest[0]]!r}?)" if nearest else ""


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, quoted, with a count in place of a long tail."""
    names = list(names)
    shown = ", ".join(repr(excerpt(name)) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def in_words(items: Iterable[str]) -> str:
    """As "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def excerpt(text: str, most: int = 60) -> str:
    """The beginning of a text, for a message."""
    return text if len(text) <= most else text[: most - 3] + "..."


def quantity(count: int, one: str, many: str | None = None) -> str:
    """`1 cell`, `2 cells`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor or change its colours."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
