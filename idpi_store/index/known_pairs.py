"""The pair supports counted so far, shared by all measures, and how a batch advances them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, by_falling_support, padded, ranks_in
from idpi_store.base.jit import lean
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.index.listed_pairs import ANY_GAIN, Cells, Listed, add_batch
from idpi_store.index.pair_counts import PairCounts, join_pairs, most_pairs

MOST_KNOWN_PAIRS = 2_000_000
"""Beyond this, writing and reading the supports would cost more than counting them again."""


class KnownPairs(NamedTuple):
    """Exact supports, with the record of what they are complete for."""

    pairs: PairCounts
    floors: Ints
    """For each item: a pair of its branch that is missing from `pairs` has a lower support."""
    n_unread: int = 0
    """How many more pairs the store holds. They take up room too."""
    worth_carrying: int = MOST_KNOWN_PAIRS
    """Beyond this, a margin below today's need costs an update more than it saves."""


def batch_order(supports: Ints) -> Ints:
    """Return all items by falling support: the order in which a batch must be indexed."""
    return by_falling_support(supports + 1)


def advance_pairs(
    known: KnownPairs,
    before: Ints,
    after: Ints,
    added: Dataset,
    removed: Dataset,
    progress: Progress,
) -> KnownPairs:
    """Return what is known once item supports have gone from `before` to `after`.

    Only the batch is counted. A pair that was not known stays so, and raises its branch's floor
    by its count in the batch, unless it is sure never to have occurred.
    """
    meit = added.merged().meit
    order = meit.order
    ranks, floors = ranks_in(order, len(after)), known.floors
    # Branches beyond the last one that was ever counted have nothing to advance.
    touched = floors <= before
    touched[known.pairs.item] = touched[known.pairs.partner] = True
    n_branches = int(ranks[touched].max(initial=-1)) + 1
    n_branches = len(order) if n_branches > ranks[before > 0].max(initial=-1) else n_branches
    floors = _floors_in_order(order, floors, before)
    complete = floors[:n_branches] == 1
    most_new = int(most_pairs(meit, np.flatnonzero(complete)).sum())
    complete &= len(known.pairs.item) + most_new <= 2 * MOST_KNOWN_PAIRS
    # Each branch is one cell. A complete one allows no gain, and so takes in its new pairs.
    allowed = (ANY_GAIN * ~complete)[:, None]
    cells = Cells(np.arange(n_branches, dtype=np.int32), np.zeros(len(order), np.int32), allowed)
    listed = Listed.of(known.pairs, ranks, n_branches)
    slack, new = add_batch(listed, meit, 1, cells, most_new, progress)
    pairs = join_pairs([listed.pairs(order), new])
    if removed.n:
        listed = Listed.of(pairs, ranks, n_branches)
        add_batch(listed, removed.merged().meit, -1, cells, 0, progress)
        pairs = listed.pairs(order).where(listed.supports > 0)
    floors = floors + padded(slack[:, 0].astype(np.int64), len(order), int(after.max(initial=0)))
    return KnownPairs(pairs, np.minimum(floors[ranks], after + 1))


def changed_branches(
    before: KnownPairs, after: KnownPairs, added: Dataset, removed: Dataset
) -> Flags:
    """Flag the items whose branches a batch may have changed, also by making them overtake."""
    changed: Flags = (added.supports + removed.supports > 0) | (before.floors != after.floors)
    ranks, (item, partner, _) = added.merged().ranks, before.pairs
    moved = np.flatnonzero(ranks.take(item) < ranks.take(partner))
    changed[item[moved]] = changed[partner[moved]] = True
    return changed


def _floors_in_order(order: Ints, floors: Ints, supports: Ints) -> Ints:
    """Return, by rank in the new `order`, floors that allow for items overtaking each other.

    A branch gains the partners that overtook its item, each with the floor of that partner.
    """
    from_last = len(order) - ranks_in(batch_order(supports), len(order))[order]
    widened = floors[order]
    _inherit_floors(from_last, widened, np.zeros(len(order) + 1, floors.dtype))
    return widened


@lean
def _inherit_floors(from_last: Ints, floors: Ints, highest: Ints) -> None:
    """`highest` is a Fenwick tree of the floors passed so far, by the places that they had."""
    for rank in range(len(floors)):
        own, place = floors[rank], from_last[rank]
        while place > 0:
            floors[rank] = max(floors[rank], highest[place])
            place -= place & -place
        place = from_last[rank]
        while place < len(highest):
            highest[place] = max(highest[place], own)
            place += place & -place


def is_exact(known: KnownPairs, dataset: Dataset, progress: Progress) -> bool:
    """Does a recount give each known support, and no other pair that reaches its branch's floor?"""
    pairs, floors, *_ = known
    return bool(pairs.support.all()) and recount_agrees(
        pairs, dataset, floors, lambda others: others.support < floors[others.item], progress
    )


def recount_agrees(
    listed: PairCounts,
    dataset: Dataset,
    least: Ints,
    is_allowed: Callable[[PairCounts], Flags],
    progress: Progress,
) -> bool:
    """Does a recount give the `listed` supports, and down to `least` only others that may be?"""
    (item, partner, support), lowest = listed, least.copy()
    np.minimum.at(lowest, item, np.maximum(support, 1))
    counted = dataset.order[(lowest <= dataset.supports)[dataset.order]]
    table, confirmed, done = KeyTable(pair_keys(item, partner)), 0, 0
    for block, _, pairs, _ in dataset.count_pairs(counted).blocks(lowest.take):
        progress.tick("Recounting pairs", done := done + len(block), len(counted))
        found = table.find(pair_keys(pairs.item, pairs.partner))
        if not is_allowed(pairs)[found < 0].all():
            return False
        confirmed += int((support[found[found >= 0]] == pairs.support[found >= 0]).sum())
    return bool(confirmed == np.count_nonzero(support))
