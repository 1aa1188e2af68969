"""A generated study at the paper's width: a random model, and texts of made-up words.

Word frequencies follow Zipf's law and the embedding's spectrum a power law, as in real models.
Nothing here is language, and no result of it means anything but a cost.
"""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

WORDS = 2000
STIMULUS_TOKENS = 100
POOL_TOKENS = 1300


def write_model(folder: Path, width: int, depth: int, seed: int = 0) -> Path:
    import tokenizers
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    vocabulary = {"<s>": 0} | {f"w{word}": word for word in range(1, WORDS)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="w1"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=WORDS,
        hidden_size=width,
        intermediate_size=128,
        num_hidden_layers=depth,
        num_attention_heads=2,
        head_dim=32,
        bos_token_id=0,
        eos_token_id=0,
    )
    torch.manual_seed(seed)
    model = transformers.LlamaForCausalLM(config)
    spectrum = torch.arange(1, 513) ** -0.5
    embedding = (torch.randn(WORDS, 512) * spectrum) @ torch.randn(512, width)
    model.get_input_embeddings().weight.data = 0.3 * embedding / embedding.std()
    model.save_pretrained(folder)
    return folder


def text(random: np.random.Generator, tokens: int) -> str:
    frequency = 1 / np.arange(1, WORDS)
    words = random.choice(np.arange(1, WORDS), tokens, p=frequency / frequency.sum())
    return " ".join(f"w{word}" for word in words)


def responses(random: np.random.Generator, tokens: int = POOL_TOKENS) -> list[str]:
    lengths = random.integers(6, 21, tokens)
    return [text(random, n) for n in lengths[: np.searchsorted(lengths.cumsum(), tokens) + 1]]


def write_study(
    folder: Path, tasks: dict[str, tuple[int, int]], pool_tokens: int, **settings: Any
) -> Path:
    """`tasks` gives each task's number of stimuli and of scores."""
    random = np.random.default_rng(0)
    keys = [(task, f"item {n}") for task, (count, _) in tasks.items() for n in range(count)]
    tables: dict[str, list[tuple[Any, ...]]] = {
        "stimuli": [("task", "stimulus", "text")],
        "responses": [("task", "stimulus", "score", "response")],
    }
    for key in keys:
        tables["stimuli"].append((*key, text(random, STIMULUS_TOKENS)))
        for score in range(tasks[key[0]][1]):
            tables["responses"] += [(*key, score, one) for one in responses(random, pool_tokens)]
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    settings = {"method": "paper"} | settings
    settings |= {name: f"{name}.csv" for name in tables}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
    (folder / "study.toml").write_text("".join(lines))
    return folder / "study.toml"
