"""Counts pairs a row at a time. An item's row pairs it with every item ranked before it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Flags, Floats, Ints
from idpi_store.base.bits import count_common
from idpi_store.base.jit import lean
from idpi_store.base.ragged import list_at
from idpi_store.index.covers import Covers, cover_of
from idpi_store.index.index import Index, Tree
from idpi_store.index.meit import Meit, Nodes, prefetch_node

_GROUP = 12
_WORDS_IN_CACHE = 2048
_WORK_PER_WORD = 0.3
"""The cost of one word of AND and popcount, where one step along a path costs 1."""


class PairCounts(NamedTuple):
    """Pairs of item ids with their supports. The pair lies in the row of `item`."""

    item: Ints
    partner: Ints
    support: Ints

    def where(self, chosen: Array) -> "PairCounts":
        if chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        return PairCounts(self.item[chosen], self.partner[chosen], self.support[chosen])


def join_pairs(parts: list[PairCounts]) -> PairCounts:
    empty = np.zeros(0, np.int32)
    return PairCounts(*(np.concatenate([empty, *(part[i] for part in parts)]) for i in range(3)))


def most_pairs(meit: Meit, ranks: Ints) -> Ints:
    """Return for each row a limit on the number of its pairs that occur."""
    return np.minimum(ranks, meit.path_work[ranks])


def count_rows(
    tree: Tree, ranks: Ints, floors: Callable[[Ints], Ints]
) -> Iterator[tuple[Ints, PairCounts]]:
    """Count the rows `ranks`, which rise or fall, in blocks. Yield each one's ranks and pairs.

    Just before a block starts, `floors` gives the least support worth reporting in each of
    its rows, so a search may raise them as it goes. A row is skipped if its floor exceeds
    its item's support.
    """
    meit = tree.meit
    work, by_bitmap = _plan(meit, ranks)
    covers = tree.covers(meit.order[: ranks[by_bitmap].max(initial=-1) + 1])
    room = most_pairs(meit, ranks)
    least = np.empty(len(ranks), np.int64)

    def blocks() -> Iterator[threads.Span]:
        for start, stop in threads.spans(work + 10 * room):
            least[start:stop] = floors(ranks[start:stop])
            yield start, stop

    def block(start: int, stop: int) -> tuple[Ints, PairCounts]:
        pairs = PairCounts(*np.empty((3, room[start:stop].sum() + 1), np.int32))
        rows = (ranks[start:stop], least[start:stop], by_bitmap[start:stop])
        scratch = np.zeros((_GROUP + 1, len(meit.order) + 1), np.int32)
        length = _count_rows(meit, covers, rows, scratch, pairs)
        return ranks[start:stop], PairCounts(*(column[:length] for column in pairs))

    return threads.stream(block, blocks())


def _plan(meit: Meit, ranks: Ints) -> tuple[Floats, Flags]:
    """Return each row's work, and whether bitmaps count it faster than paths do."""
    n_words = (meit.n_transactions + 63) // 64
    path_work = meit.path_work[ranks] + 15.0 * meit.node_lists.sizes[ranks]
    bitmap_work = ranks * (_WORK_PER_WORD * n_words + 5)
    all_dense = 4 * np.minimum.accumulate(meit.supports) >= n_words
    by_bitmap = (bitmap_work < path_work) & all_dense[ranks]
    return np.where(by_bitmap, bitmap_work, path_work), by_bitmap


@lean
def _count_rows(
    meit: Meit, covers: Covers, rows: tuple[Ints, Ints, Flags], scratch: Ints, pairs: PairCounts
) -> int:
    ranks, floors, by_bitmap = rows
    partners = scratch[_GROUP]
    length = first = stop = 0
    for row in range(len(ranks)):
        rank, floor = ranks[row], floors[row]
        if row >= stop:
            first, stop = row, row + 1
            if floor > meit.supports[rank]:
                continue
            while by_bitmap[row] and stop < min(first + _GROUP, len(ranks)) and by_bitmap[stop]:
                stop += 1
            if by_bitmap[row]:
                _count_by_bitmap(meit, covers, ranks[first:stop], scratch)
        item, counts = meit.order[rank], scratch[row - first]
        if by_bitmap[row]:
            n_partners = _list_counted(counts[:rank], partners)
        else:
            n_partners = count_row(meit, rank, counts, partners)
        for partner in partners[:n_partners]:
            at, support = np.uint64(length), counts[np.uint32(partner)]
            pairs.item[at], pairs.support[at] = item, support
            pairs.partner[at] = meit.order[np.uint32(partner)]
            length += support >= floor
            counts[np.uint32(partner)] = 0
    return length


@lean
def _count_by_bitmap(meit: Meit, covers: Covers, ranks: Ints, counts: Ints) -> None:
    """Count a few rows together, so that each partner comes from memory once for them all."""
    highest = max(ranks[0], ranks[len(ranks) - 1])
    for start in range(0, len(covers.everything), _WORDS_IN_CACHE):
        for partner in range(highest):
            words = cover_of(covers, meit.order[partner])[1][start : start + _WORDS_IN_CACHE]
            for row in range(len(ranks)):
                if partner < ranks[row]:
                    own = cover_of(covers, meit.order[ranks[row]])[1]
                    counts[row, partner] += count_common(words, own[start:])


@lean
def _list_counted(counts: Ints, partners: Ints) -> int:
    n_partners = 0
    for rank in range(len(counts)):
        partners[np.uint32(n_partners)] = rank
        n_partners += counts[rank] > 0
    return n_partners


@lean
def count_row(meit: Meit, rank: int, counts: Ints, partners: Ints) -> int:
    """Count a row into zeroed `counts` by climbing from each of the item's nodes.

    Return how many `partners` were listed. They include every rank that has a count.
    """
    nodes = meit.nodes
    # Noting each first visit slows the climb, but spares a short row a scan of all ranks.
    noting = meit.path_work[rank] < 4 * rank
    n_partners = 0
    holders = list_at(meit.node_lists, rank)
    for at in range(len(holders)):
        # The nodes lie far apart in memory, so each is asked for some steps ahead.
        if at + 8 < len(holders):
            prefetch_node(nodes, holders[at + 8], holders[at + 3])
        node = holders[at]
        support = nodes.stop[node] - nodes.start[node]
        while node > 0:
            label, i = list_at(nodes.labels, node), 0
            while not noting and i + 8 <= len(label) and label[np.uint64(i + 7)] < rank:
                for j in range(8):
                    counts[np.uint32(label[np.uint64(i + j)])] += support
                i += 8
            while i < len(label) and label[np.uint64(i)] < rank:
                partner = np.uint32(label[np.uint64(i)])
                if noting:
                    partners[np.uint32(n_partners)] = partner
                    n_partners += counts[partner] == 0
                counts[partner] += support
                i += 1
            node = nodes.parent[node]
    return n_partners if noting else _list_counted(counts[:rank], partners)


def supports_within(index: Index, items: Ints) -> Ints:
    """Return each item's support among the transactions that hold all `items`."""
    supports = np.zeros(index.n_items, np.int64)
    for tree in index.trees:
        supports[tree.meit.order] += _count_along(tree.meit, tree.positions(items))
    return supports


def _count_along(meit: Meit, positions: Ints) -> Ints:
    ends = meit.last_node[positions]

    def piece(start: int, stop: int) -> Ints:
        counts = np.zeros(len(meit.order), np.int64)
        _add_paths(meit.nodes, ends[start:stop], counts)
        return counts

    return np.sum(threads.run(piece, threads.spans(20 + meit.nodes.depth[ends])), axis=0)  # type: ignore[no-any-return]


@lean
def _add_paths(nodes: Nodes, ends: Ints, counts: Ints) -> None:
    for node in ends:
        while node > 0:
            for rank in list_at(nodes.labels, node):
                counts[np.uint32(rank)] += 1
            node = nodes.parent[node]
