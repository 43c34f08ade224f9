"""Keeps compiled kernels between processes. Whatever is wrong with the cache is only a miss.

Numba's own cache trusts its files, lets racing processes mix up its index, and notices changes
in a kernel's own file only. Here a kernel has one checksummed file per signature, named after
everything that went into its machine code, and there is no index.
"""

import contextlib
import enum
import hashlib
import inspect
import logging
import os
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """The cache of one Numba dispatcher, which calls it with the compiler's lock held."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        # Read the sources now: an upgrade may replace them before the kernel's first call.
        for value in (kernel.py_func, *kernel.py_func.__globals__.values()):
            if _is_from(_package(kernel), value):
                _source_digest(value.__code__.co_filename)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None to have it compiled."""
        file = self._file(signature, context)
        with contextlib.suppress(Exception):
            content = file.read_bytes()
            checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if checksum == _checksum(file, payload):
                # Machine code needs Numba's runtime, but not the compiler's tables, which
                # `context.refresh()` would take longer to load than a short command runs.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(payload))
        _tell_once("Compiling kernels for this machine.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return  # The code holds addresses in this process.
        file = self._file(signature, compiled.target_context)
        payload = serialize.dumps(compiled._reduce())
        draft = file.with_name(f"{os.urandom(8).hex()}.tmp")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(file, payload) + payload)
            draft.replace(file)
        except OSError as error:
            _tell_once(
                f"Cannot keep compiled kernels in {file.parent}: {error.strerror}. "
                "Set NUMBA_CACHE_DIR to a writable folder, so that later runs can reuse them."
            )
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()

    def _file(self, signature: Any, context: Any) -> Path:
        key = (
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            context.codegen().magic_tuple(),
            bool(numba.config.BOUNDSCHECK),
            _OWN_DIGEST,
            *_ingredients((signature, self._kernel), _package(self._kernel), set()),
        )
        folder = numba.config.CACHE_DIR or platformdirs.user_cache_dir("idpi_store")
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return Path(folder, f"{self._kernel.__name__}-{digest}.kernel")


def _ingredients(value: Any, package: str, seen: set[object]) -> Iterator[object]:
    """Yield what decides the code compiled from `value`, in terms that all processes share.

    Numba pastes in the functions that a kernel calls, the values of the constants that it names
    and the positions of named tuples' fields, whichever files they come from.
    """
    parts: Any = ()
    if isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        parts = value
    elif isinstance(value, types.Type):
        yield str(value)
        parts = getattr(value, "instance_class", None), *getattr(value, "types", ())
    elif isinstance(value, enum.EnumType):
        yield value.__module__, repr(value.__members__)
    elif isinstance(value, type):
        yield str(value), getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif not callable(value):
        yield value.__name__ if isinstance(value, ModuleType) else value
    else:
        function = inspect.unwrap(value)
        yield _package(function), getattr(function, "__name__", function)
        yield getattr(value, "targetoptions", None)
        if _is_from(package, function) and function not in seen:
            seen.add(function)
            code = function.__code__
            yield function.__module__, code.co_firstlineno, _source_digest(code.co_filename)
            enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
            parts = function.__defaults__, *enclosed, *_named(function.__globals__, _names(code))
    for part in parts:
        yield from _ingredients(part, package, seen)


def _names(code: CodeType) -> list[str]:
    """Return the globals and attributes that `code` names, in its inner functions too."""
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return [*code.co_names, *inner]


def _named(scope: dict[str, Any], names: list[str]) -> Iterator[object]:
    """Yield the values that `names` may stand for, as in `ONE` or `bits.ONE`."""
    for name in filter(scope.__contains__, names):
        yield scope[name]
        if isinstance(scope[name], ModuleType) and scope[name] is not np:
            yield from _named(vars(scope[name]), [other for other in names if other != name])


def _package(function: object) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _is_from(package: str, value: object) -> bool:
    return isinstance(value, FunctionType) and _package(value) == package


@cache
def _source_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


_OWN_DIGEST = _source_digest(__file__)


def _checksum(file: Path, payload: bytes) -> bytes:
    """Cover the name too, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(file.name.encode() + payload).digest()


@cache
def _tell_once(message: str) -> None:
    logging.getLogger("idpi_store").info(message)
