"""Weights in 4 or 8 bits, in bitsandbytes' formats. Each is unpacked for its product.

Its own products are not used. The 8-bit one rounds the activations too, by the outliers of the
whole batch, so a text's states would depend on its batch mates and on its own later tokens.
The 4-bit one works in bfloat16 on some CPUs, whatever the dtype.
"""

import copy
import logging
import sys
from functools import partial
from typing import Any

import torch

# On some CPUs, importing bitsandbytes would download a kernel from the hub and run it.
_kernels, sys.modules["kernels"] = sys.modules.get("kernels"), None  # type: ignore[assignment]
logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
try:
    import bitsandbytes as bnb
finally:
    del sys.modules["kernels"]
    if _kernels:
        sys.modules["kernels"] = _kernels

from transformers import BitsAndBytesConfig  # noqa: E402
from transformers.core_model_loading import ConversionOps  # noqa: E402
from transformers.pytorch_utils import Conv1D  # noqa: E402
from transformers.quantizers import register_quantizer  # noqa: E402
from transformers.quantizers.quantizer_bnb_4bit import Bnb4BitHfQuantizer  # noqa: E402
from transformers.quantizers.quantizer_bnb_8bit import Bnb8BitHfQuantizer  # noqa: E402
from transformers.utils.quantization_config import QuantizationMethod  # noqa: E402

MAX_STACK = 2**31 - 1  # bitsandbytes counts a tensor's elements in 32 bits


def _unpacked(weights: Any, dtype: torch.dtype) -> torch.Tensor:
    if isinstance(weights, bnb.nn.Params4bit):
        state = copy.copy(weights.quant_state)
        shape = state.shape
        if shape[-1] % state.blocksize:  # with AVX-512, bitsandbytes would take other rows' scales
            state.shape = torch.Size([1, shape.numel()])
        return bnb.functional.dequantize_4bit(weights.data, state).view(shape).to(dtype)
    return (weights.data * (weights.SCB.to(weights.device) / 127)[..., None]).to(dtype)


def _product(layer: Any, states: torch.Tensor) -> torch.Tensor:
    bias = None if layer.bias is None else layer.bias.to(states.dtype)
    weights = _unpacked(layer.weight, states.dtype)
    return torch.nn.functional.linear(states.to(weights.device), weights, bias)


class _Unpack(torch.nn.Module):
    """Stands between a packed stack of experts and the code that reads it."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, weights: Any) -> torch.Tensor:
        return _unpacked(weights, self.dtype)


def _in_eight_bits(layer: Any, weights: torch.Tensor) -> Any:
    """A linear layer's weights, rounded on any device as bitsandbytes rounds them on a CPU.

    Its GPU kernel rounds some weights that lie halfway between two steps the other way.
    """
    rows = (weights.T if issubclass(layer.source_cls, Conv1D) else weights).contiguous().half()
    scales = rows.abs().amax(dim=1).float()
    whole = (rows * (127 / scales[:, None])).round_().nan_to_num_().to(torch.int8)
    return bnb.nn.Int8Params(whole, requires_grad=False, CB=whole, SCB=scales)


class _PackStacks(ConversionOps):
    """Packs a stack of experts as it is read, so that the whole model is never held unpacked."""

    def __init__(self, linear: Any, four_bits: bool) -> None:
        self.linear, self.four_bits = linear, four_bits

    def _packed(self, stack: torch.Tensor) -> Any:
        if self.four_bits:
            if stack.numel() > MAX_STACK:
                raise ValueError(f"4 bits hold {MAX_STACK:,} weights in a stack of experts at most")
            options = {"quant_type": "nf4", "compress_statistics": False}
            return bnb.nn.Params4bit(stack, requires_grad=False, **options).to(stack.device)
        scales = stack.abs().amax(dim=-1).float().clamp(min=torch.finfo(torch.float32).tiny)
        whole = torch.empty_like(stack, dtype=torch.int8)
        for expert, scale in enumerate(scales):
            whole[expert] = (stack[expert] / scale[:, None] * 127).round()
        return bnb.nn.Int8Params(whole, requires_grad=False, CB=whole, SCB=scales)

    def convert(self, input_dict: dict[str, Any], **options: Any) -> dict[str, Any]:
        packed = {}
        for name, value in input_dict.items():
            value = value[0] if isinstance(value, list) else value
            if value.ndim == 3:
                packed[name] = self._packed(value)
            elif self.four_bits:
                packed |= self.linear.convert({name: value}, **options)
            else:
                layer = options["model"].get_submodule(name.rpartition(".")[0])
                packed[name] = _in_eight_bits(layer, value)
        return packed


def _with_experts(base: Any) -> Any:
    """transformers' quantiser, which sees only linear layers, taught the stacks of experts."""

    class Quantizer(base):
        def __init__(self, quantization_config: Any, **options: Any) -> None:
            quantization_config.quant_method = QuantizationMethod.BITS_AND_BYTES
            super().__init__(quantization_config, **options)

        def param_needs_quantization(self, model: Any, param_name: str, **options: Any) -> bool:
            if "expert" in param_name and model.get_parameter_or_buffer(param_name).ndim == 3:
                return True
            return bool(super().param_needs_quantization(model, param_name, **options))

        def get_quantize_ops(self) -> _PackStacks:
            return _PackStacks(super().get_quantize_ops(), self.quantization_config.load_in_4bit)

    return Quantizer


register_quantizer("tomphi_4bit")(_with_experts(Bnb4BitHfQuantizer))
register_quantizer("tomphi_8bit")(_with_experts(Bnb8BitHfQuantizer))


def settings(bits: str) -> Any:
    """The `quantization_config` with which transformers packs a model as it loads it."""
    config = BitsAndBytesConfig(
        load_in_4bit=bits == "4bit", load_in_8bit=bits == "8bit", bnb_4bit_quant_type="nf4"
    )
    config.quant_method = f"tomphi_{bits}"
    return config


def unpack_on_use(network: Any, dtype: torch.dtype) -> None:
    """Make a loaded model's packed weights usable."""
    for module in list(network.modules()):
        if isinstance(module, bnb.nn.Linear4bit | bnb.nn.Linear8bitLt):
            module.forward = partial(_product, module)
            continue
        for name, weights in list(module.named_parameters(recurse=False)):
            if isinstance(weights, bnb.nn.Params4bit | bnb.nn.Int8Params):
                torch.nn.utils.parametrize.register_parametrization(
                    module, name, _Unpack(dtype), unsafe=True
                )
