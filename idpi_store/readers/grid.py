"""What every container of rows and cells offers to the layouts."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from idpi_store.base.arrays import Ints
from idpi_store.base.names import folded

if TYPE_CHECKING:
    import polars as pl

HEAD_ROWS = 300
"""How many rows the layout is judged by."""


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

    def only(self, keep: "pl.Series") -> "Chunk":
        """Return the rows marked in `keep`."""
        if keep.all():
            return self
        return Chunk(self.frame.filter(keep), self.lines[keep.to_numpy()], self.place)


class Grid(Protocol):
    """Rows of cells, which can be read once."""

    name: str
    head: list[list[str]]
    """The first rows as stripped text, without the empty cells at their ends."""
    headed: bool
    """True if the first row is known to be the column names."""

    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        """Yield at least `columns` from `head[start]` on. Cells beyond `width` are refused."""


def trimmed(cells: Sequence[str]) -> list[str]:
    """Return a row as `Grid.head` holds it."""
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def column_key(name: str) -> str:
    """Return what is the same in `order_id`, `ORDER_ID ` and `Order Id`."""
    return re.sub(r"[\W_]+", "", folded(name)) or name.strip()


def find_row(rows: Sequence[Sequence[str]], names: Sequence[str]) -> int | None:
    """Return the position of the first row that holds all of `names` as column names."""
    keys = set(map(column_key, names))
    return next((at for at, row in enumerate(rows[:50]) if keys <= set(map(column_key, row))), None)
