"""How the engine's kernels are compiled.

Kernels allocate nothing: they work in records of fixed-size arrays (`memory.py`). With reference
counting off, a call costs what it does in C. No index is checked, unless NUMBA_BOUNDSCHECK=1.

numba would optimise each function, with all that it calls, and make machine code of it. Only the
outermost is ever run, so that work is left until they are all linked into it.
"""

import functools
import gc
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.imputils import lower_constant
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, typeof_impl

from tomphi.iit.memory import Array, Memory, Workspace
from tomphi.iit.primitives import with_primitives
from tomphi.jit import kernel

_UNINTERRUPTED = 50_000_000
_ADDRESS = ir.FunctionType(cgutils.voidptr_t, [])


class _Compiler(compiler.CompilerBase):
    """numba's passes, less those for closures, array expressions, constant branches and memory."""

    def define_pipelines(self) -> Any:
        passes = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(step)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        """Collecting garbage would take a tenth of the time."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _Part(codegen.JITCodeLibrary):
    """Code that is only linked into other code."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Each after one that calls it, since the linker takes only what is called so far."""
        return [self, *dict.fromkeys(self._linking_libraries)]


entry_kernel = kernel(
    nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=_Compiler
)
"""A kernel that Python calls. It is cached, with all that it calls."""


@dataclass(frozen=True, eq=False)
class _Table:
    """A module's array, as its kernels see it."""

    values: Array


@typeof_impl.register(_Table)
def _type_table(table: _Table, context: Any) -> Memory:
    return Memory(np.dtype((table.values.dtype, table.values.shape)))


@functools.cache
def _table_part(content: bytes) -> _Part:
    """A function that gives a table's address, so that the table is written out only once."""
    part = _Part(cpu_target.target_context.codegen(), hashlib.sha256(content).hexdigest())
    module = part.create_ir_module(part.name)
    table = cgutils.global_constant(module, "table", cgutils.make_bytearray(content))
    table.align = 64
    builder = ir.IRBuilder(ir.Function(module, _ADDRESS, part.name).append_basic_block())
    builder.ret(builder.bitcast(table, cgutils.voidptr_t))
    part.add_ir_module(module)
    return part


@lower_constant(Memory)
def _table_address(context: Any, builder: Any, kind: Memory, table: _Table) -> Any:
    part = _table_part(table.values.tobytes())
    context.add_linking_libs([part])
    return builder.call(cgutils.get_or_insert_function(builder.module, _ADDRESS, part.name), [])


@functools.cache
def _compile(function: Any, arguments: tuple[Any, ...], inline: bool) -> Any:
    names = {
        name: _Table(value) if isinstance(value, np.ndarray) else value
        for name, value in function.__globals__.items()
    }
    flags = compiler.Flags()
    flags.error_model, flags.forceinline, flags.nrt = "numpy", inline, False
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    part = _Part(target.codegen(), function.__name__)
    lean = with_primitives(function, names)
    return _Compiler(typing, target, part, arguments, None, flags, {}).compile_extra(lean)


def bare_kernel(function: Callable[..., Any], inline: bool = False) -> Any:
    """A kernel that only other kernels call, with every argument by position."""

    class Template(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return _compile(function, tuple(map(types.unliteral, arguments)), inline).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = _compile(function, signature.args, inline)
        context.add_linking_libs(compiled.library.with_callees())
        return context.call_internal(builder, compiled.fndesc, signature, values)

    templates.infer_global(function, types.Function(Template))
    return function


inline_kernel = functools.partial(bare_kernel, inline=True)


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
