"""A quicker way to compile, by Numba's private parts, under the versions that it is tested with.

Numba optimises and assembles each function together with all its callees, and so the innermost
loops once for every function above them. Here, a function that Python never calls is only linked
into its callers. Under another version the code is the same, and takes longer to compile.
"""

from collections.abc import Callable
from typing import Any

import numba

IS_TESTED = (0, 61) <= numba.version_info.short <= (0, 68)

WITHOUT_RUNTIME: dict[str, Any] = {"_nrt": False} if IS_TESTED else {}
"""Compiled code then counts no references to its arrays."""
ONLY_LINKED: dict[str, Any] = {}

if IS_TESTED:
    from numba.core import codegen, compiler

    class _Part(codegen.JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            """The entry point's turn comes later."""

        def _finalize_final_module(self) -> None:
            self._finalized = True

    class _PartCompiler(compiler.Compiler):
        def compile_extra(self, func: Callable[..., Any]) -> Any:
            context = self.state.targetctx
            self.state.library = _Part(context.codegen(), func.__qualname__)
            self.state.flags.no_compile = True
            result = super().compile_extra(func)
            name: Any = [].copy  # Numba files the code under a unique built-in method
            context.insert_user_function(name, result.fndesc, [result.library])
            return result._replace(entry_point=name)

    ONLY_LINKED.update(pipeline_class=_PartCompiler, no_cpython_wrapper=True)
