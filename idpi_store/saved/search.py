"""Runs the searches of one analysis, and turns what they find into the rows to store."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import numpy as np

from idpi_store import arguments
from idpi_store.base import threads
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import PairCounts
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree
from idpi_store.mining.mfci.fcv_tree import FcvTree
from idpi_store.mining.mfci.growth import Growth
from idpi_store.mining.mfci.ladder import round_up
from idpi_store.mining.mfci.pair_search import Pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.queries.ranking import ranked
from idpi_store.results.columns import ItemLists
from idpi_store.saved.calls import AUTO, budget_for
from idpi_store.saved.counts import PairSupports
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import Measure
from idpi_store.storage import findings, tree_nodes
from idpi_store.storage.analyses import Settings, Stored, Target
from idpi_store.storage.findings import ItemsetRows, PairRows
from idpi_store.storage.tree_nodes import TreeRows

_LARGE = 5_000_000
_PROBED_ITEMS = 500


def load_counted_tree(snapshot: Snapshot, stored: Stored) -> CountedTree:
    if "tree" not in stored.headers:
        return []
    levels = tree_nodes.load_levels(snapshot.db, stored.headers["tree"].id, len(snapshot.supports))
    return list(map(CountedLevel._make, levels))


class Search:
    """One measure and one set of settings, on one state of the data.

    `current` holds analyses whose pairs are right for that state, and so need no search.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        dataset: Dataset,
        counts: PairSupports,
        measure: Measure,
        settings: Settings,
        current: Stored | None = None,
    ) -> None:
        self._db, self.catalog, self.counts = snapshot.db, snapshot.catalog, counts
        self._current = current or Stored()
        usable = dataset.supports > 0
        usable[self.catalog.ids_of(settings.without)] = False
        min_support = arguments.least_count(settings.min_support, dataset.n)
        budget = arguments.budget(settings.max_itemsets)
        self.problem = Problem(
            dataset, measure, min_support, usable, settings.max_size, budget, snapshot.progress
        )

    def goal(self, target: Target) -> float:
        """Return the lowest threshold that `target` allows."""
        return round_up(chance_level(len(self.catalog.names))) if target == AUTO else target

    def pairs(self, target: Target, settings: Settings) -> Pairs:
        """Return the correlated pairs, down to `target` if the budget of `settings` allows."""
        saved = self._current.saved.pairs
        if (
            saved
            and target != AUTO
            and saved.threshold <= target
            and saved.settings.same_pairs(settings)
        ):
            *counts, correlation = findings.load_pairs(self._db, self._current, target)
            self.problem.work.pairs_read += len(correlation)
            return Pairs(PairCounts(*counts), correlation, target)
        return self.counts.search(self.problem, self.goal(target), budget_for(target, settings))

    def growth(
        self, target: Target, settings: Settings, earlier: list[CountedTree], start: float | None
    ) -> Growth:
        """Prepare the search for the tree, which reuses the counts of `earlier` ones."""
        problem, budget = self.problem, budget_for(target, settings)
        supports = problem.dataset.supports
        if target != AUTO or supports.sum() <= _LARGE or len(supports) <= 2 * _PROBED_ITEMS:
            return Growth(problem, self.pairs(target, settings), budget, earlier, start)
        # What does not fit for the commonest items cannot fit for all. Their few branches often
        # raise the threshold so far that most others need no counting.
        common = supports > np.partition(supports, -_PROBED_ITEMS)[-_PROBED_ITEMS]
        narrowed = replace(problem, usable=problem.usable & common)
        pairs = self.counts.search(narrowed, self.goal(target), budget)
        probe = Growth(narrowed, pairs, budget, earlier, start)
        pairs = self.counts.search(problem, probe.deepest().threshold, budget)
        return Growth(problem, pairs, budget, probe.counted, start)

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

    def nodes(self, tree: FcvTree) -> Future[TreeRows]:
        """Start encoding the tree's nodes."""
        scores = [tree.kits.fcv, *tree.fcv], tree.itemsets.fcv
        items = self.problem.dataset.supports, tree.kits.representative
        return threads.start(partial(tree_nodes.encode_tree, tree.counted, *scores, *items))
