"""Models that break what the stages assume give right results or a refusal."""

import threading
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import torch
import transformers

import tomphi
from tests.models.tiny import forward, joined_log_probability, load, save
from tests.released.unpacked import compute
from tests.runs.small import fresh
from tomphi.errors import InputError
from tomphi.models import batches, checks, hidden, logprobs
from tomphi.models.complete import complete
from tomphi.models.decoder import Decoder
from tomphi.models.embed import Encoder
from tomphi.models.generate import sample_replies
from tomphi.models.hidden import hidden_states
from tomphi.models.logprobs import log_probabilities, token_log_probabilities
from tomphi.runs.planning import plan_run
from tomphi.settings.models import ModelSpec

TEXTS = [[5, 6, 7, 8, 9, 10, 11, 12, 13], [5, 6, 20], [5, 6], [30, 31, 32]]


def assert_plain_results(folder, context=(0, 40, 41, 42), texts=TEXTS):
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for number, states in hidden_states(load(folder, head=False), texts, [0, 1, 2], threads=2):
        np.testing.assert_allclose(states, forward(network, [0, *texts[number]]), atol=1e-4)
    found = token_log_probabilities(load(folder), list(context), list(map(tuple, texts)), threads=2)
    expected = [joined_log_probability(network, [*context, *one], len(one)) for one in texts]
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("architecture", "kind", "changes"),
    [
        ("roberta", "RobertaModel", {"pad_token_id": 1}),
        ("bert", "BertForPreTraining", {}),
        ("gemma3_text", None, {"use_bidirectional_attention": True, "head_dim": 16}),
    ],
)
def test_a_model_that_sees_the_future_is_refused(
    tiny_model, tmp_path, architecture, kind, changes, dtype
):
    folder = save(architecture, tiny_model, tmp_path, kind, **changes)
    for head in (False, True):
        with pytest.raises(InputError, match="sees the future"):
            load(folder, head, dtype=dtype)


def test_a_study_of_such_a_model_computes_nothing(tiny_model, tmp_path):
    folder = save("bert", tiny_model, tmp_path, "BertForPreTraining")
    study = fresh(tmp_path / "study", folder)
    with pytest.raises(InputError, match="sees the future"):
        study.compute(layers=[1])
    assert not list(study.out.rglob("*.h5"))


def test_bert_as_a_decoder_is_taken(tiny_model, tmp_path):
    assert_plain_results(save("bert", tiny_model, tmp_path, is_decoder=True))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("architecture", ["llama", "mixtral", "gpt2"])
def test_rounding_is_no_reason_for_the_plain_path(tiny_model, tmp_path, architecture, dtype):
    folder = save(architecture, tiny_model, tmp_path)
    assert [load(folder, head, dtype=dtype).plain for head in (False, True)] == [False, False]


@pytest.mark.parametrize("fault", ["ignores the mask", "raises"])
def test_a_model_that_batches_wrongly_takes_the_plain_path(
    tiny_model, tmp_path, monkeypatch, caplog, fault
):
    folder = save("llama", tiny_model, tmp_path, initializer_range=0.2, note=fault)
    whole = transformers.LlamaModel.forward

    def faulty(self, *arguments, attention_mask=None, **options):
        if fault == "raises" and attention_mask is not None and attention_mask.ndim == 4:
            raise ValueError("too many values to unpack")
        return whole(self, *arguments, **options)

    monkeypatch.setattr(transformers.LlamaModel, "forward", faulty)
    assert_plain_results(folder)
    assert caplog.text.count("takes one text at a time") == 2


@pytest.mark.parametrize("architecture", ["phi3", "llama"])
def test_longrope_with_options_on_both_sides_of_its_switch(tiny_model, tmp_path, architecture):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [8.0] * 8}
    rope |= {"original_max_position_embeddings": 32, "rope_theta": 1e4, "factor": 4.0}
    shape = {"max_position_embeddings": 128, "original_max_position_embeddings": 32}
    folder = save(
        architecture, tiny_model, tmp_path, rope_parameters=rope, initializer_range=0.2, **shape
    )
    assert not load(folder).plain  # the check's texts are too short to show it
    assert_plain_results(folder, [0, *range(100, 129)])  # with its options: 39, 33, 32 and 33
    assert_plain_results(folder, texts=[*TEXTS, list(range(100, 140))])


def test_a_narrower_last_layer_goes_through_a_study(tiny_model, tmp_path):
    folder = save("opt", tiny_model, tmp_path, word_embed_proj_dim=32, ffn_dim=128)
    decoder = load(folder, head=False)
    for number, states in hidden_states(decoder, TEXTS, [0, 1, 2]):
        expected = forward(decoder.network, [0, *TEXTS[number]])
        assert [layer.shape[1] for layer in states] == [64, 64, 32]
        np.testing.assert_allclose(np.hstack(states), np.hstack(expected), atol=1e-4)
    study = fresh(tmp_path / "study", folder)
    study.compute(layers=[1, 2], markov_df="full")
    assert study.table().groupby(["layer", "control"])["valid"].any().tolist() == [True] * 4
    with h5py.File(next(study.out.glob("shards/extract/*.h5"))) as file:
        assert [file[f"{min(file)}/{layer}/stimulus"].shape[1] for layer in (1, 2)] == [64, 32]


@pytest.mark.parametrize(
    ("architecture", "changes"), [("mamba", {}), ("rwkv", {}), ("rwkv", {"rescale_every": 1})]
)
def test_layer_0_is_the_embedding_in_recurrent_models(tiny_model, tmp_path, architecture, changes):
    folder = save(architecture, tiny_model, tmp_path, num_hidden_layers=3, **changes)
    decoder = load(folder, head=False)
    table = decoder.network.get_input_embeddings().weight.numpy()
    for number, states in hidden_states(decoder, TEXTS, [0, 1, 2, 3]):
        tokens = [0, *TEXTS[number]]
        first, second, _, normed = forward(decoder.network, tokens)
        np.testing.assert_allclose(states, [table[tokens], first, second, normed], atol=1e-4)


def test_a_model_with_several_streams_is_refused_for_its_states(tiny_model, tmp_path, monkeypatch):
    whole = transformers.LlamaModel.forward

    def streams(self, **options):
        output = whole(self, **options)
        output.hidden_states = [torch.stack([one, one], 2) for one in output.hidden_states]
        return output

    monkeypatch.setattr(transformers.LlamaModel, "forward", streams)
    with pytest.raises(InputError, match="does not give one state a token"):
        load(save("llama", tiny_model, tmp_path, note="streams"), head=False)


def test_a_model_that_ignores_padding_continues_each_text_as_if_alone(tiny_model, tmp_path):
    decoder = load(save("rwkv", tiny_model, tmp_path))
    decoder.tokenizer.chat_template = "{{ messages[0].content }}"
    prompts = ["Ann", "Ben sees her hide the key under the mat, and", "Cy"]
    rows = [[0, *decoder.tokens(prompt)] for prompt in prompts]
    for row in rows * 6:
        row.append(
            int(decoder.network(torch.tensor([row]), use_cache=False).logits[0, -1].argmax())
        )
    alone = [decoder.tokenizer.decode(row[-6:]) for row in rows]
    assert complete(decoder, prompts, 6, "here") == alone and len(set(alone)) == 3
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    written = [
        decoder.network.generate(torch.tensor([decoder.tokens(one)]), max_new_tokens=3)[0, -3:]
        for one in prompts
    ]
    decoder.network.generation_config.eos_token_id = [int(row[-1]) for row in written[:2]]
    expected = [decoder.tokenizer.decode(row[:-1]) for row in written[:2]]
    assert sample_replies(decoder, chats, 3, temperature=0, seed=0) == [*expected, None]


def test_one_thread_feeds_a_gpu(tiny_model, monkeypatch):
    class Cuda(str):
        type = "cuda"

    def noting(work, *arguments):
        return batches.run_batches(
            lambda one: seen.add(threading.get_ident()) or work(one), *arguments
        )

    decoder, seen = load(tiny_model), set()
    monkeypatch.setattr(Decoder, "device", Cuda("cpu"))
    for module in (hidden, logprobs):
        monkeypatch.setattr(module, "run_batches", noting)
    texts = np.random.default_rng(0).integers(1, 999, (300, 9)).tolist()
    token_log_probabilities(decoder, [0, 5], list(map(tuple, texts)), threads=4)
    list(hidden_states(decoder, texts, [1], threads=4))
    assert seen == {threading.get_ident()}


def sentencepiece(prefix):
    """Llama 2's kind of tokenizer, in each of the two ways that its files add the first space."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    backend = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    lines = ["Ann hides the key.", "Ben knows that Ann thinks so.", "Yes", "\n"] * 9
    backend.train_from_iterator(lines, trainers.BpeTrainer(special_tokens=["<s>", "<unk>"]))
    if prefix == "normalizer":
        backend.pre_tokenizer = None
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        backend.normalizer = normalizers.Sequence(steps)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", unk_token="<unk>"
    )


@pytest.mark.parametrize("prefix", ["normalizer", "pre-tokenizer"])
def test_an_option_has_the_tokens_of_the_joined_text(tiny_model, tmp_path, prefix):
    tokenizer = sentencepiece(prefix)
    tokenizer.save_pretrained(tmp_path)
    decoder = load(save("llama", tmp_path, tmp_path, initializer_range=0.2, note=prefix))
    story, options = "Ann hides the key.", ["\nBen knows.", " Ben knows.", "Yes"]
    before = tokenizer(story)["input_ids"]
    sums, counts = log_probabilities(decoder, story, options)
    for option, found, count in zip(options, sums, counts, strict=True):
        joined = tokenizer(story + option)["input_ids"]
        assert joined[:-count] == before
        expected = joined_log_probability(decoder.network, [0, *joined], count)
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M", "distilbert/distilgpt2"])
def test_other_tokenizers_give_an_option_its_own_tokens(tiny_model, name):
    loaded = load(tiny_model)
    table = SimpleNamespace(weight=range(10**6))
    network = SimpleNamespace(get_input_embeddings=lambda: table)
    decoder = Decoder(loaded.info, network, transformers.AutoTokenizer.from_pretrained(name))
    random = np.random.default_rng(0)
    pieces = ["\n", " ", "  ", "Ben", "'s", ".", "0", "12", "é", "<|endoftext|>", "\t", "?!"]
    for _ in range(300):
        text = "".join(random.choice(pieces, random.integers(1, 5)))
        assert decoder.following_tokens(text) == decoder.tokens(text), repr(text)


def test_pythia_in_bfloat16_is_said_to_need_float32(caplog):
    """Its attention's scores are so large that bfloat16 cannot tell them apart."""
    decoder = load("EleutherAI/pythia-160m", head=False, dtype="bfloat16")
    assert decoder.plain and 'needs dtype = "float32": in bfloat16 its batches' in caplog.text
    assert load("EleutherAI/pythia-160m", head=False).caution is None


def test_the_need_of_float32_reaches_the_results_and_the_report(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setitem(checks.TOLERANCE, "float16", 0)
    study = fresh(tmp_path / "study", tiny_model)
    with study.write(layers=[1], models=None).open("a") as file:
        file.write(f"[[models]]\nname = '{tiny_model}'\nlabel = 'm'\ndtype = 'float16'")
    compute(plan_run(study.folder / "study.toml", study.out, 10))
    results = tomphi.aggregate(study.out)
    (notice,) = results.notices
    assert notice.startswith('m needs dtype = "float32"') and notice in results.methods
    assert "m needs dtype" in (study.out / "report.html").read_text()


def precisions():
    backends = torch.backends
    parts = backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv
    return tuple(part.fp32_precision for part in parts)


@pytest.mark.parametrize("switched_on", ["by default", "by the older call", "by the newer"])
def test_no_pass_rounds_float32(tiny_model, monkeypatch, request, switched_on):
    def noting(*arguments, **options):
        seen.add((*precisions(), torch.backends.cuda.matmul.allow_tf32))
        return linear(*arguments, **options)

    seen, linear = set(), torch.nn.functional.linear
    monkeypatch.setattr(torch.nn.functional, "linear", noting)
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    if switched_on == "by the older call":
        torch.set_float32_matmul_precision("medium")
    elif switched_on == "by the newer":
        torch.backends.cuda.matmul.fp32_precision = "tf32"
    before = precisions()
    decoder = load(tiny_model, label=switched_on)
    token_log_probabilities(decoder, [0, 5], list(map(tuple, TEXTS)), threads=2)
    list(hidden_states(decoder, [*TEXTS, list(range(200))], [1], threads=2))
    complete(decoder, ["Ann"], 2, "here")
    Encoder(ModelSpec.model_validate("sentence-transformers/all-MiniLM-L6-v2")).embed(["Ann"])
    assert seen == {("ieee", "ieee", "ieee", "ieee", False)}
    assert precisions() == before and "tf32" in before
