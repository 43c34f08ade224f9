"""The array types that cross the layers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Words: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

Columns = TypeVar("Columns", bound=tuple[Any, ...] | Array)

NO_DATE = int(np.iinfo(np.int64).min)
"""Stands for a missing date among seconds since 1970."""


class Ragged(NamedTuple):
    """Lists of integers laid end to end: list `i` is `items[offsets[i]:offsets[i + 1]]`.

    `offsets` is int64 and starts at 0. `items` is int32.
    """

    offsets: Ints
    items: Ints

    @property
    def n_lists(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def at(self, position: int) -> Ints:
        return self.items[self.offsets[position] : self.offsets[position + 1]]

    def span(self, start: int, stop: int) -> "Ragged":
        """Return lists `start` to `stop`, sharing their items."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(offsets - offsets[0], self.items[offsets[0] : offsets[-1]])

    def lists(self) -> list[list[int]]:
        items, offsets = self.items.tolist(), self.offsets.tolist()
        return [items[offsets[i] : offsets[i + 1]] for i in range(self.n_lists)]


def offsets_of(sizes: Ints | Sequence[int]) -> Ints:
    """Return where each list starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def list_sums(offsets: Ints, values: Ints | Flags) -> Ints:
    """Add up `values`, which has one for each entry, within each list that `offsets` marks."""
    return np.diff(offsets_of(values.astype(np.int64, copy=False))[offsets])


def ragged_of(lists: Sequence[Sequence[int]]) -> Ragged:
    items = np.array([item for items in lists for item in items], np.int32)
    return Ragged(offsets_of([len(items) for items in lists]), items)


def matrix_lists(matrix: Ints) -> Ragged:
    """Return a list for each line of a two-dimensional array."""
    offsets = np.arange(len(matrix) + 1, dtype=np.int64) * matrix.shape[1]
    return Ragged(offsets, np.ascontiguousarray(matrix, np.int32).ravel())


def join_lists(pieces: Sequence[Ragged]) -> Ragged:
    """Return the lists of all `pieces`, in order."""
    if len(pieces) <= 1:
        return pieces[0] if pieces else ragged_of([])
    sizes = np.concatenate([piece.sizes for piece in pieces])
    return Ragged(offsets_of(sizes), np.concatenate([piece.items for piece in pieces]))


def regrouped(pieces: Iterable[Ragged], n_entries: int) -> Iterator[Ragged]:
    """Yield the lists of `pieces` in runs that each just reach so many entries, bar the last."""
    waiting, room = list[Ragged](), n_entries
    for piece in pieces:
        while len(piece.items) >= room:
            cut = int(np.searchsorted(piece.offsets, room))
            run, waiting, room = join_lists([*waiting, piece.span(0, cut)]), [], n_entries
            piece = piece.span(cut, piece.n_lists)
            yield run
        waiting += [piece] * (piece.n_lists > 0)
        room -= len(piece.items)
    if waiting:
        yield join_lists(waiting)


def joined(pieces: Sequence[Columns]) -> Columns:
    """Lay arrays or lists end to end, or each of those that tuples hold at any depth."""
    first, whole = pieces[0], cast(Any, pieces)
    if len(pieces) == 1:
        return first
    if isinstance(first, tuple) and not isinstance(first, Ragged):
        return cast(Columns, tuple.__new__(type(first), map(joined, zip(*whole, strict=True))))
    return cast(Columns, join_lists(whole) if isinstance(first, Ragged) else np.concatenate(whole))


def padded(values: Ints, length: int, fill: int = 0) -> Ints:
    """Return a copy of `values`, lengthened with `fill`."""
    return np.concatenate([values, np.full(length - len(values), fill, values.dtype)])


def least_passing(passes: Callable[[Ints, Ints], Flags], low: Ints, high: Ints) -> Ints:
    """Bisect many ranges at once for the least value that passes, or `high` if none below does.

    `passes(positions, values)` tests a value for each of some ranges.
    """
    low, high = low.astype(np.int64), high.astype(np.int64)
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        passing = passes(unsettled, middle)
        high[unsettled[passing]] = middle[passing]
        low[unsettled[~passing]] = middle[~passing] + 1
    return high


def distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique` with its inverse, but without a sort where the numbers lie close."""
    least = numbers.min() if len(numbers) else 0
    if numbers.max(initial=least) - least > 4 * len(numbers):
        levels, places = np.unique(numbers, return_inverse=True)
        return levels, places.astype(np.int32)
    occurs = np.bincount(numbers := numbers - least) > 0
    return np.flatnonzero(occurs) + least, (np.cumsum(occurs, dtype=np.int32) - 1)[numbers]


def by_falling_support(supports: Ints) -> Ints:
    """Return the items that occur, commonest first and then by id: the order that packs best."""
    present = np.flatnonzero(supports)
    return present[np.argsort(-supports[present], kind="stable")].astype(np.int32)


def ranks_in(order: Ints, n_items: int) -> Ints:
    """Return each item's place in `order`, or -1."""
    ranks = np.full(n_items, -1, np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def agree(stored: Sequence[Any], fresh: Sequence[Any]) -> bool:
    """Compare columns. Another machine's logarithms may differ in the last stored digit."""
    return all(len(a) == len(b) and _alike(a, b) for a, b in zip(stored, fresh, strict=True))


def _alike(a: Sequence[Any], b: Sequence[Any]) -> bool:
    if not isinstance(b, np.ndarray) and {str, bytes} & {*map(type, a), *map(type, b)}:
        return list(a) == list(b)
    return np.allclose(np.array(a, float), np.array(b, float), 1e-10, 0, equal_nan=True)
