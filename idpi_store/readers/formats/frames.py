"""Sources with named columns as grids: data frames, Parquet files, cursors and records."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, starmap
from typing import Any

import numpy as np
import polars as pl

from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.errors import InputError
from idpi_store.readers.formats.grid import HEAD_ROWS, Chunk, Grid, trimmed
from idpi_store.readers.formats.objects import id_levels, value_text
from idpi_store.readers.formats.streams import File
from idpi_store.readers.specification import column_key
from idpi_store.readers.tally import Tally

_CHUNK_CELLS = 24_000_000
_RECORDS_AT_ONCE = 50_000


@contextmanager
def as_input_error(name: str) -> Iterator[None]:
    """Report a damaged file, or a column of a type that has no text, as bad input."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {name}: {str(error).splitlines()[0]}") from None


class Frames(Grid):
    """`read` yields the columns at some positions, part by part. No other is converted."""

    headed = True

    def __init__(
        self,
        tally: Tally,
        header: Sequence[object],
        top: Iterable[Iterable[object]],
        read: Callable[[list[int]], Iterable[list[pl.Series]]],
    ) -> None:
        self.name, self._progress, self._read = tally.source, tally.progress, read
        rows = islice(top, max(10, min(HEAD_ROWS, 50_000 // max(len(header), 1))))
        self.head = [trimmed(map(item_name, header)), *(trimmed(map(_shown, row)) for row in rows)]

    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        positions, done = sorted(set(columns)), 0
        for part in self._read(positions):
            frame = pl.DataFrame(dict(zip(map(str, positions), part, strict=True)))
            if frame.height:
                yield Chunk(frame, np.arange(frame.height) + done + 1, f"{self.name}, row")
            done += frame.height
            self._progress.tick(f"Reading {self.name}", done, None)


def _is_list(cell: object) -> bool:
    return isinstance(cell, Iterable) and not isinstance(cell, str | bytes | Mapping)


def _shown(cell: object) -> str:
    return "['...']" if _is_list(cell) else "..." if isinstance(cell, Mapping) else value_text(cell)


def _series(cells: Sequence[object], source: str) -> pl.Series:
    """Return Python values as a column of text, or of lists of text."""
    if not set(map(type, cells)) <= {str, int, float, type(None)} and any(map(_is_list, cells)):
        wrapped: Iterable[Any] = (cell if _is_list(cell) else [cell] for cell in cells)
        lists = [list(map(value_text, cell)) for cell in wrapped]
        refuse_unstorable(list(chain.from_iterable(lists)), source)
        return pl.Series(lists, dtype=pl.List(pl.String))
    texts = [c if type(c) is str else str(c) if type(c) is int else value_text(c) for c in cells]
    refuse_unstorable(texts, source)
    return pl.Series(texts, dtype=pl.String)


def polars_grid(source: Any, rest: Iterable[Any], tally: Tally) -> Frames:
    """Return a Polars frame, lazy or not, or an Arrow table as a grid."""
    with as_input_error(tally.source):
        frame = source if isinstance(source, pl.LazyFrame) else pl.DataFrame(source).lazy()
        names = frame.collect_schema().names()
        top = frame.head(HEAD_ROWS).collect().iter_rows()

    def read(positions: list[int]) -> Iterator[list[pl.Series]]:
        wanted, step = frame.select(pl.nth(positions)), _CHUNK_CELLS // max(len(positions), 32)
        for done in range(0, wanted.select(pl.len()).collect().item(), step):
            yield wanted.slice(done, step).collect().get_columns()
        for more in map(pl.DataFrame, rest):
            yield [more[names[at]] for at in positions]

    return Frames(tally, names, top, read)


def parquet_grid(file: File, tally: Tally) -> Frames:
    with as_input_error(file.name):
        if file.stream is file.packed and getattr(file.stream, "name", None) == file.name:
            # An absolute path cannot be taken for the address of a server.
            return polars_grid(pl.scan_parquet(os.path.abspath(file.name), glob=False), (), tally)
        return polars_grid(pl.scan_parquet(io.BytesIO(b"".join(file.pieces()))), (), tally)


def pandas_grid(first: Any, rest: Iterator[Any], tally: Tally) -> Frames:
    """Return pandas frames with the same columns as a grid."""
    header, columns = list(zip(*_columns(first, tally.wanted.required), strict=True)) or [(), ()]

    def read(positions: list[int]) -> Iterator[list[pl.Series]]:
        for frame in chain([first], rest):
            found = _columns(frame, tally.wanted.required)
            if tuple(name for name, _ in found) != header:
                raise InputError("The data frames differ in their columns. Add them one by one.")
            yield [pandas_series(found[at][1], tally.source) for at in positions]

    top = zip(*(column.array[:HEAD_ROWS] for column in columns), strict=True)
    return Frames(tally, header, top, read)


def _columns(frame: Any, wanted: Sequence[str]) -> list[tuple[str, Any]]:
    """The ids in the index come first, and lose their name unless it is among the `wanted`."""
    columns = [(item_name(label), column) for label, column in frame.items()]
    levels, own = id_levels(frame.index), {label for label, _ in columns}
    asked = len(levels) > 1 or column_key(str(frame.index.name)) in map(column_key, wanted)
    return [(str(x.name or "") * asked, x) for x in levels if x.name not in own] + columns


def pandas_series(column: Any, source: str) -> pl.Series:
    """Convert a pandas column, which Polars itself can do only with pyarrow."""
    kind = getattr(column.dtype, "subtype", column.dtype)
    if isinstance(kind, np.dtype) and kind.kind in "biuf":
        return pl.Series(np.asarray(column))
    # pandas takes Python strings that agree up to a NUL for one value, and cannot number lists.
    if kind == np.dtype(object) or getattr(kind, "storage", "") == "python" or kind.type is list:
        return _series(column.tolist(), source)
    codes, values = column.factorize()
    # A missing value has the code -1, and so takes the last entry.
    return _series([*values.tolist(), None], source).gather(codes)


def rows_grid(header: Sequence[object], rows: Iterator[Sequence[object]], tally: Tally) -> Frames:
    """Return rows that each have a cell for every name, such as those of a cursor, as a grid."""
    top = list(islice(rows, HEAD_ROWS))

    def read(positions: list[int]) -> Iterator[list[pl.Series]]:
        remaining = chain(top, rows)
        while some := list(islice(remaining, _RECORDS_AT_ONCE)):
            yield [_series([row[at] for row in some], tally.source) for at in positions]

    return Frames(tally, header, top, read)


def records_grid(records: Iterator[Any], tally: Tally) -> Frames:
    """Return mappings as a grid, whose columns are the keys of the first ones."""
    first = list(islice(records, _RECORDS_AT_ONCE))
    keys = dict.fromkeys(key for record in first if hasattr(record, "keys") for key in dict(record))

    def cells(number: int, record: Any) -> list[object]:
        if not hasattr(record, "keys") or not (values := dict(record)).keys() <= keys.keys():
            raise InputError(
                f"{tally.source}: entry {number:,} is not a record with the keys of the first "
                f"{len(first):,}. Give the first record every key."
            )
        return list(map(values.get, keys))

    return rows_grid(list(keys), starmap(cells, enumerate(chain(first, records), 1)), tally)
