"""Complement clauses and mental-state verbs, proposed from spaCy's parse of English."""

from collections.abc import Iterator
from typing import Any

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.spans.masks import Kind, Span

PARSER = "en_core_web_sm"

MENTAL_VERBS = frozenset(
    # Belief and knowledge; desire and intention; attitude and emotion.
    """
    anticipate assume believe comprehend conclude consider decide deduce discover disbelieve
    distrust doubt dream expect forget guess imagine infer know learn misremember mistrust
    misunderstand notice overlook ponder predict presume pretend realise realize recall reckon
    recognise recognize recollect remember speculate suppose suspect think trust understand wonder
    crave desire hope intend plan prefer want wish yearn
    admire adore despise detest dislike dread enjoy envy fear hate like loathe love regret resent
    worry
    """.split()  # noqa: SIM905
)
MENTAL_WITH_CLAUSE = frozenset(
    "accept agree aim bet care feel figure find gather long mean mind reason see sense".split()  # noqa: SIM905
)
"""Mental only when a clause or an infinitive follows: `finds that ...`, not `finds the key`."""
MENTAL_PHRASES = frozenset({("find", "out"), ("figure", "out"), ("work", "out")})

_COMPLEMENTIZERS = {"that", "whether", "if"}
_QUESTION_TAGS = {"WP", "WP$", "WRB", "WDT"}
_FINITE_TAGS = {"VBD", "VBP", "VBZ", "MD"}
_SMALL_CLAUSE_VERBS = {"let", "make", "help", "have", "watch"}


def load_parser(name: str = PARSER) -> Any:
    """Load and return the spaCy model `name`, which must be installed and parse English."""
    try:
        import spacy
    except ImportError:
        raise InputError("proposing spans needs spaCy: install tomphi's [spans] extra") from None
    try:
        parser = spacy.load(name, exclude=["ner"])
    except (OSError, ValueError):
        raise InputError(
            f"the spaCy model {name!r} is not installed: run `python -m spacy download {name}`"
        ) from None
    if parser.lang != "en" or "parser" not in parser.pipe_names:
        raise InputError(f"the spaCy model {name!r} does not parse English, as the rules need")
    return parser


def propose(text: str, parser: Any) -> list[Span]:
    """Return the finite complement clauses and mental-state verbs that `parser` finds in `text`.

    The spans are sorted, and each has its sentence as its context.
    """
    # One character for one, so that offsets hold: the parser was trained on plain typography.
    plain = text.translate(str.maketrans("‘’“”\n\t\xa0", "''\"\"   "))
    spans = set()
    for sentence in parser(plain).sents:
        context = _trimmed(list(sentence), punctuation=False)
        for kind, tokens in _candidates(sentence):
            if inside := _trimmed(tokens, punctuation=True):
                start, end = _extent(inside)
                context_start, context_end = _extent(context)
                spans.add(Span(kind, start, end, context_start, context_end))
    return sorted(spans)


def _candidates(sentence: Any) -> Iterator[tuple[Kind, list[Any]]]:
    for token in sentence:
        if _is_complement(token):
            yield "complement", _clause(token)
        if _is_mental(token):
            yield "msv", [token]


def _is_complement(verb: Any) -> bool:
    """Whether `verb` heads a tensed clause that completes an earlier verb, adjective or noun."""
    head = verb.head
    if verb.i <= head.i or not _is_finite(verb):
        return False
    clause = _clause(verb)
    opener = clause[0]
    marked = opener.dep_ == "mark" and opener.lower_ in _COMPLEMENTIZERS
    if verb.dep_ == "acl":  # the news that she had left
        return bool(marked and opener.lower_ == "that")
    if verb.dep_ == "pcomp":  # about whether it was true
        return bool(marked or opener.tag_ in _QUESTION_TAGS)
    if verb.dep_ == "advcl":  # the parser takes some embedded questions for conditions
        return bool(opener.i == head.i + 1 and head.lemma_ in ("ask", "wonder", "check", "know"))
    if verb.dep_ != "ccomp":
        return False
    # Direct speech and run-on sentences are set off by punctuation; a complement is not.
    set_off = opener.is_punct or opener.nbor(-1).is_punct
    return bool(marked or not (set_off or head.lemma_ in _SMALL_CLAUSE_VERBS))


def _is_finite(verb: Any) -> bool:
    has_subject = any(child.dep_.startswith(("nsubj", "csubj", "expl")) for child in verb.children)
    auxiliaries = [child for child in verb.children if child.dep_.startswith("aux")]
    tensed = auxiliaries[0] if auxiliaries else verb
    return has_subject and tensed.tag_ in _FINITE_TAGS


def _clause(verb: Any) -> list[Any]:
    """A verb's phrase, up to a comma after which the sentence goes on by itself."""
    tokens = [token for token in verb.subtree if token.i > verb.head.i]
    for index, token in enumerate(tokens[:-1]):
        goes_on = tokens[index + 1].lower_ in ("and", "but", "so")
        if token.i > verb.i and (token.text == ";" or (token.text == "," and goes_on)):
            return tokens[:index]
    return tokens


def _is_mental(token: Any) -> bool:
    if token.pos_ != "VERB" or token.dep_ == "amod":
        return False
    lemma = token.lemma_.lower()
    if token.lower_ == "supposed" and token.tag_ == "VBN":  # is supposed to
        return False
    if lemma in MENTAL_WITH_CLAUSE and any(
        (child.dep_ == "ccomp" and _is_complement(child))
        or (child.dep_ == "xcomp" and lemma in ("aim", "long", "mean"))
        for child in token.children
    ):
        return True
    phrases = {(lemma, child.lower_) for child in token.children if child.dep_ == "prt"}
    return lemma in MENTAL_VERBS or bool(phrases & MENTAL_PHRASES)


def _trimmed(tokens: list[Any], punctuation: bool) -> list[Any]:
    kept = [t for t in tokens if not (t.is_space or (punctuation and t.is_punct))]
    if not kept:
        return []
    return [token for token in tokens if kept[0].i <= token.i <= kept[-1].i]


def _extent(tokens: list[Any]) -> tuple[int, int]:
    return tokens[0].idx, tokens[-1].idx + len(tokens[-1])
