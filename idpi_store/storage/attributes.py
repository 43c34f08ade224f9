"""Attributes and categories. A transaction has the ids of its values, as a sorted JSON array."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sqlalchemy import bindparam, delete, func, insert, select

from idpi_store.base.arrays import Ints, matrix_lists
from idpi_store.base.ragged import recode
from idpi_store.storage import json_codec
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import attribute_values, categories, transactions

Attributes: TypeAlias = Mapping[str, tuple[Sequence[str], Ints]]
"""For each key its values, and each transaction's position among them or -1."""
Texts: TypeAlias = Sequence[str | None]


class Clash(NamedTuple):
    position: int
    key: str
    stored: str
    new: str


_values = attribute_values.c
_INSERT = insert(attribute_values).prefix_with("OR IGNORE")
_IDS = select(_values.value, _values.id).where(
    _values.key == bindparam("key"), is_listed(_values.value)
)
_SOME = select(attribute_values).where(is_listed(_values.id))
_CATEGORISE = insert(categories).prefix_with("OR REPLACE")


def encode(db: Database, attributes: Attributes) -> Texts:
    """Store the values that are new, and return each transaction's array, or None for none."""
    columns = []
    for key, (values, codes) in attributes.items():
        used = [values[code] for code in np.unique(codes[codes >= 0]).tolist()]
        db.bulk(_INSERT, {"key": [key] * len(used), "value": used})
        known = dict(db.rows(_IDS, key=key, elements=as_json(used)))
        columns.append(np.array([*(known.get(value, 0) for value in values), 0], np.int32)[codes])
    if not columns:
        return ()
    ids = np.stack(columns, axis=1)
    codes = np.arange(ids.max(initial=0) + 1)
    codes[0] = -1
    texts = json_codec.encode_lists(recode(matrix_lists(ids), codes))
    return [None if text == "[]" else text for text in texts]


def combined(db: Database, stored: Texts, new: Texts) -> Texts | Clash:
    """Return what transactions have with both sets of values, unless two differ for one key."""
    cases = {
        case: sorted({value for text in case for value in json.loads(text or "[]")})
        for case in set(zip(stored, new, strict=True))
    }
    wanted = as_json(list({value for ids in cases.values() for value in ids}))
    named = {row.id: (row.key, row.value) for row in db.rows(_SOME, elements=wanted)}
    texts = {
        case: as_json(ids) if ids else None
        for case, ids in cases.items()
        if len({named[value][0] for value in ids}) == len(ids)
    }
    for position, case in enumerate(zip(stored, new, strict=True)):
        if case not in texts:
            before, now = (dict(map(named.__getitem__, json.loads(text or "[]"))) for text in case)
            key = next(key for key in now if before.get(key, now[key]) != now[key])
            return Clash(position, key, before[key], now[key])
    return [texts[case] for case in zip(stored, new, strict=True)]


def erase_unused(db: Database) -> None:
    each = func.json_each(transactions.c.attributes).table_valued("value")
    used = select(each.c.value).join_from(
        transactions, each, transactions.c.attributes.is_not(None)
    )
    db.run(delete(attribute_values).where(_values.id.not_in(used)))


def save_categories(db: Database, levels: Mapping[str, Mapping[str, str]]) -> None:
    """Give items their category at each level, in place of any that they had there."""
    for level, of_item in levels.items():
        columns = {"item": list(of_item), "category": list(of_item.values())}
        db.bulk(_CATEGORISE, {"level": [level] * len(of_item), **columns})


def levels(db: Database) -> Sequence[str]:
    return db.columns(select(categories.c.level).distinct())[0]
