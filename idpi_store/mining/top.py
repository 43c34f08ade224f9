"""The top k productive itemsets, by level-wise branch and bound.

It finds what OPUS Miner does (Webb and Vreeken 2014). Every superset of an itemset X can be
split into X's commonest item and a rest that is at least as common as the superset, which
bounds its leverage, its lift and its p-value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, joined, matrix_lists, ragged_of
from idpi_store.base.jit import lean
from idpi_store.base.ragged import rows_at
from idpi_store.errors import BudgetError
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import join_pairs
from idpi_store.mining.apriori import pair_level, with_items
from idpi_store.mining.checking import check_queries
from idpi_store.mining.levelwise import Nodes, counted_candidates, levelwise, supports_without_each
from idpi_store.mining.limits import Limits
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.fisher import (
    least_chi_square,
    least_significant_support,
    may_pass,
    passing,
)
from idpi_store.statistics.verdicts import leverage, lift

VALUES = {"leverage": leverage, "lift": lift}


class Best(NamedTuple):
    """At least the best k itemsets, in no order: all that tie with the last are there too."""

    items: Ragged
    value: Floats


def search_top(dataset: Dataset, k: int, by: str, log_alphas: Floats, limits: Limits) -> Best:
    """Return the best itemsets that pass the critical value for their size in `log_alphas`."""
    return _Search(dataset, k, by, log_alphas, limits).run()


class _Search:
    """Nodes hold the items added to the required ones, and are counted where those occur."""

    def __init__(
        self, dataset: Dataset, k: int, by: str, log_alphas: Floats, limits: Limits
    ) -> None:
        self._dataset, self._k, self._by = dataset, k, by
        self._log_alphas, self._limits = log_alphas, limits
        self._within = dataset.within(limits.required)
        self._supports, self._n = dataset.supports, dataset.n
        self._best = Best(ragged_of([]), np.zeros(0))
        self._to_beat = -np.inf
        self._significant: dict[int, Ints] = {}

    def run(self) -> Best:
        limits, within = self._limits, self._within
        n_required, nothing = len(limits.required), np.zeros((1, 0), np.int32)
        if within.n < limits.min_support or n_required > limits.max_size:
            return self._best
        if not self._consider(nothing, np.array([within.n]), nothing)[0]:
            return self._best
        singles = np.flatnonzero(limits.usable & (within.supports >= limits.min_support))
        singles = singles[::-1].astype(np.int32)
        dropped = np.full((len(singles), 1), within.n)
        singles = singles[self._consider(singles[:, None], within.supports[singles], dropped)]
        for _ in levelwise(self._pairs(singles), self._extend, limits):
            pass
        return self._best

    def _pairs(self, singles: Ints) -> Nodes:
        within, size = self._within, len(self._limits.required) + 2
        alive = np.zeros(len(self._supports), bool)
        alive[singles] = True
        # Common items have the best leverage and rare ones the best lift. Taking those first,
        # in growing stages, lets the value to beat rule most other branches out.
        order = within.order[alive[within.order]][:: 1 if self._by == "leverage" else -1]
        kept, start = [], 0
        while start < len(order):
            stop, least = 4 * start + 64, self._least_supports(size)
            for branches in within.count_pairs(order[start:stop]).blocks(least.take):
                pairs = branches.pairs
                pairs = pairs.where(alive[pairs.partner] & (pairs.support >= least[pairs.partner]))
                items = np.stack([pairs.item, pairs.partner], axis=1)
                dropped = within.supports[items[:, ::-1]]
                kept.append(pairs.where(self._consider(items, pairs.support, dropped)))
                self._limits.afford(sum(len(each.item) for each in kept), size)
                self._limits.progress.tick("Searching pairs", start, len(order))
            start = stop
        pairs = join_pairs(kept)
        level, places = pair_level(pairs.item, pairs.partner, singles)
        return Nodes(level, (pairs.support[places],))

    def _extend(self, above: Nodes) -> Iterator[Nodes]:
        # The value to beat has risen since the first of these nodes were let in.
        items = with_items(self._limits.required, above.level.items)
        level, (support,) = rows_at(above, self._promising(items, above.values[0]))
        if len(support) == 0:
            return
        size, n_alive = items.shape[1] + 1, 0
        if size >= len(self._log_alphas):
            raise BudgetError("The search reached the longest itemsets that can be tested.")
        for block, counts in counted_candidates(self._within, level, self._limits):
            alive = self._consider(block.items, counts, support[block.subsets])
            # No node of the largest size is kept.
            self._limits.afford(n_alive := n_alive + int(alive.sum()), size)
            yield rows_at(Nodes(block, (counts,)), alive)

    def _least_supports(self, size: int) -> Ints:
        """Return for each item the least support of a winner with it and `size` or more items."""
        if size not in self._significant:
            log_alpha = self._log_alphas[min(size, len(self._log_alphas) - 1)]
            least = least_significant_support(self._supports, self._n, log_alpha)
            self._significant[size] = np.maximum(least, self._limits.min_support)
        least, n, to_beat = self._significant[size], self._n, self._to_beat * (1 - 1e-9)
        if self._by == "lift":
            return np.where(n < to_beat * np.maximum(self._supports, 1), n + 1, least)
        needed = max(to_beat, 0) * n * n / np.maximum(n - self._supports, 0.5)
        return np.maximum(least, np.ceil(np.minimum(needed, n + 1)).astype(np.int64))

    def _promising(self, items: Ints, support: Ints) -> Flags:
        """Flag the itemsets that may have a winner among their supersets."""
        alive = np.full(len(items), items.shape[1] < self._limits.max_size)
        least = self._least_supports(items.shape[1] + 1)
        for column in items.T:
            alive &= support >= least[column]
        return alive

    def _consider(self, added: Ints, support: Ints, dropped: Ints) -> Flags:
        """Let the best of these itemsets in, and flag those whose supersets are worth a look.

        `dropped` has the support of each without each of its `added` items.
        """
        limits = self._limits
        items = with_items(limits.required, added)
        if len(limits.required):
            others = supports_without_each(
                self._dataset, items, len(limits.required), limits.progress
            )
            dropped = np.concatenate([others, dropped], axis=1)
        size, supports, n = items.shape[1], self._supports, self._n
        chi_square = least_chi_square(n, float(self._log_alphas[size]))
        likeliest, alive = np.empty(len(items), np.int32), np.empty(len(items), bool)
        counts = items, support.astype(np.int32, copy=False), dropped.astype(np.int32, copy=False)
        threads.run(
            lambda a, b: _screen(counts, supports, n, chi_square, (a, b), likeliest, alive),
            threads.even_spans(len(items), 5 * size),
        )
        at = np.flatnonzero(likeliest >= 0)
        at = at[limits.admits(items[at]) & (support[at] >= limits.min_support)]
        if size > 1:
            split = at, likeliest[at]
            self._admit(items[at], support[at], supports[items[split]], dropped[split])
        return alive & self._promising(items, support)

    def _admit(self, items: Ints, support: Ints, alone: Ints, rest: Ints) -> None:
        """Test in full, best first, the itemsets that this split of one item does not rule out."""
        log_alpha = float(self._log_alphas[items.shape[1]])
        bound = VALUES[self._by](support, alone * rest, self._n)
        waiting = np.flatnonzero(bound >= self._to_beat)
        waiting = waiting[np.argsort(-bound[waiting])]
        step = max(self._k, 256)
        while len(waiting):
            at, waiting, step = waiting[:step], waiting[step:], 2 * step
            at = at[passing(support[at], alone[at], rest[at], self._n, log_alpha)]
            verdicts = check_queries(self._dataset, matrix_lists(items[at]), self._limits.progress)
            value = VALUES[self._by](verdicts.support, verdicts.largest_product, self._n)
            won = passes(verdicts.log_p, log_alpha) & verdicts.subsets_non_redundant
            self._keep(Best(matrix_lists(items[at[won]]), value[won]))
            waiting = waiting[bound[waiting] >= self._to_beat]

    def _keep(self, new: Best) -> None:
        best = joined([self._best, new])
        if len(best.value) >= self._k:
            self._to_beat = np.partition(best.value, -self._k)[-self._k]
        self._best = rows_at(best, best.value >= self._to_beat)
        self._limits.afford(len(self._best.value))


@lean
def _screen(
    counts: tuple[Ints, Ints, Ints],
    supports: Ints,
    n: int,
    chi_square: float,
    span: tuple[int, int],
    likeliest: Ints,
    non_redundant: Flags,
) -> None:
    """Find the item whose split explains each itemset best, or -1 if that split must fail."""
    items, support, dropped = counts
    for i in range(*span):
        best, largest, fewest = 0, -1, n + 1
        for j in range(items.shape[1]):
            product = supports[np.uint32(items[i, j])] * dropped[i, j]
            best, largest = (j, product) if product > largest else (best, largest)
            fewest = min(fewest, dropped[i, j])
        non_redundant[i] = fewest > support[i]
        is_near = largest >= 0 and may_pass(
            support[i], supports[items[i, best]], dropped[i, best], n, chi_square
        )
        likeliest[i] = best if is_near else -1
