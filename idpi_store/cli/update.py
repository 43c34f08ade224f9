"""The commands that change a store."""

import glob
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.options import Argument, Option, switch
from idpi_store.cli.output import View, say, show_summary
from idpi_store.cli.tables import write_table
from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import counted, printable

if TYPE_CHECKING:
    from idpi_store.results.summaries import Update
    from idpi_store.store import Store


@command(
    "date_format wait format",
    "on-add",
    files=Argument(list[str], "FILE", "Files, or - for standard input.", None),
    layout=Option(str, "NAME", "baskets, long, onehot or table."),
    transaction=Option(list[str], "COL", "The column of transaction ids. Repeatable."),
    item=Option(list[str], "COL", "The column of items. Several give typed items."),
    label=Option(str, "COL", "The column of item labels."),
    labels=Option(Path, "FILE", "A file of items and their labels."),
    categories=Option(Path, "FILE", "A file of items and their category at each level."),
    attribute=Option(
        list[str], "COL", "Keep this column's value for each transaction. Repeatable."
    ),
    item_prefix=Option(str, "TEXT", "Put this before each item, in place of column=."),
    item_separator=Option(str, "CHAR", "What separates several items inside one cell."),
    date=Option(list[str], "COL", "The column of dates. Repeat it for a column of times."),
    quantity=Option(str, "COL", "Leave out rows where this column is not positive."),
    ignore_item=Option(list[str], "NAME", "Never store this item. Repeatable."),
    ignore_case=switch("Treat Milk and milk as one item."),
    separator=Option(str, "CHAR", "What separates cells."),
    quotes=Option(bool, None, "Whether quotes enclose cells.", None, "--quotes/--no-quotes"),
    encoding=Option(str, "NAME", "The text encoding."),
    sheet=Option(str, "NAME", "The sheet of a workbook."),
    header=Option(bool, None, "Whether the first row names columns.", None, "--header/--no-header"),
    database=Option(str, "URL", "An SQLAlchemy URL, such as postgresql://reader@db/shop."),
    query=Option(str, "SQL", "The query whose rows --database gives."),
    batch=Option(str, "NAME", "A name for what is added."),
    again=switch("Add content that was added before."),
    on_existing=Option(
        str, "WAY", "For an id stored with other items: merge, replace, new or refuse."
    ),
    keep_days=Option(int, "N", "From now on keep the newest N days only; 0 keeps all."),
    dry_run=switch("Show what was understood; store nothing."),
)
def add(store: "Store", view: View, files: list[str] | None, **options: Any) -> None:
    """Add transactions and update every saved result.

    The store is created if need be, and remembers how its files are read.

    \b
    Example: idpi add shop.db orders.csv --transaction order_id --item sku
    """
    update = store.add(*expanded(files or [], windows=os.name == "nt"), **options)
    if update.dry_run and view.is_table:
        _show_understanding(update)
    elif update.is_first or options["item_prefix"] is not None:
        for source in update.understood:
            SCREEN.note(_reading(source))
    verb = "Would add" if update.dry_run else "Added"
    named = f' as batch "{", ".join(update.batches)}"' if update.batches else ""
    lines = [f"{verb} {counted(update.added, 'transaction')}{named}."]
    if update.merged and update.new_items and not update.added:
        lines[0] += f" {counted(update.new_items, 'new item')}."
    if update.added:
        largest = counted(update.largest_basket, "item")
        lines[0] += f" {counted(update.new_items, 'new item')}; the largest basket has {largest}."
    counts = {"Merged": update.merged, "Replaced": update.replaced, "Expired": update.removed}
    lines += [f"{what}: {counted(n, 'transaction')}." for what, n in counts.items() if n]
    lines += [f"Skipped {reason}: {count:,}." for reason, count in update.skipped.items()]
    _summarise(update, lines, view)


def expanded(files: list[str], *, windows: bool) -> list[str]:
    """Expand wildcards where no shell has. That must not reach other arguments, such as items."""
    patterns = {file for file in files if windows and not os.path.exists(file)}
    return [
        name for file in files for name in (file in patterns and sorted(glob.glob(file))) or [file]
    ]


def _reading(source: dict[str, Any]) -> str:
    """Say how a source was understood, so that a wrong reading is seen at once."""
    apart = "source", "first", "sample basket"
    choices = "; ".join(f"{key} {value}" for key, value in source.items() if key not in apart)
    sample = source.get("sample basket")
    lines = [f"Read {source['source']} as: {choices}.", f"A sample basket: {sample}."]
    return "\n".join(map(printable, lines[: 1 + bool(sample)]))


def _show_understanding(update: "Update") -> None:
    for source in update.understood:
        say("\n".join(f"{key}: {value}" for key, value in source.items() if key != "first"))
        if first := source["first"]:
            write_table(
                [key for key in first[0] if any(row[key] is not None for row in first)], first
            )


def _summarise(update: "Update", lines: list[str], view: View) -> None:
    total = counted(update.n_transactions, "transaction")
    closing = "Nothing was stored." if update.dry_run else f"The store holds {total}."
    SCREEN.note(*lines, *update.notes, closing)
    if not view.is_table:
        show_summary(asdict(update), view.format)


@command(
    "date_format wait format",
    batch=Option(str, "NAME", "Undo this batch; `info` lists them."),
    before=Option(str, "DATE", "Remove all dated earlier, and keep it out."),
    transaction=Option(list[str], "ID", "Remove this transaction. Repeatable."),
)
def drop(store: "Store", view: View, **options: Any) -> None:
    """Remove transactions and update every saved result.

    \b
    Example: idpi drop shop.db --before 2025-01-01
    """
    update = store.drop(**options)
    _summarise(update, [f"Removed {counted(update.removed, 'transaction')}."], view)


@command(
    "measure wait",
    check=Option(str, "NAME", "The saved check to remove."),
    groups=switch("Remove the saved groups."),
)
def forget(store: "Store", view: View, **options: Any) -> None:
    """Remove a saved analysis, a saved check or the saved groups.

    With no options, remove whatever saved work is damaged.

    \b
    Example: idpi forget shop.db --measure likelihood-ratio
    """
    store.forget(**options)
    SCREEN.note("Forgotten. The transactions are untouched.")


@command("wait cluster")
def vacuum(store: "Store", view: View) -> None:
    """Erase dropped transactions from the file, and shrink it.

    \b
    Example: idpi vacuum shop.db
    """
    store.vacuum()
    SCREEN.note("The file was written afresh.")
