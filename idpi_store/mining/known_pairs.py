"""The pair supports counted so far, shared by all measures, and how a batch advances them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, padded
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.watch import Watch
from idpi_store.index.index import Index
from idpi_store.index.meit import by_falling_support, ranks_in
from idpi_store.index.pair_counts import PairCounts, count_rows, join_pairs

MOST_KNOWN_PAIRS = 2_000_000
"""Beyond this, writing and reading the supports would cost more than counting them again."""


class KnownPairs(NamedTuple):
    """Exact supports, with the record of what they are complete for."""

    pairs: PairCounts
    floors: Ints
    """For each item: a pair of its row that is missing from `pairs` has a lower support."""


def no_known_pairs(supports: Ints) -> KnownPairs:
    return KnownPairs(join_pairs([]), supports + 1)


def advance_pairs(
    known: KnownPairs, before: Ints, after: Ints, added: Index, removed: Index, watch: Watch
) -> KnownPairs:
    """Return what is known once item supports have gone from `before` to `after`.

    Only the batch is counted. A pair that was not known stays so, and raises its row's floor
    by its count in the batch, unless it is sure never to have occurred.
    """
    order = by_falling_support(after)
    ranks = ranks_in(order, len(after))
    floors = _floors_in_any_order(padded(known.floors, len(after), 1), before)
    pairs = known.pairs._replace(support=known.pairs.support.copy())
    table = KeyTable(_keys(pairs))
    fresh, room = [], MOST_KNOWN_PAIRS - len(pairs.item)
    slack = np.zeros(len(after), np.int32)
    for block in _all_pairs(added, watch):
        unknown = _in_rows(block.where(_add_supports(pairs, table, block, 1)), ranks)
        first_seen = floors[unknown.item] == 1
        if first_seen.sum() <= room:
            fresh.append(unknown.where(first_seen))
            room -= len(fresh[-1].item)
            unknown = unknown.where(~first_seen)
        np.maximum.at(slack, unknown.item, unknown.support)
    pairs = join_pairs([pairs, *fresh])
    if removed.n_transactions:
        table = KeyTable(_keys(pairs))
        for block in _all_pairs(removed, watch):
            _add_supports(pairs, table, block, -1)
        pairs = pairs.where(pairs.support > 0)
    return KnownPairs(_in_rows(pairs, ranks), np.minimum(floors + slack, after + 1))


def _floors_in_any_order(floors: Ints, supports: Ints) -> Ints:
    """Return floors that hold even if an item's row gains partners that were ranked after it."""
    rarest_first = by_falling_support(supports)[::-1]
    widened = np.ones_like(floors)
    widened[rarest_first] = np.maximum.accumulate(floors[rarest_first])
    return widened


def _all_pairs(index: Index, watch: Watch) -> Iterator[PairCounts]:
    tree = index.whole()
    for ranks, pairs in count_rows(tree, np.arange(len(tree.meit.order)), np.ones_like):
        watch.tick("Counting the batch's pairs", int(ranks.max(initial=0)), len(tree.meit.order))
        yield pairs


def _keys(pairs: PairCounts) -> Ints:
    return pair_keys(np.maximum(pairs.item, pairs.partner), np.minimum(pairs.item, pairs.partner))


def _add_supports(pairs: PairCounts, table: KeyTable, block: PairCounts, sign: int) -> Flags:
    """Add the block's supports to those of `pairs`, and flag the pairs that are not there."""
    found = table.find(_keys(block))
    pairs.support[found[found >= 0]] += sign * block.support[found >= 0]
    return found < 0


def _in_rows(pairs: PairCounts, ranks: Ints) -> PairCounts:
    """Put each pair in the row of its later-ranked item."""
    swap = ranks[pairs.item] < ranks[pairs.partner]
    return PairCounts(
        np.where(swap, pairs.partner, pairs.item),
        np.where(swap, pairs.item, pairs.partner),
        pairs.support,
    )
