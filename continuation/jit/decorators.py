"""Numba decorators for the engine, which is compiled once per installation and never per model.

A kernel is a compiled function that Python calls. A helper is compiled only as part of the kernels that call it.
"""

import functools
import hashlib
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from continuation.jit.pipeline import KernelCompiler, uncached_functions

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Most functions only borrow arrays, and need no reference counts, which would cost more than
# their arithmetic. `fastmath` stays off: it would break the interval bounds.
JIT_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": KernelCompiler}
_ALLOCATING_OPTIONS = JIT_OPTIONS | {"_nrt": True}


@functools.cache
def _hash_engine_sources() -> str:
    """Return a short digest of all source files in the `continuation` package."""
    sources = sorted(Path(str(resources.files("continuation"))).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _jit_with_cache(function: FunctionT, options: dict[str, Any]) -> FunctionT:
    """Compile `function` lazily with the Numba `options`, caching it on disk if a directory is writable."""
    # Numba names a cache entry after the function, and checks only that function's file for changes.
    function.__qualname__ += f"_{_hash_engine_sources()}"
    jit = functools.partial(numba.jit, function, nopython=True, nogil=True, **options)
    try:
        return cast(FunctionT, jit(cache=True))
    except RuntimeError:  # neither the package directory nor the user's cache is writable
        uncached_functions.add(function)
        return cast(FunctionT, jit())


def jit_kernel(function: FunctionT) -> FunctionT:
    """Compile `function` as a kernel, cached on disk. It cannot allocate arrays."""
    return _jit_with_cache(function, JIT_OPTIONS)


def jit_allocating_kernel(function: FunctionT) -> FunctionT:
    """Compile `function` as a kernel that may allocate arrays."""
    return _jit_with_cache(function, _ALLOCATING_OPTIONS)


def get_python_function(kernel: FunctionT) -> FunctionT:
    """Return the uncompiled function of `kernel`, for arguments that Numba cannot type."""
    return cast(FunctionT, cast(Any, kernel).py_func)


def jit_helper(function: FunctionT) -> FunctionT:
    """Make `function` callable from kernels. Calls from Python run it uncompiled."""
    return cast(FunctionT, register_jitable(**JIT_OPTIONS)(function))


def jit_inline(function: FunctionT) -> FunctionT:
    """Make `function` a helper that is always inlined, because passing its arrays would cost as much as its body."""
    return cast(FunctionT, register_jitable(**JIT_OPTIONS, forceinline=True)(function))


def jit_allocating_helper(function: FunctionT) -> FunctionT:
    """Make `function` a helper that may allocate arrays, and return them only to allocating callers."""
    return cast(FunctionT, register_jitable(**_ALLOCATING_OPTIONS)(function))


def jit_loop(function: FunctionT, options: dict[str, Any] = JIT_OPTIONS) -> FunctionT:
    """Make `function` a helper that also runs compiled when Python calls it, as a loop over a vector should."""
    compiled = _jit_with_cache(function, options)

    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    overload(call, jit_options=options, strict=False)(lambda *arguments: function)
    return cast(FunctionT, call)


def jit_reduction(function: FunctionT) -> FunctionT:
    """Apply `jit_loop` to a sum whose terms may be reordered, so that it can be vectorized."""
    return jit_loop(function, JIT_OPTIONS | {"fastmath": {"reassoc"}})


def register_overload(operation: Any, cls: type) -> Callable[[FunctionT], FunctionT]:
    """Return a decorator that implements the `singledispatch` `operation` for the NamedTuple class `cls`.

    The implementation serves both Python and kernels. Kernels select it by type at compile time, because a function
    passed as an argument would prevent caching.
    """

    def register(function: FunctionT) -> FunctionT:
        def select_implementation(first: Any, *arguments: Any) -> FunctionT | None:
            return function if getattr(first, "instance_class", None) is cls else None

        overload(operation, jit_options=JIT_OPTIONS, strict=False)(select_implementation)
        operation.register(cls, function)
        return function

    return register


def dispatch_with_default(default: FunctionT) -> FunctionT:
    """Return a `singledispatch` operation that falls back to `default`, in Python and in kernels."""
    operation = functools.singledispatch(default)

    def select_implementation(first: Any, *arguments: Any) -> FunctionT | None:
        return None if getattr(first, "instance_class", None) in operation.registry else default

    overload(operation, jit_options=JIT_OPTIONS, strict=False)(select_implementation)
    return cast(FunctionT, operation)
