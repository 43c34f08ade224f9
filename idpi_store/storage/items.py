"""Item names and supports. Ids are dense from 0 and never change.

Each name is stored twice, in the table and in its index. A few names are checked by comparing the
two, and all of them by a checksum that runs on as items are added.
"""

import contextlib
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, column, exists, func, insert, select, text, update

from idpi_store.base.arrays import Ints
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import NEW_ROW, NEW_VALUE, Database
from idpi_store.storage.json_sql import arrays_of, as_json, is_listed, listed, read_arrays
from idpi_store.storage.schema import items, store_state
from idpi_store.storage.state import load_seal, save_seals

_FEW = 100
_ERASED = "\n"
"""Begins what stands for an erased name. No name begins so."""

_occurs = items.c.support > 0
_n_ids = select(func.coalesce(func.max(items.c.id) + 1, 0)).scalar_subquery()
_N_IDS = select(_n_ids).where(store_state.c.n_item_ids == _n_ids)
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
_RENAME = update(items).values(name=NEW_VALUE).where(items.c.id == NEW_ROW)
_indexed, _DISAGREE = items.alias("indexed"), -2
_in_table = select(items.c.name).where(items.c.id == _indexed.c.id).correlate(_indexed)
_disagrees = _in_table.scalar_subquery().is_not(_indexed.c.name)


def _neighbour_disagrees(side: ColumnElement[bool], order: Any) -> ColumnElement[bool]:
    nearest = select(_disagrees).select_from(_indexed).where(side).order_by(order).limit(1)
    return func.coalesce(nearest.correlate(listed).scalar_subquery(), False)


# An outer join makes SQLite look each element up, rather than scan the items.
_FIND = arrays_of(
    func.iif(_indexed.c.id.is_(None), -1, func.iif(_disagrees, _DISAGREE, _indexed.c.id))
).select_from(listed.outerjoin(_indexed, _indexed.c.name == listed.c.value))
# A search that a damaged key has led astray ends next to that key.
_ANY_ASTRAY = select(
    exists()
    .select_from(listed)
    .where(
        _neighbour_disagrees(_indexed.c.name < listed.c.value, _indexed.c.name.desc())
        | _neighbour_disagrees(_indexed.c.name > listed.c.value, _indexed.c.name)
    )
)
_ANY_ERASED = select(exists().where(items.c.name.between(_ERASED, f"{_ERASED}~")))
_SUPPORTS_OF = arrays_of(items.c.support).select_from(
    listed.outerjoin(items, items.c.id == listed.c.value)
)
_lower = func.lower(items.c.name)
_CASE_TWINS = select(listed.c.value, items.c.name).join_from(
    listed,
    items,
    (items.c.name.collate("NOCASE") == listed.c.value)
    & (items.c.name != _lower)
    & (items.c.name != listed.c.value),
)


def n_item_ids(db: Database) -> int:
    if (count := db.value(_N_IDS)) is None:
        raise faults.damaged(db.name, "the number of items differs from the stored totals")
    return int(count)


def _damaged_names(db: Database) -> Exception:
    return faults.damaged(db.name, "the items' names fail their check")


def _checksum(names: Sequence[str], earlier: int = 0) -> int:
    return zlib.crc32("\0".join([*names, ""]).encode(), earlier)


def _by_id(ids: Sequence[int], names: Sequence[str]) -> Any:
    placed = np.empty(len(ids), object)
    placed[np.fromiter(ids, np.uint32, len(ids))] = names
    return placed.tolist()


def load_names(db: Database) -> list[list[Any]]:
    """Return the ids and names of all items, in no promised order."""
    with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError):
        ids, names = read_arrays(db, _ALL)
        if _checksum(_by_id(ids, names)) == load_seal(db, "names_checksum"):
            return [ids, names]
    raise _damaged_names(db)


def seal_names(db: Database) -> None:
    """Give the names their checksum, trusting them as they are."""
    names = db.columns(select(items.c.name).order_by(items.c.id))[0]
    save_seals(db, n_item_ids=len(names), names_checksum=_checksum(names))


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
    ids, names = load_names(db)
    if ceased := set(read_arrays(db, _CEASED)[0]):
        kept = [each not in ceased for each in ids]
        return [list(compress(ids, kept)), list(compress(names, kept))]
    return [ids, names]


def n_present(db: Database) -> int:
    return int(db.value(_N_PRESENT))


def _look_up(db: Database, names: Sequence[str]) -> tuple[Ints, list[str]]:
    """Return each name's id or -1, and the names that are not there."""
    if len(names) > _FEW and 2 * len(names) > n_item_ids(db):
        # Reading every name in order is faster than looking most of them up.
        every_id, every_name = load_names(db)
        id_of = dict(zip(every_name, every_id, strict=True))
        ids = np.fromiter(map(id_of.get, names, repeat(-1)), np.int32, len(names))
        return ids, [names[at] for at in np.flatnonzero(ids < 0).tolist()]
    ids = np.array(read_arrays(db, _FIND, elements=as_json(names))[0] if names else [], np.int64)
    missing = [names[at] for at in np.flatnonzero(ids < 0).tolist()]
    if (
        len(ids) != len(names)
        or (ids < -1).any()
        or (missing and db.value(_ANY_ASTRAY, elements=as_json(missing)))
    ):
        raise _damaged_names(db)
    return ids.astype(np.int32), missing


def find_ids(db: Database, names: Sequence[str], *, restore: bool = False) -> Ints:
    """Return each name's id, or -1. With `restore`, any that was erased is stored again."""
    ids, missing = _look_up(db, names)
    if missing and db.value(_ANY_ERASED):
        ids[ids < 0] = erased = _look_up(db, list(map(_erased, missing)))[0]
        if restore and erased.max() >= 0:
            found = zip(erased.tolist(), missing, strict=True)
            _rename(db, {item: name for item, name in found if item >= 0})
    return ids


def _erased(name: str) -> str:
    return _ERASED + hashlib.sha256(name.encode()).hexdigest()[:32]


def _rename(db: Database, names: Mapping[int, str]) -> None:
    every = _by_id(*load_names(db))
    db.bulk(_RENAME, {"row": list(names), "value": list(names.values())})
    save_seals(db, names_checksum=_checksum([names.get(*each) for each in enumerate(every)]))


def erase_ceased(db: Database, keep: set[str]) -> list[str]:
    """Put a hash in place of each name that no longer occurs, but for `keep`. Return those names.

    An item that returns must get its old id, since files are recognised by their items' ids.
    """
    names = _by_id(*load_names(db))
    ceased = {item: names[item] for item in read_arrays(db, _CEASED)[0]}
    going = {i: name for i, name in ceased.items() if name not in keep and name[:1] != _ERASED}
    _rename(db, {item: _erased(name) for item, name in going.items()})
    return list(going.values())


def names_of(db: Database, ids: Sequence[int]) -> dict[int, str]:
    return dict(db.rows(_NAMES, elements=as_json(ids)))


def insert_items(db: Database, first_id: int, names: Sequence[str], supports: Ints) -> None:
    ids = range(first_id, first_id + len(names))
    with db.deferring("items_by_name", when=first_id == 0):
        db.bulk(_INSERT, {"id": ids, "name": names, "support": supports.tolist()})
    earlier = load_seal(db, "names_checksum")
    save_seals(db, n_item_ids=first_id + len(names), names_checksum=_checksum(names, earlier))


def change_supports(db: Database, ids: Ints, changes: Ints) -> tuple[int, int]:
    """Add `changes` to supports. Return how many items began to occur, and how many ceased."""
    if len(ids) == 0:
        return 0, 0
    before = np.array(read_arrays(db, _SUPPORTS_OF, elements=as_json(ids.tolist()))[0])
    if before.dtype.kind != "i" or before.shape != ids.shape or (before + changes).min() < 0:
        raise faults.damaged(db.name, "an item's support is missing or too low")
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
