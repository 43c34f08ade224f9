import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from idpi_store.index.index import Index

from idpi_store.base.arrays import ragged_of
from idpi_store.base.ragged import recode, sorted_order
from idpi_store.index import index as index_module
from idpi_store.index.pair_counts import count_rows, join_pairs, supports_within
from idpi_store.index.query_tree import count_subsets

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
        Index.build(encoded([*FIGURE_1, "bd"]), 5, order=np.arange(5, dtype=np.int32)).whole().meit
    )
    assert drawn(meit) == "root:6 [a:3 [b:2 [c:1, d:1], d:1], b:3 [d:1, e:2]]"


def test_paths_are_compressed():
    meit = Index.build(encoded(FIGURE_1[:3]), 5, order=np.arange(5, dtype=np.int32)).whole().meit
    assert drawn(meit) == "root:3 [a:2 [bc:1, d:1], be:1]"


def test_the_default_order_puts_the_commonest_item_first():
    meit = Index.build(encoded(FIGURE_1), 5).whole().meit
    assert drawn(meit) == "root:5 [b:4 [a:2 [d:1, c:1], e:2], ad:1]"


def test_inserting_gives_the_tree_that_building_does():
    index = Index.build(encoded([]), 5)
    for word in FIGURE_1:
        index = index.inserted(encoded([word]), 5)
    assert drawn(index.whole().meit) == drawn(Index.build(encoded(FIGURE_1), 5).whole().meit)


def test_the_query_tree_of_figure_2():
    tree = count_subsets(Index.build(encoded(FIGURE_1), 5), encoded(["ab"]))
    assert tree.supports.items.tolist() == [5, 3, 4, 2]


@pytest.mark.parametrize("seed", range(12))
def test_every_count_equals_a_scan(seed, monkeypatch):
    # Half the runs build covers on demand, as large stores do.
    monkeypatch.setattr(index_module, "_BUILD_ALL_BELOW", seed % 2 * 10**9)
    rng = np.random.default_rng(seed)
    n, m = int(rng.choice([1, 64, 700, 30_000])), 24
    matrix = rng.random((n, m)) < rng.random(m) ** 6
    matrix[rng.random(n) < 0.002, ::2] = True
    rows = ragged_of([np.flatnonzero(row).tolist() for row in matrix])
    index = Index.build(rows.span(0, n - n // 9), m).inserted(rows.span(n - n // 9, n), m)

    def support(items):
        return int(matrix[:, list(items)].all(axis=1).sum())

    query = rng.choice(m, 7, replace=False).tolist()
    assert count_subsets(index, ragged_of([query])).supports.items.tolist() == [
        support(item for bit, item in enumerate(query) if mask >> bit & 1) for mask in range(128)
    ]
    itemsets = [*combinations(range(0, m, 2), 3), (0,), *combinations(range(9), 2)]
    assert index.count(ragged_of(itemsets)).tolist() == list(map(support, itemsets))
    within = matrix[matrix[:, 0] & matrix[:, 2]].sum(axis=0)
    assert supports_within(index, np.array([0, 2], np.int32)).tolist() == within.tolist()
    tree = index.whole()
    assert Counter(map(frozenset, tree.transactions().lists())) == Counter(
        map(frozenset, rows.lists())
    )
    pairs = join_pairs(
        [p for _, p in count_rows(tree, np.arange(len(tree.meit.order)), np.ones_like)]
    )
    assert {frozenset(pair): s for *pair, s in zip(*(c.tolist() for c in pairs), strict=True)} == {
        frozenset(pair): support(pair) for pair in combinations(range(m), 2) if support(pair)
    }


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
