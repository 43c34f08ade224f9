"""How often the findings are false on shuffled data and noise, and how often planted ones show."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from shuffling import coin_noise, noise, planted, shuffled

from benchmarks.bench import Bench, heading, on_store, row, timed
from idpi_store import Store
from idpi_store.base.arrays import Ragged

REAL: dict[str, tuple[str, dict[str, Any]]] = {
    "groceries": ("groceries.csv", {}),
    "BreadBasket": ("BreadBasket_DMS.csv", {"transaction": "Transaction", "item": "Item"}),
    "online_retail": ("online_retail.csv.gz", {"transaction": "InvoiceNo", "item": "StockCode"}),
    "movielens": ("movielens/ratings.csv", {"transaction": "userId", "item": "movieId"}),
    "retail": ("retail.dat.gz", {}),
}
NOISE = {
    "5 of 50 items": partial(noise, 5_000, 50, 5, spread=0, skew=0),
    "10 of 1,000 skewed items": partial(noise, 20_000, 1_000, 10, spread=0, skew=1),
    "about 2 of 100 skewed items, widely varying": partial(noise, 10_000, 100, 2, spread=1, skew=1),
    "about 10 of 500 items, widely varying": partial(noise, 10_000, 500, 10, spread=1, skew=0.5),
    "coins, 10 of 100 items": partial(coin_noise, 10_000, 100, 10, spread=0, skew=0),
    "coins, widely varying": partial(coin_noise, 20_000, 1_000, 10, spread=1, skew=1),
}
SHARES = 0.2, 0.5
LEAST_SUPPORT = 100
"""Planted items are drawn from those with this support, bar the commonest five."""


def run(bench: Bench) -> None:
    seeds, real = range(2 if bench.quick else 20), {}
    heading("`groups` (ms)", "Data", "Groups", "First", "First `mine`", "Ratio", "Second")
    for name, (file, options) in REAL.items():
        with Store(path := bench.new_path()) as store:
            store.add(bench.data / file, **options)
            real[name] = baskets_of(store)
        _time_groups(bench, name, path)
    columns = "`groups`", "`apart`", "`rules`", "`top`, adjusted", "`top`, unadjusted"
    heading(f"Runs of {len(seeds)} that report anything", "Data", *columns)
    for name, baskets in real.items():
        row(f"{name}, shuffled", *totals(_reports(shuffled(baskets, seed)) for seed in seeds))
    for name, make in NOISE.items():
        row(f"noise: {name}", *totals(_reports(make(seed=seed)) for seed in seeds))
    kinds = [f"{what}: {where}" for what in ("Pair", "Triple") for where in _WHERE]
    heading(f"Runs of {len(seeds)} that find what was planted", "Shuffled data, share", *kinds)
    for name, baskets in real.items():
        copies = [shuffled(baskets, 1000 + seed) for seed in seeds]
        for share in SHARES:
            row(f"{name}, {share}", *totals(map(partial(_found, share), copies, seeds)))


def _time_groups(bench: Bench, name: str, path: Path) -> None:
    (first, found), (mined, _) = (
        timed(on_store(method), repeats=5, fresh=partial(bench.copy, path))
        for method in ("groups", "mine")
    )
    on_store("groups")(path)
    second, _ = timed(on_store("groups"), path, repeats=5)
    row(name, len(found), 1e3 * first, 1e3 * mined, first / mined, 1e3 * second)


def totals(runs: Iterable[list[bool]]) -> list[int]:
    return [sum(column) for column in zip(*runs, strict=True)]


def baskets_of(store: Store) -> Ragged:
    matrix = store.to_sparse().matrix
    return Ragged(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32))


def store_of(*batches: Ragged) -> Store:
    """Return a store in memory, whose batches are named by their number."""
    store = Store()
    for number, (offsets, items) in enumerate(batches):
        matrix = sparse.csr_array((np.ones(len(items), np.int8), items, offsets))
        store.add(matrix, item_names=range(matrix.shape[1]), batch=str(number))
    return store


def _reports(baskets: Ragged) -> list[bool]:
    with store_of(baskets) as store:
        top = store.top()
        lists = store.groups(), store.apart(), store.rules()
    return [*map(bool, lists), any(top["adjusted_significant"]), bool(top)]


_WHERE = "`groups`", "`rules`", "`check`"


def _found(share: float, baskets: Ragged, seed: int) -> list[bool]:
    """Plant a pair and a triple. `rules` finds one if it links every two of its items."""
    supports = Counter(baskets.items.tolist()).most_common()[5:]
    eligible = sorted(item for item, support in supports if support >= LEAST_SUPPORT)
    items = np.random.default_rng(seed).choice(eligible, 5, replace=False).tolist()
    for itemset in items[:2], items[2:]:
        baskets = planted(baskets, itemset, share, seed)
    with store_of(baskets) as store:
        families = [{*group.items, *group.related} for group in store.groups()]
        rules = [{*rule.antecedent, *rule.consequent} for rule in store.rules()]
        outcomes = []
        for names in (set(map(str, itemset)) for itemset in (items[:2], items[2:])):
            outcomes += [
                any(names <= family for family in families),
                all(any({*pair} <= rule for rule in rules) for pair in combinations(names, 2)),
                store.check(names, correction="layered").adjusted_significant,
            ]
    return outcomes
