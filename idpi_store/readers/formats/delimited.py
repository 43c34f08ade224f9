"""Delimited text as a grid.

Polars parses tables. It takes neither ragged rows nor a stray quote as in `12" pizza`, so `csv`
first removes the quoting from those, and from the sample.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints
from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.formats.grid import HEAD_ROWS, Chunk, Grid, trimmed
from idpi_store.readers.formats.text import CELL_END, ROW_END, Block
from idpi_store.readers.specification import NONE, SPACE

if TYPE_CHECKING:
    import polars as pl

_SAMPLE_BYTES = 2**19


class Piece(NamedTuple):
    """Some rows, the marks between their cells and after each, and their lines."""

    data: bytes
    mark: str
    end: str
    lines: Ints
    quoted: bool = False

    def cells(self) -> list[list[str]]:
        rows = self.data.decode().split(self.end)[:-1]
        return [row.split(None if self.mark == SPACE else self.mark) for row in rows]


def sample_lines(first: Block) -> list[str]:
    """Return the first lines of a file, and as many again from further down."""
    lines = first.data[: first.data.find(b"\n", _SAMPLE_BYTES) + 1 or None].decode().split("\n")
    return lines[:-1][:HEAD_ROWS] + lines[HEAD_ROWS : -1 : len(lines) // HEAD_ROWS + 1]


class Delimited(Grid):
    def __init__(
        self, name: str, first: Block, rest: Iterator[Block], separator: str, quotes: bool | None
    ) -> None:
        self.name, self.separator = name, separator
        self._mark = CELL_END if separator == NONE else separator
        self._quotes = quotes if len(self._mark.encode()) == 1 else False
        self._blocks = chain([first], rest)
        top = first.cut(min(len(sample_lines(first)), HEAD_ROWS))[0]
        piece, unfinished = self._parse(top)
        if unfinished.data and not len(piece.lines):
            raise self._bad_quote(top.line)
        rows = piece.cells()
        self.head = list(map(trimmed, rows))
        self._widest = max(map(len, rows), default=0)
        if self._widest > size_limits.TRANSACTION_ITEMS:
            limit = size_limits.TRANSACTION_ITEMS
            raise InputError(f"{name} has a row of {self._widest:,} cells. The limit is {limit:,}.")
        self.padded = all(len(row) == self._widest for row in rows[len(rows) // 4 :] if any(row))
        self._starts = [*piece.lines.tolist(), unfinished.line]

    def pieces(self, start: int, *, for_polars: bool = False) -> Iterator[Piece]:
        """Yield the rows from `head[start]` on, without quoting unless Polars can parse it."""
        left = Block(b"", 0, 0)
        for block in self._blocks:
            if left.data:
                block = Block(left.data + block.data, left.line, left.n_lines + block.n_lines)
            elif block.line < self._starts[start]:
                block = block.cut(self._starts[start] - block.line)[1]
            piece, left = self._parse(block, for_polars)
            if piece.data:
                yield piece
        if left.data:
            raise self._bad_quote(left.line)

    def _parse(self, block: Block, for_polars: bool = False) -> tuple[Piece, Block]:
        """Return the rows that end in `block`, and the lines of one that does not."""
        data, mark = block.data, self._mark
        if len(mark.encode()) > 1:
            data, mark = data.replace(mark.encode(), CELL_END.encode()), CELL_END
        quoted = self._quotes is not False and b'"' in data
        if quoted and not (for_polars and _is_regular(data, mark)):
            return self._parse_quoted(block)
        after = block.line + block.n_lines
        return Piece(data, mark, "\n", np.arange(block.line, after), quoted), Block(b"", after, 0)

    def _parse_quoted(self, block: Block) -> tuple[Piece, Block]:
        mark = self._mark
        text = (_single_spaced(block.data) if mark == SPACE else block.data).decode()
        padding = rf" +(?=[{re.escape(mark)}\n])"
        if mark != SPACE and re.search('"' + padding, text):
            # A strict reader allows nothing after a closing quote.
            text = re.sub(f'("[^"]*")(?:{padding})?', r"\1", text)
        reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=True)
        rows, ends = [], [0]
        try:
            for row in reader:
                rows.append(CELL_END.join(row))
                ends.append(reader.line_num)
        except csv.Error as error:
            if "end of data" not in str(error):
                raise self._bad_quote(block.line + ends[-1]) from None
        for at in () if self._quotes else np.flatnonzero(np.diff(ends) > 1):
            counts = {line.count(mark) + line.count(CELL_END) for line in rows[at].split("\n")}
            if mark in rows[at] and (mark not in ",;" or len(counts) == 1):
                raise InputError(
                    f"{self.name}, line {block.line + ends[at]}: a quote runs on to line "
                    f"{block.line + ends[at + 1] - 1}, over what look like rows. Add "
                    f"{given(quotes=False)} to read quotes as text, or {given(quotes=True)} if "
                    "that is one cell."
                )
        data, lines = ROW_END.join([*rows, ""]).encode(), block.line + np.array(ends[:-1], np.int64)
        after = Block(b"", block.line + block.n_lines, 0)
        left = after if ends[-1] == block.n_lines else block.cut(ends[-1])[1]
        return Piece(data, CELL_END, ROW_END, lines), left

    def _bad_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: a quote is not closed where its cell ends, or the cell "
            f"is over the limit of {csv.field_size_limit():,} characters. Close the quote, or add "
            f"{given(quotes=False)} to read quotes as text."
        )

    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        parts = ((piece, width, columns) for piece in self.pieces(start, for_polars=True))
        # Other threads split while this one reads.
        return threads.stream(self._chunk, parts)  # type: ignore[arg-type]

    def _chunk(self, piece: Piece, width: int, columns: Sequence[int]) -> Chunk:
        import polars as pl

        from idpi_store.readers.formats.tokens import Tokens

        place, names = f"{self.name}, line", list(map(str, range(width + (width in columns))))
        if piece.mark == SPACE:
            piece = piece._replace(data=_single_spaced(piece.data))
        # On 10 million pairs the tokeniser takes half the time of Polars' splitting and numbering.
        if width <= 3 and set(columns) == set(range(width)) and not piece.quoted:
            lists, values = Tokens().split(piece.data, piece.mark, piece.end)
            marks = np.count_nonzero(np.frombuffer(piece.data, np.uint8) == ord(piece.mark))
            if marks == lists.n_lists * (width - 1) and (lists.sizes == width).all():
                places = {n: lists.items[at::width].view(np.uint32) for at, n in enumerate(names)}
                return Chunk(pl.DataFrame(places), piece.lines, place, pl.Series(values))
        schema = {str(at): pl.String() for at in range(max(width, self._widest))}
        # A first line of our own keeps Polars from taking text such as "x^" for compressed data.
        data = (piece.mark.join(schema) + piece.end).encode() + piece.data
        quote = '"' if piece.quoted else None
        with suppress(pl.exceptions.ComputeError):  # Some row is longer.
            frame = pl.read_csv(
                data, separator=piece.mark, eol_char=piece.end, quote_char=quote, schema=schema
            )
            if width not in columns and not frame[:, width:].count().to_numpy().any():
                return Chunk(frame.select(names), piece.lines, place)
        return Chunk(self._ragged(piece, width, width in columns).select(names), piece.lines, place)

    def _ragged(self, piece: Piece, width: int, open_ended: bool) -> "pl.DataFrame":
        import polars as pl

        if piece.quoted:
            piece, _ = self._parse_quoted(Block(piece.data, piece.lines[0], len(piece.lines)))
        rows = pl.Series(piece.data.decode().split(piece.end)[:-1]).str.split(piece.mark)
        extra = rows.list.slice(width).alias(str(width))
        if not open_ended and (filled := extra.list.join("").str.strip_chars() != "").any():
            cells = trimmed(rows[at := filled.arg_true()[0]])
            raise InputError(
                f"{self.name}, line {piece.lines[at]}: {len(cells)} cells where {width} are "
                f'expected, ending in "{cells[-1]:.60}". Put quotes around a value that holds '
                "the separator."
            )
        fixed = [rows.list.get(at, null_on_oob=True).alias(str(at)) for at in range(width)]
        return pl.DataFrame([*fixed, extra])


def _is_regular(data: bytes, mark: str) -> bool:
    """Tell whether all quotes wrap whole cells or are doubled, and none spans a line end."""
    octets, edges = np.frombuffer(data, np.uint8), list(f'"\n{mark}'.encode())
    quotes, ends = np.flatnonzero(octets == ord('"')), np.flatnonzero(octets == ord("\n"))
    outside = octets[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
    paired = not (quotes.searchsorted(ends) % 2).any()
    return mark != SPACE and paired and bool(np.isin(outside, edges).all())


def _single_spaced(data: bytes) -> bytes:
    data = re.sub(rb"  +", b" ", data.replace(b"\t", b" "))
    return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")
