"""Takes each kind of source through its format, the inference and its layout.

Polars and Numba are imported only by the sources that need them.
"""

import re
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.arrays import ragged_of
from idpi_store.base.forks import require_polars
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats import arff, objects, workbooks
from idpi_store.readers.formats.delimited import Delimited, sample_lines
from idpi_store.readers.formats.grid import Grid, trimmed
from idpi_store.readers.formats.json_values import is_json, json_values
from idpi_store.readers.formats.sql_query import DatabaseQuery, open_query
from idpi_store.readers.formats.streams import File, open_file
from idpi_store.readers.formats.text import Block, first_and_rest
from idpi_store.readers.inference.plans import make_plan
from idpi_store.readers.inference.separators import cell_separator, is_spmf
from idpi_store.readers.specification import (
    SPACE,
    ReadOptions,
    Specification,
    parse_separator,
    separator_name,
)
from idpi_store.readers.summary import describe_plan, summarised
from idpi_store.readers.tally import Tally

_DECLARATION = re.compile(rb'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


def read(
    source: Any, options: ReadOptions, remembered: dict[str, Any], progress: Progress
) -> Baskets:
    """Return the transactions of a path, "-", a query, a table, an iterable or a matrix.

    `remembered` is the `Baskets.remembered` of the store's previous source, or empty. It is
    left unchanged. Raise InputError for bad data and UsageError for a bad option.
    """
    tally = Tally(options, Specification.from_json(remembered), progress)
    if isinstance(source, str | PathLike):
        with open_file(source, progress) as file:
            tally.source = file.name
            baskets = _read_file(file, tally)
        baskets.origin = source
    elif isinstance(source, DatabaseQuery):
        tally.source = str(source)
        with open_query(source) as result:
            baskets = _read_object(result, tally)
        baskets.origin, baskets.query = tally.source, source.query
    else:
        baskets = _read_object(source, tally)
    return summarised(baskets, tally)


def _is_instance(source: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without an import: no instance exists before its module is loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(source, tuple(getattr(loaded, c) for c in classes))


def is_frame(source: object) -> bool:
    arrow = hasattr(source, "__arrow_c_stream__") and hasattr(type(source), "schema")
    return arrow or _is_instance(source, "pandas", "DataFrame") or hasattr(source, "collect_schema")


def _read_object(source: Any, tally: Tally) -> Baskets:
    if isinstance(source, np.ndarray):
        return objects.read_array(source, tally)
    if _is_instance(source, "scipy.sparse", "sparray", "spmatrix"):
        return objects.read_sparse(source, tally)
    if _is_instance(source, "polars", "Series"):
        require_polars()
        source = source.to_list()
    if isinstance(source, bytes | Mapping) or not (
        isinstance(source, Iterable) or is_frame(source)
    ):
        raise InputError(
            f"Cannot read transactions from {reprlib.repr(source)}. Pass a path, a list of "
            "baskets, a data frame or a matrix."
        )
    if isinstance(opened := grid_or_baskets(source, tally), Grid):
        return _read_grid(opened, tally)
    baskets = objects.read_iterable(opened, tally)
    if _is_instance(source, "pandas", "Series") and objects.id_levels(index := source.index):
        require_polars()
        from idpi_store.readers.layouts.cells import index_ids

        baskets.ids = index_ids(index)
    return baskets


def grid_or_baskets(source: Any, tally: Tally) -> Grid | Iterator[Any]:
    """Return frames, records or the rows of a cursor as a grid, and else the source's elements."""
    rest = iter([source] if is_frame(source) else source)
    top = list(islice(rest, 1))
    first: Any = top[0] if top else None
    is_record = hasattr(first, "keys") and not _is_instance(first, "pandas", "Series")
    names: list[str] = []
    if _is_instance(source, "sqlalchemy", "Result"):
        names = list(source.keys())
    elif hasattr(first, "_mapping") or (hasattr(first, "_fields") and tally.wanted.required):
        names = first._fields
    elif hasattr(source, "fetchone") and not is_record:
        names = [column[0] for column in getattr(source, "description", None) or ()]
    if not (names or is_record or is_frame(first)):
        return chain(top, rest)
    require_polars()
    from idpi_store.readers.formats import frames

    if _is_instance(first, "pandas", "DataFrame"):
        return frames.pandas_grid(first, rest, tally)
    if is_frame(first):
        return frames.polars_grid(first, rest, tally)
    rows = chain(top, rest)
    return frames.rows_grid(names, rows, tally) if names else frames.records_grid(rows, tally)


def binary_grid(file: File, tally: Tally) -> Grid | None:
    """Return a Parquet file or a workbook's sheet as a grid, or None for any other file."""
    if file.first.startswith(b"PAR1") and not file.first[:64].decode("latin-1").isprintable():
        require_polars()
        from idpi_store.readers.formats.frames import parquet_grid

        return parquet_grid(file, tally)
    return workbooks.sheet_grid(file, tally) if file.first.startswith(workbooks.MAGIC) else None


def text_grid(
    file: File, first: Block, rest: Iterator[Block], tally: Tally, spmf: bool = False
) -> Delimited:
    known, asked, columns = tally.specification, tally.options.separator, tally.wanted.required
    if first.data.startswith(b"```"):
        raise InputError(f"{file.name} starts with a Markdown fence. Remove the ``` lines.")
    if declared := _DECLARATION.match(first.data):
        asked, first = asked or declared[1].decode(), first.cut(1)[1]
    if asked or spmf:
        mark = parse_separator(asked or SPACE)
    else:
        mark = cell_separator(file.name, file.suffix, sample_lines(first), columns, known)
    by_format = mark == SPACE and (file.suffix == ".dat" or spmf) and not columns
    shown = mark != "," or b"," in first.data
    if asked or (shown and not (by_format and known.separator)):
        tally.remember(separator=mark)
    tally.understood["separator"] = separator_name(mark)
    return Delimited(file.name, first, rest, mark, False if by_format else known.quotes)


def _read_file(file: File, tally: Tally) -> Baskets:
    if grid := binary_grid(file, tally):
        return _read_grid(grid, tally)
    if is_json(file):
        tally.understood["format"] = "JSON"
        return _read_object(json_values(file, tally), tally)
    first, rest = first_and_rest(file, tally)
    if (file.suffix == ".arff" and first.data) or arff.START.match(first.data):
        tally.understood["format"] = "ARFF"
        return objects.read_iterable(arff.arff_baskets(chain([first], rest), tally), tally)
    lines, wanted = sample_lines(first), tally.wanted
    named = any(line.startswith(("@CONVERTED_FROM_", "@ITEM=")) for line in lines)
    numbers = is_spmf(file.name, lines) or named
    if any(lines) and named != tally.specification.spmf:
        if wanted.inherited:
            raise InputError(
                f"{file.name} is {'' if named else 'not '}an SPMF file with item names, unlike "
                f"those before it, so its items may not match theirs. Add {option('layout')} to "
                "read it anyway."
            )
        tally.remember(spmf=named)
    spmf = numbers and any(line.startswith(("#", "%", "@")) for line in lines)
    grid = text_grid(file, first, rest, tally, spmf)
    unasked = wanted.layout in (None, "baskets") and not (wanted.required or tally.options.header)
    bare = named or (unasked and grid.separator == SPACE and (spmf or file.suffix == ".dat"))
    return _read_grid(grid, tally, bare=bare, remarks=numbers)


def _read_grid(grid: Grid, tally: Tally, *, bare: bool = False, remarks: bool = False) -> Baskets:
    if not any(grid.head):
        later = grid.pieces(len(grid.head)) if isinstance(grid, Delimited) else ()
        if any(any(map(trimmed, piece.cells())) for piece in later):
            raise InputError(f"{grid.name} starts with {len(grid.head)} blank lines. Remove them.")
        tally.skip("blank lines", 0 if grid.headed else len(grid.head))
        tally.notices.append(f"{grid.name} is empty.")
        return tally.baskets(ragged_of([]))
    plan = make_plan(grid, tally, bare=bare)
    every_cell = len(plan.columns["item"]) > len(plan.names) and not plan.splits
    describe_plan(plan, every_cell, tally)
    if every_cell and isinstance(grid, Delimited):
        from idpi_store.readers.layouts.lines import read_lines

        return read_lines(grid, plan, tally, remarks=remarks)
    require_polars()
    from idpi_store.readers.layouts.columnar import read_table

    return read_table(grid, plan, tally)
