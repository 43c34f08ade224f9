"""Association rules: the significant ones by a level-wise search, or the classic full list."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import (
    Flags,
    Floats,
    Ints,
    Ragged,
    joined,
    list_sums,
    matrix_lists,
    ragged_of,
    ranks_in,
)
from idpi_store.base.lookup import pair_keys
from idpi_store.base.ragged import rows_at, split_by_mask, take
from idpi_store.index.dataset import Dataset
from idpi_store.mining.apriori import Level, with_items
from idpi_store.mining.checking import query_trees
from idpi_store.mining.frequent import search_frequent
from idpi_store.mining.levelwise import (
    Nodes,
    candidate_blocks,
    frequent_pairs,
    levelwise,
    supports_without_each,
)
from idpi_store.mining.limits import Limits, holding_each, unless_over_budget
from idpi_store.mining.rule_tests import Counts, Rules, passing_fisher, rule_level
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.fisher import least_significant_support
from idpi_store.statistics.verdicts import lift


class Targets(NamedTuple):
    """What a rule must have, besides what its `Limits` ask of either side."""

    antecedent: Ints
    consequent: Ints
    antecedent_choices: list[Flags]
    consequent_choices: list[Flags]
    min_confidence: float
    min_lift: float

    def strong(self, support: Ints, antecedent: Ints, consequent: Ints, n: int) -> Flags:
        # Division rounds a confidence of exactly 0.3 to the same float as the text "0.3" does.
        strong: Flags = support / np.maximum(antecedent, 1) >= self.min_confidence
        if self.min_lift:
            strong &= lift(support, antecedent.astype(np.int64) * consequent, n) >= self.min_lift
        return strong


def _join(pieces: list[Rules]) -> Rules:
    none = Rules._make([ragged_of([]), ragged_of([]), *np.zeros((3, 0), int), np.zeros(0, bool)])
    return joined([*pieces, none])


def all_rules(dataset: Dataset, targets: Targets, alpha: float, limits: Limits) -> Rules:
    """Return every split of every frequent itemset that meets the targets."""
    required = np.unique(np.concatenate([limits.required, targets.antecedent, targets.consequent]))
    usable = limits.usable.copy()
    usable[required] = False
    itemsets = search_frequent(
        dataset, "all", replace(limits, required=required, usable=usable)
    ).items
    itemsets = take(itemsets, np.flatnonzero(itemsets.sizes > 1))
    pieces, total = [], 0
    for tree in query_trees(dataset, itemsets, limits.progress):
        queries, supports = tree
        query = np.repeat(np.arange(queries.n_lists), supports.sizes)
        start = supports.offsets[query]
        mask, whole = np.arange(len(query)) - start, supports.sizes[query] - 1
        both, rest = supports.items[start + whole], supports.items[start + whole - mask]
        before, after = (_mask_of(queries, items)[query] for items in targets[:2])
        keep = (mask > 0) & (mask < whole) & (mask & before == before) & (mask & after == 0)
        for side, choices in (
            (mask, targets.antecedent_choices),
            (~mask, targets.consequent_choices),
        ):
            for choice in choices:
                keep &= side & _mask_of(queries, np.flatnonzero(choice))[query] > 0
        at = np.flatnonzero(keep & targets.strong(both, supports.items, rest, dataset.n))
        total += len(at)
        limits.afford(total)
        sides = split_by_mask(take(queries, query[at]), mask[at])
        passed = _passing(dataset, alpha, sides, supports.items, (at, start[at] + whole[at]))
        pieces.append(Rules(*sides, both[at], supports.items[at], rest[at], passed))
    return _join(pieces)


def _passing(
    dataset: Dataset,
    alpha: float,
    sides: tuple[Ragged, Ragged],
    supports: Ints,
    places: tuple[Ints, Ints],
) -> Flags:
    """Test the rules with one consequent. `places` finds their antecedents' and own `supports`."""
    (antecedents, consequents), (own, whole) = sides, places
    sizes, holds = antecedents.sizes * (consequents.sizes == 1), np.zeros(len(own), bool)
    for size in np.flatnonzero(np.bincount(sizes)[1:]) + 1:
        at = np.flatnonzero(sizes == size)
        # Dropping an item takes its bit off a place. The antecedent has all but the consequent's.
        bits = 1 << np.arange(size)
        bits = np.where(bits < (whole - own)[at, None], bits, 2 * bits)
        counts = Counts(supports[whole[at]], supports[own[at]])
        simpler = Counts(supports[whole[at, None] - bits], supports[own[at, None] - bits])
        then = consequents.items[consequents.offsets[at]]
        holds[at[passing_fisher(dataset, alpha, then, counts, simpler)]] = True
    return holds


def _mask_of(queries: Ragged, items: Ints) -> Ints:
    bits = np.arange(len(queries.items)) - np.repeat(queries.offsets[:-1], queries.sizes)
    return list_sums(queries.offsets, np.isin(queries.items, items) << bits)


def significant_rules(dataset: Dataset, targets: Targets, alpha: float, limits: Limits) -> Rules:
    """Return the rules with one consequent in which every antecedent item earns its place."""
    given = np.union1d(limits.required, targets.antecedent).astype(np.int32)
    wanted = np.zeros(dataset.n_items, bool) if len(targets.consequent) else limits.usable.copy()
    wanted[targets.consequent] = len(targets.consequent) == 1
    wanted[limits.required] |= len(targets.consequent) == 0
    wanted[targets.antecedent] = False
    wanted &= holding_each(np.arange(len(wanted))[:, None], targets.consequent_choices)
    # A required item is either the consequent or part of the antecedent.
    groups = [(given[given != item], np.array([item])) for item in given if wanted[item]]
    wanted[given] = False
    groups.append((given, np.flatnonzero(wanted)))
    usable = limits.usable.copy()
    usable[given] = False
    pieces: list[Rules] = []
    for fixed, consequents in groups:
        own = replace(limits, required=fixed, usable=usable)
        pieces += _Search(dataset, targets, alpha, own).run(consequents.astype(np.int32))
    return _join(pieces)


def _count(dataset: Dataset, items: Ints, limits: Limits) -> Ints:
    """Return the support of each line. Many rules share an itemset, which is counted once."""
    ranks = list(ranks_in(dataset.order, dataset.n_items).take(items.T))
    for i, j in combinations(range(len(ranks)), 2):
        ranks[i], ranks[j] = np.maximum(ranks[i], ranks[j]), np.minimum(ranks[i], ranks[j])
    keys, width = np.zeros(len(items), np.int64), len(dataset.order).bit_length()
    for column in ranks:
        if keys.max(initial=0) >> 63 - width:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys << width | column
    distinct, which = np.unique(keys, return_inverse=True)
    lines = np.empty(len(distinct), np.int64)
    lines[which] = np.arange(len(which))
    itemsets = dataset.order.take(np.stack([column[lines] for column in ranks], axis=1))
    return dataset.count(matrix_lists(itemsets), limits.progress.silenced())[which]


def _most_log_binomials(chosen: Ints, others: Ints) -> Floats:
    """Return a bound on log C(chosen + others, chosen), at most 1/8 above it (Stirling)."""
    a, b = np.maximum(chosen, 1.0), np.maximum(others, 1.0)
    logs = (a + 0.5) * np.log1p(b / a) + b * np.log1p(a / b) - 0.5 * np.log(math.tau * b)
    return np.where((chosen > 0) & (others > 0), logs, 0)


class _Search:
    """A node is a consequent and the items that its antecedent adds to the required ones."""

    def __init__(self, dataset: Dataset, targets: Targets, alpha: float, limits: Limits) -> None:
        self._dataset, self._targets, self._alpha, self._limits = dataset, targets, alpha, limits
        self._within = dataset.within(limits.required)
        self._found: list[Rules] = []
        self._least: dict[int, Ints] = {}

    def run(self, consequents: Ints) -> list[Rules]:
        limits, within = self._limits, self._within
        if len(limits.required) >= limits.max_size:
            return []
        consequents = consequents[within.supports[consequents] >= limits.min_support]
        counts = Counts(within.supports[consequents], np.full(len(consequents), within.n))
        level = Level(consequents[:, None], np.zeros((len(consequents), 0), np.int32))
        alive = self._consider(level, counts, counts)
        for _ in levelwise(rows_at(Nodes(level, counts), alive), self._extend, limits):
            pass
        return self._found

    def _extend(self, above: Nodes) -> Iterator[Nodes]:
        for block, counts in self._candidates(above.level):
            alive = self._consider(block, counts, Counts(*above.values))
            yield rows_at(Nodes(block, counts), alive)
            self._limits.afford(sum(len(rules.support) for rules in self._found))

    def _candidates(self, level: Level) -> Iterator[tuple[Level, Counts]]:
        """Yield the next level's nodes that have the support to be significant."""
        limits, within = self._limits, self._within
        size = len(limits.required) + level.items.shape[1] + 1
        least = self._least_support(size)
        if level.items.shape[1] == 1:
            yield self._first_items(level.items[:, 0], least)
            return
        counted: Iterable[tuple[Level, Ints]] = (
            (block, _count(within, block.items, limits))
            for block in candidate_blocks(level, limits)
        )
        if level.items.shape[1] == 2:
            with unless_over_budget():
                counted = [self._second_items(level, least)]
        for block, both in counted:
            enough = both >= least[block.items[:, 0]]
            block = block.where(enough)
            yield block, Counts(both[enough], _count(within, block.items[:, 1:], limits))

    def _second_items(self, level: Level, least: Ints) -> tuple[Level, Ints]:
        """Return the rules with two added items, from the frequent triples.

        In short baskets, pairing up each consequent's items mostly lists triples that never occur.
        """
        usable = np.zeros(self._within.n_items, bool)
        usable[level.items] = True
        lowest = int(least[level.items[:, 0]].min())
        limits = replace(
            self._limits,
            choices=(),
            required=level.items[:0, 0],
            usable=usable,
            min_support=lowest,
            max_size=3,
        )
        found = search_frequent(self._within, "all", limits)
        found = rows_at(found, found.items.sizes == 3)
        triples = np.sort(found.items.items.reshape(-1, 3))
        items = np.concatenate([triples[:, order] for order in ([0, 2, 1], [1, 2, 0], [2, 1, 0])])
        support = np.tile(found.support, 3)
        enough = np.flatnonzero(support >= least[items[:, 0]])
        items, support = items.take(enough, axis=0), support[enough]
        n_items = self._within.n_items
        nodes = pair_keys(level.items[:, 0], n_items - level.items[:, 1])
        wanted = pair_keys(items[:, :1], n_items - items[:, :0:-1])
        subsets = np.searchsorted(nodes[:-1], wanted).astype(np.int32)
        known = nodes[subsets] == wanted
        at = np.flatnonzero(known[:, 0] & known[:, 1])
        at = at[np.argsort(pair_keys(subsets[at, 1], subsets[at, 0]))]
        return Level(items, subsets).where(at), support[at]

    def _first_items(self, consequents: Ints, least: Ints) -> tuple[Level, Counts]:
        limits, within = self._limits, self._within
        places = np.full(within.n_items, -1, np.int32)
        places[consequents] = np.arange(len(consequents))
        items = np.flatnonzero(
            (limits.usable | (places >= 0)) & (within.supports >= limits.min_support)
        )
        # The least support that can be significant rises with the consequent's, and a branch's
        # item is the rarer of each of its pairs.
        floors = (
            least
            if within is self._dataset
            else np.full_like(least, least[items].min(initial=within.n))
        )
        one, other, support = frequent_pairs(within, items, limits, floors)
        then, given = np.concatenate([one, other]), np.concatenate([other, one])
        both = np.tile(support, 2)
        at = np.flatnonzero((places[then] >= 0) & limits.usable[given] & (both >= least[then]))
        at = at[np.argsort(pair_keys(places[then[at]], within.n_items - given[at]))]
        level = Level(np.stack([then[at], given[at]], axis=1), places[then[at], None])
        return level, Counts(both[at], within.supports[given[at]])

    def _log_alpha(self, size: int) -> float:
        return rule_level(self._dataset, self._alpha, size)

    def _least_support(self, size: int) -> Ints:
        if size not in self._least:
            dataset = self._dataset
            least = least_significant_support(dataset.supports, dataset.n, self._log_alpha(size))
            self._least[size] = np.maximum(least, self._limits.min_support)
        return self._least[size]

    def _consider(self, level: Level, counts: Counts, above: Counts) -> Flags:
        """Note the significant nodes, and flag those whose extensions may be."""
        limits, dataset, fixed = self._limits, self._dataset, self._limits.required
        consequent, antecedent = level.items[:, 0], with_items(fixed, level.items[:, 1:])
        # A column per antecedent item: the counts of the rule without it.
        simpler = rows_at(above, level.subsets)
        if len(fixed):
            whole = with_items(fixed, level.items)
            more = [
                supports_without_each(dataset, x, len(fixed), limits.progress)
                for x in (whole, antecedent)
            ]
            simpler = Counts(*(np.hstack(pair) for pair in zip(more, simpler, strict=True)))
        size = antecedent.shape[1] + 1
        if size > 1:
            self._note(np.column_stack([antecedent, consequent]), counts, simpler)
        # A test is at its best on a table with two empty cells. Extensions only shrink the other
        # two: the rule's support, and the transactions with neither the item nor the consequent.
        # For an item yet to come, those are at most the rule's counterexamples.
        alive: Flags = (counts.both >= self._least_support(size + 1)[consequent]) & (
            size < limits.max_size
        )
        against = counts.antecedent - counts.both
        fewest = reduce(np.minimum, (simpler.antecedent - simpler.both).T, 2 * against)
        best = -_most_log_binomials(counts.both, fewest - against)
        return alive & passes(best, self._log_alpha(size + 1) + 1e-6)

    def _note(self, items: Ints, counts: Counts, simpler: Counts) -> None:
        """Keep those rules that meet the targets and pass Fisher's tests."""
        targets, then = self._targets, self._dataset.supports[items[:, -1]]
        wanted = targets.strong(*counts, then, self._dataset.n) & self._limits.admits(items)
        at = np.flatnonzero(wanted & holding_each(items[:, :-1], targets.antecedent_choices))
        tested = rows_at((items[:, -1], counts, simpler), at)
        at = at[passing_fisher(self._dataset, self._alpha, *tested)]
        sides = matrix_lists(items[at, :-1]), matrix_lists(items[at, -1:])
        self._found.append(Rules(*sides, *rows_at(counts, at), then[at], np.ones(len(at), bool)))
