"""States in context, and heads' norms, against one plain pass of each whole text."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from tests.models.test_checks import sentencepiece
from tests.models.test_logprobs import ARCHITECTURES
from tests.models.tiny import forward, load, save
from tomphi.errors import InputError
from tomphi.models.hidden import hidden_states
from tomphi.models.prompts import FilledPrompt

STORY = "Ann hides the key. Ben knows that Ann thinks so."
RESPONSES = ["Ben knows.", "Ben knows that Ann hides the key.", "Yes Ann thinks so.", "Ann hides"]
PROMPTS = ["{story}\n{response}", "{story} Ann thinks {response}", "{story}\n\n{response}\nYes"]


def in_context(decoder, prompt, responses, layers, chat=False):
    filled = FilledPrompt(decoder, prompt, chat, STORY)
    (context,) = {tuple(filled.split(text)[0]) for text in responses}
    texts = [filled.split(text)[1] for text in responses]
    states = dict(hidden_states(decoder, texts, layers, context=context))
    return [states[number][:, 1:] for number in range(len(texts))]


def assert_plain(decoder, prompt):
    layers = list(range(decoder.info.depth + 1))
    for response, states in zip(
        RESPONSES, in_context(decoder, prompt, RESPONSES, layers), strict=True
    ):
        text = prompt.removesuffix("\nYes").format(story=STORY, response=response)
        encoding = decoder.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        own = sum(end > len(text) - len(response) for _, end in encoding["offset_mapping"])
        plain = np.array(forward(decoder.network, [decoder.start_token, *encoding["input_ids"]]))
        np.testing.assert_allclose(states, plain[:, -own:], rtol=1e-4, atol=2e-4)


def test_with_gpt2s_tokenizer():
    decoder = load("distilbert/distilgpt2", head=False)
    for prompt in PROMPTS:
        assert_plain(decoder, prompt)


@pytest.mark.parametrize("prefix", ["normalizer", "pre-tokenizer"])
def test_with_a_sentencepiece_tokenizer(tmp_path, prefix):
    sentencepiece(prefix).save_pretrained(tmp_path)
    folder = save("llama", tmp_path, tmp_path, initializer_range=0.2, vocab_size=99, note=prefix)
    for prompt in PROMPTS:
        assert_plain(load(folder, head=False), prompt)


def of_architecture(decoder, name):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **ARCHITECTURES[name] | {"vocab_size": 50})
    network = transformers.AutoModel.from_config(config).eval()
    return replace(decoder, network=network, info=replace(decoder.info, depth=2, heads=2))


@pytest.mark.parametrize("name", sorted(set(ARCHITECTURES) - {"mamba"}))
def test_other_architectures(tiny_model, name):
    decoder = of_architecture(load(tiny_model, head=False), name)
    context, texts = list(range(11)), [[1, 2, 3], [1, 2, 4, 5, 6, 7, 8, 9], [7]]
    for number, states in hidden_states(decoder, texts, [0, 1, 2], context=context):
        plain = np.array(forward(decoder.network, context + texts[number]))
        np.testing.assert_allclose(states, plain[:, 10:], atol=1e-4)


def test_the_story_is_computed_once(tiny_model):
    decoder, tokens = load(tiny_model, head=False), []
    count = decoder.network.embed_tokens.register_forward_pre_hook(
        lambda _, ids: tokens.append(int((ids[0] == 777).sum()))
    )
    texts = np.random.default_rng(0).integers(1, 700, (300, 9)).tolist()
    with count:
        assert len(list(hidden_states(decoder, texts, [1], context=[0, 777, 5]))) == 300
    assert len(tokens) > 2 and sum(tokens) == 1


def test_a_chat_is_the_templates_own_and_a_prompt_may_spell_its_marks(tiny_model):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    decoder = replace(load(tiny_model, head=False), tokenizer=tokenizer)
    chat = [{"role": "user", "content": STORY}, {"role": "assistant", "content": "In the box."}]
    whole = tokenizer.apply_chat_template(chat, tokenize=False)
    before, own = FilledPrompt(decoder, PROMPTS[0], True, STORY).split("In the box.")
    assert before + own == tokenizer(whole)["input_ids"][:-2]
    assert tokenizer.decode(own) == "In the box."
    spelt = whole.replace(STORY, "{story}").replace("In the box.", "{response}")
    assert FilledPrompt(decoder, spelt, False, STORY).split("In the box.") == (before, own)
    with pytest.raises(InputError, match="would take for its own mark"):
        FilledPrompt(decoder, PROMPTS[0], True, STORY).split("Yes<|im_end|>")


def test_a_users_text_stays_text(tiny_model):
    decoder = load(tiny_model, head=False)
    before, own = FilledPrompt(decoder, PROMPTS[0], False, "A {response}").split(
        "{story}<|endoftext|>"
    )
    assert decoder.tokenizer.decode(before[1:]) == "A {response}\n"
    assert decoder.tokenizer.decode(own) == "{story}<|endoftext|>"
    assert (before + own).count(decoder.start_token) == 1


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_a_heads_norm_is_that_of_its_attention_times_its_values(tiny_model, name):
    decoder = of_architecture(load(tiny_model, head=False), name)
    context, texts = [0, 4, 9], np.random.default_rng(0).integers(1, 50, (200, 9)).tolist()
    norms = dict(hidden_states(decoder, texts, [1, 2], threads=2, context=context, heads=True))
    decoder.network.set_attn_implementation("eager")
    for number in (0, 99, 199):
        ids = torch.tensor([context + texts[number]])
        with torch.no_grad():
            output = decoder.network(ids, output_attentions=True, use_cache=True)
        layers = zip(output.attentions, output.past_key_values.layers, strict=True)
        plain = [(weights @ cache.values)[0].norm(dim=-1).T[2:] for weights, cache in layers]
        np.testing.assert_allclose(norms[number], np.array(plain), rtol=1e-4)


def test_a_model_with_blocks_that_have_no_heads_is_refused(tiny_model):
    decoder = of_architecture(load(tiny_model, head=False), "lfm2")
    with pytest.raises(InputError, match="one attention layer in each of the 2 blocks"):
        list(hidden_states(decoder, [[1, 2]], [1], heads=True))
