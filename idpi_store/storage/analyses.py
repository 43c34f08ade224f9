"""Saved analyses: what updates aim at for each measure, and how far the stored rows reach."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import bindparam, delete, exists, func, insert, select

from idpi_store.storage import checksums, faults, manifest, schema
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json
from idpi_store.storage.schema import saved_analyses

Target: TypeAlias = float | Literal["auto"]


class Settings(NamedTuple):
    """What, besides the measure and the threshold, decides a result."""

    min_support: int | float
    """A count, or as a float a share of the transactions."""
    max_size: int | None
    without: tuple[str, ...]
    max_itemsets: int | None

    def same_pairs(self, other: "Settings") -> bool:
        # The count 1 equals the share 1.0 in Python.
        return (repr(self.min_support), self.without) == (repr(other.min_support), other.without)

    def same_itemsets(self, other: "Settings") -> bool:
        return self.same_pairs(other) and self.max_size == other.max_size


class Analysis(NamedTuple):
    measure: str
    settings: Settings
    target: Target | None
    """The threshold that updates aim at. With None, the rows are only kept for the next search."""
    threshold: float
    """The threshold reached."""


class Saved(NamedTuple):
    """The analyses of one measure. Their settings differ in nothing but the budget."""

    pairs: Analysis | None = None
    """The correlated pairs. They reach at least as low as the tree."""
    tree: Analysis | None = None
    """The FCV tree. Its target is the lowest threshold explored below that of `mfci`."""
    mfci: Analysis | None = None
    """The threshold on that tree that a bare `mine`, the view `mfci` and `changes` show."""


class Header(NamedTuple):
    """What ties an analysis to its rows."""

    id: int
    checksum: int | None
    """Of all its rows. For `mfci` those are changes, and None means that no update was compared."""


class Stored(NamedTuple):
    """A measure's analyses as the store holds them, with a header for each kind."""

    saved: Saved = Saved()
    headers: Mapping[str, Header] = {}
    updated_at: str = ""


_ALL = select(saved_analyses).order_by(saved_analyses.c.id)
_OF_MEASURE = _ALL.where(saved_analyses.c.measure == bindparam("measure"))
_LAST_ID = select(func.max(saved_analyses.c.id))
_REPLACE = insert(saved_analyses).prefix_with("OR REPLACE")
_DELETE = delete(saved_analyses).where(saved_analyses.c.id == bindparam("analysis"))
ROWS = {
    "pairs": [schema.pair_correlations],
    "tree": [schema.fcv_tree, schema.fcv_tree_nodes, schema.fcv_tree_kits],
    "mfci": [schema.saved_changes],
}
_DELETE_ROWS = {
    kind: [(delete(t), delete(t).where(t.c.analysis_id == bindparam("analysis"))) for t in tables]
    for kind, tables in ROWS.items()
}
COUNTS = [schema.pair_supports, schema.pair_shortlists]
_CLEAR_COUNTS = list(map(delete, COUNTS))
_uses_counts = exists().select_from(saved_analyses) | exists().select_from(schema.group_search)
_USES_COUNTS = select(_uses_counts)
_ANY_WORK = select(
    _uses_counts
    | exists().select_from(schema.check_lists)
    | (schema.store_state.c.saved_work != "")
)
_OTHERS = select(
    exists().where(
        saved_analyses.c.kind == bindparam("kind"), saved_analyses.c.id != bindparam("analysis")
    )
)


def load_analyses(db: Database, *, checked: bool = True) -> dict[str, Stored]:
    """Return the saved analyses by measure."""
    rows = db.rows(_ALL)
    if checked:
        if not all(map(checksums.is_sealed, rows)):
            raise faults.damaged(db.name, "saved_analyses fails its checksum", saved_work=True)
        manifest.require(db, "analysis ", [manifest.analysis(*row[1:3]) for row in rows])
    return _by_measure(rows)


def whole_analyses(db: Database) -> dict[str, Stored]:
    """Return the measures none of whose analyses is damaged or missing."""
    rows = list(filter(checksums.is_sealed, db.rows(_ALL)))
    lost = manifest.load(db) - {manifest.analysis(*row[1:3]) for row in rows}
    return {
        measure: stored
        for measure, stored in _by_measure(rows).items()
        if lost.isdisjoint(manifest.analysis(measure, kind) for kind in ROWS)
    }


def _by_measure(every: Sequence[Any]) -> dict[str, Stored]:
    found: dict[str, Stored] = {}
    for *values, _ in every:
        row_id, measure, kind, support, size, without, budget, *reach, updated_at, rows = values
        settings = Settings(support, size, tuple(json.loads(without)), budget)
        saved, headers, _ = found.get(measure, Stored())
        saved = saved._replace(**{kind: Analysis(measure, settings, *reach)})
        found[measure] = Stored(saved, {**headers, kind: Header(row_id, rows)}, updated_at)
    return found


def with_headers(db: Database, saved: Saved, headers: Mapping[str, Header]) -> dict[str, Header]:
    """Return a header for each analysis of `saved`. Delete those of `headers` that it lacks."""
    kept, last = {}, None
    for kind, analysis in saved._asdict().items():
        if analysis and kind not in headers:
            last = (last or db.value(_LAST_ID) or 0) + 1
            kept[kind] = Header(last, None)
        elif analysis:
            kept[kind] = headers[kind]
        elif kind in headers:
            delete_rows(db, kind, headers[kind].id)
            db.run(_DELETE, analysis=headers[kind].id)
    return kept


def save_analyses(db: Database, stored: Stored) -> None:
    rows = []
    for kind, (row_id, checksum) in stored.headers.items():
        measure, (support, size, without, budget), *reach = getattr(stored.saved, kind)
        settings = support, size, as_json(without), budget
        values = row_id, measure, kind, *settings, *reach, stored.updated_at, checksum
        rows.append(checksums.sealed(*values))
    if rows:
        db.bulk(_REPLACE, dict(zip(saved_analyses.c.keys(), zip(*rows, strict=True), strict=True)))
        lines = {kind: manifest.analysis(measure, kind) for kind in ROWS}
        manifest.note(db, came=[lines[kind] for kind in stored.headers], went=lines.values())


def delete_rows(db: Database, kind: str, analysis: int) -> None:
    """Delete an analysis's rows. Emptying a whole table is far faster, where that will do."""
    has_others = db.value(_OTHERS, kind=kind, analysis=analysis)
    for everything, own in _DELETE_ROWS[kind]:
        db.run(own, analysis=analysis) if has_others else db.run(everything)


def delete_measure(db: Database, measure: str) -> bool:
    """Delete a measure's analyses, damaged or not. Was there any?"""
    rows = db.rows(_OF_MEASURE, measure=measure)
    for row in rows:
        for kind in [row.kind] if row.kind in ROWS else ROWS:
            delete_rows(db, kind, row.id)
        db.run(_DELETE, analysis=row.id)
    return manifest.note(db, went=[manifest.analysis(measure, kind) for kind in ROWS]) or bool(rows)


def saved_measures(db: Database) -> list[str]:
    return list(dict.fromkeys(str(row.measure) for row in db.rows(_ALL)))


def holds_saved_work(db: Database) -> bool:
    return bool(db.value(_ANY_WORK))


def clear_unused_counts(db: Database) -> None:
    """Delete the pair supports once nothing uses them, since updates then pass them by."""
    if not db.value(_USES_COUNTS):
        for statement in _CLEAR_COUNTS:
            db.run(statement)
