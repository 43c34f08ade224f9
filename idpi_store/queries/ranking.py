"""Puts results in their deterministic order: best first, then by items."""

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.ragged import recode, sorted_order, take
from idpi_store.datasets.catalog import Catalog


def places_by(score: Array) -> Ints:
    """Return small integers that rise as `score` falls, equal where it is equal."""
    if score.dtype.kind == "i":
        return score.max(initial=0) - score  # type: ignore[no-any-return]
    return np.unique(-score, return_inverse=True)[1]


def ranked(catalog: Catalog, itemsets: Ragged, score: Array) -> tuple[Ragged, Ints]:
    """Return itemsets of ids as sorted codes, in result order, and that order."""
    codes = recode(itemsets, catalog.codes)
    order, _ = sorted_order(codes, places_by(score))
    return take(codes, order), order
