"""Polars frames, pandas frames and Parquet files as grids."""

import io
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from idpi_store.base.forks import require_polars
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.errors import InputError
from idpi_store.readers.cells import as_input_error, joined_key, stripped
from idpi_store.readers.grid import HEAD_ROWS, Chunk, find_row, trimmed
from idpi_store.readers.objects import value_text
from idpi_store.readers.text import File

_CHUNK_CELLS = 24_000_000
_PANDAS_INDEX = "__index_level_0__"


class Frame:
    """Named and typed columns. See `Grid`."""

    headed = True

    def __init__(
        self, name: str, frame: pl.LazyFrame, header: list[str], progress: Progress
    ) -> None:
        """`frame` has its columns named as in a `Chunk`."""
        self.name = name
        self._frame = frame
        self._watch = progress
        with as_input_error(name):
            top = frame.head(max(10, min(HEAD_ROWS, 50_000 // max(len(header), 1)))).collect()
        self.lists = [at for at, kind in enumerate(top.dtypes) if kind in (pl.List, pl.Array)]
        """The columns that hold a list in each cell."""
        rows = ([_shown(cell) for cell in row] for row in top.iter_rows())
        self.head = [trimmed(header), *map(trimmed, rows)]

    def chunks(self, start: int, width: int, columns: Sequence[int]) -> Iterator[Chunk]:
        step = max(_CHUNK_CELLS // max(len(columns), 32), 1000)
        wanted = self._frame.select(map(str, sorted(set(columns))))
        with as_input_error(self.name):
            total = wanted.select(pl.len()).collect().item()
            for done in range(0, total, step):
                frame = wanted.slice(done, step).collect()
                yield Chunk(frame, np.arange(frame.height) + done + 1, f"{self.name}, row")
                self._watch.tick(f"Reading {self.name}", done + frame.height, total)


def _shown(cell: object) -> str:
    return "[...]" if isinstance(cell, list | dict) else value_text(cell)


def polars_grid(name: str, source: pl.DataFrame | pl.LazyFrame, progress: Progress) -> Frame:
    with as_input_error(name):
        names = source.collect_schema().names()
    order = sorted(range(len(names)), key=lambda at: names[at] != _PANDAS_INDEX)
    frame = source.lazy().select(pl.nth(old).alias(str(new)) for new, old in enumerate(order))
    return Frame(name, frame, [names[at].replace(_PANDAS_INDEX, "") for at in order], progress)


def parquet_grid(file: File, progress: Progress) -> Frame:
    with as_input_error(file.name):
        if file.stream is file.packed and getattr(file.stream, "name", None) == file.name:
            # An absolute path cannot be taken for the address of a server.
            frame = pl.scan_parquet(os.path.abspath(file.name), glob=False)
        else:
            frame = pl.scan_parquet(io.BytesIO(b"".join(file.pieces())))
    return polars_grid(file.name, frame, progress)


def pandas_grid(name: str, source: Any, wanted: Sequence[str], progress: Progress) -> Frame:
    """Return a pandas frame as a grid. An index that is named or holds text comes first.

    Unless it is among the `wanted` columns it loses its name, which marks it as the ids.
    """
    columns = [(item_name(label), column) for label, column in source.items()]
    index = source.index
    if _holds_ids(index):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        own = {label for label, _ in columns}
        asked = index.nlevels > 1 or find_row([wanted], [str(index.name)]) is not None
        columns[:0] = [
            (str(level.name or "") if asked else "", level)
            for level in levels
            if level.name not in own
        ]
    frame = pl.LazyFrame({str(at): _series(column) for at, (_, column) in enumerate(columns)})
    return Frame(name, frame, [label for label, _ in columns], progress)


def _holds_ids(index: Any) -> bool:
    return any(index.names) or index.inferred_type == "string"


def index_ids(index: Any) -> pl.Series | None:
    """Return the ids in the index of a pandas series, if it is named or holds text."""
    if not _holds_ids(index):
        return None
    require_polars()
    parts = [stripped(_series(index.get_level_values(level))) for level in range(index.nlevels)]
    ids = joined_key(parts)
    if ids.n_unique() < len(ids) or any((part == "").any() for part in parts):
        raise InputError(
            "The index of the series gives the transaction ids, but some are empty or repeated. "
            "Make them distinct, or pass series.tolist() to do without ids."
        )
    return ids


def _series(column: Any) -> pl.Series:
    """Convert a pandas column, which Polars itself can do only with pyarrow."""
    kind = getattr(column.dtype, "subtype", column.dtype)
    if isinstance(kind, np.dtype) and kind.kind in "biuf":
        return pl.Series(np.asarray(column))
    try:
        codes, values = column.factorize()
        texts = [value_text(value) for value in values.tolist()]
    except (TypeError, NotImplementedError, UnicodeError, InputError):
        cells = (
            [cell] if isinstance(cell, str) or not hasattr(cell, "__iter__") else cell
            for cell in column
        )
        lists = [list(map(value_text, cell)) for cell in cells]
        refuse_unstorable(list(chain.from_iterable(lists)), "the data frame")
        return pl.Series(lists, dtype=pl.List(pl.String))
    # pandas itself takes strings that agree up to a NUL for one value.
    if kind == np.dtype(object) or getattr(kind, "storage", None) == "python":
        refuse_unstorable([cell for cell in column.tolist() if type(cell) is str], "the data frame")
    refuse_unstorable(texts, "the data frame")
    # A missing value has the code -1, and so takes the last entry.
    return pl.Series([*texts, None], dtype=pl.String).gather(codes)
