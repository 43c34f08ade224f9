"""Delimited text as a grid: Polars reads regular blocks, and `csv` the awkward ones."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from idpi_store.errors import InputError
from idpi_store.readers.grid import HEAD_ROWS, Chunk, trimmed
from idpi_store.readers.separators import (
    SPACE,
    USUAL,
    Hints,
    choose_separator,
    parse_separator,
    sample_rows,
)
from idpi_store.readers.shapes import is_spmf
from idpi_store.readers.text import Block

if TYPE_CHECKING:
    import polars as pl

_SAMPLE_LINE_BYTES = 1000
_DECLARATION = re.compile(rb'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


def _lines_from(data: bytes, start: int, count: int) -> str:
    """Return up to `count` whole lines, and fewer if they are long."""
    end = data.find(b"\n", start + count * _SAMPLE_LINE_BYTES) + 1 or len(data)
    return b"\n".join(data[start:end].split(b"\n", count)[:count]).decode()


def _telling(data: bytes, sample: str) -> str:
    """Return lines that show a separator, since a file may open with baskets of one item."""
    for marks in (USUAL, SPACE):
        if any(mark in sample for mark in marks) or is_spmf(sample):
            break
        if found := [at for mark in marks if (at := data.find(mark.encode())) >= 0]:
            further = _lines_from(data, data.rfind(b"\n", 0, min(found)) + 1, HEAD_ROWS)
            return f"{sample}\n{further}" if SPACE in sample else further
    return sample


class Delimited:
    """The rows of a text file. See `Grid`."""

    headed = False

    def __init__(self, name: str, suffix: str, blocks: Iterator[Block], hints: Hints) -> None:
        self.name = name
        self.suffix = suffix
        first = next(blocks, Block(b"", 1, 0))
        given = hints.given
        if declared := _DECLARATION.match(first.data):
            given, first = given or declared[1].decode(), first.after(1)
        self._blocks = chain([first], blocks)
        self._first = first.data
        self.sample = _lines_from(first.data, 0, HEAD_ROWS)
        if given:
            self.separator = parse_separator(given)
        else:
            telling = self.sample if suffix == ".dat" else _telling(first.data, self.sample)
            self.separator = choose_separator(name, suffix, telling, hints)
        rows = sample_rows(self.sample, self.separator)
        self.head = [trimmed(row) for _, row in rows]
        self.widest = max((len(row) for _, row in rows), default=0)
        """The most cells in a row of the head, counting empty ones."""
        self.padded = all(len(row) in (0, self.widest) for _, row in rows[len(rows) // 4 :])
        """Whether the rows below any titles are filled up to one length."""
        self._starts = [first.line + before for before, _ in rows]
        self._starts.append(first.line + self.sample.removesuffix("\n").count("\n") + 1)
        self._unfinished = Block(b"", 0, 0)

    def longer_head(self) -> list[list[str]]:
        """Return far more rows than `head`, for a decision that sorted data could mislead."""
        sample = _lines_from(self._first, 0, 200 * HEAD_ROWS)
        return [trimmed(row) for _, row in sample_rows(sample, self.separator)]

    def line(self, row: int) -> bytes:
        """Return the text of `head[row]`."""
        return self.sample.split("\n")[self._starts[row] - self._starts[0]].encode()

    def blocks(self, start: int) -> Iterator[Block]:
        """Yield the text from `head[start]` on. A row that `records` left open comes again."""
        for block in self._blocks:
            if self._unfinished.data:
                left, self._unfinished = self._unfinished, Block(b"", 0, 0)
                block = Block(left.data + block.data, left.line, left.n_lines + block.n_lines)
            elif block.line < self._starts[start]:
                block = block.after(self._starts[start] - 1)
            if block.data:
                yield block
        if self._unfinished.data:
            raise self._bad_quote(self._unfinished.line)

    def records(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row that ends in `block`."""
        text = self._tidy(block.data).decode()
        padding = rf" +(?=[{re.escape(self.separator)}\n])"
        if self.separator != SPACE and re.search('"' + padding, text):
            # A strict reader allows nothing after a closing quote.
            text = re.sub(f'("[^"]*")(?:{padding})?', r"\1", text)
        reader = csv.reader(
            io.StringIO(text), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        line = block.line
        try:
            for row in reader:
                yield line, row
                line = block.line + reader.line_num
        except csv.Error as error:
            if "end of data" not in str(error):
                raise self._bad_quote(line) from None
            self._unfinished = block.after(line - 1)

    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        import polars as pl

        schema = {str(column): pl.String() for column in range(max(width, self.widest))}
        kept = list(schema)[:width]
        for block in self.blocks(start):
            frame = self._regular(block, schema, width)
            lines = np.arange(block.line, block.line + block.n_lines)
            if frame is None:
                rows = [self._fitted(*record, width) for record in self.records(block)]
                lines = np.array([line for line, _ in rows], np.int64)
                frame = pl.DataFrame(
                    [row for _, row in rows], dict.fromkeys(kept, pl.String), orient="row"
                )
            yield Chunk(frame.select(kept), lines, f"{self.name}, line")

    def _regular(
        self, block: Block, schema: dict[str, "pl.String"], width: int
    ) -> "pl.DataFrame | None":
        """Return the block if it has a row on each line, plain quoting and no extra cells."""
        import polars as pl

        data = self._tidy(block.data)
        if b'"' in data and (data.count(b'"') % 2 or self._spaced_quote(data)):
            return None
        # A first line of our own keeps Polars from taking text such as "x^" for compressed data.
        header = self.separator.join(schema).encode() + b"\n"
        try:
            frame = pl.read_csv(header + data, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        extra = any(column.null_count() < frame.height for column in frame.get_columns()[width:])
        return None if extra or frame.height != block.n_lines else frame

    def _spaced_quote(self, data: bytes) -> bool:
        """Tell whether spaces lead up to an opening quote, which Polars would keep as text."""
        octets = np.frombuffer(data, np.uint8)
        opening = np.flatnonzero(octets == ord('"'))[::2]
        return self.separator != SPACE and bool((octets[opening - 1] == ord(" ")).any())

    def _tidy(self, data: bytes) -> bytes:
        if self.separator != SPACE:
            return data
        data = re.sub(rb"  +", b" ", data.replace(b"\t", b" "))
        return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")

    def _fitted(self, line: int, row: list[str], width: int) -> tuple[int, list[str]]:
        if len(row) > width and (extra := trimmed(row[width:])):
            raise InputError(
                f"{self.name}, line {line}: {width + len(extra)} cells where {width} are "
                f'expected, ending in "{extra[-1]:.60}". Put quotes around a value that holds '
                "the separator."
            )
        return line, row[:width] + [""] * (width - len(row))

    def _bad_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: a quote is not closed where its cell ends, or the cell "
            f"is over the limit of {csv.field_size_limit():,} characters. Close the quote, and "
            'write a quote inside a quoted cell as "".'
        )
