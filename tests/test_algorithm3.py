"""The paper's Algorithm 3 against its example, a scan, and the package's Query-Tree."""

import random

import algorithm3
import pytest
from algorithm3 import Node, build_meit, get_support_using_query_tree

from idpi_store.base.arrays import ragged_of
from idpi_store.index.dataset import Dataset

FIGURE_1 = ["ad", "be", "abc", "abd", "be"]
N_ITEMS = 10


def counted_by_package(transactions, queries):
    """Return, for each query, its subsets' supports in the order of their bit masks."""
    index = Dataset.build(ragged_of(transactions), N_ITEMS)
    return index.count_subsets(ragged_of(queries)).supports.lists()


def drawn(node):
    children = ", ".join(map(drawn, node.childs))
    return f"{''.join(node.itemset) or 'root'}:{node.sup}" + f" [{children}]" * bool(children)


def scanned(transactions, itemset):
    return sum(set(itemset) <= set(transaction) for transaction in transactions)


def random_case(seed):
    rng = random.Random(seed)
    shares = [rng.random() ** rng.choice([0.3, 1, 4]) for _ in range(N_ITEMS)]
    transactions = [
        [item for item, share in enumerate(shares) if rng.random() < share]
        for _ in range(rng.choice([1, 7, 60, 300]))
    ]
    return transactions, [rng.sample(range(N_ITEMS), rng.randint(1, 6)) for _ in range(5)]


def test_the_meit_of_figure_3():
    assert drawn(build_meit(FIGURE_1[:3])) == "root:3 [a:2 [bc:1, d:1], be:1]"
    final = "root:6 [a:3 [b:2 [c:1, d:1], d:1], b:3 [d:1, e:2]]"
    assert drawn(build_meit([*FIGURE_1, "bd"])) == final


def test_the_walk_of_figure_4():
    supports, trace = algorithm3.count_subsets(FIGURE_1, ["ab"])
    # The paper's text gives these in the wrong order.
    assert supports == {(): 5, ("a",): 3, ("b",): 4, ("a", "b"): 2}
    steps = [("".join(itn), "".join(qtn), case) for itn, qtn, case in trace]
    assert steps[:5] == [("", "", 1), ("", "a", 4), ("a", "a", 1), ("a", "ab", 5), ("a", "b", 4)]


@pytest.mark.parametrize("seed", range(30))
def test_algorithm_3_a_scan_and_the_package_agree(seed):
    transactions, queries = random_case(seed)
    supports, _ = algorithm3.count_subsets(transactions, queries)
    assert supports == {itemset: scanned(transactions, itemset) for itemset in supports}
    for query, counted in zip(queries, counted_by_package(transactions, queries), strict=True):
        subsets = [
            tuple(sorted(item for bit, item in enumerate(query) if mask >> bit & 1))
            for mask in range(2 ** len(query))
        ]
        assert counted == [supports[subset] for subset in subsets]


def test_queries_without_their_subsets_meet_all_five_cases():
    trace = []
    for transactions, queries in map(random_case, range(30)):
        leaves = [Node(itemset) for itemset in sorted({tuple(sorted(each)) for each in queries})]
        get_support_using_query_tree([Node(childs=leaves)], build_meit(transactions), trace)
        assert [leaf.sup for leaf in leaves] == [
            scanned(transactions, leaf.itemset) for leaf in leaves
        ]
    assert {case for *_, case in trace} == {1, 2, 3, 4, 5}
