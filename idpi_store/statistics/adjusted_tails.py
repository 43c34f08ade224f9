"""The tails of the adjusted test, in natural logs, given the support that is expected.

They are those of Fisher's noncentral distribution, as if every transaction had the same chances of
holding both sides, one or neither. Where the chances differ, by size or by stratum, the support
varies less than that (Hoeffding 1956), so the tails err on the safe side. Nothing but the expected
support has to be added over strata.
"""

import numpy as np
from scipy.special import log_ndtr

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Floats

_BLOCK = 8192
"""NumPy's temporaries for this many tables stay in the cache."""
_SLACK = 1e-12
"""No cell is expected to be emptier than this, which keeps every logarithm finite."""


def log_upper_tails(
    both: Array, left: Array, right: Array, n: Array | int, expected: Floats
) -> Floats:
    """Return the log chance of `both` or more co-occurrences of sides with these supports."""
    tails = np.empty(len(both))
    columns = both, left, right, np.broadcast_to(n, len(both)), expected

    def piece(first: int, last: int) -> None:
        for start in range(first, last, _BLOCK):
            block = slice(start, min(start + _BLOCK, last))
            tails[block] = _saddlepoint(*(np.asarray(c[block], float) for c in columns))

    threads.run(piece, threads.even_spans(len(both), 20))
    return tails


def log_lower_tails(
    both: Array, left: Array, right: Array, n: Array | int, expected: Floats
) -> Floats:
    """Return the log chance of `both` or fewer co-occurrences."""
    rarer, commoner = np.minimum(left, right), np.maximum(left, right)
    return log_upper_tails(rarer - both, rarer, n - commoner, n, rarer - expected)


def _saddlepoint(both: Floats, left: Floats, right: Floats, n: Floats, expected: Floats) -> Floats:
    """Skovgaard's double saddlepoint approximation, in Barndorff-Nielsen's form."""
    left, right = np.minimum(left, right), np.maximum(left, right)
    rest = n - left - right
    possible = both > np.maximum(-rest, 0)
    seen = both - 0.5
    cells = np.maximum([seen, rest + seen, left - seen, right - seen], 0.5)
    means = np.maximum([expected, rest + expected, left - expected, right - expected], _SLACK)
    excess = cells - means
    logs = np.log1p(excess / means)
    log_odds = logs[0] + logs[1] - logs[2] - logs[3]
    root = np.copysign(np.sqrt(2 * np.abs((cells * logs - excess).sum(axis=0))), log_odds)
    # The information about the odds ratio, once the two supports are allowed for.
    spread = cells.prod(axis=0) / (means.prod(axis=0) * (1 / means).sum(axis=0))
    wald = 2 * np.sinh(log_odds / 2) * np.sqrt(spread)
    # At the centre both statistics vanish, and their ratio is lost in rounding.
    central = (np.abs(root) < 1e-3) | ~possible
    root, wald = np.where(central, 1, root), np.where(central, 1, wald)
    deviate = np.where(central, -0.5, root)
    shift = np.log(wald / root)
    # Moving the deviate overshoots where the shift is large, so one that lowers p divides it.
    scaled = np.where(root > 0, np.maximum(shift, 0), 0)
    tails = log_ndtr(-deviate - (shift - scaled) / root) - scaled
    # Stirling's next term: without it, p is 7% too low for each cell that is about to empty.
    tails += (1 / cells[2] + 1 / cells[3]) / 24
    return np.where(possible, np.minimum(tails, 0), 0.0)
