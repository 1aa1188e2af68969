"""Score span proposals against the labelled passages: python -m tools.score_spans [--errors]."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tomphi.studies.phi.corpus.spans import syntax
from tomphi.studies.phi.corpus.spans.masks import KINDS

PASSAGES = Path(__file__).parent / "labelled" / "spans.txt"
Label = tuple[str, int, int]
_OPENS = {"{": "complement", "<": "msv"}


def unmarked(line: str) -> tuple[str, set[Label]]:
    """A passage's text, and the (kind, start, end) that its brackets mark."""
    text, labels, opened = "", set(), []
    for character in line:
        if character in _OPENS:
            opened.append((_OPENS[character], len(text)))
        elif character in "}>":
            labels.add((*opened.pop(), len(text)))
        else:
            text += character
    return text, labels


def compared(parser: Any) -> Iterator[tuple[str, set[Label], set[Label]]]:
    """Each passage, its labels and its proposals."""
    for line in PASSAGES.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            text, labels = unmarked(line)
            yield text, labels, {(s.kind, s.start, s.end) for s in syntax.propose(text, parser)}


def scores(passages: list[tuple[str, set[Label], set[Label]]], kind: str) -> dict[str, float]:
    """A proposal is right only if both of its ends are."""
    labelled = {(text, span) for text, spans, _ in passages for span in spans if span[0] == kind}
    proposed = {(text, span) for text, _, spans in passages for span in spans if span[0] == kind}
    right = len(labelled & proposed)
    return {
        "labelled": len(labelled),
        "proposed": len(proposed),
        "right": right,
        "precision": right / len(proposed),
        "recall": right / len(labelled),
        "F1": 2 * right / (len(labelled) + len(proposed)),
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--parser", default=syntax.PARSER)
    arguments.add_argument("--errors", action="store_true", help="list each disagreement")
    options = arguments.parse_args()
    passages = list(compared(syntax.load_parser(options.parser)))
    print(f"{len(passages)} passages, {sum(len(text.split()) for text, _, _ in passages)} words")
    for kind in KINDS:
        print(
            kind,
            *(f"{name} {value:.3g}" for name, value in scores(passages, kind).items()),
            sep="  ",
        )
    for text, labels, proposals in passages if options.errors else []:
        for label in sorted(labels ^ proposals):
            print("missed" if label in labels else "extra", label[0], repr(text[slice(*label[1:])]))


if __name__ == "__main__":
    main()
