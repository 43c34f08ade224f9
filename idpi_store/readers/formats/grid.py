"""What every source of rows and cells offers to the inference and to the layouts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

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

    def where(self, row: int) -> str:
        return f"{self.place} {self.lines[row]}"

    def column(self, position: int) -> "pl.Series":
        return self.frame.get_column(str(position))

    def only(self, keep: Flags) -> "Chunk":
        return self if keep.all() else Chunk(self.frame.filter(keep), self.lines[keep], self.place)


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
    later_widths: Sequence[int] = ()
    """The lengths of some rows further down, since sorted data can begin as a rectangle."""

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
