import gc
import json
import os
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from tests.models.tiny import forward, load, save
from tomphi.errors import InputError, RunError
from tomphi.models import loading
from tomphi.models.batches import run_batches
from tomphi.models.catalog import describe
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_encoder, load_model
from tomphi.settings.models import ModelSpec

TEXTS = ["She thinks that the seeds are in the tin.", "She thinks so.", "He moved them."]


def states(decoder):
    found = dict(
        hidden_states(
            replace(decoder, network=decoder.network.base_model),
            [decoder.tokens(text) for text in TEXTS],
            [2],
        )
    )
    return np.concatenate([found[text][0] for text in sorted(found)])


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


AS_ON_A_GPU = """
import sys, torch, kernels
from transformers.integrations import hub_kernels
from tomphi.models.embed import Encoder
from tomphi.models.loading import load_model
from tomphi.settings.models import ModelSpec

hub_kernels.get_device_type = lambda *_, **__: "cuda"
torch.cuda.get_device_capability = lambda *_: (8, 0)
kernels.get_kernel = lambda name, **_: print("asked the hub for", name)
llama, mamba, bert = sys.argv[1:]
for name, bits in [(llama, None), (llama, "4bit"), (mamba, None)]:
    load_model(ModelSpec(name=name, label="m", quantization=bits), device="cpu")
Encoder(ModelSpec(name=bert, label="m"))
print("loaded")
"""


def test_no_kernel_is_fetched_from_the_hub(tiny_model, tmp_path):
    others = [save(name, tiny_model, tmp_path) for name in ("mamba", "bert")]
    settings = json.loads((others[1] / "tokenizer_config.json").read_text())
    settings["pad_token"] = settings["eos_token"]
    (others[1] / "tokenizer_config.json").write_text(json.dumps(settings))
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_A_GPU, tiny_model, *others],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "loaded\n", done.stderr


def test_a_repositorys_own_code_is_not_run_even_on_a_yes(tiny_model, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    with pytest.raises(InputError, match="code from its own repository"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_the_last_model_is_freed_before_the_next_is_read(tiny_model, monkeypatch):
    last = weakref.ref(load(tiny_model, quantization="8bit").network.model.layers[0].mlp.up_proj)
    read, alive = transformers.AutoModelForCausalLM.from_pretrained, []

    def noting(*arguments, **options):
        alive.append(last() is not None)
        return read(*arguments, **options)

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", noting)
    gc.disable()
    try:
        assert load(tiny_model, dtype="float16") is load(tiny_model, dtype="float16")
    finally:
        gc.enable()
    assert alive == [False]


def adapt(folder, seed, **options):
    """Save a LoRA adapter into a model's folder, and give the two merged."""
    import peft

    torch.manual_seed(seed)
    base = transformers.AutoModelForCausalLM.from_pretrained(options.pop("base"))
    adapted = peft.get_peft_model(base, peft.LoraConfig(init_lora_weights=False, **options))
    adapted.save_pretrained(folder)
    return adapted.merge_and_unload()


def test_an_adapter_is_applied_and_is_part_of_the_model(tiny_model, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    adapt(folder, 0, base=tiny_model, target_modules=["q_proj"])
    config = (folder / "adapter_config.json").read_bytes()
    first = load(folder)
    merged = adapt(folder, 1, base=tiny_model, target_modules=["q_proj"])
    assert (folder / "adapter_config.json").read_bytes() == config
    second = load(folder)
    assert second.info.identity != first.info.identity
    tokens = [second.start_token, *second.tokens(TEXTS[0])]
    found = states(second)[: len(tokens)]
    np.testing.assert_allclose(found, forward(merged, tokens)[2], atol=1e-3)
    assert not np.allclose(found, states(load(tiny_model))[: len(tokens)], atol=0.1)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match="adapter needs peft"):
        load(folder)


def test_an_adapter_hides_no_missing_weight_and_must_fit(tiny_model, tmp_path):
    folder = save("llama", tiny_model, tmp_path)
    adapt(folder, 0, base=tiny_model, target_modules=["q_proj"])
    with pytest.raises(InputError, match="adapter was made for another model"):
        load(folder)
    config = transformers.AutoConfig.from_pretrained(folder, num_hidden_layers=3)
    config.save_pretrained(folder)
    with pytest.raises(InputError, match="lack 9 of its weights"):
        load(folder)


def test_files_that_do_not_belong_together_are_named(tiny_model, tmp_path):
    folder = save("llama", tiny_model, tmp_path, vocab_size=100)
    with pytest.raises(InputError, match="has 100 tokens, and its tokenizer gives"):
        load(folder)
    transformers.AutoConfig.from_pretrained(folder, vocab_size=200).save_pretrained(folder)
    with pytest.raises(InputError, match=r"lm_head\.weight has another shape"):
        load(folder)


def test_a_classifier_without_its_weights_is_refused(tiny_model, tmp_path):
    info = describe(ModelSpec.model_validate(str(save("bert", tiny_model, tmp_path))))
    with pytest.raises(InputError, match=r"lack \d of its weights"):
        load_encoder(info, "AutoModelForSequenceClassification")


def test_loading_leaves_torch_its_threads(tiny_model):
    torch.set_num_threads(2)
    load(tiny_model, label="not the one that is kept")
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)
