"""Takes each kind of source through its format, the inference and its layout.

Polars is imported only for data frames, ids and dates.
"""

import re
import reprlib
import sys
from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.forks import require_polars
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.base.spool import Spool
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import cells_of, is_list
from idpi_store.readers.formats import arff, objects, spmf, workbooks
from idpi_store.readers.formats.delimited import text_rows
from idpi_store.readers.formats.json_values import is_json, json_values
from idpi_store.readers.formats.sql_query import DatabaseQuery, open_query
from idpi_store.readers.formats.streams import File, open_file
from idpi_store.readers.formats.tabular import Table, row_table
from idpi_store.readers.formats.text import Block, blocks
from idpi_store.readers.inference.plans import make_plan
from idpi_store.readers.inference.separators import cell_separator
from idpi_store.readers.layouts.entries import read_table
from idpi_store.readers.specification import (
    SPACE,
    ReadOptions,
    Specification,
    parse_separator,
    separator_name,
)
from idpi_store.readers.summary import describe_plan, summarised
from idpi_store.readers.tally import Tally
from idpi_store.results.summaries import Matrix

_DECLARATION = re.compile(rb'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_MARKUP = re.compile(rb"(?i)\s*<(\?xml|!doctype|html\b|table\b|\w[^<>]*+>\s*<\w[^<>]*+>)")


def read(
    source: Any,
    options: ReadOptions,
    remembered: dict[str, Any],
    progress: Progress,
    spool: Spool | None = None,
) -> Baskets:
    """Return the transactions of a path, "-", a query, a table, an iterable or a matrix.

    `remembered` is the `Baskets.remembered` of the store's previous source, or empty. It is
    left unchanged. The entries go to `spool`. Raise InputError for bad data, UsageError for a bad
    option, and BudgetError if what cannot be streamed does not fit.
    """
    tally = Tally(options, Specification.from_json(remembered), progress, spool)
    if isinstance(source, str | PathLike):
        with open_file(source, progress) as file:
            baskets = _read(open_content(file, tally), tally)
        baskets.origin = source
    elif isinstance(source, DatabaseQuery):
        tally.source = str(source)
        with open_query(source) as result:
            baskets = _read(open_object(result, tally), tally)
        baskets.origin, baskets.query = tally.source, source.query
    else:
        baskets = _read_object(source, tally)
    return summarised(baskets, tally)


def _read(opened: Table | Iterator[Any], tally: Tally) -> Baskets:
    if not isinstance(opened, Table):
        return objects.read_iterable(opened, tally)
    if not any(opened.head):
        return tally.baskets([])
    describe_plan(plan := make_plan(opened, tally), tally)
    return read_table(opened, plan, tally)


def _is_instance(source: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without an import: no instance exists before its module is loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(source, tuple(getattr(loaded, c) for c in classes))


def _is_frame(source: object) -> bool:
    arrow = hasattr(source, "__arrow_c_stream__") and hasattr(type(source), "schema")
    return arrow or _is_instance(source, "pandas", "DataFrame") or hasattr(source, "collect_schema")


def _read_object(source: Any, tally: Tally) -> Baskets:
    if isinstance(source, np.ndarray):
        return objects.read_array(np.asarray(source), tally)
    if _is_instance(source, "scipy.sparse", "sparray", "spmatrix"):
        return objects.read_sparse(source, tally.options.item_names, tally)
    if isinstance(source, Matrix):
        baskets = objects.read_sparse(source.matrix, source.items, tally)
        keys = [source.transaction_ids]
        if len(set(keys[0])) < len(keys[0]):
            tally.notices.append("Some ids of the matrix are repeated, so all were left out.")
            return baskets
    else:
        baskets = _read(open_object(source, tally), tally)
        keys = objects.id_levels(source.index) if _is_instance(source, "pandas", "Series") else []
    if keys:
        require_polars()
        from idpi_store.readers.layouts.owners import ids_of

        baskets.ids = ids_of([cells_of(list(key), tally.source) for key in keys], tally)
        if baskets.ids.n_unique() < len(baskets.ids):
            raise InputError("Some ids are repeated. Make them distinct, or pass the data alone.")
    return baskets


def open_object(source: Any, tally: Tally) -> Table | Iterator[Any]:
    """Return frames, records or the rows of a cursor as a table, and else the source's elements."""
    if not (_is_frame(source) or is_list(source)):
        raise InputError(
            f"Cannot read {reprlib.repr(source)}. Pass a path, a list of baskets, a data frame or "
            "a matrix."
        )
    source = source.to_list() if _is_instance(source, "polars", "Series") else source
    rest, tally.unit = iter([source] if _is_frame(source) else source), "row"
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
    if not (names or is_record or _is_frame(first)):
        return chain(top, rest)
    require_polars()
    from idpi_store.readers.formats import frames

    if _is_instance(first, "pandas", "DataFrame"):
        return frames.pandas_table(first, rest, tally)
    if _is_frame(first):
        return frames.polars_table(first, rest, tally)
    rows = chain(top, rest)
    return frames.cursor_table(names, rows, tally) if names else frames.records_table(rows, tally)


def open_content(file: File, tally: Tally) -> Table | Iterator[Any]:
    """Return a file as a table, or as baskets if its format has no columns."""
    tally.source = file.name
    if file.first.startswith(b"PAR1") and not file.first[:64].decode("latin-1").isprintable():
        require_polars()
        from idpi_store.readers.formats.frames import parquet_table

        return parquet_table(file, tally)
    if file.first.startswith(workbooks.MAGIC):
        return row_table(workbooks.sheet_rows(file, tally), tally)
    if is_json(file):
        tally.understood["format"] = "JSON"
        return open_object(json_values(file, tally), tally)
    rest = blocks(file, tally, size_limits.LINE_BYTES)
    first = next(rest, Block(b"", 1))
    if (file.suffix == ".arff" and first.data) or arff.START.match(first.data):
        tally.understood["format"] = "ARFF"
        return arff.arff_baskets(chain([first], rest), tally)
    return _text_table(file.suffix, first, rest, tally)


def _text_table(suffix: str, first: Block, rest: Iterator[Block], tally: Tally) -> Table:
    known, wanted, asked = tally.specification, tally.wanted, tally.options.separator
    if first.data.startswith(b"```"):
        raise InputError(f"{tally.source} starts with a Markdown fence. Remove the ``` lines.")
    if (
        _MARKUP.match(first.data)
        and b"</" in first.data
        and not (asked or known.separator == SPACE)
    ):
        raise InputError(
            f"{tally.source} is XML or HTML, which is not read. Save it as CSV or xlsx or, "
            f"if the tags are items, add {option('separator')}."
        )
    if declared := _DECLARATION.match(first.data):
        asked, first = asked or declared[1].decode(), Block(first.data[declared.end() :], 2)
    lines, text = first.sample(), chain([first], rest)
    named = any(line.startswith(("@CONVERTED_FROM_", "@ITEM=")) for line in lines)
    if any(lines) and named != known.spmf and wanted.inherited:
        raise InputError(
            f"{tally.source} is {'' if named else 'not '}an SPMF file with item names, unlike "
            f"those before it, so their items may differ. Add {option('layout')} to read it anyway."
        )
    numbers = spmf.are_numbers(lines, tally.source)
    is_spmf = named or (numbers and any(line.startswith(("#", "%", "@")) for line in lines))
    asked_mark = parse_separator(asked) if asked else None
    mark = SPACE if is_spmf else asked_mark or cell_separator(lines, suffix, numbers, tally)
    by_format = is_spmf or (mark == SPACE and suffix == ".dat" and not wanted.required)
    if mark == SPACE and not (by_format or numbers or asked or known.separator or wanted.required):
        tally.notices.append(
            f"{tally.source} was split at spaces, so each word is an item. If names hold spaces, "
            f"drop this batch and add it with {option('separator')}."
        )
    shown = (mark != "," or b"," in first.data) and not (by_format and known.separator)
    tally.remember(separator=mark if asked or shown else known.separator, spmf=named)
    tally.understood["separator"] = separator_name(mark)
    quotes = False if by_format else known.quotes
    rows = spmf.spmf_rows(text, tally) if is_spmf else text_rows(text, mark, quotes, tally)
    unasked = wanted.layout in (None, "baskets") and not (wanted.required or tally.options.header)
    return row_table(rows, tally, mark)._replace(bare=named or (by_format and unasked))
