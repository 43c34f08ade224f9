"""`check`, and the one place where verdicts become the columns that users see."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, joined, matrix_lists
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.ragged import rows_at, sorted_order, split_by_mask, take
from idpi_store.base.spelling import option
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.on_demand import dataset_for
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.checking import (
    Judged,
    Testing,
    check_subsets,
    judge_trees,
    query_trees,
    split_tests,
    testable,
)
from idpi_store.queries.itemset_input import Queries
from idpi_store.results.columns import Column, Splits, object_array
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import ADJUSTED_FIELDS, Verdict
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.corrections import critical_values, passes
from idpi_store.statistics.odds_ratios import OddsRatios
from idpi_store.statistics.verdicts import LONGEST_QUERY, leverage, lift

_LOG_10 = math.log(10)


def check(
    snapshot: Snapshot, queries: Queries, testing: Testing, *, subsets: bool = False
) -> Results[Verdict]:
    """Return the verdict on each query or, with `subsets`, on each distinct subset of one."""
    asked, judged, distinct = _judge(snapshot, queries, testing, subsets=subsets)
    columns = verdict_columns(asked, judged, testing, len(snapshot.catalog.names), distinct)
    return Results(columns, row=partial(Verdict, _Evidence(testing.adjustment, asked.catalog)))


def check_per(
    snapshot: Snapshot, queries: Queries, testings: Mapping[str | None, Testing], *, subsets: bool
) -> Results[Verdict]:
    """Like `check`, with a row for each value of a key. Each row is a hypothesis of its own."""
    if not testings:
        raise UsageError(f"No transaction is selected, so {option('per')} has no values.")
    pieces = []
    for done, testing in enumerate(testings.values()):
        snapshot.progress.tick("Checking each value", done, len(testings))
        asked, judged, (firsts, which) = _judge(snapshot, queries, testing, subsets=subsets)
        pieces.append(judged)
    query, value = np.divmod(np.arange(len(which) * len(pieces)), len(pieces))
    judged = rows_at(joined(pieces), value * len(which) + query)
    n = np.array([each.adjustment.dataset.n for each in testings.values()])[value]
    distinct = np.flatnonzero(np.isin(query, firsts)), which[query] * len(pieces) + value
    asked, n_items = asked._replace(codes=take(asked.codes, query)), len(snapshot.catalog.names)
    columns = verdict_columns(asked, judged, testing, n_items, distinct, n=n)
    share = judged.verdicts.support / np.where(n, n, math.nan)
    evidence = {key: _Evidence(each.adjustment, asked.catalog) for key, each in testings.items()}
    return Results(
        {
            "per": object_array(list(testings))[value],
            **columns,
            "n_transactions": n,
            "share": share,
        },
        row=lambda **fields: Verdict(evidence[fields["per"]], **fields),
    )


def _judge(
    snapshot: Snapshot, queries: Queries, testing: Testing, *, subsets: bool
) -> tuple[Queries, Judged, tuple[Ints, Ints]]:
    """Return the itemsets that get a row, their verdicts, and which of them are distinct."""
    catalog, test, progress = queries.catalog, testing.adjustment, snapshot.progress
    firsts, which = distinct_lists(queries.codes)
    repeats, loosest = len(firsts) < len(which), testing.loosest(len(snapshot.catalog.names))
    distinct = take(queries.ids(), firsts) if repeats else queries.ids()
    if subsets:
        ids, judged = check_subsets(test, distinct, loosest, progress)
        codes = Ragged(ids.offsets, catalog.codes[ids.items])
        firsts, _ = distinct_lists(codes)
        each = np.arange(len(firsts))
        return Queries(catalog, take(codes, firsts)), rows_at(judged, firsts), (each, each)
    judged = judge_trees(test, query_trees(test.dataset, distinct, progress), loosest)
    return queries, rows_at(judged, which) if repeats else judged, (firsts, which)


def check_found(
    snapshot: Snapshot, codes: Ragged, alpha: float, keys: tuple[str, ...] | None, left_out: Ints
) -> Results[Verdict]:
    """Return the verdicts on distinct itemsets of any length that a search has found.

    One that had to be shortened names no subset. If it is still too long, its figures are None.
    """
    catalog, sizes = snapshot.catalog, codes.sizes
    dataset = dataset_for(snapshot, catalog.ids[codes.items])
    testing = Testing(alpha, "layered", adjustment(snapshot, dataset, keys, left_out))
    tested, too_long = testable(dataset, Queries(catalog, codes).ids())
    trees = query_trees(dataset, tested, snapshot.progress)
    judged = judge_trees(testing.adjustment, trees, testing.loosest(len(catalog.names)))
    is_short, each = sizes <= LONGEST_QUERY, np.arange(len(sizes))
    judged.verdicts.weakest[~is_short] = 0
    named = Queries(catalog, take(codes, each, skip=sizes * ~is_short))
    columns = verdict_columns(named, judged, testing, len(catalog.names), (each, each), sizes)
    for field, column in columns.items() if too_long.any() else ():
        if isinstance(column, np.ndarray):
            columns[field] = np.where(too_long | (column != column), np.array(None), column)
    return Results(columns, row=partial(Verdict, _Evidence(testing.adjustment, catalog)))


def verdict_columns(
    queries: Queries,
    judged: Judged,
    testing: Testing,
    n_items: int,
    distinct: tuple[Ints, Ints],
    sizes: Ints | None = None,
    n: Ints | int | None = None,
) -> dict[str, Column]:
    """`distinct` is as `distinct_lists` gives it, since a repeat is no new hypothesis."""
    (catalog, codes), (verdicts, adjusted, odds), (firsts, which) = queries, judged, distinct
    support, product = verdicts.support, verdicts.largest_product
    n = testing.adjustment.dataset.n if n is None else n
    divisor = np.where(n, n, math.nan)
    hypotheses = verdicts.log_p[firsts], (codes.sizes if sizes is None else sizes)[firsts]
    log_alpha = critical_values(*hypotheses, testing.alpha, testing.correction, n_items)[which]
    productive = passes(verdicts.log_p, log_alpha)
    same_support = verdicts.same_support * (codes.sizes > 0)
    significant = productive & testing.adjustment.passes(adjusted.log_p, log_alpha)
    return {
        **catalog.columns("items", codes),
        "support": support,
        "expected_support": product / divisor,
        "lift": lift(support, product, n),
        "leverage": leverage(support, product, n),
        **p_columns(verdicts.log_p),
        "alpha": _shown_levels(log_alpha),
        "productive": productive,
        "non_redundant": verdicts.same_support == 0,
        "weakest": Splits(*map(catalog.lists, split_by_mask(codes, verdicts.weakest))),
        "weakest_expected": verdicts.weakest_product / divisor,
        "same_support_as": catalog.lists(split_by_mask(codes, same_support)[0]),
        **adjusted_columns(adjusted, significant, odds),
    }


def adjusted_columns(adjusted: Adjusted, significant: Flags, odds: OddsRatios) -> dict[str, Column]:
    figures = adjusted.expected, adjusted.log_p / _LOG_10, significant, *odds
    return dict(zip(ADJUSTED_FIELDS, figures, strict=True))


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

    adjustment: Adjustment
    catalog: Catalog

    @property
    def keys(self) -> tuple[str, ...]:
        return self.adjustment.keys

    def log10_lower_tails(self, first: list[str], second: list[str]) -> tuple[float, float]:
        sides = self.catalog.ids_of(first), self.catalog.ids_of(second)
        plain, adjusted = self.adjustment.lower_tails(*sides)
        return plain / _LOG_10, adjusted / _LOG_10

    def bipartitions(self, items: list[str]) -> Results[Row]:
        catalog, dataset, n = self.catalog, self.adjustment.dataset, self.adjustment.dataset.n
        codes = np.array([catalog.code_of[name] for name in items], np.int32)
        masks, first, second, log_p, is_weakest = split_tests(dataset, catalog.ids[codes])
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
        order = by_name[np.lexsort((-log_p[by_name], ~is_weakest[by_name]))]
        return Results[Row](columns)[order]
