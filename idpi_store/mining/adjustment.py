"""Puts pairs, itemsets and rules to the adjusted test, counting them in each stratum."""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, matrix_lists, ragged_of
from idpi_store.base.ragged import take, unions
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
from idpi_store.statistics.size_model import SizeModel, fit_size_model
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
        boths = [pairs.support]
        if self.strata:
            listed = matrix_lists(np.stack(pairs[:2], axis=1))
            boths = [stratum.count(listed) for stratum in self.strata]
        tables = [
            PairStratum(
                both, each.supports[pairs.item], each.supports[pairs.partner], each.n, model
            )
            for both, each, model in zip(boths, self._parts, self.models, strict=True)
        ]
        return adjust_pairs(tables, lower=lower)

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
        by_stratum = self._subset_supports(tree.queries) if self.strata else [tree.supports]
        odds = split_odds_ratios(by_stratum, verdicts.weakest)
        if not self.models:
            return adjusted, odds
        if len(pairs := (sizes == 2).nonzero()[0]):
            at = tree.supports.offsets[pairs]
            tables = [
                PairStratum(items[at + 3], items[at + 1], items[at + 2], each.n, model)
                for (_, items), each, model in zip(
                    by_stratum, self._parts, self.models, strict=True
                )
            ]
            adjusted.expected[pairs], adjusted.log_p[pairs] = adjust_pairs(tables)
        if len(at := ((sizes > 2) & passes(verdicts.log_p, log_alphas[sizes])).nonzero()[0]):
            strata = list(map(Stratum, [take(each, at) for each in by_stratum], self.models))
            adjusted.expected[at], adjusted.log_p[at] = adjust_itemsets(strata)
        return adjusted, odds

    def rules(self, antecedents: Ints, consequents: Ints, support: Ints) -> Adjusted:
        """Test rules that have a line of `antecedents` and one consequent each."""
        size = antecedents.shape[1]
        if size == 1 or not self.models or len(support) == 0:
            return self.pairs(PairCounts(antecedents[:, 0], consequents, support))
        itemsets = matrix_lists(np.column_stack([antecedents, consequents]))
        strata = list(map(Stratum, self._subset_supports(itemsets), self.models))
        return adjust_rules(strata, np.full(len(support), 1 << size))

    def odds_ratios(self, first: Ragged, second: Ragged, supports: list[Ints]) -> OddsRatios:
        """Return those of two sides, whose `supports` in all are together and then of each."""
        if not self.strata:
            both, left, right = supports
            return odds_ratios([(both, left, right, self.dataset.n)])
        whole = unions(first, second, self.dataset.n_items)
        return odds_ratios(
            (each.count(whole), each.count(first), each.count(second), each.n)
            for each in self.strata
        )

    @property
    def _parts(self) -> list[Dataset]:
        return self.strata or [self.dataset]

    def _subset_supports(self, itemsets: Ragged) -> list[Ragged]:
        return [each.count_subsets(itemsets).supports for each in self._parts]


def stratified(
    keys: tuple[str, ...], dataset: Dataset, baskets: Ragged, members: Ragged
) -> Adjustment:
    """Divide the `baskets` of `dataset` into strata, each a list of positions in `members`."""
    strata, models = [], []
    for own in (take(baskets, members.at(stratum)) for stratum in range(members.n_lists)):
        strata.append(Dataset.build(own, dataset.n_items))
        sizes = np.bincount(own.sizes)
        models.append(fit_size_model(strata[-1].supports, sizes) if "size" in keys else None)
    return Adjustment(keys, dataset, strata, models)


def _untested(count: int) -> Adjusted:
    return Adjusted(np.full(count, np.nan), np.full(count, np.nan))
