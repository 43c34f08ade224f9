"""Depth-first search for frequent itemsets, on bitmaps projected from the MEIT.

Each item is the root of the itemsets in which it is ranked last. Its partners get bitmaps
over its own transactions only, and each step down drops the words that became empty. An
item that loses no transaction is a *perfect extension*: it is noted and never branched on.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, Words, join_lists
from idpi_store.base.bits import count_common, popcount, set_span
from idpi_store.base.jit import lean
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at
from idpi_store.index.dataset import Dataset
from idpi_store.index.meit import Meit
from idpi_store.index.pair_counts import count_branch
from idpi_store.index.perfect_extensions import Found, count_choices

ALL, CLOSED, MAXIMAL = range(3)

# The fields of a member, which is an item that may extend a node, and of a node on the stack.
_RANK, _SUPPORT, _BITS = range(3)
_FIRST, _NEXT, _END, _WIDTH, _FREE, _N_PERFECT = range(6)
# The totals of a search, and the ways in which it can end.
_N_VALUES, _N_ITEMSETS = range(2)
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
    output: Ints
    """Node after node: its support, the length of its path and of all its items, its ranks."""


def search_depth_first(dataset: Dataset, task: Task, progress: Progress) -> tuple[Found, int]:
    """Return the nodes of a kind: closed and maximal ones are so among their root's nodes.

    Also return how many itemsets they stand for. If that exceeds the budget, some are missing.
    """
    meit = dataset.merged().meit
    task = task._replace(usable=task.usable[meit.order] & (meit.supports >= task.min_support))
    roots = np.flatnonzero(task.usable)
    spent: list[int] = []

    def piece(start: int, stop: int) -> Found:
        room = _new_room(meit, len(roots))
        own = task._replace(budget=task.budget - sum(spent))
        while start < stop:
            start, outcome = _search_roots(meit, roots, start, stop, own, room)
            if outcome == _STOPPED:
                task.stop[0] = 1
                break
            room = _enlarged(room, outcome)
        spent.append(int(room.totals[_N_ITEMSETS]))
        return _unpack(room.output[: room.totals[_N_VALUES]], meit.order)

    # Little is known of a root's work beforehand, so there are many pieces to even it out.
    work = 40 * (meit.path_work[roots] + meit.supports[roots]) + 1000
    pieces = threads.spans(np.minimum(work, 10**7))
    found = threads.supervise(
        piece, pieces, lambda done: progress.tick("Searching", done, len(pieces)), task.stop
    )
    items, *columns = zip(*found, strict=True)
    return Found(join_lists(items), *map(np.concatenate, columns)), sum(spent)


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
        np.empty(1 << 20, np.int32),
    )


def _enlarged(room: _Room, outcome: int) -> _Room:
    if outcome == _NO_WORDS:
        return room._replace(words=np.empty(4 * len(room.words), np.uint64))
    if outcome == _NO_MEMBERS:
        return room._replace(members=np.empty((4 * len(room.members), 3), np.int64))
    if outcome == _NO_OUTPUT:
        output = np.empty(4 * len(room.output), np.int32)
        output[: room.totals[_N_VALUES]] = room.output[: room.totals[_N_VALUES]]
        return room._replace(output=output)
    return room


@lean
def _search_roots(
    meit: Meit, roots: Ints, start: int, stop: int, task: Task, room: _Room
) -> tuple[int, int]:
    """Search roots until one runs out of room, and return it with the reason."""
    for at in range(start, stop):
        n_values, n_itemsets = room.totals[_N_VALUES], room.totals[_N_ITEMSETS]
        room.path[0] = roots[at]
        outcome = _project(meit, roots[at], task, room)
        if outcome == _DONE:
            outcome = _descend(meit.supports[roots[at]], task, room)
        if outcome != _DONE:
            room.totals[_N_VALUES] = n_values
            if outcome != _STOPPED:
                room.totals[_N_ITEMSETS] = n_itemsets
            return at, outcome
    return stop, _DONE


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
            room.perfect[n_perfect] = rank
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
        counts[members[member, _RANK]] = member + 1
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
        counts[members[member, _RANK]] = 0
    return _DONE


@lean
def _set_member(members: Ints, at: int, rank: int, support: int, bits: int) -> None:
    members[at, _RANK], members[at, _SUPPORT], members[at, _BITS] = rank, support, bits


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
            room.path[depth + 1] = room.members[chosen, _RANK]
            outcome = _report(depth + 2, 0, room.members[chosen, _SUPPORT], task, room)
        elif _branch(node, chosen, room.nodes[depth + 1], task, room):
            depth += 1
            room.path[depth] = room.members[chosen, _RANK]
            outcome = _enter(depth, room.members[chosen, _SUPPORT], task, room)
    return outcome


@lean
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
            room.perfect[n_perfect] = members[member, _RANK]
            n_perfect += 1
        elif support >= task.min_support:
            _set_member(members, end, members[member, _RANK], support, free)
            end += 1
            free += width
    _set_node(child, node[_END], following, end, width, free, n_perfect)
    return True


@lean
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
                room.perfect[n_perfect] = members[member, _RANK]
                n_perfect += 1
            due, node[_NEXT] = node[_NEXT], node[_END]
            together = room.words[node[_FREE] :][: node[_WIDTH]]
            for member in range(node[_FIRST], due):
                if count_common(together, room.words[members[member, _BITS] :]) >= task.min_support:
                    return _DONE
        elif node[_FIRST] < node[_END]:
            return _DONE
    return _report(depth + 1, n_perfect, support, task, room)


@lean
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
        rank, support, bits, j = members[i, _RANK], members[i, _SUPPORT], members[i, _BITS], i
        while j and members[j - 1, _SUPPORT] > support:
            above = members[j - 1]
            _set_member(members, j, above[_RANK], above[_SUPPORT], above[_BITS])
            j -= 1
        _set_member(members, j, rank, support, bits)


@lean
def _report(path_length: int, n_perfect: int, support: int, task: Task, room: _Room) -> int:
    record = room.output[room.totals[_N_VALUES] :]
    if 3 + path_length + n_perfect > len(record):
        return _NO_OUTPUT
    record[0], record[1], record[2] = support, path_length, path_length + n_perfect
    for i in range(path_length):
        record[3 + i] = room.path[i]
    for i in range(n_perfect):
        record[3 + path_length + i] = room.perfect[i]
    room.totals[_N_VALUES] += 3 + path_length + n_perfect
    most_added = task.max_size - path_length if task.kind == ALL else 0
    room.totals[_N_ITEMSETS] += count_choices(n_perfect, most_added)[0]
    return _STOPPED if room.totals[_N_ITEMSETS] > task.budget else _DONE


def _unpack(output: Ints, order: Ints) -> Found:
    most = len(output) // 4
    items = Ragged(np.zeros(most + 1, np.int64), np.empty(len(output), np.int32))
    found = Found(items, *np.empty((2, most), np.int32))
    count = _read_output(output, order, found)
    return Found(items.span(0, count), found.path_length[:count], found.support[:count])


@lean
def _read_output(output: Ints, order: Ints, found: Found) -> int:
    at = count = 0
    while at < len(output):
        found.support[count], found.path_length[count] = output[at], output[at + 1]
        start = found.items.offsets[count]
        for i in range(output[at + 2]):
            found.items.items[start + i] = order[output[at + 3 + i]]
        count += 1
        found.items.offsets[count] = start + output[at + 2]
        at += 3 + output[at + 2]
    return count
