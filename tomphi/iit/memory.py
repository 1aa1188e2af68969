"""The memory that kernels work in: records and tables whose layout is known when they compile.

A kernel reads them as it would numpy's, but each access is one instruction, and compiles quickly:
there are no slices, and no index counts from the end. Whole numbers are read as int64, and an
index that leaves a row of LANES floats reads or writes it as one `Lanes` value.
"""

import hashlib
import mmap
import operator
import threading
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)
from numba.np.numpy_support import as_dtype

from tomphi.iit.lanes import LANES, LANES_TYPE, VECTOR, as_vector

Workspace = Any
Array = Any

_CACHE_LINE = 64
_ROW_OF_LANES = np.dtype((float, (LANES,)))
_own = threading.local()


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


def allocate(dtype: np.dtype[Any]) -> Array:
    """An array of one zeroed record, which starts a page. Untouched pages cost nothing.

    numpy would ask for huge pages, which take longer to clear than most calls take in all.
    """
    return np.ndarray(1, dtype, mmap.mmap(-1, dtype.itemsize, access=mmap.ACCESS_COPY))


def scratch(name: str, dtype: np.dtype[Any]) -> Array:
    """This thread's own record. It is kept, as fresh pages cost more than a small network's Φ."""
    if not hasattr(_own, name):
        setattr(_own, name, allocate(dtype))
    return getattr(_own, name)


class Memory(types.Type):
    """numba's type for the address of a record or an array, which `layout` describes."""

    def __init__(self, layout: np.dtype[Any]) -> None:
        self.layout = layout
        super().__init__(f"Memory{hashlib.sha256(repr(layout).encode()).hexdigest()[:12]}")


register_model(Memory)(models.OpaqueModel)


@intrinsic
def opened(typing: Any, records: Any) -> Any:
    """The record of `allocate` or `scratch`, as kernels work in it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(records)(context, builder, values[0]).data
        return builder.bitcast(data, cgutils.voidptr_t)

    return Memory(as_dtype(records.dtype))(records), generate


def _read_as(layout: np.dtype[Any]) -> Any:
    if layout.shape or layout.names:
        return Memory(layout)
    return types.int64 if layout.kind in "iu" else from_dtype(layout)


def _item(kind: Memory, index: Any) -> tuple[np.dtype[Any], Any]:
    """The layout that an index leaves, and the type that it is read as."""
    used = len(index) if isinstance(index, types.BaseTuple) else 1
    layout = np.dtype((kind.layout.base, kind.layout.shape[used:]))
    return layout, LANES_TYPE if layout == _ROW_OF_LANES else _read_as(layout)


def _item_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, index), address = signature.args[:2], values[0]
    places = [(index, values[1])]
    if isinstance(index, types.BaseTuple):
        places = list(zip(index, cgutils.unpack_tuple(builder, values[1]), strict=True))
    stride = kind.layout.itemsize
    for length, (place_kind, value) in zip(kind.layout.shape, places, strict=False):
        place, stride = context.cast(builder, value, place_kind, types.int64), stride // length
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, place, place.type(length))
        address = builder.gep(address, [builder.mul(place, place.type(stride))], inbounds=True)
    return address


def _load(context: Any, builder: Any, address: Any, layout: np.dtype[Any], kind: Any) -> Any:
    if isinstance(kind, Memory):
        return address
    if kind == LANES_TYPE:
        return builder.load(builder.bitcast(address, VECTOR.as_pointer()), align=8)
    stored = from_dtype(layout)
    pointer = builder.bitcast(address, context.get_data_type(stored).as_pointer())
    return context.cast(builder, context.unpack_value(builder, stored, pointer), stored, kind)


def _store(
    context: Any, builder: Any, address: Any, layout: np.dtype[Any], kind: Any, value: Any
) -> None:
    if layout == _ROW_OF_LANES:
        vector = as_vector(context, builder, kind, value)
        builder.store(vector, builder.bitcast(address, VECTOR.as_pointer()), align=8)
        return
    stored = from_dtype(layout)
    pointer = builder.bitcast(address, context.get_data_type(stored).as_pointer())
    context.pack_value(builder, stored, context.cast(builder, value, kind, stored), pointer)


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda kind, index: _item(kind, index)[1] if isinstance(kind, Memory) else None


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    return lambda kind, index, value: types.none if isinstance(kind, Memory) else None


@lower_builtin(operator.getitem, Memory, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _item_address(context, builder, signature, values)
    return _load(context, builder, address, *_item(*signature.args))


@lower_builtin(operator.setitem, Memory, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, layout = _item_address(context, builder, signature, values), _item(*signature.args[:2])
    _store(context, builder, address, layout[0], signature.args[2], values[2])
    return context.get_dummy_value()


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Memory

    def generic_resolve(self, kind: Memory, name: str) -> Any:
        return _read_as(kind.layout[name]) if name in (kind.layout.names or ()) else None


def _field(builder: Any, kind: Any, address: Any, name: str) -> tuple[Any, np.dtype[Any]]:
    layout, offset = kind.layout.fields[name]
    return builder.gep(address, [ir.IntType(64)(offset)], inbounds=True), layout


@lower_getattr_generic(Memory)
def _getattr(context: Any, builder: Any, kind: Memory, address: Any, name: str) -> Any:
    address, layout = _field(builder, kind, address, name)
    return _load(context, builder, address, layout, _read_as(layout))


@lower_setattr_generic(Memory)
def _setattr(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = _field(builder, signature.args[0], values[0], name)
    _store(context, builder, *field, signature.args[1], values[1])
