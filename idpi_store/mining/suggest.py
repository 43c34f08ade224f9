"""Basket completion: for each missing item, the rule from the basket that best predicts it."""

from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, ragged_of
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.index.index import Index
from idpi_store.index.pair_counts import supports_within

_MOST_RULES_PER_SIZE = 64
_STANDARD_ERRORS = 3.0


class Suggestions(NamedTuple):
    """A value per item id."""

    score: Floats
    antecedent: Ragged
    support: Ints
    antecedent_support: Ints


def suggest(index: Index, basket: Ints, progress: Progress) -> Suggestions:
    """Score every item by the highest cautious confidence of a rule from part of `basket`.

    The empty antecedent is always among the rules, so there is always an answer.
    The order of `basket` breaks ties between items of equal support.
    """
    rarest_first = basket[np.argsort(index.supports[basket], kind="stable")].tolist()
    parts: list[tuple[int, ...]] = [
        (),
        *((item,) for item in rarest_first[: 16 * _MOST_RULES_PER_SIZE]),
    ]
    for size in (2, 3):
        parts += islice(combinations(rarest_first, size), _MOST_RULES_PER_SIZE)
    if len(basket) > 3:
        parts.append(tuple(rarest_first))
    antecedents = ragged_of(parts)
    seen = np.append(index.n_transactions, index.count(antecedents.span(1, len(parts))))
    best, support = np.zeros(index.n_items, np.int64), index.supports.copy()
    score = _cautious_share(support, index.n_transactions)
    for part in np.flatnonzero(seen)[1:]:
        progress.tick("Weighing rules", part, len(parts))
        counts = supports_within(index, antecedents.at(part))
        items = np.flatnonzero(counts)
        scores = _cautious_share(counts[items], seen[part])
        better = items[scores > score[items]]
        score[items] = np.maximum(score[items], scores)
        best[better], support[better] = part, counts[better]
    return Suggestions(score, take(antecedents, best), support, seen[best])


def _cautious_share(hits: Ints, trials: int) -> Floats:
    """Return Wilson's lower confidence limit, which discounts rules seen only a few times."""
    square = _STANDARD_ERRORS**2
    spread = _STANDARD_ERRORS * np.sqrt(hits * (trials - hits) / max(trials, 1) + square / 4)
    return (hits + square / 2 - spread) / (trials + square)
