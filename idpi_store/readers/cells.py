"""The one form of all input. Each distinct text is held once, and so is judged once."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, matrix_lists, offsets_of
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.ragged import item_supports, take
from idpi_store.errors import InputError


class Values:
    """Texts as UTF-8, each closed by a NUL. Most never become Python strings, which are slow."""

    def __init__(self, data: bytes) -> None:
        self.data, self.bytes = data, np.frombuffer(data, np.uint8)
        self.starts = np.append(0, np.flatnonzero(self.bytes == 0) + 1)

    @staticmethod
    def of(texts: Iterable[str]) -> "Values":
        return Values("\0".join([*texts, ""]).encode())

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, at: int) -> str:
        return self.data[self.starts[at] : self.starts[at + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.data.decode().split("\0")[:-1])

    def where(self, chosen: Flags) -> "Values":
        return (
            self
            if chosen.all()
            else Values(self.bytes[chosen.repeat(np.diff(self.starts))].tobytes())
        )

    def stripped(self) -> "Values":
        ends = self.bytes.take([self.starts[:-1], self.starts[1:] - 2])
        is_plain = (ends > ord(" ")) & (ends < 128) | (ends == 0)
        return self if is_plain.all() else Values.of(map(str.strip, self))


class Cells(NamedTuple):
    """Some cells of consecutive rows: one column, a column of lists, or whole rows."""

    values: Values
    """Stripped texts, which are empty for a missing value. Not all need occur."""
    lists: Ragged
    """Each row's positions in `values`."""
    lines: Ints
    """The number by which a person finds each row."""

    def at(self, rows: Ints, skip: Ints | None = None) -> "Cells":
        return Cells(self.values, take(self.lists, rows, skip), self.lines[rows])

    def span(self, start: int, stop: int) -> "Cells":
        return Cells(self.values, self.lists.span(start, stop), self.lines[start:stop])

    def rows(self) -> list[list[str]]:
        values, lists, _ = self.compacted()
        texts = np.array(list(values), object)[lists.items].tolist()
        return [texts[start:stop] for start, stop in pairwise(self.lists.offsets.tolist())]

    def used(self) -> Flags:
        return item_supports(self.lists, len(self.values)) > 0

    def compacted(self) -> "Cells":
        """Return the same cells without the values that do not occur."""
        if (used := self.used()).all():
            return self
        items = (np.cumsum(used, dtype=np.int32) - 1).take(self.lists.items)
        return Cells(self.values.where(used), Ragged(self.lists.offsets, items), self.lines)

    def n_flagged(self, flags: Flags) -> Ints:
        """Return how many cells of each row have a flagged value."""
        if not flags.any():
            return np.zeros(len(self.lines), np.int8)
        offsets, items = self.lists
        return np.diff(np.flatnonzero(flags[items]).searchsorted(offsets))

    def among(self, texts: set[str]) -> Ints:
        return self.n_flagged(
            np.fromiter(map(texts.__contains__, self.values if texts else ()), bool)
        )

    def filled(self) -> Flags:
        """Flag the rows with a cell that is not empty."""
        offsets, empty = self.lists.offsets, np.diff(self.values.starts) == 1
        return (
            self.n_flagged(empty) < self.lists.sizes if empty.any() else offsets[1:] > offsets[:-1]
        )


class Numbering(dict[object, int]):
    """Numbers its keys by first appearance."""

    def __missing__(self, value: object) -> int:
        self[value] = number = len(self)
        return number

    def numbers(self, values: Sequence[object]) -> Ints:
        return np.fromiter(map(self.__getitem__, values), np.int32, len(values))


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | memoryview | Mapping)


def value_text(value: object) -> str:
    """Return a Python value as a cell, which is empty for None, NaN, NaT and NA."""
    if isinstance(value, bytes | memoryview):
        value = bytes(value).decode(errors="backslashreplace")
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, Iterable):
        raise InputError(
            f"{reprlib.repr(value)} is not an item. An item is a string or a number, and a "
            "basket is a flat list of them."
        )
    missing = value is None or type(value).__name__ == "NAType" or value != value
    return "" if missing else item_name(value)


def cells_of(column: Sequence[object], source: str, sizes: Sequence[int] | None = None) -> Cells:
    """Return Python values or lists of them, one to a row unless `sizes` says how many."""
    if not set(map(type, column)) <= {str, int, type(None)}:
        if sizes is None and any(map(is_list, column)):
            return rows_of([[*cell] if is_list(cell) else [cell] for cell in column], source)  # type: ignore[misc]
        # True, 1 and Decimal("1.00") are one key in a dict but three names.
        column = list(map(value_text, column))
    numbers = (numbering := Numbering()).numbers(column)
    refuse_unstorable(values := list(map(value_text, numbering)), source)
    lists = matrix_lists(numbers[:, None]) if sizes is None else Ragged(offsets_of(sizes), numbers)
    return Cells(Values.of(values), lists, np.arange(1, lists.n_lists + 1))


def rows_of(rows: Sequence[Sequence[object]], source: str) -> Cells:
    return cells_of(list(chain.from_iterable(rows)), source, list(map(len, rows)))
