"""Every method on inputs of awkward shapes, to show that none has a slow corner."""

import contextlib
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.bench import IDPI, Bench, heading, process, row, timed
from idpi_store import BudgetError, Store

VIEWS = ("transaction_items", "pairs", "itemsets", "itemset_items", "mfci", "checks")


def _inputs(bench: Bench) -> dict[str, Callable[[], list[list[Any]]]]:
    rng, shrink = random.Random(1), 20 if bench.quick else 1
    return {
        "groceries": lambda: bench.baskets("groceries"),
        "T10I4D100K": lambda: bench.baskets("T10I4D100K"),
        "connect": lambda: bench.baskets("connect"),
        "one basket of 10,000": lambda: [
            list(range(10_000 // shrink)),
            *bench.baskets("groceries"),
        ],
        "a million items": lambda: [
            [rng.randrange(30), *range(at, at + 4)] for at in range(0, 1_000_000 // shrink, 4)
        ],
        "a million equal rows": lambda: [list(range(15))] * (1_000_000 // shrink),
    }


def _calls(store: Store, bench: Bench, baskets: list[list[Any]]) -> dict[str, Callable[[], Any]]:
    query = max(baskets[:50], key=len)[:3]
    return {
        "add": lambda: store.add(baskets),
        "first check": lambda: store.check(query, save="watch"),
        "groups": store.groups,
        "mine": store.mine,
        "mine --check": lambda: store.mine(check=True),
        "pairs": store.pairs,
        "estimate": store.estimate,
        "top": store.top,
        "top --by lift": lambda: store.top(by="lift"),
        "frequent, maximal at 1%": lambda: store.frequent("1%", kind="maximal", time_limit=20),
        "rules": store.rules,
        "apart": store.apart,
        "suggest": lambda: store.suggest(query),
        "transactions": lambda: store.transactions(query),
        "items": lambda: store.items("7"),
        "add 100 more": lambda: store.add(baskets[1:101], batch="more"),
        "changes": store.changes,
        "groups --where": lambda: store.groups(where="batch!=more"),
        "check --per size": lambda: store.check(query, per="size"),
        "compare": lambda: store.compare("batch=more"),
        "drop": lambda: store.drop(batch="more"),
        "info": store.info,
        "count the other views": lambda: [
            store.sql(f"SELECT count(*) FROM {view}") for view in VIEWS
        ],
        "count `pair_counts`": lambda: store.sql("SELECT count(*) FROM pair_counts"),
        "count `tree_nodes`": lambda: store.sql("SELECT count(items) FROM tree_nodes"),
        "report": lambda: store.report(bench.scratch / "report.html"),
        "verify": store.verify,
        "backup": lambda: store.backup(bench.new_path()),
        "forget": lambda: store.forget(measure="likelihood-ratio"),
    }


def _stops(call: Callable[[], Any]) -> bool:
    with contextlib.suppress(BudgetError):
        call()
        return False
    return True


def run(bench: Bench) -> None:
    inputs, columns = _inputs(bench), []
    for make in [inputs["groceries"], *inputs.values()]:
        with Store(bench.new_path()) as store:
            calls = _calls(store, bench, make())
            columns.append({name: timed(_stops, call) for name, call in calls.items()})
    heading("Every method (ms; * stopped at its budget)", "Method", *inputs)
    # The first column only warmed the kernels.
    for name in columns[0]:
        row(
            name,
            *(f"{1e3 * column[name][0]:,.0f}{'*' * column[name][1]}" for column in columns[1:]),
        )
    _repetition(bench)


def _repetition(bench: Bench) -> None:
    heading("Repetition, on retail", "Task", "s")
    rng, baskets, shrink = random.Random(1), bench.baskets("retail"), 20 if bench.quick else 1
    long_enough = [basket for basket in baskets if len(basket) > 3]
    queries = [rng.sample(rng.choice(long_enough), rng.randint(2, 4)) for _ in range(10_000)]
    with Store(bench.loaded("retail")) as store:
        store.check(queries[0])
        for adjust in ("size", "none"):
            seconds, _ = timed(list, map(partial(store.check, adjust=adjust), queries))
            row(f"10,000 single `check` calls, adjusting for {adjust}", seconds)
    path, nights = bench.new_path(), []
    for night in range(1000 // shrink):
        started = time.perf_counter()
        with Store(path) as store:
            store.add(baskets[88 * night : 88 * night + 88])
            if night == 0:
                store.mine(20)
        nights.append(time.perf_counter() - started)
    row(f"{len(nights):,} nightly batches, with an analysis saved", sum(nights))
    row("the last of them", nights[-1])
    row("`idpi info` after them", process(*IDPI, "info", path).seconds)
