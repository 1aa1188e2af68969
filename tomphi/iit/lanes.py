"""Eight floats as one value, for kernels: LLVM's vector type, with the few operations needed.

It takes one register with AVX-512 and more on other CPUs; each lane's result is the same on all.
`+ - * /` work lane by lane, and a plain number beside a vector stands for itself in every lane.
A comparison gives the lanes in which it holds, as a bit mask.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any

VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ORDER = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


LANES_TYPE = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


def as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit lanes as they are, or a number in every lane."""
    if kind == LANES_TYPE:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _ORDER([0] * LANES))


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A numba code generator from `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *map(partial(as_vector, context, builder), signature.args, values))

    return generate


def _define(operation: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda context: lambda a, b: result if LANES_TYPE in (a, b) else None)
    for pair in ((LANES_TYPE, LANES_TYPE), (LANES_TYPE, types.Number), (types.Number, LANES_TYPE)):
        lower_builtin(operation, *pair)(_on_vectors(emit))


def _compare(sign: str, builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), LANES_TYPE, getattr(ir.IRBuilder, _instruction))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), types.int64, partial(_compare, _sign))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, data = signature.args[0], values[0]
    if isinstance(kind, types.Array):
        data = context.make_array(kind)(context, builder, data).data
    floats = builder.bitcast(data, ir.DoubleType().as_pointer())
    return builder.bitcast(builder.gep(floats, [values[1]]), VECTOR.as_pointer())


@intrinsic
def load_at(typing: Any, array: Any, place: Any) -> Any:
    """Eight floats of a contiguous array of any shape, from a place in its memory. Unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=VECTOR)

    return LANES_TYPE(array, types.int64), generate


@intrinsic
def store_at(typing: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, LANES_TYPE), generate


def _call(name: str, builder: Any, *vectors: Any) -> Any:
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, vectors)


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the CPU can: the one operation that differs between CPUs."""
    return LANES_TYPE(a, b, c), _on_vectors(partial(_call, "fmuladd"))


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return LANES_TYPE(a), _on_vectors(partial(_call, "fabs"))


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """A number in every lane."""
    return LANES_TYPE(number), _on_vectors(lambda builder, vector: vector)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return LANES_TYPE(a, b), _on_vectors(_lesser)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return LANES_TYPE(a, b), _on_vectors(_greater)


@intrinsic
def where(typing: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes of a bit mask, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(LANES))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
        vectors = map(partial(as_vector, context, builder), signature.args[1:], values[1:])
        return builder.select(chosen, *vectors)

    return LANES_TYPE(types.int64, then, otherwise), generate


@intrinsic
def in_lane(typing: Any, a: Any, lane: Any) -> Any:
    """The number in one lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(LANES_TYPE, types.int64), generate


@intrinsic
def split(typing: Any, a: Any) -> Any:
    """Positive, normal floats as m * 2**e, with m from √½ up to √2. Gives m and e."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), LANES)
        bits, shift = builder.bitcast(values[0], whole), whole([52] * LANES)
        exponent = builder.ashr(builder.sub(bits, whole([_SQRT_HALF_BITS] * LANES)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), VECTOR)
        parts = mantissa, builder.sitofp(exponent, VECTOR)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(LANES_TYPE, 2)(LANES_TYPE), generate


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
    return types.float64(a), _fold(_lesser)


@intrinsic
def summed(typing: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return types.float64(a), _fold(ir.IRBuilder.fadd)
