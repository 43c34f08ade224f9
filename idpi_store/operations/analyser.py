"""Runs the searches of one analysis on a snapshot, and turns what they find into rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from idpi_store.base.arrays import Ints, padded
from idpi_store.index.index import Index
from idpi_store.index.pair_counts import PairCounts
from idpi_store.mining.counted_tree import CountedLevel, CountedTree
from idpi_store.mining.fcv_tree import FcvTree
from idpi_store.mining.growth import Growth
from idpi_store.mining.known_pairs import KnownPairs, no_known_pairs
from idpi_store.mining.ladder import round_up
from idpi_store.mining.pair_search import Pairs, search_pairs
from idpi_store.mining.problem import Problem
from idpi_store.operations import options
from idpi_store.operations.ranking import ranked
from idpi_store.operations.request import AUTO
from idpi_store.operations.session import Snapshot
from idpi_store.results.columns import ItemLists
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import Measure
from idpi_store.storage import analyses, packed
from idpi_store.storage.analyses import ItemsetRows, PairRows, Settings
from idpi_store.storage.database import Database

AUTO_BUDGET = 100_000
"""The itemsets that an automatic threshold may spend: enough to explore, and done in seconds."""
_LARGE = 5_000_000
_PROBED_ITEMS = 500


def load_known_pairs(db: Database) -> KnownPairs | None:
    arrays = packed.load_counted_pairs(db)
    return None if arrays is None else KnownPairs(PairCounts(*arrays[:3]), arrays[3])


def save_known_pairs(db: Database, known: KnownPairs) -> None:
    packed.save_counted_pairs(db, known.pairs, known.floors)


def load_counted_tree(db: Database, analysis: int) -> CountedTree:
    return [CountedLevel(*level) for level in packed.load_levels(db, analysis)]


class Analyser:
    """One measure and one set of settings, on one state of the data."""

    def __init__(
        self,
        snapshot: Snapshot,
        measure: Measure,
        settings: Settings,
        budget: int,
        index: Callable[[Ints, Ints], Index] | None = None,
    ) -> None:
        self._db, self.catalog = snapshot.db, snapshot.catalog
        usable = snapshot.supports > 0
        usable[self.catalog.ids_of(settings.without)] = False
        self.problem = Problem(
            snapshot.supports,
            snapshot.n,
            index or (lambda *_: snapshot.index),
            measure,
            options.least_count(settings.min_support, snapshot.n),
            usable,
            settings.max_size,
            budget,
            snapshot.progress,
        )
        self.counted_new_pairs = False

    @cached_property
    def known(self) -> KnownPairs:
        supports = self.problem.supports
        known = load_known_pairs(self._db) or no_known_pairs(supports)
        return known._replace(floors=padded(known.floors, len(supports), 1))

    def goal(self, asked: float | str) -> float:
        """Return the lowest threshold that `asked` allows."""
        return round_up(chance_level(len(self.catalog.names))) if asked == AUTO else float(asked)

    def _budget(self, asked: float | str) -> int:
        return min(self.problem.budget, AUTO_BUDGET) if asked == AUTO else self.problem.budget

    def pairs(self, asked: float | str) -> Pairs:
        """Return the correlated pairs, down to `asked` if the budget allows."""
        return self._pairs(self.problem, asked, self.goal(asked))

    def _pairs(self, problem: Problem, asked: float | str, threshold: float) -> Pairs:
        before = self.known
        pairs, self.known = search_pairs(problem, threshold, before, self._budget(asked))
        self.counted_new_pairs |= self.known is not before
        return pairs

    def saved_pairs(self, analysis: int, threshold: float) -> Pairs:
        item_a, item_b, support, correlation = analyses.load_pairs(self._db, analysis, threshold)
        self.problem.work.pairs_read += len(support)
        return Pairs(PairCounts(item_a, item_b, support), correlation, threshold)

    def growth(
        self,
        asked: float | str,
        counted: CountedTree,
        start: float | None,
        pairs: Pairs | None = None,
    ) -> Growth:
        """Prepare the search for the tree, from saved `pairs` or new ones."""
        problem, threshold, earlier = self.problem, self.goal(asked), [counted]
        budget, supports = self._budget(asked), problem.supports
        if asked == AUTO and supports.sum() > _LARGE and len(supports) > 2 * _PROBED_ITEMS:
            # What does not fit for the commonest items cannot fit for all. Their few rows often
            # raise the threshold so far that most other rows need no counting.
            common = supports > np.partition(supports, -_PROBED_ITEMS)[-_PROBED_ITEMS]
            part = replace(problem, usable=problem.usable & common)
            probe = Growth(part, self._pairs(part, asked, threshold), budget, earlier, start)
            threshold = probe.deepest().threshold
            earlier = probe.counted
        pairs = pairs or self._pairs(problem, asked, threshold)
        return Growth(problem, pairs, budget, earlier, start)

    def pair_rows(self, pairs: Pairs) -> PairRows:
        item, partner, support = pairs.counts
        swap = self.catalog.codes[item] > self.catalog.codes[partner]
        item_a, item_b = np.where(swap, partner, item), np.where(swap, item, partner)
        return PairRows(item_a, item_b, support, pairs.correlation)

    def itemset_rows(self, tree: FcvTree) -> tuple[ItemLists, ItemsetRows]:
        """Return the tree's itemsets in result order, as names and as the rows to store."""
        codes, order = ranked(self.catalog, tree.itemsets.items, tree.itemsets.fcv)
        _, support, correlation, fcv, *supersets = tree.itemsets
        within, beyond = (np.where(best > -np.inf, best, np.nan)[order] for best in supersets)
        names = self.catalog.lists(codes)
        return names, ItemsetRows(
            names.to_json(), support[order], correlation[order], fcv[order], within, beyond
        )
