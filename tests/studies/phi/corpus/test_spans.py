import importlib.util

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.studies.phi.corpus.files import TEXTS, load, read_rows, save_csv, save_study
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.kinds import load_study
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.spans import label_file, syntax
from tomphi.studies.phi.corpus.spans.masks import KINDS, Span, token_weights
from tools import score_spans

KEY = ("Hinting", "1")


def labels(folder, *rows):
    return save_csv(folder / "spans.csv", [label_file.COLUMNS[:5], *([*KEY, *row] for row in rows)])


def quoted(corpus, key):
    return [(span.kind, corpus.texts()[key][span.start : span.end]) for span in corpus.spans[key]]


def test_labels_become_the_papers_mask_on_a_real_tokenizers_tokens(tmp_path):
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = labels(tmp_path, ["complement", "Ann thinks [[that it is cold]],"], ["MSV", "[[want]]"])
    spans = load(tmp_path, span_labels=path).spans[KEY]
    tokenizer = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M", "tokenizer.json"))
    encoding = tokenizer.encode(TEXTS[KEY])

    def text_at(kind, weight):
        weights = token_weights(spans, kind, [(0, 0), *encoding.offsets])
        assert weights[0] == 0.2
        return tokenizer.decode(
            [i for i, w in zip(encoding.ids, weights[1:], strict=True) if w == weight]
        )

    assert text_at("complement", 1.0) == " that it is cold"
    assert text_at("complement", 0.6) == "Ann thinks,"
    assert text_at("complement", 0.2) == " and says so. What does she want?"
    assert text_at("msv", 1.0) == " want"
    assert token_weights(spans[:1], "msv", encoding.offsets) is None


def test_a_span_wins_over_anothers_context():
    spans = [Span("msv", 0, 1, 0, 3), Span("msv", 2, 3, 0, 3)]
    offsets = [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert token_weights(spans, "msv", offsets, (3, 2, 1)).tolist() == [3, 2, 3, 1]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["he", "she", "knows", "“no”", "it."]), min_size=1), st.data())
def test_a_written_label_is_found_where_it_was(words, data):
    text, place = " ".join(words), st.integers(0, len(words) - 1)
    outer, first, last, end = sorted(data.draw(place) for _ in range(4))
    starts = [len(" ".join([*words[:at], ""])) for at in range(len(words) + 1)]
    span = Span("msv", starts[first], starts[last + 1] - 1, starts[outer], starts[end + 1] - 1)
    ((*_, label, occurrence, _, _),) = label_file.label_rows(KEY, text, [span], "")
    assert Span("msv", *label_file.locate(label, text, float(occurrence or "nan"), "")) == span


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["msv", "Ann thinks"], "double square brackets"),
        (["msv", "Ann [[believes]]"], "is not in the stimulus"),
        (["msv", "[[h]]"], "Say which in the column 'occurrence'"),
        (["verb", "Ann [[thinks]]"], "'verb' is not one of"),
    ],
)
def test_a_bad_label_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        load(tmp_path, span_labels=labels(tmp_path, row))


def test_the_demo_has_all_three_spans_from_its_file():
    corpus = load_corpus(load_study(resource("manifests/demo/paper.toml")))
    assert corpus.span_kinds() == ["entire", "complement", "msv"]


@pytest.fixture(scope="module")
def parser(need):
    need(importlib.util.find_spec(syntax.PARSER), "spaCy's en_core_web_sm")
    return syntax.load_parser()


@pytest.mark.xdist_group("spacy")
def test_corrections_win_and_a_changed_stimulus_is_refused(tomphi, tmp_path, parser):
    study, path = save_study(tmp_path, 'span_labels = "spans.csv"'), tmp_path / "spans.csv"
    assert "`tomphi spans STUDY` writes it" in tomphi("check", study).err
    assert tomphi("spans", study).code == 0
    assert quoted(load_corpus(load_study(study)), KEY) == [
        ("complement", "that it is cold"),
        ("msv", "thinks"),
        ("msv", "want"),
    ]

    path.write_bytes(path.read_bytes().replace(b"[[that it is", b"that [[it is"))
    corrected = path.read_bytes()
    assert "left as it is" in tomphi("spans", study, "--update").out
    assert path.read_bytes() == corrected

    texts = TEXTS | {("Stories", "hat"): "Zoë knows he hates the hat. She hopes he will lie."}
    save_study(tmp_path, 'span_labels = "spans.csv"', texts=texts)
    assert "has changed since it was labelled" in tomphi("check", study).err
    assert tomphi("spans", study, "--update").code == 0
    corpus = load_corpus(load_study(study))
    assert quoted(corpus, KEY)[0] == ("complement", "it is cold")
    assert ("msv", "hopes") in quoted(corpus, ("Stories", "hat"))
    assert (tmp_path / "spans.csv.1.bak").read_bytes() == corrected
    assert {row["format"] for row in read_rows(path)} == {"1"}


@pytest.mark.xdist_group("spacy")
def test_proposals_agree_with_the_held_out_labels_as_the_docs_say(parser):
    passages = list(score_spans.compared(parser))
    assert min(score_spans.scores(passages, kind)["F1"] for kind in KINDS) > 0.85


@pytest.mark.xdist_group("spacy")
def test_a_missing_parser_is_named(tomphi, tmp_path, parser):
    result = tomphi("spans", save_study(tmp_path), "--parser", "en_core_web_none")
    assert result.code == 2
    assert "spacy download en_core_web_none" in result.err
