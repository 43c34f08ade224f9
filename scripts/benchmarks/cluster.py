"""Counting on one and two one-thread Dask workers, with the bytes sent and the driver's share."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from distributed import Client, LocalCluster

from benchmarks.bench import Bench, agree, heading, on_store, row, timed
from idpi_store import Store


def run(bench: Bench) -> None:
    scale, path = 0.05 if bench.quick else 0.5, bench.new_path()
    on_store("add", bench.synthetic("netflix", scale, ".dat"))(path)
    common = np.array(on_store("items")(path)["item"][:300])
    rng = np.random.default_rng(1)
    queries = [rng.choice(common, 6, replace=False).tolist() for _ in range(50_000)]
    tasks = {
        "send and index": lambda store: store.check(queries[0]).support,
        "`check_many`, 50,000 of 6 items": lambda store: store.check_many(queries, adjust="none")[
            "support"
        ],
        "first `mine`": lambda store: store.mine()["items"],
        "`top`": lambda store: store.top()["items"],
    }
    with Store(bench.copy(path)) as store:
        local = {name: timed(task, store) for name, task in tasks.items()}
        n_entries = store.info().n_entries
    one, two = (_on_workers(count, bench.copy(path), tasks) for count in (1, 2))
    columns = "No cluster, two threads", "One worker", "Two", "Ratio", "MB sent", "Driver (%)"
    heading(f"Synthetic Netflix shape, {n_entries:,} entries (s)", "Task", *columns)
    for name, (seconds, answer) in local.items():
        agree(one[name][1] == two[name][1] == answer, name)
        row(name, seconds, one[name][0], two[name][0], one[name][0] / two[name][0], *two[name][2:])


def _on_workers(count: int, path: Path, tasks: dict[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Return for each task its seconds, its answer, its megabytes and the driver's share."""
    options = {
        "silence_logs": logging.ERROR,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    figures = {}
    with LocalCluster(n_workers=count, **options) as cluster, Client(cluster) as client:
        # The workers' start-up is no part of any task.
        with Store(cluster=client) as store:
            store.demo()
            store.mine(check=True)
        with Store(path, cluster=client) as store:
            for name, task in tasks.items():
                sent, busy = _loopback_bytes(), time.process_time()
                seconds, answer = timed(task, store)
                share = 100 * (time.process_time() - busy) / seconds
                figures[name] = seconds, answer, (_loopback_bytes() - sent) / 1e6, share
    return figures


def _loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(each.bytes_sent for name, each in counters.items() if name.startswith("lo"))
