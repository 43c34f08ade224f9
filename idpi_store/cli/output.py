"""Standard output: results as a table for people, or as CSV or JSON for programs."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from idpi_store.cli.options import Format
from idpi_store.cli.tables import write_table
from idpi_store.cli.terminal import SCREEN, wrapped
from idpi_store.results.display import counted, display_columns

if TYPE_CHECKING:
    from idpi_store.results.table import Results

_TABLE_ROWS = 40


def show(
    results: "Results[Any]",
    output: Format,
    limit: int | None,
    brief: Sequence[str] | None = None,
    **style: Any,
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
        write_table(fields, list(shown.records()), **style)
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


def _use_utf8() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def export(output: Format, fields: Sequence[str], blocks: "Iterable[Results[Any]]") -> None:
    from idpi_store.results.export import write_csv, write_json

    _use_utf8()
    (write_csv if output is Format.CSV else write_json)(sys.stdout, fields, blocks)
