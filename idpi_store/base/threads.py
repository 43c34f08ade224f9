"""Spreads pieces of kernel work over the cores."""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TypeAlias, TypeVar

import numpy as np

from idpi_store.base.arrays import Array, Ints
from idpi_store.base.progress import Progress

Result = TypeVar("Result")
Span: TypeAlias = tuple[int, int]

# Work is measured in steps of about a nanosecond. A piece is worth a thread from the first
# figure, and is kept below the second because Ctrl-C has to wait for a running kernel.
_LEAST_WORK = 150_000
_MOST_WORK = 100_000_000

_MOST_THREADS = ContextVar("most_threads", default=sys.maxsize)


@contextlib.contextmanager
def at_most(count: int) -> Iterator[None]:
    token = _MOST_THREADS.set(count)
    try:
        yield
    finally:
        _MOST_THREADS.reset(token)


def n_threads() -> int:
    return min(_n_cores(), _MOST_THREADS.get())


@cache
def _n_cores() -> int:
    """Return the number of usable cores, or NUMBA_NUM_THREADS where that is set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(int(wanted) if wanted.isdecimal() else cores or 1, 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_n_cores(), thread_name_prefix="idpi")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def start(task: Callable[[], Result]) -> Future[Result]:
    """Run `task` beside work that only one thread can do, such as writing to SQLite."""
    return _pool().submit(task)


def _n_pieces(work: float) -> int:
    return int(max(min(work // _LEAST_WORK, 4 * n_threads()), work // _MOST_WORK, 1))


def even_spans(length: int, work_each: float) -> list[Span]:
    """Cut `range(length)` into pieces of a size that suits a thread."""
    pieces = min(_n_pieces(length * work_each), max(length, 1))
    return list(pairwise(length * piece // pieces for piece in range(pieces + 1)))


def spans(work: Array) -> list[Span]:
    """Cut `range(len(work))` into pieces of about equal total `work`."""
    total = float(work.sum())
    pieces = _n_pieces(total)
    if pieces == 1:
        return [(0, len(work))]
    cuts = np.searchsorted(np.cumsum(work, dtype=float), np.arange(1, pieces) * (total / pieces))
    return list(pairwise(sorted({0, *cuts.tolist(), len(work)})))


def stream(task: Callable[[int, int], Result], pieces: Iterable[Span]) -> Iterator[Result]:
    """Yield `task(start, stop)` for each piece in order, working only a little ahead."""
    if n_threads() == 1 or (isinstance(pieces, list) and len(pieces) == 1):
        yield from (task(*piece) for piece in pieces)
        return
    running: deque[Future[Result]] = deque()
    try:
        for piece in pieces:
            running.append(_pool().submit(task, *piece))
            if len(running) > 2 * n_threads():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait([future for future in running if not future.cancel()])


def supervise(
    task: Callable[[int], Result], count: int, progress: Progress, stop: Ints
) -> list[Result]:
    """Return `task` of each number below `count`, for kernels that may take any time.

    They must return once `stop[0]` is set. This thread only waits, so that it can be interrupted.
    """
    futures = [_pool().submit(task, number) for number in range(count)]
    try:
        while waiting := wait(futures, timeout=0.05).not_done:
            progress.tick("Searching", count - len(waiting), count)
        return [future.result() for future in futures]
    finally:
        stop[0] = 1
        wait([future for future in futures if not future.cancel()])


def run(
    task: Callable[[int, int], Result],
    pieces: list[Span],
    progress: Progress | None = None,
    title: str = "",
) -> list[Result]:
    """Return `task(start, stop)` for each piece. This thread works too, which spares it waking."""
    results: dict[Span, Result] = {}
    waiting = iter(pieces)

    def work(progress: Progress | None) -> None:
        for piece in waiting:
            results[piece] = task(*piece)
            if progress is not None:
                progress.tick(title, piece[1], pieces[-1][1])

    helpers = [_pool().submit(work, None) for _ in range(min(n_threads(), len(pieces)) - 1)]
    try:
        work(progress)
    finally:
        deque(waiting, maxlen=0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[piece] for piece in pieces]
