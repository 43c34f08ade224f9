"""Histograms of supports and of basket sizes, and short ones that can stand in for them."""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Floats

_BAND = 0.5
"""Values are merged within bands of this width in log odds."""


class Histogram(NamedTuple):
    """Rising values and how often each occurs. After merging, neither need be whole."""

    values: Floats
    counts: Floats


def log_odds(count: Array, total: Array | float) -> Floats:
    """Return the log odds of `count` in `total`, finite even where the two are equal."""
    return np.log(count / (total - count + 0.5))


def merged(histogram: Histogram, positions: Floats, n_kept: int = 0) -> Histogram:
    """Replace the values in each band of `positions` by Gauss's two, which keep three moments.

    The first `n_kept` values stay as they are, and so does a histogram that is short anyway.
    """
    values, counts = histogram
    if len(values) <= 16:
        return histogram
    bands = positions // _BAND
    bands[:n_kept] = bands[0] - np.arange(n_kept, 0, -1)
    _, first, band = np.unique(bands, return_index=True, return_inverse=True)
    total = np.bincount(band, counts).astype(float)
    offsets = values - values[first][band]
    mean = np.bincount(band, counts * offsets) / total
    variance, third = (np.bincount(band, counts * (offsets - mean[band]) ** k) for k in (2, 3))
    varied = variance > 0
    skew = third / np.where(varied, 2 * variance, 1)
    reach = np.sqrt(variance / total + skew**2)
    upper = total * np.where(varied, (reach - skew) / np.where(varied, 2 * reach, 1), 0)
    centre = values[first] + mean + skew
    nodes = np.concatenate([centre - reach, (centre + reach)[varied]])
    order = np.argsort(nodes)
    return Histogram(nodes[order], np.concatenate([total - upper, upper[varied]])[order])
