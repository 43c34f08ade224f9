"""Saved checks: named lists of itemsets with their verdicts and the supports behind them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, delete, func, insert, select

from idpi_store.base.arrays import Ints, Ragged
from idpi_store.storage import checksums, faults, manifest
from idpi_store.storage.database import Database
from idpi_store.storage.schema import check_lists, saved_checks

FIELDS = tuple(saved_checks.c.keys()[2:])


class CheckList(NamedTuple):
    name: str
    alpha: float
    correction: str
    adjust: str
    """The keys of the adjusted test, separated by spaces."""


_own_list, _own_checks = (
    table.c.name == bindparam("list") for table in (check_lists, saved_checks)
)
_LISTS = select(*check_lists.c[CheckList._fields]).order_by(check_lists.c.name)
_CHECKSUM = select(check_lists.c.checksum).where(_own_list)
_COUNT = select(func.count()).where(_own_checks)
_CHECKS = select(*saved_checks.c[FIELDS]).where(_own_checks).order_by(saved_checks.c.position)
_INSERT_LIST, _INSERT_CHECKS = insert(check_lists), insert(saved_checks).prefix_with("OR FAIL")
_DELETE_LIST = delete(check_lists).where(_own_list)
_DELETE_CHECKS = delete(saved_checks).where(_own_checks)


def load_lists(db: Database, *, checked: bool = True) -> list[CheckList]:
    lists = list(map(CheckList._make, db.rows(_LISTS)))
    if checked:
        manifest.require(db, "check ", [manifest.check(each.name) for each in lists])
    return lists


def count_checks(db: Database, name: str) -> int:
    return int(db.value(_COUNT, list=name))


def _checksum(check_list: CheckList, columns: Mapping[str, Sequence[Any]]) -> int:
    """Cover what an update builds on. It computes the rest again."""
    return checksums.of_values(
        *check_list, *map(columns.get, ("items", "asked", "subset_supports"))
    )


def load_checks(
    db: Database, check_list: CheckList, *, checked: bool = True
) -> dict[str, Sequence[Any]]:
    name = check_list.name
    columns = dict(zip(FIELDS, db.columns(_CHECKS, list=name), strict=True))
    if checked and _checksum(check_list, columns) != db.value(_CHECKSUM, list=name):
        fault = f"the saved check {name!r} fails its checksum"
        raise faults.damaged(db.name, fault, saved_work=True)
    return columns


def asked(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """Return the itemsets as they were saved, whatever items their names now mean."""
    return [first or now for first, now in zip(columns["asked"], columns["items"], strict=True)]


def packed(supports: Ragged) -> list[bytes]:
    """Return the supports of each itemset's subsets as they are stored."""
    whole = supports.items.astype("<i4").tobytes()
    return [whole[start:stop] for start, stop in pairwise((4 * supports.offsets).tolist())]


def subset_supports(columns: Mapping[str, Sequence[Any]]) -> Ints:
    """Return the stored supports of all itemsets' subsets, end to end."""
    return np.frombuffer(b"".join(columns["subset_supports"]), "<i4")


def save_checks(db: Database, check_list: CheckList, columns: Mapping[str, Sequence[Any]]) -> None:
    """Save a list, in place of any of that name."""
    _delete_rows(db, check_list.name)
    manifest.note(db, came=[manifest.check(check_list.name)])
    db.run(_INSERT_LIST, **check_list._asdict(), checksum=_checksum(check_list, columns))
    count = len(columns["items"])
    db.bulk(
        _INSERT_CHECKS, {"name": [check_list.name] * count, "position": range(count), **columns}
    )


def delete_checks(db: Database, name: str) -> bool:
    """Delete a list. Was there one?"""
    return manifest.note(db, went=[manifest.check(name)]) | _delete_rows(db, name)


def _delete_rows(db: Database, name: str) -> bool:
    return db.run(_DELETE_CHECKS, list=name) + db.run(_DELETE_LIST, list=name) > 0
