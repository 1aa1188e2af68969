import numpy as np
import pytest

from tests.models.tiny import load, save
from tomphi.errors import InputError
from tomphi.models.embed import Encoder
from tomphi.models.entail import Entailment
from tomphi.models.generate import TOP_K, chat_tokens, require_chat_template, sample_replies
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


def chatting(architecture, tiny_model, folder, **changes):
    """A random model whose replies end at one token in four, and chats that begin alike."""
    decoder = load(save(architecture, tiny_model, folder, initializer_range=0.2, **changes))
    decoder.tokenizer.chat_template = "Answer this, please: {{ messages[0].content }}"
    decoder.network.generation_config.eos_token_id = list(range(0, decoder.vocabulary, 4))
    return decoder, [[{"role": "user", "content": question}] for question in QUESTIONS * 3]


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        *((name, {}) for name in ("llama", "gpt2", "gpt_neox", "mixtral", "qwen2", "mamba")),
        ("opt", {"ffn_dim": 128, "word_embed_proj_dim": 64, "init_std": 0.2}),
        ("gemma2", {"head_dim": 16}),
        ("mistral", {"sliding_window": 8}),
    ],
)
def test_a_batch_changes_no_familys_likeliest_reply(tiny_model, tmp_path, architecture, changes):
    import torch

    decoder, chats = chatting(architecture, tiny_model, tmp_path, **changes)
    expected = []
    for chat in chats[:3]:
        prompt, reply = chat_tokens(decoder, chat), []
        for _ in range(12):
            logits = decoder.network(torch.tensor([prompt + reply]), use_cache=False).logits
            reply.append(int(logits[0, -1].argmax()))
        ends = [at for at, token in enumerate(reply) if token % 4 == 0]
        expected.append(decoder.tokenizer.decode(reply[: ends[0]]) if ends else None)
    assert sample_replies(decoder, chats[:3], 12, temperature=0, seed=0) == expected


@pytest.mark.parametrize("architecture", ["llama", "rwkv"])
def test_sampling_follows_its_seed_and_nothing_else(tiny_model, tmp_path, architecture):
    import torch

    decoder, chats = chatting(architecture, tiny_model, tmp_path)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = sample_replies(decoder, chats, 12, temperature=0.8, seed=1)
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads
    assert len(set(first)) > len(QUESTIONS)
    assert sample_replies(decoder, chats, 12, temperature=0.8, seed=2) != first
    torch.rand(1)
    own = decoder.network.generation_config
    own.update(do_sample=True, top_k=1, top_p=0.1, min_p=0.99, typical_p=0.1, min_new_tokens=9)
    own.update(num_beams=2, repetition_penalty=9.0, suppress_tokens=list(range(1, 40_000, 2)))
    assert sample_replies(decoder, chats, 12, temperature=0.8, seed=1) == first
    assert decoder.network.generation_config is own


def test_tokens_are_drawn_from_the_likeliest_alone(tiny_model, tmp_path):
    import torch

    decoder, chats = chatting("llama", tiny_model, tmp_path)
    logits = decoder.network(torch.tensor([chat_tokens(decoder, chats[0])])).logits[0, -1]
    decoder.network.generation_config.eos_token_id = logits.topk(TOP_K).indices.tolist()
    assert set(sample_replies(decoder, chats[:1] * 100, 1, temperature=9, seed=0)) == {""}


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
