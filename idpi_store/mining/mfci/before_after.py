"""What an update did to some itemsets: their values before and after, and whether that is news."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, list_sums, matrix_lists, offsets_of
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.ragged import take
from idpi_store.index.dataset import Dataset
from idpi_store.mining.mfci.counted_tree import CountedTree, Lookup
from idpi_store.statistics.corrections import ALPHA, passes
from idpi_store.statistics.expectation import score_itemsets
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.measures import Measure

LONGEST = 18
"""An FCV needs every subset, so it is left out for more items than this, kits counting as two."""

_LEAST_RATIO = 2
_LEAST_MOVE = 0.1
_FEWEST_TESTS = 1000


class Step(NamedTuple):
    """One update. `after` reads the history, so it is asked only what saved counts do not tell."""

    after: Dataset
    added: Dataset
    removed: Dataset

    def both(self, after: Ints | int, count: Callable[[Dataset], Ints | int]) -> Ints:
        """Return a count before the update and, in a second line, after it."""
        return np.array([after - count(self.added) + count(self.removed), after], np.int64)

    @property
    def n(self) -> Ints:
        return self.both(self.after.n, lambda batch: batch.n)

    @property
    def supports(self) -> Ints:
        return self.both(self.after.supports, lambda batch: batch.supports)


class Values(NamedTuple):
    """A line for before and one for after. An FCV is NaN where an item does not occur."""

    support: Ints
    fcv: Floats


def before_and_after(
    step: Step, measure: Measure, itemsets: Ragged, trees: Sequence[CountedTree]
) -> Values:
    """Return the values of sorted itemsets. `trees` have supports that are right afterwards."""
    count = partial(_count, step, [Lookup(tree) for tree in trees])
    items, supports, n = _without_twins(step, itemsets, count), step.supports, step.n.tolist()
    values = Values(np.zeros((2, items.n_lists), np.int64), np.full((2, items.n_lists), np.nan))
    if len(at := np.flatnonzero(items.sizes > LONGEST)):
        long = take(items, at)
        values.support[:, at] = step.both(step.after.count(long), lambda batch: batch.count(long))
    # Going down, a level has the itemsets of its size and the subsets of those in the level above.
    levels, subsets = [], np.zeros((0, 0), np.int32)
    for size in range(min(int(items.sizes.max(initial=0)), LONGEST), 1, -1):
        own = np.flatnonzero(items.sizes == size)
        listed = np.vstack([subsets.reshape(-1, size), take(items, own).items.reshape(-1, size)])
        firsts, which = distinct_lists(matrix_lists(listed))
        levels.append((level := listed[firsts], own, *np.split(which, [len(which) - len(own)])))
        subsets = np.stack([np.delete(level, column, axis=1) for column in range(size)], axis=1)
    least: Floats | float = np.inf
    for level, own, of_larger, of_own in reversed(levels):
        support, fcv = count(level), np.full((2, len(level)), np.nan)
        for when in 0, 1:
            occur = np.flatnonzero(supports[when][level].all(axis=1))
            fcv[when, occur] = score_itemsets(
                measure, matrix_lists(level[occur]), support[when, occur], supports[when], n[when]
            )
        fcv = np.minimum(fcv, least)
        values.support[:, own], values.fcv[:, own] = support[:, of_own], fcv[:, of_own]
        least = fcv[:, of_larger.reshape(-1, level.shape[1] + 1)].min(axis=2)
    return values


def _count(step: Step, lookups: list[Lookup], itemsets: Ints) -> Ints:
    after = np.max([lookup.supports(itemsets) for lookup in lookups], axis=0)
    after[after < 0] = step.after.count(matrix_lists(itemsets[after < 0]))
    return step.both(after, lambda batch: batch.count(matrix_lists(itemsets)))


def _without_twins(step: Step, itemsets: Ragged, count: Callable[[Ints], Ints]) -> Ragged:
    """Keep two items of what is a kit both before and after. That leaves the FCVs as they are."""
    supports, owners = step.supports, np.repeat(np.arange(itemsets.n_lists), itemsets.sizes)
    order = np.lexsort((*supports[:, itemsets.items], owners))
    items, is_twin = itemsets.items[order], np.zeros(len(order), bool)
    alike = (np.diff(supports[:, items]) == 0).all(axis=0) & (np.diff(owners) == 0)
    at = np.flatnonzero(alike) + 1
    is_twin[at] = (
        count(np.stack([items[at - 1], items[at]], axis=1)) == supports[:, items[at]]
    ).all(0)
    kept = np.empty(len(order), bool)
    kept[order] = ~(is_twin & np.roll(is_twin, 1))
    return Ragged(offsets_of(list_sums(itemsets.offsets, kept)), itemsets.items[kept])


def is_notable(step: Step, itemsets: Ragged, values: Values, rose: Flags, n_maximal: int) -> Flags:
    """Flag the itemsets that `rose`, or else fell, because the data is really different.

    The transactions that came are compared with those before, and the ones that went with those
    after. The itemset's rate is taken among all of them, and among those with each of its items.
    """
    level, (before, after) = math.log(ALPHA / max(n_maximal, _FEWEST_TESTS)), values.fcv
    owners = np.concatenate([np.arange(len(rose)), np.repeat(np.arange(len(rose)), itemsets.sizes)])
    rose, differs = rose[owners], np.zeros(len(rose), bool)

    def bases(n: int, supports: Ints) -> Ints:
        return np.concatenate([np.full(len(differs), n), supports[itemsets.items]])

    for when, batch in enumerate([step.added, step.removed]):
        own = np.array([batch.count(itemsets)[owners], bases(batch.n, batch.supports)])
        rest = np.array([values.support[when, owners], bases(step.n[when], step.supports[when])])
        (more, among_more), (fewer, among_fewer) = np.where(
            rose == (when == 0), [own, rest], [rest, own]
        )
        at = np.flatnonzero(more * among_fewer >= _LEAST_RATIO * fewer * among_more)
        both, left, right, n = np.array([more, more + fewer, among_more, among_more + among_fewer])[
            :, at
        ]
        log_p = log_tails(both, left, right, n, level)
        differs[owners[at[passes(log_p, level)]]] = True
    differs[np.abs(after - before) < _LEAST_MOVE * np.abs([before, after]).max(axis=0)] = False
    return differs
