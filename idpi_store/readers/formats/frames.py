"""Sources with named columns as tables: data frames, Parquet files, cursors and records."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, starmap
from typing import Any

import numpy as np
import polars as pl

from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.names import column_key, item_name, refuse_unstorable
from idpi_store.errors import InputError
from idpi_store.readers.cells import Cells, Values, cells_of, is_list, value_text
from idpi_store.readers.formats.objects import id_levels
from idpi_store.readers.formats.streams import File
from idpi_store.readers.formats.tabular import A_LIST, HEAD_CELLS, HEAD_ROWS, Chunk, Table, trimmed
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally

_CHUNK_CELLS = 24_000_000
_RECORDS_AT_ONCE = 50_000


@contextmanager
def _as_input_error(source: str) -> Iterator[None]:
    """Report a damaged file, or a column of a type that has no text, as bad input."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"Cannot read {source}: {str(error).splitlines()[0]}") from None


def _table(
    header: Sequence[object],
    top: Iterable[Iterable[object]],
    parts: Callable[[list[int]], Iterable[list[Any]]],
    tally: Tally,
) -> Table:
    """`parts` yields the columns at some positions, piece by piece. No other is converted."""

    def read(plan: Plan) -> Iterator[Chunk]:
        positions, done = sorted(plan.positions), 0
        with _as_input_error(tally.source):
            for part in (part for part in parts(positions) if len(part[0])):
                singly = np.arange(len(part[0]) + 1)
                lines, chunk = singly[1:] + done, {}
                for at, column in zip(positions, part, strict=True):
                    is_flag = plan.layout == "onehot" and at in plan.columns["item"]
                    if is_flag and (present := _positive_numbers(column)) is not None:
                        chunk[at] = Cells(Values.of("01"), Ragged(singly, present), lines)
                        continue
                    chunk[at] = _cells(column, tally.source)._replace(lines=lines)
                    if (is_flag or at not in plan.prefixes) and (chunk[at].lists.sizes != 1).any():
                        raise InputError(f'Column "{plan.names[at]}" must have one value in a row.')
                yield chunk
                tally.progress.tick(f"Reading {tally.source}", done := done + len(lines), None)

    rows = islice(top, max(10, min(HEAD_ROWS, HEAD_CELLS // max(len(header), 1))))
    head = [trimmed(map(item_name, header)), *(trimmed(map(_shown, row)) for row in rows)]
    tally.unit = "row"
    return Table(head, read, headed=True)


def _shown(cell: object) -> str:
    return A_LIST if is_list(cell) else "..." if isinstance(cell, Mapping) else value_text(cell)


def _positive_numbers(column: Any) -> Ints | None:
    """Return 1 for each positive cell of a column of numbers or booleans, sparing their texts."""
    values = None if isinstance(column, list) else np.asarray(column)
    if values is None or values.ndim > 1 or values.dtype.kind not in "biuf":
        return None
    return (values > 0).astype(np.int32)


def _cells(column: Any, source: str) -> Cells:
    """Convert a list, or a column of Polars or pandas."""
    if isinstance(column, list):
        return cells_of(column, source)
    if not isinstance(column, pl.Series):
        kind = getattr(column.dtype, "subtype", column.dtype)
        # pandas takes Python strings that agree up to a NUL for one, and cannot number lists.
        if (
            kind == np.dtype(object)
            or getattr(kind, "storage", "") == "python"
            or kind.type is list
        ):
            return cells_of(column.tolist(), source)
        if not (isinstance(kind, np.dtype) and kind.kind in "biuf"):
            places, distinct = column.factorize(use_na_sentinel=False)
            return cells_of(distinct.tolist(), source).at(places)
        column = pl.Series(np.asarray(column))
    offsets = np.arange(len(column) + 1)
    if column.dtype in (pl.List, pl.Array):
        column = column.arr.to_list() if column.dtype == pl.Array else column
        offsets = offsets_of(column.list.len().fill_null(0).to_numpy())
        column = column.explode(empty_as_null=False, keep_nulls=False)
    if column.dtype.is_nested():
        raise InputError(f'Column "{column.name}" of {source} holds nested values. Flatten it.')
    if column.dtype == pl.Boolean:
        values, codes = ["False", "True", ""], column.cast(pl.Int32).fill_null(2)
    else:
        distinct = column.unique(maintain_order=True)
        codes = column.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        text = (distinct.fill_nan(None) if column.dtype.is_float() else distinct).cast(pl.String)
        if column.dtype.is_numeric() or column.dtype == pl.Datetime:
            text = text.str.replace(r"\.0+($|[+-])", "$1")
        refuse_unstorable(values := text.fill_null("").str.strip_chars().to_list(), source)
    return Cells(Values.of(values), Ragged(offsets, codes.to_numpy().astype(np.int32)), offsets[1:])


def polars_table(source: Any, rest: Iterable[Any], tally: Tally, *, is_file: bool = False) -> Table:
    """Return a Polars frame, lazy or not, or an Arrow table, and any more of their kind."""
    frames = (
        x if isinstance(x, pl.LazyFrame) else pl.DataFrame(x).lazy() for x in chain([source], rest)
    )
    with _as_input_error(tally.source):
        top = (first := next(frames)).head(HEAD_ROWS).collect()

    def parts(positions: list[int]) -> Iterator[list[Any]]:
        step = _CHUNK_CELLS // max(len(positions), 32)
        for frame in chain([first], frames):
            wanted = frame.select(pl.selectors.by_name([top.columns[at] for at in positions]))
            # A query may give its rows in another order each time, so it runs only once.
            wanted = wanted if is_file else wanted.collect().lazy()
            for done in range(0, wanted.select(pl.len()).collect().item(), step):
                yield wanted.slice(done, step).collect().get_columns()

    return _table(top.columns, top.iter_rows(), parts, tally)


def parquet_table(file: File, tally: Tally) -> Table:
    plain = file.stream is file.packed and getattr(file.stream, "name", None) == file.name
    # An absolute path cannot be taken for the address of a server.
    source = os.path.abspath(file.name) if plain else io.BytesIO()
    for piece in () if isinstance(source, str) else file.pieces():
        source.write(piece)  # type: ignore[union-attr]
        tally.spool.reserve(2 * len(piece))
    return polars_table(pl.scan_parquet(source, glob=False), (), tally, is_file=True)


def pandas_table(first: Any, rest: Iterator[Any], tally: Tally) -> Table:
    """The ids in the index come first, and lose their name unless an option asks for it."""

    def named(frame: Any) -> list[tuple[str, Any]]:
        levels, wanted = id_levels(frame.index), map(column_key, tally.wanted.required)
        asked = len(levels) > 1 or column_key(str(frame.index.name)) in wanted
        ids = [(str(x.name or "") * asked, x) for x in levels if x.name not in frame.columns]
        return ids + [(item_name(label), column) for label, column in frame.items()]

    def parts(positions: list[int]) -> Iterator[list[Any]]:
        step = _CHUNK_CELLS // max(len(positions), 32)
        for frame in chain([first], rest):
            for start in range(0, max(len(frame), 1), step):
                columns = named(frame.iloc[start : start + step])
                if [name for name, _ in columns] != header:
                    raise InputError(
                        "The data frames differ in their columns. Add them one by one."
                    )
                yield [columns[at][1] for at in positions]

    whole = named(first)
    header = [name for name, _ in whole]
    top = zip(*(column.array[:HEAD_ROWS] for _, column in whole), strict=True)
    return _table(header, top, parts, tally)


def cursor_table(header: Sequence[object], rows: Iterator[Any], tally: Tally) -> Table:
    """Return rows that each have a cell for every name."""
    top = list(islice(rows, HEAD_ROWS))

    def parts(positions: list[int]) -> Iterator[list[Any]]:
        remaining = chain(top, rows)
        while some := list(islice(remaining, _RECORDS_AT_ONCE)):
            yield [[row[at] for row in some] for at in positions]

    return _table(header, top, parts, tally)


def records_table(records: Iterator[Any], tally: Tally) -> Table:
    """Return mappings, with the keys of the first ones as columns."""
    first = list(islice(records, _RECORDS_AT_ONCE))
    keys = dict.fromkeys(key for record in first if hasattr(record, "keys") for key in dict(record))

    def cells(number: int, record: Any) -> list[object]:
        if not hasattr(record, "keys") or not (values := dict(record)).keys() <= keys.keys():
            raise InputError(
                f"{tally.source}: entry {number:,} is not a record with the keys of the first "
                f"{len(first):,}. Give the first record every key."
            )
        return list(map(values.get, keys))

    return cursor_table(list(keys), starmap(cells, enumerate(chain(first, records), 1)), tally)
