"""How the engine's kernels are compiled, and the memory that they work in.

Kernels allocate nothing: they work in records of fixed-size arrays, which numba passes as one
pointer. With reference counting off, a call costs what it does in C.
"""

import threading
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from tomphi.jit import kernel

Workspace = Any
Array = Any
int64: Any = np.int64
"""Widens a table's entry; numba's `int` would keep its type."""

_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CACHE_LINE = 64
_UNINTERRUPTED = 50_000_000
_own = threading.local()

entry_kernel = kernel(nogil=True, **_BARE)
"""A kernel that Python calls. It is cached, with all that it calls."""
bare_kernel = register_jitable(**_BARE)
"""A kernel that only other kernels call."""
inline_kernel = register_jitable(forceinline=True, **_BARE)


@intrinsic
def _check_signals(typing: Any) -> Any:
    """Run Python's signal handlers, and raise what they raise."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        lock = python.gil_ensure()
        raised = cgutils.is_not_null(builder, builder.call(check, []))
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, raised):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.void(), generate


@inline_kernel
def spend(w: Workspace, nanoseconds: int) -> None:
    """Count work, roughly, and now and then let Ctrl-C in. That takes the interpreter's lock."""
    w.spent += nanoseconds
    if w.spent > _UNINTERRUPTED:
        w.spent = 0
        _check_signals()


def record(fields: list[tuple[Any, ...]]) -> np.dtype[Any]:
    """A record type whose arrays, from that size up, each start a cache line."""
    plain = np.dtype(fields)
    offsets, end = [], 0
    for name, *_ in fields:
        end += -end % (_CACHE_LINE if plain[name].itemsize >= _CACHE_LINE else 8)
        offsets.append(end)
        end += plain[name].itemsize
    layout: Any = {
        "names": plain.names,
        "formats": [plain[name] for name, *_ in fields],
        "offsets": offsets,
        "itemsize": end + -end % _CACHE_LINE,
    }
    return np.dtype(layout, align=True)


def allocate(dtype: np.dtype[Any], *shape: int) -> Array:
    """Zeroed records that start a cache line."""
    memory = np.zeros(int(np.prod(shape)) * dtype.itemsize + _CACHE_LINE, dtype=np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _CACHE_LINE)


def scratch(name: str, dtype: np.dtype[Any]) -> Array:
    """This thread's own record. It is kept, as fresh pages cost more than a small network's Φ."""
    if not hasattr(_own, name):
        setattr(_own, name, allocate(dtype, 1))
    return getattr(_own, name)
