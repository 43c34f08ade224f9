"""Checks that are kept by name, and brought up to date by counting only each batch."""

import contextlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.spelling import command, option
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.keys import keys_of
from idpi_store.datasets.on_demand import OnDemand, dataset_for
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import MemoryLimitError, UnknownItemError, UsageError
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import QueryTree
from idpi_store.mining.checking import Testing, judge_trees, query_trees
from idpi_store.queries.check import verdict_columns
from idpi_store.queries.itemset_input import Queries
from idpi_store.results.columns import ItemLists, values_of
from idpi_store.results.display import printable
from idpi_store.results.table import Results
from idpi_store.results.verdict import Verdict
from idpi_store.session import Session
from idpi_store.storage import check_lists, items
from idpi_store.storage.check_lists import CheckList

Columns: TypeAlias = dict[str, Sequence[Any]]

_MOST_SUBSETS = 100_000_000


def save(session: Session, check_list: CheckList, verdicts: Results[Verdict]) -> list[str]:
    """Save the itemsets, judged on the data as it is by then. Return a note if that fails."""
    itemsets = verdicts.columns["items"]
    assert isinstance(itemsets, ItemLists)
    if (1 << itemsets.lists.sizes).sum() > _MOST_SUBSETS:
        raise UsageError(
            f"{option('save')} keeps at most {_MOST_SUBSETS:,} subsets. Save fewer or shorter "
            "itemsets."
        )
    asked = itemsets.to_json()

    def write(snapshot: Snapshot) -> None:
        check_lists.save_checks(snapshot.db, check_list, recount(snapshot, check_list, asked))

    return session.try_to_save(write)


def recount(snapshot: Snapshot, check_list: CheckList, asked: list[str]) -> Columns:
    """Return what the columns of a saved list should hold."""
    queries = _as_queries(snapshot, asked)
    supports = _subset_supports(snapshot, dataset_for(snapshot, queries.ids().items), queries)
    return _rows(snapshot, check_list, asked, queries, supports)


def refresh(snapshot: Snapshot, added: Dataset, removed: Dataset) -> None:
    """Advance every saved check by a batch."""
    for check_list in check_lists.load_lists(snapshot.db):
        saved = check_lists.load_checks(snapshot.db, check_list)
        queries = _as_queries(snapshot, asked := check_lists.asked(saved))
        if queries.catalog.lists(queries.codes).to_json() == list(saved["items"]):
            supports = _subset_supports(snapshot, added, queries)
            supports.items[:] += check_lists.subset_supports(saved)
            supports.items[:] -= _subset_supports(snapshot, removed, queries).items
            rows = _rows(snapshot, check_list, asked, queries, supports)
        else:
            rows = recount(snapshot, check_list, asked)
        check_lists.save_checks(snapshot.db, check_list, rows)


def _as_queries(snapshot: Snapshot, asked: list[str]) -> Queries:
    """Look up names, also of items that no longer occur, or never did.

    A name that was unknown follows the item that a check would now take it for.
    """
    itemsets = ItemLists.from_json(asked)
    lists, db = itemsets.tolist(), snapshot.db
    names = sorted({name for each in lists for name in each})
    ids, meant = items.find_ids(db, names), {}
    for name, item in zip(names, ids.tolist(), strict=True):
        if item < 0 or snapshot.spelled(name) != name:
            with contextlib.suppress(UnknownItemError):
                meant[name] = snapshot.catalog.find(name) or name
    if any(name != item for name, item in meant.items()):
        # Two names that turn out to be one item would leave nothing to check.
        renamed = [sorted({meant.get(name, name) for name in each}) for each in lists]
        renamed = [new if len(new) > 1 else old for new, old in zip(renamed, lists, strict=True)]
        names = sorted({name for each in renamed for name in each})
        ids, itemsets = items.find_ids(db, names), ItemLists.from_lists(renamed)
    ids[ids < 0] = items.n_item_ids(db) + np.arange((ids < 0).sum())
    catalog = Catalog(names, ids.tolist(), {}, db.name)
    return Queries(catalog, catalog.codes_of(itemsets))


def _subset_supports(snapshot: Snapshot, dataset: Dataset, queries: Queries) -> Ragged:
    trees = query_trees(dataset, queries.ids(), snapshot.progress)
    return join_lists([tree.supports for tree in trees])


def _rows(
    snapshot: Snapshot, check_list: CheckList, asked: list[str], queries: Queries, supports: Ragged
) -> Columns:
    _, alpha, correction, keys = check_list
    n_items = snapshot.n_items if correction == "layered" else 0
    dataset = OnDemand(snapshot)
    # The last transaction that had a key may have gone, which must not stop an update.
    usable = [key for key in keys.split() if key == "size" or keys_of(snapshot).has(key)]
    try:
        testing = Testing(alpha, correction, adjustment(snapshot, dataset, tuple(usable)))
    except (MemoryLimitError, UsageError) as error:
        error.args = (
            f'The saved check "{printable(check_list.name)}" cannot be adjusted. {error} '
            f"{command('forget', check=check_list.name)} removes it.",
        )
        raise
    trees = [QueryTree(queries.ids(), supports)]
    judged = judge_trees(testing.adjustment, trees, testing.loosest(n_items))
    columns = verdict_columns(queries, judged, testing, n_items, distinct_lists(queries.codes))
    rows: Columns = {}
    for field, column in columns.items():
        if field in check_lists.FIELDS:
            rows[field] = values_of(column) if isinstance(column, np.ndarray) else column.to_json()
    rows["asked"] = [None if a == b else a for a, b in zip(asked, rows["items"], strict=True)]
    rows["subset_supports"] = check_lists.packed(supports)
    return rows
