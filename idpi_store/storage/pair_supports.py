"""Counted pairs: a row for each item's branch, as a JSON object from supports to partners.

Supports fall, as in {"9":4,"2":[7,1]}, so a reader stops where the upper bound tells it to.
A branch that fails its checksum counts as never counted.
"""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sqlalchemy import LargeBinary, cast, delete, func, insert, literal_column, select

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
from idpi_store.storage.json_sql import arrays_of, as_json, is_listed, listed
from idpi_store.storage.schema import pair_supports

PairArrays: TypeAlias = tuple[Ints, Ints, Ints]
"""The item that owns each pair, its partner, and their support."""


class Rows(NamedTuple):
    """Branches to store, and the items whose stored ones they outdate: None for all."""

    columns: dict[str, Sequence[Any]]
    outdated: list[int] | None


_columns = pair_supports.c
_ALL = arrays_of(*_columns["item", "floor", "n_pairs", "checksum"]).add_columns(
    cast(func.group_concat(_columns.partners, literal_column("''")), LargeBinary)
)
_SOME = _ALL.join_from(listed, pair_supports, _columns.item == listed.c.value)
_TOTALS = select(func.count(), func.total(_columns.n_pairs))
_INSERT = insert(pair_supports).prefix_with("OR FAIL")
_DELETE = delete(pair_supports).where(is_listed(_columns.item))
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
    wanted = (
        {} if least is None else {"elements": as_json(np.flatnonzero(least <= supports).tolist())}
    )
    *numbers, joined = db.rows(_SOME if wanted else _ALL, **wanted)[0]
    text = np.frombuffer(joined or b"", np.uint8)
    starts = np.append(0, np.flatnonzero(text == CLOSE_OBJECT) + 1)
    try:
        item, floor, size, checksum, _ = np.array([*map(json.loads, numbers), starts[1:]], np.int64)
    except (ValueError, TypeError, OverflowError):
        item, floor, size, checksum = np.zeros((4, 0), np.int64)
    sound = (checksum == _checksums(item, floor, size, text, starts)) & (item < len(supports))
    at, floors = np.flatnonzero(sound), supports + 1
    stop = np.ones(len(at), np.int64) if least is None else least[item[at]]
    floors[item[at]] = np.maximum(floor[at], stop)
    if least is not None:
        at, stop = at[floor[at] <= stop], stop[floor[at] <= stop]
    branches = np.stack([item[at], stop, starts[at], starts[at + 1]], axis=1)
    return _decode(text, branches, offsets_of(size[at])), floors, int(sound.sum())


def _checksums(item: Ints, floor: Ints, size: Ints, text: Array, starts: Ints) -> Ints:
    sums = np.empty(len(item), np.int64)
    _weigh_bytes(text, starts, sums)
    return checksums.of_rows([item, floor, size, sums]).astype(np.int64)


@lean
def _weigh_bytes(text: Array, starts: Ints, sums: Ints) -> None:
    """Sum each piece's bytes, each weighted by its place. A call of zlib apiece costs far more."""
    for piece in range(len(sums)):
        own, total = text[starts[piece] : starts[piece + 1]], np.uint32(0)
        for i in range(len(own)):
            total = np.uint32(total + np.uint32(own[i]) * np.uint32(2 * i + 1))
        sums[piece] = total


def _decode(text: Array, branches: Ints, room: Ints) -> PairArrays:
    pairs = np.empty((3, room[-1]), np.int32)

    def piece(first: int, last: int) -> Array:
        start, stop = room[first], room[last]
        length = _read_branches(text, branches[first:last], *(each[start:stop] for each in pairs))
        return pairs[:, start : start + length]

    pieces = threads.run(piece, threads.spans(2 * (branches[:, 3] - branches[:, 2])))
    if sum(each.shape[1] for each in pieces) < room[-1]:
        pairs = np.concatenate(pieces, axis=1)
    return pairs[0], pairs[1], pairs[2]


@lean
def _read_branches(
    text: Array, branches: Ints, owners: Ints, partners: Ints, supports: Ints
) -> int:
    """Each of `branches` is an item, its least support, and where its text starts and ends."""
    length = 0
    for branch in range(len(branches)):
        item, least = branches[branch, 0], branches[branch, 1]
        at, end, support = branches[branch, 2] + 1, branches[branch, 3] - 1, 0
        while at < end and length < len(owners):
            if text[np.uint64(at)] == QUOTE:
                support, at = read_number(text, at + 1)
                if support < least:
                    break
                at += 2 + (text[np.uint64(at + 2)] == OPEN_ARRAY)
            place = np.uint64(length)
            partners[place], at = read_number(text, at)
            owners[place], supports[place] = item, support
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
        data, cuts = str(text[: ends[-1]].data, "ascii"), ends.tolist()
        texts = list(map(data.__getitem__, map(slice, cuts, cuts[1:])))
        return texts, _checksums(own, floors[own], size, text, ends)

    texts, sums = zip(*threads.run(piece, threads.spans(50 + 12 * sizes)), strict=True)
    columns: dict[str, Sequence[Any]] = {
        "item": items.tolist(),
        "floor": floors[items].tolist(),
        "n_pairs": sizes.tolist(),
        "checksum": np.concatenate(sums).tolist(),
        "partners": list(chain.from_iterable(texts)),
    }
    return Rows(columns, None if chosen.all() else np.flatnonzero(chosen).tolist())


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
    if rows.outdated is None:
        db.run(_CLEAR)
    else:
        db.run(_DELETE, elements=as_json(rows.outdated))
    db.bulk(_INSERT, rows.columns)
