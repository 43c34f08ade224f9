"""Counts pairs a branch at a time. An item's *branch* pairs it with every commoner item."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Flags, Floats, Ints, joined
from idpi_store.base.bits import count_common
from idpi_store.base.jit import inlined, lean
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at, rows_at
from idpi_store.index.covers import Covers, cover_of
from idpi_store.index.meit import Meit, prefetch_node
from idpi_store.index.part import Part

_GROUP = 12
_WORDS_IN_CACHE = 2048
_WORK_PER_WORD = 0.3
"""The cost of one word of AND and popcount, where one step along a path costs 1."""


class PairCounts(NamedTuple):
    """Pairs of item ids with their supports. The pair lies in the branch of `item`."""

    item: Ints
    partner: Ints
    support: Ints

    def where(self, chosen: Array) -> "PairCounts":
        return rows_at(self, chosen)


def join_pairs(pieces: list[PairCounts]) -> PairCounts:
    return joined([PairCounts(*np.zeros((3, 0), np.int32)), *pieces])


def most_pairs(meit: Meit, ranks: Ints) -> Ints:
    """Return for each branch a limit on the number of its pairs that occur."""
    return np.minimum(ranks, meit.path_work[ranks])


class Branches(NamedTuple):
    """The branches of some items, counted."""

    items: Ints
    least: Ints
    """For each item, the least support with which a pair of its branch is among `pairs`."""
    pairs: PairCounts
    n_counted: int
    """How many pairs were found to occur, those below `least` included."""


def count_branches(part: Part, items: Ints, least: Callable[[Ints], Ints]) -> Iterator[Branches]:
    """Count the branches of `items` of the part, whose ranks rise or fall, in blocks.

    Just before a block starts, `least` gives the least support worth reporting for each of its
    items, so a search may raise that as it goes. An item that is rarer than that is skipped.
    """
    meit, ranks = part.meit, part.ranks[items].astype(np.int64)
    work, by_bitmap = _plan(meit, ranks)
    covers = part.covers(meit.order[: ranks[by_bitmap].max(initial=-1) + 1])
    room = most_pairs(meit, ranks)
    wanted = np.empty(len(ranks), np.int64)

    def blocks() -> Iterator[threads.Span]:
        for start, stop in threads.spans(work + 10 * room):
            wanted[start:stop] = least(items[start:stop])
            yield start, stop

    def block(start: int, stop: int) -> Branches:
        pairs = PairCounts(*np.empty((3, room[start:stop].sum() + 1), np.int32))
        plan = (ranks[start:stop], wanted[start:stop], by_bitmap[start:stop])
        scratch = np.zeros((_GROUP + 1, len(meit.order) + 1), np.int32)
        length, n_counted = _count_branches(meit, covers, plan, scratch, pairs)
        pairs = PairCounts(*(column[:length] for column in pairs))
        return Branches(items[start:stop], wanted[start:stop], pairs, n_counted)

    return threads.stream(block, blocks())


def add_branches(ranks: Ints, part: Part, counts: Ints, _: Progress) -> None:
    """Add the branches of `ranks`, which rise or fall, each to its line of `counts`."""
    work, by_bitmap = _plan(meit := part.meit, ranks)
    covers = part.covers(meit.order[: ranks[by_bitmap].max(initial=-1) + 1])
    threads.run(
        lambda a, b: _add_branches(meit, covers, ranks[a:b], by_bitmap[a:b], counts[a:b]),
        threads.spans(work),
    )


@lean
def _add_branches(meit: Meit, covers: Covers, ranks: Ints, by_bitmap: Flags, counts: Ints) -> None:
    first = 0
    while first < len(ranks):
        stop = _group_end(by_bitmap, first)
        if by_bitmap[first]:
            _count_by_bitmap(meit, covers, ranks[first:stop], counts[first:stop])
        else:
            count_branch(meit, ranks[first], counts[first], counts[first][:0])
        first = stop


@inlined
def _group_end(by_bitmap: Flags, first: int) -> int:
    """Return where the branches end that are counted along with the `first`."""
    stop = first + 1
    while by_bitmap[first] and stop < min(first + _GROUP, len(by_bitmap)) and by_bitmap[stop]:
        stop += 1
    return stop


def _plan(meit: Meit, ranks: Ints) -> tuple[Floats, Flags]:
    """Return each branch's work, and whether bitmaps count it faster than paths do."""
    n_words = (meit.n_transactions + 63) // 64
    path_work = meit.path_work[ranks] + 15.0 * meit.node_lists.sizes[ranks]
    bitmap_work = ranks * (_WORK_PER_WORD * n_words + 5)
    all_dense = 4 * np.minimum.accumulate(meit.supports) >= n_words
    by_bitmap = (bitmap_work < path_work) & all_dense[ranks]
    return np.where(by_bitmap, bitmap_work, path_work), by_bitmap


@lean
def _count_branches(
    meit: Meit, covers: Covers, plan: tuple[Ints, Ints, Flags], scratch: Ints, pairs: PairCounts
) -> tuple[int, int]:
    ranks, wanted, by_bitmap = plan
    partners = scratch[_GROUP]
    length = n_counted = first = stop = 0
    for branch in range(len(ranks)):
        rank, least = ranks[branch], wanted[branch]
        if branch >= stop:
            first, stop = branch, branch + 1
            if least > meit.supports[rank]:
                continue
            stop = _group_end(by_bitmap, first)
            if by_bitmap[branch]:
                _count_by_bitmap(meit, covers, ranks[first:stop], scratch)
        item, counts = meit.order[rank], scratch[branch - first]
        if by_bitmap[branch]:
            n_partners = _list_counted(counts[:rank], partners)
        else:
            n_partners = count_branch(meit, rank, counts, partners)
        n_counted += n_partners
        for partner in partners[:n_partners]:
            at, support = np.uint64(length), counts[np.uint32(partner)]
            pairs.item[at], pairs.support[at] = item, support
            pairs.partner[at] = meit.order[np.uint32(partner)]
            length += support >= least
            counts[np.uint32(partner)] = 0
    return length, n_counted


@lean
def _count_by_bitmap(meit: Meit, covers: Covers, ranks: Ints, counts: Ints) -> None:
    """Count a few branches together, so that each partner comes from memory once for them all."""
    highest = max(ranks[0], ranks[len(ranks) - 1])
    for start in range(0, len(covers.everything), _WORDS_IN_CACHE):
        for partner in range(highest):
            words = cover_of(covers, meit.order[partner])[1][start : start + _WORDS_IN_CACHE]
            for branch in range(len(ranks)):
                if partner < ranks[branch]:
                    own = cover_of(covers, meit.order[ranks[branch]])[1]
                    counts[branch, partner] += count_common(words, own[start:])


@lean
def _list_counted(counts: Ints, partners: Ints) -> int:
    n_partners = 0
    for rank in range(len(counts)):
        partners[np.uint32(n_partners)] = rank
        n_partners += counts[rank] > 0
    return n_partners


@lean
def count_branch(meit: Meit, rank: int, counts: Ints, partners: Ints) -> int:
    """Count a branch into zeroed `counts` by climbing from each of the item's nodes.

    Return how many `partners` were listed. They include every rank that has a count. With no room
    for partners, it only adds to `counts`.
    """
    nodes = meit.nodes
    # Noting each first visit slows the climb, but spares a short branch a scan of all ranks.
    noting = len(partners) > 0 and meit.path_work[rank] < 4 * rank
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
    return n_partners if noting or len(partners) == 0 else _list_counted(counts[:rank], partners)
