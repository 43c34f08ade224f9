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
from idpi_store.mining.mfci.pair_search import SearchPairs
from idpi_store.mining.mfci.problem import Problem, Work
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.corrections import layered_log_alphas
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

    @property
    def lift(self) -> Floats:
        return self.support / self.expected_support


def find_groups(
    dataset: Dataset,
    search: SearchPairs,
    adjust: AdjustPairs | None,
    *,
    usable: Flags,
    places: Ints,
    earlier: Sequence[CountedTree] = (),
    alpha: float = 0.05,
    progress: Progress | None = None,
) -> Groups:
    """Return the groups of the `usable` items. With no `adjust`, the paper's test decides alone.

    `places` has each item's place in name order, which settles draws. `earlier` has supports
    that are right for `dataset` and spare counting, such as the `counted` of another call.
    """
    occurs, progress = dataset.supports > 0, progress or Progress()
    level = -float(layered_log_alphas(alpha, int(occurs.sum()), 2)[2]) / math.log(10)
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
        if not (dense := _distorting(problem, ties, found)):
            break
        settled += dense
        aside[np.concatenate([family.members for family in dense])] = True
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


def _distorting(problem: Problem, ties: Ties, found: list[Family]) -> list[Family]:
    """Return the dense families, if they are heavy enough to hide others.

    The members of a dense family bring more of each other into a transaction than the mean one
    holds in all. The size model takes those large transactions for ones where anything may meet.
    """
    supports = problem.dataset.supports
    n_entries = int(supports[problem.usable].sum())
    mean_size = n_entries / max(problem.dataset.n, 1)
    dense, total = [], 0
    for family in found:
        if len(members := family.members) > mean_size:
            meetings = ties.meetings(members)
            if meetings >= mean_size * supports[members].sum():
                dense.append(family)
                total += meetings
    return dense if total >= _DISTORTING * mean_size * n_entries else []
