"""Synthetic data, and the real data sets where they can be had."""

import csv
import gzip
import os
import random
import sqlite3
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from idpi_store import Store
from idpi_store.demo import synthetic_shop

SHARED = Path(__file__).parents[2] / "shared"
FROZEN = Path(__file__).parent / "frozen"
KILLS = int(os.environ.get("IDPI_KILLS", "40")) // 4
"""For each of `add`, `drop`, `mine` and the migration."""
needs_real_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data sets are absent")


def random_baskets(seed, n=None, n_items=8):
    """Return baskets with tastes, implications, sometimes a kit, and rare and universal items."""
    rng = random.Random(seed)
    items = list("abcdefghijklmnop"[:n_items])
    rng.shuffle(items)
    chances = {item: rng.choice([0.003, 0.02, 0.1, 0.2, 0.3, 0.5, 0.9]) for item in items}
    if rng.random() < 0.15:
        chances[items[-1]] = 1
    tastes = [(rng.sample(items, rng.randint(2, 5)), rng.uniform(0.02, 0.3)) for _ in range(3)]
    kit = items[: rng.choice([1, 1, 2, 3, 4])]
    implied = rng.sample(items, 2) if rng.random() < 0.4 else None
    baskets = []
    for _ in range(n or rng.choice([12, 40, 64, 130, 400, 700])):
        basket = {item for item in items if rng.random() < chances[item]}
        for taste, chance in tastes:
            if rng.random() < chance:
                basket.update(item for item in taste if rng.random() < 0.9)
        if implied and implied[0] in basket:
            basket.add(implied[1])
        basket = basket | set(kit) if kit[0] in basket else basket - set(kit)
        baskets.append(sorted(basket))
    return baskets


def near_kit(n_items, n=2000):
    """Return baskets in which `n_items` parts nearly always come together, beside one true pair."""
    rng = random.Random(n_items)
    baskets = []
    for _ in range(n):
        basket = [item for item in ("x", "y", "z") if rng.random() < 0.3]
        if rng.random() < 0.08:
            basket += [f"part {i}" for i in range(n_items) if rng.random() < 0.99 - i / 500]
        baskets.append(basket + ["tea", "milk"] * (rng.random() < 0.2))
    return baskets


def store_of(baskets, path=None):
    store = Store(path)
    store.add(baskets)
    return store


def execute(path, sql):
    connection = sqlite3.connect(path, isolation_level=None)
    rows = connection.execute(sql).fetchall()
    connection.close()
    return rows


def frozen_store(revision, path):
    path.write_bytes(gzip.decompress((FROZEN / f"{revision}.db.gz").read_bytes()))
    return path


def mined(results):
    return {tuple(r.items): (r.support, r.correlation, r.fcv, r.truncated) for r in results}


def assert_same_itemsets(results, expected):
    found = mined(results)
    assert len(found) == len(results)
    assert found.keys() == expected.keys()
    for itemset, values in found.items():
        assert values == pytest.approx(expected[itemset], rel=1e-10, abs=1e-13), itemset


def write_long(path, rows, header="id,item"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def data_file(name):
    return SHARED / "data" / ("groceries.csv" if name == "groceries" else f"{name}.dat.gz")


@cache
def real_store(name):
    store = Store()
    store.add(data_file(name))
    return store


def expected_rows(name):
    with (SHARED / "expected" / name).open() as file:
        return list(csv.DictReader(file))


def dated_shop():
    """A synthetic year, with no May. Tea and coffee avoid each other, and the shops differ."""
    draw, rows = random.Random(7), []
    for order, basket in enumerate(synthetic_shop()):
        shop, month = (
            draw.choice(["north", "south", "west"]),
            draw.choice([1, 2, 3, 4, *range(6, 13)]),
        )
        basket = [item for item in basket if item != "coffee" or "tea" not in basket]
        if shop == "north":
            basket += ["scarf"] * (draw.random() < 0.1) + ["soap"] * ("rice" in basket)
        rows += [(order, item, f"2025-{month:02}-15", shop) for item in basket]
    store, frame = Store(), pl.DataFrame(rows, ["order", "item", "day", "shop"], orient="row")
    aisles = {"aisle": {"gin": "drinks", "tonic": "drinks"}}
    store.add(
        frame, transaction="order", item="item", date="day", attribute="shop", categories=aisles
    )
    return store
