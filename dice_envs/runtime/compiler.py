"""Numba's dispatcher, changed so that a kernel is optimised only as a part of the outermost one.

Numba gives every function a wrapper for Python, optimises it, and turns it into machine code. It
then does all that again for each caller that absorbs the function. Our kernels are many and small,
so that was most of the time until a first step.
"""

import gc
import math
import multiprocessing
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.registry import CPUDispatcher

from dice_envs.runtime.cache import KernelCache

PATIENCE = 2.0  # seconds of compiling, after which the terminal is told
NOTICE = "dice-envs is compiling its kernels. Later runs load them from a cache."


class Kernel(CPUDispatcher):
    """As Python calls it. Other kernels call its `_Part`."""

    def __init__(self, function: Any, flags: dict[str, Any]) -> None:
        options = flags | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._cache = KernelCache(function, flags)
        self._part = _Part(self, options | {"no_cpython_wrapper": True})

    def __reduce__(self) -> Any:
        return Kernel, (self.py_func, self._cache.flags)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._part)

    def add_overload(self, result: Any) -> None:
        super().add_overload(result)
        for environment in result._find_referenced_environments():  # which `print` needs
            result.codegen.set_env(environment.env_name, environment)


class _Part(CPUDispatcher):
    def __init__(self, whole: Kernel, options: dict[str, Any]) -> None:
        super().__init__(whole.py_func, targetoptions=options, pipeline_class=_PartCompiler)
        self._whole = whole

    def __reduce__(self) -> Any:
        return getattr, (self._whole, "_part")

    def compile(self, signature: Any) -> Any:
        if not self.overloads:
            self._whole._cache.name_by_content()
        return super().compile(signature)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Only the exact signature. Numba would take a state for a subtype of another, and warn."""
        found: Any = super().get_call_template(arguments, keywords)
        template, _, folded, _ = found
        template.cases = [each for each in template.cases if each.args == tuple(folded)]
        return found

    def add_overload(self, result: Any) -> None:
        result = result._replace(entry_point=object())  # callers look it up by this
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        collects = gc.isenabled()
        gc.disable()  # the collector would spend a sixth of the time on Numba's new objects
        try:
            with _NOTICE.counting():
                return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


class _PartCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _PartLibrary(target.codegen(), "part"), *others)
        self.state.flags.no_compile = True


class _PartLibrary(codegen.JITCodeLibrary):
    """It is only ever linked into others."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Notice:
    """Tells a terminal, once, when the process has spent `PATIENCE` on its kernels."""

    def __init__(self) -> None:
        self._left = PATIENCE

    @contextmanager
    def counting(self) -> Iterator[None]:
        is_watched = sys.stderr and sys.stderr.isatty() and not multiprocessing.parent_process()
        timer, started = threading.Timer(self._left, self._tell), time.monotonic()
        if is_watched and self._left < math.inf:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self._left -= time.monotonic() - started

    def _tell(self) -> None:
        self._left = math.inf
        print(NOTICE, file=sys.stderr)


_NOTICE = _Notice()
