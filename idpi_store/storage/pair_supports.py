"""Counted pairs: a row for each item's branch, as a JSON object from supports to partners.

Supports fall, as in {"9":4,"2":[7,1]}, so a reader stops where the upper bound tells it to.
A branch that fails its checksum counts as never counted.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from sqlalchemy import LargeBinary, cast, delete, func, insert, select

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Flags, Ints, Ragged, offsets_of
from idpi_store.base.bits import wide
from idpi_store.base.jit import lean
from idpi_store.base.ragged import grouped, list_at, sort_small
from idpi_store.storage import checksums
from idpi_store.storage.database import Database
from idpi_store.storage.json_codec import (
    CLOSE_ARRAY,
    CLOSE_OBJECT,
    COMMA,
    LONGEST_NUMBER,
    OPEN_ARRAY,
    OPEN_OBJECT,
    QUOTE,
    read_number,
    write_key,
    write_number,
)
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import pair_supports

PairArrays: TypeAlias = tuple[Ints, Ints, Ints]
"""The item that owns each pair, its partner, and their support."""
Rows: TypeAlias = dict[str, Sequence[Any]]

_columns = pair_supports.c
_ALL = select(
    _columns.item,
    _columns.floor,
    _columns.n_pairs,
    _columns.checksum,
    cast(_columns.partners, LargeBinary),
)
_SOME = _ALL.where(is_listed(_columns.item))
_TOTALS = select(func.count(), func.total(_columns.n_pairs))
_REPLACE = insert(pair_supports).prefix_with("OR REPLACE")
_CLEAR = delete(pair_supports)


def count_stored(db: Database) -> tuple[int, int]:
    """Return the number of stored branches, and of pairs in them."""
    n_branches, n_pairs = db.rows(_TOTALS)[0]
    return n_branches, int(n_pairs)


def load_branches(db: Database, supports: Ints, least: Ints | None) -> tuple[PairArrays, Ints, int]:
    """Return stored pairs, each item's floor for them, and the number of sound branches.

    With `least`, read only what a search needs: the pairs that reach their item's least
    support, from the branches that are complete down to it.
    """
    if least is None:
        *numbers, texts = db.columns(_ALL)
    else:
        wanted = np.flatnonzero(least <= supports).tolist()
        *numbers, texts = db.columns(_SOME, elements=as_json(wanted))
    floors = supports + 1
    try:
        item, floor, size, checksum = np.array(numbers, np.int64)
        sound = (checksum == _checksums(item, floor, size, texts)) & (item < len(supports))
    except (ValueError, TypeError, OverflowError):
        item = floor = size = np.zeros(0, np.int64)
        sound = np.zeros(0, bool)
    at = np.flatnonzero(sound)
    stop = np.ones(len(at), np.int64) if least is None else least[item[at]]
    floors[item[at]] = np.maximum(floor[at], stop)
    if least is not None:
        at, stop = at[floor[at] <= stop], stop[floor[at] <= stop]
    pairs = _decode([texts[i] for i in at.tolist()], item[at], size[at], stop)
    return pairs, floors, int(sound.sum())


def _checksums(item: Ints, floor: Ints, size: Ints, texts: Sequence[Any]) -> Ints:
    sums = np.fromiter(map(zlib.crc32, texts), np.int64, len(texts))
    return checksums.of_rows([item, floor, size, sums]).astype(np.int64)


def _decode(texts: list[bytes], items: Ints, sizes: Ints, least: Ints) -> PairArrays:
    starts, room = offsets_of(list(map(len, texts))), offsets_of(sizes)
    text, pairs = np.frombuffer(b"".join(texts), np.uint8), np.empty((3, room[-1]), np.int32)

    def piece(first: int, last: int) -> Array:
        out = pairs[:, room[first] : room[last]]
        span = starts[first : last + 1], items[first:last], least[first:last]
        return out[:, : _read_branches(text, *span, out[0], out[1], out[2])]

    pieces = threads.run(piece, threads.spans(2 * np.diff(starts)))
    if sum(each.shape[1] for each in pieces) < room[-1]:
        pairs = np.concatenate(pieces, axis=1)
    return pairs[0], pairs[1], pairs[2]


@lean
def _read_branches(
    text: Array,
    starts: Ints,
    items: Ints,
    least: Ints,
    owners: Ints,
    partners: Ints,
    supports: Ints,
) -> int:
    length = 0
    for branch in range(len(items)):
        at, end, support = starts[branch] + 1, starts[branch + 1] - 1, 0
        while at < end and length < len(owners):
            if text[np.uint64(at)] == QUOTE:
                support, at = read_number(text, at + 1)
                if support < least[branch]:
                    break
                at += 2 + (text[np.uint64(at + 2)] == OPEN_ARRAY)
            place = np.uint64(length)
            partners[place], at = read_number(text, at)
            owners[place], supports[place] = items[branch], support
            length += 1
            at += 1 + (text[np.uint64(at)] == CLOSE_ARRAY)
    return length


def encode_branches(pairs: PairArrays, floors: Ints, chosen: Flags, item_supports: Ints) -> Rows:
    """Return the rows for the branches of the `chosen` items, bar those that say nothing."""
    owners, partners, supports = pairs
    places = grouped(owners, len(floors))
    items = np.flatnonzero(chosen & ((floors <= item_supports) | (places.sizes > 0)))
    sizes = places.sizes[items]

    def piece(first: int, last: int) -> tuple[list[str], Ints]:
        own, size = items[first:last], sizes[first:last]
        text = np.empty((2 * LONGEST_NUMBER + 4) * size.sum() + 3 * len(own), np.uint8)
        ends, scratch = (
            np.zeros(len(own) + 1, np.int64),
            np.empty((3, size.max(initial=0) + 1), np.int64),
        )
        _write_branches(places, partners, supports, own, scratch, text, ends)
        data, cuts = text[: ends[-1]].data, list(pairwise(ends.tolist()))
        checksum = _checksums(own, floors[own], size, [data[a:b] for a, b in cuts])
        return [str(data[a:b], "ascii") for a, b in cuts], checksum

    texts, sums = zip(*threads.run(piece, threads.spans(50 + 12 * sizes)), strict=True)
    return {
        "item": items.tolist(),
        "floor": floors[items].tolist(),
        "n_pairs": sizes.tolist(),
        "checksum": np.concatenate(sums).tolist(),
        "partners": [text for piece_texts in texts for text in piece_texts],
    }


@lean
def _write_branches(
    places: Ragged,
    partners: Ints,
    supports: Ints,
    items: Ints,
    scratch: Ints,
    text: Array,
    ends: Ints,
) -> None:
    at = 0
    for branch in range(len(items)):
        own = list_at(places, items[branch])
        keys = scratch[0][: len(own)]
        _sort_branch(own, partners, supports, scratch[1], scratch[2], keys)
        text[at], previous = OPEN_OBJECT, -1
        at += 1
        for i in range(len(keys) - 1, -1, -1):
            support = keys[i] >> 32
            is_last = i == 0 or keys[i - 1] >> 32 != support
            if support != previous:
                at = write_key(text, at, support)
                text[np.uint64(at)] = OPEN_ARRAY
                at += not is_last
            closes = is_last and support == previous
            at = write_number(text, at, keys[i] & 0xFFFFFFFF, CLOSE_ARRAY if closes else COMMA)
            text[np.uint64(at)] = COMMA
            at, previous = at + closes, support
        at += len(keys) == 0
        text[at - 1], ends[branch + 1] = CLOSE_OBJECT, at


@lean
def _sort_branch(
    places: Ints, partners: Ints, supports: Ints, unsorted: Ints, counts: Ints, keys: Ints
) -> None:
    """Fill `keys` with support and partner, by rising support.

    Most supports lie close to the lowest and are placed by counting. The rest share a bucket.
    """
    lowest, last = 1 << 31, len(keys) - 1
    for i in range(len(keys)):
        place = np.uint32(places[i])
        unsorted[i], counts[i] = wide(supports[place]) << 32 | partners[place], 0
        lowest = min(lowest, wide(supports[place]))
    for i in range(len(keys)):
        counts[np.uint64(min((unsorted[i] >> 32) - lowest, last))] += 1
    filled = start = 0
    for i in range(len(keys)):
        start = filled
        counts[i], filled = filled, filled + counts[i]
    for i in range(len(keys)):
        bucket = np.uint64(min((unsorted[i] >> 32) - lowest, last))
        keys[np.uint64(counts[bucket])] = unsorted[i]
        counts[bucket] += 1
    sort_small(keys[start:])


def save_branches(db: Database, rows: Rows) -> None:
    """Save branches, in place of those of the same items."""
    db.bulk(_REPLACE, rows)


def clear_branches(db: Database) -> None:
    db.run(_CLEAR)
