"""Fits conditional Poisson sampling, which is how shuffled copies fill their baskets.

A basket of k items is each set of k items with a chance in proportion to the product of their
weights. This is also Rasch's conditional model. The weights give every item its support.

Were an item of weight w in a basket with odds w z, independently of the others, the baskets that
happen to have k items would follow this model, whatever z. Cauchy's integral picks those out, so
the chance of an itemset is a weighted sum, over a few complex z on a circle, of the product of
its items' w z / (1 + w z).

Products of large matrices are `einsum`s. `@` wakes the threads of BLAS, whose spinning then slowed
the rest of a `mine` by a fifth.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Floats
from idpi_store.statistics.histograms import Histogram, log_odds, merged

_POINTS = np.arange(9)
"""The points of a circle that are used. Their mirror images add only the conjugate."""
_MOST_LOG_WEIGHT = 250.0
_AT_ONCE = 50_000
"""NumPy's temporaries for this many terms stay in the cache."""
_MOST_ROUNDS = 60


class Weights(NamedTuple):
    """A value for each distinct support."""

    weight: Floats
    fitted: Floats
    """The support in the model, which is the real one to within the fit's tolerance."""
    twins: Floats
    """The expected support of two items that both have this one."""


class _Circles(NamedTuple):
    """A radius for each size, and by size and point the z over it and its share in the sum."""

    radii: Floats
    turns: Array
    shares: Array


def fit_weights(
    supports: Histogram, sizes: Histogram, fineness: float = 1
) -> tuple[Weights, Floats]:
    """Return the weights, and by support and size the chance that a basket holds the item.

    A few merged supports settle the circles, on which each support then finds its own weight.
    A larger `fineness` merges fewer.
    """
    n_filled = sizes.counts[sizes.values > 0].sum()
    positions = log_odds(supports.values, n_filled)
    few = merged(supports, fineness * positions)
    log_weights, circles = _fit_circles(few, sizes)
    start = np.interp(positions, log_odds(few.values, n_filled), log_weights)
    return _refine(supports.values, start, circles, sizes.counts)


def over_items(n_items: Floats, values: Array) -> Array:
    """Add up `values`, whose first axis has the supports that `n_items` items each have."""
    total: Array = np.einsum("l,l...", n_items, values)
    return total


def _damped(step: Floats) -> Floats:
    """Shorten Newton's steps in log odds to lengths that do not overshoot."""
    return np.copysign(np.log1p(np.abs(step)), step)


def _fit_circles(items: Histogram, sizes: Histogram) -> tuple[Floats, _Circles]:
    """Find the log weights by Newton's method.

    Where the counts force an item into some baskets, or out of them, weights drift apart until
    the chance of anything else is within the tolerance.
    """
    n, n_items = sizes.counts.sum(), items.counts.sum()
    log_weights = log_odds(items.values, n)
    log_radii = log_odds(sizes.values + 0.01, n_items) - np.log(items.values.mean() / n)
    tolerance = 1e-4 * _deviation(items.values, n)
    for _ in range(_MOST_ROUNDS):
        fitted_weights = log_weights
        log_radii, circles = _circles(np.exp(log_weights), items.counts, sizes.values, log_radii)
        odds = np.exp(log_weights)[:, None, None] * (circles.radii[:, None] * circles.turns)
        terms = odds / (1 + odds)
        chances = (terms * circles.shares).real.sum(axis=2)
        fitted = np.einsum("ls,s", chances, sizes.counts)
        if (np.abs(items.values - fitted) < tolerance).all():
            break
        # The real part of a product is the dot product of one factor with the other's conjugate.
        weighted = (terms * (circles.shares * sizes.counts[:, None])).conj()
        pairs = np.einsum("ap,bp", *(x.reshape(len(x), -1).view(float) for x in (weighted, terms)))
        slopes = (pairs - np.einsum("as,bs", chances * sizes.counts, chances)) * items.counts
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
        missing, variance = (
            sizes - over_items(n_items, chances),
            over_items(n_items, chances / (1 + odds)),
        )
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
    shares = np.exp(over_items(n_items, logs) - 1j * sizes[:, None] * angles)
    shares[:, 1:] *= 2
    shares /= shares.real.sum(axis=1, keepdims=True)
    return log_radii, _Circles(odds[0] / weights[0], turns, shares)


def _refine(
    supports: Floats, log_weights: Floats, circles: _Circles, baskets: Floats
) -> tuple[Weights, Floats]:
    weights, twins = np.empty((2, len(supports)))
    chances = np.empty((len(supports), len(baskets)))
    tolerance = 1e-4 * _deviation(supports, baskets.sum())
    unsettled = np.arange(len(supports))
    for _ in range(_MOST_ROUNDS):
        weights[unsettled] = np.exp(log_weights[unsettled])
        for some in np.array_split(unsettled, 1 + len(unsettled) * circles.turns.size // _AT_ONCE):
            once, twice = _moments(weights[some], circles)
            chances[some], twins[some] = once.T, over_items(baskets, twice)
        fitted = np.einsum("ls,s", chances, baskets)
        unsettled = np.flatnonzero(np.abs(supports - fitted) > tolerance)
        if not len(unsettled):
            break
        step = (supports - fitted) / np.maximum(fitted - twins, tolerance)
        log_weights[unsettled] += step[unsettled].clip(-1, 1)
    return Weights(weights, fitted, twins), chances.clip(0, 1)


def _moments(weights: Floats, circles: _Circles) -> tuple[Floats, Floats]:
    """Return by size and weight the chance of one such item, and of two.

    With q the chance at the radius and v = q (1 - q), the term at a turn t is
    (q^2 + v t) / (1 - v |t - 1|^2). Its denominator is real, which is far quicker.
    """
    radii, turns, shares = circles
    odds = radii[:, None] * weights
    chances = odds / (1 + odds)
    squares, v = chances**2, chances / (1 + odds)
    factors = 1 / (1 - (np.abs(turns - 1) ** 2)[:, :, None] * v[:, None])
    powers = np.stack([shares.real, (shares * turns).real, (shares * turns**2).real], axis=1)
    one, two = (powers[:, :2] @ factors).swapaxes(0, 1), (powers @ factors**2).swapaxes(0, 1)
    return (
        squares * one[0] + v * one[1],
        squares * (squares * two[0] + 2 * v * two[1]) + v**2 * two[2],
    )


def _deviation(supports: Floats, n: float) -> Floats:
    """Return how much such supports vary by chance, which is the scale for a misfit."""
    return np.sqrt(supports * (n - supports + 1) / n)
