"""Opening, verifying, copying and querying the file."""

import gzip
import json
import shutil
import sqlite3
from itertools import combinations
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from samples import mined, random_baskets, store_of

from idpi_store import Store, StoreError, UsageError
from idpi_store.storage import schema

FROZEN = Path(__file__).parent / "frozen"


def execute(path, sql):
    connection = sqlite3.connect(path, isolation_level=None)
    rows = connection.execute(sql).fetchall()
    connection.close()
    return rows


@pytest.fixture
def path(tmp_path):
    with store_of(random_baskets(5, n=400), tmp_path / "s.db") as store:
        store.mine(1)
        store.check(["a", "b", "c"], save="watch")
    return tmp_path / "s.db"


def test_the_code_knows_the_newest_migration():
    assert ScriptDirectory(str(schema.migrations_folder())).get_current_head() == schema.REVISION


def test_a_store_is_one_marked_file(path):
    assert [file.name for file in path.parent.iterdir()] == ["s.db"]
    assert path.read_bytes()[68:72] == b"IDPI"
    assert execute(path, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("kind", ["text", "byte", "binary", "sqlite", "wal", "newer"])
def test_foreign_and_newer_files_are_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.db"
    if kind == "newer":
        Store(path).close()
        execute(path, "UPDATE alembic_version SET version_num = '9999'")
    elif kind in ("sqlite", "wal"):
        execute(path, f"PRAGMA journal_mode = {'WAL' if kind == 'wal' else 'DELETE'}")
        execute(path, "CREATE TABLE items (name)")
    else:
        path.write_bytes(
            {"text": b"milk,tea\n", "byte": b"x", "binary": bytes(range(256)) * 99}[kind]
        )
    before = path.read_bytes()
    with pytest.raises(
        StoreError, match="newer release" if kind == "newer" else "not an idpi store"
    ):
        Store(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_missing_damaged_and_closed_stores(path):
    with pytest.raises(StoreError, match="no store at"):
        Store(path.with_name("missing.db"), create=False)
    with pytest.raises(StoreError, match="folder"):
        Store(path.with_name("nowhere") / "s.db")
    store = Store(path)
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.info()
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(StoreError, match="damaged"):
        Store(path).info()


def test_a_path_with_awkward_characters(tmp_path):
    path = tmp_path / "50% off? #1 \u00e9.db"
    store_of([["a"]], path).backup(tmp_path / "copy?mode=ro #2.db")
    assert Store(tmp_path / "copy?mode=ro #2.db", create=False).info().n_transactions == 1


def test_an_older_store_upgrades_itself(path, tmp_path, monkeypatch):
    folder = shutil.copytree(schema.migrations_folder(), tmp_path / "migrations")
    (folder / "versions" / "later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', '{schema.REVISION}'\n"
        "def upgrade():\n    op.execute('CREATE TABLE later (x)')\n"
    )
    monkeypatch.setattr(schema, "migrations_folder", lambda: folder)
    monkeypatch.setattr(schema, "REVISION", "later")
    with Store(path) as store:
        assert store.sql("SELECT * FROM later").fields == ["x"]
        assert store.verify().n_transactions == 400


@pytest.mark.parametrize("frozen", sorted(FROZEN.glob("*.db.gz")), ids=lambda path: path.name)
def test_every_released_format_opens_whole(frozen, tmp_path):
    path = tmp_path / "s.db"
    path.write_bytes(gzip.decompress(frozen.read_bytes()))
    expected = json.loads(
        gzip.decompress(frozen.with_name(frozen.name.replace(".db", ".json")).read_bytes())
    )
    with Store(path, create=False) as store:
        assert store.verify().ok
        for view, rows in expected["views"].items():
            columns = ", ".join(rows[0])
            found = list(store.sql(f"SELECT {columns} FROM {view}").records())
            assert sorted(found, key=repr) == sorted(rows, key=repr)
        night = tmp_path / "night.csv"
        night.write_text(expected["last_file"])
        assert "same content" in store.add(night).notes[0]
        night.write_text(
            "order,sku,title,day\n9999,gin,Gin,2024-01-20\n9999,tonic,Tonic,2024-01-20\n"
        )
        assert store.add(night).added == 1
        assert store.verify().ok


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        (
            "UPDATE pair_supports SET support = support + 1 WHERE item_a % 2",
            "pair_supports",
        ),
        ("UPDATE pair_correlations SET correlation = correlation * 1.001", "pair_correlations"),
        ("INSERT INTO pair_supports VALUES (90, 91, 1)", "pair_supports"),
        ("UPDATE fcv_tree SET support = support - 1 WHERE id = 1", "fcv_tree"),
        ("DELETE FROM fcv_tree WHERE id = 2", "fcv_tree"),
        ("UPDATE fcv_tree_levels SET supports = items", "fcv_tree_levels"),
        ("UPDATE counted_pairs SET supports = items", "counted_pairs"),
        ("UPDATE counted_pairs SET floors = x'09'", "cannot be read"),
        ("UPDATE saved_checks SET support = 0, productive = NOT productive", "watch"),
        ("UPDATE items SET support = support + 1 WHERE name = 'a'", 'item "a"'),
        ("UPDATE transactions SET items = '[]' WHERE id < 9", "totals"),
        ("UPDATE transactions SET items = '[777]' WHERE id = 1", "damaged"),
        ("UPDATE transactions SET items = 'oops' WHERE id = 1", "JSON"),
        ("DELETE FROM transactions WHERE id = 5", "batch"),
    ],
)
def test_verify_catches_a_tampered_row(path, tampering, named):
    with Store(path) as store:
        assert store.verify().ok
        execute(path, tampering)
        with pytest.raises(StoreError, match=named):
            store.verify()


def test_a_backup_is_whole_while_the_store_is_live(path):
    copy = path.with_name("copy.db")
    with Store(path) as store:
        store.add([["a", "b"]] * 7)
        store.backup(copy)
        assert execute(copy, "PRAGMA journal_mode") == [("delete",)]
        assert mined(Store(copy).mine()) == mined(store.mine())
        assert Store(copy).verify().n_transactions == 407
        with pytest.raises(StoreError, match="--overwrite"):
            store.backup(copy)
        with pytest.raises(UsageError, match="the store itself"):
            store.backup(path, overwrite=True)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM transactions",
        "DROP VIEW mfci",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 5",
        "ATTACH ':memory:' AS other",
        "VACUUM INTO 'out.db'",
        "CREATE TEMP TABLE transactions (x)",
        "COMMIT",
        "SELECT 1; SELECT 2",
        "SELEC",
    ],
)
def test_sql_only_reads(path, statement, monkeypatch):
    monkeypatch.chdir(path.parent)
    with Store(path) as store:
        with pytest.raises(UsageError):
            store.sql(statement)
        assert store.add([["a"]]).n_transactions == 401
    assert list(path.parent.iterdir()) == [path]


def test_the_views_work_in_plain_sqlite_and_keep_text(tmp_path):
    names = sorted(
        ["'); DROP TABLE items; --", '"quoted", \\ and\nbroken', "caf\u00e9 \U0001f375", "=1+1"]
    )
    with store_of([names] * 9 + [["x"]] * 90, tmp_path / "s.db") as store:
        store.mine(1)
        store.check(names, save="watch")
    for view in ("mfci", "itemsets", "checks"):
        ((items,),) = execute(tmp_path / "s.db", f"SELECT items FROM {view}")
        assert json.loads(items) == names
    for rows in ("itemset_items", "transaction_items WHERE transaction_id = '1'"):
        assert (
            sorted(item for (item,) in execute(tmp_path / "s.db", f"SELECT item FROM {rows}"))
            == names
        )
    assert sorted(execute(tmp_path / "s.db", "SELECT item_a, item_b FROM pairs")) == list(
        combinations(names, 2)
    )


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM mfci",
        "SELECT * FROM itemsets WHERE measure = 'leverage' AND fcv > 3",
        "SELECT * FROM itemset_items WHERE itemset_id = 3",
        "SELECT * FROM pairs WHERE measure = 'leverage' AND correlation > 3",
        "SELECT * FROM pairs WHERE item_a = 'a'",
        "SELECT * FROM pairs WHERE item_b = 'a'",
        "SELECT * FROM transaction_items WHERE transaction_id = '7'",
    ],
)
def test_the_views_use_indexes(path, query):
    plan = [step for *_, step in execute(path, f"EXPLAIN QUERY PLAN {query}")]
    # Analyses and batches are few, and "e" is the items of one row.
    scanned = {step.split()[1] for step in plan if step.startswith("SCAN")}
    assert scanned <= {"a", "b", "e", "transaction_items"}
