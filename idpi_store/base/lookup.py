"""Finding keys in arrays, by hash or in sorted order, and finding equal lists."""

from bisect import bisect_left

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, interpreted_as, lean
from idpi_store.base.ragged import list_at

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def pair_keys(first: Ints, second: Ints) -> Ints:
    """Pack two arrays of 32-bit integers into one of keys."""
    return (first.astype(np.int64) << 32) | second


class KeyTable:
    """Finds where distinct 64-bit keys stand in their array."""

    def __init__(self, keys: Ints) -> None:
        self._keys = keys
        self._slots = _empty_slots(len(keys))
        _insert_keys(keys, self._slots)

    def find(self, wanted: Ints) -> Ints:
        """Return the position of each wanted key, or -1."""
        found = np.empty(len(wanted), np.int32)
        threads.run(
            lambda a, b: _find_keys(self._keys, self._slots, wanted[a:b], found[a:b]),
            threads.even_spans(len(wanted), 15),
        )
        return found


def _empty_slots(n_keys: int) -> Ints:
    return np.full(1 << (2 * n_keys).bit_length(), -1, np.int32)


@lean
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(29))) * _GOLDEN
    return key ^ (key >> np.uint64(32))


@lean
def _slot_of(key: int, keys: Ints, slots: Ints) -> int:
    """Return the slot that holds `key`, or the empty one where it belongs."""
    slot = wide(_mix(np.uint64(key)) >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@lean
def _insert_keys(keys: Ints, slots: Ints) -> None:
    for position in range(len(keys)):
        slots[_slot_of(keys[position], keys, slots)] = position


@lean
def _find_keys(keys: Ints, slots: Ints, wanted: Ints, found: Ints) -> None:
    for i in range(len(wanted)):
        found[i] = slots[_slot_of(wanted[i], keys, slots)]


def distinct_lists(lists: Ragged) -> tuple[Ints, Ints]:
    """Return where each distinct list first stands, and for every list which of those it equals."""
    firsts, which = np.empty(lists.n_lists, np.int32), np.empty(lists.n_lists, np.int32)
    return firsts[: _find_distinct(lists, _empty_slots(lists.n_lists), firsts, which)], which


@lean
def _find_distinct(lists: Ragged, slots: Ints, firsts: Ints, which: Ints) -> int:
    n_distinct = 0
    for position in range(len(which)):
        values = list_at(lists, position)
        digest = _GOLDEN
        for item in values:
            digest = _mix(digest + np.uint64(item))
        slot = wide(digest >> np.uint64(1)) & (len(slots) - 1)
        while slots[slot] >= 0 and not _is_list(values, lists, firsts[slots[slot]]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[n_distinct] = n_distinct, position
            n_distinct += 1
        which[position] = slots[slot]
    return n_distinct


@lean
def _is_list(values: Ints, lists: Ragged, position: int) -> bool:
    other = list_at(lists, position)
    same = len(values) == len(other)
    for i in range(len(values) if same else 0):
        same &= values[i] == other[i]
    return same


@interpreted_as(lambda values, start, wanted: bisect_left(values, wanted, start))
@inlined
def seek(values: Ints, start: int, wanted: int) -> int:
    """Return the first position from `start` whose value is at least `wanted`, by galloping."""
    step = 1
    while start + step <= len(values) and values[np.uint64(start + step - 1)] < wanted:
        start += step
        step *= 4
    return bisect(values, start, min(step - 1, len(values) - start), wanted)


@inlined
def bisect(values: Ints, start: int, length: int, wanted: int) -> int:
    """Like `seek`, among `length` values, by halving."""
    while length:
        half = length >> 1
        below = values[np.uint64(start + half)] < wanted
        start += (length - half) * below
        length = half
    return start
