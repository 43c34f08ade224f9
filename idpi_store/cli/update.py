"""The commands that change a store."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from idpi_store.cli.options import (
    DateFormat,
    Format,
    MeasureName,
    OutputFormat,
    Quiet,
    StorePath,
    Wait,
    option,
)
from idpi_store.cli.output import say, show_summary
from idpi_store.cli.tables import write_table
from idpi_store.cli.terminal import SCREEN, opened
from idpi_store.results.display import counted

if TYPE_CHECKING:
    from idpi_store.results.summaries import Update


def add(
    path: StorePath,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE", help="Files, or - for standard input.")
    ] = None,
    layout: Annotated[
        str | None, option("--layout", "NAME", "baskets, long, onehot or table.")
    ] = None,
    transaction: Annotated[
        list[str] | None,
        option("--transaction", "COL", "The column of transaction ids. Repeatable."),
    ] = None,
    item: Annotated[
        list[str] | None, option("--item", "COL", "The column of items. Several give typed items.")
    ] = None,
    label: Annotated[str | None, option("--label", "COL", "The column of item labels.")] = None,
    labels: Annotated[
        Path | None, option("--labels", "FILE", "A file of items and their labels.")
    ] = None,
    date: Annotated[str | None, option("--date", "COL", "The column of dates.")] = None,
    date_format: DateFormat = None,
    quantity: Annotated[
        str | None, option("--quantity", "COL", "Leave out rows where this column is not positive.")
    ] = None,
    ignore_item: Annotated[
        list[str] | None, option("--ignore-item", "NAME", "Never store this item. Repeatable.")
    ] = None,
    ignore_case: Annotated[
        bool, option("--ignore-case", None, "Treat Milk and milk as one item.")
    ] = False,
    separator: Annotated[str | None, option("--separator", "CHAR", "What separates cells.")] = None,
    encoding: Annotated[str | None, option("--encoding", "NAME", "The text encoding.")] = None,
    sheet: Annotated[str | None, option("--sheet", "NAME", "The sheet of a workbook.")] = None,
    header: Annotated[
        bool | None, option("--header/--no-header", None, "Whether the first row names columns.")
    ] = None,
    batch: Annotated[str | None, option("--batch", "NAME", "A name for what is added.")] = None,
    again: Annotated[bool, option("--again", None, "Add content that was added before.")] = False,
    on_existing: Annotated[
        str | None,
        option(
            "--on-existing",
            "WAY",
            "For an id stored with other items: merge, replace, new or refuse.",
        ),
    ] = None,
    keep_days: Annotated[
        int | None,
        option("--keep-days", "N", "From now on keep the newest N days only; 0 keeps all."),
    ] = None,
    dry_run: Annotated[
        bool, option("--dry-run", None, "Show what was understood; store nothing.")
    ] = False,
    wait: Wait = 600,
    output: OutputFormat = Format.TABLE,
    quiet: Quiet = False,
) -> None:
    """Add transactions and update every saved result.

    The store is created if need be, and remembers how its files are read.

    \b
    Example: idpi add shop.db orders.csv --transaction order_id --item sku
    """
    with opened(path, quiet, create="on-add", wait=wait) as store:
        update = store.add(
            *files or (),
            layout=layout,
            transaction=transaction,
            item=item,
            label=label,
            labels=labels,
            date=date,
            date_format=date_format,
            quantity=quantity,
            ignore_item=ignore_item,
            ignore_case=ignore_case,
            separator=separator,
            encoding=encoding,
            sheet=sheet,
            header=header,
            batch=batch,
            again=again,
            on_existing=on_existing,
            keep_days=keep_days,
            dry_run=dry_run,
        )
        if dry_run and output is Format.TABLE:
            _show_understanding(update)
        verb = "Would add" if dry_run else "Added"
        named = f' as batch "{", ".join(update.batches)}"' if update.batches else ""
        lines = [f"{verb} {counted(update.added, 'transaction')}{named}."]
        if update.added:
            largest = counted(update.largest_basket, "item")
            lines[0] += (
                f" {counted(update.new_items, 'new item')}; the largest basket has {largest}."
            )
        counts = {"Merged": update.merged, "Replaced": update.replaced, "Expired": update.removed}
        lines += [f"{what}: {counted(n, 'transaction')}." for what, n in counts.items() if n]
        lines += [f"Skipped {reason}: {count:,}." for reason, count in update.skipped.items()]
        _summarise(update, lines, output)


def _show_understanding(update: "Update") -> None:
    for source in update.understood:
        say("\n".join(f"{key}: {value}" for key, value in source.items() if key != "first"))
        if first := source["first"]:
            write_table(
                [key for key in first[0] if any(row[key] is not None for row in first)], first
            )


def _summarise(update: "Update", lines: list[str], output: Format) -> None:
    total = counted(update.n_transactions, "transaction")
    closing = "Nothing was stored." if update.dry_run else f"The store holds {total}."
    for line in [*lines, *update.notes, closing]:
        SCREEN.note(line)
    if output is not Format.TABLE:
        show_summary(asdict(update), output)


def drop(
    path: StorePath,
    batch: Annotated[
        str | None, option("--batch", "NAME", "Undo this batch; `info` lists them.")
    ] = None,
    before: Annotated[
        str | None, option("--before", "DATE", "Remove all dated earlier, and keep it out.")
    ] = None,
    transaction: Annotated[
        list[str] | None, option("--transaction", "ID", "Remove this transaction. Repeatable.")
    ] = None,
    date_format: DateFormat = None,
    wait: Wait = 600,
    output: OutputFormat = Format.TABLE,
    quiet: Quiet = False,
) -> None:
    """Remove transactions and update every saved result.

    \b
    Example: idpi drop shop.db --before 2025-01-01
    """
    with opened(path, quiet, wait=wait) as store:
        update = store.drop(
            batch=batch, before=before, transaction=transaction, date_format=date_format
        )
        _summarise(update, [f"Removed {counted(update.removed, 'transaction')}."], output)


def forget(
    path: StorePath,
    measure: MeasureName = None,
    check: Annotated[str | None, option("--check", "NAME", "The saved check to remove.")] = None,
    wait: Wait = 600,
    quiet: Quiet = False,
) -> None:
    """Remove a saved analysis or a saved check.

    \b
    Example: idpi forget shop.db --measure likelihood-ratio
    """
    with opened(path, quiet, wait=wait) as store:
        store.forget(measure=measure, check=check)
        SCREEN.note("Forgotten. The transactions are untouched.")
