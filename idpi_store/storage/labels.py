"""The labels that items came with, and the one that each shows."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, exists, literal_column, select, update
from sqlalchemy.dialects.sqlite import insert

from idpi_store.storage import checksums, faults
from idpi_store.storage.database import NEW_ROW, NEW_VALUE, Database
from idpi_store.storage.json_sql import arrays_of, as_json, is_listed, read_arrays
from idpi_store.storage.schema import item_labels, items
from idpi_store.storage.state import load_seal, save_seals

_labels = item_labels.c
_SHOWN = arrays_of(items.c.name, items.c.label).where(items.c.label.is_not(None))
_ANY = select(exists().select_from(item_labels))
_COUNT = insert(item_labels)
_COUNT = _COUNT.on_conflict_do_update(
    index_elements=["item", "label"], set_={"uses": _labels.uses + _COUNT.excluded.uses}
)
_LIST = insert(item_labels).on_conflict_do_update(
    index_elements=["item", "label"], set_={"listed": literal_column("1")}
)
_best = (
    select(_labels.label)
    .where(_labels.item == items.c.name)
    .order_by(_labels.listed.desc(), _labels.uses.desc(), _labels.label)
    .limit(1)
    .scalar_subquery()
)
_outranked = items.c.label.is_distinct_from(_best)
_is_known = items.c.label.is_(None) | exists().where(
    _labels.item == items.c.name, _labels.label == items.c.label
)
_CHANGES = select(items.c.id, items.c.name, items.c.label, _best, _is_known).where(
    is_listed(items.c.name), _outranked
)
_SHOW = update(items).values(label=NEW_VALUE).where(items.c.id == NEW_ROW)


def _checksum(names: Iterable[str], labels: Iterable[str | None]) -> int:
    """Return a sum over the labelled items, so that an update need only read those it changes."""
    labelled = [(name, label) for name, label in zip(names, labels, strict=True) if label]
    return checksums.of_texts(*zip(*labelled, strict=True))


def _damaged(db: Database) -> Exception:
    return faults.damaged(db.name, "the items' labels fail their check")


def load_labels(db: Database) -> dict[str, str]:
    with contextlib.suppress(ValueError):
        names, labels = read_arrays(db, _SHOWN)
        if _checksum(names, labels) == load_seal(db, "labels_checksum"):
            return dict(zip(names, labels, strict=True))
    raise _damaged(db)


def check_all(db: Database) -> None:
    shown = load_labels(db)
    if db.value(
        select(exists().where(is_listed(items.c.name), _outranked)), elements=as_json(list(shown))
    ):
        raise _damaged(db)


def seal_all(db: Database) -> None:
    """Give the labels their checksum, trusting them as they are."""
    save_seals(db, labels_checksum=_checksum(*read_arrays(db, _SHOWN)))


def listed_items(db: Database) -> Sequence[str]:
    return db.columns(select(_labels.item).where(_labels.listed != 0))[0]


def delete_labels(db: Database, names: Sequence[str]) -> None:
    """Delete the labels that came with `names`, which no item has any longer."""
    db.run(delete(item_labels).where(is_listed(_labels.item)), elements=as_json(names))
    orphaned = items.c.support == 0, ~_is_known
    db.run(update(items).values(label=None).where(*orphaned))
    seal_all(db)


def has_counted_labels(db: Database) -> bool:
    return bool(db.value(select(exists().where(_labels.uses > 0))))


def count_labels(db: Database, labels: Sequence[tuple[str, str, int]]) -> None:
    """Note how often items came with each label."""
    if labels:
        item, label, uses = zip(*labels, strict=True)
        db.bulk(_COUNT, {"item": item, "label": label, "uses": uses})


def list_labels(db: Database, labels: Mapping[str, str]) -> None:
    """Note the labels of a label file, which outrank all others, also for items yet to come."""
    unlist = update(item_labels).values(listed=literal_column("0")).where(is_listed(_labels.item))
    db.run(unlist, elements=as_json(list(labels)))
    db.bulk(_LIST, {"item": list(labels), "label": list(labels.values())}, listed=1)


def choose_labels(db: Database, names: Sequence[str]) -> bool:
    """Give each of `names` its best label. Did any change?"""
    if not db.value(_ANY):
        return False
    ids, changed, old, new, are_known = db.columns(_CHANGES, elements=as_json(names))
    if not ids:
        return False
    if not all(are_known):
        raise _damaged(db)
    db.bulk(_SHOW, {"row": ids, "value": new})
    change = _checksum(changed, new) - _checksum(changed, old)
    save_seals(db, labels_checksum=checksums.added(load_seal(db, "labels_checksum"), change))
    return True
