"""Tiny random models of any architecture, and plain forward passes to hold tomphi against."""

import json
import shutil

import safetensors.torch
import torch
import transformers

from tomphi.models.loading import load_model
from tomphi.settings.models import ModelSpec

SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": None,
    "bos_token_id": 0,
    "eos_token_id": 0,
}


def save(architecture, tokenizer_from, parent, kind=None, **changes):
    """The folder of a model with the tokenizer of another folder."""
    folder = parent / architecture
    folder.mkdir()
    for file in tokenizer_from.glob("tokenizer*"):
        shutil.copy(file, folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **SHAPE | changes)
    make = getattr(transformers, kind) if kind else transformers.AutoModelForCausalLM.from_config
    make(config).save_pretrained(folder)
    return folder


def edit_config(folder, **keys):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def edit_weights(folder, changes):
    """None takes a tensor out."""
    path = folder / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes()) | changes
    path.unlink()  # a loaded model may still map it
    safetensors.torch.save_file(
        {name: one for name, one in weights.items() if one is not None}, path
    )


def load(folder, head=True, device="cpu", **keys):
    return load_model(ModelSpec.model_validate({"name": str(folder), **keys}), head, device)


def _ids(network, tokens):
    return torch.tensor([tokens], device=network.device)


def forward(network, tokens):
    """Each layer's states, as transformers lists them."""
    with torch.no_grad():
        output = network(_ids(network, tokens), output_hidden_states=True, use_cache=False)
    return [layer[0].float().cpu().numpy() for layer in output.hidden_states]


def joined_log_probability(network, tokens, last):
    """That of a text's `last` tokens."""
    with torch.no_grad():
        logits = network(_ids(network, tokens), use_cache=False).logits[0]
    return float(logits[-last - 1 : -1].double().log_softmax(-1)[range(last), tokens[-last:]].sum())
