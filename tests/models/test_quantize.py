import numpy as np
import pytest
import torch
import transformers

from tests.models.tiny import forward, load, save
from tomphi.errors import InputError, RunError
from tomphi.models import quantize
from tomphi.models.hidden import hidden_states

bnb = quantize.bnb
TEXTS = [[1056, 8932, 338, 260, 4784, 359, 281, 260, 15046, 30], [1056, 8932, 588, 30], [38, 45]]


def states(decoder, texts=TEXTS):
    found = dict(hidden_states(decoder, texts, [2]))
    return np.concatenate([found[text][0] for text in sorted(found)])


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module", params=["llama", "mixtral"])
def model(request, tiny_model, tmp_path_factory):
    parent = tmp_path_factory.mktemp("model")
    return save(request.param, tiny_model, parent, intermediate_size=1024)


@pytest.mark.parametrize(("bits", "allowed"), [("8bit", 0.03), ("4bit", 0.25)])
def test_a_quantised_model_is_close_and_as_small_as_estimated(model, bits, allowed):
    whole = load(model)
    decoder = load(model, quantization=bits)
    assert 1e-4 < distance(states(decoder), states(whole)) < allowed
    assert decoder.network.num_parameters() == whole.network.num_parameters()
    weights = list(decoder.network.parameters())
    held = sum(one.numel() for one in weights if one.is_floating_point())
    assert held == pytest.approx(decoder.info.unquantized, abs=2000)
    assert held == pytest.approx(2 * 49152 * 64, abs=2000)  # the embedding and the head
    scales = sum(one.quant_state.absmax.nbytes for one in weights if hasattr(one, "quant_state"))
    footprint = decoder.network.get_memory_footprint() + scales
    assert footprint == pytest.approx(decoder.info.weight_bytes, 0.005)


@pytest.mark.parametrize("bits", ["8bit", "4bit"])
def test_states_are_those_of_a_whole_model_with_rounded_weights(model, bits):
    rounded = transformers.AutoModelForCausalLM.from_pretrained(model).requires_grad_(False)
    for name, weights in rounded.model.layers.named_parameters():
        if "proj" in name and bits == "4bit":
            packed = bnb.functional.quantize_4bit(weights.flatten(0, -2), quant_type="nf4")
            weights.copy_(bnb.functional.dequantize_4bit(*packed).view_as(weights))
        elif "proj" in name:  # bitsandbytes reads a linear layer's weights in float16
            exact = weights.half().float() if weights.ndim == 2 else weights
            step = exact.abs().amax(-1, keepdim=True) / 127
            weights.copy_((exact / step).round() * step)
    expected = np.concatenate([forward(rounded, [0, *text])[2] for text in TEXTS])
    assert (
        distance(states(load(model, quantization=bits)), expected)
        < {"4bit": 1e-5, "8bit": 2e-3}[bits]
    )


@pytest.mark.parametrize("family", ["llama", "gpt2"])  # GPT-2 stores its matrices transposed
def test_eight_bits_are_those_of_bitsandbytes_on_a_cpu_without_its_kernel(
    tiny_model, tmp_path, monkeypatch, family
):
    folder = save(family, tiny_model, tmp_path)
    config = transformers.BitsAndBytesConfig(load_in_8bit=True)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(
        folder, quantization_config=config, device_map="cpu"
    )
    monkeypatch.delattr(bnb.functional, "int8_vectorwise_quant")  # it differs on a GPU
    ours = dict(load(folder, quantization="8bit").network.named_parameters())
    packed = {name: one for name, one in theirs.named_parameters() if one.dtype == torch.int8}
    assert packed
    for name, one in packed.items():
        assert torch.equal(ours[name].data, one.data) and torch.equal(ours[name].SCB, one.SCB)


def test_a_width_that_splits_the_blocks_of_four_bits_keeps_each_blocks_scale(tiny_model, tmp_path):
    """By NF4's definition, as bitsandbytes' own unpacking is wrong here on CPUs with AVX-512."""
    folder = save("llama", tiny_model, tmp_path, intermediate_size=96, initializer_range=0.2)
    rounded = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    levels = bnb.functional.get_4bit_type("nf4", "cpu")
    for name, weights in rounded.model.layers.named_parameters():
        if "proj" in name:
            blocks = weights.view(-1, 64)
            scales = blocks.abs().amax(1, keepdim=True)
            blocks.copy_(levels[((blocks / scales)[..., None] - levels).abs().argmin(-1)] * scales)
    expected = np.concatenate([forward(rounded, [0, *text])[2] for text in TEXTS])
    assert distance(states(load(folder, quantization="4bit")), expected) < 1e-4


@pytest.fixture
def outliers(tiny_model, tmp_path):
    """A model with activations past LLM.int8's threshold, as trained ones have."""
    folder = save("llama", tiny_model, tmp_path, initializer_range=0.2)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    for layer in network.model.layers:
        layer.input_layernorm.weight.fill_(2.5)
    network.save_pretrained(folder)
    return folder


def assert_batch_mates_change_nothing(decoder):
    mates = np.random.default_rng(0).integers(1, 40_000, (60, 9)).tolist()
    alone = states(decoder, TEXTS[:1])
    assert distance(states(decoder, [TEXTS[0], *mates])[: len(alone)], alone) < 1e-5
    assert not decoder.plain


@pytest.mark.parametrize("bits", ["8bit", "4bit"])
def test_states_do_not_depend_on_batch_mates(outliers, bits):
    assert_batch_mates_change_nothing(load(outliers, head=False, quantization=bits))


@pytest.mark.parametrize(("bits", "other"), [("8bit", "4bit"), ("4bit", "8bit")])
def test_a_model_that_is_stored_quantised(outliers, bits, other):
    expected = states(load(outliers, quantization=bits))
    config = transformers.BitsAndBytesConfig(**{f"load_in_{bits}": True}, bnb_4bit_quant_type="nf4")
    transformers.AutoModelForCausalLM.from_pretrained(
        outliers, quantization_config=config, device_map="cpu"
    ).save_pretrained(outliers)
    for keys in ({}, {"quantization": bits}):
        decoder = load(outliers, **keys)
        assert distance(states(decoder), expected) < 1e-5
        assert_batch_mates_change_nothing(decoder)
    with pytest.raises(InputError, match=f"stored quantised, and not as {other}"):
        load(outliers, quantization=other)


def test_experts_are_packed_as_they_are_read(tiny_model, tmp_path, monkeypatch):
    pack, unpacked = quantize._PackStacks.convert, []

    def counting(self, tensors, model, **options):
        held = [one for one in model.parameters() if one.ndim == 3 and not one.is_meta]
        unpacked.append(sum(one.is_floating_point() for one in held))
        return pack(self, tensors, model=model, **options)

    monkeypatch.setattr(quantize._PackStacks, "convert", counting)
    load(save("mixtral", tiny_model, tmp_path), quantization="4bit")
    assert unpacked == [0] * 12  # four projections and two stacks in each layer


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), RunError, "does not fit in GPU memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), RunError, "ran out of memory"),
        (RuntimeError("no kernel image is available"), InputError, "no kernel image"),
    ],
)
def test_a_failure_while_quantising_keeps_its_cause(model, monkeypatch, error, kind, message):
    def failing(*_, **__):
        raise error

    monkeypatch.setattr(bnb.functional, "quantize_4bit", failing)
    with pytest.raises(kind, match=message):
        load(model, quantization="4bit", label="failing")


def test_mixtral_8x7b_in_4_bits_is_placed_on_one_gpu_of_40_gb():
    """By its shape, with the sizes from which transformers makes its map of devices."""
    from transformers.integrations.accelerate import compute_module_sizes
    from transformers.quantizers import AutoHfQuantizer

    quantizer = AutoHfQuantizer.from_config(quantize.settings("4bit"), pre_quantized=False)
    with torch.device("meta"):
        config = transformers.MixtralConfig(dtype="bfloat16")
        network = transformers.AutoModelForCausalLM.from_config(config)
        assert network.num_parameters() == pytest.approx(46.7e9, rel=0.001)
        quantizer.preprocess_model(network, device_map=None)
    sizes, _ = compute_module_sizes(network, quantizer)
    assert sizes[""] == pytest.approx(0.5 * 46.44e9 + 2 * 0.26e9, rel=0.01)  # less the scales
