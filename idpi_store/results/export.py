r"""Results as CSV and as strict JSON, both safe to print and to open in a spreadsheet.

A character that would do harm is written `\uXXXX`, which JSON readers undo. To recover a name
from a plain CSV cell, undo those, then drop the first of any apostrophes that lead a formula.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np

from idpi_store.results.columns import Column, object_array, values_of
from idpi_store.results.table import Results, Row

_OBEYED_IN_JSON = "".join(
    map(chr, [*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)])
)
"""The controls, line separators and bidirectional overrides that JSON lets through."""
_SIGNS = "-=+@\uff0d\uff1d\uff0b\uff20"
_FORMULA = re.compile(rf"'* *[{_SIGNS}\t\r\n]")
_BEFORE_FORMULA = f'(?=[ "]*[{_SIGNS}])'
# A spreadsheet that splits at semicolons or tabs sees our quotes in the middle of its cells and
# ignores them, so that any such separator, or a line end, may start a formula.
_HARMFUL = re.compile(
    rf"[\x00-\x08\x0b-\x1f{_OBEYED_IN_JSON}]|[;\t\n]{_BEFORE_FORMULA}|\\(?=u[0-9a-fA-F]{{4}})"
)
_HARMFUL_SEMICOLON = re.compile(f";{_BEFORE_FORMULA}")
_ORDINARY = re.compile(rf"(?![' {_SIGNS}])[^\x00-\x1f{_OBEYED_IN_JSON};\\]*")
"""Text that needs quotes at most. Telling so is much cheaper than searching it for harm."""
_BOOLEANS = np.array(["false", "true"], object)
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=bytes.hex
).encode


def one_row(record: dict[str, Any]) -> Results[Row]:
    return Results({field: object_array([value]) for field, value in record.items()})


def write_csv(file: TextIO, fields: Sequence[str], blocks: Iterable[Results[Any]]) -> None:
    """Write lists as JSON arrays, and text so that no spreadsheet takes it for a formula."""
    file.write(_csv_lines([[_csv_cell(field)] for field in fields]))
    for block in blocks:
        file.write(_csv_lines(list(map(_csv_cells, block.columns.values()))))


def _csv_lines(columns: list[list[Any]]) -> str:
    if len(columns) == 1:
        # Readers skip an empty line.
        columns = [['""' if cell == "" else cell for cell in columns[0]]]
    line = ",".join(["%s"] * len(columns)) + "\n"
    text = "".join(map(line.__mod__, zip(*columns, strict=True)))
    # What is left to escape is in JSON cells, and one pass over them all is cheapest.
    return _HARMFUL_SEMICOLON.sub(_escape, printable_json(text))


def _csv_cells(column: Column) -> list[Any]:
    """Return values whose `str` is their CSV."""
    if not isinstance(column, np.ndarray):
        return list(map(_quoted, column.to_json()))
    if column.dtype == bool:
        return _json_texts(column)
    if column.dtype == object:
        return list(map(_csv_cell, column))
    undefined = np.isnan(column)
    return values_of(
        np.where(undefined, np.array("", object), column) if undefined.any() else column
    )


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        if not _ORDINARY.fullmatch(value):
            value = "'" * bool(_FORMULA.match(value)) + _HARMFUL.sub(_escape, value)
        return _quoted(value)
    if isinstance(value, list | dict | bool):
        return _quoted(_encode(value))
    return value.hex() if isinstance(value, bytes) else "" if value is None else value


def _quoted(text: str) -> str:
    if '"' in text or "," in text or ";" in text or "\t" in text or "\n" in text:
        text = text.replace('"', '""')
        return f'"{text}"'
    return text


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def printable_json(text: str) -> str:
    """Return the same JSON with no character that a terminal would obey."""
    # A regular expression would take nearly as long as making the text did.
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
    suspects = units[(units - 0x7F < 0x21) | (units - 0x2028 < 0x42)]  # Unsigned, so it wraps.
    for character in set(map(chr, np.unique(suspects))).intersection(_OBEYED_IN_JSON):
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


def write_json(file: TextIO, fields: Sequence[str], blocks: Iterable[Results[Any]]) -> None:
    """Write one array with an object on each line. A number too large for JSON becomes null."""
    line = "{" + ",".join(f"{_encode(field).replace('%', '%%')}:%s" for field in fields) + "}"
    lead = "[\n"
    for block in blocks:
        rows = zip(*map(_json_texts, block.columns.values()), strict=True)
        file.write(lead + printable_json(",\n".join(map(line.__mod__, rows))))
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
