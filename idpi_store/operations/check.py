"""`check`: queries by name in, verdicts by name out."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ragged, offsets_of, ragged_of
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.names import item_name
from idpi_store.base.ragged import recode, sorted_order, split_by_mask, take
from idpi_store.errors import UsageError
from idpi_store.index.index import Index
from idpi_store.index.query_tree import count_subsets
from idpi_store.mining.checking import check_queries, check_subsets
from idpi_store.operations import options
from idpi_store.operations.catalog import Catalog
from idpi_store.operations.session import Snapshot
from idpi_store.results.columns import Column, Splits
from idpi_store.results.display import set_text
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import critical_values, passes
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.verdicts import Verdicts, leverage, lift

_LOG_10 = math.log(10)


class Queries(NamedTuple):
    """Itemsets as sorted codes of a catalog, which may have been extended by unknown items."""

    catalog: Catalog
    codes: Ragged

    def ids(self) -> Ragged:
        return Ragged(self.codes.offsets, self.catalog.ids[self.codes.items])


def read_queries(snapshot: Snapshot, source: Any, *, allow_unknown: bool, longest: int) -> Queries:
    """Look up and check the queries of a file, or of an iterable of itemsets."""
    lines: Sequence[int] = ()
    if isinstance(source, str | PathLike):
        from idpi_store import readers

        spaces = " " in "".join([*snapshot.catalog.names.tolist(), *snapshot.labels.values()])
        numbered = readers.read_queries(source, spaces)
        lines, queries = [line for line, _ in numbered], [query for _, query in numbered]
    else:
        queries = _listed(source)

    def where(position: int) -> str:
        if lines:
            return f"{source}, line {lines[position]}: "
        return f"Query {position + 1}: " if len(queries) > 1 else ""

    catalog, offsets = snapshot.catalog, offsets_of(list(map(len, queries)))
    values = list(chain.from_iterable(queries))
    try:
        codes = np.fromiter(map(catalog.code_of.__getitem__, values), np.int32, len(values))
    except (KeyError, TypeError):
        texts = [value if isinstance(value, str) else item_name(value) for value in values]
        meant = {text: catalog.find(text) for text in dict.fromkeys(texts)}
        unknown = {text: item_name(text) for text, name in meant.items() if name is None}
        if unknown and not allow_unknown:
            first = next(iter(unknown))
            catalog.resolve(
                first, where(int(np.searchsorted(offsets, texts.index(first), "right")) - 1)
            )
        if unknown:
            catalog = catalog.extended(sorted(set(unknown.values())), len(snapshot.supports))
        code_of = {text: catalog.code_of[name or unknown[text]] for text, name in meant.items()}
        codes = np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts))
    rows = recode(Ragged(offsets, codes), catalog.same_codes)
    sizes = rows.sizes
    if len(sizes) and not 2 <= sizes.min() <= sizes.max() <= longest:
        position = int(np.flatnonzero((sizes < 2) | (sizes > longest))[0])
        raise UsageError(
            where(position) + _size_fault(catalog.names[rows.at(position)].tolist(), longest)
        )
    return Queries(catalog, rows)


def _listed(source: Iterable[Any]) -> list[Any]:
    try:
        queries = list(source)
        if not set(map(type, queries)) <= {list, tuple, set, frozenset}:
            if any(isinstance(query, str | bytes) for query in queries):
                raise TypeError
            queries = [list(query.items if isinstance(query, Row) else query) for query in queries]
    except TypeError:
        raise UsageError('Give each query as a list of items, such as ["tea", "milk"].') from None
    return queries


def _size_fault(names: list[str], longest: int) -> str:
    if len(names) < 2:
        return (
            f"A check needs at least two different items, and {set_text(names)} has {len(names)}. "
            "`idpi items` shows the support of one."
        )
    option = " with --subsets" if longest < options.LONGEST_QUERY else ""
    return f"A check{option} takes at most {longest} items, and this one has {len(names):,}."


def check(
    snapshot: Snapshot, queries: Queries, alpha: float, correction: str, *, subsets: bool
) -> Results[Verdict]:
    """Return the verdict on each query or, with `subsets`, on each distinct subset of one."""
    catalog, index = queries.catalog, snapshot.index
    firsts, which = distinct_lists(queries.codes)
    repeats = len(firsts) < len(which)
    distinct = Queries(catalog, take(queries.codes, firsts)) if repeats else queries
    if subsets:
        ids, verdicts = check_subsets(index, distinct.ids(), snapshot.progress)
        codes = Ragged(ids.offsets, catalog.codes[ids.items])
        firsts, _ = distinct_lists(codes)
        queries = distinct = Queries(catalog, take(codes, firsts))
        verdicts, repeats = verdicts.where(firsts), False
    else:
        verdicts = check_queries(index, distinct.ids(), snapshot.progress)
    n_items = len(snapshot.catalog.names)
    log_alpha = critical_values(verdicts.log_p, distinct.codes.sizes, alpha, correction, n_items)
    if repeats:
        verdicts, log_alpha = verdicts.where(which), log_alpha[which]
    return verdict_results(index, queries, verdicts, log_alpha)


def verdict_results(
    index: Index, queries: Queries, verdicts: Verdicts, log_alpha: Floats
) -> Results[Verdict]:
    columns = verdict_columns(queries, verdicts, log_alpha, index.n_transactions)
    return Results(columns, row=partial(Verdict, partial(_bipartitions, index, queries.catalog)))


def verdict_columns(
    queries: Queries, verdicts: Verdicts, log_alpha: Floats, n: int
) -> dict[str, Column]:
    catalog, codes = queries
    support, product = verdicts.support, verdicts.largest_product
    return {
        **catalog.columns("items", codes),
        "support": support,
        "expected_support": product / (n or math.nan),
        "lift": lift(support, product, n),
        "leverage": leverage(support, product, n),
        **significance_columns(verdicts, log_alpha),
        "weakest": Splits(*map(catalog.lists, split_by_mask(codes, verdicts.weakest))),
        "weakest_expected": verdicts.weakest_product / (n or math.nan),
        "same_support_as": catalog.lists(split_by_mask(codes, verdicts.same_support)[0]),
    }


def significance_columns(verdicts: Verdicts, log_alpha: Floats) -> dict[str, Column]:
    return {
        **p_columns(verdicts.log_p),
        "alpha": _levels(log_alpha),
        "productive": passes(verdicts.log_p, log_alpha),
        "non_redundant": verdicts.same_support == 0,
    }


def _levels(log_alpha: Floats) -> Floats:
    if len(log_alpha) and (log_alpha == log_alpha[0]).all():
        # Undoing the log would show 0.05 as 0.05000000000000001.
        return np.full(len(log_alpha), float(f"{math.exp(log_alpha[0]):.12g}"))
    return np.exp(log_alpha)


def p_columns(log_p: Floats) -> dict[str, Column]:
    return {"p_value": np.exp(log_p), "log10_p": log_p / _LOG_10}


def _bipartitions(index: Index, catalog: Catalog, names: list[str]) -> Results[Row]:
    codes = [catalog.code_of[name] for name in names]
    supports = count_subsets(index, Queries(catalog, ragged_of([codes])).ids()).supports.items
    n, whole = index.n_transactions, len(supports) - 1
    masks = np.arange(1, whole, 2)
    first, second = supports[masks].astype(np.int64), supports[whole ^ masks].astype(np.int64)
    log_p = log_tails(np.full(len(masks), supports[whole]), first, second, n)
    copies = Ragged(
        np.arange(len(masks) + 1) * len(codes), np.tile(np.array(codes, np.int32), len(masks))
    )
    sides = split_by_mask(copies, masks)
    by_name, _ = sorted_order(sides[0])
    order = by_name[np.lexsort((-(first * second)[by_name], -log_p[by_name]))]
    columns: dict[str, Column] = {
        "first": catalog.lists(sides[0]),
        "second": catalog.lists(sides[1]),
        "first_support": first,
        "second_support": second,
        "expected_support": first * second / (n or math.nan),
        **p_columns(log_p),
    }
    return Results[Row](columns)[order]
