"""What a pair search would cost at each threshold, from item supports alone."""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints
from idpi_store.mining.mfci.bounds import Bounds
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, Measure

_STEPS_A_SECOND = 5e8
_STEPS_TO_INDEX_AN_ENTRY = 15


class Estimate(NamedTuple):
    """A value per threshold."""

    candidate_pairs: Ints
    items_counted: Ints
    """How many items' branches of pairs would be counted."""
    seconds: Floats


def useful_thresholds(bounds: Bounds, measure: Measure, n_items: int) -> Floats:
    """Return up to twelve thresholds, stepping 5, 2, 1, down from the highest bound."""
    own = np.arange(len(bounds.levels))
    partners = own + (bounds.sizes == 1)
    paired = partners < len(own)
    highest = np.nanmax(bounds.bound(own[paired], partners[paired]), initial=-math.inf)
    if not highest > measure.independence:
        return np.array([measure.independence])
    top = math.floor(math.log10(highest))
    steps = [float(f"{digit}e{power}") for power in range(top, top - 9, -1) for digit in (5, 2, 1)]
    steps = [step for step in steps if measure.independence <= step <= highest]
    if measure is LIKELIHOOD_RATIO:
        # The thresholds worth choosing lie just above chance, however high the bounds go.
        return np.array([s for s in steps if s > min(chance_level(n_items), highest) / 5][-12:])
    return np.array(steps[:12])


def estimate(bounds: Bounds, thresholds: Floats, search: str, n: int) -> Estimate:
    """Estimate each threshold. The time assumes independent items, so it is rough."""
    candidates = bounds.candidate_pairs(bounds.turning_points(thresholds, search))
    entries = bounds.levels * bounds.sizes.astype(float)
    commoner_entries = entries.sum() - np.cumsum(entries) + entries / 2
    commoner_items = bounds.sizes.sum() - np.cumsum(bounds.sizes) + bounds.sizes / 2
    by_path = entries * (10 + commoner_entries / max(n, 1))
    by_bitmap = bounds.sizes * commoner_items * n / 256
    counted = candidates > 0
    steps = counted @ np.minimum(by_path, by_bitmap)
    steps += counted.any(axis=1) * _STEPS_TO_INDEX_AN_ENTRY * entries.sum()
    seconds = np.array([float(f"{step / _STEPS_A_SECOND:.1g}") for step in steps])
    return Estimate(candidates.sum(axis=1), counted @ bounds.sizes, seconds)
