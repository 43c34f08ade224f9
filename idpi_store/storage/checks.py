"""Saved checks: named lists of itemsets with their verdicts and the supports behind them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from idpi_store.storage.database import Database

FIELDS = (
    "items",
    "support",
    "expected_support",
    "lift",
    "leverage",
    "p_value",
    "log10_p",
    "alpha",
    "productive",
    "non_redundant",
    "weakest",
    "subset_supports",
)


class CheckList(NamedTuple):
    name: str
    alpha: float
    correction: str


def load_lists(db: Database) -> list[CheckList]:
    rows = db.rows("SELECT name, alpha, correction FROM check_lists ORDER BY name")
    return [CheckList(*row) for row in rows]


def count_checks(db: Database, name: str) -> int:
    return int(db.value("SELECT count(*) FROM saved_checks WHERE name = ?", name))


def load_checks(db: Database, name: str) -> dict[str, Sequence[Any]]:
    sql = f"SELECT {', '.join(FIELDS)} FROM saved_checks WHERE name = ? ORDER BY position"
    return dict(zip(FIELDS, db.columns(sql, name), strict=True))


def save_checks(db: Database, check_list: CheckList, columns: Mapping[str, Sequence[Any]]) -> None:
    """Save a list, in place of any of that name."""
    delete_checks(db, check_list.name)
    db.run("INSERT INTO check_lists VALUES (?, ?, ?)", *check_list)
    count = len(columns["items"])
    db.insert(
        f"INSERT OR FAIL INTO saved_checks (name, position, {', '.join(FIELDS)}) VALUES {{}}",
        f"(?,?{',?' * len(FIELDS)})",
        [[check_list.name] * count, range(count), *(columns[field] for field in FIELDS)],
    )


def delete_checks(db: Database, name: str) -> bool:
    """Delete a list. Was there one?"""
    db.run("DELETE FROM saved_checks WHERE name = ?", name)
    return db.run("DELETE FROM check_lists WHERE name = ?", name).rowcount > 0
