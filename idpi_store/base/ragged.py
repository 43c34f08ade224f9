"""Recoding, gathering and sorting of `Ragged`."""

from typing import cast

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import (
    Array,
    Columns,
    Ints,
    Ragged,
    Words,
    join_lists,
    matrix_lists,
    offsets_of,
)
from idpi_store.base.bits import ONE, lowest_bit, wide
from idpi_store.base.jit import interpreted_as, lean, view
from idpi_store.base.prefetch import prefetch


@view
def list_at(lists: Ragged, position: int) -> Ints:
    """`Ragged.at`, for kernels."""
    return lists.items[lists.offsets[position] : lists.offsets[position + 1]]


def recode(lists: Ragged, codes: Ints) -> Ragged:
    """Return each list as the sorted set of its items' `codes`, less those that are negative."""
    items = np.empty(len(lists.items), np.int32)
    sizes = np.empty(lists.n_lists, np.int64)
    codes = codes.astype(np.int32, copy=False)
    # A few short lists do not repay a look at every code, and are sorted without a bitmap.
    n_words = int(codes.max(initial=0)) // 64 + 1 if 256 * len(items) > len(codes) else 0

    def piece(start: int, stop: int) -> Ints:
        marks = np.zeros(n_words, np.uint64)
        first = lists.offsets[start]
        length = _recode(lists, start, stop, codes, marks, items[first:], sizes)
        return items[first : first + length]

    pieces = threads.run(piece, threads.even_spans(lists.n_lists, _work_per_list(lists, 8)))
    offsets = offsets_of(sizes)
    return Ragged(offsets, items if offsets[-1] == len(items) else np.concatenate(pieces))


def _work_per_list(lists: Ragged, per_item: int) -> float:
    return 10 + per_item * len(lists.items) / max(lists.n_lists, 1)


@lean
def _recode(
    lists: Ragged, start: int, stop: int, codes: Ints, marks: Words, out: Ints, sizes: Ints
) -> int:
    length = 0
    for position in range(start, stop):
        values = list_at(lists, position)
        target = out[length:]
        size, previous, ascending = 0, -1, True
        for i in range(len(values)):
            code = codes[np.uint32(values[i])]
            if code >= 0:
                target[np.uint32(size)] = code
                size += 1
                ascending &= code > previous
                previous = code
        if not ascending:
            size = _sort_set(target[:size], marks)
        sizes[position] = size
        length += size
    return length


@lean
def _sort_set(values: Ints, marks: Words) -> int:
    """Move the distinct `values` to the front, sorted, and count them. `marks` stays zero."""
    size = 0
    if 0 < len(marks) <= 4 * len(values):
        for value in values:
            marks[value >> 6] |= ONE << np.uint64(value & 63)
        for place in range(len(marks)):
            word = marks[place]
            marks[place] = 0
            while word:
                values[size] = 64 * place + lowest_bit(word)
                size += 1
                word &= word - ONE
        return size
    sort_small(values)
    for value in values:
        if size == 0 or values[size - 1] != value:
            values[size] = value
            size += 1
    return size


@interpreted_as(lambda values: np.asarray(values).sort())
@lean
def sort_small(values: Ints) -> None:
    """Shell sort, which beats Numba's own sort on short arrays and compiles in far less time."""
    gap = 1
    while 16 * gap < len(values):
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(values)):
            value, j = values[i], i
            while j >= gap and values[np.uint64(j - gap)] > value:
                values[np.uint64(j)] = values[np.uint64(j - gap)]
                j -= gap
            values[np.uint64(j)] = value
        gap //= 3


def take(lists: Ragged, positions: Ints, skip: Ints | None = None) -> Ragged:
    """Return the lists at `positions`, each without its first `skip` items."""
    starts = lists.offsets[positions]
    if skip is not None:
        starts += skip
    offsets = offsets_of(lists.offsets[1:][positions] - starts)
    taken = Ragged(offsets, np.empty(offsets[-1], np.int32))
    threads.run(
        lambda start, stop: _gather(lists.items, starts, start, stop, taken),
        threads.even_spans(taken.n_lists, _work_per_list(taken, 1)),
    )
    return taken


@lean
def _gather(items: Ints, starts: Ints, start: int, stop: int, taken: Ragged) -> None:
    for position in range(start, stop):
        prefetch(items, starts[min(position + 12, stop - 1)])
        source = items[starts[position] :]
        target = list_at(taken, position)
        for i in range(len(target)):
            target[i] = source[i]


def rows_at(columns: Columns, chosen: Array) -> Columns:
    """Return the rows, by position or by flag, of the arrays and lists that a tuple holds."""
    at = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    if isinstance(columns, Ragged):
        return cast(Columns, take(columns, at))
    if isinstance(columns, tuple):
        return cast(Columns, tuple.__new__(type(columns), [rows_at(each, at) for each in columns]))
    return cast(Columns, columns.take(at, axis=0))


def unions(first: Ragged, second: Ragged, n_items: int) -> Ragged:
    """Return the sorted union of each list of `first` with its counterpart in `second`."""
    in_turn = np.arange(2 * first.n_lists).reshape(2, -1).T.ravel()
    offsets, items = take(join_lists([first, second]), in_turn)
    return recode(Ragged(offsets[::2].copy(), items), np.arange(n_items))


def item_supports(transactions: Ragged, n_items: int) -> Ints:
    """Count each item's entries, which is its support where no list holds it twice."""
    supports = np.zeros(n_items, np.int64)
    _count_items(transactions.items, supports)
    return supports


@lean
def _count_items(items: Ints, supports: Ints) -> None:
    for i in range(len(items)):
        supports[np.uint32(items[i])] += 1


def grouped(keys: Ints, n_keys: int) -> Ragged:
    """Return, for each key below `n_keys`, the positions at which it stands, in order."""
    return transposed(matrix_lists(keys[:, None]), n_keys, np.arange(len(keys), dtype=np.int32))


def transposed(lists: Ragged, n_items: int, names: Ints) -> Ragged:
    """Return for each item the `names` of the lists that hold it, in order."""
    holders = Ragged(offsets_of(item_supports(lists, n_items)), np.empty_like(lists.items))
    _transpose(lists, names.astype(np.int32, copy=False), holders.offsets.copy(), holders.items)
    return holders


@lean
def _transpose(lists: Ragged, names: Ints, cursors: Ints, holders: Ints) -> None:
    for position in range(len(names)):
        for item in list_at(lists, position):
            holders[np.uint64(cursors[np.uint32(item)])] = names[position]
            cursors[np.uint32(item)] += 1


def split_by_mask(lists: Ragged, masks: Ints) -> tuple[Ragged, Ragged]:
    """Split each list into the items whose bit is set in its mask, and the others."""
    offsets = offsets_of(np.bitwise_count(masks).astype(np.int64))
    chosen, others = np.empty((2, len(lists.items) + 1), np.int32)
    _split_by_mask(lists, masks, chosen, others)
    rest = Ragged(lists.offsets - offsets, others[: len(lists.items) - offsets[-1]])
    return Ragged(offsets, chosen[: offsets[-1]]), rest


@lean
def _split_by_mask(lists: Ragged, masks: Ints, chosen: Ints, others: Ints) -> None:
    n_chosen = 0
    for position in range(len(masks)):
        mask = masks[position]
        for at in range(lists.offsets[position], lists.offsets[position + 1]):
            item = lists.items[np.uint64(at)]
            chosen[np.uint64(n_chosen)] = others[np.uint64(at - n_chosen)] = item
            n_chosen += mask & 1
            mask >>= 1


def sorted_order(lists: Ragged, lead: Ints | None = None) -> tuple[Ints, Ints]:
    """Sort lists by the non-negative `lead`, then as a dictionary would.

    Return the order, and how many leading items each list shares with the one before it.
    """
    order = np.arange(lists.n_lists, dtype=np.int32)
    shared = np.zeros(lists.n_lists, np.int32)
    keys = np.zeros(0, np.int32) if lead is None else lead.astype(np.int32)
    n_keys = int(max(lists.items.max(initial=0) + 1, keys.max(initial=0))) + 1
    whole = np.array([[0, lists.n_lists, 0 if lead is None else -1]], np.int32)
    # One thread splits the lists until the groups are small enough to be dealt out.
    small = lists.n_lists // 4 if len(lists.items) > 50_000 else 0
    groups = _split_groups(lists, keys, n_keys, whole, small, order, shared)
    if len(groups):
        threads.run(
            lambda a, b: _split_groups(lists, keys, n_keys, groups[a:b], 0, order, shared),
            threads.spans((groups[:, 1] - groups[:, 0]) * _work_per_list(lists, 3)),
        )
    return order, shared


def _split_groups(
    lists: Ragged, lead: Ints, n_keys: int, groups: Ints, small: int, order: Ints, shared: Ints
) -> Ints:
    """Sort groups (start, stop, depth) of `order` whose lists agree before `depth`.

    This is a radix sort from the first item on. It returns, unsorted, the subgroups of at
    most `small` lists.
    """
    total = int((groups[:, 1] - groups[:, 0]).sum())
    keys, moved, distinct = np.empty((3, total), np.int32)
    scratch = keys, moved, distinct, np.zeros(n_keys, np.int32)
    # Waiting groups fill this from the front and postponed ones from the back.
    stack = np.empty((total // 2 + len(groups) + 1, 3), np.int32)
    stack[: len(groups)] = groups
    return stack[_split(lists, lead, len(groups), small, order, shared, stack, scratch) :]


@lean
def _split(
    lists: Ragged,
    lead: Ints,
    waiting: int,
    small: int,
    order: Ints,
    shared: Ints,
    stack: Ints,
    scratch: tuple[Ints, Ints, Ints, Ints],
) -> int:
    keys, postponed = scratch[0], len(stack)
    while waiting:
        waiting -= 1
        start, stop, depth = stack[waiting, 0], stack[waiting, 1], wide(stack[waiting, 2])
        members = order[start:stop]
        if len(members) < 2:
            continue
        while _read_keys(lists, lead, members, depth, keys) and (keys[0] or depth < 0):
            depth += 1
        _sort_by_keys(members, scratch)
        first = 0
        for i in range(1, len(members) + 1):
            if i < len(members):
                shared[start + i] = max(depth, 0)
                if keys[i] == keys[first]:
                    continue
            if i - first > 1 and (keys[first] or depth < 0):
                if i - first <= small:
                    postponed -= 1
                    slot = postponed
                else:
                    slot = waiting
                    waiting += 1
                stack[slot, 0], stack[slot, 1], stack[slot, 2] = start + first, start + i, depth + 1
            first = i
    return postponed


@lean
def _read_keys(lists: Ragged, lead: Ints, members: Ints, depth: int, keys: Ints) -> bool:
    """Fetch each member's item at `depth` plus one, or 0 past its end. Are they all equal?"""
    differ = 0
    for i in range(len(members)):
        member = np.uint32(members[i])
        if depth < 0:
            keys[i] = lead[member]
        else:
            at = lists.offsets[member] + depth
            keys[i] = lists.items[np.uint64(at)] + 1 if at < lists.offsets[member + 1] else 0
        differ |= keys[i] ^ keys[0]
    return differ == 0


@lean
def _sort_by_keys(members: Ints, scratch: tuple[Ints, Ints, Ints, Ints]) -> None:
    """Sort `members` and their keys together, keeping ties in order."""
    keys, moved, distinct, counts = scratch
    if len(members) <= 16:
        for i in range(1, len(members)):
            key, member, j = keys[i], members[i], i
            while j and keys[j - 1] > key:
                keys[j], members[j] = keys[j - 1], members[j - 1]
                j -= 1
            keys[j], members[j] = key, member
        return
    n_distinct = 0
    for i in range(len(members)):
        distinct[np.uint32(n_distinct)] = keys[i]
        n_distinct += counts[np.uint32(keys[i])] == 0
        counts[np.uint32(keys[i])] += 1
        moved[i] = members[i]
    sort_small(distinct[:n_distinct])
    filled = 0
    for key in distinct[:n_distinct]:
        counts[key], filled = filled, filled + counts[key]
    for i in range(len(members)):
        members[np.uint32(counts[np.uint32(keys[i])])] = moved[i]
        counts[np.uint32(keys[i])] += 1
    filled = 0
    for key in distinct[:n_distinct]:
        keys[filled : counts[key]] = key
        filled, counts[key] = counts[key], 0
