"""Counts pairs with a weight for each transaction, which depends on its size."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Floats, Ints, Ragged, ranks_in
from idpi_store.base.jit import lean
from idpi_store.base.largest import key_of, key_room, pick_largest
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at, recode, transposed

Weighing: TypeAlias = Callable[[Ints], Array]
"""Gives the weights, of at most 1, of transactions of some sizes."""

_GRAIN = 2.0**-22
"""Sums of multiples of this are exact, and so do not depend on the order of the transactions."""


class Triangles(NamedTuple):
    """Square matrices with each pair below the diagonal, and each item alone on it."""

    supports: Ints
    weights: Floats


class Partners(NamedTuple):
    """For each item a line of its heaviest partners. Lines that are not full end in zeros."""

    ranks: Ints
    supports: Ints
    confidences: Array
    """The pair's weight, over the item's own weight plus one."""


class WeightedPairs:
    """Transactions, and those of each item. It speaks of items by their ranks in `order`."""

    def __init__(self, transactions: Ragged, order: Ints, n_items: int) -> None:
        self._lists = recode(transactions, ranks_in(order, n_items))
        self._sizes = self._lists.sizes
        self._holders = transposed(self._lists, len(order), np.arange(len(self._sizes)))
        self._longest = int(self._sizes.max(initial=0))
        n_met = self._sizes @ self._sizes // max(len(self._lists.items), 1)
        self._work = self._holders.sizes * (10 + n_met)

    def _by_size(self, weighing: Weighing) -> Floats:
        weights = weighing(np.arange(self._longest + 1).clip(1))
        return np.ceil(weights / _GRAIN) * _GRAIN

    def triangles(self, n_ranks: int, weighing: Weighing, progress: Progress) -> Triangles:
        """Count and weigh every pair among the first `n_ranks`."""
        shape, weights = (n_ranks, n_ranks), self._by_size(weighing)
        found = Triangles(np.zeros(shape, np.int32), np.zeros(shape))
        threads.run(
            lambda a, b: _weigh_branches(self._lists, self._holders, weights, a, b, found),
            threads.spans(self._work[:n_ranks]),
            progress,
            "Weighing pairs",
        )
        return found

    def partners(self, ranks: Ints, most: int, weighing: Weighing, progress: Progress) -> Partners:
        """Return the `most` heaviest partners of each of `ranks`. Of equals the lower rank wins."""
        shape = len(ranks), most
        others, supports = np.zeros((2, *shape), np.int32)
        found = Partners(others, supports, np.zeros(shape, np.float32))
        n_ranks, weights = self._holders.n_lists, self._by_size(weighing)

        def piece(start: int, stop: int) -> None:
            room = np.zeros((n_ranks, 2)), np.empty(n_ranks + 1, np.int32), key_room(n_ranks)
            lines = Partners(*(field[start:stop] for field in found))
            _find_partners(self._lists, self._holders, weights, ranks[start:stop], room, lines)

        threads.run(piece, threads.spans(2 * self._work[ranks]), progress, "Finding partners")
        return found


@lean
def _weigh_branches(
    lists: Ragged, holders: Ragged, weights: Floats, start: int, stop: int, found: Triangles
) -> None:
    for rank in range(start, stop):
        supports, totals = found.supports[rank], found.weights[rank]
        for holder in list_at(holders, rank):
            others = list_at(lists, holder)
            weight = weights[len(others)]
            for other in others:
                if other > rank:
                    break
                supports[np.uint32(other)] += 1
                totals[np.uint32(other)] += weight


@lean
def _find_partners(
    lists: Ragged,
    holders: Ragged,
    weights: Floats,
    ranks: Ints,
    room: tuple[Floats, Ints, Ints],
    partners: Partners,
) -> None:
    totals, met, keys = room
    for line, rank in enumerate(ranks):
        n_met = 0
        for holder in list_at(holders, rank):
            others = list_at(lists, holder)
            weight = weights[len(others)]
            for at in range(len(others)):
                other = np.uint32(others[at])
                met[np.uint64(n_met)] = other
                n_met += int(totals[other, 0] == 0)
                totals[other, 0] += 1
                totals[other, 1] += weight
        own, totals[rank, 1] = totals[rank, 1], 0
        for at in range(n_met):
            keys[at] = key_of(totals[np.uint32(met[at]), 1], met[at])
        for place in range(pick_largest(keys, n_met, partners.ranks[line])):
            other = partners.ranks[line, place]
            partners.supports[line, place] = totals[other, 0]
            partners.confidences[line, place] = totals[other, 1] / (own + 1)
        for other in met[:n_met]:
            totals[np.uint32(other), 0] = totals[np.uint32(other), 1] = 0
