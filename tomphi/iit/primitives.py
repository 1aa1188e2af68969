"""`range`, `min`, `max` and `int` for kernels, in a few instructions each.

numba's own serve every type, and would add a tenth to the time that the engine takes to compile.
"""

from types import FunctionType
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model


class _RangeType(types.SimpleIteratorType):
    pass


_RANGE = _RangeType("KernelRange", types.int64)


@register_model(_RangeType)
class _RangeModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        fields = [
            ("next", types.CPointer(types.int64)),
            ("end", types.int64),
            ("step", types.int64),
        ]
        super().__init__(manager, kind, fields)


@intrinsic
def _range(typing: Any, first: Any, end: Any = None, step: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero, one = cgutils.intp_t(0), cgutils.intp_t(1)
        start, stop = (values[0], values[1]) if end else (zero, values[0])
        fields = cgutils.alloca_once_value(builder, start), stop, values[2] if step else one
        return cgutils.make_anonymous_struct(builder, fields)

    later = (types.int64 if given else types.Omitted(None) for given in (end, step))
    return _RANGE(types.int64, *later), generate


@lower_builtin("iternext", _RangeType)
@iternext_impl(RefType.UNTRACKED)
def _advance(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    address, end, step = cgutils.unpack_tuple(builder, values[0], 3)
    value = builder.load(address)
    rising = builder.icmp_signed(">", step, step.type(0))
    before, after = (builder.icmp_signed(sign, value, end) for sign in "<>")
    result.set_valid(builder.select(rising, before, after))
    result.yield_(value)
    builder.store(builder.add(value, step, flags=["nsw"]), address)


def _extreme(sign: str) -> Any:
    @intrinsic
    def choose(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(types.unliteral(a), types.unliteral(b))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compare = builder.fcmp_ordered if kind == types.float64 else builder.icmp_signed
            return builder.select(compare(sign, values[1], values[0]), values[1], values[0])

        return kind(kind, kind), generate

    return choose


_MIN, _MAX = _extreme("<"), _extreme(">")


@intrinsic
def _int(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], number, types.int64)

    return types.int64(number), generate


def with_primitives(function: Any, names: dict[str, Any]) -> Any:
    """A copy of a function that sees these global `names`, and the functions above."""
    primitives = {"_range": _range, "min": _MIN, "max": _MAX, "int": _int}
    # numba refuses any other function by the name of `range`.
    renamed = tuple("_range" if name == "range" else name for name in function.__code__.co_names)
    return FunctionType(function.__code__.replace(co_names=renamed), primitives | names)
