"""Hidden states of one stimulus's responses, against `transformers` on one text at a time."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import tomphi
from tomphi.cluster import cost
from tomphi.cluster.site import Request
from tomphi.models.decoder import Decoder
from tomphi.models.devices import gpu_fault
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.resources import resource
from tomphi.runs.kinds import load_study
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.corpus.load import load_corpus
from tools.benchmarks import generated

BASELINE_STEP = 4  # the baseline's cost adds up text by text, so every fourth is timed
LLAMA_8B = {"num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336}
LLAMA_8B |= {"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256}
GPU_STIMULI, GPU_POOL_TOKENS = 2, 6500


def _one_at_a_time(decoder: Decoder, texts: list[list[int]], layers: list[int]) -> None:
    import torch

    with torch.inference_mode():
        for tokens in texts:
            ids = torch.tensor([[decoder.start_token, *tokens]], device=decoder.device)
            found = decoder.network(ids, output_hidden_states=True, use_cache=False)
            for layer in layers:
                found.hidden_states[layer].cpu()


def extraction(args: argparse.Namespace) -> dict[str, Any]:
    study = load_study(args.study or resource("manifests/demo/study.toml"))
    key, responses = next(iter(load_corpus(study).responses.groupby(["task", "stimulus"])))
    decoder = load_model(study.models[0], head=False, device="cpu")
    texts = [decoder.tokens(text) for text in sorted(set(responses["response"]))]
    layers = study.layers_at(decoder.info.depth)
    list(hidden_states(decoder, texts[:2], layers))  # reads the weights in
    start = time.process_time()
    done = sum(1 for _ in hidden_states(decoder, texts, layers))
    ours = time.process_time() - start
    timed = texts[::BASELINE_STEP]
    start = time.process_time()
    _one_at_a_time(decoder, timed, layers)
    baseline = (time.process_time() - start) * len(texts) / len(timed)
    return {
        "what": f"extraction on CPU, {decoder.info.label}",
        "baseline_s": baseline,
        "ours_s": ours,
        "ratio": baseline / ours,
        "note": f"{done} distinct responses to {key[1]!r}, {sum(map(len, texts)):,} tokens; "
        f"the baseline has no head either, and is scaled from {len(timed)} of them",
    }


def in_context(args: argparse.Namespace) -> dict[str, Any]:
    """The whole stage, from its texts to its file, but for loading the model."""
    study = load_study(args.study or resource("manifests/demo/study.toml"))
    keys = {"states": "in_context", "models": study.models[:1], "baselines": []}
    with tempfile.TemporaryDirectory() as folder:
        run = plan_run(study.model_copy(update=keys), folder, 1e-3)
        (model,), (task,) = (
            run.manifest.models.values(),
            run.manifest.stage("extract").shards[0].tasks,
        )
        decoder, stored = load_model(model, head=False, device="cpu"), run.input(task["texts"])
        start = time.process_time()
        tomphi.shard(run, "extract", 0, "cpu")
        ours = time.process_time() - start
    responses = stored["responses"]
    timed = [
        decoder.tokens(f"{stored['stimulus']}\n{text}") for text in responses[:: 5 * BASELINE_STEP]
    ]
    start = time.process_time()
    _one_at_a_time(decoder, timed, study.layers_at(model.depth))
    baseline = (time.process_time() - start) * len(responses) / len(timed)
    return {
        "what": f"extraction in context on CPU, {model.label}",
        "baseline_s": baseline,
        "ours_s": ours,
        "ratio": baseline / ours,
        "note": f"{len(responses)} distinct responses to one story; the baseline passes story and "
        f"response as one text, with no head, and is scaled from {len(timed)} of them",
    }


@cache
def _llama_8b() -> tempfile.TemporaryDirectory[str]:
    """16 GB of random weights in Llama-3.1-8B's shape, until this process ends."""
    import torch
    import transformers

    folder = tempfile.TemporaryDirectory()
    generated.write_model(Path(folder.name), width=64, depth=1)  # for its tokenizer
    with torch.device("cuda"):
        config = transformers.LlamaConfig(**LLAMA_8B)
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder.name)
    del network
    torch.cuda.empty_cache()
    return folder


def _wall(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def on_gpu(dtype: str, bits: str | None, _: argparse.Namespace) -> dict[str, Any]:
    """The paper's layers, in wall time: the passes alone, and the stage that stores them."""
    import torch

    what = f"extraction on a GPU, Llama-3.1-8B's shape in {dtype}{f', {bits}' if bits else ''}"
    if fault := gpu_fault():
        return {"what": what, "note": f"not measured: it needs a GPU, and {fault}"}
    with tempfile.TemporaryDirectory() as name:
        tasks = {"generated": (GPU_STIMULI, 2)}
        path = generated.write_study(Path(name), tasks, GPU_POOL_TOKENS, layers="paper")
        model = f'[[models]]\nname = "{_llama_8b().name}"\ndtype = "{dtype}"\n'
        path.write_text(path.read_text() + model + (f'quantization = "{bits}"' if bits else ""))
        run, study = plan_run(path, Path(name) / "run", 300), load_study(path)
        (info,), stage = run.manifest.models.values(), run.manifest.stage("extract")
        load = partial(load_model, info, head=False, device="cuda")
        loading, decoder = _wall(load), load()
        torch.cuda.reset_peak_memory_stats()
        whole = sum(
            _wall(partial(tomphi.shard, run, "extract", index, "cuda"))
            for index in range(len(stage.shards))
        )
        peak = torch.cuda.max_memory_allocated()
        texts = [decoder.tokens(text) for text in set(load_corpus(study).responses["response"])]
    texts, layers = sorted(texts), study.layers_at(info.depth)
    ours = np.median(
        [_wall(lambda: sum(1 for _ in hidden_states(decoder, texts, layers))) for _ in range(3)]
    )
    timed = texts[:: 5 * BASELINE_STEP]
    _one_at_a_time(decoder, timed, layers)  # a GPU prepares for each new length
    baseline = _wall(partial(_one_at_a_time, decoder, timed, layers)) * len(texts) / len(timed)
    planned = sum(cost.seconds(shard, stage, Request(gpus=1)) for shard in stage.shards)
    flops = sum(task["flops"] for shard in stage.shards for task in shard.tasks)
    return {
        "what": what,
        "baseline_s": baseline,
        "ours_s": ours,
        "ratio": baseline / ours,
        "note": f"{torch.cuda.get_device_name()}, torch {torch.__version__}; {len(texts):,} texts, "
        f"{sum(map(len, texts)):,} tokens, {flops / ours:.2g} FLOP/s; the whole stage takes "
        f"{whole:.1f} s, and `plan` says {planned:.1f} s; it peaks at {peak / 1e9:.1f} GB, and "
        f"`plan` says {info.memory_gb:.1f} GB; loading takes {loading:.0f} s",
    }


ROWS: dict[str, Callable[[argparse.Namespace], dict[str, Any]]] = {
    "extraction": extraction,
    "in-context": in_context,
    "gpu-float32": partial(on_gpu, "float32", None),
    "gpu-bfloat16": partial(on_gpu, "bfloat16", None),
    "gpu-8bit": partial(on_gpu, "bfloat16", "8bit"),
    "gpu-4bit": partial(on_gpu, "bfloat16", "4bit"),
}
