"""Takes each kind of source through its format, the inference and its layout."""

import reprlib
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.arrays import ragged_of
from idpi_store.base.forks import require_polars
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.errors import InputError
from idpi_store.readers import grids, size_limits
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats import arff, objects
from idpi_store.readers.formats.delimited import Delimited, sample_lines
from idpi_store.readers.formats.grid import Grid, trimmed
from idpi_store.readers.formats.json_values import is_json, json_values
from idpi_store.readers.formats.sql_query import DatabaseQuery, open_query
from idpi_store.readers.formats.streams import File, open_file
from idpi_store.readers.formats.text import Block, blocks
from idpi_store.readers.inference.plans import make_plan
from idpi_store.readers.inference.separators import is_spmf
from idpi_store.readers.inference.shapes import Shape
from idpi_store.readers.specification import SPACE, ReadOptions, Specification
from idpi_store.readers.summary import describe_plan, summarised
from idpi_store.readers.tally import Tally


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


def _read_object(source: Any, tally: Tally) -> Baskets:
    if grid := grids.table_grid(source, tally):
        return _read_grid(grid, tally)
    if isinstance(source, np.ndarray):
        return objects.read_array(source, tally)
    if grids.is_instance(source, "scipy.sparse", "sparray", "spmatrix"):
        return objects.read_sparse(source, tally)
    if grids.is_instance(source, "polars", "Series"):
        require_polars()
        source = source.to_list()
    index = source.index if grids.is_instance(source, "pandas", "Series") else None
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"Cannot read transactions from {reprlib.repr(source)}. Pass a path, a list of "
            "baskets, a data frame or a matrix."
        )
    rest = iter(source)
    first = list(islice(rest, 1))
    if grid := grids.stream_grid(first, rest, source, tally):
        return _read_grid(grid, tally)
    baskets = (
        objects.read_iterable(chain(first, rest), tally) if first else tally.baskets(ragged_of([]))
    )
    if index is not None and objects.id_levels(index):
        require_polars()
        from idpi_store.readers.layouts.cells import index_ids

        baskets.ids = index_ids(index)
    return baskets


def _read_file(file: File, tally: Tally) -> Baskets:
    if grid := grids.binary_grid(file, tally):
        return _read_grid(grid, tally)
    if is_json(file):
        tally.understood["format"] = "JSON"
        return _read_object(json_values(file, tally), tally)
    text = blocks(file, tally, size_limits.LINE_BYTES)
    first = next(text, Block(b"", 1, 0))
    if (file.suffix == ".arff" and first.data) or arff.START.match(first.data):
        tally.understood["format"] = "ARFF"
        return objects.read_iterable(arff.arff_baskets(chain([first], text), tally), tally)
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
    grid = grids.text_grid(file, first, text, tally, spmf)
    unasked = wanted.layout in (None, "baskets") and not (wanted.required or tally.options.header)
    if named or (unasked and grid.separator == SPACE and (spmf or file.suffix == ".dat")):
        return _read_grid(grid, tally, Shape("baskets", 0, [], grid.head), remarks=numbers)
    return _read_grid(grid, tally, remarks=numbers)


def _read_grid(
    grid: Grid, tally: Tally, shape: Shape | None = None, remarks: bool = False
) -> Baskets:
    if not any(grid.head):
        later = grid.pieces(len(grid.head)) if isinstance(grid, Delimited) else ()
        if any(any(map(trimmed, piece.cells())) for piece in later):
            raise InputError(f"{grid.name} starts with {len(grid.head)} blank lines. Remove them.")
        tally.skip("blank lines", 0 if grid.headed else len(grid.head))
        tally.notices.append(f"{grid.name} is empty.")
        return tally.baskets(ragged_of([]))
    plan = make_plan(grid, tally, shape)
    every_cell = len(plan.columns["item"]) > len(plan.names) and not plan.splits
    describe_plan(plan, every_cell, tally)
    if every_cell and isinstance(grid, Delimited):
        from idpi_store.readers.layouts.lines import read_lines

        return read_lines(grid, plan, tally, remarks=remarks)
    require_polars()
    from idpi_store.readers.formats.frames import as_input_error
    from idpi_store.readers.layouts.data_rows import data_rows
    from idpi_store.readers.layouts.long import read_long
    from idpi_store.readers.layouts.wide import read_wide

    with as_input_error(grid.name):
        layout = read_long if plan.layout == "long" else read_wide
        return layout(data_rows(grid, plan, tally), plan, tally)
