"""Standard output: results as a table for people, or as CSV or JSON for programs."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from idpi_store.cli.options import Format
from idpi_store.cli.tables import BAR, write_table
from idpi_store.cli.terminal import SCREEN, wrapped
from idpi_store.results.display import counted, display_columns

if TYPE_CHECKING:
    from idpi_store.results.table import Results

TABLE_ROWS = 40


class View(NamedTuple):
    """How the user wants a result shown."""

    format: Format
    limit: int | None
    stats: bool


def show(
    results: "Results[Any]",
    view: View,
    brief: Sequence[str] | None = None,
    *,
    is_whole: bool = True,
    lead: str | None = None,
    **style: Any,
) -> None:
    """Print the notes, then the results. A table follows its `lead`, and has the `brief` fields."""
    output, limit, stats = view
    for note in results.notes:
        SCREEN.note(note)
    SCREEN.clear()
    if output is Format.TABLE:
        if lead:
            say(f"{lead}\n")
        shown = results[: TABLE_ROWS if limit is None else limit]
        fields = [
            f for f in brief or display_columns(results.fields) if f in (*results.fields, BAR)
        ]
        if len(shown):
            write_table(fields, list(shown.records()), **style)
        if len(shown) < len(results):
            count = (
                f"{len(shown):,} of {counted(len(results), 'row')}"
                if is_whole
                else f"the first {counted(len(shown), 'row')}"
            )
            say(
                f"Showing {count}."
                + " --limit N shows more, and --format csv or json all." * (limit is None)
            )
        elif len(results) == 0:
            say("No results.")
    else:
        export(output, results.fields, (results if limit is None else results[:limit]).blocks())
    if stats:
        work = results.details["work"]
        SCREEN.say(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in work.items()))


def show_summary(summary: Mapping[str, Any], output: Format) -> None:
    """Print one object as JSON, or as CSV with one row."""
    SCREEN.clear()
    from idpi_store.results.export import one_row, printable_json

    if output is Format.CSV:
        export(output, list(summary), [one_row(dict(summary))])
    else:
        _use_utf8()
        print(printable_json(json.dumps(summary, ensure_ascii=False, allow_nan=False, indent=2)))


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
