"""Checkpoints as their makers store them load rightly or are refused, and have their true size."""

import json
import math
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.models.tiny import SHAPE, edit_config, edit_weights, forward, load, save
from tomphi.errors import InputError
from tomphi.models import catalog, checkpoint, corrected, loading
from tomphi.models.hidden import hidden_states
from tomphi.settings.models import ModelSpec

TOKENS = [5, 6, 7, 8, 9, 10]
FP8 = {"quant_method": "fp8", "weight_block_size": [32, 32], "activation_scheme": "dynamic"}
VISION = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
VISION |= {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}


def describe(folder, **keys):
    return catalog.describe(ModelSpec.model_validate({"name": str(folder), **keys}))


def states(folder, **keys):
    ((_, found),) = hidden_states(load(folder, head=False, **keys), [TOKENS], [2])
    return found[0]


@pytest.fixture
def llama(tiny_model, tmp_path):
    return save("llama", tiny_model, tmp_path, initializer_range=0.2)


@pytest.fixture
def sees_an_h100(monkeypatch):
    """transformers' quantisers are told so while they choose how to run; all else is the CPU's."""
    from transformers import quantizers
    from transformers.quantizers import quantizer_mxfp4

    def told(validate):
        def on_a_gpu(*arguments, **options):
            with monkeypatch.context() as patch:
                patch.setattr(torch.cuda, "is_available", lambda: True)
                patch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
                patch.setattr(quantizer_mxfp4, "is_triton_available", lambda *_: True)
                gpu = torch.device("cuda")
                patch.setattr(quantizer_mxfp4, "get_current_accelerator", lambda: gpu)
                return validate(*arguments, **options)

        return on_a_gpu

    for method in ("mxfp4", "fp8"):
        kind = quantizers.auto.AUTO_QUANTIZER_MAPPING[method]
        monkeypatch.setattr(kind, "validate_environment", told(kind.validate_environment))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def to_fp8(folder, scale_name, packed=None):
    """Store the projections in FP8, a scale for each 32 x 32. Gives the states that are meant."""
    stored, meant = {}, {}
    for name, weights in safetensors.torch.load_file(folder / "model.safetensors").items():
        if "layers" in name and weights.ndim == 2 and "gate." not in name and "vision" not in name:
            scales = weights.abs().unfold(0, 32, 32).unfold(1, 32, 32).amax((2, 3)) / 448
            spread = torch.kron(scales, torch.ones(32, 32))
            stored[name] = (weights / spread).to(torch.float8_e4m3fn)
            meant[name] = stored[name].float() * spread
            if scale_name:
                stored[name.replace("weight", scale_name)] = scales
    edit_weights(folder, meant)
    expected = states(folder)
    edit_weights(folder, stored)
    edit_config(folder, quantization_config=packed)
    return expected


@pytest.mark.parametrize(
    ("scale_name", "packed", "message"),
    [
        ("weight_scale", {"quant_method": "modelopt"}, "quantised by modelopt, which tomphi can"),
        ("weight_scale", {"quant_algo": "FP8"}, "by a method that it does not name"),
        ("weight_scale", {"quant_method": "fbgemm_fp8"}, "quantised by fbgemm_fp8"),
        ("weight_scale", None, r"proj\.weight is stored as F8_E4M3, and nothing says how to scale"),
        ("weight_scale_inv", None, "nothing says how to scale"),
        ("weight_scale", FP8, "nothing says how to scale"),
        (None, FP8, "nothing says how to scale"),
        ("weight_scale_inv", FP8 | {"weight_block_size": [48, 48]}, "ends within a block"),
    ],
)
def test_weights_that_would_go_unscaled_are_refused_in_a_plan(llama, scale_name, packed, message):
    planned = describe(llama)
    to_fp8(llama, scale_name, packed)
    with pytest.raises(InputError, match=message):
        describe(llama)
    earlier = replace(planned, revision=catalog.folder_digest(llama))  # as a release planned it
    with pytest.raises(InputError, match=message):
        loading.load_model(earlier, device="cpu")
    assert corrected.unused(earlier)


def test_every_method_that_is_let_through_is_one_that_transformers_knows():
    from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING as known

    allowed = (checkpoint.AS_STORED | checkpoint.DEQUANTISED) - {checkpoint.BITSANDBYTES}
    assert allowed <= set(known)
    others = {name for name in set(known) - allowed if not name.endswith("bit")}
    assert others == {"eetq", "fbgemm_fp8", "gguf", "metal", "nvfp4"}


@pytest.mark.parametrize(
    ("name", "told_by_its_name"),
    [
        ("model.layers.0.mlp.up_proj.weight_scale", True),
        ("lm_head.weight_scale", True),
        ("model.layers.0.self_attn.q_proj.bias", True),
        ("model.layers.0.self_attn.q_proj.lora_A.weight", True),
        ("model.layers.2.input_layernorm.weight", True),
        ("model.layers.0.self_attn.q_norm.weight", False),
        ("lm_head.bias", False),
        ("soft_prompt.weight", False),
    ],
)
def test_a_weight_that_would_go_unused_is_refused(llama, name, told_by_its_name):
    edit_weights(llama, {name: torch.ones(64)})
    with pytest.raises(InputError, match=f"1 of its weights would go unused, such as {name}"):
        load(llama)
    assert corrected.unused(describe(llama)) == told_by_its_name


def test_another_tasks_head_an_old_buffer_and_a_drafting_layer_change_nothing(llama):
    expected = states(llama)
    names = ["score.weight", "v_head.summary.bias", "model.layers.0.self_attn.masked_bias"]
    names += ["model.rotary_emb.original_inv_freq", "model.layers.2.eh_proj.weight"]
    edit_weights(llama, {name: torch.ones(1) for name in names})
    edit_config(llama, num_nextn_predict_layers=1)
    np.testing.assert_array_equal(states(llama), expected)
    assert corrected.unused(describe(llama)) is False


@pytest.mark.parametrize("family", ["llama", "mixtral"])
def test_fp8_is_unpacked_on_an_h100(tiny_model, tmp_path, family, sees_an_h100):
    folder = save(family, tiny_model, tmp_path, initializer_range=0.2)
    whole = describe(folder)
    expected = to_fp8(folder, "weight_scale_inv", FP8)
    np.testing.assert_allclose(states(folder), expected, atol=1e-4)
    assert describe(folder).weight_bytes == whole.weight_bytes
    assert corrected.unused(describe(folder)) is False


def test_mxfp4_is_unpacked_on_a_gpu_with_no_hub(tiny_model, tmp_path, sees_an_h100):
    """By the format's definition: two E2M1 numbers a byte, low first, and 2^(e - 127) for 32."""
    shape = {"num_local_experts": 2, "num_experts_per_tok": 2, "head_dim": 16}
    folder = save("gpt_oss", tiny_model, tmp_path, **shape)
    whole, stored, meant = describe(folder), {}, {}
    levels = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    for name, weights in safetensors.torch.load_file(folder / "model.safetensors").items():
        if name.endswith(("gate_up_proj", "down_proj")):
            experts, inputs, outputs = weights.shape
            codes = torch.randint(16, (experts, outputs, inputs // 32, 32), dtype=torch.uint8)
            powers = torch.randint(120, 124, codes.shape[:-1], dtype=torch.uint8)
            values = torch.cat([levels, -levels])[codes.long()] * 2 ** (powers[..., None] - 127.0)
            meant[name] = values.flatten(2).mT.contiguous()
            stored |= {name: None, f"{name}_scales": powers}
            stored[f"{name}_blocks"] = codes[..., ::2] + 16 * codes[..., 1::2]
    edit_weights(folder, meant)
    expected = states(folder)
    edit_weights(folder, stored)
    edit_config(folder, quantization_config={"quant_method": "mxfp4"})
    np.testing.assert_allclose(states(folder), expected, atol=1e-4)
    assert describe(folder).weight_bytes == whole.weight_bytes


def test_a_config_cannot_name_a_kernel_of_the_hub(llama, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    edit_config(llama, attn_implementation="kernels-community/paged-attention")
    with pytest.raises(InputError, match="kernel from the hub, which tomphi never runs"):
        load(llama)


def with_images(family, tiny_model, parent, tied=False):
    """A model that reads images too, and its folder."""
    text = SHAPE | {"head_dim": 16, "initializer_range": 0.2, "tie_word_embeddings": tied}
    parts = {"text_config": text, "vision_config": dict(VISION), "tie_word_embeddings": tied}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **parts)
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    network.save_pretrained(folder := parent / family)
    for file in tiny_model.glob("tokenizer*"):
        shutil.copy(file, folder)
    return network, folder


@pytest.mark.parametrize(
    ("family", "tied"),
    [("mistral3", False), ("mistral3", True), ("llava", False), ("gemma3", True)],
)
def test_the_text_model_of_one_that_reads_images_too(tiny_model, tmp_path, family, tied):
    network, folder = with_images(family, tiny_model, tmp_path, tied)
    ids = torch.tensor([[0, *TOKENS]])
    np.testing.assert_allclose(states(folder), forward(network, [0, *TOKENS])[2], atol=1e-4)
    decoder = load(folder)
    torch.testing.assert_close(decoder.network(ids).logits, network(ids).logits, atol=1e-4, rtol=0)
    head = 0 if tied else network.lm_head.weight.numel()
    assert decoder.info.parameters == network.model.language_model.num_parameters() + head
    assert decoder.info.weight_bytes == 4 * network.num_parameters()
    assert not decoder.plain and corrected.unused(decoder.info) is False
    assert decoder.takes_trees(99) == (family != "gemma3")


def test_mistral_small_3_under_either_naming_and_packed(tiny_model, tmp_path, sees_an_h100):
    network, folder = with_images("mistral3", tiny_model, tmp_path)
    expected = states(folder)
    network.save_pretrained(folder, save_original_format=False)
    assert any(name.startswith("model.language_model") for name in catalog.stored_tensors(folder))
    np.testing.assert_array_equal(states(folder), expected)
    assert 0 < np.linalg.norm(states(folder, quantization="8bit") - expected) < 1
    expected = to_fp8(folder, "weight_scale_inv", FP8 | {"modules_to_not_convert": ["lm_head"]})
    np.testing.assert_allclose(states(folder), expected, atol=1e-4)


@pytest.mark.parametrize("bits", [None, "8bit"])
def test_a_stored_head_is_kept_where_the_config_does_not_speak_of_tying(tiny_model, tmp_path, bits):
    """Mistral3Config then takes the head for tied."""
    network, folder = with_images("mistral3", tiny_model, tmp_path)
    config = json.loads((folder / "config.json").read_text())
    del config["tie_word_embeddings"], config["text_config"]["tie_word_embeddings"]
    (folder / "config.json").write_text(json.dumps(config))
    loaded = load(folder, quantization=bits).network
    assert torch.equal(loaded.lm_head.weight, network.lm_head.weight)
    assert torch.equal(loaded.model.embed_tokens.weight, network.get_input_embeddings().weight)


def test_mistral_small_3_stored_in_4_bits_but_for_one_layer(tiny_model, tmp_path):
    _, folder = with_images("mistral3", tiny_model, tmp_path)
    skipped = ["lm_head", "model.vision_tower", "model.language_model.layers.1.mlp"]
    packed = transformers.BitsAndBytesConfig(load_in_4bit=True, llm_int8_skip_modules=skipped)
    network = transformers.AutoModelForImageTextToText.from_pretrained(
        folder, quantization_config=packed, device_map="cpu"
    )
    network.save_pretrained(folder)
    expected = forward(network, [0, *TOKENS])[2]
    assert np.linalg.norm(states(folder) - expected) < 0.03 * np.linalg.norm(expected)


def test_gemma_3n_is_planned_and_scores_by_its_text_model(tiny_model, tmp_path):
    shape = {"intermediate_size": [128, 192], "head_dim": 16, "num_kv_shared_layers": 0}
    shape |= {"vocab_size_per_layer_input": 49152, "hidden_size_per_layer_input": 8}
    shape |= {"laurel_rank": 8, "activation_sparsity_pattern": [0.0, 0.0]}
    folder = save("gemma3n_text", tiny_model, tmp_path, **shape)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    whole = {"model.language_model." + n.split(".", 1)[1]: w for n, w in weights.items()}
    whole = {
        n.replace("language_model.language_model", "language_model"): w for n, w in whole.items()
    }
    whole |= {f"model.{n}.weight": torch.ones(3) for n in ("vision_tower.stem", "embed_audio.norm")}
    text = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({"model_type": "gemma3n", "text_config": text}))
    (folder / "model.safetensors").unlink()
    assert describe(folder).parameters == pytest.approx(network.num_parameters(), rel=0.25)
    safetensors.torch.save_file(whole, folder / "model.safetensors")
    decoder, ids = load(folder), torch.tensor([TOKENS])
    assert decoder.info.parameters == network.num_parameters()
    torch.testing.assert_close(decoder.network(ids).logits, network(ids).logits)
    with pytest.raises(InputError, match="does not give one state a token"):
        load(folder, head=False)


def header_only(network, folder):
    """A checkpoint of a network on the meta device, as a file with a hole for its numbers."""
    header, end = {}, 0
    for name, weights in network.named_parameters():
        place = [end, end := end + 2 * math.prod(weights.shape)]
        header[name] = {"dtype": "BF16", "shape": list(weights.shape), "data_offsets": place}
    network.config.save_pretrained(folder)
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate(folder / "model.safetensors", 8 + len(text) + end)


@pytest.mark.parametrize("family", ["gemma", "gemma2", "qwen2_moe", "phi3", "gpt2", "mamba"])
def test_a_full_sized_model_has_the_parameters_of_the_meta_device(tmp_path, family):
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(family)
        network = transformers.AutoModelForCausalLM.from_config(config)
    if "gemma" in family:  # before its weights are there
        config.save_pretrained(tmp_path)
        assert describe(tmp_path).parameters == pytest.approx(network.num_parameters(), rel=0.001)
    header_only(network, tmp_path)
    assert describe(tmp_path).parameters == network.num_parameters()


@pytest.mark.parametrize("name", ["openai-community/gpt2", "distilbert/distilgpt2"])
def test_a_hub_models_size_is_known_before_its_download(name, tmp_path, monkeypatch):
    with torch.device("meta"):
        config = transformers.AutoConfig.from_pretrained(name)
        expected = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert describe(name).parameters == expected
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    "keys",
    [
        {"load_in_8bit": True},
        {"load_in_4bit": True},
        {"load_in_4bit": True, "bnb_4bit_quant_storage": "bfloat16"},
    ],
)
def test_a_model_that_is_stored_quantised_takes_the_memory_of_its_file(tiny_model, tmp_path, keys):
    folder = save("llama", tiny_model, tmp_path, vocab_size=64, intermediate_size=4096)
    whole = describe(folder)
    transformers.AutoModelForCausalLM.from_pretrained(
        folder, quantization_config=transformers.BitsAndBytesConfig(**keys), device_map="cpu"
    ).save_pretrained(folder)
    packed = describe(folder)
    assert packed.parameters == whole.parameters and corrected.unused(packed) is False
    size = (folder / "model.safetensors").stat().st_size
    assert packed.weight_bytes == pytest.approx(size, rel=0.05)


@pytest.fixture
def in_shards(llama):
    """In torch's own format, as older checkpoints are."""
    weights = safetensors.torch.load_file(llama / "model.safetensors")
    files = {name: f"pytorch_model-0000{1 + ('layers' in name)}-of-00002.bin" for name in weights}
    expected = states(llama)
    (llama / "model.safetensors").unlink()
    for file in set(files.values()):
        torch.save(
            {name: one for name, one in weights.items() if files[name] == file}, llama / file
        )
    index = {"metadata": {}, "weight_map": files}
    (llama / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    np.testing.assert_array_equal(states(llama), expected)
    return llama


@pytest.mark.parametrize(
    ("file", "size"),
    [
        ("pytorch_model-00002-of-00002.bin", None),
        ("pytorch_model-00001-of-00002.bin", 10_000),
        ("pytorch_model-00001-of-00002.bin", 0),
        ("pytorch_model.bin.index.json", None),
    ],
)
def test_an_interrupted_download_is_taken_up_again(in_shards, tmp_path, monkeypatch, file, size):
    model = replace(describe(in_shards), name="some/model", revision="a" * 40)
    snapshot = shutil.copytree(in_shards, catalog.stored_at(model, tmp_path / "hub"))
    os.truncate(snapshot / file, size) if size is not None else (snapshot / file).unlink()
    with pytest.raises(InputError, match=f"{file} is missing, cut short or damaged"):
        catalog.require_cached(model, tmp_path / "hub")

    def download(allow_patterns, **_):
        for path in (path for one in allow_patterns for path in in_shards.glob(one)):
            if not (snapshot / path.name).exists():
                shutil.copy(path, snapshot)

    def download_one(filename, **_):
        shutil.copy(in_shards / filename, snapshot)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_one)
    assert catalog.fetch(model, tmp_path / "hub") == snapshot
    assert (snapshot / file).read_bytes() == (in_shards / file).read_bytes()


@pytest.mark.parametrize(
    ("family", "message"),
    [("unheard_of", "does not recognize this architecture"), ("qwen2_vl", "text model of a qwen")],
)
def test_what_cannot_run_is_refused_before_its_download(llama, monkeypatch, family, message):
    model = replace(describe(llama), name="some/model", revision="a" * 40)
    snapshot, asked = catalog.stored_at(model, llama / "hub"), []
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text(json.dumps({"model_type": family}))
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda **keys: asked.extend(keys["allow_patterns"])
    )
    with pytest.raises(InputError, match=message):
        catalog.fetch(model, llama / "hub")
    assert asked == catalog.SMALL_FILES
