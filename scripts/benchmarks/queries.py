"""`check_many` on the IDPI paper's Table 1."""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from benchmarks import peers
from benchmarks.bench import Bench, agree, heading, row, summary, timed
from idpi_store import Store
from idpi_store.base.arrays import join_lists, ragged_of
from idpi_store.base.ragged import take
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import QueryTree, subtrees
from idpi_store.queries.itemset_input import listed_itemsets, look_up

Batch = list[list[str]]
_REPEATS = 15


class Times(NamedTuple):
    """The milliseconds of a case."""

    unadjusted: float
    peer: float
    sparing_peer: float
    adjusted: float
    counting: float
    pyroaring: float
    integers: float
    tree: float
    per_subset: float


def run(bench: Bench) -> None:
    count = 50 if bench.quick else 1000
    names = ["given file"] if bench.fimi else ["retail", "mushroom", "chess", "connect"]
    report(
        count, {case: measure() for name in names for case, measure in cases(bench, name, count)}
    )


def report(count: int, times: Mapping[str, Times]) -> None:
    first = "Data, length, queries"
    heading(
        f"Checking {count:,} queries (ms)",
        *(first, "Ours", "Peer", "Ratio", "Sparing peer", "Ratio", "Ours, adjusted"),
    )
    for case, (ours, peer, sparing, adjusted, *_) in times.items():
        row(case, ours, peer, peer / ours, sparing, sparing / ours, adjusted)
    rows = times.values()
    summary("Against the peer", [each.peer / each.unadjusted for each in rows])
    summary("Against the sparing peer", [each.sparing_peer / each.unadjusted for each in rows])
    heading(
        "The counting alone (ms)",
        *(first, "Ours", "pyroaring", "Ratio", "Python integers"),
        *("Query-Tree", "A query per subset", "Ratio"),
    )
    for case, (*_, ours, pyroaring, integers, tree, apart) in times.items():
        row(case, ours, pyroaring, pyroaring / ours, integers, tree, apart, apart / tree)
    summary("Against pyroaring", [each.pyroaring / each.counting for each in rows])
    summary("Against the faster", [min(t.pyroaring, t.integers) / t.counting for t in rows])
    summary("Query-Tree against a query per subset", [t.per_subset / t.tree for t in rows])


def cases(bench: Bench, name: str, count: int) -> Iterator[tuple[str, Callable[[], Times]]]:
    baskets, store = bench.baskets(name), Store(bench.loaded(name))
    matrix, names = peers.matrix_of(baskets)
    bitmaps = {names[at]: c for at, c in peers.covers_of(matrix, range(len(names))).items()}
    integers = {item: peers.as_integer(cover, len(baskets)) for item, cover in bitmaps.items()}
    store.check(names[:2])
    distinct = [sorted(set(basket)) for basket in baskets]
    for least, real in product((2, 5, 8), (False, True)):
        if pools := [each for each in (distinct if real else [names]) if len(each) >= least + 2]:
            case = f"{name} {least}-{least + 2} {'real' if real else 'random'}"
            draw = partial(_batch, pools, least, count)
            yield case, partial(_measure, store, len(baskets), bitmaps, integers, draw)


def _batch(pools: Batch, least: int, count: int, rng: random.Random) -> Batch:
    return [rng.sample(rng.choice(pools), rng.randint(least, least + 2)) for _ in range(count)]


def _measure(
    store: Store, n: int, bitmaps: Any, integers: Any, draw: Callable[[random.Random], Batch]
) -> Times:
    def on_new_queries(task: Callable[[Batch], Any]) -> tuple[float, tuple[Batch, Any]]:
        """Every task gets the same batches, each of them once, and just after it was drawn."""
        fresh = partial(draw, random.Random(1))
        return timed(lambda batch: (batch, task(batch)), repeats=_REPEATS, fresh=fresh)

    def counted(batch: Batch) -> QueryTree:
        def work(snapshot: Snapshot) -> QueryTree:
            found = look_up(snapshot, listed_itemsets(batch), allow_unknown=False, subsets=False)
            return snapshot.dataset().count_subsets(found.ids())

        return store._session.read(work)

    def checked_by_peer(batch: Batch, sparing: bool = False) -> tuple[list[list[int]], Any]:
        tables = peers.subset_supports(bitmaps if roaring < plain else integers, batch)
        return tables, peers.p_values(tables, n, sparing=sparing)

    unadjusted, _ = on_new_queries(partial(store.check_many, adjust="none"))
    adjusted, _ = on_new_queries(store.check_many)
    counting, (_, tree) = on_new_queries(counted)
    roaring, _ = on_new_queries(partial(peers.subset_supports, bitmaps))
    plain, _ = on_new_queries(partial(peers.subset_supports, integers))
    by_peers = [on_new_queries(partial(checked_by_peer, sparing=each)) for each in (False, True)]
    for _, (batch, (tables, p)) in by_peers:
        verdicts, ours = store.check_many(batch, adjust="none"), counted(batch).supports.lists()
        agree([sorted(t[1:]) for t in ours] == [sorted(t[1:]) for t in tables], "subset supports")
        agree(np.allclose(verdicts["p_value"], p, rtol=1e-6, atol=1e-290), "p-values")
    paper = _with_and_without_tree(store._session.read(Snapshot.dataset), tree)
    seconds = unadjusted, by_peers[0][0], by_peers[1][0], adjusted, counting, roaring, plain, *paper
    return Times(*(1e3 * each for each in seconds))


def _with_and_without_tree(dataset: Dataset, counted: QueryTree) -> tuple[float, float]:
    rarest_first = partial(sorted, key=dataset.supports.__getitem__)
    rows = ragged_of(list(map(rarest_first, counted.queries.lists())))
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
