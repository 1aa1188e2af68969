"""The pages of the manual, and their blocks of code."""

import re
from dataclasses import dataclass

from tests.conftest import ROOT

_PATHS = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("manifests/*/*.md")]
PAGES = {p.relative_to(ROOT).as_posix(): p.read_text(encoding="utf-8") for p in sorted(_PATHS)}
_FENCED = re.compile(r"^( *)(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\2 *$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int  # of its opening fence


def blocks(text, *languages):
    """Every fenced block, also within a list, or those in these languages."""
    found = [
        Block(
            match[3].strip(),
            re.sub(rf"(?m)^{match[1]}", "", match[4]),
            text.count("\n", 0, match.start()) + 1,
        )
        for match in _FENCED.finditer(text)
    ]
    return [block for block in found if block.language in languages or not languages]


def prose(text):
    return _FENCED.sub("", text)


def sections(text, marks):
    """The text under each heading of one level, such as "##", up to the next one as high."""
    parts = re.split(rf"(?m)^(#{{2,{len(marks)}}}) (.*)\n", text)[1:]
    triples = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return {title: body for level, title, body in triples if level == marks}
