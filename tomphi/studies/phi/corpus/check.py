"""What `tomphi check` says of a Φ study, from `Corpus.summary`."""

from collections.abc import Iterator, Sequence
from typing import Any

from tomphi.tables.text import listing, printable, quantity

MOSTLY_PARAPHRASE = 0.9  # of a cell's words


def describe(found: dict[str, Any]) -> str:
    parts = [_kept(found), _cells(found), _dropped(found), _additions(found), thin_cells(found)]
    parts.append(f"note: {note}" for note in found["notes"])
    return "\n\n".join(filter(None, ("\n".join(map(printable, part)) for part in parts)))


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """Columns of text to the left, and of numbers to the right, under a row of headings."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    pads = [str.rjust if isinstance(cell, int | float) else str.ljust for cell in rows[-1]]
    return [
        "  ".join(pad(str(c), w) for pad, c, w in zip(pads, row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _kept(found: dict[str, Any]) -> Iterator[str]:
    originals = found["responses"] - found["augmented_responses"]
    yield (
        f"Kept {quantity(originals, 'response')} to "
        f"{quantity(found['stimuli'], 'stimulus', 'stimuli')}, "
        f"in {quantity(len(found['tasks']), 'task')} and {len(found['cells'])} cells."
    )
    for task in found["tasks"]:
        yield f"  {task['task']}: {quantity(task['stimuli'], 'stimulus', 'stimuli')}"


def cell_flag(cell: dict[str, Any]) -> str:
    """Why a cell says little about people, if it does."""
    share = cell["augmented_words"] / cell["words"]
    flags = ["one answer"] * (cell["responses"] - cell["augmented_responses"] == 1)
    return ", ".join(flags + [f"{int(100 * share)}% paraphrase"] * (share >= MOSTLY_PARAPHRASE))


def thin_cells(found: dict[str, Any]) -> list[str]:
    """A warning of the flagged cells, which `check`, the plan and the report share."""
    flagged = [
        f"{cell['task']}: {cell['stimulus']} at score {cell['score']} ({flag})"
        for cell in found["cells"]
        if (flag := cell_flag(cell))
    ]
    warning = (
        f"Thin cells: {len(flagged)} of {len(found['cells'])} are a single answer, or at least "
        f"{MOSTLY_PARAPHRASE:.0%} paraphrase. Their Φ describes that answer or the paraphraser, "
        f"not the score: {listing(flagged)}."
    )
    return [warning] if flagged else []


def _cells(found: dict[str, Any]) -> list[str]:
    columns = {name: name for name in ("task", "stimulus", "score", "responses", "words")}
    if "arrays" in found:
        columns["words"] = "tokens"
    if found["augmented_responses"]:
        columns["augmented_words"] = "augmented words"
    if found["short_cells"] and found.get("needs_words", True):
        columns["words_short"] = "short by"
    cells = [cell | {"flag": cell_flag(cell)} for cell in found["cells"]]
    if any(cell["flag"] for cell in cells):
        columns["flag"] = "flag"
    rows = [[cell[name] for name in columns] for cell in cells]
    return aligned([list(columns.values()), *rows])


def _dropped(found: dict[str, Any]) -> Iterator[str]:
    total = sum(found["dropped"].values())
    yield f"Dropped {quantity(total, 'response')}:" if total else "No response was dropped."
    for reason, count in found["dropped"].items():
        yield f"{count:>7,}  {reason} (first at {found['dropped_at'][reason]})"
    if found["dropped_stimuli"]:
        names = [f"{one['task']}: {one['stimulus']}" for one in found["dropped_stimuli"]]
        yield f"Stimuli with no response left: {listing(names)}."


def _words(found: dict[str, Any]) -> Iterator[str]:
    target = f"{found['target_words']:,} words"
    if found["short_cells"]:
        yield (
            f"Cells short of {target}: {found['short_cells']} of {len(found['cells'])}. "
            "`tomphi augment` fills them with paraphrases; `min_tokens` uses them as they are."
        )
    else:
        yield f"Every cell has {target}."


def _additions(found: dict[str, Any]) -> Iterator[str]:
    if "arrays" in found:
        layers, width = found["arrays"]
        yield f"The arrays have {quantity(layers, 'layer')} of {quantity(width, 'dimension')}."
        return
    if found.get("needs_words", True):
        yield from _words(found)
    if found["augmented_responses"]:
        yield (
            f"Paraphrases: {found['augmented_responses']:,}, {found['augmented_share']:.1%} "
            f"of all words, from {listing(found['generators'])}."
        )
    if any(found["spans"].values()):
        counts = ", ".join(f"{kind} in {count}" for kind, count in found["spans"].items())
        yield f"Span labels: {counts} of {quantity(found['stimuli'], 'stimulus', 'stimuli')}."
    else:
        yield "No span labels, so only the span `entire` can run. `tomphi spans` proposes them."
