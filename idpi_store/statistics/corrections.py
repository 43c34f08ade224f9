"""Critical values, in natural logs, that allow for the number of hypotheses tested."""

import math

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints

ALPHA = 0.05
"""The level of what is tested without being asked for: `beyond_size`, saved groups, a report."""
CORRECTIONS = ("none", "holm", "bh", "layered")


def passes(log_p: Floats, log_alpha: Floats | float) -> Flags:
    """Is p <= alpha? Logs round most exact ties the wrong way, so 1e-9 apart counts as equal."""
    return log_p <= log_alpha + 1e-9


def layered_log_alphas(alpha: float, n_items: int, longest: int) -> Floats:
    """Return Webb's layered critical value for each itemset size up to `longest`."""
    log_alphas = np.full(max(longest, 1) + 1, math.log(alpha))
    for size in range(2, longest + 1):
        n_itemsets = max(math.comb(n_items, size), 1)
        share = math.log(alpha) - (size - 1) * math.log(2) - math.log(n_itemsets)
        log_alphas[size] = min(log_alphas[size - 1], share)
    return log_alphas


def pair_log_alpha(alpha: float, n_items: int) -> float:
    return float(layered_log_alphas(alpha, n_items, 2)[2])


def critical_values(
    log_p: Floats, sizes: Ints, alpha: float, correction: str, n_items: int
) -> Floats:
    """Return the log of the level that each of these distinct hypotheses must pass."""
    count, log_alpha = len(log_p), math.log(alpha)
    if correction == "layered":
        return layered_log_alphas(alpha, n_items, int(sizes.max(initial=2)))[sizes]
    if correction == "holm" and count:
        levels = log_alpha - np.log(np.arange(count, 0, -1))
        failing = np.flatnonzero(~passes(np.sort(log_p), levels))
        log_alpha = levels[failing[0] if len(failing) else -1]
    elif correction == "bh" and count:
        levels = log_alpha + np.log(np.arange(1, count + 1) / count)
        log_alpha = levels[np.flatnonzero(passes(np.sort(log_p), levels)).max(initial=0)]
    return np.full(count, log_alpha)


def chance_level(n_items: int) -> float:
    """Return the likelihood ratio that independent items reach in at most 5% of data sets."""
    return math.log10(max(math.comb(n_items, 2), 1) / 0.05)
