"""The labels that items came with, and the one that each shows."""

from collections.abc import Mapping, Sequence

from sqlalchemy import exists, literal_column, select, update
from sqlalchemy.dialects.sqlite import insert

from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import arrays_of, as_json, is_listed, read_arrays
from idpi_store.storage.schema import item_labels, items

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
_CHOOSE = (
    update(items)
    .values(label=_best)
    .where(is_listed(items.c.name), items.c.label.is_distinct_from(_best))
)


def load_labels(db: Database) -> dict[str, str]:
    return dict(zip(*read_arrays(db, _SHOWN), strict=True))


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
    return bool(db.value(_ANY)) and db.run(_CHOOSE, elements=as_json(names)) > 0
