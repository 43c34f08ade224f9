"""Kernels: functions that are interpreted while that is quicker than compiling them with Numba."""

import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from idpi_store.base import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

patience = 1.0
"""A kernel is interpreted for this share of the time that compiling it would take. At 0, every
kernel is compiled at once."""

_SECONDS_TO_START = 0.6
"""Of importing Numba and filling its tables."""
_SECONDS_PER_BYTE = 1e-4
"""Of compiling, for each byte of Python's code in a kernel and in those that it calls."""
_LARGE = 2_000_000
"""An input of more elements than this is likely to start the compiler in any case."""

_has_much_work = False
"""Whether this process alone has had enough work for some kernel to be compiled."""


def lean(function: Function) -> Function:
    """Make a kernel, which neither allocates an array nor returns one to Python.

    So it counts no references, for which threads would contend, and slicing and calling cost
    nothing. Compiled, it releases the GIL.
    """
    return cast(Function, Kernel(function, {}))


def inlined(function: Function) -> Function:
    """Like `lean`, for a short step of a hot loop: passing its arrays would outweigh its work."""
    return cast(Function, Kernel(function, {"forceinline": True}))


def view(function: Function) -> Function:
    """Like `lean`, for a function that returns a slice. It is pasted into its callers."""
    return cast(Function, Kernel(function, {"inline": "always"}))


def interpreted_as(shortcut: Callable[..., Any]) -> Callable[[Function], Function]:
    """Name what other kernels call in a kernel's place while they are interpreted."""

    def name(function: Function) -> Function:
        cast(Kernel, function).shortcut = shortcut
        return function

    return name


class Kernel:
    """Runs compiled if the cache has it, the input is large, or patience has run out.

    Numba reads `py_func`, `targetoptions` and `_numba_type_` when another kernel calls this one.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, object]) -> None:
        functools.update_wrapper(self, function)
        self.py_func, self.targetoptions = function, options
        self.shortcut: Callable[..., Any] | None = None
        # With that setting the source runs as it stands, for debuggers and coverage.
        self.compiled: Any = function if os.environ.get("NUMBA_DISABLE_JIT") == "1" else None
        self._account: kernel_cache.Account | None = None
        kernel_cache.read_sources(function)

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled is None:
            # Threads would only share the GIL, and be charged for each other's time.
            with _lock:
                if self.compiled is None and (result := self._interpreted(arguments)):
                    return result[0]
                self.compiled = self._entry
        return self.compiled(*arguments)

    def _interpreted(self, arguments: tuple[Any, ...]) -> tuple[Any] | None:
        global _has_much_work
        if self._account is None:
            self._account = kernel_cache.Account(self.py_func)
            if self._account.was_compiled and self._entry.is_cached(arguments):
                return None
        from idpi_store.base import interpreter

        account, started, result = self._account, time.perf_counter(), None
        n_bytes = sum(len(each.py_func.__code__.co_code) for each in self._family)
        cost = patience * _SECONDS_PER_BYTE * n_bytes
        n_elements = sum(array.size for array in interpreter.arrays_in(arguments))
        if (seconds := _allowance(account, cost, n_elements)) > 0:
            result = interpreter.attempt(self.py_func, arguments, started + seconds)
            account.charge(time.perf_counter() - started)
        # What is compiled for the sake of earlier runs must not take the other kernels with it.
        _has_much_work |= result is None and account.earlier < cost / 2
        return result

    @functools.cached_property
    def _family(self) -> set["Kernel"]:
        named = map(self.py_func.__globals__.get, self.py_func.__code__.co_names)
        called = [each for each in named if isinstance(each, Kernel) and each is not self]
        return {self}.union(*(each._family for each in called))

    @functools.cached_property
    def _entry(self) -> Any:
        from idpi_store.base.compiler import Entry

        return Entry(self)

    @functools.cached_property
    def _callee(self) -> Any:
        from idpi_store.base.compiler import Callee

        return Callee(self)

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


def _allowance(account: kernel_cache.Account, cost: float, n_elements: int) -> float:
    """Return the seconds after which compiling, at this `cost`, would have been quicker."""
    left = cost - account.earlier
    if _has_much_work:
        # Work that is cut into pieces should be found too long by the first of them.
        return min(left - account.spent, cost / 8)
    if n_elements <= _LARGE:
        # Earlier runs would have had to import Numba, so it would have spared them less.
        left = max(left, left / 4) + patience * _SECONDS_TO_START
    return left - account.spent


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)
