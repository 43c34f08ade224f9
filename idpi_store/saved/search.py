"""Runs the searches of one analysis, and turns what they find into the rows to store."""

from concurrent.futures import Future
from functools import cache, partial

import numpy as np

from idpi_store import arguments
from idpi_store.base import threads
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import PairCounts
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree
from idpi_store.mining.mfci.fcv_tree import FcvTree
from idpi_store.mining.mfci.growth import Growth, Start, probed_growth
from idpi_store.mining.mfci.pair_search import Pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.mining.ranking import ranked
from idpi_store.results.columns import ItemLists
from idpi_store.saved.calls import AUTO, budget_for, goal_for
from idpi_store.saved.counts import PairSupports
from idpi_store.statistics.corrections import ALPHA, pair_log_alpha
from idpi_store.statistics.measures import Measure, least_count
from idpi_store.storage import findings, tree_nodes
from idpi_store.storage.analyses import Settings, Stored, Target
from idpi_store.storage.findings import ItemsetRows, PairRows
from idpi_store.storage.tree_nodes import TreeRows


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
        usable[left_out := self.catalog.left_out(settings.without)] = False
        self._adjustment = cache(partial(adjustment, snapshot, dataset, None, left_out))
        min_support = least_count(settings.min_support, dataset.n)
        budget = arguments.budget(settings.max_itemsets)
        self.problem = Problem(
            dataset, measure, min_support, usable, settings.max_size, budget, snapshot.progress
        )

    def pairs(self, target: Target, settings: Settings) -> Pairs:
        """Return the correlated pairs, down to `target` if the budget of `settings` allows."""
        saved = self._current.saved.pairs
        is_own = saved and saved.settings.same_pairs(settings)
        if saved and is_own and target != AUTO and saved.threshold <= target:
            *counts, _, correlation = findings.load_pairs(self._db, self._current, target)
            self.problem.work.pairs_read += len(correlation)
            return Pairs(PairCounts(*counts), correlation, target)
        goal = goal_for(target, len(self.catalog.names))
        return self.counts.search(self.problem, goal, budget_for(target, settings))

    def growth(
        self, target: Target, settings: Settings, earlier: list[CountedTree], start: Start | None
    ) -> Growth:
        """Prepare the search for the tree, which reuses the counts of `earlier` ones."""
        problem, budget = self.problem, budget_for(target, settings)
        if target != AUTO:
            return Growth(problem, self.pairs(target, settings), budget, earlier, start)
        goal = goal_for(target, len(self.catalog.names))
        return probed_growth(problem, self.counts.search, goal, budget, earlier, start)

    def pair_rows(self, pairs: Pairs) -> PairRows:
        item, partner, support = pairs.counts
        swap = self.catalog.codes[item] > self.catalog.codes[partner]
        item_a, item_b = np.where(swap, partner, item), np.where(swap, item, partner)
        level = pair_log_alpha(ALPHA, len(self.catalog.names))
        beyond_size = np.zeros(len(support), np.int32)
        beyond_size[self._adjustment().holding(pairs.counts, level)[0]] = 1
        return PairRows(item_a, item_b, support, beyond_size, pairs.correlation)

    def itemset_rows(self, tree: FcvTree, pairs: PairRows) -> tuple[ItemLists, ItemsetRows]:
        """Return the tree's itemsets in result order, as names and as the rows to store."""
        codes, order = ranked(tree.itemsets.items, tree.itemsets.fcv, self.catalog.codes)
        _, support, correlation, fcv, *supersets = tree.itemsets
        within, beyond = (np.where(best > -np.inf, best, np.nan)[order] for best in supersets)
        names = self.catalog.lists(codes)
        weak = pairs.where(pairs.beyond_size == 0)
        holds = tree.kits.lacking(tree.itemsets.items, weak.item_a, weak.item_b).astype(np.int64)
        figures = (column[order] for column in (support, holds, correlation, fcv))
        return names, ItemsetRows._make([names.to_json(), *figures, within, beyond])

    def nodes(self, tree: FcvTree) -> Future[TreeRows]:
        """Start encoding the tree's nodes."""
        scores = [tree.kits.fcv, *tree.fcv], tree.itemsets.fcv
        items = self.problem.dataset.supports, tree.kits.representative
        return threads.start(partial(tree_nodes.encode_tree, tree.counted, *scores, *items))
