"""From a file's bytes to its text."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from tomphi.errors import InputError
from tomphi.tables.files import read_bytes
from tomphi.tables.text import excerpt, printable

log = logging.getLogger(__name__)

# What chardet chooses from. Given all that it knows, it takes some ASCII for UTF-7, and takes
# Windows-1252 for Thai (`µV` above numbers), Baltic (`naïve`) or DOS (no-break spaces).
CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", *(f"cp{page}" for page in range(1250, 1257))),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-7", "iso8859-9", "koi8-r", "koi8-u"),
    *("mac-roman", "cp866", "cp932", "euc_jis_2004", "iso2022_jp_2"),
    *("gb18030", "big5hkscs", "cp949"),
)
ODDS: dict[str | None, float] = {"cp1252": 1.1}  # a near tie goes to the commonest


def guess(data: bytes) -> str | None:
    """chardet's name for the encoding; None for what it takes to be no text."""
    # chardet weighs languages by 16 KB alone, so it gets the whole file but for its ASCII lines.
    lines = [] if b"\0" in data else [one for one in data.split(b"\n") if not one.isascii()]
    guesses = chardet.detect_all(
        b"\n".join(lines) or data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=CANDIDATES,
        prefer_superset=True,
        compat_names=False,
    )
    return max(guesses, key=lambda g: g["confidence"] * ODDS.get(g["encoding"], 1))["encoding"]


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """A file's text, with every line end as a line feed.

    `encoding` is for a file that is not Unicode, so a study may mix such files with the UTF-8
    that tomphi writes. Without it, chardet's guess is used and logged.
    """
    found = guess(data)
    if found is None and re.search(rb"[\0-\x08]", data[:1000]):
        raise InputError(f"{path}: a binary file, of a format that is not read. Export it as CSV.")
    if found is None or data.startswith(codecs.BOM_UTF8):
        found = "utf-8"  # so that damaged text is refused at its line
    is_unicode = found.startswith(("utf", "ascii"))
    name = found if is_unicode else encoding or found
    try:
        text = data.decode(name)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: the text's encoding is not {name}. Save the file as UTF-8."
        ) from None
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: holds a NUL character; is this a text file?")
    if not (is_unicode or encoding or text.isascii()):
        log.warning(_notice(text, path, name), extra={"file": path.resolve()})
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _notice(text: str, path: Path, name: str) -> str:
    """Shows the line with the most characters beyond ASCII, where a wrong guess is plainest."""
    lines = text.split("\n")
    line = max(lines, key=lambda one: len(one) - len(one.encode("ascii", "ignore")))
    first = next(at for at, character in enumerate(line) if not character.isascii())
    shown = line if len(line) <= 120 or first < 60 else "..." + line[first - 40 :]
    return (
        f"{path}: not Unicode, so read as {name}, which is a guess. "
        f"Line {lines.index(line) + 1} then reads:\n    {printable(excerpt(shown, 120))}\n"
        'If that is wrong, `encoding` overrules it: encoding = "NAME" in the study file, or '
        "--encoding NAME for `init` and `phi`. Or save the file as UTF-8."
    )


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


@contextmanager
def each_notice(times: int) -> Iterator[None]:
    """Log a file's notice at most so often, in work that reads the file again and again."""
    seen: Counter[Path] = Counter()

    def is_new(record: logging.LogRecord) -> bool:
        file = vars(record)["file"]
        seen[file] += 1
        return seen[file] <= times

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def check_encoding(name: str | None, place: str = "") -> str | None:
    """The name, if it is that of an encoding for text."""
    try:
        if name is not None:
            b"a ".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InputError(
            f"{place}unknown encoding {excerpt(name or '')!r}; one example is 'cp1251'"
        ) from None
    return name
