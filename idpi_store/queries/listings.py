"""Lists what is stored, without a search: items, transactions and the rows of users' SQL."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from idpi_store.base.arrays import Array, Flags
from idpi_store.base.names import folded, item_name
from idpi_store.base.progress import Progress
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.columns import columns_of, object_array
from idpi_store.results.display import plural
from idpi_store.results.summaries import Matrix
from idpi_store.results.table import Results, Row
from idpi_store.storage.database import Database


def find_items(snapshot: Snapshot, text: str | None) -> Results[Row]:
    """Return the items whose name or label has each word of `text`, commonest first."""
    catalog = snapshot.catalog
    columns: dict[str, Any] = catalog.item_columns(catalog.same_codes)
    support = snapshot.supports[catalog.ids]
    order = np.argsort(-support, kind="stable")
    if text:
        texts = object_array(list(map(folded, map(" ".join, zip(*columns.values(), strict=True)))))
        for word in folded(item_name(text)).split():
            order = order[_having(word, texts[order])]
    columns |= {"support": support, "share": support / max(snapshot.n, 1)}
    return Results[Row](columns)[order]


def _having(word: str, texts: Array) -> Flags:
    """Flag the texts that have `word` or, if none does, its singular."""
    singulars = [each for each in (word[:-1], word[:-2], word[:-3] + "y") if plural(each) == word]
    for form in word, *(each for each in singulars if len(each) > 2):
        if (found := np.array([form in text for text in texts], bool)).any():
            break
    return found


def find_transactions(snapshot: Snapshot, wanted: list[object], limit: int | None) -> Results[Row]:
    from idpi_store.base.ragged import recode
    from idpi_store.datasets import holders
    from idpi_store.datasets.selection import Subset
    from idpi_store.storage.transactions import describe

    catalog = snapshot.catalog
    ids = catalog.ids_of(set(map(catalog.resolve, wanted))).tolist()
    if not ids:
        raise UsageError("Name at least one item that the transactions should hold.")
    rows, held = holders.projected(snapshot, np.isin(np.arange(len(snapshot.supports)), ids))
    fields, items = describe(snapshot.db, rows[held.sizes == len(ids)][:limit])
    if isinstance(snapshot, Subset):
        items = snapshot.content.level.recoded(items)
    columns = dict(zip(("transaction_id", "batch", "date"), map(object_array, fields), strict=True))
    return Results({**columns, **catalog.columns("items", recode(items, catalog.codes))})


def matrix(snapshot: Snapshot) -> Matrix:
    from scipy import sparse

    from idpi_store.base.ragged import recode
    from idpi_store.datasets.selection import Subset
    from idpi_store.storage.transactions import describe, load_ids

    catalog = snapshot.catalog
    offsets, codes = recode(snapshot.transactions(), catalog.codes)
    ones, shape = np.ones(len(codes), np.int32), (snapshot.n, len(catalog.names))
    held = sparse.csr_array((ones, codes, offsets), shape)
    db = snapshot.db
    ids = describe(db, snapshot.rows)[0][0] if isinstance(snapshot, Subset) else load_ids(db)
    return Matrix(held, catalog.names.tolist(), list(ids))


def sql_blocks(
    db: Database, query: str, parameters: Sequence[object], limit: int | None, progress: Progress
) -> Generator[Results[Row], None, None]:
    from idpi_store.storage import user_sql

    values = [value.item() if isinstance(value, np.generic) else value for value in parameters]
    with db.read():
        for names, rows in user_sql.select(db, query, values, limit, progress):
            yield Results(columns_of(names, rows))
