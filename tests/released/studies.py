"""Tiny random models, and studies cut from the shipped texts. Nothing here imports tomphi."""

import json

import pandas as pd

from tests.studies.mindreading.simulate import simulate

SHAPE = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
CORPUS = {"responses": "responses.csv", "stimuli": "stimuli.csv", "span_labels": "spans.csv"}
GRID = {
    "layers": [2],
    "seeds": [42, 43],
    "budgets": [30, 50],
    "nodes": 3,
    "attention": ["standardized"],
}
BATTERY = {"kind": "mindreading", "stories": "stories.csv", "questions": "questions.csv"}
CHECK = {"contamination": {"similarity": "models/judge", "words": 5}}
PLAIN, PIECES = ({"name": f"models/{name}", "label": name} for name in ("plain", "pieces"))
ROUNDED = [{**PLAIN, "label": bits, "quantization": bits} for bits in ("4bit", "8bit")]
STUDIES = {
    "phi": {
        **CORPUS,
        **GRID,
        "models": [PLAIN],
        "spans": ["msv"],
        "controls": ["temporal"],
        "permutations": 3,
        "surrogates": 1,
    },
    "mindreading": {**BATTERY, **CHECK, "models": [PLAIN]},
    "people": {**BATTERY, "models": [PLAIN], "trials": "trials.csv"},
    "states": {
        **CORPUS,
        **GRID,
        "tasks": ["Hidden motives"],
        "models": [PIECES, *ROUNDED],
        "spans": ["entire"],
        "controls": ["temporal"],
    },
    "scores": {**BATTERY, **CHECK, "models": [PLAIN, PIECES, ROUNDED[1]]},
}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def _tables(manifests):
    """Three stimuli, each cut to its first labelled sentence, and two stories' first questions."""
    demo, battery = manifests / "demo", manifests / "mindreading"
    chosen = "stimulus in ('seeds', 'flask', 'scarf')"
    spans = pd.read_csv(demo / "spans.csv").query(f"{chosen} and kind == 'msv'")
    spans = spans.drop_duplicates("stimulus").drop(columns="fingerprint")
    texts = spans["label"].str.replace(r"[\[\]]", "", regex=True)
    questions = pd.read_csv(battery / "questions.csv").query("story_id < 3 and question_level < 4")
    trials = simulate(0, people=8).query("story_id < '3' and question_level < 4")
    return {
        "responses": pd.read_csv(demo / "responses.csv").query(chosen)[::2],
        "stimuli": spans[["task", "stimulus"]].assign(text=texts),
        "spans": spans,
        "stories": pd.read_csv(battery / "stories.csv").query("story_id < 3"),
        "questions": questions,
        "trials": trials.assign(accuracy=trials["accuracy"] | (trials["question_level"] == 1)),
    }


def _tokenizer(texts, pieces):
    """Byte-level as GPT-2's, or with SentencePiece's mark before each word and before the text."""
    import tokenizers
    import transformers

    kind = tokenizers.SentencePieceBPETokenizer if pieces else tokenizers.ByteLevelBPETokenizer
    trained = kind()
    trained.train_from_iterator(texts, 900, special_tokens=["<s>", "<unk>"], show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(trained.to_str()),
        **dict.fromkeys(["bos_token", "eos_token", "pad_token"], "<s>"),
    )


def _save_models(folder, texts):
    import torch
    import transformers

    for name in ("plain", "pieces", "judge"):
        shape = SHAPE | {"vocab_size": 900, "initializer_range": 0.2, "num_hidden_layers": 2}
        torch.manual_seed(0)
        if name == "judge":
            network = transformers.BertModel(transformers.BertConfig(**shape))
        else:
            config = transformers.LlamaConfig(
                **shape, tie_word_embeddings=True, bos_token_id=0, eos_token_id=0
            )
            network = transformers.LlamaForCausalLM(config)
        network.to(torch.bfloat16).save_pretrained(folder / name)
        _tokenizer(texts, name == "pieces").save_pretrained(folder / name)


def write(folder, manifests):
    tables = _tables(manifests)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for name, keys in STUDIES.items():
        lines = [f"{key} = {toml(value)}\n" for key, value in keys.items()]
        (folder / f"{name}.toml").write_text("".join(lines))
    columns = {"responses": "response", "stimuli": "text", "stories": "story_text"}
    texts = [text for name, column in columns.items() for text in tables[name][column]]
    _save_models(folder / "models", [*texts, *tables["questions"]["option_a"], "\n"])
