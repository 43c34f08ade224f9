"""Basket completion: a regression among the commonest items, plus each item's strongest rule.

The regression weighs a whole basket, and does not count twice what two of its items both say.
Rules reach the rare items, and do better on a basket of one or two.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import (
    Array,
    Floats,
    Ints,
    Ragged,
    list_sums,
    matrix_lists,
    offsets_of,
    ranks_in,
)
from idpi_store.base.jit import inlined, lean
from idpi_store.base.largest import key_of, key_room, number_of, pick_largest, score_of
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at, recode
from idpi_store.index.dataset import Dataset
from idpi_store.index.weighted_pairs import WeightedPairs
from idpi_store.mining.ease import coefficients

_REGRESSED = 2000
"""The time to fit grows with the cube of this."""
_RIDGE = 7.0
_RULES_PER_ITEM = 32
_RULE_WEIGHT = 2.0

NO_REASON = -1


class Suggestions(NamedTuple):
    """Each basket's suggestions, best first, end to end. Items are given by their codes."""

    offsets: Ints
    item: Ints
    score: Floats
    reason: Ints
    """The basket's item that does most for the score, or NO_REASON."""
    support: Ints
    """That of the item together with its reason."""


class _Rules(NamedTuple):
    """For each rank a line of rules that start from it. Lines that are not full end in zeros."""

    ranks: Ints
    supports: Ints
    strengths: Array


class _Terms(NamedTuple):
    """What scores are made of, by rank."""

    codes: Ints
    regression: Array
    supports: Ints
    """Those of the pairs in the regression, below the diagonal."""
    rules: _Rules
    start: Array
    """Each item's score before the basket is looked at: 0, or minus infinity to leave it out."""
    offered: Ints
    """The items that are not left out."""


class _Room(NamedTuple):
    """Working memory. Between baskets `scores` is `_Terms.start`, and `strongest` is zero."""

    scores: Array
    strongest: Ints
    """The key of each item's strongest rule, numbered by its place among the basket's rules."""
    reached: Ints
    keys: Ints


class _Model:
    """What is learnt from one dataset. An item's rules are found when a basket first holds it."""

    def __init__(self, dataset: Dataset, ids: Ints, progress: Progress) -> None:
        # Ids follow the order of loading, so codes break ties.
        self._codes = np.argsort(-dataset.supports[ids], kind="stable").astype(np.int32)
        self.ranks = ranks_in(self._codes, len(ids))
        self._shares = dataset.supports[ids[self._codes]] / dataset.n
        self._pairs = WeightedPairs(dataset.transactions(), ids[self._codes], dataset.n_items)
        # Unweighted, a few huge transactions would supply most of the pairs.
        head = self._pairs.triangles(min(len(ids), _REGRESSED), lambda size: size**-0.5, progress)
        self._regression, self._supports = coefficients(head.weights, _RIDGE), head.supports
        shape = len(ids), _RULES_PER_ITEM
        ranks, supports = np.zeros((2, *shape), np.int32)
        self._rules = _Rules(ranks, supports, np.zeros(shape, np.float32))
        self._has_rules = np.zeros(len(ids), bool)

    def terms(self, held: Ints, left_out: Ints, progress: Progress) -> _Terms:
        """Return the terms for baskets of the ranks `held`."""
        rules, wanted = self._rules, np.zeros_like(self._has_rules)
        wanted[held] = True
        if len(new := np.flatnonzero(wanted & ~self._has_rules)):
            found = self._pairs.partners(new, _RULES_PER_ITEM, lambda size: 1 / size, progress)
            own, other = self._shares[new, None], self._shares[found.ranks]
            # The first factor keeps best sellers from following every rare item.
            strengths = found.confidences * (own / other) ** 0.25 + np.sqrt(own * other) / 2
            rules.ranks[new], rules.supports[new] = found.ranks, found.supports
            rules.strengths[new], self._has_rules[new] = strengths * (found.supports > 0), True
        start = np.zeros(len(self._codes), np.float32)
        start[left_out] = -np.inf
        offered = np.flatnonzero(start == 0)
        return _Terms(self._codes, self._regression, self._supports, rules, start, offered)


_models: WeakKeyDictionary[Dataset, _Model] = WeakKeyDictionary()


def suggest(
    dataset: Dataset, ids: Ints, baskets: Ragged, k: int, left_out: Ints, progress: Progress
) -> Suggestions:
    """Return for each basket the `k` best items that it lacks, less those `left_out`.

    `ids` has the items that occur, in the order of their names. An item's place in it is its
    code, by which the other arguments give it. After the items that score above 0 come the
    commonest.
    """
    if dataset not in _models:
        _models[dataset] = _Model(dataset, ids, progress)
    model, n = _models[dataset], len(ids)
    baskets = recode(baskets, model.ranks)
    terms = model.terms(baskets.items, model.ranks[left_out], progress)
    n_lacking = len(terms.offered) - list_sums(baskets.offsets, terms.start[baskets.items] == 0)
    offsets = offsets_of(np.minimum(n_lacking, min(k, n)))
    item, reason, support = np.empty((3, offsets[-1]), np.int32)
    found = Suggestions(offsets, item, np.empty(offsets[-1]), reason, support)

    def piece(start: int, stop: int) -> None:
        reached = np.empty(n + 1, np.int32)
        room = _Room(terms.start.copy(), np.zeros(n, np.int64), reached, key_room(n))
        _complete(terms, baskets, start, stop, room, found)

    work = (baskets.sizes + 2) * (50 + len(terms.regression) // 8) + 30 * np.diff(offsets)
    threads.run(piece, threads.spans(work), progress, "Completing baskets")
    _count_the_rest(dataset, ids, found, progress)
    return found


def _count_the_rest(dataset: Dataset, ids: Ints, found: Suggestions, progress: Progress) -> None:
    """Count the reasons whose support was not at hand, and drop those that never occurred."""
    rows = np.flatnonzero(found.support == 0)
    paired = rows[found.reason[rows] != NO_REASON]
    pairs = ids[np.stack([found.item[paired], found.reason[paired]], axis=1)]
    found.support[paired] = dataset.count(matrix_lists(pairs), progress)
    alone = rows[found.support[rows] == 0]
    found.reason[alone], found.support[alone] = NO_REASON, dataset.supports[ids[found.item[alone]]]


@lean
def _complete(
    terms: _Terms, baskets: Ragged, start: int, stop: int, room: _Room, found: Suggestions
) -> None:
    scores, strongest, reached, keys = room
    n_regressed = len(terms.regression)
    for position in range(start, stop):
        basket = list_at(baskets, position)
        n_reached = _add_terms(terms, basket, room)
        for column in range(n_regressed):
            scores[column] += score_of(strongest[column])
            keys[column] = key_of(scores[column], column)
        for at in range(n_reached):
            item = reached[at]
            scores[item] += score_of(strongest[item])
            keys[n_regressed + at] = key_of(scores[item], item)

        first = found.offsets[position]
        picks = found.item[first : found.offsets[position + 1]]
        n_picks = pick_largest(keys, n_regressed + n_reached, picks)
        for item in terms.offered:
            if n_picks == len(picks):
                break
            if -np.inf < scores[item] <= 0:
                picks[n_picks] = item
                n_picks += 1
        for row in range(first, first + n_picks):
            _explain(terms, basket, room, found, np.uint64(row))

        for column in range(n_regressed):
            scores[column], strongest[column] = terms.start[column], 0
        for item in reached[:n_reached]:
            scores[item], strongest[item] = terms.start[item], 0
        for item in basket:
            scores[item] = terms.start[item]


@inlined
def _add_terms(terms: _Terms, basket: Ints, room: _Room) -> int:
    """Sum the regression and find the strongest rules. Count the items that only rules reach."""
    scores, strongest, reached, _ = room
    rules, n_regressed, n_reached = terms.rules, len(terms.regression), 0
    # The fuller the basket, the more the regression knows, where it applies.
    within = np.float32(_RULE_WEIGHT / max(len(basket), 1))
    beyond = np.float32(_RULE_WEIGHT / np.sqrt(max(len(basket), 1)))
    for at in range(len(basket)):
        held, weight = np.uint32(basket[at]), beyond
        scores[held] = -np.inf
        if held < n_regressed:
            line, weight = terms.regression[held], within
            for column in range(n_regressed):
                scores[column] += line[column]
        for place in range(_RULES_PER_ITEM):
            item, strength = np.uint32(rules.ranks[held, place]), rules.strengths[held, place]
            value = strength * weight
            if item >= n_regressed:
                reached[n_reached], value = item, strength * beyond
                n_reached += int(strongest[item] == 0)
            strongest[item] = max(strongest[item], key_of(value, at * _RULES_PER_ITEM + place))
    return n_reached


@inlined
def _explain(terms: _Terms, basket: Ints, room: _Room, found: Suggestions, row: np.uint64) -> None:
    """Fill in a row whose item is still a rank. A support that is not at hand is left 0."""
    item, reason, most = np.uint32(found.item[row]), 0, np.float32(-np.inf)
    value, rule = score_of(room.strongest[item]), number_of(room.strongest[item])
    ruling = rule // _RULES_PER_ITEM if value else -1
    for at in range(len(basket)):
        held, part = np.uint32(basket[at]), value * np.float32(at == ruling)
        if max(held, item) < len(terms.regression):
            part += terms.regression[held, item]
        reason, most = at if part > most else reason, max(part, most)
    found.item[row], found.score[row] = terms.codes[item], max(room.scores[item], 0)
    found.reason[row], found.support[row] = NO_REASON, 0
    if len(basket):
        held = np.uint32(basket[reason])
        found.reason[row] = terms.codes[held]
        if max(held, item) < len(terms.regression):
            found.support[row] = terms.supports[max(held, item), min(held, item)]
        elif reason == ruling:
            found.support[row] = terms.rules.supports[held, rule % _RULES_PER_ITEM]
