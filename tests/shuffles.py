"""Counts for the adjusted test, taken naively from synthetic baskets."""

from collections import namedtuple
from itertools import combinations

import numpy as np

from idpi_store.base.arrays import Ragged, matrix_lists, ragged_of
from idpi_store.statistics import adjusted
from idpi_store.statistics.adjusted import Stratum
from idpi_store.statistics.size_model import fit_size_model


def matrix_of(baskets: Ragged, n_items=None):
    matrix = np.zeros((baskets.n_lists, n_items or baskets.items.max() + 1), bool)
    matrix[np.repeat(np.arange(baskets.n_lists), baskets.sizes), baskets.items] = True
    return matrix


def baskets_of(matrix):
    return ragged_of([np.flatnonzero(row) for row in matrix])


def model_of(matrix):
    return fit_size_model(matrix.sum(axis=0), np.bincount(matrix.sum(axis=1), minlength=1))


def all_pairs(matrix, *, by_size=True):
    first, second = np.triu_indices(matrix.shape[1], 1)
    counts = (matrix.T.astype(float) @ matrix).astype(np.int64)
    supports, model = counts.diagonal(), model_of(matrix) if by_size else None
    return PairStratum(counts[first, second], supports[first], supports[second], len(matrix), model)


def subset_supports(matrix, itemsets):
    """Return the supports by mask of itemsets of one length."""
    itemsets = np.array(itemsets)
    masks = np.arange(1 << itemsets.shape[1])
    codes = (matrix[:, items] @ (1 << np.arange(len(items))) for items in itemsets)
    counts = np.array([np.bincount(code, minlength=len(masks)) for code in codes])
    return matrix_lists(counts @ (masks[:, None] & masks == masks))


def stratum_of(matrix, itemsets, *, by_size=True):
    return Stratum(subset_supports(matrix, itemsets), model_of(matrix) if by_size else None)


def itemsets_of(n_items, size):
    return list(combinations(range(n_items), size))


PairStratum = namedtuple("PairStratum", "both left right n model")


def adjust_pairs(strata, **options):
    both = sum(stratum.both for stratum in strata)
    return adjusted.adjust_pairs(both, [stratum[1:] for stratum in strata], **options)
