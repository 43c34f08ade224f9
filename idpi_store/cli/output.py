"""Standard output: results as a table for people, or in a format for programs."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from idpi_store.cli.options import Format
from idpi_store.cli.tables import BAR, write_table
from idpi_store.cli.terminal import SCREEN, wrapped
from idpi_store.errors import UsageError
from idpi_store.results.display import counted, display_columns

if TYPE_CHECKING:
    from idpi_store.results.table import Results

_TABLE_ROWS = 40
_RECORDS_AT_ONCE = 1000


class View(NamedTuple):
    """How the user wants a result shown."""

    format: Format
    limit: int | None
    stats: bool

    @property
    def is_table(self) -> bool:
        return self.format is Format.TABLE

    @property
    def n_rows(self) -> int:
        """The most that a table shows."""
        return _TABLE_ROWS if self.limit is None else self.limit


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
    SCREEN.note(*results.notes)
    SCREEN.clear()
    if view.is_table:
        if lead:
            say(f"{lead}\n")
        shown = results[: view.n_rows]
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
    elif output is Format.GRAPHML:
        from idpi_store.results.graphml import write_graphml

        write_graphml(_bytes_out(), results[:limit].columns)
    else:
        export(output, results.fields, [results[:limit]])
    if stats:
        work = results.details["work"]
        SCREEN.say(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in work.items()))


def show_summary(summary: Mapping[str, Any], output: Format) -> None:
    """Print one object as JSON, or as one row."""
    SCREEN.clear()
    if output is Format.JSON:
        from idpi_store.results.json_text import printable_json

        text = json.dumps(summary, ensure_ascii=False, allow_nan=False, indent=2)
        _bytes_out().write(printable_json(f"{text}\n"))
    else:
        export_records(output, list(summary), [summary])


def say(text: str) -> None:
    SCREEN.clear()
    print(wrapped(text, wrap=sys.stdout.isatty()))


def refuse_unreadable(output: Format) -> None:
    """Raise UsageError, before any work is done, if the output would garble a terminal."""
    if output is Format.PARQUET and sys.stdout.isatty():
        raise UsageError(
            "Parquet is not text. Send it to a file, as in: idpi ... --format parquet > out.parquet"
        )


def _bytes_out() -> BinaryIO:
    sys.stdout.flush()
    return sys.stdout.buffer


def export(output: Format, fields: Sequence[str], parts: "Iterable[Results[Any]]") -> None:
    from idpi_store.results.export import write_csv, write_json, write_parquet

    write = {Format.CSV: write_csv, Format.JSON: write_json, Format.PARQUET: write_parquet}[output]
    write(_bytes_out(), fields, (part.columns for part in parts))


def export_records(
    output: Format, fields: Sequence[str], records: Iterable[Mapping[str, Any]]
) -> None:
    """Export rows that come one at a time. They are gathered, since each part has its cost."""
    from idpi_store.results.columns import columns_of
    from idpi_store.results.table import Results

    rows = (list(record.values()) for record in records)
    batches = iter(lambda: list(islice(rows, _RECORDS_AT_ONCE)), [])
    export(output, fields, (Results(columns_of(fields, batch)) for batch in batches))
