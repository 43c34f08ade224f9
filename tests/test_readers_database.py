"""Rows from a query, on SQLite and on a PostgreSQL server that these tests start."""

import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from pathlib import Path

import pytest
import sqlalchemy as sa
from reading import load, named, seconds

from idpi_store import InputError, Store, UsageError
from idpi_store.readers import DatabaseQuery

PASSWORD = "s3cret-word"
BY_ID = {"transaction": ("id",), "item": ("item",)}
ORDERS = "SELECT * FROM orders WHERE item NOT LIKE '%:x' ORDER BY id"


def fill(url):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as db:
        db.exec_driver_sql("CREATE TABLE orders (id numeric(9, 2), item text, day timestamp)")
        db.exec_driver_sql(
            "INSERT INTO orders VALUES (1, 'tea', '2024-03-14 15:30:00'), (1, 'café', NULL),"
            " (2, 'tea', NULL)"
        )
    return url


@pytest.fixture(scope="module")
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if programs is None and os.environ.get("IDPI_REQUIRE_POSTGRES") != "1":
        pytest.skip("PostgreSQL is not installed")
    assert programs, "PostgreSQL is not installed"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            command = [programs.with_name(program), "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        run(
            "initdb",
            "-N",
            "-E",
            "UTF8",
            "--no-locale",
            "-A",
            "scram-sha-256",
            "-U",
            "shop",
            "--pwfile=password",
        )
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield fill(f"postgresql+psycopg://shop:{PASSWORD}@127.0.0.1:{port}/postgres")
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return fill(f"sqlite:///{tmp_path}/orders.db")


def test_a_query_is_a_table(url):
    source = DatabaseQuery(url, ORDERS)
    baskets = load(source, **BY_ID, date="day")
    assert (named(baskets), baskets.ids.to_list()) == ([["café", "tea"], ["tea"]], ["1", "2"])
    assert (baskets.dates[0], baskets.query) == (seconds(2024, 3, 14, 15, 30), ORDERS)
    assert PASSWORD not in f"{baskets} {source} {source!r}"
    assert named(load(DatabaseQuery(url, "SELECT * FROM orders WHERE id < 0"), baskets)) == []
    with pytest.raises(InputError, match='"id", "item", "day"'):
        load(source)


def test_a_retry_changes_nothing(url):
    store = Store()
    added = [
        store.add(DatabaseQuery(url, query), transaction="id", item="item").added
        for query in ("SELECT * FROM orders WHERE id = 1", ORDERS, ORDERS)
    ]
    assert added == [1, 1, 0]


def test_a_query_cannot_write(url):
    for query in "DELETE FROM orders RETURNING id, item", "DROP TABLE orders":
        with pytest.raises(InputError):
            load(DatabaseQuery(url, query), **BY_ID)
    assert len(named(load(DatabaseQuery(url, ORDERS), **BY_ID))) == 2


def test_rows_are_streamed(url):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t"
    with pytest.raises(InputError, match='no column "id"'):
        load(DatabaseQuery(url, endless), **BY_ID)


def test_an_array_is_a_basket(postgres):
    query = "SELECT id, array_agg(item) AS items FROM orders GROUP BY id ORDER BY id"
    assert named(load(DatabaseQuery(postgres, query))) == [["café", "tea"], ["tea"]]


def test_no_error_shows_the_password(postgres):
    bare = postgres.replace(f":{PASSWORD}", "")
    for source in (
        DatabaseQuery(postgres, "SELECT nothing"),
        DatabaseQuery(postgres, f'SELECT "{PASSWORD}"'),
        DatabaseQuery(f"{bare}?password={PASSWORD}", "SELECT nothing"),
        DatabaseQuery(postgres.replace(PASSWORD, PASSWORD * 2), ORDERS),
        DatabaseQuery(postgres.replace(PASSWORD, f"a@{PASSWORD}"), ORDERS),
        DatabaseQuery(postgres.replace("psycopg", "unknown"), ORDERS),
        DatabaseQuery(postgres.replace("://", ":"), ORDERS),
        postgres,
    ):
        with pytest.raises((InputError, UsageError)) as error:
            load(source, **BY_ID)
        assert PASSWORD not in "".join(traceback.format_exception(error.value))


def test_a_sqlite_file_must_exist_and_be_no_open_store(tmp_path):
    source = DatabaseQuery(f"sqlite:///{tmp_path}/shop.db", "SELECT 1")
    with pytest.raises(InputError, match="no such file"):
        load(source)
    with Store(tmp_path / "shop.db"), pytest.raises(UsageError, match="the store itself"):
        load(source)


def test_a_parameter_that_sqlite_lacks_is_an_error_and_no_warning(tmp_path, recwarn):
    url = fill(f"sqlite:///{tmp_path}/orders.db")
    with pytest.raises(InputError, match="password") as error:
        load(DatabaseQuery(f"{url}?password={PASSWORD}", ORDERS), **BY_ID)
    assert PASSWORD not in str(error.value)
    assert not recwarn
