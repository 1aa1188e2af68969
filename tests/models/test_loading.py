import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from tomphi.errors import InputError, RunError
from tomphi.models import loading
from tomphi.models.batches import run_batches
from tomphi.models.catalog import describe
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.study.models import ModelSpec

TEXTS = ["She thinks that the seeds are in the tin.", "She thinks so.", "He moved them."]


def load(folder, **keys):
    return load_model(ModelSpec.model_validate({"name": str(folder), **keys}), device="cpu")


def states(decoder):
    found = dict(
        hidden_states(
            replace(decoder, network=decoder.network.base_model),
            [decoder.tokens(text) for text in TEXTS],
            [2],
        )
    )
    return np.concatenate([found[text][0] for text in sorted(found)])


def save(config, tiny_model, folder):
    shutil.copytree(tiny_model, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=["llama", "mixtral"])
def model(request, tiny_model, tmp_path_factory):
    shape = {"hidden_size": 64, "intermediate_size": 1024, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(request.param, vocab_size=49152, **shape, **heads)
    return save(config, tiny_model, tmp_path_factory.mktemp("model") / request.param)


@pytest.mark.parametrize(("bits", "allowed"), [("8bit", 0.03), ("4bit", 0.25)])
def test_a_quantised_model_is_close_and_as_small_as_estimated(model, bits, allowed):
    exact = states(load(model))
    decoder = load(model, quantization=bits)
    assert 1e-4 < np.linalg.norm(states(decoder) - exact) / np.linalg.norm(exact) < allowed
    held = [weights for weights in decoder.network.parameters() if weights.is_floating_point()]
    assert sum(map(torch.numel, held)) == pytest.approx(decoder.info.unquantized, abs=2000)
    assert decoder.network.get_memory_footprint() == pytest.approx(decoder.info.weight_bytes, 0.005)


def test_a_model_spread_over_devices_gives_the_same_states(tiny_model, tmp_path):
    """accelerate spreads layers over GPUs with the hooks that here fetch them from disk."""
    whole = load(tiny_model)
    places = dict.fromkeys(("model.embed_tokens", "model.rotary_emb", "model.layers.0"), "cpu")
    places |= dict.fromkeys(("model.layers.1", "model.layers.2", "model.norm"), "disk")
    spread = transformers.AutoModelForCausalLM.from_pretrained(
        tiny_model, device_map=places | {"lm_head": "cpu"}, offload_folder=tmp_path
    )
    assert {weights.device.type for weights in spread.parameters()} == {"cpu", "meta"}
    np.testing.assert_allclose(states(replace(whole, network=spread)), states(whole), atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_is_never_replaced_by_the_cpu(tiny_model, monkeypatch):
    info = describe(ModelSpec.model_validate(str(tiny_model)))
    with pytest.raises(RunError, match="a GPU was asked for"):
        load_model(info, device="cuda")
    # With no room on any GPU, device_map="auto" leaves the weights on the CPU.
    monkeypatch.setattr(loading, "pick_device", str)
    with pytest.raises(RunError, match="does not fit in GPU memory"):
        load_model(info, device="cuda")


def test_running_out_of_gpu_memory_gives_smaller_batches_then_a_message():
    def work(batch):
        if sum(batch) > 10:
            raise torch.OutOfMemoryError
        return [(item, len(batch)) for item in batch]

    assert list(run_batches(work, [[1, 2, 8, 9]])) == [(1, 2), (2, 2), (8, 1), (9, 1)]
    with pytest.raises(RunError, match="ran out of memory on the smallest batch"):
        list(run_batches(work, [[1, 11]]))


def test_weights_that_are_absent_or_changed_are_refused(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    planned = describe(ModelSpec.model_validate(str(folder)))
    config = transformers.AutoConfig.from_pretrained(folder)
    config.num_hidden_layers += 1
    config.save_pretrained(folder)
    with pytest.raises(InputError, match="has changed since the run was planned"):
        load_model(planned)
    with pytest.raises(InputError, match="lack 9 of its weights"):
        load(folder)


def test_text_that_spells_a_special_token_stays_text(tiny_model):
    decoder = load(tiny_model)
    tokens = decoder.tokens(decoder.tokenizer.bos_token)
    assert decoder.start_token not in tokens and len(tokens) > 1
