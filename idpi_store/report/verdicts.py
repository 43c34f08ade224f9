"""The verdict of `mine --check` on each itemset of a report, with what explains it."""

import math
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.base.ragged import take
from idpi_store.mining.checking import check_queries
from idpi_store.operations.check import Queries, significance_columns
from idpi_store.operations.mined_verdicts import verdicts_of
from idpi_store.operations.session import Snapshot
from idpi_store.statistics.corrections import layered_log_alphas

ALPHA = 0.05
LONGEST_EXPLAINED = 14
"""Longer itemsets are mostly kits. `verdicts_of` judges those quickly, but names no split."""

_SIGNIFICANCE = ("log10_p", "productive", "non_redundant")
_REASONS = ("expected_support", "weakest_expected", "weakest", "same_support")


def verdict_fields(snapshot: Snapshot, codes: Ragged) -> dict[str, list[Any]]:
    """Return a value per itemset, or None where it is not known, and "log10_alpha" per size.

    "weakest" and "same_support" are masks over an itemset's items, as in `Verdicts`.
    """
    catalog, sizes = snapshot.catalog, codes.sizes
    log_alphas = layered_log_alphas(ALPHA, len(catalog.names), int(sizes.max(initial=2)))
    fields = {field: np.full(len(sizes), None) for field in (*_SIGNIFICANCE, *_REASONS)}
    short, long = map(np.flatnonzero, (sizes <= LONGEST_EXPLAINED, sizes > LONGEST_EXPLAINED))
    if len(short):
        ids = Queries(catalog, take(codes, short)).ids()
        verdicts = check_queries(snapshot.index, ids, snapshot.progress)
        found = {
            **significance_columns(verdicts, log_alphas[sizes[short]]),
            "expected_support": verdicts.largest_product / snapshot.n,
            "weakest_expected": verdicts.weakest_product / snapshot.n,
            "weakest": verdicts.weakest,
            "same_support": verdicts.same_support,
        }
        for field, column in fields.items():
            column[short] = found[field].tolist()
    if len(long):
        found = verdicts_of(snapshot, catalog.lists(take(codes, long)), ALPHA)
        for field in _SIGNIFICANCE:
            fields[field][long] = found[field].tolist()
    return {
        **{field: list(map(_compact, column)) for field, column in fields.items()},
        "log10_alpha": (log_alphas / math.log(10)).tolist(),
    }


def _compact(value: float | None) -> float | None:
    """Shorten a value that is only ever shown. A flag becomes 0 or 1."""
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return None if value is None else int(value)
