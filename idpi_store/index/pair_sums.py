"""Adds the branches of several parts, which all rank the items alike."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from idpi_store.base.arrays import Ints, offsets_of, ranks_in
from idpi_store.base.progress import Progress
from idpi_store.index.pair_counts import (
    Branches,
    PairCounts,
    add_branches,
    count_branches,
    join_pairs,
)
from idpi_store.index.part import Part

Total = TypeVar("Total")

FEWEST_CELLS, MOST_CELLS = 1 << 20, 1 << 23
"""Blocks of counters start small, since a search may raise its needs, and then double."""
_CELLS_A_PAIR = 8
"""A counter for every pair is used while that takes no more than listing those that may occur."""


class Parts(Protocol):
    n_items: int
    supports: Ints

    @property
    def order(self) -> Ints: ...

    def add_up(
        self, add: Callable[[Part, Total, Progress], object], zero: Callable[[], Total]
    ) -> Total: ...


def summed_branches(
    parts: Parts, items: Ints, room: Ints, least: Callable[[Ints], Ints]
) -> Iterator[Branches]:
    """Like `count_branches`. `room` limits the pairs that all parts list for each item.

    A least support applies only to the sum.
    """
    ranks = ranks_in(parts.order, parts.n_items)[items].astype(np.int64)
    rising = np.argsort(ranks)
    is_worth = np.cumsum(ranks[rising]) <= _CELLS_A_PAIR * np.cumsum(room[rising])
    is_dense = ranks <= ranks[rising][is_worth].max(initial=-1)
    cells = offsets_of(np.where(is_dense, ranks + 1, _CELLS_A_PAIR * room))
    start, most = 0, FEWEST_CELLS
    while start < len(items):
        stop = max(int(np.searchsorted(cells, cells[start] + most, "right")) - 1, start + 1)
        stop = start + int(np.logical_and.accumulate(is_dense[start:stop] == is_dense[start]).sum())
        block, wanted = items[start:stop], least(items[start:stop])
        is_counted = wanted <= parts.supports[block]
        if not is_counted.all():
            yield Branches(block[~is_counted], wanted[~is_counted], join_pairs([]), 0)
        if is_counted.any() and is_dense[start]:
            yield from _by_counters(parts, block[is_counted], ranks[start:stop][is_counted], least)
        elif is_counted.any():
            yield _by_lists(parts, block[is_counted], wanted[is_counted])
        start, most = stop, min(2 * most, MOST_CELLS)


def _by_counters(
    parts: Parts, items: Ints, ranks: Ints, least: Callable[[Ints], Ints]
) -> Iterator[Branches]:
    shape = len(items), int(ranks.max()) + 1
    counts = parts.add_up(partial(add_branches, ranks), partial(np.zeros, shape, np.int32))
    step = FEWEST_CELLS // shape[1] + 1
    for start in range(0, len(items), step):
        block, lines = items[start : start + step], counts[start : start + step]
        wanted = least(block)
        at = np.flatnonzero(lines >= np.maximum(wanted, 1).astype(np.int32)[:, None])
        pairs = PairCounts(block[at // shape[1]], parts.order[at % shape[1]], lines.ravel()[at])
        yield Branches(block, wanted, pairs, int(np.count_nonzero(lines)))


def _list_branches(items: Ints, part: Part, found: list[PairCounts], _: Progress) -> None:
    found += (branches.pairs for branches in count_branches(part, items, np.ones_like))


def _by_lists(parts: Parts, items: Ints, wanted: Ints) -> Branches:
    from scipy import sparse

    item, partner, support = join_pairs(parts.add_up(partial(_list_branches, items), list[Any]))
    lines, shape = ranks_in(items, parts.n_items)[item], (len(items), parts.n_items)
    total = sparse.csr_array((support, (lines, partner)), shape).tocoo()
    pairs = PairCounts(items[total.row], total.col.astype(np.int32), total.data)
    return Branches(items, wanted, pairs.where(total.data >= wanted[total.row]), total.nnz)
