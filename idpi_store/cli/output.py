"""Standard output: results as a table for people, or as CSV or JSON for programs."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from idpi_store.cli.options import Format
from idpi_store.cli.terminal import SCREEN, wrapped
from idpi_store.results.display import cell_text, counted, display_columns, printable

if TYPE_CHECKING:
    from idpi_store.results.table import Results

_TABLE_ROWS = 40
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


def show(
    results: "Results[Any]", output: Format, limit: int | None, brief: Sequence[str] | None = None
) -> None:
    """Print the notes, then the results. A table has only the fields in `brief`, if given."""
    for note in results.notes:
        SCREEN.note(note)
    SCREEN.clear()
    if output is not Format.TABLE:
        export(output, results.fields, (results if limit is None else results[:limit]).blocks())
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
        from idpi_store.results.export import one_row

        export(output, list(summary), [one_row(dict(summary))])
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


def export(output: Format, fields: Sequence[str], blocks: "Iterable[Results[Any]]") -> None:
    from idpi_store.results.export import write_csv, write_json

    _use_utf8()
    (write_csv if output is Format.CSV else write_json)(sys.stdout, fields, blocks)
