"""Splits of itemsets into two sides, and how often the sides meet in the size model.

A side of several items is spread over the sizes as its items' product is, with its odds scaled to
give it its real support. That is the model of shuffled copies which keep the side's support too.
Within each size the two sides keep the odds ratio that competing for places gives them.
"""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Floats, Ints
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import rows_at
from idpi_store.statistics.size_model import Profile, SizeModel, expect_pairs, levels_of

_LEAST_CHANCE = 1e-250
_MOST_CHANCE = 1 - 1e-12
_MOST_ITEMS = 64
_MARGIN = 0.1
"""Beyond pairs the model is approximate, by up to this much in log odds on very short baskets."""


class Splits(NamedTuple):
    """Two sides to test against each other, within the transactions that hold the `given` items.

    All three are bit masks. `start` is where the supports of the itemset's subsets begin.
    """

    start: Ints
    left: Ints
    right: Ints
    given: Ints

    def tables(self, supports: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """Return the supports of both sides together, of each side, and of the given items."""
        within = self.start + self.given
        left, right = within + self.left, within + self.right
        return supports[left + self.right], supports[left], supports[right], supports[within]


def expect_splits(model: SizeModel, supports: Ints, splits: Splits) -> Floats:
    """Return how often the sides meet in shuffled copies, and in a second row a rival figure.

    That is the proportional profile's for a pair. Otherwise it is the larger one, plus a margin.
    """
    paired = np.bitwise_count(splits.left | splits.right | splits.given) == 2
    if paired.all():
        return expect_pairs(model, *splits.tables(supports)[1:3])
    expected = np.empty((2, len(paired)))
    if paired.any():
        expected[:, paired] = expect_pairs(model, *rows_at(splits, paired).tables(supports)[1:3])
    longer, n_sizes = np.flatnonzero(~paired), len(model.shuffled.rivals)
    profiles = model.shuffled, model.proportional
    counted = _Counted(supports.astype(np.int32, copy=False), levels_of(model, supports))

    def piece(first: int, last: int) -> None:
        scratch = _Scratch(np.empty((6, n_sizes)), np.empty(_MOST_ITEMS, np.int64))
        _expect_splits(profiles, counted, splits, longer[first:last], scratch, expected)

    threads.run(piece, threads.even_spans(len(longer), 200 + 20 * n_sizes))
    return expected


class _Counted(NamedTuple):
    supports: Ints
    levels: Ints
    """The level of each subset that is a single item."""


class _Scratch(NamedTuple):
    rows: Floats
    order: Ints


@lean
def _expect_splits(
    profiles: tuple[Profile, Profile],
    counted: _Counted,
    splits: Splits,
    chosen: Ints,
    scratch: _Scratch,
    expected: Floats,
) -> None:
    for at in chosen:
        start, given = splits.start[at], splits.given[at]
        own = _Counted(counted.supports[start:], counted.levels[start:])
        masks = given, given | splits.left[at], given | splits.right[at]
        n, left, right = wide(own.supports[given]), own.supports[masks[1]], own.supports[masks[2]]
        least, most = max(wide(left) + right - n, 0), min(left, right)
        expected[0, at] = expected[1, at] = most
        if least == most:
            continue
        # With one size there is only one way to spread an item.
        both = 0.0
        for row in range(min(len(profiles[0].rivals), 2)):
            expected[row, at] = min(max(_meetings(profiles[row], own, masks, scratch), least), most)
            both = max(both, expected[row, at])
        # The slope of the support against the log odds ratio.
        inverses = 0.0
        for cell in (both, left - both, right - both, n - left - right + both):
            inverses += 1 / max(cell, 1e-100)
        expected[1, at] = both + _MARGIN / inverses


@inlined
def _meetings(
    profile: Profile, own: _Counted, masks: tuple[int, int, int], scratch: _Scratch
) -> float:
    """Return how often two sides meet. `masks` are the given items, alone and with each side."""
    rows, order = scratch
    given, left, right, both, baskets, spare = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    for row, mask in enumerate((masks[0], masks[1], masks[2], masks[1] | masks[2])):
        n_items = _sorted_levels(own.levels, mask, order)
        _chances(profile, n_items, order, rows[row], (baskets, spare))
    for k in range(len(both)):
        inverse = 1 / given[k]
        left[k] = min(left[k] * inverse, _MOST_CHANCE)
        right[k] = min(right[k] * inverse, _MOST_CHANCE)
        both[k] = _odds_ratio(both[k] * inverse, left[k], right[k])
    for k in range(len(both)):
        baskets[k] = profile.sizes.counts[k]
    for row, mask in enumerate(masks):
        if mask & (mask - 1):
            _scale_odds(
                rows[row], baskets, own.supports[masks[0] if row else 0], own.supports[mask]
            )
        if row == 0:
            for k in range(len(both)):
                baskets[k] *= given[k]
    for k in range(len(both)):
        spare[k] = baskets[k] * _joint_chance(left[k], right[k], both[k])
    total = 0.0
    for meetings in spare:
        total += meetings
    return total


@inlined
def _sorted_levels(levels: Ints, mask: int, order: Ints) -> int:
    """Put the levels of the items of `mask` in `order`, highest first, and return their number."""
    count = 0
    while mask:
        level, place = levels[mask & -mask], count
        while place and order[place - 1] < level:
            order[place] = order[place - 1]
            place -= 1
        order[place], count, mask = level, count + 1, mask & (mask - 1)
    return count


@inlined
def _chances(
    profile: Profile, n_items: int, order: Ints, chances: Floats, tally: tuple[Floats, Floats]
) -> None:
    """Find for each class the chance of holding all the items, which take their places in turn.

    The places that those before it fill beyond their usual share are missing for an item and for
    all the others, in proportion to their rivalries.
    """
    missing, rivals = tally
    if not n_items:
        chances[:] = 1.0
        return
    alone, rivalry = profile.chances[order[0]], profile.rivalry[order[0]]
    for k in range(len(chances)):
        chances[k] = max(alone[k], 1e-15)
    for k in range(len(chances) if n_items > 1 else 0):
        missing[k], rivals[k] = 1 - alone[k], profile.rivals[k] - alone[k] * rivalry[k]
    for taken in range(1, n_items):
        alone, rivalry = profile.chances[order[taken]], profile.rivalry[order[taken]]
        for k in range(len(chances)):
            # No chance is quite zero, so scaling can give a side any support.
            room = max(1 - rivalry[k] * missing[k] / max(rivals[k], 1e-12), 0.02)
            room = room if profile.sizes.values[k] > taken else 1e-9
            chances[k] = max(chances[k] * max(alone[k], 1e-15) * room, _LEAST_CHANCE)
            missing[k] += 1 - alone[k]
            rivals[k] -= alone[k] * rivalry[k]


@inlined
def _odds_ratio(both: float, left: float, right: float) -> float:
    """Return the odds ratio of two sides with these chances. Competing never makes it exceed 1."""
    neither = max(1 - (left + right) + both, 0.0)
    ratio = both * neither / max(max(left - both, 0.0) * max(right - both, 0.0), 1e-300)
    return min(ratio, 1.0)


@inlined
def _joint_chance(left: float, right: float, odds_ratio: float) -> float:
    """Return the chance of both sides: the root of the quadratic that the odds ratio sets."""
    product, short = left * right, 1 - odds_ratio
    middle = 1 - short * (left + right)
    root = math.sqrt(middle * middle + 4 * short * odds_ratio * product)
    above = 2 * odds_ratio * product if middle > 0 else root - middle
    return above / (root + middle if middle > 0 else 2 * short)


@inlined
def _scale_odds(chances: Floats, baskets: Floats, n: int, support: int) -> None:
    """Multiply all odds by the one factor that makes the chances add up to `support`.

    Newton's method works on the reciprocals of the sum and the factor, where one class is a line.
    """
    tolerance = 1e-3 * max(min(support, n - support), 1)
    for _ in range(200):
        total = squares = 0.0
        for k in range(len(chances)):
            total += baskets[k] * chances[k]
            squares += baskets[k] * chances[k] * chances[k]
        if abs(total - support) < tolerance:
            return
        slope = max(total - squares, 1e-13 * total)
        needed = total * total - squares * support
        factor = support * slope / needed if needed > 0 else 4 * support / total
        for k in range(len(chances)):
            scaled = chances[k] * factor
            chances[k] = min(scaled / (1 - chances[k] + scaled), _MOST_CHANCE)
