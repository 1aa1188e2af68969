"""The file of span labels: a row a span, quoted in its context as `she thinks [[it is late]]`."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.raw import Key
from tomphi.studies.phi.corpus.readers.stimuli import describe, unknown_stimulus
from tomphi.studies.phi.corpus.review import read_reviewed
from tomphi.studies.phi.corpus.spans.masks import KINDS, Span
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt

COLUMNS = ["task", "stimulus", "kind", "label", "occurrence", "labelled_by", "fingerprint"]

Extent = tuple[int, int, int, int]  # a span's start and end, and then its context's

_LABEL = re.compile(r"(.*?)\[\[(?!\[)(.+?)\]\](?!\])(.*)", re.DOTALL)
# Spreadsheets and word processors change these as one types.
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")


def fingerprint(text: str) -> str:
    """Return a short hash of a text's words. Its "t" keeps a spreadsheet from seeing a number."""
    return "t" + hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:10]


def read_label_table(path: Path, encoding: str | None = None) -> Table:
    """Read a label file as a table of text under `COLUMNS`, of which the first four are needed."""
    return read_reviewed(path, "spans", COLUMNS[:4], COLUMNS[4:], encoding=encoding)


def keys_of(table: Table) -> list[Key]:
    """Return the task and stimulus of each row of a label file's table."""
    return list(zip(table.labels("task"), table.labels("stimulus"), strict=True))


def stale_rows(table: Table, texts: Mapping[Key, str]) -> list[int]:
    """Return the rows of `table` that were written for another wording than that in `texts`."""
    if "fingerprint" not in table:
        return []
    fingerprints = table.texts("fingerprint", blank=True)
    return [
        row
        for row, (key, written) in enumerate(zip(keys_of(table), fingerprints, strict=True))
        if written and key in texts and written.lower() != fingerprint(texts[key])
    ]


def read_spans(
    path: Path, texts: dict[Key, str], known: dict[Key, str], encoding: str | None = None
) -> dict[Key, list[Span]]:
    """Read the sorted spans of each stimulus in `texts` from the label file at `path`.

    Labels of other `known` stimuli are passed over, and those of unknown ones are refused.
    """
    table = read_label_table(path, encoding)
    keys = keys_of(table)
    if stale := stale_rows(table, texts):
        row = stale[0]
        raise InputError(
            f"{table.place(row)}: the text of {describe(keys[row])} has changed since it was "
            "labelled. Check its labels and empty their fingerprint cells, or have them proposed "
            "afresh with `tomphi spans STUDY --update`."
        )
    kinds = table.choices("kind", [*KINDS, "none"])
    occurrences = table.numbers("occurrence", True) if "occurrence" in table else [0] * len(table)
    labels = table.texts("label", blank=True)
    spans: dict[Key, set[Span]] = {}
    for row, key in enumerate(keys):
        if key not in known:
            raise unknown_stimulus(key, known, table.place(row))
        if key in texts and kinds[row] != "none":
            place = table.place(row, "label")
            extent = locate(labels[row], texts[key], occurrences[row], place)
            kind = next(kind for kind in KINDS if kind == kinds[row])
            spans.setdefault(key, set()).add(Span(kind, *extent))
    return {key: sorted(stimulus_spans) for key, stimulus_spans in spans.items()}


def locate(label: str, text: str, occurrence: float, place: str) -> Extent:
    """Return the start and end in `text` of a label's span, and then those of its context.

    `occurrence` chooses among several matches, counting from 1. A refusal begins with `place`.
    """
    parts = _LABEL.fullmatch(label)
    if not parts or not parts[2].strip() or "[[" in parts[3]:
        raise InputError(
            f"{place}: quote the context with one span in double square brackets, "
            "as in: Ann thinks [[that it is late]]"
        )
    before, span, after = parts.groups()
    extents = _occurrences(before, span, after, text)
    quoted = repr(excerpt(label))
    if not extents:
        raise InputError(f"{place}: {quoted} is not in the stimulus; quote it word for word")
    if occurrence in range(1, len(extents) + 1):
        return extents[int(occurrence) - 1]
    if len(extents) > 1 or occurrence > 0:
        raise InputError(
            f"{place}: the stimulus has {quoted} in {len(extents)} place(s). "
            "Say which in the column 'occurrence', counting from 1."
        )
    return extents[0]


def _occurrences(before: str, span: str, after: str, text: str) -> list[Extent]:
    """Find every match, whatever its spacing and quotation marks; only whole words, if any are."""

    def loosely(words: str) -> str:
        return r"\s+".join(map(re.escape, words.translate(_TYPOGRAPHY).split()))

    lead = loosely(before) + r"\s*" if before.strip() else ""
    tail = r"\s*" + loosely(after) if after.strip() else ""
    context = f"({lead}({loosely(span)}){tail})"
    plain = text.translate(_TYPOGRAPHY)
    matches = list(re.finditer(rf"(?<!\w)(?={context}(?!\w))", plain))
    matches = matches or list(re.finditer(f"(?={context})", plain))
    return [(*match.span(2), *match.span(1)) for match in matches]


def label_rows(key: Key, text: str, spans: Iterable[Span], labelled_by: str) -> list[list[str]]:
    """Return one stimulus's rows under `COLUMNS`. With no span, it has one of kind `none`."""
    rows = []
    for span in sorted(spans):
        before = text[span.context_start : span.start]
        inside = text[span.start : span.end]
        after = text[span.end : span.context_end]
        starts = [extent[0] for extent in _occurrences(before, inside, after, text)]
        repeated = len(starts) > 1 and span.start in starts
        occurrence = str(starts.index(span.start) + 1) if repeated else ""
        rows.append([span.kind, " ".join(f"{before}[[{inside}]]{after}".split()), occurrence])
    if not rows:
        rows.append(["none", "", ""])
    return [[*key, *row, labelled_by, fingerprint(text)] for row in rows]
