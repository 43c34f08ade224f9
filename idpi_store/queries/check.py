"""`check`, and the one place where verdicts become the columns that users see."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, matrix_lists, offsets_of, ragged_of
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.ragged import sorted_order, split_by_mask, take
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.mining.checking import check_queries, check_subsets
from idpi_store.queries.itemset_input import Queries, Typed, look_up
from idpi_store.results.columns import Column, Splits
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import critical_values, passes
from idpi_store.statistics.fisher import log_lower_tails, log_tails
from idpi_store.statistics.verdicts import (
    LONGEST_QUERY,
    LONGEST_WITH_SUBSETS,
    Verdicts,
    leverage,
    lift,
)

_LOG_10 = math.log(10)


def check_typed(
    snapshot: Snapshot,
    typed: Typed,
    alpha: float,
    correction: str,
    *,
    subsets: bool,
    allow_unknown: bool,
) -> Results[Verdict]:
    longest = LONGEST_WITH_SUBSETS if subsets else LONGEST_QUERY
    queries = look_up(snapshot, typed, allow_unknown=allow_unknown, longest=longest)
    return check(snapshot, queries, alpha, correction, subsets=subsets)


def check(
    snapshot: Snapshot, queries: Queries, alpha: float, correction: str, *, subsets: bool = False
) -> Results[Verdict]:
    """Return the verdict on each query or, with `subsets`, on each distinct subset of one."""
    catalog, dataset = queries.catalog, snapshot.dataset()
    firsts, which = distinct_lists(queries.codes)
    distinct = (
        Queries(catalog, take(queries.codes, firsts)) if len(firsts) < len(which) else queries
    )
    if subsets:
        ids, verdicts = check_subsets(dataset, distinct.ids(), snapshot.progress)
        codes = Ragged(ids.offsets, catalog.codes[ids.items])
        firsts, _ = distinct_lists(codes)
        queries, verdicts = Queries(catalog, take(codes, firsts)), verdicts.where(firsts)
        firsts = which = np.arange(len(firsts))
    else:
        verdicts = check_queries(dataset, distinct.ids(), snapshot.progress)
        verdicts = verdicts if distinct is queries else verdicts.where(which)
    n_items = len(snapshot.catalog.names)
    log_alpha = levels(verdicts, queries.codes.sizes, firsts, alpha, correction, n_items)[which]
    columns = verdict_columns(queries, verdicts, log_alpha, snapshot.n)
    return Results(columns, row=partial(Verdict, _Evidence(dataset, catalog)))


def levels(
    verdicts: Verdicts, sizes: Ints, distinct: Ints, alpha: float, correction: str, n_items: int
) -> Floats:
    """Return the log of the level for each `distinct` itemset. A repeat is no new hypothesis."""
    return critical_values(verdicts.log_p[distinct], sizes[distinct], alpha, correction, n_items)


def check_found(snapshot: Snapshot, codes: Ragged, alpha: float) -> dict[str, Column]:
    """Return the verdicts on itemsets of any length that a search has found.

    One that is too long to test is tested with two items of each kit, which give the supports
    of every bipartition that more would. It then names no subset. If it is still too long,
    its figures are None.
    """
    catalog, dataset, sizes = snapshot.catalog, snapshot.dataset(), codes.sizes
    tested, is_long = Queries(catalog, codes).ids(), sizes > LONGEST_QUERY
    too_long = np.zeros(len(sizes), bool)
    if is_long.any():
        lists = tested.lists()
        for at in np.flatnonzero(is_long).tolist():
            short = _two_of_each_kit(dataset, tested.at(at))
            too_long[at] = len(short) > LONGEST_QUERY
            lists[at] = short[: 2 if too_long[at] else None]
        tested = ragged_of(lists)
        codes = Ragged(offsets_of(sizes * ~is_long), codes.items[np.repeat(~is_long, sizes)])
    verdicts = check_queries(dataset, tested, snapshot.progress)
    verdicts.weakest[is_long] = 0
    log_alpha = critical_values(verdicts.log_p, sizes, alpha, "layered", len(catalog.names))
    columns = verdict_columns(Queries(catalog, codes), verdicts, log_alpha, snapshot.n)
    for field, column in columns.items() if too_long.any() else ():
        if isinstance(column, np.ndarray):
            columns[field] = np.where(too_long, np.array(None), column)
    return columns


def _two_of_each_kit(dataset: Dataset, rest: Ints) -> list[int]:
    supports, kept = dataset.supports, []
    while len(rest):
        with_first = dataset.count(matrix_lists(np.stack([np.full_like(rest, rest[0]), rest], 1)))
        same = (with_first == supports[rest[0]]) & (with_first == supports[rest])
        kept += rest[same][:2].tolist()
        rest = rest[~same]
    return kept


def verdict_columns(
    queries: Queries, verdicts: Verdicts, log_alpha: Floats, n: int
) -> dict[str, Column]:
    catalog, codes = queries
    support, product = verdicts.support, verdicts.largest_product
    same_support = verdicts.same_support * (codes.sizes > 0)
    return {
        **catalog.columns("items", codes),
        "support": support,
        "expected_support": product / (n or math.nan),
        "lift": lift(support, product, n),
        "leverage": leverage(support, product, n),
        **p_columns(verdicts.log_p),
        "alpha": _shown_levels(log_alpha),
        "productive": passes(verdicts.log_p, log_alpha),
        "non_redundant": verdicts.same_support == 0,
        "weakest": Splits(*map(catalog.lists, split_by_mask(codes, verdicts.weakest))),
        "weakest_expected": verdicts.weakest_product / (n or math.nan),
        "same_support_as": catalog.lists(split_by_mask(codes, same_support)[0]),
    }


def _shown_levels(log_alpha: Floats) -> Floats:
    if len(log_alpha) and (log_alpha == log_alpha[0]).all():
        # Undoing the log would show 0.05 as 0.05000000000000001.
        return np.full(len(log_alpha), float(f"{math.exp(log_alpha[0]):.12g}"))
    return np.exp(log_alpha)


def p_columns(log_p: Floats) -> dict[str, Column]:
    return {"p_value": np.exp(log_p), "log10_p": log_p / _LOG_10}


@dataclass
class _Evidence:
    """Answers a verdict's further questions from the data as it was checked."""

    dataset: Dataset
    catalog: Catalog

    def log10_lower_tail(self, first: list[str], second: list[str]) -> float:
        sides = [self.catalog.ids_of(side).tolist() for side in (first + second, first, second)]
        both, left, right = self.dataset.count(ragged_of(sides))[:, None]
        return float(log_lower_tails(both, left, right, self.dataset.n)[0]) / _LOG_10

    def bipartitions(self, items: list[str]) -> Results[Row]:
        catalog, n = self.catalog, self.dataset.n
        codes = np.array([catalog.code_of[name] for name in items], np.int32)
        supports = self.dataset.count_subsets(matrix_lists(catalog.ids[codes][None])).supports.items
        whole = len(supports) - 1
        masks = np.arange(1, whole, 2)
        first, second = supports[masks].astype(np.int64), supports[whole ^ masks].astype(np.int64)
        log_p = log_tails(np.full(len(masks), supports[whole]), first, second, n)
        sides = split_by_mask(matrix_lists(np.tile(codes, (len(masks), 1))), masks)
        by_name, _ = sorted_order(sides[0])
        columns: dict[str, Column] = {
            "first": catalog.lists(sides[0]),
            "second": catalog.lists(sides[1]),
            "first_support": first,
            "second_support": second,
            "expected_support": first * second / (n or math.nan),
            **p_columns(log_p),
        }
        order = by_name[np.lexsort((-(first * second)[by_name], -log_p[by_name]))]
        return Results[Row](columns)[order]
