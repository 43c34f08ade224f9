"""Checks that are kept by name, and brought up to date by counting only each batch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreError, UsageError
from idpi_store.index.index import Index
from idpi_store.mining.checking import query_trees
from idpi_store.operations.catalog import Catalog
from idpi_store.operations.check import Queries, verdict_columns
from idpi_store.operations.session import SAVE_WAIT, Session, Snapshot, why_not_saved
from idpi_store.results.columns import ItemLists, values_of
from idpi_store.results.table import Results
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import critical_values
from idpi_store.statistics.verdicts import judge
from idpi_store.storage import checks, items
from idpi_store.storage.checks import CheckList

_MOST_SUBSETS = 100_000_000


def save(session: Session, check_list: CheckList, verdicts: Results[Verdict]) -> list[str]:
    """Save the itemsets, judged on the data as it is by then. Return a note if that fails."""
    itemsets = verdicts.columns["items"]
    assert isinstance(itemsets, ItemLists)
    if (1 << itemsets.rows.sizes).sum() > _MOST_SUBSETS:
        raise UsageError(
            f"--save keeps at most {_MOST_SUBSETS:,} subsets. Save fewer or shorter itemsets."
        )
    try:
        with session.writing(wait=min(SAVE_WAIT, session.wait)) as snapshot:
            queries = _as_queries(snapshot, itemsets)
            supports = _subset_supports(snapshot.index, queries, snapshot.progress)
            rows = _rows(snapshot, check_list, queries, supports)
            checks.save_checks(snapshot.db, check_list, rows)
    except StoreError as error:
        return [why_not_saved(error)]
    return []


def refresh(snapshot: Snapshot, added: Index, removed: Index) -> None:
    """Advance every saved check by a batch."""
    for check_list in checks.load_lists(snapshot.db):
        saved = checks.load_checks(snapshot.db, check_list.name)
        queries = _as_queries(snapshot, ItemLists.from_json(saved["items"]))
        supports = _subset_supports(added, queries, snapshot.progress)
        supports.items[:] += np.frombuffer(b"".join(saved["subset_supports"]), "<i4")
        supports.items[:] -= _subset_supports(removed, queries, snapshot.progress).items
        checks.save_checks(snapshot.db, check_list, _rows(snapshot, check_list, queries, supports))


def recount(
    snapshot: Snapshot, check_list: CheckList, saved_items: Sequence[str]
) -> Mapping[str, Sequence[Any]]:
    """Return what the columns of a saved list should hold."""
    queries = _as_queries(snapshot, ItemLists.from_json(saved_items))
    supports = _subset_supports(snapshot.index, queries, snapshot.progress)
    return _rows(snapshot, check_list, queries, supports)


def _as_queries(snapshot: Snapshot, itemsets: ItemLists) -> Queries:
    """Look up exact names, also of items that no longer occur, or never did."""
    entries = itemsets.names[itemsets.rows.items].tolist()
    names = sorted(set(entries))
    ids = items.find_ids(snapshot.db, names)
    ids[ids < 0] = items.n_item_ids(snapshot.db) + np.arange((ids < 0).sum())
    catalog = Catalog(names, ids.tolist(), {}, snapshot.db.name)
    codes = np.fromiter(map(catalog.code_of.__getitem__, entries), np.int32, len(entries))
    return Queries(catalog, Ragged(itemsets.rows.offsets, codes))


def _subset_supports(index: Index, queries: Queries, progress: Progress) -> Ragged:
    return join_lists([tree.supports for tree in query_trees(index, queries.ids(), progress)])


def _rows(
    snapshot: Snapshot, check_list: CheckList, queries: Queries, supports: Ragged
) -> dict[str, Sequence[Any]]:
    verdicts = judge(supports)
    firsts, which = distinct_lists(queries.codes)
    _, alpha, correction = check_list
    log_p, sizes = verdicts.log_p[firsts], queries.codes.sizes[firsts]
    log_alpha = critical_values(log_p, sizes, alpha, correction, items.n_present(snapshot.db))
    rows: dict[str, Sequence[Any]] = {}
    for field, column in verdict_columns(queries, verdicts, log_alpha[which], snapshot.n).items():
        if field in checks.FIELDS:
            rows[field] = values_of(column) if isinstance(column, np.ndarray) else column.to_json()
    packed = supports.items.astype("<i4").tobytes()
    rows["subset_supports"] = [packed[a:b] for a, b in pairwise((4 * supports.offsets).tolist())]
    return rows
