from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tokenizers.processors import TemplateProcessing

from tests.models.plain import plain_log_probability
from tomphi.errors import InputError, RunError
from tomphi.models import logprobs
from tomphi.models.decoder import TREE_MODELS
from tomphi.models.loading import load_model
from tomphi.models.logprobs import log_probabilities
from tomphi.settings.models import ModelSpec

STORY = "Ann hides the key under the mat. Ben sees her do it, but she does not see him watching."
OPTIONS = [
    "\nYes.",
    "\nBen knows that Ann thinks that he knows nothing.",
    "\nBen knows that Ann thinks",
    "\nBen has no idea.",
    ".",
]
SHAPE = {"vocab_size": 49152, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.4}
ATTENTION = {**SHAPE, "num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 32}
ARCHITECTURES = {
    "gpt2": {**SHAPE, "num_attention_heads": 2},  # learned positions
    "bloom": {**SHAPE, "num_attention_heads": 2},  # ALiBi
    "mistral": {**ATTENTION, "sliding_window": 6},
    "mixtral": {**ATTENTION, "num_local_experts": 2},
    **dict.fromkeys(["gpt_neox", "llama", "olmo2", "qwen2", "qwen3"], ATTENTION),
    "gemma2": {**ATTENTION, "sliding_window": 6, "head_dim": 8},  # capped logits
    "mamba": SHAPE,  # no attention, so no keys and values to share
    "lfm2": {**ATTENTION, "layer_types": ["conv", "full_attention"]},  # both kinds of state
}


@pytest.fixture(scope="module")
def decoder(tiny_model):
    return load_model(ModelSpec.model_validate(str(tiny_model)), device="cpu")


def plain(decoder, context, options):
    return [plain_log_probability(decoder.network, decoder.tokenizer, context, o) for o in options]


def scores(decoder, context, options, threads=1):
    return log_probabilities(decoder, context, options, threads)[0]


@pytest.mark.parametrize("context", [STORY, "Ann", ""])
def test_batches_match_one_text_at_a_time(decoder, context):
    assert scores(decoder, context, OPTIONS) == pytest.approx(
        plain(decoder, context, OPTIONS), abs=1e-4
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, {}) for name in sorted(TREE_MODELS | set(ARCHITECTURES))),
        ("mistral", {"sliding_window": 4096}),
        ("llama", {"attn_implementation": "eager"}),
    ],
)
def test_other_architectures_match(decoder, name, change, monkeypatch):
    monkeypatch.setitem(logprobs.BATCH_TOKENS, "cpu", (16, 8192))  # the cache serves twice
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **ARCHITECTURES[name] | change)
    other = replace(decoder, network=transformers.AutoModelForCausalLM.from_config(config).eval())
    assert scores(other, STORY, OPTIONS) == pytest.approx(plain(other, STORY, OPTIONS), abs=1e-3)


def test_gpt2_which_adds_no_start_token_matches():
    gpt2 = load_model(ModelSpec.model_validate("distilbert/distilgpt2"), device="cpu")
    for context in (STORY, ""):
        assert scores(gpt2, context, OPTIONS) == pytest.approx(
            plain(gpt2, context, OPTIONS), abs=1e-3
        )


def fed_to(decoder, *arguments):
    seen = []
    embeddings = decoder.network.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0].tolist())):
        log_probabilities(decoder, *arguments)
    return seen


def test_the_story_and_the_options_common_beginnings_are_encoded_once(decoder, monkeypatch):
    story, tree = fed_to(decoder, STORY, OPTIONS)
    assert story == [decoder.start_token, *decoder.tokens(STORY)[:-1]]
    assert tree.count(decoder.tokens("Ben")[0]) == 1
    monkeypatch.setattr("tomphi.models.decoder.TREE_MODELS", set())
    again, *rows = fed_to(decoder, STORY, OPTIONS)
    assert again == story and len(rows) == len(OPTIONS)
    assert all(len(row) < len(story) for row in rows)


def test_random_rows_that_overlap_score_the_same_in_trees_and_in_padded_rows(decoder, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setitem(logprobs.BATCH_TOKENS, "cpu", (20, 8192))
    rows = [tuple(rng.integers(100, 103, rng.integers(1, 7)).tolist()) for _ in range(30)]
    for context in ([0], [0, 500, 501]):
        in_trees = logprobs.token_log_probabilities(decoder, context, rows)
        with monkeypatch.context() as patch:
            patch.setattr("tomphi.models.decoder.TREE_MODELS", set())
            in_rows = logprobs.token_log_probabilities(decoder, context, rows)
        assert in_trees == pytest.approx(in_rows, abs=1e-4)


def test_one_start_token_whether_or_not_the_tokenizer_adds_it(decoder, tiny_model):
    adding = transformers.AutoTokenizer.from_pretrained(tiny_model)
    adding.backend_tokenizer.post_processor = TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", decoder.start_token)]
    )
    assert adding("Ann")["input_ids"][0] == decoder.start_token
    no_bos = transformers.AutoTokenizer.from_pretrained(tiny_model, bos_token=None)
    assert no_bos.bos_token_id is None
    for tokenizer in (decoder.tokenizer, adding, no_bos):
        text = "Ann wrote <|endoftext|> down."
        story, row = fed_to(replace(decoder, tokenizer=tokenizer), text, ["\nYes."])
        assert story[0] == decoder.start_token and decoder.start_token not in story[1:] + row


def test_a_leading_space_is_part_of_the_continuation(decoder):
    options = [" Ben knows.", "Ben knows."]
    spaced, bare = scores(decoder, STORY, options)
    assert [spaced, bare] == pytest.approx(plain(decoder, STORY, options), abs=1e-4)
    assert abs(spaced - bare) > 0.01


def test_no_token_spans_the_join(decoder):
    assert len(decoder.tokens("She has a note" + "book")) == len(decoder.tokens("She has a note"))
    sums, counts = log_probabilities(decoder, "She has a note", ["book"])
    assert counts.tolist() == [1]
    assert sums == pytest.approx(plain(decoder, "She has a note", ["book"]), abs=1e-4)


def test_text_past_the_context_is_refused_and_text_that_just_fits_is_not(decoder):
    length = 1 + len(decoder.tokens(STORY)) + max(len(decoder.tokens(o)) for o in OPTIONS)
    assert len(scores(replace(decoder, info=replace(decoder.info, context=length)), STORY, OPTIONS))
    with pytest.raises(InputError, match=f"has {length} tokens"):
        scores(replace(decoder, info=replace(decoder.info, context=length - 1)), STORY, OPTIONS)


def test_equal_options_tie_exactly_and_order_and_threads_change_nothing(decoder, monkeypatch):
    monkeypatch.setitem(logprobs.BATCH_TOKENS, "cpu", (12, 8192))
    options = [*OPTIONS, OPTIONS[1]]
    once = scores(decoder, STORY, options)
    assert once[1] == once[-1]
    assert np.array_equal(scores(decoder, STORY, options[::-1], threads=3)[::-1], once)


def test_a_model_in_half_precision_is_close_to_float32(tiny_model, decoder):
    spec = ModelSpec.model_validate({"name": str(tiny_model), "dtype": "bfloat16"})
    found = scores(load_model(spec, device="cpu"), STORY, OPTIONS)
    assert found == pytest.approx(plain(decoder, STORY, OPTIONS), rel=0.03)


def test_an_empty_continuation_and_overflow_are_errors(decoder):
    with pytest.raises(InputError, match="no tokens"):
        scores(decoder, STORY, ["Yes", ""])
    head = decoder.network.lm_head
    with (
        head.register_forward_hook(lambda *call: call[2] * torch.inf),
        pytest.raises(RunError, match="not finite"),
    ):
        scores(decoder, STORY, OPTIONS)


@pytest.mark.parametrize("quantization", ["4bit", "8bit"])
def test_a_quantised_model_matches_itself_one_text_at_a_time(tiny_model, decoder, quantization):
    spec = ModelSpec.model_validate({"name": str(tiny_model), "quantization": quantization})
    quantised = load_model(spec, device="cpu")
    found = scores(quantised, STORY, OPTIONS)
    assert found == pytest.approx(plain(quantised, STORY, OPTIONS), rel=0.02)
    assert not np.allclose(found, scores(decoder, STORY, OPTIONS), atol=1e-3)
    assert quantised.network.num_parameters() == decoder.network.num_parameters()
