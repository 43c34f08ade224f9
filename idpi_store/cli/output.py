"""Standard output: results as a table for people, or as CSV or JSON for programs."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from idpi_store.cli.options import Format
from idpi_store.cli.terminal import SCREEN, wrapped
from idpi_store.results.display import cell_text, counted, display_columns, printable

if TYPE_CHECKING:
    from idpi_store.results.table import Results

_TABLE_ROWS = 40
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_HEADINGS = {
    "expected_support": "expected",
    "p_value": "p",
    "non_redundant": "non-\nredundant",
    "self_sufficient": "self-\nsufficient",
    "antecedent": "if",
    "consequent": "then",
    "antecedent_support": "out of",
    "transaction_id": "id",
}
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=bytes.hex).encode


def show(
    results: "Results[Any]", output: Format, limit: int | None, brief: Sequence[str] | None = None
) -> None:
    """Print the notes, then the results. A table has only the fields in `brief`, if given."""
    for note in results.notes:
        SCREEN.note(note)
    SCREEN.clear()
    if output is not Format.TABLE:
        write = write_csv if output is Format.CSV else write_json
        write(results.fields, (results if limit is None else results[:limit]).blocks())
        return
    shown = results[: _TABLE_ROWS if limit is None else limit]
    fields = [
        field for field in brief or display_columns(results.fields) if field in results.fields
    ]
    if len(shown):
        write_table(fields, list(shown.records()))
    if len(shown) < len(results):
        advice = "--limit N shows more, and --format csv or json all." if limit is None else ""
        say(f"Showing {len(shown):,} of {counted(len(results), 'row')}. {advice}".strip())
    elif len(results) == 0:
        say("No results.")


def show_work(results: "Results[Any]") -> None:
    work = results.details["work"]
    SCREEN.say(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in work.items()))


def show_summary(summary: Mapping[str, Any], output: Format) -> None:
    """Print one object as JSON, or as CSV with one row."""
    SCREEN.clear()
    if output is Format.CSV:
        write_csv(list(summary), [{key: [value] for key, value in summary.items()}])
    else:
        _use_utf8()
        print(json.dumps(summary, ensure_ascii=False, allow_nan=False, indent=2))


def say(text: str) -> None:
    SCREEN.clear()
    print(wrapped(text, wrap=sys.stdout.isatty()))


def write_table(fields: Sequence[str], records: Sequence[Mapping[str, Any]]) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    SCREEN.clear()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    cells = [[cell_text(record, field) for field in fields] for record in records]
    console = Console(highlight=False)
    narrowest = 0
    for field, column in zip(fields, zip(*cells, strict=True), strict=True):
        is_text = any(isinstance(record[field], str | list | bytes) for record in records)
        heading = _HEADINGS.get(field) or printable(field)
        width = max(map(cell_len, [*column, *heading.split("\n")]))
        narrowest += 2 + (min(width, 14) if is_text else width)
        table.add_column(
            Text(heading),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=not is_text or width <= 14,
        )
    for row in cells:
        table.add_row(*map(Text, row))
    # Rich would cut figures to fit. A table that is too wide wraps in the terminal instead.
    console.width = max(console.width, narrowest - 2)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _use_utf8() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def write_csv(fields: Sequence[str], blocks: Iterable[Mapping[str, list[Any]]]) -> None:
    """Write lists as JSON arrays, and text so that no spreadsheet takes it for a formula."""
    _use_utf8()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_csv_cell, fields))
    for block in blocks:
        columns = [
            column if set(map(type, column)) <= {int, float} else list(map(_csv_cell, column))
            for column in block.values()
        ]
        writer.writerows(zip(*columns, strict=True))


def _csv_cell(value: object) -> object:
    if isinstance(value, list | dict | bool):
        return _to_json(value)
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return value.hex() if isinstance(value, bytes) else value


def write_json(fields: Sequence[str], blocks: Iterable[Mapping[str, list[Any]]]) -> None:
    """Write one array with an object on each line. A number too large for JSON becomes null."""
    _use_utf8()
    lead = "[\n"
    for block in blocks:
        columns = [
            [None if value in (math.inf, -math.inf) else value for value in column]
            if math.inf in column or -math.inf in column
            else column
            for column in block.values()
        ]
        rows = zip(*columns, strict=True)
        sys.stdout.write(
            lead + ",\n".join(_to_json(dict(zip(fields, row, strict=True))) for row in rows)
        )
        lead = ",\n"
    print("[]" if lead == "[\n" else "\n]")
