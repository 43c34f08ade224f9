"""The FCV enumeration tree as nested JSON, with every candidate that was counted for it.

An object maps item ids to nodes. A node is [support, place] or [support, place, {children}],
where row number `place` of the tree's itemsets, from 1, has the node's FCV. A candidate that
fell short is just its support. A tree that fails its checksum counts as never counted.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from sqlalchemy import LargeBinary, bindparam, cast, insert, literal_column, select

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Floats, Ints, offsets_of
from idpi_store.base.bits import wide
from idpi_store.base.jit import lean
from idpi_store.base.lookup import KeyTable
from idpi_store.base.ragged import grouped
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
from idpi_store.storage.schema import fcv_tree_kits, fcv_tree_nodes

_NODES_PER_ROW = 30_000
_DEEPEST = 64
"""A level of k items takes 2^k nodes, which no budget allows."""

LevelArrays: TypeAlias = tuple[Ints, Ints, Ints]
"""Each node's parent, item and support. A pair's parent is an item, any other a position."""


class TreeRows(NamedTuple):
    nodes: Sequence[str]
    checksums: Sequence[int]
    kit_representatives: Sequence[int]
    kit_items: Sequence[int]


class _Flat(NamedTuple):
    """All nodes, level after level. Node i has the children `children[i]` to `children[i + 1]`."""

    item: Ints
    support: Ints
    place: Ints
    children: Ints


_nodes, _kits = fcv_tree_nodes.c, fcv_tree_kits.c
_NODES = (
    select(cast(_nodes.nodes, LargeBinary), _nodes.checksum)
    .where(_nodes.analysis_id == bindparam("analysis"))
    .order_by(literal_column("rowid"))
)
_KITS = select(_kits.representative, _kits.item).where(_kits.analysis_id == bindparam("analysis"))
_INSERT_NODES, _INSERT_KITS = insert(fcv_tree_nodes), insert(fcv_tree_kits)


def encode_tree(
    levels: Sequence[LevelArrays],
    fcv: Sequence[Floats],
    of_itemsets: Floats,
    supports: Ints,
    representative: Ints,
) -> TreeRows:
    """Return the rows of a tree whose levels are sorted by parent, and its pairs by falling id.

    `fcv` has an array for the item ids, of which only kits have a value, and then one for each
    level within the size limit. Each node's is also that of an itemset at or below it.
    """
    values, firsts = np.unique(-np.sort(-of_itemsets), return_index=True)
    table, numbers = KeyTable(values.view(np.int64)), np.append(firsts + 1, 0).astype(np.int32)
    places = [numbers[table.find(each.view(np.int64))] for each in fcv]
    n_pairs = np.bincount(levels[0][0] if levels else [], minlength=len(supports)).astype(np.int64)
    roots = np.flatnonzero(n_pairs | places[0])[::-1]
    n_children = [n_pairs[roots]] + [
        np.bincount(below[0], minlength=len(level[0])) for level, below in pairwise(levels)
    ]
    item, support = (
        np.concatenate([first, *(level[field] for level in levels)], dtype=np.int32)
        for first, field in ((roots, 1), (supports[roots], 2))
    )
    place, counts = np.zeros((2, len(item)), np.int32)
    for whole, pieces in (place, [places[0][roots], *places[1:]]), (counts, n_children):
        np.concatenate(pieces, out=whole[: sum(map(len, pieces))])
    flat = _Flat(item, support, place, len(roots) + offsets_of(counts))
    # Each root's descendants are a run of every level.
    edges = before = np.arange(len(roots) + 1)
    for _ in levels:
        edges = flat.children[edges]
        before = before + edges - edges[0]
    cuts = np.searchsorted(before, np.arange(0, before[-1], _NODES_PER_ROW)).tolist()

    def piece(first: int, last: int) -> tuple[str, int]:
        text = np.empty((3 * LONGEST_NUMBER + 8) * (before[last] - before[first]) + 2, np.uint8)
        data = text[: _write_nodes(flat, first, last, np.empty((2, _DEEPEST), np.int64), text)].data
        return str(data, "ascii"), zlib.crc32(data)

    rows = threads.run(piece, list(pairwise(sorted({*cuts, len(roots)}))))
    members = np.flatnonzero(places[0][representative])
    members = members[np.argsort(representative[members], kind="stable")]
    return TreeRows(
        [text for text, _ in rows],
        [checksum for _, checksum in rows],
        representative[members].tolist(),
        members.tolist(),
    )


@lean
def _write_nodes(flat: _Flat, first: int, last: int, stack: Ints, text: Array) -> int:
    """Write the subtrees of some roots, depth first. `stack` has each depth's next and last."""
    text[0], at, depth = OPEN_OBJECT, 1, 0
    stack[0, 0], stack[1, 0] = first, last
    while True:
        node = np.uint64(stack[0, depth])
        if stack[0, depth] == stack[1, depth]:
            text[at - 1] = CLOSE_OBJECT
            if depth == 0:
                return at
            text[at], text[at + 1] = CLOSE_ARRAY, COMMA
            at, depth = at + 2, depth - 1
            continue
        stack[0, depth] += 1
        at = write_key(text, at, flat.item[node])
        is_array = depth == 0 or flat.place[node] > 0
        text[np.uint64(at)] = OPEN_ARRAY
        at = write_number(text, at + is_array, flat.support[node], COMMA)
        if not is_array:
            continue
        start, stop = flat.children[node], flat.children[node + np.uint64(1)]
        at = write_number(text, at, flat.place[node], COMMA if start < stop else CLOSE_ARRAY)
        text[np.uint64(at)] = OPEN_OBJECT if start < stop else COMMA
        at += 1
        if start < stop:
            depth += 1
            stack[0, depth], stack[1, depth] = start, stop


def load_levels(db: Database, analysis: int, n_items: int) -> list[LevelArrays]:
    """Return the levels of an analysis's tree, from the pairs on."""
    texts, sums = db.columns(_NODES, analysis=analysis)
    if not texts or None in texts or tuple(map(zlib.crc32, texts)) != sums:
        return []
    text = np.frombuffer(b"".join(texts), np.uint8)
    fields = np.empty((4, np.count_nonzero(text == QUOTE) // 2), np.int32)
    _read_nodes(text, np.zeros(_DEEPEST + 1, np.int32), fields[0], fields[1], fields[2], fields[3])
    depth, parent, item, support = fields
    if item.min() < 0 or item.max() >= n_items:
        return []
    by_depth = grouped(depth, int(depth.max()) + 1)
    roots, *levels = map(by_depth.at, range(by_depth.n_lists))
    found = [(parent[at], item[at], support[at]) for at in levels]
    return [(item[roots][found[0][0]], *found[0][1:]), *found[1:]] if found else []


@lean
def _read_nodes(
    text: Array, seen: Ints, depths: Ints, parents: Ints, items: Ints, supports: Ints
) -> None:
    """Read nodes in the order written. `seen[d + 1]` counts those at depth d so far."""
    at, depth = 0, -1
    for node in range(len(items)):
        while text[np.uint64(at)] != QUOTE:
            mark = text[np.uint64(at)]
            depth += wide(mark == OPEN_OBJECT) - wide(mark == CLOSE_OBJECT)
            at += 1
        depth = min(max(depth, 0), _DEEPEST - 1)
        items[node], at = read_number(text, at + 1)
        supports[node], at = read_number(text, at + 2 + (text[np.uint64(at + 2)] == OPEN_ARRAY))
        depths[node], parents[node] = depth, seen[depth] - 1
        seen[depth + 1] += 1


def load_tree_rows(db: Database, analysis: int) -> TreeRows:
    texts, sums = db.columns(_NODES, analysis=analysis)
    kits = map(list, db.columns(_KITS, analysis=analysis))
    return TreeRows([str(text, "latin-1") for text in texts], list(sums), *kits)


def insert_tree(db: Database, analysis: int, rows: TreeRows) -> None:
    db.bulk(_INSERT_NODES, {"nodes": rows.nodes, "checksum": rows.checksums}, analysis_id=analysis)
    kits = {"representative": rows.kit_representatives, "item": rows.kit_items}
    db.bulk(_INSERT_KITS, kits, analysis_id=analysis)
