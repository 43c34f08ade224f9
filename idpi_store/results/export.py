"""Results as Parquet, and as CSV and strict JSON that are safe in a terminal and a spreadsheet.

Each writer takes the fields, and the rows as any number of parts. Polars spells the numbers and
lays out the lines. We escape what its writers let through, and quote the cells of CSV.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf
from typing import BinaryIO

import numpy as np
import polars as pl

from idpi_store.results.columns import (
    Column,
    Columns,
    ItemLists,
    Splits,
    blocks_of,
    object_array,
    records_of,
)
from idpi_store.results.json_text import json_of, printable_json, printable_utf8
from idpi_store.results.series import series_of
from idpi_store.results.spreadsheets import harmless, harmless_json

_BLOCK = 20_000
_WORKERS = 2
"""Escaping holds the GIL and Polars has its own threads, so more would only wait."""
_PLAIN_NUMBERS = (set[type](), {int}, {float}, {bool})
_PLAIN = (*_PLAIN_NUMBERS, {str})
"""The `_types` of the columns that Polars takes as they are."""


def write_csv(file: BinaryIO, fields: Sequence[str], parts: Iterable[Columns]) -> None:
    """Write lists as JSON arrays, and text so that no spreadsheet takes it for a formula."""
    # Readers skip an empty line.
    empty = '""' * (len(fields) == 1)

    def lines(block: Columns) -> bytes:
        cells = pl.DataFrame({field: _csv_cells(column) for field, column in block.items()})
        cells.write_csv(
            text := io.BytesIO(), include_header=False, quote_style="never", null_value=empty
        )
        return text.getvalue()

    file.write(f"{','.join(_csv_cell(field) or empty for field in fields)}\n".encode())
    for text in _by_block(lines, parts):
        file.write(text)


def write_json(file: BinaryIO, fields: Sequence[str], parts: Iterable[Columns]) -> None:
    """Write one array with an object on each line. A number too large for JSON becomes null."""
    is_empty = True
    for text in _by_block(_json_objects, parts):
        file.write(b"[\n" if is_empty else b",\n")
        file.write(memoryview(text)[:-1])
        is_empty = False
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


def _by_block(text_of: Callable[[Columns], bytes], parts: Iterable[Columns]) -> Iterator[bytes]:
    """Yield the text of each block, while that of the next few is being made."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        pending = []
        for block in (block for part in parts for block in blocks_of(part, _BLOCK)):
            pending.append(pool.submit(text_of, block))
            if len(pending) > _WORKERS:
                yield pending.pop(0).result()
        yield from (each.result() for each in pending)


def _types(column: Column) -> set[type]:
    """Return the types of the values in a column of Python's objects, and none for any other."""
    is_untyped = isinstance(column, np.ndarray) and column.dtype == object
    return set(map(type, column.tolist())) - {type(None)} if is_untyped else set()


def _json_objects(block: Columns) -> bytes:
    """Return a line for each row, with commas between. Polars would alter mixed values."""
    if all(_types(column) in _PLAIN for column in block.values()):
        with suppress(UnicodeEncodeError):
            frame = pl.DataFrame({field: series_of(column) for field, column in block.items()})
            frame.write_ndjson(text := io.BytesIO())
            return printable_utf8(text.getvalue()).replace(b"\n", b",\n", len(frame) - 1)
    finite = (
        {field: None if value in (inf, -inf) else value for field, value in record.items()}
        for record in records_of(block)
    )
    return printable_json(",\n".join(map(json_of, finite)) + "\n")


def _csv_cells(column: Column) -> pl.Series:
    if not isinstance(column, np.ndarray):
        arrays = _quoted_arrays(column)
        return arrays.zip_with(arrays == "[]", '"' + arrays + '"')
    if _types(column) in _PLAIN_NUMBERS:
        return series_of(column)
    return pl.Series([_csv_cell(value) or None for value in column], dtype=pl.String)


def _quoted_arrays(column: ItemLists | Splits) -> pl.Series:
    """Return JSON arrays as they stand between the quotes of a cell."""
    if isinstance(column, Splits):
        return "[" + _quoted_arrays(column.first) + "," + _quoted_arrays(column.second) + "]"
    lines = column.json_lines(lambda names: harmless_json(names).replace('"', '""'))
    return pl.Series([lines]).str.split("\n").explode()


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


def _of_one_type(column: Column) -> Column:
    """Return as text a column of SQL's mixed values, or of a summary's nested ones."""
    kinds = _types(column)
    if kinds in (*_PLAIN, {int, float}, {bytes}):
        return column
    values = column.tolist()
    if kinds == {list} and all(isinstance(name, str) for value in values for name in value or ()):
        return column
    return object_array(list(map(_text_of, values)))


def _text_of(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json_of(value)
    return value.hex() if isinstance(value, bytes) else None if value is None else str(value)
