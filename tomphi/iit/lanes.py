"""Eight floats as one value, for kernels: LLVM's vector type, with the few operations needed.

It takes one register with AVX-512 and more on other CPUs; each lane's result is the same on all.
`+ - * /` work lane by lane, and a plain number beside a vector stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ORDER = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A numba code generator from `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for kind, value in zip(signature.args, values, strict=True):
            if kind != _lanes:
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
                value = builder.shuffle_vector(first, first, _ORDER([0] * LANES))
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _type_arithmetic(context: Any) -> Callable[..., Any]:
    return lambda a, b: _lanes if _lanes in (a, b) else None


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        type_callable(_operator)(_type_arithmetic)
        for _pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
            lower_builtin(_operator, *_pair)(_on_vectors(getattr(ir.IRBuilder, _instruction)))


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _address(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.bitcast(
        context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer()
    )


@intrinsic
def load(typing: Any, row: Any) -> Any:
    """The first eight floats of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, row, values[0]), align=8, typ=_VECTOR)

    return _lanes(row), generate


@intrinsic
def store(typing: Any, row: Any, value: Any) -> Any:
    """Overwrite the first eight floats of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], _address(context, builder, row, values[0]), align=8)
        return context.get_dummy_value()

    return types.void(row, _lanes), generate


def _address_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load_at(typing: Any, array: Any, place: Any) -> Any:
    """Eight floats of a contiguous array of any shape, from a place in its memory. Unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address_at(context, builder, signature, values), align=8, typ=_VECTOR)

    return _lanes(array, types.int64), generate


@intrinsic
def store_at(typing: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address_at(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the CPU can: the one operation that differs between CPUs."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)

    return _lanes(a, b, c), _on_vectors(emit)


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """A number in every lane."""
    return _lanes(number), _on_vectors(lambda builder, vector: vector)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _on_vectors(lambda builder, x, y: _select(builder, x, y, x, y))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _on_vectors(lambda builder, x, y: _select(builder, y, x, x, y))


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.fabs.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])

    return _lanes(a), _on_vectors(emit)


@intrinsic
def if_below(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`, lane by lane."""
    return _lanes(a, b, then, otherwise), _on_vectors(_select)


@intrinsic
def below(typing: Any, a: Any, b: Any) -> Any:
    """The lanes in which a < b, as a bit mask."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), _on_vectors(emit)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        for step in (4, 2, 1):
            swapped = builder.shuffle_vector(x, x, _ORDER([lane ^ step for lane in range(LANES)]))
            x = combine(builder, x, swapped)
        return builder.extract_element(x, ir.IntType(32)(0))

    return _on_vectors(emit)


@intrinsic
def lowest(typing: Any, a: Any) -> Any:
    """The least of the lanes."""
    return types.float64(a), _fold(lambda builder, x, y: _select(builder, x, y, x, y))


@intrinsic
def summed(typing: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return types.float64(a), _fold(ir.IRBuilder.fadd)
