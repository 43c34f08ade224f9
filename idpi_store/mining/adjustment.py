"""Puts pairs, itemsets and rules to the adjusted test, counting them in each stratum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, matrix_lists, ragged_of
from idpi_store.base.ragged import split_by_mask, take, unions
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import PairCounts
from idpi_store.index.query_tree import QueryTree
from idpi_store.statistics.adjusted import (
    Adjusted,
    PairStratum,
    Stratum,
    adjust_itemsets,
    adjust_pairs,
    adjust_rules,
)
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.fisher import log_lower_tails, log_tails
from idpi_store.statistics.odds_ratios import OddsRatios, odds_ratios, split_odds_ratios
from idpi_store.statistics.size_model import SizeModel
from idpi_store.statistics.verdicts import Verdicts


class Adjustment(NamedTuple):
    """What the adjusted test allows for. A figure that was not computed is NaN."""

    keys: tuple[str, ...]
    dataset: Dataset
    strata: list[Dataset]
    """The parts into which keys divide the dataset, or none."""
    models: list[SizeModel | None]
    """One for each stratum or for the whole, None where size is no key. With none, no test."""

    def pairs(self, pairs: PairCounts, *, lower: bool = False) -> Adjusted:
        """Test whether pairs meet too often or, with `lower`, too seldom."""
        if not self.models:
            return _untested(len(pairs.item))
        return adjust_pairs(pairs.support, self.pair_strata(*pairs[:2]), lower=lower)

    def pair_strata(self, first: Ints, second: Ints) -> Iterator[PairStratum]:
        """Yield the supports of items in each stratum."""
        for each, model in zip(self._parts, self.models or [None], strict=True):
            left, right = (each.supports_of(items) for items in (first, second))
            yield PairStratum(left, right, each.n, model)

    def holding(
        self, pairs: PairCounts, log_alpha: float, *, lower: bool = False
    ) -> tuple[Ints, Floats, Adjusted]:
        """Return the positions of the pairs that pass both tests, with what each test gave."""
        supports, tails = self.dataset.supports, log_lower_tails if lower else log_tails
        log_p = tails(
            pairs.support, supports[pairs.item], supports[pairs.partner], self.dataset.n, log_alpha
        )
        at = np.flatnonzero(passes(log_p, log_alpha))
        adjusted = self.pairs(pairs.where(at), lower=lower)
        held = self.passes(adjusted.log_p, log_alpha)
        return at[held], log_p[at[held]], adjusted.where(held)

    def lower_tails(self, first: Ints, second: Ints) -> tuple[float, float]:
        """Test whether two itemsets meet too seldom, by Fisher's test and, if a pair, adjusted."""
        whole = np.concatenate([first, second])
        sides = ragged_of([side.tolist() for side in (whole, first, second)])
        both, left, right = self.dataset.count(sides)[:, None]
        plain = log_lower_tails(both, left, right, self.dataset.n)[0]
        if len(whole) != 2:
            return plain, np.nan
        return plain, self.pairs(PairCounts(first, second, both), lower=True).log_p[0]

    def passes(self, log_p: Floats, log_alpha: Floats | float) -> Flags:
        """Flag what the adjusted test lets stand, which is everything if it is turned off."""
        return passes(log_p, log_alpha) | (not self.models)

    def itemsets(
        self, tree: QueryTree, verdicts: Verdicts, log_alphas: Floats
    ) -> tuple[Adjusted, OddsRatios]:
        """Test all pairs, and the longer itemsets that are productive at their size's level."""
        sizes, adjusted = tree.queries.sizes, _untested(tree.queries.n_lists)
        if self.models and len(at := np.flatnonzero(sizes == 2)):
            starts, items = tree.queries.offsets[at], tree.queries.items
            counts = PairCounts(items[starts], items[starts + 1], verdicts.support[at])
            adjusted.expected[at], adjusted.log_p[at] = self.pairs(counts)
        if self.models and len(
            at := np.flatnonzero((sizes > 2) & passes(verdicts.log_p, log_alphas[sizes]))
        ):
            strata = [Stratum(take(tree.supports, at), self.models[0])]
            counted = self._counted(take(tree.queries, at)) if self.strata else strata
            adjusted.expected[at], adjusted.log_p[at] = adjust_itemsets(counted)
        if not self.strata:
            return adjusted, split_odds_ratios(tree.supports, verdicts.weakest)
        return adjusted, self.odds_ratios(*split_by_mask(tree.queries, verdicts.weakest), [])

    def rules(self, antecedents: Ints, consequents: Ints, support: Ints) -> Adjusted:
        """Test rules that have a line of `antecedents` and one consequent each."""
        size = antecedents.shape[1]
        if size == 1 or not self.models or len(support) == 0:
            return self.pairs(PairCounts(antecedents[:, 0], consequents, support))
        itemsets = matrix_lists(np.column_stack([antecedents, consequents]))
        return adjust_rules(self._counted(itemsets), np.full(len(support), 1 << size))

    def odds_ratios(self, first: Ragged, second: Ragged, supports: list[Ints]) -> OddsRatios:
        """Return those of two sides, whose `supports` in all are together and then of each."""
        if not self.strata:
            both, left, right = supports
            return odds_ratios([(both, left, right, self.dataset.n)])
        n_ids = int(max(first.items.max(initial=0), second.items.max(initial=0))) + 1
        whole = unions(first, second, n_ids)
        return odds_ratios(
            (each.count(whole), each.count(first), each.count(second), each.n)
            for each in self.strata
        )

    @property
    def _parts(self) -> list[Dataset]:
        return self.strata or [self.dataset]

    def _counted(self, itemsets: Ragged) -> Iterator[Stratum]:
        for each, model in zip(self._parts, self.models, strict=True):
            yield Stratum(each.count_subsets(itemsets).supports, model)


def _untested(count: int) -> Adjusted:
    return Adjusted(*np.full((2, count), np.nan))
