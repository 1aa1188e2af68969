"""The files that tomphi made in a folder, so that it replaces those and touches no other.

tomphi-files.json lists them in groups, with their checksums. A group is written in a temporary
folder, and then takes the place of the last one whole.
"""

import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tomphi import atomic
from tomphi.errors import InputError, RunError
from tomphi.runs.stored import Damaged, file_crc, read_json, store

LIST = "tomphi-files.json"
SAVED = "tomphi-figures.json"
SET_ASIDE = ".changed"
UNCERTAIN = "uncertain"  # a group that may be the user's: a file is set aside if its name is needed
log = logging.getLogger("tomphi")


def page_and_figures(page: Path) -> list[str]:
    """The files of a page that tomphi wrote, by its captions; none if it is another's."""
    with suppress(OSError):
        if "· tomphi</title>".encode() in (content := page.read_bytes()):
            figures = re.findall(rb"<code>(figures/[a-z0-9._-]+\.svg)</code>", content)
            return [page.name, *(name.decode() for name in figures)]
    return []


@contextmanager
def saving_outside(run_folder: Path, path: Path, force: bool) -> Iterator[None]:
    """Around the writing of a file that the user has named. It is known again by its checksum."""
    record, saved = run_folder / SAVED, []
    with suppress(Damaged):
        saved = read_json(record)["checksums"]
    if path.is_file() and not force and file_crc(path) not in saved:
        raise InputError(
            f"{path} exists, and is not a figure as this run saved it; choose another --out, or "
            "replace it with --force"
        )
    yield
    with suppress(RunError):  # a run may be someone else's, and read-only
        store(record, {"checksums": sorted({*saved, file_crc(path)})})


class Outputs:
    """`listed` is false where there is no list, or it is damaged: `adopt` then makes one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.listed = folder, False
        self.groups: dict[str, dict[str, int]] = {}
        with suppress(Damaged):
            self.groups, self.listed = read_json(folder / LIST).get("groups", {}), True

    def adopt(self, group: str, names: Iterable[str]) -> None:
        """Take files for tomphi's own, as they now are."""
        paths = {name: self.folder / name for name in names}
        self.groups[group] = {name: file_crc(p) for name, p in paths.items() if p.is_file()}

    def save(self) -> None:
        store(self.folder / LIST, {"groups": self.groups})

    def changed(self, group: str) -> list[str]:
        """The files of a group that have been deleted, edited or damaged."""

        def same(name: str, crc: int) -> bool:
            with suppress(OSError):
                return file_crc(self.folder / name) == crc
            return False

        return [name for name, crc in self.groups.get(group, {}).items() if not same(name, crc)]

    def refuse_others(self, names: Iterable[str]) -> None:
        own = {name for files in self.groups.values() for name in files}
        for name in names:
            path = self.folder / name
            if name not in own and (path.exists() or path.is_symlink()):
                raise InputError(
                    f"tomphi did not make {path}, and a run in {self.folder} would replace its "
                    f"{name}; move that file, or choose another folder"
                )

    def _set_aside(self, path: Path) -> None:
        marks = (SET_ASIDE + (f"-{number}" if number > 1 else "") for number in count(1))
        aside = next(p for mark in marks if not (p := path.with_stem(path.stem + mark)).exists())
        path.rename(aside)
        log.warning(f"Warning: {path} was changed after tomphi wrote it; it is now {aside.name}")

    def withdraw(self, *groups: str) -> None:
        """Delete these groups' files, but keep under another name any that was changed."""
        for group in groups:
            changed = set(self.changed(group))
            for name in self.groups.pop(group, {}):
                if name not in changed:
                    (self.folder / name).unlink()
                elif (self.folder / name).exists():
                    self._set_aside(self.folder / name)
        self.save()

    @contextmanager
    def replacing(self, group: str, *outdating: str) -> Iterator[Path]:
        """Give an empty folder. If the block succeeds, what it holds becomes the group."""
        draft = atomic.temporary_name(self.folder / group)
        try:
            draft.mkdir(parents=True)
            yield draft
            paths = sorted(path for path in draft.rglob("*") if path.is_file())
            made = {path.relative_to(draft).as_posix(): file_crc(path) for path in paths}
            self.refuse_others(made)
            for name in made.keys() & self.groups.get(UNCERTAIN, {}).keys():
                del self.groups[UNCERTAIN][name]
                if (path := self.folder / name).is_file() and file_crc(path) != made[name]:
                    self._set_aside(path)
            self.withdraw(*outdating, group)
            self.groups[group] = made  # listed first: one that is not moved counts as deleted
            self.save()
            for name in made:
                (self.folder / name).parent.mkdir(exist_ok=True)
                shutil.move(draft / name, self.folder / name)
        except OSError as error:
            raise RunError(f"{error.filename or self.folder}: {error.strerror or error}") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
