"""Crashes, full disks, concurrent processes and read-only folders."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter

import pytest
from samples import KILLS, mined, near_kit, random_baskets, store_of

from idpi_store import Store, StoreBusyError, StoreError
from idpi_store.storage import item_positions

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

# One warm process forks a victim per request, which spares each kill the start-up time. The
# victim is killed either just before its n-th SQL statement or after a share of a full run.
KILLER = """
import os, shutil, signal, sys, time
from idpi_store import Store
from idpi_store.storage import item_positions
item_positions.SEGMENT = 1000
source, action = sys.argv[1:3]

def run(path, last_statement=0):
    count = 0
    def trace(_):
        nonlocal count
        count += 1
        if count == last_statement:
            os.kill(os.getpid(), signal.SIGKILL)
    started = time.perf_counter()
    with Store(path) as store:
        store._session.db.driver.set_trace_callback(trace)
        eval(action)
    return count, time.perf_counter() - started

for _ in range(2):
    statements, seconds = run(shutil.copy(source, source + ".done"))
for line in sys.stdin:
    path, how, share = line.split()
    if (victim := os.fork()) == 0:
        run(path, 1 + int(float(share) * statements) if how == "statement" else 0)
        signal.pause()
    if how == "time":
        time.sleep(float(share) * 2 * seconds)
        os.kill(victim, signal.SIGKILL)
    print(os.waitpid(victim, 0)[1], flush=True)
"""


def state_of(path):
    with Store(path, create=False) as store:
        assert store.verify().ok
        views = ("transaction_items", "mfci", "checks", "changes")
        return [sorted(map(repr, store.sql(f"SELECT * FROM {view}"))) for view in views]


@pytest.fixture
def analysed(tmp_path, monkeypatch):
    monkeypatch.setattr(item_positions, "SEGMENT", 1000)
    with Store(tmp_path / "s.db") as store:
        store.add(near_kit(13)[:700], batch="first")
        store.add(near_kit(13)[700:1100], batch="second")
        store.mine(60)
        store.check(["tea", "milk"], save="watch")
    (tmp_path / "night.dat").write_text("tea milk x\ny z\n" * 3000)
    return tmp_path / "s.db"


@posix_only
@pytest.mark.parametrize(
    "action",
    ["store.add('night.dat')", "store.drop(batch='second')", "store.mine(0.01, time_limit=99)"],
)
def test_a_kill_leaves_the_old_state_or_the_new(analysed, action):
    rng, outcomes, old = random.Random(0), Counter(), state_of(analysed)
    command = [sys.executable, "-W", "ignore", "-c", KILLER, analysed, action]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=analysed.parent, text=True, **pipes) as killer:
        for kill in range(KILLS):
            path = shutil.copy(analysed, analysed.with_name(f"victim{kill}.db"))
            how = "time" if kill % 2 else "statement"
            print(path.name, how, rng.random(), file=killer.stdin, flush=True)
            assert int(killer.stdout.readline()) == signal.SIGKILL
            state = state_of(path)
            if "mine" in action:
                assert [len(view) for view in state] == [len(view) for view in old]
                with Store(path) as store:
                    outcomes[f"down to {store.info().analyses[0].complete_down_to:g}"] += 1
            else:
                assert state in (old, state_of(f"{analysed}.done"))
                outcomes["old" if state == old else "new"] += 1
        killer.stdin.close()
    print(f"{action}: {dict(outcomes)}")


@pytest.mark.parametrize("spare_pages", [0, 3, 10])
def test_a_full_disk_costs_nothing(analysed, spare_pages):
    old = state_of(analysed)
    with Store(analysed) as store:
        db = store._session.db
        db.pragma(f"max_page_count = {db.pragma('page_count') + spare_pages}")
        with pytest.raises(StoreError, match="may be full"):
            store.add([["tea", f"new {i}"] for i in range(20_000)])
        assert store.check(["tea", "milk"]).support == store.sql("SELECT * FROM checks")[0].support
    assert state_of(analysed) == old


@posix_only
def test_a_file_size_limit_costs_nothing(analysed):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    old, night = state_of(analysed), analysed.with_name("big.dat")
    night.write_text("tea milk x y z\n" * 200_000)
    Store().add(night)
    command = [sys.executable, "-m", "idpi_store", "add", analysed, night]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "may be full" in done.stderr) == (1, True)
    assert state_of(analysed) == old


WRITER = """
import sys
from idpi_store import Store
for night in range(8):
    with Store(sys.argv[1]) as store:
        store.add([["tea", "milk"]] * 5 + [[sys.argv[2]]] * 5)
"""


def test_two_writers_beside_a_reader(analysed):
    reader = sqlite3.connect(analysed, timeout=30)
    query = """
        SELECT (SELECT count(*) FROM transactions), (SELECT n_transactions FROM analyses),
               (SELECT support FROM checks), (SELECT support FROM mfci WHERE items LIKE '%tea%')
    """
    n, _, support, _ = reader.execute(query).fetchone()
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, analysed, name]) for name in "pq"]
    seen = set()
    while any(writer.poll() is None for writer in writers):
        seen.add(reader.execute(query).fetchone())
        threading.Event().wait(0.005)
    seen.add(reader.execute(query).fetchone())
    assert [writer.returncode for writer in writers] == [0, 0]
    whole = [(*[n + 10 * i] * 2, *[support + 5 * i] * 2) for i in range(17)]
    assert whole[-1] in seen
    assert seen <= set(whole)
    assert Store(analysed).verify().ok


def test_an_add_during_a_mine_wins_and_the_mine_is_still_exact(tmp_path):
    baskets, path, added = random_baskets(1, n=400), tmp_path / "s.db", []
    store_of(baskets, path).close()

    def add_once(task, *_):
        if not added:
            added.append(Store(path, wait=0).add([["a", "b"]] * 99))

    found = Store(path, progress=add_once).mine(1)
    assert mined(found) == mined(store_of(baskets).mine(1))
    assert "not saved. The transactions changed" in found.notes[-1]
    assert (Store(path).info().n_transactions, Store(path).info().analyses) == (499, [])


def test_a_mine_during_an_add_sees_the_state_before(tmp_path):
    baskets, path, during = random_baskets(1, n=400), tmp_path / "s.db", []
    store_of(baskets, path).close()

    def mine_once(task, *_):
        if task == "Storing transactions" and not during:
            during.append(Store(path).mine(1))

    assert Store(path, progress=mine_once).add([["a", "b"]] * 99).n_transactions == 499
    assert mined(during[0]) == mined(store_of(baskets).mine(1))
    assert "not saved. Another process is writing" in during[0].notes[-1]


def test_writers_queue_and_then_give_up(analysed):
    other = sqlite3.connect(analysed, isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(StoreBusyError) as caught:
        Store(analysed, wait=0.05).add([["a"]])
    assert caught.value.exit_status == 75
    verdict = Store(analysed, wait=0).check(["tea", "milk"], save="later")
    assert (verdict.productive, "not saved" in verdict.notes[0]) == (True, True)

    def give_way(task, *_):
        if task.startswith("Waiting"):
            other.rollback()

    assert Store(analysed, progress=give_way).add([["a"]]).added == 1
