"""Scores itemsets of any length against the support that independent items would give."""

import math

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Floats, Ints, Ragged
from idpi_store.base.jit import lean
from idpi_store.base.ragged import list_at, sort_small
from idpi_store.statistics.measures import Counts, Measure

_RESCALE = 2.0**500
_BLOCK = 16_384
"""NumPy's temporaries for this many itemsets stay in the cache."""


def score_itemsets(
    measure: Measure, itemsets: Ragged, supports: Ints, item_supports: Ints, n: int
) -> Floats:
    """Return the correlation of each itemset, given its support."""
    correlations = np.empty(itemsets.n_lists)
    scratch_size = int(itemsets.sizes.max(initial=0))

    def piece(first: int, last: int) -> None:
        scratch = np.empty(scratch_size, np.int64)
        for start in range(first, last, _BLOCK):
            stop = min(start + _BLOCK, last)
            expected, logs = np.empty((2, stop - start))
            _expect(itemsets, start, item_supports, n, scratch, expected, logs)
            counts = Counts(supports[start:stop].astype(float), expected, logs.view, n)
            correlations[start:stop] = measure.score(counts)

    threads.run(piece, threads.even_spans(itemsets.n_lists, 40))
    return correlations


@lean
def _expect(
    itemsets: Ragged,
    start: int,
    item_supports: Ints,
    n: int,
    scratch: Ints,
    expected: Floats,
    logs: Floats,
) -> None:
    """Multiply supports in sorted order, so that rounding never depends on item ids.

    Dividing once at the end keeps small cases, and with them exact independence, exact.
    """
    for i in range(len(expected)):
        items = list_at(itemsets, start + i)
        supports = scratch[: len(items)]
        for j in range(len(items)):
            supports[j] = item_supports[np.uint32(items[j])]
        sort_small(supports)
        above, below, rescaled = float(supports[0]), 1.0, 0
        for support in supports[1:]:
            above *= support
            below *= n
            if below > _RESCALE:
                below /= _RESCALE
                rescaled += 1
            if above > _RESCALE:
                above /= _RESCALE
                rescaled -= 1
        expected[i] = math.ldexp(above / below, -500 * rescaled) if rescaled else above / below
        logs[i] = math.log(above / below) - rescaled * math.log(_RESCALE)
