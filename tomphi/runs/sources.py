"""Whether a study's own files are still what its run was planned from."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tomphi.errors import InputError
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run, sha256
from tomphi.runs.stored import stamp_of
from tomphi.tables.text import quantity

LAST_THAT_GUESSED = 2  # the format of the last release whose readers went on after a guess
MOST_NAMED = 5
log = logging.getLogger("tomphi")


@dataclass
class Sources:
    """The input files that differ from the plan's, by their paths."""

    changed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    moved: bool = False  # all the data are gone, as where the run was copied to another machine
    misread: bool = False  # by an earlier tomphi

    @property
    def differ(self) -> bool:
        return bool(self.changed or self.new or (self.gone and not self.moved))

    def _files(self) -> dict[tuple[str, str], list[str]]:
        return {
            ("has changed", "have changed"): self.changed,
            ("is gone", "are gone"): self.gone,
            ("is new", "are new"): self.new,
        }

    def notices(self) -> list[str]:
        """For a report too, so they name no file: its name may hold a participant's id."""
        found = [
            f"Since this run was planned, {quantity(len(files), 'input file')} "
            f"{verbs[len(files) > 1]}. Run the study file again to take that up."
            for verbs, files in self._files().items()
            if files
        ]
        if self.misread:
            found.append(
                "OUTDATED: an earlier tomphi read this study's files, and may have misread them. "
                "Run the study file again: a run that is named alone keeps what was read."
            )
        return found

    def lines(self) -> list[str]:
        """For a terminal: the notices, and the first files of each kind."""
        files = self._files().items()
        named = [f"  {path} {verbs[0]}" for verbs, paths in files for path in paths[:MOST_NAMED]]
        return self.notices() + named

    def warn(self) -> None:
        for line in self.lines():
            log.warning(line)


def _misread(run: Run, can_be_read: bool) -> bool:
    study, version = study_of(run.manifest.kind), run.manifest.read_in_format
    if version > LAST_THAT_GUESSED:
        return False
    if not can_be_read:
        return study.may_be_misread(study.settings_of(run), version)
    try:
        return not study.reads_alike(study.settings_of(run), run)
    except InputError:
        return True


def compare(run: Run) -> Sources:
    manifest, study, found = run.manifest, study_of(run.manifest.kind), Sources()
    for path, planned in manifest.input_hashes.items():
        try:
            touched = stamp_of(Path(path)) != manifest.input_stamps.get(path)
            if touched and sha256(Path(path)) != planned:
                found.changed.append(path)
        except OSError:
            found.gone.append(path)
    with suppress(InputError, OSError):  # a folder that has been emptied
        present = map(str, study.files_in_folders(study.settings_of(run)))
        found.new = [path for path in present if path not in manifest.input_hashes]
    data = manifest.input_hashes.keys() - {manifest.study_path}
    found.moved = data <= set(found.gone)
    found.misread = _misread(run, not (found.new or data & {*found.changed, *found.gone}))
    return found
