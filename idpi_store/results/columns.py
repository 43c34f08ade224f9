"""Columns whose values are lists of item names."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from json.encoder import encode_basestring
from typing import Any, TypeAlias

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged, list_sums, offsets_of
from idpi_store.results.display import LABEL_FIELDS


def object_array(values: Sequence[object]) -> Array:
    return np.fromiter(values, object, len(values))


@dataclass(frozen=True)
class ItemLists:
    """A list of names per row, as positions in `names`."""

    lists: Ragged
    names: Array

    @classmethod
    def from_json(cls, arrays: Sequence[str]) -> "ItemLists":
        return cls.from_lists(json.loads(f"[{','.join(arrays)}]"))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[str]]) -> "ItemLists":
        names = object_array(list(chain.from_iterable(lists)))
        offsets = offsets_of(list(map(len, lists)))
        return cls(Ragged(offsets, np.arange(len(names), dtype=np.int32)), names)

    def __len__(self) -> int:
        return self.lists.n_lists

    def __getitem__(self, chosen: slice | Array) -> "ItemLists":
        lists = self.lists
        if isinstance(chosen, slice) and (rows := range(len(self))[chosen]).step == 1:
            return ItemLists(lists.span(rows.start, rows.start + len(rows)), self.names)
        starts, sizes = (
            lists.offsets[:-1][chosen],
            lists.offsets[1:][chosen] - lists.offsets[:-1][chosen],
        )
        offsets = offsets_of(sizes)
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return ItemLists(Ragged(offsets, lists.items[places]), self.names)

    def item(self, position: int) -> Any:
        return self.names[self.lists.at(position)].tolist()

    def tolist(self) -> list[list[str]]:
        names = self.names[self.lists.items].tolist()
        return [names[start:stop] for start, stop in pairwise(self.lists.offsets.tolist())]

    def used_names(self) -> tuple[list[str], Ints]:
        """Return the names that occur, and each entry's position among them."""
        used = np.zeros(len(self.names), bool)
        used[self.lists.items] = True
        return self.names[used].tolist(), (np.cumsum(used) - 1)[self.lists.items]

    def json_lines(self, escaped: Callable[[str], str] = str) -> str:
        """Return a JSON array on each line. `escaped` gets the names' JSON, one to a line."""
        (names, places), offsets = self.used_names(), self.lists.offsets
        quoted = object_array(escaped("\n".join(map(encode_basestring, names))).split("\n"))
        # A piece is a name, which its list's last leaves without a comma, or a list's end.
        places[offsets[1:][self.lists.sizes > 0] - 1] += len(quoted)
        pieces = np.concatenate([quoted + ",", quoted, object_array(["]\n["])])
        return f"[{''.join(pieces[np.insert(places, offsets[1:-1], -1)].tolist())}]"

    def to_json(self) -> list[str]:
        """Return each list as a JSON array."""
        return self.json_lines().split("\n")[: len(self)]

    def holding_any(self, names: Sequence[str]) -> Array:
        """Flag the lists that hold one or more of `names`."""
        wanted = np.fromiter(map(set(names).__contains__, self.names), bool, len(self.names))
        return list_sums(self.lists.offsets, wanted[self.lists.items]) > 0


@dataclass(frozen=True)
class Splits:
    """Two lists of names per row."""

    first: ItemLists
    second: ItemLists

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: slice | Array) -> "Splits":
        return Splits(self.first[chosen], self.second[chosen])

    def item(self, position: int) -> Any:
        return [self.first.item(position), self.second.item(position)]

    def tolist(self) -> list[list[list[str]]]:
        return list(map(list, zip(self.first.tolist(), self.second.tolist(), strict=True)))

    def to_json(self) -> list[str]:
        return list(map("[{},{}]".format, self.first.to_json(), self.second.to_json()))


Column: TypeAlias = Array | ItemLists | Splits
Columns: TypeAlias = Mapping[str, Column]


def n_rows(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def blocks_of(columns: Columns, size: int) -> Iterator[Columns]:
    """Yield the rows `size` at a time, so that converting them needs little memory."""
    for start in range(0, n_rows(columns), size):
        yield {field: column[start : start + size] for field, column in columns.items()}


def records_of(columns: Columns) -> Iterator[dict[str, Any]]:
    for values in zip(*map(values_of, columns.values()), strict=True):
        yield dict(zip(columns, values, strict=True))


def values_of(column: Column) -> list[Any]:
    """Return a column as Python values, with None for an undefined number."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.isnan(column).any():
        column = np.where(np.isnan(column), np.array(None), column)
    return column.tolist()


def value_at(column: Column, position: int) -> Any:
    """Return one of `values_of`."""
    value = column.item(position)
    return None if value != value else value


def labels_of(names: Array, labels: Mapping[str, str]) -> Array:
    return object_array([labels.get(name, name) for name in names.tolist()])


def labelled(field: str, names: Array | ItemLists, labels: Mapping[str, str]) -> dict[str, Column]:
    """Return a column of names and, if there are any labels, the parallel one."""
    if not labels:
        return {field: names}
    if isinstance(names, ItemLists):
        shown = ItemLists(names.lists, labels_of(names.names, labels))
        return {field: names, LABEL_FIELDS[field]: shown}
    return {field: names, LABEL_FIELDS[field]: labels_of(names, labels)}


def columns_of(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, Column]:
    """Turn rows into columns. A name that is repeated gets its column's number."""
    columns: dict[str, Column] = {}
    for place, name in enumerate(names):
        field = name
        while field in columns or (field != name and field in names):
            field += f"_{place + 1}"
        columns[field] = object_array([row[place] for row in rows])
    return columns
