"""Runs a kernel's source in Python, to the same bits as its machine code would give.

NumPy's scalars are slow, and overflow at 32 bits where Numba widens to 64. So arrays become memory
views, whose elements are Python's numbers. Only unsigned 64-bit words remain NumPy's, which wrap
as they should. `rewriting` sees to the operators.

A kernel works on copies. If it runs out of time, or uses anything that is not provided for here,
its arguments are as they were and it can be compiled instead.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, chain, islice
from operator import length_hint
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from idpi_store.base.arrays import Array
from idpi_store.base.prefetch import prefetch
from idpi_store.base.rewriting import STRETCH, rewritten

_MOST_COPIED = 4_000_000
"""Elements. The longest arrays are only lent, so a kernel that writes to one is compiled."""
_SAMPLE = 0.002
"""The seconds after which a loop's pace tells when it will end."""

_deadline = [0.0]


def attempt(
    function: Callable[..., Any], arguments: tuple[Any, ...], deadline: float
) -> tuple[Any] | None:
    """Return the result in a tuple, or None, having changed nothing. One thread at a time."""
    _deadline[0], arrays = deadline, sorted(arrays_in(arguments), key=np.size)
    copied = arrays[: bisect_right(list(accumulate(map(np.size, arrays))), _MOST_COPIED)]
    before = {id(array): array.tobytes() for array in copied}
    after = {key: bytearray(content) for key, content in before.items()}
    try:
        with np.errstate(all="ignore"):
            result = _result(_translated(function)(*_adapted(arguments, after)))
    except Exception:
        return None
    changed = [array for array in copied if after[id(array)] != before[id(array)]]
    if any(a is not b and np.shares_memory(a, b) for a in changed for b in arrays):
        return None
    for array in changed:
        # Other threads may have written to other elements meanwhile.
        old, new = (
            np.frombuffer(each[id(array)], f"u{array.itemsize}").reshape(array.shape)
            for each in (before, after)
        )
        np.copyto(array, new.view(array.dtype), where=new != old)
    return (result,)


def arrays_in(value: Any) -> list[Array]:
    if isinstance(value, tuple):
        return [array for each in value for array in arrays_in(each)]
    return [value] if isinstance(value, np.ndarray) else []


def _result(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_result, value))
    if not isinstance(value, int | float | np.uint64 | None):
        raise TypeError("A slice of a copy is of no use to the caller.")
    return value.item() if isinstance(value, np.generic) else value


def _adapted(value: Any, copies: dict[int, bytearray]) -> Any:
    """Return what stands for an argument, or for a global that a kernel names."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_adapted(each, copies) for each in value])
    if isinstance(value, np.ndarray) and value.dtype.type in _ELEMENTS:
        content = copies[id(value)] if id(value) in copies else value.ravel().data.toreadonly()
        return _viewed(np.frombuffer(content, value.dtype).reshape(value.shape))
    if value is None or type(value) in (int, float, bool, np.uint64):
        return value
    if type(value) in _ELEMENTS:
        return value.item()
    if isinstance(value, type) and issubclass(value, tuple):
        return value
    if hasattr(value, "py_func"):
        return value.shortcut or _translated(value.py_func)
    return _STAND_INS[value]


def _viewed(array: Array) -> Any:
    return _Grid(array) if array.ndim > 1 else _cells(array)


def _cells(array: Array) -> Any:
    return array if array.dtype == np.uint64 else array.data


class _Grid:
    """An array of several dimensions, since a memory view of one has no rows."""

    def __init__(self, array: Array) -> None:
        self._array, self.cells, self.shape = array, _cells(array), array.shape
        self._rows: dict[int | slice, Any] = {}

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: int | slice) -> Any:
        try:
            return self._rows[index]
        except (KeyError, TypeError):
            part = _viewed(self._array[index])
            return part if isinstance(index, slice) else self._rows.setdefault(index, part)


def _signed(bits: int) -> Callable[[Any], int]:
    half, mask = 1 << bits - 1, (1 << bits) - 1
    return lambda x: x if type(x) is int and -half <= x < half else (int(x) + half & mask) - half


def _unsigned(bits: int) -> Callable[[Any], int]:
    mask = (1 << bits) - 1
    return lambda x: int(x) & mask


_NO_BITS = np.uint64(0)
_ELEMENTS = {
    **{getattr(np, f"int{bits}"): _signed(bits) for bits in (8, 16, 32, 64)},
    **{getattr(np, f"uint{bits}"): _unsigned(bits) for bits in (8, 16, 32)},
    np.uint64: lambda x: _NO_BITS | int(x) & 2**64 - 1,
    np.float64: float,
    np.bool_: bool,
}
"""The types that are provided for, and how to cast to each."""
_MATH = (
    "ceil copysign erfc exp expm1 fabs floor inf isfinite isinf isnan ldexp log log1p nan pi sinh"
    " sqrt tau"
)
"""Python takes these from the C library, as Numba does. It has an `lgamma` of its own."""
_STAND_INS: dict[Any, Any] = {
    **_ELEMENTS,
    np: SimpleNamespace(inf=np.inf, nan=np.nan, **{k.__name__: v for k, v in _ELEMENTS.items()}),
    math: SimpleNamespace(**{name: getattr(math, name) for name in _MATH.split()}),
    prefetch: prefetch,
}


def _paced(turns: Any) -> Iterator[Any]:
    """Return the `turns` of a loop, which raise TimeoutError once they are seen to be too slow."""

    def stretches(turns: Iterator[Any], length: int) -> Iterator[Iterator[Any]]:
        started = perf_counter()
        for done in range(0, length, STRETCH):
            taken = perf_counter() - started
            if started + (taken * length / max(done, 1) if taken > _SAMPLE else 0) > _deadline[0]:
                _give_up()
            yield islice(turns, STRETCH)
        yield turns

    return chain.from_iterable(stretches(iter(turns), length_hint(turns)))


def _give_up() -> None:
    raise TimeoutError


def _fill(target: Any, value: Any) -> None:
    np.asarray(getattr(target, "cells", target))[:] = value


_PLAIN = abs, bool, float, int, len, max, min, range, type, length_hint, perf_counter
_BUILTINS = {each.__name__: each for each in (*_PLAIN, _fill, _give_up, _paced)} | {
    "enumerate": lambda turns, *start: enumerate(_paced(turns), *start),
    "zip": lambda *turns: zip(*map(_paced, turns), strict=False),
    "_deadline": _deadline,
    "_wrapped": _signed(64),
}


@cache
def _translated(function: Callable[..., Any]) -> Any:
    known, named = function.__globals__, function.__code__.co_names
    scope = {name: _adapted(known[name], {}) for name in named if name in known}
    scope["__builtins__"] = _BUILTINS
    exec(rewritten(function.__code__), scope)
    return scope[function.__name__]
