"""Item names and supports. Ids are dense from 0 and never change."""

import contextlib
import json
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import column, func, insert, select, text, update

from idpi_store.base.arrays import Ints
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import NEW_ROW, NEW_VALUE, Database
from idpi_store.storage.json_sql import arrays_of, as_json, is_listed, listed, read_arrays
from idpi_store.storage.schema import items

_occurs = items.c.support > 0
_N_IDS = select(func.coalesce(func.max(items.c.id) + 1, 0))
_N_PRESENT = select(func.count()).where(_occurs)
_SUPPORTS = select(func.group_concat(items.c.support))
_CEASED = arrays_of(items.c.id).where(items.c.support == 0)
# This reads the index alone, and leaves the catalog's own sort next to nothing to do.
_ALL = arrays_of(column("id"), column("name")).select_from(text("items INDEXED BY items_by_name"))
_NAMES = select(items.c.id, items.c.name).where(is_listed(items.c.id))
_INSERT = insert(items).prefix_with("OR FAIL")
_SET_SUPPORTS = (
    update(items).prefix_with("OR FAIL").values(support=NEW_VALUE).where(items.c.id == NEW_ROW)
)
# An outer join makes SQLite look each element up, rather than scan the items.
_FIND = arrays_of(func.coalesce(items.c.id, -1)).select_from(
    listed.outerjoin(items, items.c.name == listed.c.value)
)
_SUPPORTS_OF = arrays_of(items.c.support).select_from(
    listed.outerjoin(items, items.c.id == listed.c.value)
)
_lower = func.lower(items.c.name)
_CASE_TWINS = select(listed.c.value, items.c.name).join_from(
    listed,
    items,
    (_lower == func.lower(listed.c.value))
    & (items.c.name != _lower)
    & (items.c.name != listed.c.value),
)


def n_item_ids(db: Database) -> int:
    return int(db.value(_N_IDS))


def load_supports(db: Database, checksum: int | None) -> Ints:
    """Return each item id's support. Unless `checksum` is None, they must add up to it."""
    with contextlib.suppress(ValueError, OverflowError):
        supports = np.array(json.loads(f"[{db.value(_SUPPORTS) or ''}]"), np.int64)
        total = checksums.of_supports(np.arange(len(supports)), supports)
        if checksum is None or (
            checksum == total and supports.min(initial=0) >= 0 and supports.max(initial=0) < 2**31
        ):
            return supports
    raise faults.damaged(db.name, "the items' supports differ from the stored totals")


def load_present(db: Database) -> list[list[Any]]:
    """Return the ids and names of the items that occur, in no promised order."""
    ids, names = read_arrays(db, _ALL)
    if ceased := set(read_arrays(db, _CEASED)[0]):
        kept = [each not in ceased for each in ids]
        return [list(compress(ids, kept)), list(compress(names, kept))]
    return [ids, names]


def n_present(db: Database) -> int:
    return int(db.value(_N_PRESENT))


def find_ids(db: Database, names: Sequence[str]) -> Ints:
    """Return each name's id, or -1."""
    return np.array(read_arrays(db, _FIND, elements=as_json(names))[0] if names else [], np.int32)


def names_of(db: Database, ids: Sequence[int]) -> dict[int, str]:
    return dict(db.rows(_NAMES, elements=as_json(ids)))


def insert_items(db: Database, first_id: int, names: Sequence[str]) -> None:
    db.bulk(_INSERT, {"id": range(first_id, first_id + len(names)), "name": names})


def change_supports(db: Database, ids: Ints, changes: Ints) -> tuple[int, int]:
    """Add `changes` to supports. Return how many items began to occur, and how many ceased."""
    if len(ids) == 0:
        return 0, 0
    before = np.array(read_arrays(db, _SUPPORTS_OF, elements=as_json(ids.tolist()))[0], np.int64)
    db.bulk(_SET_SUPPORTS, {"row": ids.tolist(), "value": (before + changes).tolist()})
    return int((before == 0).sum()), int((before + changes == 0).sum())


def case_twins(db: Database, names: Sequence[str]) -> list[tuple[str, str]]:
    """Return pairs of one of the stored `names` and another item that differs only in case."""
    names = [name for name in names if not name.isdigit()]
    if len(names) == 0:
        return []
    # SQLite folds ASCII alone, so the usual other spellings are looked up by name.
    others = [
        (name, other)
        for name in names
        for other in (
            {name.lower()}
            if name.isascii()
            else {name.lower(), name.upper(), name.capitalize(), name.title()}
        )
        if other != name
    ]
    exist = find_ids(db, [other for _, other in others]) >= 0
    twins = [pair for pair, found in zip(others, exist, strict=True) if found]
    twins += db.rows(_CASE_TWINS, elements=as_json(names))
    return sorted({(min(pair), max(pair)) for pair in twins})
