import numpy as np
import pytest
import torch
import transformers

from tests.conftest import SMOL
from tomphi.models import hidden
from tomphi.models.catalog import describe
from tomphi.models.decoder import TREE_MODELS
from tomphi.models.loading import Decoder, load_model
from tomphi.models.rows import lay_out
from tomphi.settings.models import ModelSpec

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 0,
}


def texts_with_shared_prefixes():
    random = np.random.default_rng(0)
    texts = [random.integers(1, 4, random.integers(1, 12)).tolist() for _ in range(90)]
    return [*texts, texts[0], random.integers(1, 50, 150).tolist()]


def one_at_a_time(decoder, tokens):
    with torch.no_grad():
        ids = torch.tensor([[decoder.start_token, *tokens]])
        return torch.cat(decoder.network(ids, output_hidden_states=True).hidden_states).numpy()


@pytest.mark.parametrize(
    ("architecture", "extra"),
    [
        *((name, {}) for name in sorted(TREE_MODELS)),
        ("bloom", {}),
        ("mistral", {"sliding_window": 4}),
    ],
)
def test_batched_states_match_unbatched_ones(architecture, extra, tiny_model):
    base = load_model(ModelSpec(name=str(tiny_model), label="tiny"), head=False)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **SIZES, **extra)
    decoder = Decoder(base.info, transformers.AutoModel.from_config(config).eval(), base.tokenizer)
    texts = texts_with_shared_prefixes()
    states = dict(hidden.hidden_states(decoder, texts, [0, 1, 2]))
    assert sorted(states) == list(range(len(texts)))
    for number in range(1, len(texts), 5):
        np.testing.assert_allclose(states[number], one_at_a_time(decoder, texts[number]), atol=5e-5)


def test_a_real_models_states_match_unbatched_ones():
    decoder = load_model(describe(ModelSpec(name=SMOL, label=SMOL)), head=False)
    words = ["because he lied", "because he wants it", "because he", "She did n't know .", "é"]
    texts = [decoder.tokens(text) for text in words]
    for number, states in hidden.hidden_states(decoder, texts, [1, 20, 30]):
        expected = one_at_a_time(decoder, texts[number])[[1, 20, 30]]
        error = np.linalg.norm(states - expected, axis=2) / np.linalg.norm(expected, axis=2)
        assert error.max() < 1e-4


def test_threads_change_no_bit(tiny_model):
    decoder = load_model(ModelSpec(name=str(tiny_model), label="tiny"), head=False)
    texts = np.random.default_rng(0).integers(1, 999, (400, 9)).tolist()
    one, three = (dict(hidden.hidden_states(decoder, texts, [3], threads)) for threads in (1, 3))
    assert all((one[number] == three[number]).all() for number in range(400))


def test_a_shared_prefix_is_laid_out_once():
    ((row,),) = lay_out([[0, 5, 6, 7], [0, 5, 6, 8], [0, 9]], trees=True)
    assert row.tokens == [0, 5, 6, 7, 8, 9]
    assert row.paths == {0: [0, 1, 2, 3], 1: [0, 1, 2, 4], 2: [0, 5]}
