"""Opens a source that has rows and cells as a grid, importing only what that one needs."""

import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from idpi_store.base.forks import require_polars
from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers.formats import workbooks
from idpi_store.readers.formats.delimited import Delimited, sample_lines
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.formats.streams import File
from idpi_store.readers.formats.text import Block
from idpi_store.readers.inference.evidence import find_row
from idpi_store.readers.inference.separators import cell_separator
from idpi_store.readers.specification import SPACE, parse_separator, separator_name
from idpi_store.readers.tally import Tally

_DECLARATION = re.compile(rb'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


def is_instance(source: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without an import: no instance exists before its module is loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(source, tuple(getattr(loaded, c) for c in classes))


def _frames() -> Any:
    require_polars()
    from idpi_store.readers.formats import frames

    return frames


def table_grid(source: Any, tally: Tally) -> Grid | None:
    """Return a data frame, an Arrow table or a cursor as a grid, or None for anything else."""
    grid: Grid | None = None
    if is_instance(source, "pandas", "DataFrame"):
        grid = _frames().pandas_grid(source, iter(()), tally)
    elif hasattr(source, "collect_schema") or (
        hasattr(source, "__arrow_c_stream__") and hasattr(type(source), "schema")
    ):
        grid = _frames().polars_grid(source, tally)
    elif is_instance(source, "sqlalchemy", "Result"):
        grid = _frames().rows_grid(list(source.keys()), iter(source), tally)
    return grid


def stream_grid(top: list[Any], rest: Iterator[Any], source: Any, tally: Tally) -> Grid | None:
    """Return a stream of data frames, records or rows of a cursor as a grid, if it is one."""
    grid: Grid | None = None
    first, elements = next(iter(top), None), chain(top, rest)
    named = hasattr(first, "_mapping") or (hasattr(first, "_fields") and tally.wanted.required)
    if is_instance(first, "pandas", "DataFrame"):
        grid = _frames().pandas_grid(first, rest, tally)
    elif is_instance(first, "polars", "DataFrame"):
        grid = _frames().polars_grid(top[0], tally, rest)
    elif named:
        grid = _frames().rows_grid(top[0]._fields, elements, tally)
    elif hasattr(first, "keys") and not is_instance(first, "pandas", "Series"):
        grid = _frames().records_grid(elements, tally)
    elif hasattr(source, "fetchone") and getattr(source, "description", None):
        grid = _frames().rows_grid([each[0] for each in source.description], elements, tally)
    return grid


def binary_grid(file: File, tally: Tally) -> Grid | None:
    """Return a Parquet file, or the one sheet of a workbook that holds the data."""
    grid: Grid | None = None
    if file.first.startswith(b"PAR1") and not file.first[:64].decode("latin-1").isprintable():
        grid = _frames().parquet_grid(file, tally)
    elif file.first.startswith(workbooks.MAGIC):
        sheets = workbooks.open_sheets(file, tally.options.sheet, tally.specification.sheet)
        names = [name for name in sheets if any(sheets[name].head)] or list(sheets)[:1]
        # Notes and cover sheets have one column.
        names = [name for name in names if any(row[1:] for row in sheets[name].head)] or names
        names = [
            name for name in names if find_row(sheets[name].head, tally.wanted.required) is not None
        ] or names
        if len(names) != 1:
            raise InputError(
                f"{file.name} has data on {len(names)} sheets: {', '.join(names)}. Choose one, as "
                f"in {given(sheet=[*names, '1'][0])}."
            )
        grid, tally.understood["sheet"] = sheets[names[0]], names[0]
        tally.remember(sheet=names[0] if tally.options.sheet else tally.specification.sheet)
    return grid


def text_grid(
    file: File, first: Block, rest: Iterator[Block], tally: Tally, spmf: bool = False
) -> Delimited:
    known, asked = tally.specification, tally.options.separator
    if first.data.startswith(b"```"):
        raise InputError(f"{file.name} starts with a Markdown fence. Remove the ``` lines.")
    if declared := _DECLARATION.match(first.data):
        asked, first = asked or declared[1].decode(), first.cut(1)[1]
    columns = tally.wanted.required
    if asked or spmf:
        mark = parse_separator(asked or SPACE)
    else:
        mark = cell_separator(file.name, file.suffix, sample_lines(first), columns, known)
    by_format = mark == SPACE and (file.suffix == ".dat" or spmf) and not columns
    shown = asked or mark != "," or b"," in first.data
    if shown and not (by_format and known.separator and not asked):
        tally.remember(separator=mark)
    tally.understood["separator"] = separator_name(mark)
    return Delimited(file.name, first, rest, mark, False if by_format else known.quotes)
