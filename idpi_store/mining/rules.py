"""Association rules: the significant ones by a level-wise search, or the classic full list."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, join_lists, matrix_lists, ragged_of
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.ragged import split_by_mask, take
from idpi_store.index.index import Index
from idpi_store.mining.apriori import Level, join_levels, with_items
from idpi_store.mining.checking import query_trees
from idpi_store.mining.frequent import frequent_pairs, search_frequent
from idpi_store.mining.limits import (
    Limits,
    counted_candidates,
    having_completed,
    supports_without_each,
    unless_over_budget,
)
from idpi_store.statistics.corrections import layered_log_alphas, passes
from idpi_store.statistics.fisher import least_significant_support, log_binomials, log_tails


class Rules(NamedTuple):
    antecedent: Ragged
    consequent: Ragged
    support: Ints
    antecedent_support: Ints
    consequent_support: Ints


class Targets(NamedTuple):
    """What a rule must have, besides the required items of its `Limits` on either side."""

    antecedent: Ints
    consequent: Ints
    min_confidence: float


def _join(parts: list[Rules]) -> Rules:
    parts.append(Rules(ragged_of([]), ragged_of([]), *np.zeros((3, 0), np.int64)))
    antecedent, consequent, *counts = zip(*parts, strict=True)
    return Rules(join_lists(antecedent), join_lists(consequent), *map(np.concatenate, counts))


def _confident(support: Ints, antecedent_support: Ints, targets: Targets) -> Flags:
    # Division rounds a confidence of exactly 0.3 to the same float as the text "0.3" does.
    return support / np.maximum(antecedent_support, 1) >= targets.min_confidence


def all_rules(index: Index, targets: Targets, limits: Limits) -> Rules:
    """Return every split of every frequent itemset that meets the targets."""
    required = np.unique(np.concatenate([limits.required, targets.antecedent, targets.consequent]))
    usable = limits.usable.copy()
    usable[required] = False
    itemsets = search_frequent(
        index, "all", replace(limits, required=required, usable=usable)
    ).items
    itemsets = take(itemsets, np.flatnonzero(itemsets.sizes > 1))
    parts, total = [], 0
    for queries, supports in query_trees(index, itemsets, limits.progress):
        query = np.repeat(np.arange(queries.n_lists), supports.sizes)
        mask = np.arange(len(query)) - supports.offsets[query]
        whole = supports.sizes[query] - 1
        both = supports.items[supports.offsets[1:] - 1][query]
        before, after = (_mask_of(queries, items)[query] for items in targets[:2])
        keep = (mask > 0) & (mask < whole) & _confident(both, supports.items, targets)
        at = np.flatnonzero(keep & (mask & before == before) & (mask & after == 0))
        total += len(at)
        limits.afford(total)
        sides = split_by_mask(take(queries, query[at]), mask[at])
        rest = supports.items[supports.offsets[query[at]] + (whole ^ mask)[at]]
        parts.append(Rules(*sides, both[at], supports.items[at], rest))
    return _join(parts)


def _mask_of(queries: Ragged, items: Ints) -> Ints:
    bits = np.arange(len(queries.items)) - np.repeat(queries.offsets[:-1], queries.sizes)
    totals = np.concatenate([[0], np.cumsum(np.isin(queries.items, items) << bits)])
    return np.diff(totals[queries.offsets])


def significant_rules(index: Index, targets: Targets, alpha: float, limits: Limits) -> Rules:
    """Return the rules with one consequent in which every antecedent item earns its place."""
    given = np.union1d(limits.required, targets.antecedent).astype(np.int32)
    wanted = np.zeros(index.n_items, bool) if len(targets.consequent) else limits.usable.copy()
    wanted[targets.consequent] = len(targets.consequent) == 1
    wanted[limits.required] |= len(targets.consequent) == 0
    wanted[targets.antecedent] = False
    # A required item is either the consequent or part of the antecedent.
    groups = [(given[given != item], np.array([item])) for item in given if wanted[item]]
    wanted[given] = False
    groups.append((given, np.flatnonzero(wanted)))
    usable = limits.usable.copy()
    usable[given] = False
    parts: list[Rules] = []
    for fixed, consequents in groups:
        own = replace(limits, required=fixed, usable=usable)
        parts += _Search(index, targets, alpha, own).run(consequents.astype(np.int32))
    return _join(parts)


class _Counts(NamedTuple):
    """The supports of rules, and of their antecedents."""

    both: Ints
    antecedent: Ints

    def where(self, chosen: Ints | Flags) -> "_Counts":
        return _Counts(self.both[chosen], self.antecedent[chosen])


class _Search:
    """A node is a consequent and the items that its antecedent adds to the required ones."""

    def __init__(self, index: Index, targets: Targets, alpha: float, limits: Limits) -> None:
        self._index, self._targets, self._alpha, self._limits = index, targets, alpha, limits
        self._within = index.within(limits.required)
        self._found: list[Rules] = []
        self._floors: dict[int, Ints] = {}

    def run(self, consequents: Ints) -> list[Rules]:
        limits, within = self._limits, self._within
        if len(limits.required) >= limits.max_size:
            return []
        consequents = consequents[within.supports[consequents] >= limits.min_support]
        counts = _Counts(
            within.supports[consequents], np.full(len(consequents), within.n_transactions)
        )
        level = Level(consequents[:, None], np.zeros((len(consequents), 0), np.int32))
        alive = self._consider(level, counts, counts)
        level, counts = level.where(alive), counts.where(alive)
        while len(counts.both):
            with having_completed(len(limits.required) + level.items.shape[1]):
                level, counts = self._next_level(level, counts)
        return self._found

    def _next_level(self, level: Level, counts: _Counts) -> tuple[Level, _Counts]:
        levels, kept = [], []
        for block, new in self._candidates(level):
            alive = self._consider(block, new, counts)
            levels.append(block.where(alive))
            kept.append(new.where(alive))
            self._limits.afford(sum(len(part.both) for part in kept))
            self._limits.afford(sum(len(part.support) for part in self._found))
        return join_levels(levels), _Counts(*map(np.concatenate, zip(*kept, strict=True)))

    def _candidates(self, level: Level) -> Iterator[tuple[Level, _Counts]]:
        """Yield the next level's nodes that have the support to be significant."""
        limits, within = self._limits, self._within
        size = len(limits.required) + level.items.shape[1] + 1
        floors = self._least_support(size)
        if level.items.shape[1] == 1:
            yield self._first_items(level.items[:, 0], floors)
            return
        counted: Iterable[tuple[Level, Ints]] = counted_candidates(within, level, limits)
        if level.items.shape[1] == 2:
            with unless_over_budget():
                counted = [self._second_items(level, floors)]
        for block, both in counted:
            enough = both >= floors[block.items[:, 0]]
            block = block.where(enough)
            yield block, _Counts(both[enough], within.count(matrix_lists(block.items[:, 1:])))

    def _second_items(self, level: Level, floors: Ints) -> tuple[Level, Ints]:
        """Return the rules with two added items, from the frequent triples.

        In short baskets, pairing up each consequent's items mostly lists triples that never occur.
        """
        usable = np.zeros(self._within.n_items, bool)
        usable[level.items] = True
        least = int(floors[level.items[:, 0]].min())
        limits = replace(
            self._limits, required=level.items[:0, 0], usable=usable, min_support=least, max_size=3
        )
        found = search_frequent(self._within, "all", limits)
        found = found.where(found.items.sizes == 3)
        triples = np.sort(found.items.items.reshape(-1, 3))
        items = np.concatenate([triples[:, order] for order in ([0, 2, 1], [1, 2, 0], [2, 1, 0])])
        nodes = KeyTable(pair_keys(*level.items.T))
        subsets = np.stack(
            [nodes.find(pair_keys(items[:, 0], items[:, j])) for j in (2, 1)], axis=1
        )
        at = np.flatnonzero((subsets[:, 0] >= 0) & (subsets[:, 1] >= 0))
        at = at[np.argsort(pair_keys(subsets[at, 1], subsets[at, 0]))]
        return Level(items, subsets).where(at), np.tile(found.support, 3)[at]

    def _first_items(self, consequents: Ints, floors: Ints) -> tuple[Level, _Counts]:
        limits, within = self._limits, self._within
        places = np.full(within.n_items, -1, np.int32)
        places[consequents] = np.arange(len(consequents))
        items = np.flatnonzero(
            (limits.usable | (places >= 0)) & (within.supports >= limits.min_support)
        )
        one, other, support = frequent_pairs(within, items, limits)
        then, given = np.concatenate([one, other]), np.concatenate([other, one])
        both = np.tile(support, 2)
        at = np.flatnonzero((places[then] >= 0) & limits.usable[given] & (both >= floors[then]))
        at = at[np.argsort(pair_keys(places[then[at]], within.n_items - given[at]))]
        level = Level(np.stack([then[at], given[at]], axis=1), places[then[at], None])
        return level, _Counts(both[at], within.supports[given[at]])

    def _log_alpha(self, size: int) -> float:
        n_items = int(np.count_nonzero(self._index.supports))
        return float(layered_log_alphas(self._alpha, n_items, size)[size]) - math.log(size)

    def _least_support(self, size: int) -> Ints:
        if size not in self._floors:
            index = self._index
            least = least_significant_support(
                index.supports, index.n_transactions, self._log_alpha(size)
            )
            self._floors[size] = np.maximum(least, self._limits.min_support)
        return self._floors[size]

    def _consider(self, level: Level, counts: _Counts, above: _Counts) -> Flags:
        """Note the significant nodes, and flag those whose extensions may be."""
        limits, index, fixed = self._limits, self._index, self._limits.required
        consequent, antecedent = level.items[:, 0], with_items(fixed, level.items[:, 1:])
        # A column per antecedent item: the counts of the rule without it.
        simpler = above.where(level.subsets)
        if len(fixed):
            whole = with_items(fixed, level.items)
            more = [
                supports_without_each(index, x, len(fixed), limits.progress)
                for x in (whole, antecedent)
            ]
            simpler = _Counts(*(np.hstack(pair) for pair in zip(more, simpler, strict=True)))
        size = antecedent.shape[1] + 1
        if size > 1:
            at = self._significant(
                counts, simpler, index.supports[consequent], self._log_alpha(size)
            )
            sides = matrix_lists(antecedent[at]), matrix_lists(consequent[at, None])
            self._found.append(Rules(*sides, *counts.where(at), index.supports[consequent[at]]))
        # A test is at its best on a table with two empty cells. Extensions only shrink the other
        # two: the rule's support, and the transactions with neither the item nor the consequent.
        # For an item yet to come, those are at most the rule's counterexamples.
        alive: Flags = (counts.both >= self._least_support(size + 1)[consequent]) & (
            size < limits.max_size
        )
        against = counts.antecedent - counts.both
        neither = (simpler.antecedent - simpler.both - against[:, None]).min(
            axis=1, initial=index.n_transactions
        )
        best = -log_binomials(counts.both, np.minimum(neither, against))
        return alive & passes(best, self._log_alpha(size + 1) + 1e-6)

    def _significant(
        self, counts: _Counts, simpler: _Counts, consequent: Ints, log_alpha: float
    ) -> Ints:
        """Test each rule against independence, and against each simpler rule."""
        at = np.flatnonzero(_confident(*counts, self._targets))
        tables = [(consequent, np.full(len(consequent), self._index.n_transactions))]
        if simpler.both.shape[1] > 1:
            tables = [*zip(simpler.both.T, simpler.antecedent.T, strict=True), *tables]
        for margin, n in tables if log_alpha < math.log(0.01) else []:
            # Without a positive association, p is far too large.
            at = at[
                counts.both[at].astype(np.int64) * n[at]
                > counts.antecedent[at].astype(np.int64) * margin[at]
            ]
        for margin, n in tables:
            at = at[passes(log_tails(*counts.where(at), margin[at], n[at]), log_alpha)]
        return at
