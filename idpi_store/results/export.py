"""Results as Parquet, and as CSV and strict JSON that are safe in a terminal and a spreadsheet.

Each writer takes the fields, and the rows as any number of parts. Polars spells the numbers and
lays out the lines. Text is escaped and quoted by us, since its writers let too much through.
"""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
import polars as pl

from idpi_store.results.columns import Column, Columns, ItemLists, Splits, blocks_of, object_array
from idpi_store.results.json_text import json_of, printable_json
from idpi_store.results.series import series_of
from idpi_store.results.spreadsheets import harmless, harmless_json

_BLOCK = 20_000
_WORKERS = 2
"""Escaping holds the GIL and Polars has its own threads, so more would only wait."""


def write_csv(file: BinaryIO, fields: Sequence[str], parts: Iterable[Columns]) -> None:
    """Write lists as JSON arrays, and text so that no spreadsheet takes it for a formula."""
    # Readers skip an empty line.
    empty = '""' * (len(fields) == 1)
    file.write(f"{','.join(_csv_cell(field) or empty for field in fields)}\n".encode())
    for text in _texts(parts, _csv_cells, lambda cells: cells, null_value=empty):
        file.write(text)


def write_json(file: BinaryIO, fields: Sequence[str], parts: Iterable[Columns]) -> None:
    """Write one array with an object on each line. A number too large for JSON becomes null."""
    pieces = [pl.lit(",\n{")]
    for at, field in enumerate(fields):
        key = pl.lit(f"{',' * (at > 0)}{printable_json(json_of(field))}:")
        pieces += key, pl.nth(at).cast(pl.String).fill_null("null")
    line, is_empty = pl.concat_str(pieces), True
    for text in _texts(parts, _json_cells, lambda cells: cells.select(line), line_terminator="}"):
        if is_empty:
            text[0], is_empty = ord("["), False
        file.write(text)
    file.write(b"[]\n" if is_empty else b"\n]\n")


def write_parquet(file: BinaryIO, fields: Sequence[str], parts: Iterable[Columns]) -> None:
    """Write text as it is, and lists as lists. Several parts must have only array columns."""
    first, *others = list(parts) or [dict.fromkeys(fields, object_array([]))]
    if others:
        # A column's type is known only once all its values are.
        first = {f: np.concatenate([part[f] for part in (first, *others)]) for f in fields}
    with ThreadPoolExecutor(_WORKERS) as pool:
        columns = pool.map(series_of, map(_of_one_type, first.values()))
    # Polars would hide the error of a file that fails, such as a closed pipe.
    pl.DataFrame(dict(zip(fields, columns, strict=True))).write_parquet(content := io.BytesIO())
    file.write(content.getbuffer())


def _texts(
    parts: Iterable[Columns],
    cells_of: Callable[[Column], pl.Series],
    arrange: Callable[[pl.DataFrame], pl.DataFrame],
    null_value: str = "",
    line_terminator: str = "\n",
) -> Iterator[memoryview]:
    """Yield the lines of each block, while those of the next few are being made."""

    def lines(block: Columns) -> memoryview:
        columns = enumerate(map(_narrowed, block.values()))
        cells = pl.DataFrame({str(at): cells_of(column) for at, column in columns})
        arrange(cells).write_csv(
            text := io.BytesIO(),
            include_header=False,
            quote_style="never",
            null_value=null_value,
            line_terminator=line_terminator,
        )
        return text.getbuffer()

    with ThreadPoolExecutor(_WORKERS) as pool:
        pending = []
        for block in (block for part in parts for block in blocks_of(part, _BLOCK)):
            pending.append(pool.submit(lines, block))
            if len(pending) > _WORKERS:
                yield pending.pop(0).result()
        yield from (each.result() for each in pending)


def _narrowed(column: Column) -> Column:
    """Return a column of Python's numbers, as SQL gives them, in a form that Polars can spell."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        kinds = set(map(type, column))
        if kinds == {int} or kinds <= {float, type(None)}:
            return column.astype(np.int64 if int in kinds else float)
    return column


def _csv_cells(column: Column) -> pl.Series:
    if isinstance(column, np.ndarray):
        if column.dtype != object:
            return series_of(column)
        return pl.Series([_csv_cell(value) or None for value in column], dtype=pl.String)
    arrays = _json_arrays(column, _within_quotes)
    return pl.select(pl.when(arrays == "[]").then(arrays).otherwise(pl.format('"{}"', arrays)))[
        :, 0
    ]


def _csv_cell(value: object) -> str:
    if isinstance(value, str):
        return _quoted(harmless(value))
    if isinstance(value, list | dict | bool):
        return _quoted(harmless_json(json_of(value)))
    return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)


def _quoted(text: str) -> str:
    if '"' in text or "," in text or ";" in text or "\t" in text or "\n" in text:
        text = text.replace('"', '""')
        return f'"{text}"'
    return text


def _within_quotes(text: str) -> str:
    return harmless_json(text).replace('"', '""')


def _json_cells(column: Column) -> pl.Series:
    if not isinstance(column, np.ndarray):
        return pl.select(_json_arrays(column, printable_json))[:, 0]
    if column.dtype == object:
        texts = (json_of(None if value in (math.inf, -math.inf) else value) for value in column)
        return pl.Series(printable_json("\n".join(texts)).split("\n"))
    is_float = column.dtype.kind == "f"
    return series_of(np.where(np.isinf(column), np.nan, column) if is_float else column)


def _json_arrays(column: ItemLists | Splits, escaped: Callable[[str], str]) -> pl.Expr:
    if isinstance(column, Splits):
        sides = _json_arrays(column.first, escaped), _json_arrays(column.second, escaped)
        return pl.format("[{},{}]", *sides)
    return pl.lit(column.json_lines(escaped)).str.split("\n").explode()


def _of_one_type(column: Column) -> Column:
    """Return as text a column of SQL's mixed values, or of a summary's nested ones."""
    if not isinstance(column, np.ndarray) or column.dtype != object:
        return column
    kinds = set(map(type, column)) - {type(None)}
    if kinds == {list}:
        is_plain = all(isinstance(name, str) for value in column for name in value or ())
    else:
        is_plain = kinds <= {int, float} or kinds in ({str}, {bytes}, {bool})
    return column if is_plain else object_array(list(map(_text_of, column)))


def _text_of(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json_of(value)
    return value.hex() if isinstance(value, bytes) else None if value is None else str(value)
