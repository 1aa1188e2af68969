import numpy as np
import pytest

from tomphi.errors import InputError
from tomphi.models.embed import Encoder
from tomphi.models.entail import Entailment
from tomphi.models.generate import chat_tokens, require_chat_template, sample_replies
from tomphi.models.loading import load_model
from tomphi.settings.models import ModelSpec

pytestmark = pytest.mark.xdist_group("instruct")
MINILM = ModelSpec.model_validate("sentence-transformers/all-MiniLM-L6-v2")
QUESTIONS = ["What is the capital of France?", "Say hello.", "Write a long essay about the sea."]


def test_batched_replies_are_those_of_transformers_one_at_a_time():
    import torch

    decoder = load_model(ModelSpec.model_validate("HuggingFaceTB/SmolLM2-135M-Instruct"))
    chats = [[{"role": "user", "content": question}] for question in QUESTIONS]
    expected = []
    for chat in chats:
        prompt = torch.tensor([chat_tokens(decoder, chat)])
        new = decoder.network.generate(prompt, max_new_tokens=12, do_sample=False)
        new = new[0, prompt.shape[1] :]
        ended = new[-1] == decoder.tokenizer.eos_token_id
        expected.append(decoder.tokenizer.decode(new[:-1]) if ended else None)
    assert "Paris" in expected[0]
    assert expected[2] is None
    assert sample_replies(decoder, chats, 12, temperature=0, seed=0) == expected
    with pytest.raises(InputError, match="pass the context"):
        sample_replies(decoder, chats, 10**6, temperature=0, seed=0)


def test_a_base_model_is_refused(tiny_model):
    with pytest.raises(InputError, match="use an instruction model"):
        require_chat_template(load_model(ModelSpec.model_validate(str(tiny_model))))


def test_entailment_has_a_direction_and_truncates_nothing():
    model = Entailment(ModelSpec.model_validate("cross-encoder/nli-deberta-v3-xsmall"))
    more, less = "A man is eating a red apple in the park.", "A man is eating."
    found = model.probabilities([(more, less), (more * 60, less), (less, more)])
    assert found[0] > 0.9
    assert np.isnan(found[1])
    assert found[2] < 0.1
    with pytest.raises(InputError, match="no class 'entailment'"):
        Entailment(MINILM)


def test_embeddings_follow_meaning_to_the_end_of_a_long_text():
    start = "It rained all day. " * 55
    texts = ["The cat sleeps.", "A kitten is napping.", "Taxes rose.", start, start + "Cats! " * 60]
    encoder = Encoder(MINILM)
    cosines = (vectors := encoder.embed(texts)) @ vectors.T
    assert cosines[0, 1] > cosines[0, 2] + 0.3
    assert cosines[3, 4] < 0.99  # cut off at the window, the two would be one text
    assert cosines[0, 4] > cosines[0, 3]
    np.testing.assert_allclose(encoder.embed(texts[1:2])[0], vectors[1], atol=1e-5)
