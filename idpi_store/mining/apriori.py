"""Level-wise candidate generation, for any property that all subsets of an itemset inherit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Floats, Ints, joined, offsets_of
from idpi_store.base.jit import lean
from idpi_store.base.lookup import seek
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import rows_at

_FEW = 500_000


class Level(NamedTuple):
    """The nodes at one depth of an enumeration tree, sorted by parent and then by last item.

    A tree takes items in falling order of their ids. Ids never change, and high ids are
    mostly rare items, which make the cheapest prefixes to count from.
    """

    items: Ints
    """The item ids of each node."""
    subsets: Ints
    """Where each node stands in the level above once one item is dropped: a column per item,
    bar any at the front that are never dropped. The last column is the parent."""

    def where(self, chosen: Array) -> "Level":
        return rows_at(self, chosen)


def pair_level(one: Ints, other: Ints, singles: Ints) -> tuple[Level, Ints]:
    """Return the level of these pairs below the items `singles`, and the order it puts them in.

    `singles` is in falling order.
    """
    places = np.empty(singles.max(initial=0) + 1, np.int32)
    places[singles] = np.arange(len(singles))
    first, second = places[np.maximum(one, other)], places[np.minimum(one, other)]
    order = np.argsort(first.astype(np.int64) * len(singles) + second)
    subsets = np.stack([second[order], first[order]], axis=1)
    return Level(singles[subsets[:, ::-1]].astype(np.int32, order="C"), subsets), order


class Candidates:
    """The next level: each node extended by every item with which all its subsets are nodes."""

    def __init__(self, level: Level, most: float, progress: Progress) -> None:
        """Count the candidates, and give up as soon as `total` exceeds `most`."""
        self._level = level
        parents = level.subsets[:, -1]
        self._children = offsets_of(
            np.bincount(parents, minlength=level.subsets.max(initial=0) + 1)
        )
        # Negated, so that siblings ascend.
        self._keys = -level.items[:, -1]
        later_siblings = self._children[parents + 1] - np.arange(len(parents))
        self._work = (10 + 4 * later_siblings) * level.subsets.shape[1]
        # These are limits until they are counted. Few candidates are written in the same pass.
        self._counts, self.total = later_siblings - 1, 0
        are_few, self._written = self._counts.sum() <= _FEW, list[Level]()

        def piece(start: int, stop: int) -> tuple[int, int, Level]:
            out = self._empty(self._counts[start:stop].sum() * are_few)
            return stop, self._extend(start, stop, out), out

        for done, count, out in threads.stream(piece, threads.spans(self._work)):
            self.total += count
            if are_few:
                self._written.append(Level(out.items[:count], out.subsets[:count]))
            progress.tick(f"Listing itemsets of {level.items.shape[1] + 1}", done, len(parents))
            if self.total > most:
                break

    def blocks(self, size: int) -> Iterator[Level]:
        """Yield the candidates in order, about `size` at a time. There is at least one block."""
        if self._written and self.total <= size:
            yield joined(self._written)
            return
        offsets = offsets_of(self._counts)
        cuts = np.unique(np.searchsorted(offsets, np.arange(size, self.total, size))).tolist()
        for start, stop in zip([0, *cuts], [*cuts, len(self._counts)], strict=True):
            yield self._fill(start, stop, offsets)

    def all(self) -> Level:
        return next(self.blocks(self.total + 1))

    def _fill(self, start: int, stop: int, offsets: Ints) -> Level:
        block = self._empty(offsets[stop] - offsets[start])

        def piece(first: int, last: int) -> None:
            own = slice(*(offsets[[start + first, start + last]] - offsets[start]))
            self._extend(start + first, start + last, Level(block.items[own], block.subsets[own]))

        counts = self._counts[start:stop]
        if len(block.items):
            threads.run(piece, threads.spans(np.where(counts, self._work[start:stop], 1)))
        return block

    def _empty(self, length: int) -> Level:
        return Level(*(np.empty((length, part.shape[1] + 1), np.int32) for part in self._level))

    def _extend(self, start: int, stop: int, out: Level) -> int:
        cursors = np.empty((2, self._level.subsets.shape[1]), np.int64)
        tree = (self._level, self._children, self._keys)
        return _extend(tree, start, stop, cursors, self._counts, out)


@lean
def _extend(
    tree: tuple[Level, Ints, Ints], start: int, stop: int, cursors: Ints, counts: Ints, out: Level
) -> int:
    """Count each node's candidates and, if `out` has room, write those that `counts` allows for.

    A node's candidates end in the items that the children of all its subsets have in common.
    """
    level, children, keys = tree
    at, ends = cursors[0], cursors[1]
    writing, width, total = len(out.items) > 0, level.subsets.shape[1], 0
    for node in range(start, stop):
        if writing and counts[node] == 0:
            continue
        shortest = width - 1
        at[shortest], ends[shortest] = node + 1, children[level.subsets[node, shortest] + 1]
        for j in range(width - 1 if ends[shortest] > node + 1 else 0):
            at[j], ends[j] = children[level.subsets[node, j]], children[level.subsets[node, j] + 1]
            if ends[j] - at[j] < ends[shortest] - at[shortest]:
                shortest = j
        before = total
        for child in range(at[shortest], ends[shortest]):
            key, j = keys[child], width - 1
            while j >= 0:
                at[j] = child if j == shortest else seek(keys[: ends[j]], at[j], key)
                if at[j] == ends[j] or keys[at[j]] != key:
                    break
                j -= 1
            if j >= 0:
                continue
            if writing:
                for j in range(level.items.shape[1]):
                    out.items[total, j] = level.items[node, j]
                for j in range(width):
                    out.subsets[total, j] = at[j]
                out.items[total, level.items.shape[1]], out.subsets[total, width] = -key, node
            total += 1
        counts[node] = total - before
    return total


def highest_below(level: Level, values: Floats, n_above: int) -> Floats:
    """Return for each node of the level above the highest value of its supersets, or -inf."""
    highest = np.full(n_above, -np.inf)
    _raise_subsets(level.subsets, values, highest)
    return highest


@lean
def _raise_subsets(subsets: Ints, values: Floats, highest: Floats) -> None:
    for node in range(len(subsets)):
        for j in range(subsets.shape[1]):
            subset = np.uint32(subsets[node, j])
            highest[subset] = max(highest[subset], values[node])


def lowest_above(level: Level, values: Array) -> Floats:
    """Return for each node the lowest of the `values` of its subsets in the level above."""
    lowest = np.empty(len(level.subsets))
    _read_subsets(level.subsets, values.astype(float, copy=False), lowest)
    return lowest


@lean
def _read_subsets(subsets: Ints, values: Floats, lowest: Floats) -> None:
    for node in range(len(subsets)):
        least = np.inf
        for j in range(subsets.shape[1]):
            least = min(least, values[np.uint32(subsets[node, j])])
        lowest[node] = least


def with_items(required: Ints, items: Ints) -> Ints:
    """Return the itemsets `items` with the `required` items at the front of each."""
    front = np.broadcast_to(required, (len(items), len(required)))
    return np.concatenate([front, items], axis=1, dtype=np.int32) if len(required) else items
