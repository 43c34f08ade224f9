"""The size model: how items fall into baskets when only supports and sizes are at work.

It is fitted from the items' supports and a histogram of basket sizes, which both add over batches.

Those counts do not say how fast an item's chance rises with the size. In a shuffled copy its odds
rise in step with those of the other items. Where shoppers merely differ in how much they buy, the
chance itself may rise in step until it reaches 1, which makes common items meet more often. So
there are two *profiles*: the shuffled one gives the expected support, and a finding must beat both.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Floats, Ints
from idpi_store.base.jit import lean
from idpi_store.statistics.conditional_poisson import Weights, fit_weights, over_items
from idpi_store.statistics.histograms import Histogram, log_odds, merged

_EXACT_SIZES = 8
"""This many of the smallest sizes are never merged: one place more matters most there."""
_DIRECT_SUPPORTS = 1 << 18


class Profile(NamedTuple):
    """How items are spread over the sizes. Tables have a row per level and a column per size."""

    sizes: Histogram
    chances: Floats
    """The chance that a basket holds the item."""
    rivalry: Floats
    """Items compete for places: one that is in a basket takes the product of their two rivalries,
    as a share, off the chance of another."""
    rivals: Floats
    """For each size, the total rivalry that a basket's items are expected to have."""


class SizeModel(NamedTuple):
    """Items of equal support share a *level*. Level 0 is that of items which never occur."""

    n: int
    supports: Ints
    """The support of each level."""
    levels: Ints
    """The level of each small support, which spares a search."""
    weights: Weights
    shuffled: Profile
    proportional: Profile
    concentration: float
    """The chance that two entries are of one item: 1 / m for m equally common items."""


def fit_size_model(item_supports: Ints, size_counts: Ints) -> SizeModel:
    """Fit the model to the items' supports and to `size_counts[k]` baskets of each size k."""
    supports, n_items = np.unique(item_supports[item_supports > 0], return_counts=True)
    items = Histogram(supports.astype(float), n_items.astype(float))
    sizes = _merged_sizes(size_counts, n_items.sum())
    if len(supports):
        weights, shuffled = fit_weights(items, sizes)
        if (steepness := _steepness(shuffled, items, sizes)) > 2:
            sizes = _merged_sizes(size_counts, n_items.sum(), min(steepness, 16))
            weights, shuffled = fit_weights(items, sizes, min(steepness, 16))
        proportional = _proportional_chances(items, sizes)
    else:
        weights = Weights(*np.zeros((3, 0)))
        shuffled = proportional = np.zeros((0, len(sizes.values)))
    supports = np.concatenate([[0], supports])
    gaps = np.diff(np.minimum(supports + 1, _DIRECT_SUPPORTS), prepend=0)
    return SizeModel(
        int(size_counts.sum()),
        supports,
        np.repeat(np.arange(len(supports), dtype=np.int32), gaps),
        Weights._make(np.concatenate([[0], column]) for column in weights),
        _profile(shuffled, items.counts, sizes),
        _profile(proportional, items.counts, sizes),
        float(items.counts @ items.values**2 / max(int(item_supports.sum()), 1) ** 2),
    )


def levels_of(model: SizeModel, supports: Ints) -> Ints:
    """Return the levels of items that have these supports in the model's transactions."""
    levels = model.levels.take(supports, mode="clip")
    if model.supports[-1] >= len(model.levels):
        large = supports >= len(model.levels)
        levels[large] = np.searchsorted(model.supports[:-1], supports[large])
    return levels


def expect_pairs(model: SizeModel, left: Ints, right: Ints) -> Floats:
    """Return how often such items meet, in a row for each profile, the shuffled one first."""
    expected = np.empty((2, len(left)))
    levels = levels_of(model, left), levels_of(model, right)
    threads.run(
        lambda start, stop: _expect_pairs(model, levels, start, stop, expected),
        threads.even_spans(len(left), 10 + len(model.shuffled.rivals)),
    )
    return expected


@lean
def _expect_pairs(
    model: SizeModel, levels: tuple[Ints, Ints], start: int, stop: int, expected: Floats
) -> None:
    """Partial fractions turn the product of two items' terms w z / (1 + w z) into a difference.

    So in shuffled copies the sum over all baskets is (w_a s_b - w_b s_a) / (w_a - w_b).
    """
    weight, fitted, twins = model.weights
    sizes, chances, rivalry, _ = model.proportional
    for at in range(start, stop):
        a, b = min(levels[0][at], levels[1][at]), max(levels[0][at], levels[1][at])
        shuffled, gap = twins[a], weight[b] - weight[a]
        if abs(gap) > 1e-10 * weight[b]:
            shuffled = (weight[b] * fitted[a] - weight[a] * fitted[b]) / gap
        proportional = 0.0
        for k in range(len(sizes.counts)):
            room = max(1 - rivalry[a, k] * rivalry[b, k], 0.0)
            proportional += sizes.counts[k] * chances[a, k] * chances[b, k] * room
        least, most = max(model.supports[a] + model.supports[b] - model.n, 0), model.supports[a]
        expected[0, at] = min(max(shuffled, least), most)
        expected[1, at] = min(max(proportional, least), most)


def _steepness(chances: Floats, items: Histogram, sizes: Histogram) -> float:
    """Return how many times faster odds rise with the size than if all items were alike.

    Where they rise fast, as when items nest, sizes must be merged that much more finely.
    """
    if len(sizes.values) < 2:
        return 1.0
    alike = sizes.values * (1 - sizes.values / items.counts.sum())
    return float(
        alike @ sizes.counts / (over_items(items.counts, chances - chances**2) @ sizes.counts + 1)
    )


def _merged_sizes(size_counts: Ints, n_items: int, fineness: float = 1) -> Histogram:
    sizes = np.flatnonzero(size_counts)
    # What all baskets hold may be the same items, so only the places beyond it count.
    positions = log_odds(sizes - sizes[:1] + 1, n_items - sizes[:1] + 1)
    histogram = Histogram(sizes.astype(float), size_counts[sizes].astype(float))
    return merged(histogram, fineness * positions, _EXACT_SIZES)


def _proportional_chances(items: Histogram, sizes: Histogram) -> Floats:
    """Fit chances min(1, w t), with a w for each support and a t for each size, in turns."""
    filled = sizes.values > 0
    scales = sizes.values.copy()
    for _ in range(200):
        weights = _capped_factors(items.values, scales[filled], sizes.counts[filled])
        before, scales = scales, _capped_factors(sizes.values, weights, items.counts)
        if (np.abs(scales - before) <= 1e-6 * before).all():
            break
    weights = _capped_factors(items.values, scales[filled], sizes.counts[filled])
    return np.minimum(weights[:, None] * scales, 1)


def _capped_factors(totals: Floats, others: Floats, counts: Floats) -> Floats:
    """Solve sum(counts * min(1, x * others)) = total. It has corners at x = 1 / others."""
    masses = counts * others
    at_corners = (masses.cumsum() / others + (counts.sum() - counts.cumsum()))[::-1]
    factors: Floats = np.interp(totals, np.append(0, at_corners), np.append(0, 1 / others[::-1]))
    return factors


def _profile(chances: Floats, n_items: Floats, sizes: Histogram) -> Profile:
    """Find the rivalries at which an item takes from the others just the place that it fills."""
    absent = 1 - chances
    rivalry = absent / np.sqrt(over_items(n_items, chances * absent) + 1e-9)
    for _ in range(8):
        taken = chances * rivalry
        rivalry = np.sqrt(rivalry * absent / (np.abs(over_items(n_items, taken) - taken) + 1e-9))
    never = np.zeros((1, len(sizes.values)))
    rivals = over_items(n_items, chances * rivalry)
    return Profile(sizes, np.vstack([never, chances]), np.vstack([never, rivalry]), rivals)
