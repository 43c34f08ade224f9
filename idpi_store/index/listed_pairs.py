"""Adds a batch's counts to a list of pairs, and tells what the pairs outside it have gained."""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints
from idpi_store.base.jit import lean
from idpi_store.base.progress import Progress
from idpi_store.index.meit import Meit
from idpi_store.index.pair_counts import PairCounts, count_branch, join_pairs, most_pairs

ANY_GAIN = np.int32(2**31 - 1)


class Listed(NamedTuple):
    """Pairs by the ranks of their items."""

    offsets: Ints
    partners: Ints
    """For each rank, the earlier ranks with which it is listed."""
    supports: Ints

    @staticmethod
    def of(pairs: PairCounts, ranks: Ints, n_branches: int) -> "Listed":
        offsets = np.zeros(n_branches + 2, np.int64)
        partners, supports = np.empty((2, len(pairs.item)), np.int32)
        _group(pairs, ranks, offsets, partners, supports)
        return Listed(offsets[:-1], partners, supports)

    def pairs(self, order: Ints) -> PairCounts:
        """Return the pairs by item id, given the item at each rank."""
        sizes = np.diff(self.offsets)
        items = np.repeat(order[: len(sizes)], sizes)
        return PairCounts(items, order.take(self.partners), self.supports)


@lean
def _group(pairs: PairCounts, ranks: Ints, offsets: Ints, partners: Ints, supports: Ints) -> None:
    """Put each pair in the branch of its later-ranked item, by a counting sort."""
    for i in range(len(partners)):
        offsets[max(ranks[pairs.item[i]], ranks[pairs.partner[i]]) + 2] += 1
    for branch in range(1, len(offsets)):
        offsets[branch] += offsets[branch - 1]
    for i in range(len(partners)):
        one, other = ranks[pairs.item[i]], ranks[pairs.partner[i]]
        at = offsets[max(one, other) + 1]
        partners[at], supports[at] = min(one, other), pairs.support[i]
        offsets[max(one, other) + 1] = at + 1


class Cells(NamedTuple):
    """A table in which each unlisted pair has a cell."""

    lines: Ints
    """By the later rank. They do not fall."""
    columns: Ints
    """By the earlier rank."""
    allowed: Ints
    """A pair that gains more than this is returned on its own."""


def add_batch(
    listed: Listed, batch: Meit, sign: int, cells: Cells, most: int, progress: Progress
) -> tuple[Ints, PairCounts]:
    """Add `sign` times the counts of a `batch`, which has the list's ranks, to the listed pairs.

    Of the others, return the highest allowed count in each cell, and the pairs that exceed what
    is allowed: all of them, or at least `most`.
    """
    sizes, order = np.diff(listed.offsets), batch.order
    occurring = most_pairs(batch, np.arange(len(sizes)))
    highest, beyond = np.zeros_like(cells.allowed), []

    def piece(start: int, stop: int) -> tuple[int, slice, Ints, PairCounts]:
        lines = slice(cells.lines[start], cells.lines[stop - 1] + 1)
        gains, scratch = np.zeros_like(highest[lines]), np.zeros((2, len(order) + 1), np.int32)
        room = PairCounts(*np.empty((3, min(most, occurring[start:stop].sum())), np.int32))
        length = _add_counts(batch, listed, sign, (start, stop), cells, scratch, gains, room)
        return stop, lines, gains, PairCounts._make(column[:length] for column in room)

    work = batch.path_work[: len(sizes)] + 3 * (occurring + sizes)
    spans = threads.spans(work) if len(work) else []
    for done, lines, gains, pairs in threads.stream(piece, spans):
        progress.tick("Counting the batch's pairs", done, len(sizes))
        np.maximum(highest[lines], gains, out=highest[lines])
        beyond.append(pairs)
    return highest, join_pairs(beyond)


@lean
def _add_counts(
    batch: Meit,
    listed: Listed,
    sign: int,
    span: tuple[int, int],
    cells: Cells,
    scratch: Ints,
    gains: Ints,
    beyond: PairCounts,
) -> int:
    """`gains` has the lines of the branches in `span`. Return how much of `beyond` is filled."""
    counts, met = scratch[0], scratch[1]
    length = 0
    for rank in range(span[0], span[1]):
        n_met = count_branch(batch, rank, counts, met)
        start, stop = listed.offsets[rank], listed.offsets[rank + 1]
        partners, supports = listed.partners[start:stop], listed.supports[start:stop]
        for i in range(len(partners) if n_met else 0):
            supports[i] += sign * counts[np.uint32(partners[i])]
            counts[np.uint32(partners[i])] = 0
        line = cells.lines[rank]
        allowed, highest = cells.allowed[line], gains[line - cells.lines[span[0]]]
        for partner in met[:n_met]:
            column, count = np.uint32(cells.columns[np.uint32(partner)]), counts[np.uint32(partner)]
            counts[np.uint32(partner)] = 0
            if count <= highest[column]:
                continue
            if count <= allowed[column]:
                highest[column] = count
            elif length < len(beyond.item):
                beyond.item[length] = batch.order[rank]
                beyond.partner[length], beyond.support[length] = batch.order[partner], count
                length += 1
    return length
