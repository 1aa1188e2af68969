"""A model spread over two GPUs, played on the CPU. test_cuda.py has the same with real ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from tests.models.tiny import load, save
from tomphi.models import checks
from tomphi.models.complete import complete
from tomphi.models.generate import sample_replies
from tomphi.models.hidden import hidden_states
from tomphi.models.logprobs import token_log_probabilities

SENTENCES = ["Ann hides the key.", "Ben thinks that it is under the mat.", "No."]
TEXTS = [[5, 6, 7, 8], [5, 6, 20], list(range(30, 200))]


class OnTheLast(torch.Tensor):
    """A tensor of the last GPU. As in torch, it meets no other device's until it is moved."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        names_a_device = "device" in (kwargs or {}) or torch.device in map(type, args)
        if function is torch.Tensor.cpu or (function is torch.Tensor.to and names_a_device):
            return function(moved(args[0]), *args[1:], **kwargs or {})
        for one in tree_leaves((args, kwargs)):
            if type(one) is torch.Tensor and one.ndim:
                raise RuntimeError(f"{function.__name__} meets tensors of two GPUs")
        return super().__torch_function__(function, types, args, kwargs)


def moved(tensors):
    with torch._C.DisableTorchFunctionSubclass():
        return tree_map_only(OnTheLast, lambda one: one.as_subclass(torch.Tensor), tensors)


def spread(decoder):
    """As accelerate does: a module's inputs are moved to it, and its outputs stay there."""
    network = decoder.network
    norm = getattr(network.base_model, "norm", None) or network.base_model.norm_f
    for module in (norm, network.lm_head):
        module.register_forward_pre_hook(lambda _, inputs: moved(inputs))
        module.register_forward_hook(lambda *call: call[2].as_subclass(OnTheLast))
    return decoder


def everything(decoder):
    """The numbers and the texts that the stages compute."""
    body = replace(decoder, network=decoder.network.base_model)
    states = dict(hidden_states(body, TEXTS, [0, 2]))
    sums = token_log_probabilities(decoder, [0, 40, 41], list(map(tuple, TEXTS)))
    decoder.tokenizer.chat_template = "Answer this, please: {{ messages[0].content }}"
    decoder.network.generation_config.eos_token_id = list(range(0, decoder.vocabulary, 4))
    chats = [[{"role": "user", "content": text}] for text in SENTENCES]
    texts = [sample_replies(decoder, chats, 6, heat, seed=0) for heat in (0, 1)]
    numbers = np.concatenate([sums, *(states[text].ravel() for text in sorted(states))])
    return numbers, [*texts, complete(decoder, SENTENCES, 4, "here")]


@pytest.mark.parametrize(
    ("family", "bits"), [("llama", None), ("mixtral", "4bit"), ("gemma2", None), ("mamba", None)]
)
def test_no_tensor_meets_another_gpus(tiny_model, tmp_path, family, bits):
    folder = save(family, tiny_model, tmp_path, head_dim=16, note="to be spread")
    decoder = load(folder, quantization=bits)
    numbers, texts = everything(decoder)
    found_numbers, found_texts = everything(spread(decoder))
    np.testing.assert_array_equal(found_numbers, numbers)
    assert found_texts == texts and not checks.checked(decoder, head=True).plain
