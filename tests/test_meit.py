import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from idpi_store.base.arrays import Ragged, by_falling_support, offsets_of, ragged_of
from idpi_store.base.ragged import item_supports, recode, sorted_order
from idpi_store.index import part as part_module
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import join_pairs
from idpi_store.index.part import Part
from idpi_store.index.query_tree import Exclusions

FIGURE_1 = ["ad", "be", "abc", "abd", "be"]


def encoded(words):
    return ragged_of([[ord(letter) - ord("a") for letter in word] for word in words])


def drawn(meit, node=0):
    nodes = meit.nodes
    label = "".join(chr(ord("a") + meit.order[rank]) for rank in nodes.labels.at(node))
    children = ", ".join(drawn(meit, child) for child in np.flatnonzero(nodes.parent == node))
    support = nodes.stop[node] - nodes.start[node]
    return f"{label or 'root'}:{support}" + (f" [{children}]" if children else "")


def test_figure_3_of_the_paper():
    meit = (
        Dataset.build(encoded([*FIGURE_1, "bd"]), 5, order=np.arange(5, dtype=np.int32))
        .merged()
        .meit
    )
    assert drawn(meit) == "root:6 [a:3 [b:2 [c:1, d:1], d:1], b:3 [d:1, e:2]]"


def test_paths_are_compressed():
    meit = Dataset.build(encoded(FIGURE_1[:3]), 5, order=np.arange(5, dtype=np.int32)).merged().meit
    assert drawn(meit) == "root:3 [a:2 [bc:1, d:1], be:1]"


def test_the_default_order_puts_the_commonest_item_first():
    meit = Dataset.build(encoded(FIGURE_1), 5).merged().meit
    assert drawn(meit) == "root:5 [b:4 [a:2 [d:1, c:1], e:2], ad:1]"


def test_inserting_gives_the_tree_that_building_does():
    index = Dataset.build(encoded([]), 5)
    for word in FIGURE_1:
        index = index.inserted(encoded([word]), 5)
    assert drawn(index.merged().meit) == drawn(Dataset.build(encoded(FIGURE_1), 5).merged().meit)


def test_a_common_item_is_cut_out_of_the_tree():
    whole = Dataset.build(encoded([*FIGURE_1, "bd"]), 5, order=np.arange(5, dtype=np.int32))
    within = whole.within(np.array([3], np.int32))
    assert drawn(within.merged().meit) == "root:3 [a:2 [b:1 [d:1], d:1], b:1 [d:1]]"
    assert (within.n, within.supports.tolist()) == (3, [2, 2, 0, 3, 0])
    assert sorted(within.transactions().lists()) == [[0, 1, 3], [0, 3], [1, 3]]


def test_the_query_tree_of_figure_2():
    tree = Dataset.build(encoded(FIGURE_1), 5).count_subsets(encoded(["ab"]))
    assert tree.supports.items.tolist() == [5, 3, 4, 2]


@pytest.mark.parametrize("seed", range(12))
def test_every_count_equals_a_scan(seed, monkeypatch):
    # Half the runs build covers on demand, as large stores do.
    monkeypatch.setattr(part_module, "_BUILD_ALL_BELOW", seed % 2 * 10**9)
    rng = np.random.default_rng(seed)
    n, m = int(rng.choice([1, 64, 700, 30_000])), 24
    matrix = rng.random((n, m)) < rng.random(m) ** 6
    matrix[rng.random(n) < 0.002, ::2] = True
    rows = ragged_of([np.flatnonzero(row).tolist() for row in matrix])
    cut, order = n - n // 9, by_falling_support(matrix.sum(axis=0))
    index = Dataset.build(rows.span(0, cut), m).inserted(rows.span(cut, n), m)
    if seed % 3 == 0:
        # Parts that rank their items alike stay apart, and their pair counts add.
        spans = [(0, cut // 2), (cut // 2, cut), (cut, n)]
        parts = [Part(rows.span(*span), order, m) for span in spans]
        index = Dataset(parts, n, item_supports(rows, m))

    def support(items):
        return int(matrix[:, list(items)].all(axis=1).sum())

    query = rng.choice(m, 7, replace=False).tolist()
    assert index.count_subsets(ragged_of([query])).supports.items.tolist() == [
        support(item for bit, item in enumerate(query) if mask >> bit & 1) for mask in range(128)
    ]
    itemsets = [*combinations(range(0, m, 2), 3), (0,), *combinations(range(9), 2)]
    assert index.count(ragged_of(itemsets)).tolist() == list(map(support, itemsets))
    for least in (1, 3):
        blocks = index.count_pairs(index.order).blocks(
            lambda items, s=least: np.full(len(items), s)
        )
        columns = (column.tolist() for column in join_pairs([block.pairs for block in blocks]))
        assert {frozenset(pair): s for *pair, s in zip(*columns, strict=True)} == {
            frozenset(pair): support(pair)
            for pair in combinations(range(m), 2)
            if support(pair) >= least
        }
    assert seed % 3 or n == 1 or len(index.parts()) == 3
    held = index.merged().transactions().lists()
    assert Counter(map(frozenset, held)) == Counter(map(frozenset, rows.lists()))


@pytest.mark.parametrize("seed", range(3))
def test_query_trees_of_covers_that_span_several_tiles(seed):
    rng = np.random.default_rng(seed)
    # Common items come first and scatter the others, which are dense, sparse or very sparse.
    shares = [0.5] * 12 + [0.1, 0.02, 0.006, 0.0038, 0.0036, 0.0034, 0.0002, 0.0001]
    matrix = rng.random((150_000, len(shares))) < shares
    matrix[rng.random(len(matrix)) < 0.0001] = True
    rows = Ragged(offsets_of(matrix.sum(axis=1)), np.nonzero(matrix)[1].astype(np.int32))
    index = Dataset.build(rows, len(shares))
    queries = [rng.choice(range(8, 20), size, replace=False).tolist() for size in (2, 3, 4, 9, 12)]
    excluded = [[0, 1], [15], [2], [13, 3], [19]]

    def scanned(query, baskets):
        patterns = Counter((baskets[:, query] @ (1 << np.arange(len(query)))).tolist())
        masks = np.arange(1 << len(query))
        return sum(count * (masks & held == masks) for held, count in patterns.items()).tolist()

    supports = index.count_subsets(ragged_of(queries)).supports
    assert supports.lists() == [scanned(query, matrix) for query in queries]
    exclusions = Exclusions(ragged_of(excluded), np.arange(6))
    assert index.count_subsets(ragged_of(queries), exclusions).supports.lists() == [
        scanned(query, matrix[~matrix[:, items].all(axis=1)])
        for query, items in zip(queries, excluded, strict=True)
    ]


@pytest.mark.parametrize(("n_rows", "n_items"), [(0, 3), (50, 3), (20_000, 6), (3_000, 5_000)])
def test_rows_sort_as_lists_do(n_rows, n_items):
    rng = random.Random(n_rows)
    lists = [rng.choices(range(n_items), k=rng.choice([0, 1, 3, 5, 60])) for _ in range(n_rows)]
    rows = recode(ragged_of(lists), np.arange(n_items))
    lists = [sorted(set(row)) for row in lists]
    assert rows.lists() == lists
    lead = [rng.randrange(4) for _ in lists]
    assert sorted_order(rows)[0].tolist() == sorted(range(n_rows), key=lists.__getitem__)
    order, _ = sorted_order(rows, np.array(lead, np.int64))
    assert order.tolist() == sorted(range(n_rows), key=lambda at: (lead[at], lists[at]))
