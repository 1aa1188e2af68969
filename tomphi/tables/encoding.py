"""From a file's bytes to its text. No encoding is ever guessed."""

from collections.abc import Iterable
from pathlib import Path

from tomphi.errors import InputError
from tomphi.tables.files import read_bytes
from tomphi.tables.text import excerpt

_ADVICE = (
    'Save it as UTF-8, or name its `encoding`: encoding = "cp1252" in the study file, or '
    "--encoding cp1252 for `init` and `phi`. The usual ones are cp1252 (Windows), cp1250 "
    "(Windows in Central Europe), mac-roman and utf-16."
)


def _is_utf_8(line: bytes) -> bool:
    return b"\0" not in line and line.decode(errors="ignore").encode() == line


def codec(lines: Iterable[bytes], encoding: str | None) -> str:
    """A study's `encoding` is not for its UTF-8 files, such as those that tomphi writes."""
    return encoding if encoding and not all(map(_is_utf_8, lines)) else "utf-8"


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """A file's text, without byte-order marks, and with every line end as a line feed."""
    name = codec([data], encoding)
    try:
        text = data.decode(name)
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data" and not data[: error.start].isascii():
            raise InputError(f"{path}: the file is cut off within its last character") from None
        text = data[: error.start].decode(name, "ignore") + "\0"
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        before = text.partition("\0")[0].lstrip("\ufeff")
        line, advice = before.count("\n") + 1, _ADVICE
        if b"\0" in data:
            advice += " If it is a binary file, export it as CSV."
        elif name == "utf-8" and not before.isascii():
            advice = "The lines above it are, so no one `encoding` fits: save each part as UTF-8."
        raise InputError(f"{path}, line {line}: is not {name} text. {advice}")
    return text.replace("\ufeff", "").removesuffix("\x1a")


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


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
