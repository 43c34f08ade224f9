"""Frequent itemsets of each kind, and only the supersets of required items if there are any."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import (
    Array,
    Flags,
    Ints,
    Ragged,
    join_lists,
    matrix_lists,
    offsets_of,
    ragged_of,
)
from idpi_store.base.ragged import take
from idpi_store.index.index import Index
from idpi_store.index.pair_counts import PairCounts, count_rows, join_pairs
from idpi_store.mining import eclat
from idpi_store.mining.apriori import (
    Level,
    highest_below,
    join_levels,
    lowest_above,
    pair_level,
    with_items,
)
from idpi_store.mining.limits import (
    Limits,
    counted_candidates,
    supports_without_each,
    unless_over_budget,
)
from idpi_store.mining.perfect_extensions import expand

KINDS = ("all", "closed", "maximal", "generators")


class Frequent(NamedTuple):
    items: Ragged
    support: Ints

    def where(self, chosen: Flags) -> "Frequent":
        return Frequent(take(self.items, np.flatnonzero(chosen)), self.support[chosen])


def _join(parts: list[Frequent]) -> Frequent:
    supports = [np.zeros(0, np.int32), *(part.support for part in parts)]
    return Frequent(join_lists([part.items for part in parts]), np.concatenate(supports))


def search_frequent(index: Index, kind: str, limits: Limits) -> Frequent:
    """Return the itemsets of `kind`. The size limit hides longer ones and changes no other."""
    within = index.within(limits.required)
    room = limits.max_size - len(limits.required)
    if within.n_transactions < limits.min_support or room < 0:
        return _join([])
    if kind == "generators":
        return _generators(index, within, room, limits)
    if kind != "all" and room < len(limits.usable) - len(limits.required):
        # Under a size limit, the short itemsets may be far fewer than the closed or maximal ones.
        with unless_over_budget():
            return _short_extremes(within, kind, room, limits)
    found = _depth_first(within, kind, room, limits) if room or kind != "all" else _join([])
    if len(limits.required) == 0:
        return found
    items = prefixed(found.items, np.tile(limits.required, (len(found.support), 1)))
    alone = Frequent(ragged_of([limits.required.tolist()]), np.array([within.n_transactions]))
    extension = within.supports[limits.usable].max(initial=0)
    keep = _is_of_kind(kind, alone.support, np.array([extension]), limits)
    return _join([alone.where(keep), Frequent(items, found.support)])


def _is_of_kind(kind: str, support: Ints, superset_support: Array, limits: Limits) -> Flags:
    if kind == "closed":
        return superset_support < support
    return (superset_support < limits.min_support) | (kind == "all")


def prefixed(rows: Ragged, fronts: Ints) -> Ragged:
    """Return `rows` with a row of `fronts` before each."""
    items = np.insert(rows.items, np.repeat(rows.offsets[:-1], fronts.shape[1]), fronts.ravel())
    return Ragged(offsets_of(rows.sizes + fronts.shape[1]), items)


def _depth_first(index: Index, kind: str, room: int, limits: Limits) -> Frequent:
    found = eclat.search_frequent(index.whole().meit, KINDS.index(kind), room, limits)
    if kind == "all":
        return Frequent(*expand(found, room))
    # Another root may hold a superset. Indexed as transactions, the nodes show which do: with
    # its support as one more item for closed ones, a node must be its own only superset.
    nodes, n_items = found.items, index.n_items
    if kind == "closed":
        supports, which = np.unique(found.support, return_inverse=True)
        nodes, n_items = prefixed(nodes, n_items + which[:, None]), n_items + len(supports)
    n_supersets = Index.build(nodes, n_items).count(nodes, limits.progress)
    return Frequent(found.items, found.support).where(
        (n_supersets == 1) & (found.items.sizes <= room)
    )


def _levels(
    index: Index, longest: int, limits: Limits, *, generators: bool
) -> Iterator[tuple[Level, Ints]]:
    """Yield the frequent itemsets, or just the generators, size by size from the empty one."""
    nothing = np.zeros((1, 0), np.int32)
    level, support = Level(nothing, nothing), np.array([index.n_transactions], np.int32)
    total = 0
    for size in range(1, longest + 2):
        yield level, support
        if size > longest or len(support) == 0:
            return
        levels, supports = [], []
        for block, counts in _next_level(index, level, limits):
            keep = counts >= limits.min_support
            if generators:
                keep &= counts < lowest_above(block, support)
            levels.append(block.where(keep))
            supports.append(counts[keep])
            total += len(supports[-1])
            limits.afford(total)
        level, support = join_levels(levels), np.concatenate(supports)


def _next_level(index: Index, level: Level, limits: Limits) -> Iterator[tuple[Level, Ints]]:
    if level.items.shape[1] == 0:
        items = np.flatnonzero(limits.usable)[::-1, None].astype(np.int32)
        yield Level(items, np.zeros_like(items)), index.supports[items[:, 0]].astype(np.int32)
    elif level.items.shape[1] == 1:
        pairs = frequent_pairs(index, level.items[:, 0], limits)
        pair_nodes, order = pair_level(pairs.item, pairs.partner, level.items[:, 0])
        yield pair_nodes, pairs.support[order]
    else:
        yield from counted_candidates(index, level, limits)


def frequent_pairs(index: Index, items: Ints, limits: Limits) -> PairCounts:
    """Return the pairs of `items` that have the minimum support."""
    tree, wanted = index.whole(), np.zeros(index.n_items, bool)
    wanted[items] = True
    ranks, parts = np.flatnonzero(wanted[tree.meit.order]), []
    for block, pairs in count_rows(tree, ranks, lambda r: np.full(len(r), limits.min_support)):
        parts.append(pairs.where(wanted[pairs.partner]))
        limits.afford(sum(len(part.item) for part in parts))
        limits.progress.tick("Counting pairs", int(block.max(initial=0)), len(tree.meit.order))
    return join_pairs(parts)


def _generators(index: Index, within: Index, room: int, limits: Limits) -> Frequent:
    parts = []
    for level, support in _levels(within, room, limits, generators=True):
        items = with_items(limits.required, level.items)
        dropped = supports_without_each(index, items, len(limits.required), limits.progress)
        keep = (dropped > support[:, None]).all(axis=1) & (items.shape[1] > 0)
        parts.append(Frequent(matrix_lists(items[keep]), support[keep]))
    return _join(parts)


def _short_extremes(index: Index, kind: str, room: int, limits: Limits) -> Frequent:
    parts = []
    levels = _levels(index, room + 1, limits, generators=False)
    for (level, support), (below, below_support) in pairwise(levels):
        items = with_items(limits.required, level.items)
        best = highest_below(below, below_support.astype(float), len(support))
        keep = _is_of_kind(kind, support, best, limits) & (items.shape[1] > 0)
        parts.append(Frequent(matrix_lists(items[keep]), support[keep]))
    return _join(parts)
