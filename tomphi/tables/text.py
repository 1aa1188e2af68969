"""From a file's bytes to its text, and names compared as a person compares them."""

import codecs
import difflib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from tomphi.errors import InputError

MAX_FILE_BYTES = 2**30

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
# What Cyrillic, Greek, East Asian and Mac Roman bytes look like when read as Windows-1252.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\xa0“”‘’«»…–—]{4}|[a-z][À-ÖØ-ÞŽŒŸ‡ˆ‰†ƒ¹³]|[ÒÔ][A-Z][a-z]")


def read_bytes(path: Path) -> bytes:
    """A whole file, or a message saying why it cannot be had."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        return path.read_bytes()
    except FileNotFoundError:
        near = [p.name for p in path.parent.glob("*")]
        raise InputError(f"{path}: no such file{suggestion(path.name, near)}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file in UTF-8, -16, -32 or Windows-1252, with every line end as a line feed."""
    return decode(read_bytes(path), path, encoding)


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Decode a file. `encoding` is used where the bytes are not recognisably Unicode."""
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    marked = marked or _unmarked_utf16(data)
    try:
        text = data.decode(marked or "utf-8")
    except UnicodeDecodeError as error:
        if marked:
            raise _undecodable(data, error.start, path, f"is not valid {marked}") from None
        text = _decode_legacy(data, error.start, path, encoding)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: holds a NUL character; is this a text file?")
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _unmarked_utf16(data: bytes) -> str | None:
    head = data[:400]
    for name, zeros in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if zeros.count(0) > 0.6 * len(zeros):
            return name
    return None


def _decode_legacy(data: bytes, first_bad: int, path: Path, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or "cp1252")
    except UnicodeDecodeError as error:
        cause = f"is neither UTF-8 nor {encoding or 'Windows-1252'}"
        raise _undecodable(data, error.start, path, cause) from None
    if encoding is None:
        if odd := _NOT_WESTERN.search(text):
            raise _undecodable(data, odd.start(), path, "is neither UTF-8 nor Windows-1252")
        if _UTF8_SEQUENCE.search(data.replace(b"\xa0", b" ")) and re.search("Ã|â€", text):
            raise _undecodable(data, first_bad, path, "is not UTF-8, though other lines are")
    return text


def _undecodable(data: bytes, position: int, path: Path, cause: str) -> InputError:
    line = data.count(b"\n", 0, position) + 1
    return InputError(f"{path}, line {line}: the text's encoding {cause}. Save the file as UTF-8.")


def name_key(name: str) -> str:
    """A name without its case, spacing and punctuation: `Story ID ` and `story_id` are one."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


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


def excerpt(text: str, most: int = 60) -> str:
    """The beginning of a text, for a message."""
    return text if len(text) <= most else text[: most - 3] + "..."


def quantity(count: int, one: str, many: str | None = None) -> str:
    """`1 cell`, `2 cells`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor or change its colours."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
