"""Sections 3.1 to 3.3 of the IDPI paper, line by line: the naive twin of the Query-Tree.

Nothing here is shared with the package. Itemsets are sorted tuples, and `pos` counts from 0.
Two things differ from the printed Algorithm 3:

- Each call works on its own copy of QL. As printed, what one MEIT node deletes from the list
  is lost to its siblings.
- Line 15 saves the position of QTN, as the text says, not that of QTNC.

Case 2 never arises in a tree of all subsets: a node enters QL once its parent is matched, so its
suffix is one item. It serves a tree in which a child has several items more than its parent.
"""

from bisect import insort
from dataclasses import dataclass, field
from itertools import combinations, takewhile


@dataclass(eq=False)
class Node:
    """A MEIT node holds the items that its parent lacks, and a Query-Tree node all of its own."""

    itemset: tuple = ()
    sup: int = 0
    childs: list = field(default_factory=list)
    pos: int = 0


def by_itemset(node):
    return node.itemset


def insert_transaction(node, rest):
    """Algorithm 1 for a MEIT. `rest` is the transaction less the items down to `node`."""
    node.sup += 1
    if not rest:
        return
    child = next((each for each in node.childs if each.itemset[0] == rest[0]), None)
    if child is None:
        insort(node.childs, Node(rest, 1), key=by_itemset)
        return
    pairs = zip(child.itemset, rest, strict=False)
    shared = tuple(item for item, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    if shared == child.itemset:
        insert_transaction(child, rest[len(shared) :])
        return
    father = Node(shared, child.sup + 1, [child])
    node.childs[node.childs.index(child)] = father
    child.itemset = child.itemset[len(shared) :]
    if shared != rest:
        insort(father.childs, Node(rest[len(shared) :], 1), key=by_itemset)


def build_meit(transactions):
    root = Node()
    for transaction in transactions:
        insert_transaction(root, tuple(sorted(set(transaction))))
    return root


def build_query_tree(queries):
    """Return the node of every subset of the queries, by itemset. The root is at `()`."""
    nodes = {(): Node()}
    for query in queries:
        for size in range(1, len(query) + 1):
            for subset in combinations(sorted(query), size):
                if subset not in nodes:
                    nodes[subset] = Node(subset)
                    insort(nodes[subset[:-1]].childs, nodes[subset], key=by_itemset)
    return nodes


def case_of(qtn, itn):
    """Return which of the five cases holds. The MEIT's root has no last item: all are greater."""
    suffix, items = set(qtn.itemset[qtn.pos :]), set(itn.itemset)

    def after_last(item):
        return not items or item > itn.itemset[-1]

    if suffix <= items:
        return 1
    if suffix & items and all(map(after_last, suffix - items)):
        return 2
    if not all(map(after_last, suffix - items)):
        return 3
    return 4 if after_last(qtn.itemset[0]) else 5


def get_support_using_query_tree(ql, itn, trace):
    """Algorithm 3. Each comparison is added to `trace` as (ITN's items, QTN's items, case)."""
    if not ql:
        return
    ql, tjmap, at = list(ql), {}, 0
    while at < len(ql):
        qtn = ql[at]
        case = case_of(qtn, itn)
        trace.append((itn.itemset, qtn.itemset, case))
        if case == 1:
            qtn.sup += itn.sup
            for child in qtn.childs:
                insort(ql, child, key=by_itemset)
                tjmap[child] = child.pos
                child.pos = len(qtn.itemset)
            ql.remove(qtn)
        elif case == 2:
            tjmap[qtn] = qtn.pos
            qtn.pos += len(set(qtn.itemset[qtn.pos :]) & set(itn.itemset))
            at += 1
        elif case == 3:
            ql.remove(qtn)
        elif case == 4:
            break
        else:
            at += 1
    for child in itn.childs:
        get_support_using_query_tree(ql, child, trace)
    for qtn, pos in tjmap.items():
        qtn.pos = pos


def count_subsets(transactions, queries):
    """Lines 1 to 3 of Algorithm 2. Return the support of every subset, and the comparisons."""
    nodes, trace = build_query_tree(queries), []
    get_support_using_query_tree([nodes[()]], build_meit(transactions), trace)
    return {itemset: node.sup for itemset, node in nodes.items()}, trace
