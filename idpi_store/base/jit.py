"""Compiles kernels with Numba, and caches them where they cannot go stale."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_sources: dict[str, set[str]] = {}
"""For each module with kernels, the files whose code may be compiled into them."""


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, so threads can share work."""
    return _compile(function, {"_nrt": True})


def lean(function: Function) -> Function:
    """Like `kernel`, for a function that neither allocates an array nor returns one.

    Numba counts references to arrays with atomic instructions, for which threads contend.
    A lean kernel counts none, so slicing and calling cost nothing. One that returns a tuple
    of slices may be called by lean kernels only.
    """
    return _compile(function, {"_nrt": False})


def inlined(function: Function) -> Function:
    """Like `lean`, for a short step of a hot loop: passing its arrays would outweigh its work."""
    return _compile(function, {"_nrt": False, "forceinline": True})


def view(function: Function) -> Function:
    """Like `lean`, for a function that returns a slice. It is pasted into its callers."""
    return _compile(function, {"inline": "always"})


def _compile(function: Function, options: dict[str, object]) -> Function:
    # Numba checks only a kernel's own file, and so would keep an outdated callee from another.
    files = _sources.setdefault(function.__module__, {function.__code__.co_filename})
    for value in function.__globals__.values():
        if hasattr(value, "py_func"):
            files |= _sources[value.py_func.__module__]
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        setting = numba.config.CACHE_DIR
        root = setting or platformdirs.user_cache_dir("idpi_store")
        numba.config.CACHE_DIR = os.path.join(root, _fingerprint(frozenset(files)))
        # With no writable folder Numba raises, and each process compiles for itself.
        with contextlib.suppress(RuntimeError):
            compiled.enable_caching()
        numba.config.CACHE_DIR = setting
    return cast(Function, compiled)


@cache
def _fingerprint(files: frozenset[str]) -> str:
    # Kernels also take named tuples from arrays.py, and their options from this file.
    paths = [*sorted(files), __file__, str(Path(__file__).with_name("arrays.py"))]
    return hashlib.sha256(b"".join(Path(path).read_bytes() for path in paths)).hexdigest()[:16]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Logs once that kernels are being compiled. Loading from the cache is no such event."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__ in _sources:
            self.told = True
            logging.getLogger("idpi_store").info(
                "Compiling kernels for this machine. Later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _CompileNotice())
