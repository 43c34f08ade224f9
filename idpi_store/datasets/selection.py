"""Some of the transactions, or categories in place of items, seen as a store of their own."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from idpi_store.arguments import Condition, Selection
from idpi_store.base.arrays import Ints, Ragged, join_lists, list_sums, offsets_of
from idpi_store.base.jit import lean
from idpi_store.base.memory import Size
from idpi_store.base.names import column_key
from idpi_store.base.ragged import grouped, list_at, take
from idpi_store.base.spool import PIECE, spans
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.conditions import meeting
from idpi_store.datasets.keys import keys_of, require_room_for_keys, size_key
from idpi_store.datasets.levels import Level, level_of
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.results.display import counted, printable
from idpi_store.storage.history import load_rows

_COST_OF_A_ROW = 4
"""Reading a row by its id, where reading it among all the others costs 1."""


class Content(NamedTuple):
    """What a subset holds. It outlives the unit of work, with all that was built from it."""

    positions: Ints
    """Where its transactions stand among all, in order."""
    sizes: Ints
    supports: Ints
    transactions: Ragged | None
    """None if they are read again when needed."""
    footprint: Size
    level: Level
    description: str
    cache: Cache


class Subset(Snapshot):
    """Has no saved work. Its items keep their ids, so that subsets of one level can be compared."""

    def __init__(self, whole: Snapshot, content: Content) -> None:
        self.content, n_entries = content, int(content.supports.sum())
        state = whole.state._replace(n_transactions=len(content.sizes), n_entries=n_entries)
        super().__init__(whole.db, content.cache, whole.progress, state)
        self._whole, self.version = whole, whole.version
        self.positions, self.supports = content.positions, content.supports
        self.footprint = content.footprint

    @property
    def whole(self) -> Snapshot:
        return self._whole

    @property
    def known(self) -> Catalog:
        return self.content.level.catalog

    @cached_property
    def catalog(self) -> Catalog:
        only = partial(self.known.only, self.supports > 0, self.content.description)
        return self.kept("catalog", None, only)

    @cached_property
    def labels(self) -> dict[str, str]:
        return dict(self.known.labels)

    @property
    def n_item_ids(self) -> int:
        return len(self.supports)

    @property
    def n_items(self) -> int:
        return int(np.count_nonzero(self.supports))

    @property
    def rows(self) -> Ints:
        return keys_of(self).blocks[0][self.positions]

    @property
    def is_dated(self) -> bool:
        return self.whole.is_dated and bool(keys_of(self).blocks[1].dates[:, self.positions].any())

    def size_counts(self) -> Ints:
        return np.bincount(self.content.sizes, minlength=1)

    def transactions(self) -> Ragged:
        self.cache.memory.require(self.size)
        return join_lists(list(self.pieces()))

    def pieces(self) -> Iterator[Ragged]:
        if self.content.transactions is not None:
            return iter([self.content.transactions])
        return _pieces(self.whole, self.positions, self.content.level)

    def joined(self, other: "Subset") -> "Subset":
        """Return the transactions of two subsets that share none. They must fit in memory."""
        first, second = self.content, other.content
        size = Size(self.n + other.n, self.size.n_entries + other.size.n_entries, self.n_item_ids)
        self.cache.memory.require(size)
        sides = first.description, second.description
        positions = np.sort(np.concatenate([first.positions, second.positions]), kind="stable")
        return _subset(self.whole, positions, first.level, " or ".join(sides) * all(sides))

    @property
    def summary(self) -> str:
        description, level = self.content.description, self.content.level.name
        chosen = f"{self.n:,} of {counted(self.whole.n, 'transaction')}, where {description}"
        parts = [chosen] * bool(description) + [f"by {printable(level or '')}"] * bool(level)
        return f"Selected: {'; '.join(parts)}."


def select(whole: Snapshot, selection: Selection) -> Subset:
    level = level_of(whole, selection.level)
    left_out = _left_out(selection, level)

    def build() -> Content:
        positions, description = _selected(whole, selection.where, level, left_out)
        return _subset(whole, positions, level, description).content

    wanted = selection.where, level.name, left_out.tobytes()
    return Subset(whole, whole.kept("selection", wanted, build))


def select_sides(
    whole: Snapshot, where: Selection, against: Selection
) -> tuple[Subset, Subset, int]:
    """Return two selections, the second less the first, and how many transactions both hold."""
    one, level = select(whole, where), level_of(whole, against.level)
    positions, description = _selected(whole, against.where, level, _left_out(against, level))
    outside = positions[~np.isin(positions, one.positions, kind="table")]
    if description and len(outside) < len(positions):
        first = one.content.description
        description += f" but not ({first})" if " and " in first else f" but not {first}"
    return one, _subset(whole, outside, level, description), len(positions) - len(outside)


def divided(snapshot: Snapshot, which: Ints, n_parts: int) -> list[Content]:
    """Return the parts to `which` the transactions belong, with their supports from one pass."""
    parent = snapshot.content if isinstance(snapshot, Subset) else None
    level = parent.level if parent else level_of(snapshot, None)
    sizes, supports = _tally(snapshot.pieces(), which, n_parts, level.n_ids)
    members, memory = grouped(which, n_parts), snapshot.cache.memory

    def part(at: Ints, own: Ints) -> Content:
        positions = parent.positions[at] if parent else at
        lists = take(parent.transactions, at) if parent and parent.transactions else None
        return Content(
            positions, sizes[at], own, lists, snapshot.footprint, level, "", Cache(memory)
        )

    return list(map(part, map(members.at, range(n_parts)), supports))


def sizes_without(pieces: Iterable[Ragged], left_out: Ints) -> Ints:
    """Return how many items each transaction has besides those `left_out`."""
    return np.concatenate([list_sums(at, ~np.isin(items, left_out)) for at, items in pieces])


def _left_out(selection: Selection, level: Level) -> Ints:
    """Return the items whose leaving out changes what is selected."""
    by_size = any(column_key(each.key) == "size" for each in selection.where)
    return level.catalog.matching_any(selection.without if by_size else ())


def _selected(
    whole: Snapshot, where: Iterable[Condition], level: Level, left_out: Ints
) -> tuple[Ints, str]:
    """Return the positions of the transactions that meet the conditions, and those in words."""
    require_room_for_keys(whole)
    keys, by_key = keys_of(whole), dict[str, list[Condition]]()
    for condition in where:
        name = keys.resolve(condition.key)
        by_key.setdefault(name, []).append(condition._replace(key=name))
    description = " and ".join(map(_described, by_key.values()))
    # Other sizes than the stored ones are known only once the rows have been read.
    by_size = by_key.pop("size", None) if level.name or len(left_out) else None
    chosen = np.ones(whole.n, bool)
    for name, conditions in by_key.items():
        chosen &= meeting(keys.key(name), conditions, whole.db.name)
    positions = np.flatnonzero(chosen)
    if by_size:
        sizes = sizes_without(_pieces(whole, positions, level), left_out)
        within = f"{whole.db.name}{' under the other conditions' * bool(by_key)}"
        positions = positions[meeting(size_key(sizes), by_size, within)]
    return positions, description


def _described(conditions: list[Condition]) -> str:
    wanted = [each for each in conditions if not each.is_negated]
    any_of = wanted[:1] and [wanted[0]._replace(value=" or ".join(each.value for each in wanted))]
    return " and ".join(map(str, any_of + [each for each in conditions if each.is_negated]))


def _subset(whole: Snapshot, positions: Ints, level: Level, description: str) -> Subset:
    stored = Size(len(positions), int(keys_of(whole).sizes(positions).sum()), level.n_ids)
    lists = _read(whole, positions, level) if whole.cache.memory.holds(stored) else None
    pieces = [lists] if lists else _pieces(whole, positions, level)
    sizes, (supports,) = _tally(pieces, np.zeros(len(positions), np.int32), 1, level.n_ids)
    size, cache = stored._replace(n_entries=int(supports.sum())), whole.cache.emptied()
    return Subset(
        whole, Content(positions, sizes, supports, lists, size, level, description, cache)
    )


def _read(whole: Snapshot, positions: Ints, level: Level) -> Ragged:
    """Read just these transactions, until such readings have cost as much as reading all."""
    spent = whole.kept("rows read", None, lambda: [0])
    spent[0] += _COST_OF_A_ROW * len(positions)
    if spent[0] < whole.n or not whole.cache.memory.holds(whole.size):
        rows, columns = keys_of(whole).blocks
        lists = load_rows(whole.db, rows[positions], columns.where(positions), whole.progress)
    else:
        history = whole.kept("history", None, whole.transactions)
        lists = history if len(positions) == whole.n else take(history, positions)
    return level.recoded(lists)


def _pieces(whole: Snapshot, positions: Ints, level: Level) -> Iterator[Ragged]:
    """Like `_read`, in one or more pieces."""
    for start, stop in spans(offsets_of(keys_of(whole).sizes(positions)), PIECE) or [(0, 0)]:
        yield _read(whole, positions[start:stop], level)


def _tally(pieces: Iterable[Ragged], which: Ints, n_parts: int, n_items: int) -> tuple[Ints, Ints]:
    """Return each transaction's size, and a line of item supports for each part."""
    sizes, supports = [], np.zeros((n_parts, n_items), np.int64)
    for piece in pieces:
        _add_supports(piece, which[: piece.n_lists], supports)
        sizes.append(piece.sizes.astype(np.int32))
        which = which[piece.n_lists :]
    return np.concatenate(sizes), supports


@lean
def _add_supports(lists: Ragged, which: Ints, supports: Ints) -> None:
    for position in range(len(which)):
        line, items = supports[which[position]], list_at(lists, position)
        for i in range(len(items)):
            line[np.uint32(items[i])] += 1
