"""The Query-Tree (IDPI paper, sections 3.2 and 3.3): the supports of all subsets of queries."""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, Words, offsets_of
from idpi_store.base.bits import count_common, popcount
from idpi_store.base.jit import inlined, lean
from idpi_store.base.lookup import seek
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at
from idpi_store.index.covers import (
    Cover,
    Covers,
    Stack,
    cover_of,
    intersect_all,
    new_stack,
    prefetch_covers,
    support_of,
)
from idpi_store.index.part import Part

_TILE = 512
"""The words of a root's cover that are counted at a time, so that those below stay in the cache."""
_START, _WIDTH, _COUNT, _DUE = range(4)


class QueryTree(NamedTuple):
    """Queries, each with a subtree that has a node for every one of its subsets.

    Node `mask` of a query is the subset with item `i` wherever bit `i` is set, so a subtree
    needs no pointers. Node 0 is the empty set, whose support is the number of transactions.
    """

    queries: Ragged
    supports: Ragged
    """For each query, the supports of its nodes."""


class Exclusions(NamedTuple):
    """Query `i` ignores the transactions that hold any of `itemsets[starts[i]:starts[i + 1]]`."""

    itemsets: Ragged
    starts: Ints


class _Room(NamedTuple):
    """One thread's working memory. Each depth holds sibling nodes, with covers of one width."""

    order: Ints
    """The positions in the query, rarest item first."""
    masks: Ints
    """By depth, the siblings."""
    levels: Ints
    """By depth: where their covers start in `words`, the width, their number and the next due."""
    words: Words
    own: Words
    """The words of the node that is being extended, where they had to be masked or packed."""
    places: Ints
    slots: Ints
    """For each place in a bitmap, its position in the root's tile, or `_TILE` if it has none."""


def _new_room(covers: Covers, longest: int) -> _Room:
    return _Room(
        np.empty(longest, np.int64),
        np.empty((longest, longest), np.int64),
        np.empty((longest, 4), np.int64),
        np.empty((longest * longest // 2 + 2) * _TILE, np.uint64),
        np.zeros(_TILE + 1, np.uint64),
        np.empty(_TILE, np.int32),
        np.full(len(covers.everything), _TILE, np.int32),
    )


def add_subset_supports(
    queries: Ragged,
    offsets: Ints,
    exclusions: Exclusions | None,
    part: Part,
    totals: Ints,
    _: Progress,
) -> None:
    """Add the support in `part` of each node to `totals`. The empty set's needs `exclusions`."""
    query_tree = QueryTree(queries, supports := Ragged(offsets, totals))
    if exclusions is not None:
        _add_supports_outside(part, query_tree, exclusions)
        return
    covers, longest = part.covers(queries.items), int(queries.sizes.max())

    def piece(start: int, stop: int) -> None:
        room = _new_room(covers, longest)
        _count_queries(covers, covers.everything[:0], query_tree, start, stop, room)

    if queries.n_lists == 1:
        piece(0, 1)
        return
    work = np.minimum.reduceat(part.work_of(queries.items), queries.offsets[:-1])
    threads.run(piece, threads.spans(300 + work * supports.sizes // 8))


@lean
def _count_queries(
    covers: Covers, within: Words, query_tree: QueryTree, start: int, stop: int, room: _Room
) -> None:
    """Add the support of each non-empty subset, within a bitmap unless that is empty.

    Each item is the root of the subsets in which it is the rarest.
    """
    (offsets, entries), order = query_tree.queries, room.order
    for query in range(start, stop):
        items, supports = list_at(query_tree.queries, query), list_at(query_tree.supports, query)
        for bit in range(len(items)):
            ahead = min(offsets[query] + bit + 16, len(entries) - 1)
            prefetch_covers(covers, entries[max(ahead - 8, 0)], entries[ahead])
            i = bit
            while i and support_of(covers, items[order[i - 1]]) > support_of(covers, items[bit]):
                order[i] = order[i - 1]
                i -= 1
            order[i] = bit
        for first in range(len(items)):
            _count_root(covers, within, items, order[first : len(items)], supports, room)


@inlined
def _count_root(
    covers: Covers, within: Words, items: Ints, order: Ints, supports: Ints, room: _Room
) -> None:
    """Count the subsets of the items at `order` that hold the first of them.

    The others are cut down to the words in which it occurs, so that below it all covers line up.
    """
    root, (all_places, all_words) = 1 << order[0], cover_of(covers, items[order[0]])
    is_sparse = len(all_words) < len(covers.everything)
    if len(within) == 0:
        supports[root] += support_of(covers, items[order[0]])
    for start in range(0, len(all_words) if len(order) > 1 or len(within) else 0, _TILE):
        own = all_words[start : start + _TILE]
        places = all_places[start : start + len(own) * is_sparse]
        if len(within):
            supports[root] += _cut(own, places, within, start, room.own)
            own = room.own[: len(own)]
        for i in range(len(places)):
            room.slots[np.uint32(places[i])], room.own[i] = i, own[i]
        count = 0
        for bit in order[1:]:
            cover, target = cover_of(covers, items[bit]), room.words[count * len(own) :]
            if len(cover[1]) == len(covers.everything):
                support = _cut(own, places, cover[1], start, target)
            else:
                support = _cut_by_sparse(places, cover, target, room)
            supports[root | 1 << bit] += support
            room.masks[0, count] = root | 1 << bit
            count += support > 0
        for i in range(len(places)):
            room.slots[np.uint32(places[i])] = _TILE
        if count > 1:
            _descend(len(own), count, supports, room)


@inlined
def _cut(own: Words, places: Ints, words: Words, start: int, target: Words) -> int:
    """Write `own` less what `words` lacks at `places`, or with none from `start`, and count it."""
    support, following = 0, words[start:]
    if len(places):
        for i in range(len(own)):
            target[i] = word = own[i] & words[np.uint32(places[i])]
            support += popcount(word)
    else:
        for i in range(len(own)):
            target[i] = word = own[i] & following[i]
            support += popcount(word)
    return support


@inlined
def _cut_by_sparse(places: Ints, cover: Cover, target: Words, room: _Room) -> int:
    """Like `_cut`, for the tile that is in `room.own` and `room.slots`."""
    (its_places, words), own, support = cover, room.own, 0
    if len(words) > 16 * len(places):
        j = 0
        for i in range(len(places)):
            j = min(seek(its_places, j, places[i]), len(words) - 1)
            target[i] = word = own[i] & words[j] if its_places[j] == places[i] else np.uint64(0)
            support += popcount(word)
        return support
    for i in range(len(places)):
        target[i] = 0
    # Words that the tile lacks go to a spare slot, so that no branch has to decide.
    for j in range(len(words)):
        slot = np.uint32(room.slots[np.uint32(its_places[j])])
        target[slot] = word = own[slot] & words[j]
        support += popcount(word)
    return support


@inlined
def _descend(width: int, count: int, supports: Ints, room: _Room) -> None:
    """Add the supports of all unions of the `count` siblings at depth 0, depth first.

    A node's children are its unions with later siblings. One with an empty cover is dropped.
    """
    masks, words = room.masks, room.words
    depth = 0
    _set_level(room.levels[0], 0, width, count)
    while depth >= 0:
        level = room.levels[depth]
        start, width, count, due = level[_START], level[_WIDTH], level[_COUNT], level[_DUE]
        own = words[start + due * width :]
        if count - due == 4:
            _count_four(own, width, masks[depth, due:], supports)
        if count - due == 4 or count - due < 2:
            depth -= 1
            continue
        level[_DUE] += 1
        free, n_children = start + count * width, 0
        narrow = _pack(own[:width], count - due - 1, room)
        own = room.own[:narrow] if narrow < width else own[:width]
        places = room.places[: narrow * (narrow < width)]
        for later in range(due + 1, count):
            other, mask = words[start + later * width :], masks[depth, due] | masks[depth, later]
            support = _cut(own, places, other, 0, words[free + n_children * narrow :])
            supports[np.uint64(mask)] += support
            masks[depth + 1, n_children] = mask
            n_children += support > 0
        if n_children > 1:
            depth += 1
            _set_level(room.levels[depth], free, narrow, n_children)


@inlined
def _set_level(level: Ints, start: int, width: int, count: int) -> None:
    level[_START], level[_WIDTH], level[_COUNT], level[_DUE] = start, width, count, 0


@inlined
def _pack(own: Words, n_later: int, room: _Room) -> int:
    """Move the non-zero words to `room.own` if the nodes below repay that. Return their width."""
    if n_later < 4 or len(own) <= 8:
        return len(own)
    width = 0
    for i in range(len(own)):
        width += own[i] != 0
    # Moving a word takes about as long as counting eight that line up.
    if (len(own) - width) << n_later < 8 * (len(own) + n_later * width):
        return len(own)
    width = 0
    for i in range(len(own)):
        room.places[np.uint32(width)], room.own[np.uint32(width)] = i, own[i]
        width += own[i] != 0
    return width


@inlined
def _count_four(words: Words, width: int, masks: Ints, supports: Ints) -> None:
    """Count the eleven unions of four siblings in one pass, which writes no cover."""
    second, third, fourth = words[width:], words[2 * width :], words[3 * width :]
    ab = ac = ad = bc = bd = cd = abc = abd = acd = bcd = abcd = 0
    for i in range(width):
        a, b, c, d = words[i], second[i], third[i], fourth[i]
        ab, ac, ad = ab + popcount(a & b), ac + popcount(a & c), ad + popcount(a & d)
        bc, bd, cd = bc + popcount(b & c), bd + popcount(b & d), cd + popcount(c & d)
        abc, abd = abc + popcount(a & b & c), abd + popcount(a & b & d)
        acd, bcd = acd + popcount(a & c & d), bcd + popcount(b & c & d)
        abcd += popcount(a & b & c & d)
    w, x, y, z = masks[0], masks[1], masks[2], masks[3]
    for mask, support in (
        (w | x, ab), (w | y, ac), (w | z, ad), (x | y, bc), (x | z, bd), (y | z, cd),
        (w | x | y, abc), (w | x | z, abd), (w | y | z, acd), (x | y | z, bcd),
        (w | x | y | z, abcd),
    ):  # fmt: skip
        supports[np.uint64(mask)] += support


def _add_supports_outside(part: Part, query_tree: QueryTree, exclusions: Exclusions) -> None:
    queries, (excluded, starts) = query_tree.queries, exclusions
    covers = part.covers(np.concatenate([queries.items, excluded.items]))

    def piece(start: int, stop: int) -> None:
        stack, room = new_stack(covers, 3), _new_room(covers, int(queries.sizes.max()))
        _count_outside(covers, query_tree, excluded, starts, (start, stop), stack, room)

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
    room: _Room,
) -> None:
    remaining = stack.words[2]
    for query in range(span[0], span[1]):
        for i in range(len(remaining)):
            remaining[i] = covers.everything[i]
        for itemset in range(starts[query], starts[query + 1]):
            places, words = intersect_all(covers, list_at(excluded, itemset), stack)
            for i in range(len(words)):
                remaining[i if len(words) == len(remaining) else places[i]] &= ~words[i]
        list_at(query_tree.supports, query)[0] += count_common(remaining, remaining)
        _count_queries(covers, remaining, query_tree, query, query + 1, room)


def subtrees(supports: Ints, items: Ints, masks: Ints) -> QueryTree:
    """Return the Query-Tree of the subsets `masks` of one counted query, without counting."""
    members = (masks[:, None] >> np.arange(len(items))) & 1 == 1
    queries = Ragged(offsets_of(members.sum(axis=1)), items[np.nonzero(members)[1]])
    offsets = offsets_of(1 << queries.sizes)
    _copy_subtrees(supports, masks, copies := Ragged(offsets, np.empty(offsets[-1], np.int32)))
    return QueryTree(queries, copies)


@lean
def _copy_subtrees(supports: Ints, masks: Ints, copies: Ragged) -> None:
    for query in range(len(masks)):
        copy, subset = list_at(copies, query), 0
        for node in range(len(copy)):
            copy[node] = supports[subset]
            subset = (subset - masks[query]) & masks[query]
