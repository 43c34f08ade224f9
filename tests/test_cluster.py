"""A real scheduler and two worker processes on loopback."""

import os
import socket
import subprocess
import sys
import time

import pytest
from samples import store_of
from test_large_stores import answers, rows_of, sparse_baskets
from typer.testing import CliRunner

from idpi_store import ClusterError, Store, UsageError
from idpi_store.cli.main import app
from idpi_store.storage import history

distributed = pytest.importorskip("distributed")

from idpi_store.index import cluster  # noqa: E402


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def client():
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=0, **options) as scheduler,
        distributed.Client(scheduler.scheduler_address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def workers(client, tmp_path):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
    command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    command += ["--local-directory", str(tmp_path)]
    started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
    client.wait_for_workers(2, timeout=60)
    yield started
    for worker in started:
        worker.kill()
        worker.wait()
    while client.nthreads():
        time.sleep(0.02)


def n_parts(client):
    held = client.run(
        lambda dask_worker: [type(each).__name__ for each in dask_worker.data.values()]
    )
    return [names.count("Part") for names in held.values()]


def test_workers_give_the_local_answers_and_keep_their_parts(
    client, workers, tmp_path, monkeypatch
):
    baskets, address = sparse_baskets(5), client.scheduler.address
    local, items = store_of(baskets[:-100]), ["30", "31", "32"]
    store_of(baskets[:-100], path := tmp_path / "shop.db").close()
    with Store(path, cluster=client) as store:
        assert answers(store, items) == answers(local, items)
        assert n_parts(client) == [1, 1]
        for ask in (
            lambda each: each.frequent(20),
            lambda each: each.rules(if_items=30),
            lambda each: each.suggest([30]),
            lambda each: each.compare("size=..4", by="share"),
            lambda each: each.groups(where="size=3.."),
        ):
            assert rows_of(ask(store)) == rows_of(ask(local))
        for each in store, local:
            each.add(baskets[-100:])
        assert answers(store, items) == answers(local, items)
    with monkeypatch.context() as patch:
        patch.setattr(history, "decoded", lambda *_: pytest.fail("sent the parts again"))
        words = ["top", str(path), "--format", "csv"]
        there = CliRunner().invoke(app, [*words, "--cluster", address])
    assert there.stdout == CliRunner().invoke(app, words).stdout != ""
    # Another store under the same name, and with the same totals, must not meet those parts.
    os.remove(path)
    with store_of(baskets[::-1][:-100], path) as other:
        other.add(baskets[::-1][-100:])
        with Store(path, cluster=address) as store:
            assert (
                store.check(items, where="batch=batch-2").support
                == other.check(items, where="batch=batch-2").support
            )
            assert rows_of(store.top(5)) == rows_of(other.top(5))


def test_a_lost_worker_costs_only_time(client, workers, tmp_path, monkeypatch):
    local = store_of(baskets := sparse_baskets(6))
    store_of(baskets, path := tmp_path / "shop.db").close()
    calls, add_up = [], cluster.Remote.add_up

    def killing(*arguments):
        calls.append(len(client.nthreads()))
        if len(calls) == 3:
            workers[0].kill()
        return add_up(*arguments)

    monkeypatch.setattr(cluster.Remote, "add_up", killing)
    with Store(path, cluster=client.scheduler.address) as store:
        assert rows_of(store.mine(2, check=True)) == rows_of(local.mine(2, check=True))
        assert (calls[0], calls[-1]) == (2, 1)
        assert store.verify().ok
        workers[1].kill()
        monkeypatch.setattr(cluster, "WAIT", 0.5)
        with pytest.raises(ClusterError, match="has no workers"):
            store.top()


def test_a_retired_worker_a_closed_store_and_a_vacuum(client, workers, tmp_path):
    local = store_of(baskets := sparse_baskets(7))
    store_of(baskets, path := tmp_path / "shop.db").close()
    with Store(path, cluster=client.scheduler.address) as store:
        store.check([30, 31])
        client.retire_workers([min(client.nthreads())], close_workers=True)
        assert rows_of(store.top(3)) == rows_of(local.top(3))
        verdict, published = store.check([30, 31]), set(client.list_datasets())
        store.vacuum()
        assert len(published - set(client.list_datasets())) == 1
    with pytest.raises(ClusterError, match="closed"):
        _ = verdict.bipartitions


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT", 0.3)
    store_of([["a", "b"]], path := tmp_path / "shop.db").close()
    address = f"tcp://127.0.0.1:{free_port()}"
    result = CliRunner().invoke(app, ["groups", str(path), "--cluster", address])
    assert result.exit_code == 1
    assert f"No Dask scheduler answers at {address}" in result.output
    with pytest.raises(UsageError, match="not empty"):
        Store(path, cluster=" ")
    with pytest.raises(ClusterError, match="a Dask Client"):
        Store(path, cluster=8786)
    typed = CliRunner().invoke(app, ["shell", str(path)], input=f"groups --cluster {address}\n")
    assert "Give --cluster to `idpi shell` itself" in typed.output
