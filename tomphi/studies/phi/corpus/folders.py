"""Which files hold a study's responses. `status` asks too, so this loads no pandas."""

from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.settings import CorpusSettings
from tomphi.tables.sheets import SUFFIXES


def response_files(settings: CorpusSettings) -> list[Path]:
    """List a study's files of responses, without its other tables that share their folder."""
    others = settings.stimuli, settings.span_labels, settings.augmented
    return table_files(settings.responses, ignore=frozenset(filter(None, others)))


def table_files(path: Path, ignore: frozenset[Path] = frozenset()) -> list[Path]:
    """List the file `path` itself, or a folder's tables by name.

    A folder's hidden files, Excel's lock files and the resolved paths in `ignore` are left out.
    """
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in (*SUFFIXES, ".xls")
        and not file.name.startswith((".", "~$"))
        and file.resolve() not in ignore
    ]
    if not files:
        raise InputError(f"{path}: the folder holds no {', '.join(SUFFIXES)} file")
    return files
