"""Fill short cells with paraphrases of their own responses (Li 2025, 2.2.4)."""

from pathlib import Path

from tomphi.errors import RunError
from tomphi.studies.phi.corpus.augment import fill
from tomphi.studies.phi.corpus.augment.endpoint import Endpoint
from tomphi.studies.phi.corpus.augment.local import LocalModel
from tomphi.studies.phi.corpus.augment.record import Record
from tomphi.studies.phi.corpus.augment.rule import Rule
from tomphi.studies.phi.corpus.corpus import Corpus
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.settings import CorpusSettings

__all__ = ["Endpoint", "LocalModel", "Record", "Rule", "augment", "open_record"]


def open_record(settings: CorpusSettings, path: Path, rule: Rule) -> tuple[Corpus, Record]:
    """The corpus with the paraphrases that `path` keeps so far, and that file, ready to grow."""
    so_far = settings.model_copy(update={"augmented": path if path.exists() else None})
    corpus = load_corpus(so_far, spans=False)
    return corpus, Record(corpus, path, rule)


def augment(
    settings: CorpusSettings,
    path: Path,
    source: fill.Generator | Path,
    rule: Rule | None = None,
    seed: int = 0,
    patience: int = fill.PATIENCE,
    progress: bool = False,
) -> Record:
    """Add to the file at `path`, from a generator or a table, until the cells are full."""
    corpus, record = open_record(settings, path, rule or Rule())
    if isinstance(source, Path):
        fill.take_from(record, corpus, source)
    elif record.short_cells():
        _ = record.rule.classifier  # a judge that cannot load fails before a reply is paid for
        try:
            fill.generate(record, source, seed, patience, progress)
        except RunError as error:
            raise RunError(f"{error}\nRun the command again to go on from {path}.") from error
    if not path.exists():
        record.save()
    return record
