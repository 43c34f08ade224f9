"""The schema, and stores of earlier formats."""

import gzip
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
import sqlalchemy
from alembic.script import ScriptDirectory
from samples import FROZEN, KILLS, execute, frozen_store

from idpi_store import Store, StoreError
from idpi_store.storage import opening, schema


def test_the_code_knows_the_newest_migration():
    assert ScriptDirectory(str(opening.migrations_folder())).get_current_head() == opening.REVISION


def described(path):
    """Return each table's columns, keys, indexes and options, whatever the spelling of its SQL."""
    tables = {}
    for name, sql in execute(path, "SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
        columns = [
            (column, kind, bool(required or key), default, key)
            for _, column, kind, required, default, key in execute(
                path, f"PRAGMA table_info({name})"
            )
        ]
        indexes = [
            (unique, partial, execute(path, f"PRAGMA index_xinfo({index})"))
            for _, index, unique, _, partial in execute(path, f"PRAGMA index_list({name})")
        ]
        keys = sorted(key[2:] for key in execute(path, f"PRAGMA foreign_key_list({name})"))
        options = "AUTOINCREMENT" in sql, "WITHOUT ROWID" in sql
        tables[name] = columns, sorted(indexes, key=repr), keys, options
    tables.pop("alembic_version", None)
    named = execute(path, "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL")
    return tables, sorted(named)


@pytest.mark.parametrize("start", [None, "0001"])
def test_the_migrations_give_exactly_the_declared_schema(tmp_path, start):
    migrated, declared = tmp_path / "migrated.db", tmp_path / "declared.db"
    Store(frozen_store(start, migrated) if start else migrated).close()
    engine = sqlalchemy.create_engine(f"sqlite:///{declared}")
    schema.metadata.create_all(engine)
    engine.dispose()
    assert described(migrated) == described(declared)


@pytest.mark.parametrize("revision", [file.name[:4] for file in sorted(FROZEN.glob("*.db.gz"))])
def test_every_released_format_opens_whole(revision, tmp_path):
    expected = json.loads(gzip.decompress((FROZEN / f"{revision}.json.gz").read_bytes()))
    with Store(frozen_store(revision, tmp_path / "s.db"), create=False) as store:
        assert store.verify().ok
        for view, rows in expected["views"].items():
            found = list(store.sql(f"SELECT {', '.join(rows[0])} FROM {view}").records())
            assert sorted(found, key=repr) == sorted(rows, key=repr)
        assert len(store.sql("SELECT * FROM pair_counts")) > len(expected["views"]["pairs"]) / 3
        assert len(store.sql("SELECT * FROM tree_nodes")) >= len(expected["views"]["itemsets"])
        before, night = store.info(), tmp_path / "night.csv"
        assert (before.on_existing, before.keep_days, before.reading["ignore_item"]) == (
            "merge",
            12,
            ["soap"],
        )
        night.write_text(expected["last_file"])
        assert "same content" in store.add(night).notes[0]
        night.write_text(
            "order,sku,title,day\n9999,gin,Gin,2024-01-20\n9999,tonic,Tonic,2024-01-20\n"
        )
        assert store.add(night).added == 1
        assert store.verify().ok
        for field in ("asked", "complete_down_to", "pair_threshold"):
            assert [a[field] for a in store.info().analyses] == [a[field] for a in before.analyses]


KILLED = """
import os, signal, sys
from idpi_store import Store
from idpi_store.storage import connections

def traced(*arguments, connect=connections.connect):
    connection = connect(*arguments)
    connection.set_trace_callback(trace)
    return connection

def trace(statement):
    global count, total
    count += 1
    total = count if statement == "COMMIT" and not last else total
    if count == last:
        os.kill(os.getpid(), signal.SIGKILL)

connections.connect, total = traced, 0
for path in sys.argv[1:3]:
    count = last = 0
    Store(path).close()
for number, path in enumerate(sys.argv[3:], 1):
    count, last = 0, total * number // (len(sys.argv) - 3)
    if (victim := os.fork()) == 0:
        Store(path)
        os._exit(0)
    print(os.waitpid(victim, 0)[1])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
def test_a_kill_during_the_migration_leaves_the_old_store(tmp_path):
    paths = [frozen_store("0001", tmp_path / f"{number}.db") for number in range(KILLS + 2)]
    old = list(sqlite3.connect(shutil.copy(paths[0], tmp_path / "old.db")).iterdump())
    statuses = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", KILLED, *paths]
    ).split()
    assert set(map(int, statuses)) == {signal.SIGKILL}
    for path in paths[2:]:
        assert list(sqlite3.connect(path).iterdump()) == old
    assert Store(paths[-1]).verify().ok


def test_damaged_counts_of_the_old_format_are_not_carried_over(tmp_path):
    path = frozen_store("0001", tmp_path / "s.db")
    for table in ("counted_pairs", "fcv_tree_levels"):
        execute(path, f"UPDATE {table} SET supports = items")
    execute(path, "UPDATE saved_checks SET support = 0")
    assert Store(path).verify().ok


def test_an_sqlite_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    opening._check_sqlite.cache_clear()
    with pytest.raises(StoreError, match=r"SQLite 3\.34 or later"):
        Store()
