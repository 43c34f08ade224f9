"""Keeps compiled kernels between processes. Whatever is wrong with the cache is only a miss.

Numba's own cache trusts its files, lets racing processes mix up its index, and notices changes
in a kernel's own file only. Here a kernel has one checksummed file per signature, named after
everything that went into its machine code, and there is no index.
"""

import contextlib
import hashlib
import inspect
import logging
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import platformdirs

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_TICK = 0.01
"""The seconds that one byte of an account stands for. Loading a kernel takes about as long."""


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("idpi_store"))


class Account:
    """The seconds for which a kernel has been interpreted since it was last compiled.

    This process has `spent` some. Those of `earlier` ones are the length of a file, which racing
    processes can add to and nothing can garble.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        stem = _stem(function)
        self._file = folder() / f"{stem}.spent"
        self.earlier = self.spent = self._unwritten = 0.0
        self.was_compiled = stem in _compiled_stems(self._file.parent)
        with contextlib.suppress(OSError):
            self.earlier = self._file.stat().st_size * _TICK

    def charge(self, seconds: float) -> None:
        self.spent += seconds
        ticks, self._unwritten = divmod(self._unwritten + seconds, _TICK)
        if ticks:
            with contextlib.suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("ab") as file:
                    file.write(bytes(int(ticks)))


def _stem(function: Callable[..., Any]) -> str:
    return f"{function.__name__}-{source_digest(function.__code__.co_filename)[:8]}"


@cache
def _compiled_stems(home: Path) -> set[str]:
    try:
        return {name.rpartition("-")[0] for name in os.listdir(home) if name.endswith(".kernel")}
    except OSError:
        return set()


def file_of(kernel: Any, *circumstances: object) -> Path:
    """Return where the kernel belongs when it is compiled in these `circumstances`."""
    key = _OWN_DIGEST, *_ingredients((*circumstances, kernel), _package(kernel), set())
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    return folder() / f"{_stem(kernel.py_func)}-{digest}.kernel"


def load(file: Path, rebuild: Callable[[bytes], Any]) -> Any:
    """Return what `rebuild` makes of a sound file, or None."""
    with contextlib.suppress(Exception):
        content = file.read_bytes()
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if checksum == _checksum(file, payload):
            return rebuild(payload)
    _tell_once("Compiling kernels for this machine.")
    return None


def save(file: Path, payload: bytes) -> None:
    """Keep a compiled kernel, and close its account."""
    draft = file.with_name(f"{os.urandom(8).hex()}.tmp")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_checksum(file, payload) + payload)
        draft.replace(file)
        file.with_name(f"{file.name.rpartition('-')[0]}.spent").unlink(missing_ok=True)
    except OSError as error:
        _tell_once(
            f"Cannot keep compiled kernels in {file.parent}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a writable folder, so that later runs can reuse them."
        )
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def read_sources(function: Callable[..., Any]) -> None:
    """Read what a new kernel is made from: an upgrade may replace that before its first call."""
    for value in (function, *function.__globals__.values()):
        if _is_from(_package(function), value):
            source(value.__code__.co_filename)


def _ingredients(value: Any, package: str, seen: set[object]) -> Iterator[object]:
    """Yield what decides the code compiled from `value`, in terms that all processes share.

    Numba pastes in the functions that a kernel calls, the values of the constants that it names
    and the positions of named tuples' fields, whichever files they come from.
    """
    parts: Any = ()
    if isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        parts = value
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
            yield function.__module__, code.co_firstlineno, source_digest(code.co_filename)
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
def source(path: str) -> bytes:
    return Path(path).read_bytes()


@cache
def source_digest(path: str) -> str:
    return hashlib.sha256(source(path)).hexdigest()


_OWN_DIGEST = source_digest(__file__)


def _checksum(file: Path, payload: bytes) -> bytes:
    """Cover the name too, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(file.name.encode() + payload).digest()


@cache
def _tell_once(message: str) -> None:
    logging.getLogger("idpi_store").info(message)
