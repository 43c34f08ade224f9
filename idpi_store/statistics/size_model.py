"""What shuffled copies hold: the items' supports and the baskets' sizes, and nothing else.

A basket of k items is each set of k items with a chance in proportion to the product of their
weights. This is conditional Poisson sampling, or Rasch's conditional model, and the weights are
those that give every item its support.

Were an item of weight w in a basket with odds w z, independently of the others, the baskets that
happen to have k items would follow this model, whatever z. Cauchy's integral picks those out, so
the chance of an itemset is a weighted sum, over a few complex z on a circle, of the product of
its items' w z / (1 + w z).
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Floats, Ints

_POINTS = np.arange(9)
"""The points of a circle that are used. Their mirror images add only the conjugate."""
_EXACT_SIZES = 8
"""This many of the smallest sizes are never merged: one place more matters most there."""
_BAND = 0.5
"""Sizes or supports are merged within bands of this width in log odds."""
_MOST_LOG_WEIGHT = 80.0
_MOST_ROUNDS = 60
_DIRECT_SUPPORTS = 1 << 18


class SizeModel(NamedTuple):
    """Items of equal support share a *level*, and baskets of similar size a *class*."""

    n: int
    supports: Ints
    """The support of each level, rising from 0."""
    levels: Ints
    """The level of each small support, which spares a search."""
    weights: Floats
    fitted: Floats
    """Each level's support in the model, which is its real one to within the fit's tolerance."""
    twins: Floats
    """The expected support of a pair of items of each level."""
    sizes: Floats
    """The size of each class."""
    baskets: Floats
    """The number of baskets in each class."""
    chances: Floats
    """By level and class, the chance that a basket holds the item."""
    rivalry: Floats
    """By level and class. Items compete for places: one that is in a basket takes the product of
    their two rivalries, as a share, off the chance of another."""
    rivals: Floats
    """By class, the total rivalry that a basket's items are expected to have."""


class _Merged(NamedTuple):
    """A histogram with few values. Neither they nor their counts need be whole."""

    values: Floats
    counts: Floats


class _Circles(NamedTuple):
    """By class and point: the complex z, and its share in the sum."""

    points: Array
    shares: Array


def fit_size_model(item_supports: Ints, size_counts: Ints) -> SizeModel:
    """Fit the model to the items' supports and to `size_counts[k]` baskets of each size k."""
    n = int(size_counts.sum())
    supports, n_items = np.unique(item_supports[item_supports > 0], return_counts=True)
    supports = supports.astype(np.int64)
    classes = _size_classes(size_counts, int(n_items.sum()))
    if len(supports):
        n_filled = n - int(size_counts[0])
        items = _merge(supports, n_items, _log_odds(supports, n_filled) // _BAND)
        log_weights, circles = _fit_weights(items, classes)
        start = np.interp(*(_log_odds(s, n_filled) for s in (supports, items.values)), log_weights)
        weights, chances, twins = _fit_levels(supports, start, circles, classes.counts)
    else:
        weights, chances, twins = np.zeros(0), np.zeros((0, len(classes.values))), np.zeros(0)
    # Level 0 is that of items which never occur.
    supports, n_items, weights, twins, chances = (
        np.insert(column, 0, 0, axis=0) for column in (supports, n_items, weights, twins, chances)
    )
    gaps = np.diff(np.minimum(supports + 1, _DIRECT_SUPPORTS), prepend=0)
    levels = np.repeat(np.arange(len(supports), dtype=np.int32), gaps)
    fitted, chances = chances @ classes.counts, chances.clip(0, 1)
    rivalry = _rivalry(chances, n_items)
    rivals = n_items @ (chances * rivalry)
    return SizeModel(
        n, supports, levels, weights, fitted, twins, *classes, chances, rivalry, rivals
    )


def levels_of(model: SizeModel, supports: Ints) -> Ints:
    """Return the levels of items that have these supports in the model's transactions."""
    levels = model.levels.take(supports, mode="clip")
    if model.supports[-1] >= len(model.levels):
        large = supports >= len(model.levels)
        levels[large] = np.searchsorted(model.supports, supports[large])
    return levels


def expected_pair_supports(model: SizeModel, left: Ints, right: Ints) -> Floats:
    """Return how often items with the supports `left` and `right` meet in the model.

    Partial fractions turn the product of two items' terms into a difference of them, so the sum
    over all baskets is (w_a s_b - w_b s_a) / (w_a - w_b).
    """
    rarer, commoner = np.minimum(left, right), np.maximum(left, right)
    low, high = levels_of(model, rarer), levels_of(model, commoner)
    light, heavy = model.weights.take(low), model.weights.take(high)
    expected, gap = model.twins.take(low), heavy - light
    difference = heavy * model.fitted.take(low) - light * model.fitted.take(high)
    np.divide(difference, gap, out=expected, where=np.abs(gap) > 1e-10 * heavy)
    return np.minimum(np.maximum(expected, np.maximum(rarer - (model.n - commoner), 0)), rarer)


def _log_odds(count: Array, total: float) -> Floats:
    return np.log(count / (total - count + 0.5))


def _size_classes(size_counts: Ints, n_items: int) -> _Merged:
    sizes = np.flatnonzero(size_counts)
    above_least = sizes - sizes[:1]
    bands = _log_odds(above_least + 1, n_items - sizes[:1] + 1) // _BAND
    bands = np.where(above_least < _EXACT_SIZES, above_least + 0.5, bands)
    return _merge(sizes, size_counts[sizes], bands)


def _merge(values: Ints, counts: Ints, bands: Floats) -> _Merged:
    """Replace the values of each band by Gauss's two, which keep its first three moments."""
    _, first, band = np.unique(bands, return_index=True, return_inverse=True)
    total = np.bincount(band, counts)
    offsets = (values - values[first][band]).astype(float)
    mean = np.bincount(band, counts * offsets) / total
    variance, third = (np.bincount(band, counts * (offsets - mean[band]) ** k) for k in (2, 3))
    varied = variance > 0
    lean = third / np.where(varied, 2 * variance, 1)
    reach = np.sqrt(variance / total + lean**2)
    upper = total * np.where(varied, (reach - lean) / np.where(varied, 2 * reach, 1), 0)
    centre = values[first] + mean + lean
    merged = np.concatenate([centre - reach, (centre + reach)[varied]])
    order = np.argsort(merged)
    return _Merged(merged[order], np.concatenate([total - upper, upper[varied]])[order])


def _damped(step: Floats) -> Floats:
    """Shorten Newton's steps in log odds to lengths that do not overshoot."""
    return np.copysign(np.log1p(np.abs(step)), step)


def _fit_weights(items: _Merged, classes: _Merged) -> tuple[Floats, _Circles]:
    """Find the log weights by Newton's method.

    Where the counts force an item into some baskets, or out of them, weights drift apart until
    the chance of anything else is within the tolerance.
    """
    n, n_items = classes.counts.sum(), items.counts.sum()
    log_weights = _log_odds(items.values, n)
    log_radii = _log_odds(classes.values + 0.01, n_items) - np.log(items.values.mean() / n)
    tolerance = 1e-4 * np.sqrt(items.values * (n - items.values + 1) / n)
    for _ in range(_MOST_ROUNDS):
        fitted_weights = log_weights
        log_radii, circles = _circles(np.exp(log_weights), items.counts, classes.values, log_radii)
        odds = np.exp(log_weights)[:, None, None] * circles.points
        terms = odds / (1 + odds)
        chances = (terms * circles.shares).real.sum(axis=2)
        fitted = chances @ classes.counts
        if (np.abs(items.values - fitted) < tolerance).all():
            break
        terms = terms.reshape(len(terms), -1)
        pairs = ((terms * (circles.shares * classes.counts[:, None]).ravel()) @ terms.T).real
        slopes = (pairs - (chances * classes.counts) @ chances.T) * items.counts
        # Scaling all weights alike changes nothing, so a little more on the diagonal is needed.
        slopes += np.diag(np.abs(fitted - pairs.diagonal()) * (1 + 1e-6) + 1e-2 * tolerance)
        step = _damped(np.linalg.solve(slopes, items.values - fitted))
        log_weights = (log_weights + step).clip(-_MOST_LOG_WEIGHT, _MOST_LOG_WEIGHT)
    return fitted_weights, circles


def _circles(
    weights: Floats, n_items: Floats, sizes: Floats, log_radii: Floats
) -> tuple[Floats, _Circles]:
    """Move each radius to where independent items give about that size, and lay out its circle."""
    for _ in range(_MOST_ROUNDS):
        odds = weights[:, None] * np.exp(log_radii)
        chances = odds / (1 + odds)
        missing, variance = sizes - n_items @ chances, n_items @ (chances / (1 + odds))
        far = np.abs(missing) > 0.05 * np.sqrt(variance) + 0.01
        if not far.any():
            break
        log_radii = log_radii + far * _damped(missing / (variance + 1e-3))
    # A circle of N points confuses sizes that are N apart, so N is seven standard deviations.
    # Only the first few points then carry any weight.
    around = np.maximum(7 * np.sqrt(variance), 2 * len(_POINTS) - 1)
    angles = 2 * np.pi * _POINTS / around[:, None]
    turns = np.exp(1j * angles)
    factors = 1 + chances[:, :, None] * (turns - 1)
    logs = np.log(np.abs(factors)) + 1j * np.angle(factors)
    shares = np.exp(np.tensordot(n_items, logs, 1) - 1j * sizes[:, None] * angles)
    shares[:, 1:] *= 2
    shares /= shares.real.sum(axis=1, keepdims=True)
    return log_radii, _Circles(odds[0, :, None] / weights[0] * turns, shares)


def _fit_levels(
    supports: Ints, log_weights: Floats, circles: _Circles, baskets: Floats
) -> tuple[Floats, Floats, Floats]:
    """Refine each level's own weight. Return the weights, the chances and the twins' supports."""
    points, shares = circles.points.ravel(), (circles.shares * baskets[:, None]).ravel()
    weights, twins = np.empty((2, len(supports)))
    chances = np.empty((len(supports), len(baskets)))
    tolerance = 1e-3 * np.sqrt(supports * (baskets.sum() - supports + 1) / baskets.sum())
    unsettled = np.arange(len(supports))
    for _ in range(10):
        weights[unsettled] = np.exp(log_weights[unsettled])
        odds = weights[unsettled, None] * points
        terms = odds / (1 + odds)
        by_class = terms.reshape(len(terms), *circles.shares.shape)
        chances[unsettled] = np.einsum("lcp,cp->lc", by_class, circles.shares).real
        twins[unsettled] = np.einsum("lp,lp,p->l", terms, terms, shares).real
        fitted = chances @ baskets
        unsettled = np.flatnonzero(np.abs(supports - fitted) > tolerance)
        if not len(unsettled):
            break
        step = (supports - fitted) / np.maximum(fitted - twins, tolerance)
        log_weights = log_weights + step.clip(-1, 1) * (np.abs(supports - fitted) > tolerance)
    return weights, chances, twins


def _rivalry(chances: Floats, n_items: Ints) -> Floats:
    """Find the rivalries at which an item takes from the others just the place that it fills."""
    absent = 1 - chances
    rivalry: Floats = absent / np.sqrt(n_items @ (chances * absent) + 1e-9)
    for _ in range(8):
        taken = chances * rivalry
        rivalry = np.sqrt(rivalry * absent / (np.abs(n_items @ taken - taken) + 1e-9))
    return rivalry
