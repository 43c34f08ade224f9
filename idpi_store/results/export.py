"""Results as CSV that is safe to open in a spreadsheet, and as strict JSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np

from idpi_store.results.columns import Column, object_array, values_of
from idpi_store.results.table import Results, Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_BOOLEANS = np.array(["false", "true"], object)
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=bytes.hex
).encode


def one_row(record: dict[str, Any]) -> Results[Row]:
    return Results({field: object_array([value]) for field, value in record.items()})


def write_csv(file: TextIO, fields: Sequence[str], blocks: Iterable[Results[Any]]) -> None:
    """Write lists as JSON arrays, and text so that no spreadsheet takes it for a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_csv_cell, fields))
    for block in blocks:
        writer.writerows(zip(*map(_csv_cells, block.columns.values()), strict=True))


def _csv_cells(column: Column) -> list[Any]:
    if not isinstance(column, np.ndarray) or column.dtype == bool:
        return _json_texts(column)
    return list(map(_csv_cell, column)) if column.dtype == object else values_of(column)


def _csv_cell(value: object) -> object:
    if isinstance(value, list | dict | bool):
        return _encode(value)
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return value.hex() if isinstance(value, bytes) else value


def write_json(file: TextIO, fields: Sequence[str], blocks: Iterable[Results[Any]]) -> None:
    """Write one array with an object on each line. A number too large for JSON becomes null."""
    line = "{" + ",".join(f"{_encode(field).replace('%', '%%')}:%s" for field in fields) + "}"
    lead = "[\n"
    for block in blocks:
        rows = zip(*map(_json_texts, block.columns.values()), strict=True)
        file.write(lead + ",\n".join(map(line.__mod__, rows)))
        lead = ",\n"
    file.write("[]\n" if lead == "[\n" else "\n]\n")


def _json_texts(column: Column) -> list[Any]:
    """Return values whose `str` is their JSON."""
    if not isinstance(column, np.ndarray):
        return column.to_json()
    if column.dtype == object:
        return [_encode(None if value in (math.inf, -math.inf) else value) for value in column]
    if column.dtype == bool:
        return values_of(_BOOLEANS[column.astype(int)])
    return values_of(np.where(np.isfinite(column), column, np.array("null", object)))
