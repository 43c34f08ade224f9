"""The four ways to compile a kernel with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from idpi_store.base.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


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
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)
