"""All saved work at once: which of it is damaged, removing that, and the items that it names."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Table, delete, insert, select
from sqlalchemy.exc import DBAPIError

from idpi_store.errors import StoreError
from idpi_store.storage import analyses, check_lists, findings, manifest, schema
from idpi_store.storage.analyses import Stored
from idpi_store.storage.check_lists import CheckList
from idpi_store.storage.database import Database
from idpi_store.storage.faults import advice

_ANALYSIS_ROWS = [table for tables in analyses.ROWS.values() for table in tables]
_CHECKS, _GROUPS = (
    [schema.check_lists, schema.saved_checks],
    [schema.group_search, schema.saved_groups],
)
TABLES = [schema.saved_analyses, *_ANALYSIS_ROWS, *_CHECKS, *_GROUPS, *analyses.COUNTS]


class Survey(NamedTuple):
    """What is wrong with the saved work, and which of it is sound."""

    faults: list[str]
    analyses: dict[str, Stored]
    checks: list[str]
    groups: bool


def faults_of(find: Callable[[], Iterable[str] | None]) -> list[str]:
    """Return what `find` yields, or why it could not read the saved work."""
    try:
        return list(find() or ())
    except StoreError as error:
        if not str(error).endswith(ending := f". {advice(saved_work=True)}"):
            raise
        return [str(error).removesuffix(ending).partition(" is damaged: ")[2]]
    except (ValueError, TypeError, sqlite3.DatabaseError, DBAPIError) as error:
        return [f"saved work cannot be read ({str(getattr(error, 'orig', error))[:80]!a})"]


def survey(
    db: Database,
    known: list[str],
    check_faults: Callable[[CheckList], Iterable[str]],
    analysis_faults: Callable[[Stored], Iterable[str]],
    group_faults: Callable[[], Iterable[str]],
) -> Survey:
    """Judge each piece on its own, by functions that compare it with a recount."""
    faults = known + [
        f"{table.name} refers to a row that is not there"
        for table in TABLES
        if db.driver.execute(f"PRAGMA foreign_key_check({table.name})").fetchall()
    ]

    def passes(find: Callable[[], Iterable[str] | None]) -> bool:
        faults.extend(found := faults_of(find))
        return not found

    sound = {
        measure: stored
        for measure, stored in analyses.whole_analyses(db).items()
        if passes(partial(analysis_faults, stored))
    }
    lists = check_lists.load_lists(db, checked=False)
    names = [each.name for each in lists if passes(partial(check_faults, each))]
    groups = passes(group_faults)
    passes(partial(_check_record, db))
    return Survey(faults, sound, names, groups)


def _check_record(db: Database) -> None:
    analyses.load_analyses(db)
    manifest.require(db, "", _present(db))


def _present(db: Database) -> list[str]:
    kinds = db.rows(select(*schema.saved_analyses.c["measure", "kind"]))
    return [
        *(manifest.analysis(*each) for each in kinds),
        *(manifest.check(each.name) for each in check_lists.load_lists(db, checked=False)),
        *(manifest.GROUPS for _ in db.rows(select(schema.group_search.c.checksum))),
    ]


def record_all(db: Database) -> None:
    """Record the saved work that is there as all that there should be."""
    manifest.save(db, _present(db))


def keep_sound(db: Database, found: Survey) -> None:
    """Delete all other saved work, the rows that belong to none, and the reusable counts."""
    ids = [header.id for stored in found.analyses.values() for header in stored.headers.values()]
    kept: dict[Table, Any] = {
        schema.saved_analyses: schema.saved_analyses.c.id.in_(ids),
        **{table: table.c.analysis_id.in_(ids) for table in _ANALYSIS_ROWS},
        **{table: table.c.name.in_(found.checks) for table in _CHECKS},
        **dict.fromkeys(_GROUPS, found.groups),
    }
    for table in TABLES:
        columns = db.columns(select(table).where(kept.get(table, False)))
        # Only a DELETE of every row gets past a damaged index.
        db.run(delete(table))
        db.bulk(insert(table), dict(zip(table.c.keys(), columns, strict=True)))
    record_all(db)


def named_items(db: Database) -> set[str]:
    """Return the names in the saved work that can outlast an item."""
    lists = analyses.load_analyses(db).values()
    names = {
        name for stored in lists for each in stored.saved if each for name in each.settings.without
    }
    texts = [
        text
        for stored in lists
        if stored.saved.mfci
        for text in findings.load_changes(db, stored).items
    ]
    for each in check_lists.load_lists(db):
        columns = check_lists.load_checks(db, each)
        texts += [*columns["items"], *check_lists.asked(columns)]
    return names.union(*map(json.loads, texts))
