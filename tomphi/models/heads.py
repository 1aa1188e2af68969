"""The norm of each attention head's output, read where it enters its block's output projection."""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from tomphi.errors import InputError
from tomphi.models.decoder import Decoder

PROJECTIONS = {"o_proj", "out_proj", "c_proj", "dense"}
_HOOKING = threading.Lock()
_hooked: WeakKeyDictionary[Any, threading.local] = WeakKeyDictionary()  # by network


def _projections(decoder: Decoder) -> list[Any]:
    """One for each block, in order."""
    projections = [
        part
        for module in decoder.network.modules()
        if "Attention" in type(module).__name__
        for name, part in module.named_children()
        if name in PROJECTIONS
    ]
    if len(projections) != decoder.info.depth:
        raise InputError(
            f'dimensions: "heads" needs one attention layer in each of the {decoder.info.depth} '
            f"blocks of {decoder.info.label}, and {len(projections)} are found"
        )
    return projections


def _listener(decoder: Decoder) -> threading.local:
    """Its `norms` is a list for a thread that wants them. Threads share a network's hooks."""
    with _HOOKING:
        if decoder.network not in _hooked:
            listener, heads = threading.local(), decoder.info.heads

            def note(_: Any, inputs: tuple[Any, ...]) -> None:
                if (norms := getattr(listener, "norms", None)) is not None:
                    norms.append(inputs[0].float().unflatten(-1, (heads, -1)).norm(dim=-1))

            for projection in _projections(decoder):
                projection.register_forward_pre_hook(note)
            _hooked[decoder.network] = listener
        return _hooked[decoder.network]


def head_norms(decoder: Decoder, forward: Callable[[], object]) -> dict[int, Any]:
    """By layer, from 1 on: (rows, tokens, heads) of one `forward` pass."""
    listener = _listener(decoder)
    listener.norms = []
    try:
        forward()
        if len(listener.norms) != decoder.info.depth:
            raise InputError(f'dimensions: {decoder.info.label} does not show its "heads"')
        return dict(enumerate(listener.norms, 1))
    finally:
        listener.norms = None
