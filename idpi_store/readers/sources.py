"""Hands each kind of source to its reader, importing only what that one needs."""

import sys
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.forks import require_polars
from idpi_store.base.progress import Progress
from idpi_store.errors import UsageError
from idpi_store.readers.baskets import Baskets, ReadOptions
from idpi_store.readers.objects import read_array, read_iterable, read_sparse
from idpi_store.readers.request import make_request
from idpi_store.readers.tally import Tally
from idpi_store.readers.text import open_file


def read(
    source: Any, options: ReadOptions, remembered: dict[str, Any], progress: Progress
) -> Baskets:
    """Return the transactions of a path, "-", an iterable of baskets, a frame or a matrix.

    `remembered` is the `Baskets.remembered` of the store's previous source, or empty. It is
    left unchanged. Raise InputError for bad data and UsageError for a bad option.
    """
    for option in ("separator", "encoding", "date_format", "sheet"):
        if not isinstance(value := getattr(options, option), str | None):
            raise UsageError(f"{option} must be a string, not {value!r}.")
    if isinstance(source, str | PathLike):
        from idpi_store.readers.files import read_file

        with open_file(source, progress) as file:
            baskets = read_file(file, options, Tally(file.name, options, remembered))
        baskets.origin = source
        return baskets
    tally = Tally("the data", options, remembered)
    if _is(source, "polars", "DataFrame", "LazyFrame") or _is(source, "pandas", "DataFrame"):
        from idpi_store.readers.files import read_grid
        from idpi_store.readers.frames import pandas_grid, polars_grid

        require_polars()
        request = make_request(options, remembered)
        if _is(source, "pandas", "DataFrame"):
            grid = pandas_grid("the data frame", source, request.required, progress)
        else:
            grid = polars_grid("the data frame", source, progress)
        return read_grid(grid, request, options, tally)
    if isinstance(source, np.ndarray):
        return read_array(source, options, tally, progress)
    if _is(source, "scipy.sparse", "sparray", "spmatrix"):
        return read_sparse(source, options, tally)
    if _is(source, "polars", "Series"):
        require_polars()
    rows = source.to_list() if _is(source, "polars", "Series") else source
    baskets = read_iterable(rows, options, tally, progress)
    if _is(source, "pandas", "Series"):
        from idpi_store.readers.frames import index_ids

        baskets.ids = index_ids(source.index)
    return baskets


def _is(source: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without an import: no instance exists before its module is loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(source, tuple(getattr(loaded, c) for c in classes))
