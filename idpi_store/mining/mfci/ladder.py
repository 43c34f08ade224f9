"""The round thresholds at which a search may stop: numbers of two significant digits.

A fixed ladder makes a chosen threshold depend on the data alone, not on the path to it.
"""

import math

_LOWEST = 1e-20
"""Below any positive correlation that counts can give."""


def threshold_at(rung: int) -> float:
    decade, step = divmod(rung, 90)
    return float(f"{10 + step}e{decade - 1}")


def rung_above(value: float) -> int:
    """Return the lowest rung whose threshold exceeds `value`."""
    mantissa, decade = f"{max(value, _LOWEST):.1e}".split("e")
    nearest = 90 * int(decade) + round(10 * float(mantissa)) - 10
    return nearest + (threshold_at(nearest) <= value)


def round_up(value: float) -> float:
    """Return the lowest threshold on the ladder that is at least `value`."""
    return threshold_at(rung_above(math.nextafter(value, 0)))
