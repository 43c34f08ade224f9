"""What every source of rows and cells offers to the inference and to the layouts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints

if TYPE_CHECKING:
    import polars as pl

HEAD_ROWS = 300


class Chunk(NamedTuple):
    """Consecutive rows. A column is named after its position: "0", "1" and so on."""

    frame: "pl.DataFrame"
    lines: Ints
    """The number by which a person finds each row."""
    place: str
    """What goes before such a number in a message."""
    values: "pl.Series | None" = None
    """If set, the frame holds positions among these in place of the cells themselves."""

    def where(self, row: int) -> str:
        return f"{self.place} {self.lines[row]}"

    def column(self, position: int) -> "pl.Series":
        cells = self.frame.get_column(str(position))
        return cells if self.values is None else self.values.gather(cells)

    def at(self, rows: Ints) -> "Chunk":
        return self._replace(frame=self.frame[rows], lines=self.lines[rows])

    def only(self, keep: Flags) -> "Chunk":
        return self if keep.all() else self.at(keep.nonzero()[0])

    def runs(self, positions: Iterable[int]) -> Ints:
        """Return the first of each run of rows that agree in some columns."""
        first = np.zeros(len(self.lines), bool)
        for at in positions:
            lengths = self.frame.get_column(str(at)).rle().struct["len"].to_numpy()
            first[lengths.cumsum() - lengths] = True
        return np.flatnonzero(first)


class Grid(ABC):
    """Rows of cells, which can be read once."""

    name: str
    head: list[list[str]]
    """The sample: the first rows as stripped text, without the empty cells at their ends."""
    headed = False
    """True if the first row is known to be the column names."""
    separator: str | None = None
    """What separates the cells, in a text file."""
    padded = True
    """Whether the rows below any titles are filled up to one length."""

    @abstractmethod
    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        """Yield at least `columns` from `head[start]` on.

        Cells beyond `width` are refused, unless `width` itself is among the `columns`.
        That column then holds them as a list.
        """


def trimmed(cells: Iterable[str]) -> list[str]:
    """Return a row as `Grid.head` holds it."""
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row
