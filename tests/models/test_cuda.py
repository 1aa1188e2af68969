"""Every path on a GPU, against the CPU and plain `transformers`. `-rP` shows the distances."""

import gc
import shutil
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from transformers.integrations import hub_kernels

import tomphi
from tests.models.test_several_gpus import everything
from tests.models.tiny import forward, joined_log_probability, load, save
from tests.runs.small import fresh
from tomphi.errors import RunError
from tomphi.models import loading, selftest
from tomphi.models.checks import TOLERANCE
from tomphi.models.complete import complete
from tomphi.models.embed import Encoder
from tomphi.models.entail import Entailment
from tomphi.models.generate import sample_replies
from tomphi.models.hidden import hidden_states
from tomphi.models.logprobs import token_log_probabilities
from tomphi.resources import resource
from tomphi.settings.models import ModelSpec

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.xdist_group("gpu"),
]
RANDOM = np.random.default_rng(0)
# Short ones, which share rows as trees, and long ones, which are padded.
TEXTS = [[5, 6, *RANDOM.integers(1, 999, n).tolist()] for n in (*range(40), 150, 170, 300)]
CONTEXT = [0, *RANDOM.integers(1, 999, 90).tolist()]
WIDE = {"hidden_size": 256, "intermediate_size": 512}
FAMILIES = {
    "llama": {},
    "mixtral": {"num_local_experts": 2},  # both take each token, so no rounding changes a route
    "qwen3_moe": {"num_experts": 8, "num_experts_per_tok": 4, "moe_intermediate_size": 128},
    "mistral": {"sliding_window": 8},
    "gemma2": {"head_dim": 16},
    **{name: {} for name in ("gpt2", "gpt_neox", "olmo2", "qwen2", "qwen3", "mamba", "rwkv")},
}
FORMS = [
    *((family, "float32", None) for family in FAMILIES),
    *(
        (family, dtype, bits)
        for family in ("llama", "mixtral")
        for dtype in TOLERANCE
        for bits in (None, "8bit", "4bit")
        if (dtype, bits) != ("float32", None)
    ),
]
SENTENCES = ["Ann hides the key.", "Ben thinks that it is under the mat.", "No."]


@pytest.fixture
def model(tiny_model, tmp_path):
    return lambda family: save(family, tiny_model, tmp_path, **WIDE | FAMILIES[family])


def results(decoder, texts=TEXTS):
    """The last states, and the log-probabilities less those of a model that knows nothing."""
    body = replace(decoder, network=decoder.network.base_model)
    states = dict(hidden_states(body, texts, [2]))
    sums = token_log_probabilities(decoder, CONTEXT, list(map(tuple, texts)))
    return np.concatenate([states[text][0] for text in sorted(states)]), centred(sums, texts)


def centred(sums, texts=TEXTS):
    return sums + np.log(49152) * np.array([len(text) for text in texts])


def assert_close(what, found, expected, allowed):
    pairs = zip(found, expected, strict=True)
    distances = [np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs]
    print(what, *(f"{one:.1e}" for one in distances))
    assert all(one <= allowed for one in distances), what


def test_the_self_test():
    found = list(selftest.checks("cuda"))
    print(*(claim for _, claim in found), sep="\n")
    assert [holds for holds, _ in found] == [True] * len(selftest.CASES)


@pytest.mark.parametrize(("family", "dtype", "bits"), FORMS)
def test_states_and_log_probabilities(model, monkeypatch, family, dtype, bits):
    fetch = Mock(side_effect=OSError)  # beside a GPU, plain RWKV would fetch a kernel and keep it
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", fetch)
    folder, allowed = model(family), TOLERANCE[dtype]
    fetch.reset_mock()
    decoder = load(folder, device="cuda", dtype=dtype, quantization=bits)
    assert decoder.device.type == "cuda" and not decoder.plain
    found = results(decoder)
    fetch.assert_not_called()
    assert_close("again", results(decoder), found, 0)
    assert_close("alone", found, results(replace(decoder, plain=True)), allowed)
    if not bits:
        network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).cuda()
        states = np.concatenate([forward(network, [0, *text])[-1] for text in TEXTS])
        sums = [joined_log_probability(network, CONTEXT + text, len(text)) for text in TEXTS]
        assert_close("transformers", found, (states, centred(np.array(sums))), allowed)
    assert_close("cpu", found, results(load(folder, dtype=dtype, quantization=bits)), allowed)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("family", ["mixtral", "gpt2"])
def test_eight_bits_give_the_same_weights_as_on_the_cpu(model, family, dtype):
    folder, packed = model(family), {}
    for device in ("cpu", "cuda"):
        weights = load(folder, device=device, dtype=dtype, quantization="8bit").network.parameters()
        packed[device] = torch.cat(
            [one.data.cpu().flatten() for one in weights if one.dtype == torch.int8]
        )
    assert torch.equal(packed["cpu"], packed["cuda"])


@pytest.mark.parametrize("family", ["llama", "mamba"])
def test_float32_stays_whole_where_tf32_is_switched_on(model, family):
    folder = model(family)
    expected = results(load(folder))
    torch.set_float32_matmul_precision("high")
    try:
        decoder = load(folder, device="cuda")
        assert_close("cpu", results(decoder), expected, 1e-5)
        assert not decoder.plain and torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(
    ("family", "bits"), [("llama", None), ("mixtral", None), ("mixtral", "4bit"), ("mamba", None)]
)
def test_generation(model, family, bits):
    folder, written = model(family), {}
    chats = [[{"role": "user", "content": text}] for text in SENTENCES * 3]
    for device in ("cpu", "cuda"):
        decoder = load(folder, device=device, quantization=bits)
        completions = complete(decoder, SENTENCES, 12, "here")
        decoder.tokenizer.chat_template = "Answer this, please: {{ messages[0].content }}"
        decoder.network.generation_config.eos_token_id = list(range(0, decoder.vocabulary, 4))
        written[device] = completions, sample_replies(decoder, chats, 12, 0, seed=0)
    assert written["cuda"] == written["cpu"]
    before = torch.cuda.get_rng_state()
    first, again, other = (sample_replies(decoder, chats, 12, 1, seed) for seed in (1, 1, 2))
    assert first == again != other and torch.equal(before, torch.cuda.get_rng_state())


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
@pytest.mark.parametrize(
    ("family", "bits"),
    [("llama", None), ("llama", "8bit"), ("mixtral", "4bit"), ("gemma2", None), ("mamba", None)],
)
def test_a_model_spread_over_two_gpus(model, monkeypatch, family, bits):
    def halves(network, *_):
        """The last layer and what follows it go to the second GPU; a tied head stays."""
        body, prefix = network.base_model, network.base_model_prefix
        places = {f"{prefix}.{name}": int("norm" in name) for name, _ in body.named_children()}
        del places[f"{prefix}.layers"]
        places |= {f"{prefix}.layers.{layer}": layer for layer in (0, 1)}
        return places | {"lm_head": int(not network.config.tie_word_embeddings)}

    folder = model(family)
    expected_numbers, expected_texts = everything(load(folder, quantization=bits))
    monkeypatch.setattr(transformers.modeling_utils, "_get_device_map", halves)
    decoder = load(folder, device="cuda", quantization=bits)
    assert {one.device.index for one in decoder.network.parameters()} == {0, 1}
    numbers, (likeliest, _, completions) = everything(decoder)
    assert_close("cpu", [numbers], [expected_numbers], 1e-4)
    assert [likeliest, completions] == expected_texts[::2] and not decoder.plain


def bert(tiny_model, folder, kind, **changes):
    folder = save("bert", tiny_model, folder, kind, initializer_range=0.2, **changes)
    transformers.AutoTokenizer.from_pretrained(folder, pad_token="<empty_output>").save_pretrained(
        folder
    )
    return ModelSpec.model_validate(str(folder))


def test_entailment(tiny_model, tmp_path):
    labels = {0: "neutral", 1: "entailment"}
    spec = bert(tiny_model, tmp_path, "BertForSequenceClassification", id2label=labels)
    pairs = [(first, second) for first in SENTENCES for second in SENTENCES]
    on_gpu = Entailment(spec, "cuda")
    assert on_gpu.network.device.type == "cuda"
    expected = Entailment(spec, "cpu").probabilities(pairs)
    assert_close("cpu", [on_gpu.probabilities(pairs)], [expected], 1e-4)


def test_the_sentence_encoder_keeps_to_the_cpu(tiny_model, tmp_path):
    encoder = Encoder(bert(tiny_model, tmp_path, "BertModel"))
    assert encoder.network.device.type == "cpu"
    assert np.linalg.norm(encoder.embed(SENTENCES), axis=1) == pytest.approx(1)


@contextmanager
def room(megabytes):
    """torch's allocator may take this much more of the GPU."""
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + megabytes * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_a_batch_that_does_not_fit_is_halved(model, caplog):
    decoder = load(model("llama"), device="cuda")
    expected = results(decoder)
    with room(250):
        assert_close("halved", results(decoder), expected, 1e-4)
    assert "splitting a batch" in caplog.text
    with room(5), pytest.raises(RunError, match="ran out of memory on the smallest batch"):
        results(decoder)
    assert_close("afterwards", results(decoder), expected, 0)


@pytest.mark.parametrize("bits", [None, "8bit", "4bit"])
def test_a_model_that_does_not_fit_is_refused_and_the_next_loads(model, bits):
    folder = model("llama")
    loading.keep("nothing", dict)
    with room(5), pytest.raises(RunError, match="does not fit in GPU memory"):
        load(folder, device="cuda", quantization=bits)
    assert not load(folder, device="cuda", quantization=bits).plain


def tables(study, *names):
    """Of a whole run on the GPU, each beside that of one on the CPU."""
    for device in ("cuda", "cpu"):
        tomphi.run(study, study.parent / device, workers=2, device=device, progress=False)
    return [[pd.read_csv(study.parent / on / name) for on in ("cuda", "cpu")] for name in names]


def test_a_phi_study(tiny_model, tmp_path):
    import h5py

    study = fresh(tmp_path, tiny_model).write(tasks=None, nodes=4)
    ((found, expected),) = tables(study, "samples.csv")
    for shard in (tmp_path / "cuda" / "shards" / "extract").glob("*.h5"):
        with h5py.File(shard) as file:
            assert file.attrs["device"] == "cuda:0"
    # Rounding may tip a token over a node's threshold, which gives another network.
    columns = ["phi3", "phi4", "budget"]
    same = np.isclose(found[columns], expected[columns], equal_nan=True).all(axis=1)
    valid = expected["valid"] | found["valid"]
    print(f"{same[valid].sum()} of {valid.sum()} valid samples have the same Φ")
    assert valid.sum() > 100 and same[valid].mean() > 0.98


def test_a_mindreading_study(tiny_model, tmp_path):
    shutil.copytree(resource("manifests/mindreading"), tmp_path, dirs_exist_ok=True)
    study, judge = tmp_path / "study.toml", bert(tiny_model, tmp_path, "BertModel").name
    text = study.read_text().replace("HuggingFaceTB/SmolLM2-135M", str(tiny_model))
    study.write_text(f'{text}[contamination]\nwords = 8\nsimilarity = "{judge}"\n')
    (found, expected), completions = tables(study, "scores.csv", "completions.csv")
    apart = (found["log_odds"] - expected["log_odds"]).abs().max()
    print(f"{len(found)} log-odds, at most {apart:.1e} apart")
    assert 0 < apart < 1e-3 and found["correct"].equals(expected["correct"])
    pd.testing.assert_frame_equal(*completions)
