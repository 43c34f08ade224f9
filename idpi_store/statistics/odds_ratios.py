"""Odds ratios and their 95% intervals, over one stratum or several."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged
from idpi_store.statistics.splits import Splits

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
    sums: Floats = np.zeros((5, 1))
    for both, left, right, n in strata:
        neither, size = n - left - right + both.astype(float), np.maximum(n, 1)
        together = both * neither / size
        apart = np.multiply(left - both, right - both, dtype=float) / size
        alike = (both + neither) / size
        mixed = alike * apart + (1 - alike) * together
        sums = sums + np.array([together, apart, alike * together, (1 - alike) * apart, mixed])
    together, apart, alike_together, unlike_apart, mixed = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = together / apart
        variance = alike_together / together**2 + mixed / (together * apart)
        reach = np.exp(_NORMAL_975 * np.sqrt((variance + unlike_apart / apart**2) / 2))
        return OddsRatios(ratio, ratio / reach, ratio * reach)


def split_odds_ratios(subset_supports: Iterable[Ragged], sides: Ints) -> OddsRatios:
    """Return the odds ratio of a side of each itemset, given as a mask, against the rest of it.

    `subset_supports` has an entry for each stratum.
    """
    return odds_ratios(
        Splits(lists.offsets[:-1], sides, lists.sizes - 1 - sides, 0 * sides).tables(lists.items)
        for lists in subset_supports
    )
