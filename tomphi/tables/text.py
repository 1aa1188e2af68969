"""Names compared as a person compares them, and the wording of messages about files."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile


def name_key(name: str) -> str:
    """A name without its case, spacing and punctuation: `Story ID ` and `story_id` are one.

    Two numbers stay apart, so `Q1_1` is not `Q11`.
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    spaced = re.sub(r"[\W_]+", " ", folded)
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced) or folded.strip()


def label_key(label: str) -> str:
    """A value as a person reads it: `Awake.` is `awake`, though `CS+` is not `CS-`."""
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return folded.rstrip(".,;") or folded


def without_point_zero(label: str) -> str:
    """A spreadsheet's `7.0` is the label `7`."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", label)


def two_spellings(labels: Iterable[str]) -> tuple[str, str] | None:
    """The first label that repeats an earlier one but for case or leading zeros, with that one."""
    seen: dict[str, str] = {}
    for label in labels:
        key = re.sub(r"(?<![\d.,])0+(?=\d)", "", label_key(label))
        if seen.setdefault(key, label) != label:
            return label, seen[key]
    return None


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


def quoted(name: str) -> str:
    """In two words at most, so that a long name crowds no sentence out of an answer."""
    words = name.split()
    return listing([name if len(words) <= 2 else f"{words[0]} {words[1]}…{words[-1]}"])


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


def capitalized(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor or change its colours."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def common_start(first: Sequence[object], second: Sequence[object]) -> int:
    """With how many words, or tokens, two texts begin alike."""
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
