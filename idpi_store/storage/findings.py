"""The rows of saved analyses: correlated pairs, maximal itemsets and the last update's changes.

Each answer to a range query is tested against a checksum before it is returned.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import REAL, Integer, bindparam, func, insert, literal_column, select

from idpi_store.base.arrays import Floats, Ints
from idpi_store.storage import checksums, faults
from idpi_store.storage.analyses import Header, Stored, delete_rows
from idpi_store.storage.database import Database
from idpi_store.storage.schema import fcv_tree, pair_correlations, saved_changes


class PairRows(NamedTuple):
    """Pairs by item id. The name of `item_a` sorts first."""

    item_a: Ints
    item_b: Ints
    support: Ints
    beyond_size: Ints
    correlation: Floats

    def where(self, chosen: Any) -> "PairRows":
        return PairRows._make(column[chosen] for column in self)


class ItemsetRows(NamedTuple):
    """Itemsets, best first and then by items. NaN stands for NULL."""

    items: Sequence[str]
    """Sorted JSON arrays of names."""
    support: Ints
    beyond_size: Ints
    correlation: Floats
    fcv: Floats
    superset_fcv: Floats
    beyond_fcv: Floats

    def maximal_at(self, threshold: float) -> Ints:
        """Return the positions of the itemsets that are maximal at `threshold`."""
        return np.flatnonzero((self.fcv >= threshold) & ~(self.superset_fcv >= threshold))

    def take(self, at: Ints) -> "ItemsetRows":
        items = [self.items[i] for i in at.tolist()]
        return ItemsetRows._make([items, *(column[at] for column in self[1:])])


class ChangeRows(NamedTuple):
    items: Sequence[str]
    change: Sequence[str]
    support: Sequence[int]
    fcv: Sequence[float | None]
    threshold: Sequence[float]
    previous_support: Sequence[int | None]
    previous_fcv: Sequence[float | None]
    related: Sequence[str | None]
    notable: Sequence[int | None]
    """The last four may be None in rows from format 0001."""


_analysis, _threshold = bindparam("analysis", type_=Integer), bindparam("threshold", type_=REAL)
_pairs, _tree, _changes = pair_correlations.c, fcv_tree.c, saved_changes.c
_own_pairs, _own_tree = _pairs.analysis_id == _analysis, _tree.analysis_id == _analysis
_maximal = (_tree.fcv >= _threshold) & (
    _tree.superset_fcv.is_(None) | (_tree.superset_fcv < _threshold)
)
_PAIRS = select(*_pairs[PairRows._fields]).where(_own_pairs, _pairs.correlation >= _threshold)
_ITEMSETS = (
    select(*_tree[ItemsetRows._fields]).where(_own_tree).order_by(_tree.fcv.desc(), _tree.id)
)
_MAXIMAL = _ITEMSETS.where(_maximal)
_NEXT_PAIR, _NEXT_ITEMSET = (
    select(score, score.table.c.checksum)
    .where(own, score < _threshold)
    .order_by(score.desc())
    .limit(1)
    for score, own in ((_pairs.correlation, _own_pairs), (_tree.fcv, _own_tree))
)
_TREE_CHECKSUMS = select(_tree.checksum).where(_own_tree).order_by(_tree.fcv.desc(), _tree.id)
_N_PAIRS = select(func.count()).where(_own_pairs)
_N_MAXIMAL = select(func.count()).where(_own_tree, _maximal)
_IDS = select(_tree.id).where(_own_tree).order_by(_tree.id)
_CHANGES = (
    select(*_changes[ChangeRows._fields])
    .where(_changes.analysis_id == _analysis)
    .order_by(literal_column("rowid"))
)
_INSERT_PAIRS, _INSERT_ITEMSETS, _INSERT_CHANGES = (
    insert(table).prefix_with("OR FAIL") for table in (pair_correlations, fcv_tree, saved_changes)
)


@contextlib.contextmanager
def _checking(db: Database, stored: Stored, table: str) -> Iterator[None]:
    """Refuse rows that the block cannot convert, or for which it raises ValueError."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        measure = next(filter(None, stored.saved)).measure
        fault = f"{table} fails its checksum for {measure}"
        raise faults.damaged(db.name, fault, saved_work=True) from error


def load_pairs(db: Database, stored: Stored, threshold: float) -> PairRows:
    header = stored.headers["pairs"]
    values = {"analysis": header.id, "threshold": threshold}
    *counts, correlation = db.columns(_PAIRS, **values)
    with _checking(db, stored, "pair_correlations"):
        rows = PairRows._make([*np.array(counts, np.int32), np.array(correlation, float)])
        sums = checksums.of_rows(rows)
        if not checksums.answer_matches(sums, db.rows(_NEXT_PAIR, **values), header.checksum):
            raise ValueError
    return rows


def insert_pairs(db: Database, header: Header, rows: PairRows) -> Header:
    """Add pairs that all score lower than those that the analysis has."""
    rows = rows.where(np.lexsort((-rows.item_b, -rows.item_a, -rows.correlation)))
    sums, above = checksums.of_rows(rows), np.full(len(rows.support), np.nan)
    answers, total = checksums.of_answers(sums, rows.correlation, above, header.checksum or 0)
    columns = {**rows._asdict(), "checksum": answers}
    in_key_order = {key: column[::-1].tolist() for key, column in columns.items()}
    db.bulk(_INSERT_PAIRS, in_key_order, analysis_id=header.id)
    return Header(header.id, total)


def load_itemsets(db: Database, stored: Stored, maximal_at: float | None) -> ItemsetRows:
    """Return the itemsets that are maximal at a threshold, or all. This is the range query."""
    header = stored.headers["tree"]
    values = {"analysis": header.id, "threshold": maximal_at}
    items, *numbers = db.columns(_ITEMSETS if maximal_at is None else _MAXIMAL, **values)
    with _checking(db, stored, "fcv_tree"):
        rows = ItemsetRows(items, *np.array(numbers[:2], np.int64), *np.array(numbers[2:], float))
        sums = checksums.of_rows(rows)
        if maximal_at is None:
            answers, total = checksums.of_answers(sums, rows.fcv, rows.superset_fcv)
            saved = db.columns(_TREE_CHECKSUMS, analysis=header.id)[0]
            sound = (tuple(answers.tolist()), total) == (saved, header.checksum)
        else:
            next_row = db.rows(_NEXT_ITEMSET, **values)
            sound = checksums.answer_matches(sums, next_row, header.checksum)
        if not sound:
            raise ValueError
    return rows


def replace_itemsets(db: Database, header: Header, rows: ItemsetRows, *, keep_ids: bool) -> Header:
    """Replace a tree's itemsets. Their ids are consecutive."""
    ids = db.columns(_IDS, analysis=header.id)[0] if keep_ids else ()
    delete_rows(db, "tree", header.id)
    answers, total = checksums.of_answers(checksums.of_rows(rows), rows.fcv, rows.superset_fcv)
    numbers = {key: getattr(rows, key).tolist() for key in rows._fields[1:]}
    columns = {"items": rows.items, **numbers} | (
        {"id": ids} if 0 < len(ids) == len(answers) else {}
    )
    db.bulk(_INSERT_ITEMSETS, {**columns, "checksum": answers.tolist()}, analysis_id=header.id)
    return Header(header.id, total)


def count_pairs(db: Database, stored: Stored) -> int:
    return int(db.value(_N_PAIRS, analysis=stored.headers["pairs"].id))


def count_maximal(db: Database, stored: Stored, threshold: float) -> int:
    return int(db.value(_N_MAXIMAL, analysis=stored.headers["tree"].id, threshold=threshold))


def load_changes(db: Database, stored: Stored, *, checked: bool = True) -> ChangeRows:
    header = stored.headers["mfci"]
    rows = ChangeRows(*db.columns(_CHANGES, analysis=header.id))
    unsealed = header.checksum is None and not rows.items
    with _checking(db, stored, "saved_changes"):
        if checked and not unsealed and checksums.of_values(*rows) != header.checksum:
            raise ValueError
    return rows


def replace_changes(db: Database, header: Header, rows: ChangeRows | None) -> Header:
    """Replace an analysis's changes. None says that no update has been compared with it."""
    delete_rows(db, "mfci", header.id)
    if rows is None:
        return Header(header.id, None)
    db.bulk(_INSERT_CHANGES, rows._asdict(), analysis_id=header.id)
    return Header(header.id, checksums.of_values(*rows))
