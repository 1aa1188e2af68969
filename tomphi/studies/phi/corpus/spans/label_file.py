"""The file of span labels: a row a span, quoted in its context as `she thinks [[it is late]]`."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.files import Key, describe, unknown_stimulus
from tomphi.studies.phi.corpus.review import read_reviewed
from tomphi.studies.phi.corpus.spans.masks import KINDS, Span
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt

COLUMNS = ["task", "stimulus", "kind", "label", "occurrence", "labelled_by", "fingerprint"]

_LABEL = re.compile(r"(.*?)\[\[(?!\[)(.+?)\]\](?!\])(.*)", re.DOTALL)
# Spreadsheets and word processors change these as one types.
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")


def fingerprint(text: str) -> str:
    """Identifies a stimulus's wording. The letter keeps a spreadsheet from seeing a number."""
    return "t" + hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:10]


def read_label_table(path: Path, encoding: str | None = None) -> Table:
    return read_reviewed(path, "spans", COLUMNS[:4], COLUMNS[4:], encoding=encoding)


def keys_of(table: Table) -> list[Key]:
    return list(zip(table.labels("task"), table.labels("stimulus"), strict=True))


def stale_rows(table: Table, texts: Mapping[Key, str]) -> list[int]:
    """The rows that were written for another wording of their stimulus."""
    if "fingerprint" not in table:
        return []
    prints = zip(keys_of(table), table.texts("fingerprint", blank=True), strict=True)
    return [
        row
        for row, (key, mark) in enumerate(prints)
        if mark and key in texts and mark.lower() != fingerprint(texts[key])
    ]


def read_spans(
    path: Path, texts: dict[Key, str], known: dict[Key, str], encoding: str | None = None
) -> dict[Key, list[Span]]:
    """The spans of the stimuli in `texts`. Labels of other `known` stimuli are passed over."""
    table = read_label_table(path, encoding)
    keys = keys_of(table)
    for row in stale_rows(table, texts)[:1]:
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
            slices = locate(labels[row], texts[key], occurrences[row], place)
            kind = next(kind for kind in KINDS if kind == kinds[row])
            spans.setdefault(key, set()).add(Span(kind, *slices))
    return {key: sorted(found) for key, found in spans.items()}


def locate(label: str, text: str, occurrence: float, place: str) -> tuple[int, int, int, int]:
    """Where a label's span and context are in the text. `occurrence` counts from 1."""
    parts = _LABEL.fullmatch(label)
    if not parts or not parts[2].strip() or "[[" in parts[3]:
        raise InputError(
            f"{place}: quote the context with one span in double square brackets, "
            "as in: Ann thinks [[that it is late]]"
        )
    found = _occurrences(parts[1], parts[2], parts[3], text)
    quoted = repr(excerpt(label))
    if not found:
        raise InputError(f"{place}: {quoted} is not in the stimulus; quote it word for word")
    if occurrence in range(1, len(found) + 1):
        return found[int(occurrence) - 1]
    if len(found) > 1 or occurrence > 0:
        raise InputError(
            f"{place}: the stimulus has {quoted} in {len(found)} place(s). "
            "Say which in the column 'occurrence', counting from 1."
        )
    return found[0]


def _occurrences(before: str, span: str, after: str, text: str) -> list[tuple[int, int, int, int]]:
    """Every match, whatever its spacing and quotation marks; whole words, if any are."""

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
    """A stimulus's rows under `COLUMNS`. One of kind `none` records that it has no span."""
    rows = []
    for span in sorted(spans):
        before = text[span.context_start : span.start]
        inside, after = text[span.start : span.end], text[span.end : span.context_end]
        starts = [found[0] for found in _occurrences(before, inside, after, text)]
        repeated = len(starts) > 1 and span.start in starts
        occurrence = str(starts.index(span.start) + 1) if repeated else ""
        rows.append([span.kind, " ".join(f"{before}[[{inside}]]{after}".split()), occurrence])
    return [[*key, *row, labelled_by, fingerprint(text)] for row in rows or [["none", "", ""]]]
