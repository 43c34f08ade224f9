"""Odds ratios and their 95% intervals, over one stratum or several."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged

_NORMAL_975 = 1.959963984540054


class OddsRatios(NamedTuple):
    ratio: Floats
    low: Floats
    high: Floats


def odds_ratios(strata: Iterable[tuple[Ints, Ints, Ints, Ints | int]]) -> OddsRatios:
    """Return Mantel and Haenszel's odds ratios, with Robins, Breslow and Greenland's intervals.

    Each stratum gives the supports of both sides together, of each side, and its n. With one
    stratum these are the plain odds ratio and Woolf's interval. Nothing is added to an empty cell:
    the ratio is then 0 or infinite, or NaN for 0 / 0, and its interval is NaN.
    """
    sums: Floats | float = 0.0
    for both, left, right, n in strata:
        cells = np.array([both, left - both, n - left - right + both, right - both], float)
        share = 1 / np.maximum(n, 1)
        # Each diagonal's product, and that weighted by the share of the second diagonal.
        products = cells[:2] * cells[2:] * share
        sums = sums + np.array([products, products * ((cells[1] + cells[3]) * share)])
    with np.errstate(divide="ignore", invalid="ignore"):
        products, weighted = np.asarray(sums)
        together, apart, means = products[0], products[1], weighted / products
        ratio, unlike = together / apart, (means[0] + means[1]) / 2
        reach = np.exp(_NORMAL_975 * np.sqrt((1 - unlike) / together + unlike / apart))
        return OddsRatios(ratio, ratio / reach, ratio * reach)


def split_odds_ratios(subset_supports: Ragged, sides: Ints) -> OddsRatios:
    """Return the odds ratio of a side of each itemset, given as a mask, against the rest of it."""
    offsets, supports = subset_supports
    nothing, whole = offsets[:-1], offsets[1:] - 1
    left, right = supports[nothing + sides], supports[whole - sides]
    return odds_ratios([(supports[whole], left, right, supports[nothing])])
