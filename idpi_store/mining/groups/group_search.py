"""Finds the families, sets dense ones aside to find those that they hid, and ranks them all."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, ragged_of
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.index.known_pairs import MOST_KNOWN_PAIRS
from idpi_store.index.pair_counts import PairCounts
from idpi_store.mining.groups.cores import Cores
from idpi_store.mining.groups.families import Family, families
from idpi_store.mining.groups.ties import Ties
from idpi_store.mining.mfci.counted_tree import CountedTree
from idpi_store.mining.mfci.pair_search import Pairs, SearchPairs
from idpi_store.mining.mfci.problem import Problem, Work
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.corrections import ALPHA, pair_log_alpha
from idpi_store.statistics.measures import LIKELIHOOD_RATIO

AdjustPairs: TypeAlias = Callable[[PairCounts, Ints], Adjusted]
"""The adjusted test of pairs, given items that are not to count towards a transaction's size."""

MOST_PAIRS = 600_000
"""Beyond this the threshold rises, which keeps the cost near that of an automatic `mine`."""

_DISTORTING = 1 / 10
"""Dense families are set aside once they hold this share of the meetings that transactions of the
mean size would."""


class Groups(NamedTuple):
    """The groups, heaviest first. No item is in two."""

    items: Ragged
    """The cores, each in name order."""
    related: Ragged
    """Most strongly tied first."""
    support: Ints
    expected_support: Floats
    weight: Floats
    """The sum, over all members but one, of the mean weight of their ties to the core."""
    level: float
    """-log10 of the corrected level at which every tie passes both tests."""
    threshold: float
    """The least likelihood ratio searched. It is `level`, unless too many pairs reach that."""
    aside: Ints
    """The members of dense families. The other groups were found as if these were not there."""
    counted: list[CountedTree]
    """A tree for each search: one, and one more each time that families were set aside."""
    work: Work


def find_groups(
    dataset: Dataset,
    search: SearchPairs,
    adjust: AdjustPairs | None,
    *,
    usable: Flags,
    places: Ints,
    earlier: Sequence[CountedTree] = (),
    alpha: float = ALPHA,
    progress: Progress | None = None,
) -> Groups:
    """Return the groups of the `usable` items. With no `adjust`, the paper's test decides alone.

    `places` has each item's place in name order, which settles draws. `earlier` has supports
    that are right for `dataset` and spare counting, such as the `counted` of another call.
    """
    occurs, progress = dataset.supports > 0, progress or Progress()
    level = -pair_log_alpha(alpha, int(occurs.sum())) / math.log(10)
    problem = Problem(
        dataset, LIKELIHOOD_RATIO, 1, usable & occurs, None, MOST_KNOWN_PAIRS, progress
    )
    aside = np.zeros(dataset.n_items, bool)
    settled: list[Family] = []
    counted: list[CountedTree] = []
    while True:
        pairs = search(problem, level, MOST_PAIRS)
        adjusted = adjust(pairs.counts, np.flatnonzero(aside)) if adjust else None
        ties = Ties(problem, pairs, level, adjusted)
        cores = Cores(problem, ties, places, [*earlier, *counted])
        counted.append(cores.counted)
        found = list(families(ties, cores, places))
        dense = _dense(problem, ties, found)
        members = [family.members for family in dense] or [_explained_away(problem, pairs, ties)]
        if not any(map(len, members)):
            break
        settled += dense
        aside[np.concatenate(members)] = True
        problem = replace(problem, usable=problem.usable & ~aside)
    found = sorted(settled + found, key=lambda each: (-each.weight, places[each.items[0]]))
    return Groups(
        ragged_of([each.items for each in found]),
        ragged_of([each.related for each in found]),
        np.array([each.support for each in found], np.int64),
        np.array([each.expected_support for each in found]),
        np.array([each.weight for each in found]),
        level,
        pairs.threshold,
        np.flatnonzero(aside),
        counted,
        problem.work,
    )


def _dense(problem: Problem, ties: Ties, found: list[Family]) -> list[Family]:
    """Return the dense families, if they are heavy enough to hide others.

    The members of a dense family bring more of each other into a transaction than the mean one
    holds in all. The size model takes those large transactions for ones where anything may meet.
    """
    supports, (mean_size, distorting) = problem.dataset.supports, _scale(problem)
    dense, total = [], 0
    for family in found:
        if len(members := family.members) > mean_size:
            meetings = ties.meetings(members)
            if meetings >= mean_size * supports[members].sum():
                dense.append(family)
                total += meetings
    return dense if total >= distorting else []


def _explained_away(problem: Problem, pairs: Pairs, ties: Ties) -> Ints:
    """Return the items of families so dense that the sizes which they cause leave them no tie."""
    supports, (mean_size, distorting) = problem.dataset.supports, _scale(problem)
    close = pairs.counts.where(2 * pairs.counts.support >= supports.take(pairs.counts.partner))
    meetings = np.bincount(np.concatenate(close[:2]), np.tile(close.support, 2), len(supports))
    is_untied = ties.strongest[ties.kits.representative] == 0
    items = np.flatnonzero((meetings > mean_size * supports) & is_untied)
    return items if meetings[items].sum() >= distorting else items[:0]


def _scale(problem: Problem) -> tuple[float, float]:
    """Return the mean size of a transaction, and how many meetings distort the size model."""
    n_entries = int(problem.dataset.supports[problem.usable].sum())
    mean_size = n_entries / max(problem.dataset.n, 1)
    return mean_size, _DISTORTING * mean_size * n_entries
