"""`kernel`, the one decorator for compiled code: numba's `njit` with a cache fit for clusters.

numba's own cache needs a writable folder even to read, notices edits only to a kernel's own file,
and keeps an index that nodes of different CPU types can race on. Here each compilation is one
file, named by everything that decides its content, read from wherever it is found and written
to the first folder that takes it. With no such folder, kernels are compiled and not kept.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import pickle
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function on first use and cache it: `@kernel` or `@kernel(fastmath=...)`.

    The options are `numba.njit`'s. Without `fastmath`, arithmetic is the same on every CPU.
    """
    if function is None:
        return functools.partial(kernel, **options)
    dispatcher = numba.njit(function, **options)
    if not numba.config.DISABLE_JIT and Path(function.__code__.co_filename).is_file():
        dispatcher._cache = _KernelCache(function, options)
    return dispatcher


class _KernelCache(caching.NullCache):
    """The compilations of one function, in numba's own format for machine code."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._options = repr(
            sorted((k, sorted(v) if isinstance(v, set) else v) for k, v in options.items())
        )
        # Hashed on import, so that an edit to a running program cannot file old code as new.
        self._sources = _sources_digest(function.__module__, self._source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in _folders(self._source):
            try:
                content = (folder / name).read_bytes()
            except OSError:
                continue
            checksum, payload = content[:32], content[32:]
            if checksum == hashlib.sha256(payload).digest():
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.lifted or result.library.has_dynamic_globals:
            return  # such code holds this process's addresses
        name = self._file_name(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        for folder in _folders(self._source):
            partial = folder / f"{uuid.uuid4().hex}.tmp"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
                partial.replace(folder / name)
            except OSError:
                with contextlib.suppress(OSError):
                    partial.unlink()
            else:
                self._remove_stale(folder)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        toolchain = (sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK)
        target = repr((str(signature), codegen.magic_tuple(), toolchain, self._options))
        return f"{self._name}-{self._sources}-{_digest(target.encode())}.kernel"

    def _remove_stale(self, folder: Path) -> None:
        """Drop what older sources left in a checkout. Other folders may serve other installs."""
        if folder.name == "__pycache__":
            for path in folder.glob(f"{self._name}-*.kernel"):
                if self._sources not in path.name:
                    with contextlib.suppress(OSError):
                        path.unlink()


def _folders(source: Path) -> Iterator[Path]:
    """Where kernels are looked for and kept, best first."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR)
    yield source.parent / "__pycache__"
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if user.is_absolute() and user.parent.is_dir():
        yield user / "tomphi"
    # A cache is code, so one in the shared temporary folder must be this user's alone.
    with contextlib.suppress(OSError, AttributeError):
        private = Path(tempfile.gettempdir()) / f"tomphi-kernels-{os.getuid()}"
        private.mkdir(mode=0o700, exist_ok=True)
        status = private.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def _sources_digest(module: str, source: Path) -> str:
    """Hash a module with all that it imports from its own package, directly or not.

    A kernel's machine code holds the kernels that it calls and the constants that it reads.
    """
    package = module.partition(".")[0]
    root = source.parents[module.count(".") + (source.name == "__init__.py")]
    digests: dict[str, str] = {}
    pending = [(module, source)]
    while pending:
        name, path = pending.pop()
        if name not in digests and path.is_file():
            digests[name], imports = _read_module(name, path)
            for imported in imports:
                if imported.partition(".")[0] == package:
                    stem = root.joinpath(*imported.split("."))
                    pending += [
                        (imported, stem.with_suffix(".py")),
                        (imported, stem / "__init__.py"),
                    ]
    return _digest(repr(sorted(digests.items())).encode())


@functools.cache
def _read_module(name: str, path: Path) -> tuple[str, list[str]]:
    """A module's hash, and the dotted names that its top level imports."""
    content = path.read_bytes()
    parent = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports = []
    for node in ast.parse(content).body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            imports += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return _digest(content), imports
