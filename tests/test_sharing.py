"""A store among other processes: forked children, other users, and paths that lead to it."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from samples import frozen_store, store_of

from idpi_store import IdpiError, Store, StoreError
from idpi_store.storage import connections

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork, locks and users")
needs_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="acts as two users")


def python(script, *arguments, **options):
    command = [sys.executable, "-W", "ignore", "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\n")[:-1]


IS_LOCKED = """
import fcntl, sys
for path in sys.argv[1:]:
    try:
        fcntl.lockf(open(path, "rb+"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        print("free")
    except OSError:
        print("locked")
"""


@pytest.mark.parametrize("ending", ["", "-wal", "-shm", "-journal"])
def test_no_path_that_a_user_names_touches_an_open_store(tmp_path, ending):
    path = tmp_path / "s.db"
    store, other = store_of([["a", "b"]] * 9 + [["c"]] * 9, path), store_of([["a", "b"]])
    aliases = [f"{path}{ending}", tmp_path / ".." / tmp_path.name / f"s.db{ending}"]
    os.symlink(aliases[0], tmp_path / "soft.html")
    aliases.append(tmp_path / "soft.html")
    if os.path.exists(aliases[0]):
        os.link(aliases[0], tmp_path / "hard.html")
        aliases.append(tmp_path / "hard.html")
    for holder in (store, other):
        uses = [holder.add, holder.check_many, holder.report, lambda f, h=holder: h.add(labels=f)]
        uses.append(lambda file, h=holder: h.backup(file, overwrite=True))
        for alias in aliases:
            for use in uses + [Store] * bool(ending or "hard" in str(alias)):
                with pytest.raises(IdpiError, match=r"the store itself|side file"):
                    use(alias)
    assert python(IS_LOCKED, path, f"{path}-shm") == ["locked", "locked"]


@pytest.mark.parametrize("ending", ["-journal", "-wal"])
def test_no_backup_lands_beside_a_log_that_would_be_replayed_into_it(tmp_path, ending):
    store = store_of([["a"]])
    (tmp_path / f"copy.db{ending}").write_bytes(b"left by a crash")
    with pytest.raises(StoreError, match=f"copy.db{ending} exists"):
        store.backup(tmp_path / "copy.db", overwrite=True)
    store.backup(tmp_path / "other.db")
    with pytest.raises(IdpiError, match="side file"):
        store.backup(tmp_path / f"other.db{ending}")


FORK = """
import os, subprocess, sys
from idpi_store import Store, StoreError
path, way = sys.argv[1:]
THIRD = f"from idpi_store import Store; s = Store({path!r}); s.add([['third']]); s.close()"

def child():
    try:
        own = Store(path) if way != "inherited" else parent
        own.info()
        os.write(to_parent, b".")
        os.read(from_parent, 1)
        subprocess.run([sys.executable, "-c", THIRD], check=True)
        own.add([["child"]])
        own.close()
    except StoreError as error:
        print(error, flush=True)
        os.write(to_parent, b".")
    sys.exit() if way == "engine" else os._exit(0)

def fork(*_):
    if not children:
        children.append(os.fork() or child())
        os.read(from_child, 1)

(from_child, to_parent), (from_parent, to_child), children = os.pipe(), os.pipe(), []
parent = Store(path, progress=fork if way == "busy" else None)
parent.add([["parent"]])
held = parent.engine.connect() if way == "engine" else None
fork()
parent.close()
os.write(to_child, b".")
os.waitpid(children[0], 0)
with Store(path) as store:
    print(store.verify().ok, *sorted(store.items()["item"]))
"""


@pytest.mark.parametrize("way", ["own", "inherited", "busy", "engine"])
def test_a_forked_child_loses_nothing_or_is_told_to_spawn(tmp_path, way):
    *errors, outcome = python(FORK, tmp_path / "s.db", way)
    if way in ("own", "inherited"):
        assert (errors, outcome) == ([], "True child parent third")
    else:
        assert ("spawn" in errors[0], outcome) == (True, "True parent")


# Root loads all that will be needed, and then forks a process for each step of each user.
TWO_USERS = """
import os, sqlite3, sys, traceback
from idpi_store import IdpiError, Store
with Store(sys.argv[1]) as warm:
    warm.add([["a", "b"], ["c"]] * 20), warm.mine(1), warm.add([["a"]]), warm.verify(), warm.mine(0)
    warm.check(["a", "b"]), warm.engine.connect().close(), warm.backup(sys.argv[1] + ".copy")
Store(sys.argv[2]).close()
os.umask(0o022)
OWNER, ANALYST = 60001, 60002

def start(user, work):
    if (pid := os.fork()) == 0:
        try:
            os.setgid(user), os.setuid(user)
            print(work(), flush=True)
        except IdpiError as error:
            print(type(error).__name__, flush=True)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    return pid

def run(user, work):
    os.waitpid(start(user, work), 0)

def add():
    with Store("s.db", wait=20) as store:
        return store.add([["a", "b"], ["c"]] * 20).n_transactions

def info():
    with Store("s.db") as store:
        return store.info().n_transactions

def beside_an_add(work):
    (from_analyst, to_root), (from_root, to_analyst) = os.pipe(), os.pipe()
    analyst = start(ANALYST, lambda: work(lambda: (os.write(to_root, b"."), os.read(from_root, 1))))
    os.read(from_analyst, 1)
    run(OWNER, add)
    os.write(to_analyst, b".")
    os.waitpid(analyst, 0)
"""


@pytest.fixture
def two_users(tmp_path):
    with tempfile.TemporaryDirectory() as folder:

        def run(mode, steps):
            os.chown(folder, 60001, 60001)
            os.chmod(folder, mode)
            old = frozen_store("0001", tmp_path / "old.db")
            return python(TWO_USERS + steps, tmp_path / "warm.db", old, cwd=folder)

        run.folder = Path(folder)
        yield run


@needs_root
@pytest.mark.parametrize("mode", [0o777, 0o1777, 0o755])
def test_an_analyst_never_gets_in_the_way_of_the_owner(two_users, mode):
    steps = """
def keeps_it_open(pause):
    with Store("s.db") as store:
        first = store.check(["a", "b"]).support
        pause()
        return first, store.check(["a", "b"]).support

def is_overtaken(pause):
    paused = []
    with Store("s.db", progress=lambda *_: paused or paused.append(pause())) as store:
        found = store.mine(1)
        return found["support"], "read-only" in found.notes[-1]

def through_the_engine():
    with Store("s.db") as store, store.engine.connect() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM transactions").scalar()

for user, work in (OWNER, add), (ANALYST, info), (OWNER, add), (ANALYST, add):
    run(user, work)
beside_an_add(keeps_it_open)
beside_an_add(is_overtaken)
run(ANALYST, through_the_engine)
run(OWNER, add)
"""
    assert two_users(mode, steps) == [
        *("40", "40", "80", "ReadOnlyError"),
        *("120", "(40, 60)", "160", "([80], True)", "160", "200"),
    ]
    assert os.listdir(two_users.folder) == ["s.db"]


@needs_root
def test_an_analyst_sees_what_is_still_in_the_owners_log(two_users):
    steps = """
def add_and_crash():
    global held
    held = Store("s.db")
    return held.add([["a"]] * 7).n_transactions

for user, work in (OWNER, add), (OWNER, add_and_crash), (ANALYST, info), (OWNER, add):
    run(user, work)
"""
    assert two_users(0o777, steps) == ["40", "47", "47", "87"]


@needs_root
def test_side_files_that_another_users_sqlite_left_are_cleared(two_users):
    steps = """
def plain_sqlite():
    connection = sqlite3.connect("s.db")
    connection.execute("SELECT * FROM mfci").fetchall()
    connection.close()
    return os.stat("s.db-shm").st_uid

for user, work in (OWNER, add), (ANALYST, plain_sqlite), (OWNER, info), (OWNER, add):
    run(user, work)
"""
    assert two_users(0o777, steps) == ["40", "60002", "40", "80"]


@needs_root
def test_a_read_only_backup_of_the_old_format_can_be_queried(two_users, tmp_path):
    old = frozen_store("0001", tmp_path / "backup.db")
    with sqlite3.connect(old) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
    before = Path(shutil.copy(old, two_users.folder / "s.db")).read_bytes()
    steps = """
def query():
    with Store("s.db") as store:
        nodes = len(store.sql("SELECT * FROM tree_nodes"))
        return store.verify().ok, nodes > 0, "read-only" in store.mine(0.1).notes[-1]

run(ANALYST, query), run(ANALYST, add)
"""
    assert two_users(0o555, steps) == ["(True, True, True)", "ReadOnlyError"]
    assert (two_users.folder / "s.db").read_bytes() == before


def test_a_unc_path_keeps_its_server_out_of_the_authority(monkeypatch):
    class Unc:
        def as_uri(self):
            return "file://server/share/shop.db"

    def refuse(address, *_, **__):
        raise LookupError(address)

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(LookupError, match=r"^file:////server/share/shop\.db"):
        connections.connect(Unc())


@pytest.mark.parametrize("old", [False, True])
def test_a_store_with_a_hard_link_is_read_but_not_written(tmp_path, old):
    path, link = tmp_path / "s.db", tmp_path / "link.db"
    frozen_store("0001", path) if old else store_of([["a", "b"]] * 9 + [["c"]] * 9, path).close()
    os.link(path, link)
    before = path.read_bytes()
    with Store(link) as store:
        assert store.verify().ok
        assert "hard link" in store.pairs(0.5, measure="chi-square").notes[-1]
        for write in (lambda: store.add([["a"]]), store.vacuum):
            with pytest.raises(StoreError, match=r"hard link.*backup"):
                write()
        assert path.read_bytes() == before
        path.unlink()
        store.vacuum()


@pytest.mark.parametrize("ending", ["-wal", "-shm", "-journal"])
def test_no_store_is_made_where_it_would_be_or_have_a_side_file(tmp_path, ending):
    for first, second in ("a.db", f"a.db{ending}"), (f"b.db{ending}", "b.db"):
        store_of([["a"]], tmp_path / first).close()
        with pytest.raises(IdpiError, match="side file"):
            Store(tmp_path / second)
        assert not (tmp_path / second).exists()
        with Store(tmp_path / first) as store:
            assert store.verify().n_transactions == 1


def test_a_pipe_never_grows(tmp_path):
    add = (
        "import sys, idpi_store as i; print(i.Store(sys.argv[1]).add('/dev/stdin').n_transactions)"
    )
    totals = [python(add, tmp_path / "s.db", input=text) for text in ("milk\n", "milk\ntea\n")]
    assert totals == [["1"], ["3"]]


def test_only_the_file_that_a_link_leads_to_grows(tmp_path):
    store, link = Store(), tmp_path / "latest.dat"
    steps = ("north", "milk\n", 1), ("south", "milk\ntea\n", 3), ("south", "milk\ntea\njam\n", 4)
    for file, text, total in steps:
        (tmp_path / file).write_text(text)
        link.unlink(missing_ok=True)
        link.symlink_to(file)
        assert store.add(link).n_transactions == total
    assert store.info().batches[0].name == "latest.dat"
