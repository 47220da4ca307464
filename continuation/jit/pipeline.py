"""A Numba compiler pipeline that optimizes each kernel once, together with its helpers.

By default, Numba optimizes a function and generates its machine code together with all its callees, and repeats
this for each caller. Only kernels are executed, so helpers need neither stage. The overridden methods are private,
which is why pyproject.toml caps Numba's version.
"""

import functools
import logging
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

uncached_functions: set[object] = set()  # kernels that have no writable cache directory


@functools.cache  # so that it logs once per process
def _log_compilation(is_cached: bool) -> None:
    """Warn that compilation has started, with a remedy if the result cannot be cached."""
    logging.getLogger(__name__).warning(
        "Compiling the engine. This can take a minute, and is done only once."
        if is_cached
        else "Compiling the engine, with no writable cache directory. "
        "Set NUMBA_CACHE_DIR to one, and later runs will not compile again."
    )


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code library of a helper: unoptimized LLVM IR, without machine code."""

    def _optimize_final_module(self) -> None:
        """Skip optimization, which is done in the calling kernel."""

    def _finalize_final_module(self) -> None:
        """Define only the function's environment symbol, since Numba looks up no other."""
        names = (variable.name for variable in self._final_module.global_variables)
        environment = next(name for name in names if "NumbaEnv" in name)
        self._codegen._add_module(binding.parse_assembly(f'@"{environment}" = common global i64 0'))
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code library of a kernel, with all its helpers linked in."""

    def _optimize_final_module(self) -> None:
        """Optimize with internal linkage for helpers, so that LLVM can remove their unused arguments."""
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = binding.Linkage.internal
        super()._optimize_final_module()


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, with separate code libraries for kernels and helpers."""

    def compile_extra(self, function: Any) -> Any:
        """Compile `function`, as a helper if it needs no CPython wrapper and otherwise as a kernel."""
        library_class = _HelperLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        if library_class is _KernelLibrary:
            _log_compilation(function not in uncached_functions)
        self.state.library = library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
