"""A file's bytes, unpacked if it is gzipped; and the names of the formats that are not read."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, cast

from tomphi.errors import InputError
from tomphi.tables.frames import FramePath
from tomphi.tables.text import suggestion

MAX_FILE_BYTES = 2**30
_AS_CSV = "Save its table as CSV"
_EXPORT = "Export its signals as CSV, .npy or .mat"
_UNPACK = "Unpack it"
_BY_NAME = "As a time series, it is read under a name that ends in {}"
# How a file begins, what it then is, and what to do about it.
_FORMATS = [
    (rb"\xd0\xcf\x11\xe0", "an old or password-protected Excel file", "Save it as .xlsx"),
    (rb"PK\x03\x04.{26}mimetype", "an OpenDocument file", "Save it as .xlsx"),
    (rb"\$FL[23]@", "an SPSS data file", _AS_CSV),
    (rb"<stata_dta>|[n-s][\x01\x02]\x01\0", "a Stata data file", _AS_CSV),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS data file", _AS_CSV),
    (rb"(RDX[23]\n)?X\n\0\0\0", "an R data file", _AS_CSV),
    (rb"ARROW1\0|FEA1\0", "a Feather or Arrow file", _AS_CSV),
    (rb"SQLite format 3\0", "an SQLite database", _AS_CSV),
    (rb"\x80[\x02-\x05][\x95c}\]]", "a Python pickle, which could run code if opened", _AS_CSV),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file, which has no headings", _AS_CSV),
    (rb"\x93NUMPY", "a NumPy array, which has no headings", _AS_CSV),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (
        rb"0 {7}.{160}\d\d\.\d\d\.\d{4}\.\d\d\.\d\d|\xffBIOSEMI",
        "an EDF or BDF recording",
        _BY_NAME.format(".edf or .bdf"),
    ),
    (rb"\0\0\0d\0\0\0\x1f", "a FIF recording", _BY_NAME.format(".fif")),
    (
        rb"Brain ?Vision Data Exchange",
        "a BrainVision header or marker file",
        _BY_NAME.format(".vhdr"),
    ),
    (rb"XDF:.{2,12}<", "an XDF recording", _EXPORT),
    (
        rb"(.{344}n[+i]1|.{4}n[+i]2)\0",
        "a NIfTI or CIFTI image",
        "Parcellate it, and save its regions' series as .ptseries.nii or CSV",
    ),
    (rb"%PDF-\d", "a PDF document", _AS_CSV),
    (rb"BZh\d1AY&SY", "a bzip2 archive", _UNPACK),
    (rb"\xfd7zXZ\0", "an xz archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
]


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB")


def check_unpacked_size(archive: zipfile.ZipFile, path: Path) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise too_large(path)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file to read, or a message saying why it cannot be had."""
    if isinstance(path, FramePath):
        yield io.BytesIO(path.content)
        return
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large(path)
        with path.open("rb") as file:
            packed = file.peek(2)[:2] == b"\x1f\x8b"
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if packed else file
    except FileNotFoundError:
        near = [p.name for p in path.parent.glob("*")]
        raise InputError(f"{path}: no such file{suggestion(path.name, near)}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        data = file.read(MAX_FILE_BYTES + 1) if isinstance(file, gzip.GzipFile) else file.read()
    if len(data) > MAX_FILE_BYTES:
        raise too_large(path)
    return data


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Around a library's reader, which has no one class of error for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: not a readable {kind} ({error})") from None


def optional_library(name: str, extra: str, path: Path) -> Any:
    """The module that reading this file takes, or a message that names tomphi's extra."""
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"{path}: reading it needs {name}: install tomphi with its [{extra}] extra"
        ) from None


def refuse_other_format(data: bytes, path: Path) -> None:
    for beginning, name, advice in _FORMATS:
        if re.match(beginning, data, re.DOTALL):
            raise InputError(f"{path}: {name}. {advice}.")
