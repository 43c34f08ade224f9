"""Each item's category at each level. They go by name, so they may precede the items."""

from collections.abc import Mapping

from sqlalchemy import insert, select

from idpi_store.base.names import column_meant
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.schema import categories
from idpi_store.storage.state import load_seal, save_seals

_ALL = select(categories).order_by(categories.c.level, categories.c.item)
_CATEGORISE = insert(categories).prefix_with("OR REPLACE")


def load_categories(db: Database) -> dict[str, dict[str, str]]:
    """Return for each level the category of each item."""
    columns, levels = db.columns(_ALL), dict[str, dict[str, str]]()
    if checksums.of_texts(*columns) != load_seal(db, "categories_checksum"):
        raise faults.damaged(db.name, "the items' categories fail their checksum")
    for level, item, category in zip(*columns, strict=True):
        levels.setdefault(level, {})[item] = category
    return levels


def save_categories(db: Database, levels: Mapping[str, Mapping[str, str]]) -> None:
    """Give items their category at each level, in place of any that they had there."""
    known = load_categories(db)
    for level, of_item in levels.items():
        columns = {"item": list(of_item), "category": list(of_item.values())}
        name = column_meant(level, known) or level
        db.bulk(_CATEGORISE, {"level": [name] * len(of_item), **columns})
    save_seals(db, categories_checksum=checksums.of_texts(*db.columns(_ALL)))
