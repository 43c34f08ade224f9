"""Some of the transactions, or categories in place of items, seen as a store of their own."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from idpi_store.arguments import Condition, Selection
from idpi_store.base.arrays import Ints, Ragged, join_lists
from idpi_store.base.memory import Memory, Size
from idpi_store.base.names import column_key
from idpi_store.base.ragged import item_supports, recode, take
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.conditions import meeting
from idpi_store.datasets.keys import keys_of, size_key
from idpi_store.datasets.levels import Level, level_of
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.results.display import counted, printable
from idpi_store.storage.history import load_rows

_COST_OF_A_ROW = 4
"""Reading a row by its id, where reading it among all the others costs 1."""


@dataclass
class Content:
    """What a subset holds. It outlives the unit of work, with all that was built from it."""

    positions: Ints
    """Where its transactions stand among all."""
    transactions: Ragged
    level: Level
    description: str
    cache: Cache = field(default_factory=lambda: Cache(Memory(sys.maxsize)))
    """It was held to the limit of memory before it was read."""


class Subset(Snapshot):
    """Has no saved work. Its items keep their ids, so that subsets of one level can be compared."""

    def __init__(self, whole: Snapshot, content: Content) -> None:
        lists, self.content, self.positions = content.transactions, content, content.positions
        state = whole.state._replace(n_transactions=lists.n_lists, n_entries=len(lists.items))
        super().__init__(whole.db, content.cache, whole.progress, state)
        self._whole, self.version = whole, whole.version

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

    @cached_property
    def supports(self) -> Ints:
        count = partial(item_supports, self.content.transactions, self.n_item_ids)
        return self.kept("supports", None, count)

    @property
    def n_item_ids(self) -> int:
        return self.content.level.n_ids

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
        return np.bincount(self.content.transactions.sizes, minlength=1)

    def transactions(self) -> Ragged:
        return self.content.transactions

    def pieces(self) -> Iterator[Ragged]:
        yield self.content.transactions

    def where(self, chosen: Ints, description: str) -> "Subset":
        """Return the subset of the transactions at these positions of this one."""
        lists, level = take(self.content.transactions, chosen), self.content.level
        return Subset(self.whole, Content(self.positions[chosen], lists, level, description))

    def joined(self, other: "Subset") -> "Subset":
        positions = np.concatenate([self.positions, other.positions])
        lists = join_lists([self.content.transactions, other.content.transactions])
        sides = self.content.description, other.content.description
        description = " or ".join(sides) if all(sides) else ""
        content = Content(positions, lists, self.content.level, description, self.cache.emptied())
        return Subset(self.whole, content)

    @property
    def summary(self) -> str:
        description, level = self.content.description, self.content.level.name
        chosen = f"{self.n:,} of {counted(self.whole.n, 'transaction')}, where {description}"
        parts = [chosen] * bool(description) + [f"by {printable(level or '')}"] * bool(level)
        return f"Selected: {'; '.join(parts)}."


def select(whole: Snapshot, selection: Selection) -> Subset:
    level = level_of(whole, selection.level)
    by_size = any(column_key(each.key) == "size" for each in selection.where)
    left_out = level.catalog.matching_any(selection.without if by_size else ())

    def build() -> Content:
        content = _selected(whole, selection.where, level, left_out).content
        content.cache.cluster = whole.cache.cluster
        return content

    wanted = selection.where, level.name, left_out.tobytes()
    return Subset(whole, whole.kept("selection", wanted, build))


def select_sides(
    whole: Snapshot, where: Selection, against: Selection
) -> tuple[Subset, Subset, int]:
    """Return two selections, the second less the first, and how many transactions both hold."""
    one, other = select(whole, where), select(whole, against)
    outside = np.flatnonzero(~np.isin(other.positions, one.positions, kind="table"))
    return one, other.where(outside, other.content.description), other.n - len(outside)


def _selected(whole: Snapshot, where: Sequence[Condition], level: Level, left_out: Ints) -> Subset:
    keys, by_key = keys_of(whole), dict[str, list[Condition]]()
    for condition in where:
        name = keys.resolve(condition.key)
        by_key.setdefault(name, []).append(condition._replace(key=name))
    description = " and ".join(map(_described, by_key.values()))
    by_size, chosen = by_key.pop("size", None), np.ones(whole.n, bool)
    for name, conditions in by_key.items():
        chosen &= meeting(keys.key(name), conditions, whole.db.name)
    if by_size and level.name is None and len(left_out) == 0:
        # These sizes are stored, so no row need be read to learn them.
        chosen &= meeting(size_key(keys.blocks[1].n_items()), by_size, whole.db.name)
        by_size = None
    positions = np.flatnonzero(chosen)
    lists = level.recoded(_read(whole, positions))
    subset = Subset(whole, Content(positions, lists, level, description))
    if by_size:
        within = f"{whole.db.name}{' under the other conditions' * bool(by_key)}"
        fitting = meeting(size_key(remaining(subset, left_out).sizes), by_size, within)
        return subset.where(np.flatnonzero(fitting), description)
    return subset


def _described(conditions: list[Condition]) -> str:
    wanted = [each for each in conditions if not each.is_negated]
    any_of = wanted[:1] and [wanted[0]._replace(value=" or ".join(each.value for each in wanted))]
    return " and ".join(map(str, any_of + [each for each in conditions if each.is_negated]))


def _read(whole: Snapshot, positions: Ints) -> Ragged:
    """Read just these transactions, until such readings have cost as much as reading all."""
    (rows, columns), memory = keys_of(whole).blocks, whole.cache.memory
    spent = whole.kept("rows read", None, lambda: [0])
    spent[0] += _COST_OF_A_ROW * len(positions)
    if spent[0] < whole.n or not memory.holds(whole.size):
        chosen = columns.where(positions)
        memory.require(Size(len(positions), int(chosen.n_items().sum()), whole.n_item_ids))
        return load_rows(whole.db, rows[positions], chosen, whole.progress)
    history = whole.kept("history", None, whole.transactions)
    return history if len(positions) == whole.n else take(history, positions)


def remaining(snapshot: Snapshot, left_out: Ints) -> Ragged:
    """Return the transactions without the items that are `left_out`."""
    if len(left_out) == 0:
        return snapshot.transactions()
    kept = np.arange(snapshot.n_item_ids)
    kept[left_out] = -1
    return recode(snapshot.transactions(), kept)
