"""Item names, supports and labels. Ids are dense from 0 and never change."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.storage.database import Database


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _arrays(db: Database, columns: Sequence[str], source: str, *values: object) -> list[list[Any]]:
    """Read whole columns as JSON, which is several times faster than reading rows."""
    selected = ", ".join(f"json_group_array({column})" for column in columns)
    return [json.loads(text) for text in db.rows(f"SELECT {selected} FROM {source}", *values)[0]]


def n_item_ids(db: Database) -> int:
    return int(db.value("SELECT coalesce(max(id) + 1, 0) FROM items"))


def load_supports(db: Database) -> Ints:
    ids, counts = _arrays(db, ["id", "support"], "items WHERE support > 0")
    supports = np.zeros(n_item_ids(db), np.int64)
    supports[ids] = counts
    return supports


def load_present(db: Database) -> list[list[Any]]:
    """Return the ids and names of the items that occur, in no promised order."""
    return _arrays(db, ["id", "name"], "items INDEXED BY items_by_name WHERE support > 0")


def n_present(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM items WHERE support > 0"))


def load_labels(db: Database) -> dict[str, str]:
    return dict(db.rows("SELECT name, label FROM items WHERE label IS NOT NULL"))


def find_ids(db: Database, names: Sequence[str]) -> Ints:
    """Return each name's id, or -1."""
    ids = np.full(len(names), -1, np.int32)
    if n_item_ids(db):
        source = "json_each(?) e CROSS JOIN items i ON i.name = e.value"
        places, found = _arrays(db, ["e.key", "i.id"], source, as_json(names))
        ids[places] = found
    return ids


def names_of(db: Database, ids: Sequence[int]) -> dict[int, str]:
    sql = "SELECT id, name FROM items WHERE id IN (SELECT value FROM json_each(?))"
    return dict(db.rows(sql, as_json(ids)))


def insert_items(db: Database, names: Sequence[str]) -> None:
    """Give the new `names` the next ids, in order."""
    first = n_item_ids(db)
    ids = range(first, first + len(names))
    db.insert("INSERT OR FAIL INTO items (id, name) VALUES {}", "(?,?)", [ids, names])


def change_supports(db: Database, ids: Ints, changes: Ints) -> tuple[int, int]:
    """Add `changes` to supports. Return how many items began to occur, and how many ceased."""
    if len(ids) == 0:
        return 0, 0
    source = "json_each(?) e CROSS JOIN items i ON i.id = e.value"
    places, counts = _arrays(db, ["e.key", "i.support"], source, as_json(ids.tolist()))
    before = np.zeros(len(ids), np.int64)
    before[places] = counts
    db.insert(
        "UPDATE OR FAIL items SET support = new.column2 FROM (VALUES {}) new"
        " WHERE id = new.column1",
        "(?,?)",
        [ids.tolist(), (before + changes).tolist()],
    )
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
    twins += db.rows(
        "SELECT e.value, i.name FROM json_each(?) e CROSS JOIN items i"
        " ON lower(i.name) = lower(e.value) AND i.name <> lower(i.name) AND i.name <> e.value",
        as_json(names),
    )
    return sorted({(min(pair), max(pair)) for pair in twins})


def has_counted_labels(db: Database) -> bool:
    return bool(db.value("SELECT EXISTS (SELECT 1 FROM item_labels WHERE uses > 0)"))


def count_labels(db: Database, labels: Sequence[tuple[str, str, int]]) -> None:
    """Note how often items came with each label."""
    if labels:
        db.insert(
            "INSERT INTO item_labels (item, label, uses) VALUES {}"
            " ON CONFLICT DO UPDATE SET uses = uses + excluded.uses",
            "(?,?,?)",
            list(zip(*labels, strict=True)),
        )


def list_labels(db: Database, labels: Mapping[str, str]) -> None:
    """Note the labels of a label file, which outrank all others, also for items yet to come."""
    unlist = "UPDATE item_labels SET listed = 0 WHERE item IN (SELECT value FROM json_each(?))"
    db.run(unlist, as_json(list(labels)))
    db.insert(
        "INSERT INTO item_labels (item, label, listed) VALUES {}"
        " ON CONFLICT DO UPDATE SET listed = 1",
        "(?,?,1)",
        [list(labels), list(labels.values())],
    )


def choose_labels(db: Database, names: Sequence[str]) -> bool:
    """Give each of `names` its best label. Did any change?"""
    if not db.value("SELECT EXISTS (SELECT 1 FROM item_labels)"):
        return False
    best = (
        "(SELECT label FROM item_labels WHERE item = items.name"
        " ORDER BY listed DESC, uses DESC, label LIMIT 1)"
    )
    sql = (
        f"UPDATE items SET label = {best}"
        f" WHERE name IN (SELECT value FROM json_each(?)) AND label IS NOT {best}"
    )
    return db.run(sql, as_json(names)).rowcount > 0
