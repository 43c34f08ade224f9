"""Frequent itemsets of each kind, and only the supersets of required items if there are any."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import (
    Array,
    Flags,
    Ints,
    Ragged,
    joined,
    list_sums,
    matrix_lists,
    offsets_of,
    ragged_of,
)
from idpi_store.base.ragged import rows_at
from idpi_store.index import eclat
from idpi_store.index.dataset import Dataset
from idpi_store.index.perfect_extensions import Found, expand, expand_in_order, unextended
from idpi_store.mining.apriori import (
    Level,
    highest_below,
    lowest_above,
    pair_level,
    with_items,
)
from idpi_store.mining.levelwise import (
    Nodes,
    counted_candidates,
    frequent_pairs,
    levelwise,
    supports_without_each,
)
from idpi_store.mining.limits import Limits, unless_over_budget

KINDS = ("all", "closed", "maximal", "generators")


class Frequent(NamedTuple):
    items: Ragged
    support: Ints

    def holding(self, choices: Sequence[Flags]) -> "Frequent":
        """Return the itemsets that hold an item from each of the `choices`."""
        found = self
        for choice in choices:
            found = rows_at(found, list_sums(found.items.offsets, choice[found.items.items]) > 0)
        return found


def _join(pieces: list[Found]) -> Found:
    return joined([unextended(ragged_of([]), np.zeros(0, np.int32)), *pieces])


def search_frequent(dataset: Dataset, kind: str, limits: Limits) -> Frequent:
    """Return the itemsets of `kind`. The size limit hides longer ones and changes no other."""
    return Frequent(*expand(_search(dataset, kind, limits), limits.max_size)).holding(
        limits.choices
    )


def ranked_frequent(dataset: Dataset, kind: str, codes: Ints, limits: Limits) -> Frequent:
    """Like `search_frequent`, but as the sorted `codes` of the items, and in result order."""
    found = Frequent(*expand_in_order(_search(dataset, kind, limits), limits.max_size, codes))
    each = np.arange(len(codes))
    return found.holding([np.isin(each, codes[np.flatnonzero(ids)]) for ids in limits.choices])


def _search(dataset: Dataset, kind: str, limits: Limits) -> Found:
    within, required = dataset.within(limits.required), limits.required
    room = limits.max_size - len(required)
    if within.n < limits.min_support or room < 0:
        return _join([])
    if kind == "generators":
        return _generators(dataset, within, room, limits)
    if kind != "all" and room < len(limits.usable) - len(required):
        # Under a size limit, the short itemsets may be far fewer than the closed or maximal ones.
        with unless_over_budget():
            return _short_extremes(within, kind, room, limits)
    found = _depth_first(within, kind, room, limits) if room or kind != "all" else _join([])
    if len(required) == 0:
        return found
    starts, sizes = found.items.offsets[:-1], found.items.sizes + len(required)
    items = np.insert(
        found.items.items, starts.repeat(len(required)), np.tile(required, len(starts))
    )
    longer = Found(
        Ragged(offsets_of(sizes), items), found.path_length + len(required), found.support
    )
    alone = unextended(ragged_of([required.tolist()]), np.array([within.n]))
    extension = within.supports[limits.usable].max(initial=0)
    keep = _is_of_kind(kind, alone.support, np.array([extension]), limits)
    return joined([rows_at(alone, keep), longer])


def _is_of_kind(kind: str, support: Ints, superset_support: Array, limits: Limits) -> Flags:
    if kind == "closed":
        return superset_support < support
    return (superset_support < limits.min_support) | (kind == "all")


def _depth_first(dataset: Dataset, kind: str, room: int, limits: Limits) -> Found:
    stop = np.zeros(1, np.int64)
    task = eclat.Task(
        KINDS.index(kind), limits.min_support, room, limits.budget, limits.usable, stop
    )
    found, n_itemsets = eclat.search_depth_first(dataset, task, limits.progress)
    limits.afford(n_itemsets)
    too_long = found.path_length > room
    return rows_at(found, ~too_long) if too_long.any() else found


def _levels(dataset: Dataset, longest: int, limits: Limits, *, generators: bool) -> Iterator[Nodes]:
    """Yield the frequent itemsets, or just the generators, size by size from the empty one."""
    total = 0

    def extend(above: Nodes) -> Iterator[Nodes]:
        nonlocal total
        for block, support in (
            _next_level(dataset, above.level, limits) if above.size < longest else ()
        ):
            keep = support >= limits.min_support
            if generators:
                keep &= support < lowest_above(block, above.values[0])
            total += int(keep.sum())
            limits.afford(total)
            yield rows_at(Nodes(block, (support,)), keep)

    nothing = np.zeros((1, 0), np.int32)
    return levelwise(Nodes(Level(nothing, nothing), (np.array([dataset.n], np.int32),)), extend)


def _next_level(dataset: Dataset, level: Level, limits: Limits) -> Iterator[tuple[Level, Ints]]:
    if level.items.shape[1] == 0:
        items = np.flatnonzero(limits.usable)[::-1, None].astype(np.int32)
        yield Level(items, np.zeros_like(items)), dataset.supports[items[:, 0]].astype(np.int32)
    elif level.items.shape[1] == 1:
        floors = np.full(dataset.n_items, limits.min_support)
        pairs = frequent_pairs(dataset, level.items[:, 0], limits, floors)
        pair_nodes, order = pair_level(pairs.item, pairs.partner, level.items[:, 0])
        yield pair_nodes, pairs.support[order]
    else:
        yield from counted_candidates(dataset, level, limits)


def _generators(dataset: Dataset, within: Dataset, room: int, limits: Limits) -> Found:
    pieces = []
    for level, (support,) in _levels(within, room, limits, generators=True):
        items = with_items(limits.required, level.items)
        dropped = supports_without_each(dataset, items, len(limits.required), limits.progress)
        keep = (dropped > support[:, None]).all(axis=1) & (items.shape[1] > 0)
        pieces.append(unextended(matrix_lists(items[keep]), support[keep]))
    return _join(pieces)


def _short_extremes(dataset: Dataset, kind: str, room: int, limits: Limits) -> Found:
    pieces = []
    levels = _levels(dataset, room + 1, limits, generators=False)
    for (level, (support,)), (below, (below_support,)) in pairwise(levels):
        items = with_items(limits.required, level.items)
        best = highest_below(below, below_support.astype(float), len(support))
        keep = _is_of_kind(kind, support, best, limits) & (items.shape[1] > 0)
        pieces.append(unextended(matrix_lists(items[keep]), support[keep]))
    return _join(pieces)
