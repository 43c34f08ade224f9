"""The rows of a bare `groups`, and the counts from which an update finds them again."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from idpi_store.storage import checksums, manifest
from idpi_store.storage.database import Database
from idpi_store.storage.schema import group_search, saved_groups


class GroupRows(NamedTuple):
    """The groups, best first. Items are JSON arrays of names."""

    items: Sequence[str]
    related: Sequence[str]
    support: Sequence[int]
    expected_support: Sequence[float]


class SavedGroups(NamedTuple):
    rows: GroupRows
    raised_to: float | None
    """The least likelihood ratio searched, if too many pairs reached the level of the tests."""
    n_aside: int
    """How many items of dense families were set aside."""
    counted: str
    """The counted trees, as JSON."""


_ROWS = select(*saved_groups.c[GroupRows._fields]).order_by(saved_groups.c.rank)
_SEARCH, _EXISTS = select(group_search), select(func.count()).select_from(group_search)
_INSERT_ROWS, _INSERT_SEARCH = insert(saved_groups), insert(group_search)
_DELETE_ROWS, _DELETE_SEARCH = delete(saved_groups), delete(group_search)


def are_saved(db: Database) -> bool:
    return bool(db.value(_EXISTS)) or manifest.GROUPS in manifest.load(db)


def load_groups(db: Database) -> SavedGroups | None:
    """Return the saved groups. Those that fail their checksum count as never found."""
    for *search, checksum in db.rows(_SEARCH):
        groups = SavedGroups(GroupRows(*db.columns(_ROWS)), *search)
        return groups if checksums.of_values(*groups) == checksum else None
    return None


def save_groups(db: Database, groups: SavedGroups) -> None:
    _delete_rows(db)
    manifest.note(db, came=[manifest.GROUPS])
    db.bulk(_INSERT_ROWS, groups.rows._asdict())
    search = dict(zip(groups._fields[1:], groups[1:], strict=True))
    db.run(_INSERT_SEARCH, **search, checksum=checksums.of_values(*groups))


def delete_groups(db: Database) -> bool:
    """Delete the saved groups. Were there any?"""
    return manifest.note(db, went=[manifest.GROUPS]) | _delete_rows(db)


def _delete_rows(db: Database) -> bool:
    return db.run(_DELETE_ROWS) + db.run(_DELETE_SEARCH) > 0
