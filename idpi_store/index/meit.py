"""The Memory Efficient Itemset Tree (IDPI paper, section 3.1), in flat arrays."""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, offsets_of, ranks_in
from idpi_store.base.jit import interpreted_as, lean
from idpi_store.base.prefetch import prefetch
from idpi_store.base.ragged import list_at, recode, rows_at, sorted_order, take


class Nodes(NamedTuple):
    """The nodes in preorder. Node 0 is the root.

    Transactions are numbered as the tree sorts them, so those at or below a node are the
    range `start` to `stop`, and its support is the length of that range.
    """

    labels: Ragged
    """The ranks of the items that a node adds to its parent's, ascending."""
    parent: Ints
    start: Ints
    stop: Ints
    depth: Ints
    """The number of items on the path from the root, the node's own included."""


class Meit(NamedTuple):
    """A path-compressed prefix tree of transactions. An item's rank is its place in `order`."""

    order: Ints
    nodes: Nodes
    node_lists: Ragged
    """For each rank, the nodes whose label holds it, in preorder."""
    supports: Ints
    """For each rank, the item's support."""
    path_work: Ints
    """For each rank, the number of items met on the way from each of its nodes to the root."""
    last_node: Ints
    """For each transaction, the node at which it ends."""

    @property
    def n_transactions(self) -> int:
        return len(self.last_node)


def build_meit(transactions: Ragged, order: Ints, n_items: int) -> Meit:
    """Build the tree of `transactions` over the items in `order`. Other items are left out."""
    ranked = recode(transactions, ranks_in(order, n_items))
    positions, shared = sorted_order(ranked)
    # What a transaction does not share with the one before it is new to the tree.
    fresh = take(ranked, positions, skip=shared)
    del ranked
    size = 2 * fresh.n_lists + 1
    parent, start, stop, depth, stack = (np.empty(size, np.int32) for _ in range(5))
    label_offsets = np.empty(size + 1, np.int64)
    nodes = Nodes(Ragged(label_offsets, fresh.items), parent, start, stop, depth)
    root = _cut_nodes(fresh.offsets, shared, nodes, stack)
    nodes = Nodes(Ragged(label_offsets[root:], fresh.items), *(field[root:] for field in nodes[1:]))
    last_node = np.empty(fresh.n_lists, np.int32)
    _link_nodes(nodes, last_node)
    return Meit(order, nodes, *_list_nodes(nodes, len(order)), last_node)


def subtree(meit: Meit, positions: Ints) -> Meit:
    """Return the tree of the transactions at some rising `positions`, which needs no sorting."""
    nodes, before = meit.nodes, np.zeros(meit.n_transactions + 1, np.int32)
    before[positions + 1] = 1
    start, stop = np.cumsum(before, dtype=np.int32).take([nodes.start, nodes.stop])
    is_kept, numbers = start < stop, np.cumsum(start < stop, dtype=np.int32) - 1
    nodes = rows_at(nodes._replace(parent=numbers[nodes.parent], start=start, stop=stop), is_kept)
    nodes.parent[0], last_node = -1, numbers[meit.last_node[positions]]
    return Meit(meit.order, nodes, *_list_nodes(nodes, len(meit.order)), last_node)


@lean
def _cut_nodes(offsets: Ints, shared: Ints, nodes: Nodes, forks: Ints) -> int:
    """Cut each transaction's new items where later ones branch off, and return the root.

    Nodes are written from the end of the arrays backwards. `forks` stacks the later
    transactions that share less than all between them and the current one.
    """
    n, node, n_forks = len(shared), len(nodes.start), 0
    nodes.labels.offsets[node] = offsets[n]
    for position in range(n - 1, -1, -1):
        depth = shared[position] + offsets[position + 1] - offsets[position]
        while depth > shared[position]:
            while n_forks and shared[forks[n_forks - 1]] >= depth:
                n_forks -= 1
            stop = forks[n_forks - 1] if n_forks else n
            node -= 1
            nodes.start[node], nodes.stop[node], nodes.depth[node] = position, stop, depth
            depth = max(shared[stop], shared[position]) if n_forks else shared[position]
            nodes.labels.offsets[node] = offsets[position] + depth - shared[position]
        while n_forks and shared[forks[n_forks - 1]] >= shared[position]:
            n_forks -= 1
        forks[n_forks] = position
        n_forks += 1
    node -= 1
    nodes.start[node], nodes.stop[node], nodes.depth[node] = 0, n, 0
    nodes.labels.offsets[node] = 0
    return node


@lean
def _link_nodes(nodes: Nodes, last_node: Ints) -> None:
    n_nodes = len(nodes.start)
    for node in range(n_nodes):
        parent = node - 1
        while parent > 0 and nodes.stop[parent] <= nodes.start[node]:
            parent = nodes.parent[parent]
        nodes.parent[node] = parent
        following = nodes.start[node + 1] if node + 1 < n_nodes else len(last_node)
        last_node[nodes.start[node] : following] = node


def _list_nodes(nodes: Nodes, n_ranks: int) -> tuple[Ragged, Ints, Ints]:
    """Return each rank's node list, support and path work. Each thread takes a run of nodes."""
    labels = nodes.labels
    n_pieces = threads.n_threads() if len(labels.items) > 100_000 else 1
    cuts = np.searchsorted(labels.offsets, np.arange(n_pieces + 1) * len(labels.items) // n_pieces)
    pieces = [(piece, piece + 1) for piece in range(n_pieces)]
    tallies = np.zeros((n_pieces, n_ranks, 3), np.int64)
    threads.run(lambda a, b: _tally(nodes, cuts[a], cuts[b], tallies[a]), pieces)
    lengths, supports, path_work = np.ascontiguousarray(tallies.sum(axis=0).T)
    lists = Ragged(offsets_of(lengths), np.empty(len(labels.items), np.int32))
    cursors = lists.offsets[:-1] + np.cumsum(tallies[:, :, 0], axis=0) - tallies[:, :, 0]
    threads.run(lambda a, b: _scatter(labels, cuts[a], cuts[b], cursors[a], lists.items), pieces)
    return lists, supports, path_work


@lean
def _tally(nodes: Nodes, first: int, stop: int, tallies: Ints) -> None:
    for node in range(first, stop):
        label = list_at(nodes.labels, node)
        support, above = nodes.stop[node] - nodes.start[node], nodes.depth[node] - len(label)
        for i in range(len(label)):
            rank = np.uint32(label[i])
            tallies[rank, 0] += 1
            tallies[rank, 1] += support
            tallies[rank, 2] += above + i


@lean
def _scatter(labels: Ragged, first: int, stop: int, cursors: Ints, lists: Ints) -> None:
    for node in range(first, stop):
        label = list_at(labels, node)
        for i in range(len(label)):
            rank = np.uint32(label[i])
            lists[np.uint64(cursors[rank])] = node
            cursors[rank] += 1


@interpreted_as(lambda *_: None)
@lean
def prefetch_node(nodes: Nodes, later: int, sooner: int) -> None:
    """Start loading the fields of one node, and the label of one whose fields were asked for."""
    prefetch(nodes.labels.offsets, later)
    prefetch(nodes.start, later)
    prefetch(nodes.stop, later)
    prefetch(nodes.parent, later)
    first = nodes.labels.offsets[sooner]
    for entry in range(first, min(nodes.labels.offsets[sooner + 1], first + 128), 16):
        prefetch(nodes.labels.items, entry)
    prefetch(nodes.labels.offsets, nodes.parent[sooner])
    prefetch(nodes.parent, nodes.parent[sooner])


def read_transactions(meit: Meit, positions: Ints) -> Ragged:
    """Return the items of the transactions at `positions` of the tree."""
    ends = meit.last_node[positions]
    offsets = offsets_of(meit.nodes.depth[ends])
    paths = Ragged(offsets, np.empty(offsets[-1], np.int32))
    threads.run(
        lambda a, b: _read_paths(meit.nodes, meit.order, ends, a, b, paths),
        threads.spans(20 + 2 * paths.sizes),
    )
    return paths


@lean
def _read_paths(
    nodes: Nodes, order: Ints, ends: Ints, first: int, stop: int, paths: Ragged
) -> None:
    for position in range(first, stop):
        node = ends[position]
        while node > 0:
            label = list_at(nodes.labels, node)
            target = paths.items[paths.offsets[position] + nodes.depth[node] - len(label) :]
            for i in range(len(label)):
                target[i] = order[np.uint32(label[i])]
            node = nodes.parent[node]
