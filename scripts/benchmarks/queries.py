"""`check_many` on the IDPI paper's Table 1."""

import random
from collections.abc import Sequence
from itertools import product

import numpy as np

from benchmarks import peers
from benchmarks.bench import Bench, agree, heading, row, summary, timed
from idpi_store import Store
from idpi_store.base.arrays import join_lists, ragged_of
from idpi_store.base.ragged import take
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import subtrees


def run(bench: Bench) -> None:
    count = 50 if bench.quick else 1000
    heading(
        f"Checking {count:,} queries (ms)",
        "Data, length, queries",
        "Ours",
        "Peer",
        "Ratio",
        "Query-Tree",
        "A query per subset",
        "Ratio",
    )
    ratios, tree_ratios = [], []
    for name in ["given file"] if bench.fimi else ["retail", "mushroom", "chess", "connect"]:
        baskets, rng = bench.baskets(name), random.Random(1)
        matrix, names = peers.matrix_of(baskets)
        n, code = len(baskets), {item: at for at, item in enumerate(names)}
        bitmaps = {names[at]: c for at, c in peers.covers_of(matrix, range(len(names))).items()}
        integers = {item: peers.as_integer(cover, n) for item, cover in bitmaps.items()}
        dataset = Dataset.build(ragged_of(matrix.tolil().rows.tolist()), len(names))
        store = Store(bench.loaded(name))
        store.check(names[:2])
        for least, real in product((2, 5, 8), (False, True)):
            pools = (
                [b for b in map(sorted, map(set, baskets)) if len(b) >= least + 2]
                if real
                else [names]
            )
            if not pools or len(pools[0]) < least + 2:
                continue
            batches = [
                [rng.sample(rng.choice(pools), rng.randint(least, least + 2)) for _ in range(count)]
                for _ in range(5)
            ]
            queries = batches[0]
            ours, verdicts = timed(store.check_many, repeats=5, fresh=batches.pop)
            counting, tables = min(
                timed(peers.subset_supports, bitmaps, len, queries),
                timed(peers.subset_supports, integers, int.bit_count, queries),
            )
            testing, p = timed(peers.p_values, tables, n)
            agree(verdicts["support"] == [table[-1] for table in tables], f"supports on {name}")
            agree(
                np.allclose(verdicts["p_value"], p, rtol=1e-6, atol=1e-290), f"p-values on {name}"
            )
            together, apart = _with_and_without_tree(
                dataset, [[code[i] for i in q] for q in queries]
            )
            ratios.append((counting + testing) / ours)
            tree_ratios.append(apart / together)
            case = f"{name} {least}-{least + 2} {'real' if real else 'random'}"
            row(
                case,
                1e3 * ours,
                1e3 * (counting + testing),
                ratios[-1],
                1e3 * together,
                1e3 * apart,
                tree_ratios[-1],
            )
    summary("Against the peer", ratios)
    summary("Query-Tree against a query per subset", tree_ratios)


def _with_and_without_tree(dataset: Dataset, queries: Sequence[list[int]]) -> tuple[float, float]:
    rows = ragged_of([sorted(query, key=dataset.supports.__getitem__) for query in queries])
    together, tree = timed(dataset.count_subsets, rows, repeats=3)
    subsets = join_lists(
        [
            subtrees(tree.supports.at(at), rows.at(at), np.arange(1, size)).queries
            for at, size in enumerate(tree.supports.sizes)
        ]
    )
    # In order, neighbours would share their prefixes as a Query-Tree's nodes do.
    order = np.random.default_rng(0).permutation(subsets.n_lists)
    apart, supports = timed(dataset.count, take(subsets, order), repeats=3)
    agree(
        (supports == np.delete(tree.supports.items, tree.supports.offsets[:-1])[order]).all(),
        "subset supports",
    )
    return together, apart
