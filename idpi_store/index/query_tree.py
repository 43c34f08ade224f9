"""The Query-Tree (IDPI paper, sections 3.2 and 3.3): the supports of all subsets of queries."""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.bits import count_common
from idpi_store.base.jit import lean
from idpi_store.base.ragged import list_at
from idpi_store.index.covers import (
    Covers,
    Stack,
    count_intersection,
    cover_of,
    intersect,
    intersect_all,
    new_stack,
    prefetch_cover,
    stacked,
    support_of,
)
from idpi_store.index.part import Part


class QueryTree(NamedTuple):
    """Queries, each with a subtree that has a node for every one of its subsets.

    Node `mask` of a query is the subset with item `i` wherever bit `i` is set, so a subtree
    needs no pointers. Node 0 is the empty set, whose support is the number of transactions.
    """

    queries: Ragged
    supports: Ragged
    """For each query, the supports of its nodes."""


def new_query_tree(queries: Ragged) -> QueryTree:
    """Return the tree of `queries` with every support at zero."""
    offsets = offsets_of(1 << queries.sizes)
    return QueryTree(queries, Ragged(offsets, np.zeros(offsets[-1], np.int32)))


def add_subset_supports(part: Part, query_tree: QueryTree) -> None:
    """Add each node's support in `part`."""
    queries = query_tree.queries
    covers = part.covers(queries.items)
    depth = int(queries.sizes.max())

    def piece(start: int, stop: int) -> None:
        stack, path = new_stack(covers, depth), np.empty((4, depth + 1), np.int64)
        _add_subset_supports(covers, query_tree, start, stop, stack, path)

    work = np.minimum.reduceat(part.work_of(queries.items), queries.offsets[:-1])
    threads.run(piece, threads.spans(200 + work * query_tree.supports.sizes))


@lean
def _add_subset_supports(
    covers: Covers, query_tree: QueryTree, start: int, stop: int, stack: Stack, path: Ints
) -> None:
    n = count_common(covers.everything, covers.everything)
    for query in range(start, stop):
        if query + 1 < stop:
            for item in list_at(query_tree.queries, query + 1):
                prefetch_cover(covers, item)
        supports = list_at(query_tree.supports, query)
        supports[0] += n
        _descend(covers, False, list_at(query_tree.queries, query), supports, stack, path)


@lean
def _descend(
    covers: Covers, masked: bool, items: Ints, supports: Ints, stack: Stack, path: Ints
) -> None:
    """Add the support of each non-empty subset of `items`, depth first.

    A node's cover is its parent's cut by one item, and an empty cover ends its branch.
    The rarest items go nearest the root, so that most nodes inherit a short cover.
    If `masked`, only the transactions at the last depth of `stack` count.
    """
    bits, chosen, masks, lengths = path[0], path[1], path[2], path[3]
    for bit in range(len(items)):
        i = bit
        while i and support_of(covers, items[bits[i - 1]]) > support_of(covers, items[bit]):
            bits[i] = bits[i - 1]
            i -= 1
        bits[i] = bit
    last = len(items) - 1
    depth, following, masks[0] = 0, 0, 0
    first = stacked(stack, len(stack.words) - 1, len(covers.everything))
    root = first
    while depth >= 0:
        bit = bits[following]
        mask, own = masks[depth] | (1 << bit), cover_of(covers, items[bit])
        parent = (
            root
            if depth == 0
            else first
            if depth == 1
            else stacked(stack, depth - 1, lengths[depth])
        )
        length = 0
        if depth == 0 and not masked:
            first, support = own, support_of(covers, items[bit])
        elif following == last:
            support = count_intersection(parent, own, stack, depth)
        else:
            length, support = intersect(parent, own, stack, depth)
            first = first if depth else stacked(stack, 0, length)
        supports[mask] += support
        if following == last:
            following = chosen[depth]
            depth -= 1
        elif support:
            depth += 1
            chosen[depth], masks[depth], lengths[depth] = following, mask, length
        following += 1


class Exclusions(NamedTuple):
    """Query `i` ignores the transactions that hold any of `itemsets[starts[i]:starts[i + 1]]`."""

    itemsets: Ragged
    starts: Ints


def add_supports_outside(part: Part, query_tree: QueryTree, exclusions: Exclusions) -> None:
    """Like `add_subset_supports`, but each query ignores some transactions."""
    queries, (excluded, starts) = query_tree.queries, exclusions
    covers = part.covers(np.concatenate([queries.items, excluded.items]))
    depth = int(queries.sizes.max(initial=2)) + 1

    def piece(start: int, stop: int) -> None:
        stack, path = new_stack(covers, depth), np.empty((4, depth), np.int64)
        _count_outside(covers, query_tree, excluded, starts, (start, stop), stack, path)

    work = (query_tree.supports.sizes + np.diff(starts)) * len(covers.everything)
    threads.run(piece, threads.spans(work))


@lean
def _count_outside(
    covers: Covers,
    query_tree: QueryTree,
    excluded: Ragged,
    starts: Ints,
    span: tuple[int, int],
    stack: Stack,
    path: Ints,
) -> None:
    remaining = stack.words[len(stack.words) - 1]
    for query in range(span[0], span[1]):
        for i in range(len(remaining)):
            remaining[i] = covers.everything[i]
        for itemset in range(starts[query], starts[query + 1]):
            places, words = intersect_all(covers, list_at(excluded, itemset), stack)
            for i in range(len(words)):
                remaining[i if len(words) == len(remaining) else places[i]] &= ~words[i]
        supports = list_at(query_tree.supports, query)
        supports[0] += count_common(remaining, remaining)
        _descend(covers, True, list_at(query_tree.queries, query), supports, stack, path)


def subtrees(supports: Ints, items: Ints, masks: Ints) -> QueryTree:
    """Return the Query-Tree of the subsets `masks` of one counted query, without counting."""
    members = (masks[:, None] >> np.arange(len(items))) & 1 == 1
    queries = Ragged(offsets_of(members.sum(axis=1)), items[np.nonzero(members)[1]])
    query_tree = new_query_tree(queries)
    _copy_subtrees(supports, masks, query_tree.supports)
    return query_tree


@lean
def _copy_subtrees(supports: Ints, masks: Ints, copies: Ragged) -> None:
    for query in range(len(masks)):
        copy, subset = list_at(copies, query), 0
        for node in range(len(copy)):
            copy[node] = supports[subset]
            subset = (subset - masks[query]) & masks[query]
