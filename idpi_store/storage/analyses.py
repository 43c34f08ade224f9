"""Saved analyses: their settings, their pairs, their itemsets and what last changed in them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints
from idpi_store.storage.database import Database
from idpi_store.storage.items import as_json


class Settings(NamedTuple):
    """What, besides the measure and the threshold, decides a result."""

    min_support: int | float
    """A count, or as a float a share of the transactions."""
    max_size: int | None
    without: tuple[str, ...]

    def matches(self, other: "Settings") -> bool:
        # The count 1 equals the share 1.0 in Python.
        return self == other and type(self.min_support) is type(other.min_support)


class Analysis(NamedTuple):
    measure: str
    settings: Settings
    max_itemsets: int | None
    asked: float | str | None
    """A number or "auto". None until a first `mine` has finished or run out of itemsets."""
    threshold: float | None
    complete_down_to: float | None
    pair_asked: float | None
    pair_threshold: float
    n_transactions: int
    updated_at: str
    id: int

    @property
    def aim(self) -> float | str | None:
        """The threshold that a bare `mine` and updates go for."""
        return self.threshold if self.asked is None else self.asked


class PairRows(NamedTuple):
    """Pairs by item id. The name of `item_a` sorts first."""

    item_a: Ints
    item_b: Ints
    support: Ints
    correlation: Floats


class ItemsetRows(NamedTuple):
    """Itemsets, best first and then by items. NaN stands for NULL."""

    items: Sequence[str]
    """Sorted JSON arrays of names."""
    support: Ints
    correlation: Floats
    fcv: Floats
    superset_fcv: Floats
    beyond_fcv: Floats

    def maximal_at(self, threshold: float) -> Ints:
        """Return the positions of the itemsets that are maximal at `threshold`."""
        return np.flatnonzero((self.fcv >= threshold) & ~(self.superset_fcv >= threshold))


_FIELDS = ", ".join(["measure, min_support, max_size, without_items", *Analysis._fields[2:]])


def load_analyses(db: Database) -> dict[str, Analysis]:
    """Return the saved analyses by measure."""
    rows = db.rows(f"SELECT {_FIELDS} FROM saved_analyses ORDER BY id")
    return {
        measure: Analysis(measure, Settings(support, size, tuple(json.loads(without))), *rest)
        for measure, support, size, without, *rest in rows
    }


def next_id(db: Database) -> int:
    return int(db.value("SELECT coalesce(max(id), 0) + 1 FROM saved_analyses"))


def save_analysis(db: Database, analysis: Analysis) -> None:
    """Save the row. Changes that were found under another threshold no longer apply."""
    db.run(
        "DELETE FROM saved_changes WHERE analysis_id IN"
        " (SELECT id FROM saved_analyses WHERE id = ? AND threshold IS NOT ?)",
        analysis.id,
        analysis.threshold,
    )
    measure, (min_support, max_size, without), *rest = analysis
    values = [measure, min_support, max_size, as_json(without), *rest]
    db.run(
        f"REPLACE INTO saved_analyses ({_FIELDS}) VALUES ({','.join('?' * len(values))})", *values
    )


def delete_analysis(db: Database, analysis: int) -> None:
    delete_pairs(db, analysis)
    for table in ("fcv_tree", "fcv_tree_levels", "saved_changes"):
        db.run(f"DELETE FROM {table} WHERE analysis_id = ?", analysis)
    db.run("DELETE FROM saved_analyses WHERE id = ?", analysis)


def delete_pairs(db: Database, analysis: int | None) -> None:
    """Delete the pairs of one analysis, or of all."""
    others = "SELECT EXISTS (SELECT 1 FROM saved_analyses WHERE id <> ?)"
    if analysis is None or not db.value(others, analysis):
        db.run("DELETE FROM pair_correlations")
        db.run("DELETE FROM pair_supports")
        return
    db.run("DELETE FROM pair_correlations WHERE analysis_id = ?", analysis)
    db.run(
        "DELETE FROM pair_supports AS s WHERE NOT EXISTS (SELECT 1 FROM pair_correlations c"
        " WHERE c.item_a = s.item_a AND c.item_b = s.item_b)"
    )


def insert_pairs(db: Database, analysis: int, pairs: PairRows) -> None:
    order = np.argsort(pairs.item_a.astype(np.int64) << 32 | pairs.item_b)
    item_a, item_b, support, correlation = (column[order].tolist() for column in pairs)
    db.insert("INSERT OR IGNORE INTO pair_supports VALUES {}", "(?,?,?)", [item_a, item_b, support])
    row = f"({analysis},?,?,?)"
    db.insert(
        "INSERT OR IGNORE INTO pair_correlations VALUES {}", row, [item_a, item_b, correlation]
    )


def load_pairs(db: Database, analysis: int, threshold: float) -> PairRows:
    *counts, correlation = db.columns(
        "SELECT item_a, item_b, support, correlation"
        " FROM pair_correlations CROSS JOIN pair_supports USING (item_a, item_b)"
        " WHERE analysis_id = ? AND correlation >= ?",
        analysis,
        threshold,
    )
    item_a, item_b, support = np.array(counts, np.int32)
    return PairRows(item_a, item_b, support, np.array(correlation, float))


def save_itemsets(db: Database, analysis: int, rows: ItemsetRows) -> None:
    if db.value("SELECT EXISTS (SELECT 1 FROM saved_analyses WHERE id <> ?)", analysis):
        db.run("DELETE FROM fcv_tree WHERE analysis_id = ?", analysis)
    else:
        db.run("DELETE FROM fcv_tree")
    db.insert(
        f"INSERT OR FAIL INTO fcv_tree (analysis_id, {', '.join(ItemsetRows._fields)}) VALUES {{}}",
        f"({analysis},?,?,?,?,?,?)",
        [rows.items, *(column.tolist() for column in rows[1:])],
    )


def load_itemsets(db: Database, analysis: int, maximal_at: float | None) -> ItemsetRows:
    """Return the itemsets that are maximal at a threshold, or all. This is the range query."""
    sql = f"SELECT {', '.join(ItemsetRows._fields)} FROM fcv_tree WHERE analysis_id = ?"
    if maximal_at is None:
        items, support, *values = db.columns(f"{sql} ORDER BY fcv DESC, id", analysis)
    else:
        sql += " AND fcv >= ? AND (superset_fcv IS NULL OR superset_fcv < ?)"
        items, support, *values = db.columns(
            f"{sql} ORDER BY fcv DESC, id", analysis, maximal_at, maximal_at
        )
    return ItemsetRows(items, np.array(support, np.int64), *np.array(values, float))


def count_results(db: Database, analysis: Analysis) -> tuple[int, int]:
    """Return the number of maximal itemsets at the saved threshold, and of saved pairs."""
    return (
        db.value("SELECT count(*) FROM mfci WHERE measure = ?", analysis.measure),
        db.value("SELECT count(*) FROM pair_correlations WHERE analysis_id = ?", analysis.id),
    )


def save_changes(db: Database, analysis: int, changes: Sequence[Sequence[object]]) -> None:
    """Replace an analysis's changes with rows of threshold, items, change, support and FCV."""
    db.run("DELETE FROM saved_changes WHERE analysis_id = ?", analysis)
    if changes:
        columns = list(zip(*changes, strict=True))
        db.insert("INSERT INTO saved_changes VALUES {}", f"({analysis},?,?,?,?,?)", columns)


def load_changes(db: Database, measure: str | None) -> list[Sequence[Any]]:
    """Return columns of measure, items, change, support, FCV and threshold."""
    return db.columns(
        "SELECT a.measure, c.items, c.change, c.support, c.fcv, c.threshold"
        " FROM saved_changes c JOIN saved_analyses a ON a.id = c.analysis_id"
        " WHERE coalesce(?, a.measure) = a.measure ORDER BY a.measure, c.rowid",
        measure,
    )
