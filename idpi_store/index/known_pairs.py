"""The pair supports counted so far, shared by all measures, and how a batch advances them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, by_falling_support, padded, ranks_in
from idpi_store.base.jit import lean
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at
from idpi_store.index.dataset import Dataset
from idpi_store.index.meit import Meit
from idpi_store.index.pair_counts import PairCounts, count_branch, join_pairs, most_pairs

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
    order = added.merged().meit.order
    ranks, floors = ranks_in(order, len(after)), known.floors
    # Branches beyond the last one that was ever counted have nothing to advance.
    touched = floors <= before
    touched[known.pairs.item] = touched[known.pairs.partner] = True
    n_branches = int(ranks[touched].max(initial=-1)) + 1
    n_branches = len(order) if n_branches > ranks[before > 0].max(initial=-1) else n_branches
    floors = _floors_in_order(order, floors, before)
    complete = floors[:n_branches] == 1
    if (
        len(known.pairs.item) + most_pairs(added.merged().meit, np.flatnonzero(complete)).sum()
        > 2 * MOST_KNOWN_PAIRS
    ):
        complete[:] = False
    pairs, slack = _add_batch(known.pairs, added, 1, complete, progress)
    if removed.n:
        pairs, _ = _add_batch(pairs, removed, -1, np.zeros_like(complete), progress)
        pairs = pairs.where(pairs.support > 0)
    floors = floors + padded(slack, len(order), int(after.max(initial=0)))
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


class _Known(NamedTuple):
    """Known pairs by the rank of their branch."""

    partners: Ragged
    supports: Ints
    complete: Flags
    """Whether the branch holds every pair that occurs, and so takes in those that are new."""
    slack: Ints
    """The highest count in the batch of a pair that the branch does not hold."""


def _add_batch(
    pairs: PairCounts, batch: Dataset, sign: int, complete: Flags, progress: Progress
) -> tuple[PairCounts, Ints]:
    """Return `pairs` with the batch's counts added or taken away, and each branch's slack."""
    meit, n_branches = batch.merged().meit, len(complete)
    offsets = np.zeros(n_branches + 2, np.int64)
    partners, supports = np.empty((2, len(pairs.item)), np.int32)
    _group(pairs, batch.merged().ranks, offsets, partners, supports)
    known = _Known(
        Ragged(offsets[:-1], partners), supports, complete, np.zeros(n_branches, np.int64)
    )
    room = most_pairs(meit, np.arange(n_branches))

    def piece(start: int, stop: int) -> tuple[int, PairCounts]:
        fresh = PairCounts(*np.empty((3, room[start:stop][complete[start:stop]].sum()), np.int32))
        scratch = np.zeros((2, len(meit.order) + 1), np.int32)
        length = _add_counts(meit, known, (start, stop), sign, scratch, fresh)
        return stop, PairCounts(*(column[:length] for column in fresh))

    sizes = known.partners.sizes
    pieces = []
    for done, fresh in threads.stream(
        piece, threads.spans(meit.path_work[:n_branches] + 3 * (room + sizes))
    ):
        progress.tick("Counting the batch's pairs", done, n_branches)
        pieces.append(fresh)
    advanced = PairCounts(
        np.repeat(meit.order[:n_branches], sizes), meit.order.take(partners), supports
    )
    return join_pairs([advanced, *pieces]), known.slack


@lean
def _add_counts(
    meit: Meit, known: _Known, span: tuple[int, int], sign: int, scratch: Ints, fresh: PairCounts
) -> int:
    counts, met = scratch[0], scratch[1]
    length = 0
    for rank in range(span[0], span[1]):
        n_met = count_branch(meit, rank, counts, met)
        partners = list_at(known.partners, rank)
        supports = known.supports[known.partners.offsets[rank] :]
        for i in range(len(partners) if n_met else 0):
            supports[i] += sign * counts[np.uint32(partners[i])]
            counts[np.uint32(partners[i])] = 0
        highest = 0
        for partner in met[:n_met]:
            count = counts[np.uint32(partner)]
            counts[np.uint32(partner)] = 0
            if known.complete[rank] and count:
                fresh.item[length], fresh.partner[length] = meit.order[rank], meit.order[partner]
                fresh.support[length] = count
                length += 1
            else:
                highest = max(highest, count)
        known.slack[rank] = highest
    return length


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
