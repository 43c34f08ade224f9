"""How often `compare` and `changes` report what is not there, and find what was planted."""

import statistics
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
from shuffling import coin_noise, noise, planted

from benchmarks.bench import Bench, heading, row
from benchmarks.findings import REAL, baskets_of, store_of, totals
from idpi_store import Store
from idpi_store.base.arrays import Ragged
from idpi_store.base.ragged import take

OTHER_REAL = "mushroom.dat.gz", "chess.dat.gz", "connect.dat.gz", "fruithut.txt.gz"
GENERATORS = {"drawn": noise, "coins": coin_noise}
OTHER_SIDE = {"popularity": {"drift": 0.7}, "basket size": {"size": 12}}
PLANTED_SHARE = 0.3
PLANTED_AMONG = 5, 30
"""The ranks, by support, of the items from which the planted pair is drawn."""
WINDOW, BUNDLES_A_NIGHT = 90, 10


def run(bench: Bench) -> None:
    seeds = range(2 if bench.quick else 20)
    columns = "By tie", "By share", "Planted tie found"
    heading(f"`compare` on {len(seeds)} random splits", "Data", *columns)
    for name, (file, options) in (REAL | {x.split(".")[0]: (x, {}) for x in OTHER_REAL}).items():
        with Store() as store:
            store.add(bench.data / file, **options)
            baskets = baskets_of(store)
        row(name, *totals(_random_split(baskets, seed) for seed in seeds))
    columns = "Baskets a side", "By tie", "Planted tie found"
    heading(f"`compare` on {len(seeds)} simulations", "The sides differ in", *columns)
    for n in (3_000, 30_000) if bench.quick else (3_000, 30_000, 300_000):
        for kind, generate in GENERATORS.items():
            side = partial(generate, n=n, n_items=100, size=6, spread=0.6, skew=0.7)
            for what, options in OTHER_SIDE.items():
                runs = (_simulated(side, partial(side, **options), seed) for seed in seeds)
                row(f"{what} ({kind})", n, *totals(runs))
    _replay(bench)


def _differs(one: Ragged, other: Ragged, *ways: str) -> list[bool]:
    with store_of(one, other) as store:
        return [bool(store.compare("batch=0", by=by)) for by in ways]


def _finds_planted(one: Ragged, other: Ragged, seed: int) -> bool:
    ranked = np.argsort(-np.bincount(one.items), kind="stable")[slice(*PLANTED_AMONG)]
    pair = np.random.default_rng(seed).choice(ranked, 2, replace=False).tolist()
    with store_of(planted(one, pair, PLANTED_SHARE, seed), other) as store:
        found = store.compare("batch=0")
    return any({*each.items} == {*map(str, pair)} and each.higher_in == "where" for each in found)


def _random_split(baskets: Ragged, seed: int) -> list[bool]:
    """Every other run takes a tenth of the baskets, not half. The planted one always takes half."""
    order, n = np.random.default_rng(seed).permutation(baskets.n_lists), baskets.n_lists
    sides, halves = (
        [take(baskets, side) for side in np.split(order, [cut])]
        for cut in (n // (10 if seed % 2 else 2), n // 2)
    )
    return [*_differs(sides[0], sides[1], "tie", "share"), _finds_planted(*halves, seed)]


def _simulated(one: Callable[..., Ragged], other: Callable[..., Ragged], seed: int) -> list[bool]:
    first, second = one(seed=2 * seed), other(seed=2 * seed + 1)
    return [*_differs(first, second, "tie"), _finds_planted(first, second, seed)]


def _replay(bench: Bench) -> None:
    """Add online_retail night by night. A copy of the store gets a bundle from time to time."""
    rows = pl.read_csv(bench.data / "online_retail.csv.gz", infer_schema=False).select(
        id="InvoiceNo", item="StockCode", day=pl.col("InvoiceDate").str.head(10).str.to_date()
    )
    start, columns = rows["day"].min() + timedelta(WINDOW), {"transaction": "id", "item": "item"}
    nights = rows.filter(pl.col("day") >= start).partition_by("day")[: 30 if bench.quick else None]
    n_changes, n_notable, delays = [], [], {"new items": [], "items already sold": []}
    with Store(bench.new_path()) as store:
        store.add(rows.filter(pl.col("day") < start), **columns, date="day", keep_days=WINDOW)
        store.mine()
        for night, batch in enumerate(nights):
            if night % 12 == 0 and night + 3 <= len(nights):
                sold = [each.item for each in store.items() if 20 <= each.support <= 100]
                chosen = np.random.default_rng(night).choice(sold, 3, replace=False).tolist()
                for found, bundle in zip(delays.values(), (["x", "y", "z"], chosen), strict=True):
                    found.append(_nights_until_notable(bench, store, nights[night:][:3], bundle))
            store.add(batch)
            n_changes.append(len(changes := store.changes()))
            n_notable.append(sum(changes["notable"]))
    heading(f"`changes` over {len(nights)} nights", "Rows", "Median", "Ninth decile", "Most")
    for what, counts in ("all", n_changes), ("notable", n_notable):
        row(what, statistics.median_high(counts), int(np.percentile(counts, 90)), max(counts))
    heading("The night on which a bundle is notable", "Bundle of three", "1", "2", "3", "Later")
    for what, found in delays.items():
        row(what, *map(found.count, (1, 2, 3, None)))


def _nights_until_notable(
    bench: Bench, store: Store, nights: list[pl.DataFrame], bundle: list[str]
) -> int | None:
    store.backup(path := bench.new_path())
    with Store(path) as copy:
        for count, batch in enumerate(nights, 1):
            ids = [f"bundle {count} {at}" for at in range(BUNDLES_A_NIGHT)]
            added = pl.DataFrame(
                [(each, item) for each in ids for item in bundle], ["id", "item"], orient="row"
            )
            copy.add(pl.concat([batch, added.with_columns(day=batch["day"][0])]))
            if any(each.notable and {*bundle} <= {*each.items} for each in copy.changes()):
                return count
    return None
