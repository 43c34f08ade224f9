"""Categories in place of items. An item that has none stands for itself."""

from functools import partial
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints, Ragged
from idpi_store.base.names import column_meant
from idpi_store.base.ragged import recode
from idpi_store.base.spelling import command, option
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import names_text, printable
from idpi_store.storage.categories import load_categories


class Level(NamedTuple):
    """The categories of one level, with ids of their own. With no name, the items themselves."""

    name: str | None
    catalog: Catalog
    n_ids: int
    of_item: Ints | None = None

    def recoded(self, transactions: Ragged) -> Ragged:
        return transactions if self.of_item is None else recode(transactions, self.of_item)


def level_of(whole: Snapshot, typed: str | None) -> Level:
    if typed is None:
        return Level(None, whole.catalog, whole.n_item_ids)
    return whole.kept("level", typed, partial(_load, whole, typed))


def _load(whole: Snapshot, typed: str) -> Level:
    items, levels = whole.catalog, load_categories(whole.db)
    name = column_meant(typed, levels)
    if name is None:
        loading = f"{command('add')} loads them with {option('categories')}."
        advice = (
            f"Its levels are {names_text(list(levels))}." if levels else f"It has none. {loading}"
        )
        raise UsageError(f'No level "{printable(typed)}" in {whole.db.name}. {advice}')
    category_of = levels[name]
    stands_for = [category_of.get(item, item) for item in items.names.tolist()]
    names, of_item = sorted(set(stands_for)), np.full(whole.n_item_ids, -1, np.int32)
    own = set(names).difference(category_of.values())
    labels = {item: label for item, label in items.labels.items() if item in own}

    def hint(value: object) -> str | None:
        category = category_of.get(items.find(value) or "")
        return category and printable(f'That item is in the {name} "{category}".')

    catalog = Catalog(
        names, range(len(names)), labels, f"{whole.db.name} by {printable(name)}", hint
    )
    of_item[items.ids] = list(map(catalog.code_of.__getitem__, stands_for))
    return Level(name, catalog, len(names), of_item)
