"""The tails of the adjusted test, in natural logs, given the support that is expected.

They are those of Fisher's noncentral distribution, as if every transaction had the same chances of
holding both sides, one or neither. Where the chances differ, by size or by stratum, the support
varies less than that (Hoeffding 1956), so the tails err on the safe side. Nothing but the expected
support has to be added over strata.
"""

import math

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Floats
from idpi_store.base.jit import inlined, lean

_SLACK = 1e-12
"""No cell is expected to be emptier than this, which keeps every logarithm finite."""


def log_upper_tails(
    both: Array, left: Array, right: Array, n: Array | int, expected: Floats
) -> Floats:
    """Return the log chance of `both` or more co-occurrences of sides with these supports."""
    table, tails = np.empty((5, len(both))), np.empty(len(both))
    table[0], table[1], table[2], table[3], table[4] = both, left, right, n, expected
    threads.run(lambda a, b: _log_tails(table, a, b, tails), threads.even_spans(len(both), 100))
    return tails


def log_lower_tails(
    both: Array, left: Array, right: Array, n: Array | int, expected: Floats
) -> Floats:
    """Return the log chance of `both` or fewer co-occurrences."""
    rarer, commoner = np.minimum(left, right), np.maximum(left, right)
    return log_upper_tails(rarer - both, rarer, n - commoner, n, rarer - expected)


@lean
def _log_tails(table: Floats, start: int, stop: int, tails: Floats) -> None:
    for i in range(start, stop):
        left, right = min(table[1, i], table[2, i]), max(table[1, i], table[2, i])
        tails[i] = _saddlepoint(table[0, i], left, right, table[3, i], table[4, i])


@inlined
def _saddlepoint(both: float, left: float, right: float, n: float, expected: float) -> float:
    """Skovgaard's double saddlepoint approximation, in Barndorff-Nielsen's form."""
    rest, seen = n - left - right, both - 0.5
    if both <= max(-rest, 0.0):
        return 0.0
    log_odds, deviance, ratios, information, stirling = 0.0, 0.0, 1.0, 0.0, 0.0
    for margin, sign in ((0.0, 1.0), (rest, 1.0), (left, -1.0), (right, -1.0)):
        cell, mean = max(margin + sign * seen, 0.5), max(margin + sign * expected, _SLACK)
        log = math.log1p((cell - mean) / mean)
        log_odds += sign * log
        deviance += cell * log - (cell - mean)
        ratios *= cell / mean
        information += 1 / mean
        # Stirling's next term: without it, p is 7% too low for each cell that is about to empty.
        stirling += (sign < 0) / (24 * cell)
    root = math.copysign(math.sqrt(2 * abs(deviance)), log_odds)
    if abs(root) < 1e-3:
        # At the centre both statistics vanish, and their ratio is lost in rounding.
        return min(_log_normal_tail(-0.5) + stirling, 0.0)
    shift = math.log(2 * math.sinh(log_odds / 2) * math.sqrt(ratios / information) / root)
    # Moving the deviate overshoots where the shift is large, so one that lowers p divides it.
    scaled = max(shift, 0.0) if root > 0 else 0.0
    return min(_log_normal_tail(root + (shift - scaled) / root) - scaled + stirling, 0.0)


@inlined
def _log_normal_tail(z: float) -> float:
    """SciPy's `log_ndtr(-z)`, whose import would add a fifth to a short command."""
    if z < 30:
        return math.log(0.5 * math.erfc(z / math.sqrt(2)))
    return -z * z / 2 - math.log(z * math.sqrt(2 * math.pi)) + math.log1p((3 / z**2 - 1) / z**2)
