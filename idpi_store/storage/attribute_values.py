"""The values that attributes have taken. Each has an id, from 1, and they share a checksum."""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, func, insert, select

from idpi_store.base.names import column_meant
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import attribute_values, transactions
from idpi_store.storage.state import load_seal, save_seals

_values = attribute_values.c
_ALL = select(attribute_values)
_NEXT_KEY = select(func.min(_values.key)).where(_values.key > bindparam("key"))
_INSERT = insert(attribute_values).prefix_with("OR FAIL")
_LISTED = _ALL.where(_values.key == bindparam("key"), is_listed(_values.value))
_LAST_ID = select(func.coalesce(func.max(_values.id), 0))


def load_keys(db: Database) -> list[str]:
    """Step from key to key in the index, since one may have millions of values."""
    keys = [""]
    while (key := db.value(_NEXT_KEY, key=keys[-1])) is not None:
        if not isinstance(key, str) or key <= keys[-1]:
            raise _damaged(db)
        keys.append(key)
    return keys[1:]


def _damaged(db: Database) -> Exception:
    return faults.damaged(db.name, "attribute_values fails its checksum")


def load_values(db: Database) -> dict[str, dict[int, str]]:
    """Return each key's values by id. Some may have ceased to occur."""
    columns, values = db.columns(_ALL), dict[str, dict[int, str]]()
    if checksums.of_texts(*columns) != load_seal(db, "values_checksum"):
        raise _damaged(db)
    for number, key, value in zip(*columns, strict=True):
        values.setdefault(key, {})[number] = value
    return values


def ids_of(db: Database, key: str, values: Sequence[str]) -> dict[str, int]:
    """Return the id of each of some distinct values, and store those that are new."""
    key = column_meant(key, load_keys(db)) or key
    ids = {row.value: row.id for row in db.rows(_LISTED, key=key, elements=as_json(values))}
    if new := [value for value in values if value not in ids]:
        first = db.value(_LAST_ID) + 1
        columns = {"id": range(first, first + len(new)), "key": [key] * len(new), "value": new}
        db.bulk(_INSERT, columns)
        total = checksums.added(
            load_seal(db, "values_checksum"), checksums.of_texts(*columns.values())
        )
        save_seals(db, values_checksum=total)
        ids |= dict(zip(new, columns["id"], strict=True))
    return ids


def erase_unused(db: Database) -> None:
    load_values(db)
    each = func.json_each(transactions.c.attributes).table_valued("value")
    used = select(each.c.value).join_from(
        transactions, each, transactions.c.attributes.is_not(None)
    )
    db.run(delete(attribute_values).where(_values.id.not_in(used)))
    save_seals(db, values_checksum=checksums.of_texts(*db.columns(_ALL)))
