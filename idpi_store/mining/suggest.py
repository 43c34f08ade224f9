"""Basket completion: for each missing item, the rule from the basket that best predicts it."""

from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, ragged_of
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.index.dataset import Dataset

_MOST_RULES_PER_SIZE = 64
_STANDARD_ERRORS = 3.0


class Suggestions(NamedTuple):
    """A value per item id."""

    score: Floats
    antecedent: Ragged
    support: Ints
    antecedent_support: Ints


def suggest(dataset: Dataset, basket: Ints, progress: Progress) -> Suggestions:
    """Score every item by the highest cautious confidence of a rule from part of `basket`.

    The empty antecedent is always among the rules, so there is always an answer.
    The order of `basket` breaks ties between items of equal support.
    """
    rarest_first = basket[np.argsort(dataset.supports[basket], kind="stable")].tolist()
    subsets: list[tuple[int, ...]] = [
        (),
        *((item,) for item in rarest_first[: 16 * _MOST_RULES_PER_SIZE]),
    ]
    for size in (2, 3):
        subsets += islice(combinations(rarest_first, size), _MOST_RULES_PER_SIZE)
    if len(basket) > 3:
        subsets.append(tuple(rarest_first))
    antecedents = ragged_of(subsets)
    seen = np.append(dataset.n, dataset.count(antecedents.span(1, len(subsets))))
    best, support = np.zeros(dataset.n_items, np.int64), dataset.supports.copy()
    score = _cautious_share(support, dataset.n)
    for subset in np.flatnonzero(seen)[1:]:
        progress.tick("Weighing rules", subset, len(subsets))
        counts = dataset.count_within(antecedents.at(subset))
        items = np.flatnonzero(counts)
        scores = _cautious_share(counts[items], seen[subset])
        better = items[scores > score[items]]
        score[items] = np.maximum(score[items], scores)
        best[better], support[better] = subset, counts[better]
    return Suggestions(score, take(antecedents, best), support, seen[best])


def _cautious_share(hits: Ints, trials: int) -> Floats:
    """Return Wilson's lower confidence limit, which discounts rules seen only a few times."""
    square = _STANDARD_ERRORS**2
    spread = _STANDARD_ERRORS * np.sqrt(hits * (trials - hits) / max(trials, 1) + square / 4)
    return (hits + square / 2 - spread) / (trials + square)
