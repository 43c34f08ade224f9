"""Attributes. A transaction has the ids of its values, as a sorted JSON array."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sqlalchemy import select

from idpi_store.base.arrays import Ints, matrix_lists
from idpi_store.base.ragged import recode
from idpi_store.storage import json_codec
from idpi_store.storage.attribute_values import ids_of
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import attribute_values

Attributes: TypeAlias = Mapping[str, tuple[Sequence[str], Ints]]
"""For each key its values, and each transaction's position among them or -1."""
Texts: TypeAlias = Sequence[str | None]


class Clash(NamedTuple):
    position: int
    key: str
    stored: str
    new: str


_SOME = select(attribute_values).where(is_listed(attribute_values.c.id))


def value_ids(db: Database, attributes: Attributes, n: int) -> Ints:
    """Store the values that are new. Return a line of ids for each transaction, with 0 for none."""
    ids = np.zeros((n, len(attributes)), np.int32)
    for at, (key, (values, codes)) in enumerate(attributes.items()):
        used = [values[code] for code in np.unique(codes[codes >= 0]).tolist()]
        known = ids_of(db, key, used)
        ids[:, at] = np.array([*(known.get(value, 0) for value in values), 0], np.int32)[codes]
    return ids


def encode(ids: Ints) -> Texts:
    """Return each line of `value_ids` as an array, or None for none. Without keys, nothing."""
    if ids.size == 0:
        return ()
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
