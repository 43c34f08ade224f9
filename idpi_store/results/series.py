"""Columns as Polars series."""

import numpy as np
import polars as pl

from idpi_store.base.arrays import Ints
from idpi_store.results.columns import Column, ItemLists, Splits


def series_of(column: Column) -> pl.Series:
    """Return a column with null for an undefined number, and lists as lists."""
    if isinstance(column, Splits):
        sides = pl.concat([series_of(column.first), series_of(column.second)], rechunk=True)
        in_turn = np.arange(len(sides)).reshape(2, -1).T.ravel()
        return _nested(sides.gather(in_turn), np.full(len(column), 2))
    if isinstance(column, ItemLists):
        # A group cannot be empty, so each list is led by a name that is then dropped.
        names, places = column.used_names()
        led = pl.Series([*names, ""]).gather(np.insert(places, column.lists.offsets[:-1], -1))
        return _nested(led, column.lists.sizes + 1).list.slice(1)
    values = column.tolist() if column.dtype == object else column
    return pl.Series(values, strict=False, nan_to_null=True)


def _nested(values: pl.Series, sizes: Ints) -> pl.Series:
    """Cut `values` into lists. Polars takes no offsets, so they are grouped by their list."""
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    frame = pl.DataFrame({"owner": owners, "values": values}).set_sorted("owner")
    return frame.group_by("owner", maintain_order=True).agg("values")["values"]
