"""`mine --check`: the IDPI paper's verdict on each of the MFCI paper's itemsets."""

import numpy as np

from idpi_store.base.arrays import Ints, matrix_lists, ragged_of
from idpi_store.index.index import Index
from idpi_store.mining.checking import check_queries
from idpi_store.operations.check import significance_columns
from idpi_store.operations.options import LONGEST_QUERY
from idpi_store.operations.session import Snapshot
from idpi_store.results.columns import Column, ItemLists
from idpi_store.statistics.corrections import layered_log_alphas


def verdicts_of(snapshot: Snapshot, itemsets: ItemLists, alpha: float) -> dict[str, Column]:
    """Return verdicts under the layered correction. An itemset too long to test gets None."""
    catalog, index = snapshot.catalog, snapshot.index
    queries = [catalog.ids_of(names) for names in itemsets.tolist()]
    sizes = np.array([len(query) for query in queries], np.int64)
    queries = [_shortened(index, query) if len(query) > 12 else query for query in queries]
    testable = np.array([len(query) <= LONGEST_QUERY for query in queries], bool)
    rows = ragged_of([query.tolist() for query in queries if len(query) <= LONGEST_QUERY])
    log_alphas = layered_log_alphas(alpha, len(catalog.names), int(sizes.max(initial=2)))
    columns = significance_columns(
        check_queries(index, rows, snapshot.progress), log_alphas[sizes[testable]]
    )
    if testable.all():
        return columns
    filled = {field: np.full(len(sizes), None) for field in columns}
    for field, column in columns.items():
        filled[field][testable] = column.tolist()
    return dict(filled)


def _shortened(index: Index, items: Ints) -> Ints:
    """Keep two items of each kit, which give every bipartition's supports that more would."""
    supports, kits, rest = index.supports, [], items
    while len(rest):
        with_first = index.count(
            matrix_lists(np.stack([np.full_like(rest, rest[0]), rest], axis=1))
        )
        same = (with_first == supports[rest[0]]) & (with_first == supports[rest])
        kits.append(rest[same][:2])
        rest = rest[~same]
    return np.concatenate(kits)
