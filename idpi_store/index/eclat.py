"""Depth-first search for frequent itemsets, on bitmaps projected from the MEIT.

Each item is the root of the itemsets in which it is ranked last. Its partners get bitmaps
over its own transactions only, and each step down drops the words that became empty. An
item that loses no transaction is a *perfect extension*: it is noted and never branched on.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, Words, joined
from idpi_store.base.bits import count_common, popcount, set_span
from idpi_store.base.jit import inlined, lean
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at, recode, rows_at, sorted_order
from idpi_store.index.dataset import Dataset
from idpi_store.index.meit import Meit
from idpi_store.index.pair_counts import count_branch
from idpi_store.index.perfect_extensions import Found, count_choices, unextended

ALL, CLOSED, MAXIMAL = range(3)

# The fields of a member, which is an item that may extend a node, and of a node on the stack.
# While a root is being projected, its members go by their ranks.
_ITEM, _SUPPORT, _BITS = range(3)
_FIRST, _NEXT, _END, _WIDTH, _FREE, _N_PERFECT = range(6)
# The totals of a search, and the ways in which it can end.
_N_NODES, _N_ITEMSETS = range(2)
_DONE, _NO_WORDS, _NO_MEMBERS, _NO_OUTPUT, _STOPPED = range(5)


class Task(NamedTuple):
    kind: int
    min_support: int
    max_size: int
    """It applies to ALL, whose nodes stand for their path with any perfect extensions."""
    budget: int
    usable: Flags
    stop: Ints


class _Room(NamedTuple):
    """One thread's working memory."""

    counts: Ints
    partners: Ints
    path: Ints
    perfect: Ints
    nodes: Ints
    places: Ints
    totals: Ints
    words: Words
    members: Ints
    found: Found


def search_depth_first(dataset: Dataset, task: Task, progress: Progress) -> tuple[Found, int]:
    """Return the nodes of a kind, and how many itemsets the search had to hold.

    If that exceeds the budget, the nodes are incomplete.
    """
    part = dataset.merged()
    meit = part.meit
    task = task._replace(usable=task.usable[meit.order] & (meit.supports >= task.min_support))
    roots = np.flatnonzero(task.usable)
    spent: list[int] = []

    # Little is known of a root's work beforehand, but neighbours are alike, so they are dealt out.
    work = 40 * (meit.path_work[roots] + meit.supports[roots]) + 1000
    n_pieces = len(threads.spans(np.minimum(work, 10**7)))

    def piece(number: int) -> Found:
        room, dealt, start = _new_room(meit, len(roots)), roots[number::n_pieces].copy(), 0
        own = task._replace(budget=task.budget - sum(spent))
        while start < len(dealt):
            start, outcome = _search_roots(meit, dealt, start, own, room)
            if outcome == _STOPPED:
                task.stop[0] = 1
                break
            room = _enlarged(room, outcome)
        count, n_itemsets = room.totals.tolist()
        spent.append(n_itemsets)
        items, path_length, support = room.found
        return Found(items.span(0, count), path_length[:count], support[:count])

    found = joined(threads.supervise(piece, n_pieces, progress, task.stop))
    if task.kind != ALL and sum(spent) <= task.budget:
        found = _without_prefixes(found, part.ranks, task.kind)
    return found, sum(spent)


def _without_prefixes(found: Found, ranks: Ints, kind: int) -> Found:
    """Keep the nodes that are closed or maximal not just among their root's.

    A superset can add only items that are ranked after the root. So in the order of ranks the
    node is a prefix of it, and of the node that is sorted next.
    """
    lists = recode(found.items, ranks)
    order, shared = sorted_order(lists, found.support * (kind == CLOSED))
    is_kept = np.ones(len(order), bool)
    is_kept[order[:-1][shared[1:] == lists.sizes[order[:-1]]]] = False
    return rows_at(unextended(found.items, found.support), is_kept)


def _new_room(meit: Meit, n_roots: int) -> _Room:
    depth = min(n_roots, int(meit.nodes.depth.max())) + 2
    return _Room(
        np.zeros(len(meit.order) + 1, np.int32),
        np.empty(len(meit.order) + 1, np.int32),
        np.empty(depth, np.int32),
        np.empty(depth, np.int32),
        np.empty((depth, 6), np.int64),
        np.empty(meit.n_transactions // 64 + 1, np.int32),
        np.zeros(2, np.int64),
        np.empty(1 << 18, np.uint64),
        np.empty((1 << 14, 3), np.int64),
        _new_found(1 << 19),
    )


def _new_found(n_entries: int) -> Found:
    items = Ragged(np.empty(n_entries // 2 + 1, np.int64), np.empty(n_entries, np.int32))
    items.offsets[0] = 0
    return Found(items, np.empty(n_entries // 2, np.int32), np.empty(n_entries // 2, np.int32))


def _enlarged(room: _Room, outcome: int) -> _Room:
    if outcome == _NO_WORDS:
        return room._replace(words=np.empty(4 * len(room.words), np.uint64))
    if outcome == _NO_MEMBERS:
        return room._replace(members=np.empty((4 * len(room.members), 3), np.int64))
    if outcome == _NO_OUTPUT:
        old, found = room.found, _new_found(8 * len(room.found.items.items))
        for source, target in zip((*old.items, *old[1:]), (*found.items, *found[1:]), strict=True):
            target[: len(source)] = source
        return room._replace(found=found)
    return room


@lean
def _search_roots(meit: Meit, roots: Ints, start: int, task: Task, room: _Room) -> tuple[int, int]:
    """Search roots until one runs out of room, and return it with the reason."""
    for at in range(start, len(roots)):
        n_nodes, n_itemsets = room.totals[_N_NODES], room.totals[_N_ITEMSETS]
        room.path[0] = meit.order[roots[at]]
        outcome = _project(meit, roots[at], task, room)
        if outcome == _DONE:
            outcome = _descend(meit.supports[roots[at]], task, room)
        if outcome != _DONE:
            room.totals[_N_NODES] = n_nodes
            if outcome != _STOPPED:
                room.totals[_N_ITEMSETS] = n_itemsets
            return at, outcome
    return len(roots), _DONE


@lean
def _project(meit: Meit, root: int, task: Task, room: _Room) -> int:
    """Make node 0: the root's frequent partners, with bitmaps over the root's transactions."""
    counts, members, support = room.counts, room.members, meit.supports[root]
    partners = room.partners[: count_branch(meit, root, counts, room.partners)]
    width = (support + 63) >> 6
    n_members = n_perfect = 0
    for rank in partners:
        count = counts[rank] * task.usable[rank]
        counts[rank] = 0
        if count == support:
            room.perfect[n_perfect] = meit.order[rank]
            n_perfect += 1
        elif count >= task.min_support:
            if n_members < len(members):
                _set_member(members, n_members, rank, count, n_members * width)
            n_members += 1
    if n_members > len(members):
        return _NO_MEMBERS
    if n_members * width > len(room.words):
        return _NO_WORDS
    _set_node(room.nodes[0], 0, 0, n_members, width, n_members * width, n_perfect)
    if n_members == 0:
        return _DONE
    room.words[: n_members * width] = 0
    for member in range(n_members):
        counts[members[member, _ITEM]] = member + 1
    nodes, start = meit.nodes, 0
    for node in list_at(meit.node_lists, root):
        stop = start + nodes.stop[node] - nodes.start[node]
        while node > 0:
            for rank in list_at(nodes.labels, node):
                if rank >= root:
                    break
                if counts[np.uint32(rank)]:
                    set_span(room.words[(counts[np.uint32(rank)] - 1) * width :], start, stop)
            node = nodes.parent[node]
        start = stop
    for member in range(n_members):
        rank = members[member, _ITEM]
        counts[rank], members[member, _ITEM] = 0, meit.order[rank]
    return _DONE


@lean
def _set_member(members: Ints, at: int, item: int, support: int, bits: int) -> None:
    members[at, _ITEM], members[at, _SUPPORT], members[at, _BITS] = item, support, bits


@lean
def _set_node(
    node: Ints, first: int, following: int, end: int, width: int, free: int, n_perfect: int
) -> None:
    """Members from `first` to `following` were branched on before; those up to `end` are due."""
    node[_FIRST], node[_NEXT], node[_END] = first, following, end
    node[_WIDTH], node[_FREE], node[_N_PERFECT] = width, free, n_perfect


@lean
def _descend(support: int, task: Task, room: _Room) -> int:
    depth = 0
    outcome = _enter(0, support, task, room)
    while depth >= 0 and outcome == _DONE:
        node = room.nodes[depth]
        if node[_NEXT] == node[_END]:
            depth -= 1
            continue
        if task.stop[0]:
            return _STOPPED
        if 2 * node[_END] - node[_FIRST] > len(room.members):
            return _NO_MEMBERS
        if node[_FREE] + (node[_END] - node[_FIRST] + 1) * node[_WIDTH] > len(room.words):
            return _NO_WORDS
        chosen = node[_NEXT]
        node[_NEXT] += 1
        if task.kind == ALL and depth + 2 == task.max_size:
            # The child is as long as may be, and needs no members.
            room.path[depth + 1] = room.members[chosen, _ITEM]
            outcome = _report(depth + 2, 0, room.members[chosen, _SUPPORT], task, room)
        elif _branch(node, chosen, room.nodes[depth + 1], task, room):
            depth += 1
            room.path[depth] = room.members[chosen, _ITEM]
            outcome = _enter(depth, room.members[chosen, _SUPPORT], task, room)
    return outcome


@inlined
def _branch(node: Ints, chosen: int, child: Ints, task: Task, room: _Room) -> bool:
    """Make the `child` that adds member `chosen`. Return False if it cannot be closed."""
    members, words, places = room.members, room.words, room.places
    own = words[members[chosen, _BITS] :][: node[_WIDTH]]
    # The member's non-zero words go first, where the child's members can be cut by them.
    packed, width = words[node[_FREE] :], 0
    for i in range(len(own)):
        places[np.uint32(width)], packed[np.uint32(width)] = i, own[i]
        width += own[i] != 0
    dense = 2 * width > len(own)
    width = len(own) if dense else width
    free, end, n_perfect = node[_FREE] + width, node[_END], node[_N_PERFECT]
    following = end
    for member in range(chosen if task.kind == ALL else node[_FIRST], node[_END]):
        if member == chosen:
            following = end
            continue
        other, target, support = words[members[member, _BITS] :], words[free:], 0
        if dense:
            for i in range(width):
                target[i] = own[i] & other[i]
                support += popcount(target[i])
        else:
            for i in range(width):
                target[i] = packed[i] & other[np.uint32(places[i])]
                support += popcount(target[i])
        if support == members[chosen, _SUPPORT]:
            if member < chosen:
                return False
            room.perfect[n_perfect] = members[member, _ITEM]
            n_perfect += 1
        elif support >= task.min_support:
            _set_member(members, end, members[member, _ITEM], support, free)
            end += 1
            free += width
    _set_node(child, node[_END], following, end, width, free, n_perfect)
    return True


@inlined
def _enter(depth: int, support: int, task: Task, room: _Room) -> int:
    """Report a new node if it is of the kind sought, and get it ready to branch."""
    node, members = room.nodes[depth], room.members
    _sort_by_support(members[node[_NEXT] : node[_END]])
    n_perfect = node[_N_PERFECT]
    if task.kind == ALL and depth + 1 >= task.max_size:
        node[_NEXT] = node[_END]
    if task.kind == MAXIMAL:
        if node[_FREE] + node[_WIDTH] > len(room.words):
            return _NO_WORDS
        if node[_NEXT] < node[_END]:
            support = _support_of_all(node, task, room)
            if support < task.min_support:
                return _DONE
            # All due members are frequent together, so no other itemset below is maximal.
            for member in range(node[_NEXT], node[_END]):
                room.perfect[n_perfect] = members[member, _ITEM]
                n_perfect += 1
            due, node[_NEXT] = node[_NEXT], node[_END]
            together = room.words[node[_FREE] :][: node[_WIDTH]]
            for member in range(node[_FIRST], due):
                if count_common(together, room.words[members[member, _BITS] :]) >= task.min_support:
                    return _DONE
        elif node[_FIRST] < node[_END]:
            return _DONE
    return _report(depth + 1, n_perfect, support, task, room)


@inlined
def _support_of_all(node: Ints, task: Task, room: _Room) -> int:
    """Intersect the due members into the free words, giving up once they are too rare."""
    together, support = room.words[node[_FREE] :][: node[_WIDTH]], 0
    for member in range(node[_NEXT], node[_END]):
        other, support = room.words[room.members[member, _BITS] :], 0
        for i in range(len(together)):
            together[i] = other[i] if member == node[_NEXT] else together[i] & other[i]
            support += popcount(together[i])
        if support < task.min_support:
            break
    return support


@lean
def _sort_by_support(members: Ints) -> None:
    for i in range(1, len(members)):
        item, support, bits, j = members[i, _ITEM], members[i, _SUPPORT], members[i, _BITS], i
        while j and members[j - 1, _SUPPORT] > support:
            above = members[j - 1]
            _set_member(members, j, above[_ITEM], above[_SUPPORT], above[_BITS])
            j -= 1
        _set_member(members, j, item, support, bits)


@inlined
def _report(path_length: int, n_perfect: int, support: int, task: Task, room: _Room) -> int:
    (offsets, items), count = room.found.items, room.totals[_N_NODES]
    own = items[offsets[count] :]
    if count == len(room.found.support) or path_length + n_perfect > len(own):
        return _NO_OUTPUT
    for i in range(path_length):
        own[i] = room.path[i]
    for i in range(n_perfect):
        own[np.uint64(path_length + i)] = room.perfect[i]
    offsets[count + 1] = offsets[count] + path_length + n_perfect
    room.found.path_length[count], room.found.support[count] = path_length, support
    room.totals[_N_NODES] += 1
    most_added = task.max_size - path_length if task.kind == ALL else 0
    room.totals[_N_ITEMSETS] += count_choices(n_perfect, most_added)[0]
    return _STOPPED if room.totals[_N_ITEMSETS] > task.budget else _DONE
