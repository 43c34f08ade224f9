"""Opening, verifying, copying and querying the file."""

import json
import random
from itertools import combinations

import pandas as pd
import pytest
import sqlalchemy
from samples import execute, mined, random_baskets, store_of, write_long

from idpi_store import Store, StoreError, TimeLimitError, UsageError


@pytest.fixture
def path(tmp_path):
    with store_of(random_baskets(5, n=400), tmp_path / "s.db") as store:
        store.mine(1)
        store.check(["a", "b", "c"], save="watch")
    return tmp_path / "s.db"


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


def test_a_backup_is_whole_while_the_store_is_live(path):
    copy = path.with_name("copy.db")
    with Store(path) as store:
        store.add([["a", "b"]] * 7)
        store.backup(copy)
        assert execute(copy, "PRAGMA journal_mode") == [("delete",)]
        with Store(copy) as other:
            assert (mined(other.mine()), other.verify().n_transactions) == (
                mined(store.mine()),
                407,
            )
        with pytest.raises(StoreError, match="overwrite=True"):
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
        "SELECT * FROM pair_counts WHERE item_a = 'a' AND item_b = 'b'",
    ],
)
def test_the_views_use_indexes(path, query):
    plan = [step for *_, step in execute(path, f"EXPLAIN QUERY PLAN {query}")]
    # Analyses and batches are few, and the others are the JSON of one row.
    scanned = {step.split()[1] for step in plan if step.startswith("SCAN")}
    assert scanned <= {"a", "b", "e", "s", "p", "json_each", "transaction_items", "pair_counts"}


ENDLESS = "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT {} FROM c"


def test_sql_stops_at_its_limit_and_at_its_time_limit():
    store = store_of([["a"]])
    assert store.sql(ENDLESS.format("i"), limit=3)["i"] == [1, 2, 3]
    assert store.sql(ENDLESS.format("i"), limit=25_000)["i"] == list(range(1, 25_001))
    assert store.sql(ENDLESS.format("i"), limit=0).fields == ["i"]
    with pytest.raises(TimeLimitError):
        store.sql(ENDLESS.format("count(*)"), time_limit=0.01)
    blocks = store.sql_blocks(ENDLESS.format("i"))
    assert next(blocks)[0].i == 1
    with pytest.raises(UsageError, match="in the middle of another call"):
        store.info()
    blocks.close()
    assert store.add([["b"]]).n_transactions == 2


def test_a_blob_can_be_cast_to_text():
    assert Store().sql("SELECT CAST(x'61ff' AS TEXT) AS text")["text"] == ["a\\xff"]


def test_ctrl_c_inside_a_statement_costs_no_store_in_memory():
    store = store_of([["a"]])

    def interrupt(*_):
        raise KeyboardInterrupt

    connection = store._session.db.connection
    sqlalchemy.event.listen(connection, "after_cursor_execute", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt):
        store.info()
    assert store.info().n_transactions == 1


@pytest.mark.parametrize("in_memory", [False, True])
def test_the_engine_serves_pandas_and_only_reads(tmp_path, in_memory):
    store = store_of([["a", "b"], ["c"]] * 20, None if in_memory else tmp_path / "s.db")
    store.mine(1)
    assert pd.read_sql("SELECT support FROM pairs", store.engine)["support"].tolist() == [20]
    store.add([["a", "b"]])
    assert pd.read_sql("mfci", store.engine)["support"].tolist() == [21]
    with (
        pytest.raises(sqlalchemy.exc.OperationalError, match="readonly"),
        store.engine.begin() as db,
    ):
        db.exec_driver_sql("DELETE FROM transactions")


def test_vacuum_erases_the_ids_of_dropped_transactions(tmp_path):
    def traces():
        return sum(file.read_bytes().count(b"patient") for file in (tmp_path / "live").iterdir())

    rng, path = random.Random(1), tmp_path / "live" / "s.db"
    path.parent.mkdir()
    # While the store is open, its log is not deleted.
    with Store(path) as store:
        for night in range(6):
            rows = [
                (f"{rng.random()}-{'patient' if night % 2 else 'kept'}", "a") for _ in range(4000)
            ]
            store.add(
                write_long(tmp_path / "n.csv", rows),
                transaction="id",
                item="item",
                batch=str(night),
            )
        for night in "135":
            store.drop(batch=night)
        assert traces() > 0
        store.vacuum()
        assert traces() == 0
        assert store.verify().n_transactions == 12_000


def test_vacuum_erases_names_and_labels_that_no_longer_occur(tmp_path):
    path, file = tmp_path / "s.db", tmp_path / "secret.csv"
    file.write_text("id,item,title\n1,secret,A secret\n1,milk,Milk\n2,milk,Milk\n2,watched,W\n")
    with Store(path) as store:
        store.add([["milk", "tea"]])
        store.add(file, transaction="id", item="item", label="title")
        store.check(["milk", "watched"], save="watch")
        store.drop(batch="secret.csv")
        before = list(store.items()), list(store.sql("SELECT * FROM checks"))
        store.vacuum()
        assert b"secret" not in path.read_bytes()
        assert (list(store.items()), list(store.sql("SELECT * FROM checks"))) == before
        assert store.verify().ok
        store.add(file)
        assert list(store.items("secret")["label"]) == ["A secret"]
        assert store.verify().ok


def test_a_file_is_still_recognised_once_one_of_its_items_is_erased(tmp_path):
    (file := tmp_path / "a.dat").write_text("milk secret\nmilk tea\n")
    with Store(path := tmp_path / "s.db") as store:
        store.add(file)
        store.drop(transaction="1")
        store.vacuum()
        assert b"secret" not in path.read_bytes()
        assert "same content" in store.add(file).notes[0]
        assert store.verify().n_transactions == 1


@pytest.mark.filterwarnings("error")
def test_every_table_can_be_reflected(path):
    with Store(path) as store:
        sqlalchemy.MetaData().reflect(store.engine)
