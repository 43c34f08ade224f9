"""The commands that look at a store without searching it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from idpi_store.cli.options import (
    Format,
    Limit,
    MeasureName,
    OutputFormat,
    Quiet,
    StorePath,
    option,
)
from idpi_store.cli.output import say, show, show_summary
from idpi_store.cli.tables import write_table
from idpi_store.cli.terminal import SCREEN, opened
from idpi_store.results.display import counted, settings_text

if TYPE_CHECKING:
    from idpi_store.results.summaries import Info

_BATCHES_SHOWN = 10
_CHOICES = {
    *("layout", "transaction", "item", "label", "date", "quantity", "separator", "sheet"),
    *("date_format", "ignore_case", "ignore_item", "on_existing", "keep_days", "expired_before"),
}


def changes(
    path: StorePath,
    measure: MeasureName = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Show what the last update changed in the saved results.

    \b
    Example: idpi changes shop.db
    """
    with opened(path, quiet) as store:
        show(
            store.changes(measure=measure),
            output,
            limit,
            ["measure", "change", "items", "support", "fcv"],
        )


def transactions(
    path: StorePath,
    items: Annotated[list[str], typer.Argument(metavar="ITEM", help="The itemset.")],
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """List the transactions behind an itemset.

    \b
    Example: idpi transactions shop.db flour sugar
    """
    with opened(path, quiet) as store:
        found = store.transactions(items, limit=None if output is Format.TABLE else limit)
        show(
            found,
            output,
            limit,
            ["transaction_id", *["date"] * any(found["date"]), "items"],
            most_names=5,
        )


def items(
    path: StorePath,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="Part of a name or label.")
    ] = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Find items by name or label, commonest first.

    \b
    Example: idpi items shop.db milk
    """
    with opened(path, quiet) as store:
        show(store.items(text), output, limit)


def info(
    path: StorePath, output: OutputFormat = Format.TABLE, limit: Limit = None, quiet: Quiet = False
) -> None:
    """Summarise a store, its batches and its saved work.

    \b
    Example: idpi info shop.db
    """
    with opened(path, quiet) as store:
        summary = store.info()
        if output is not Format.TABLE:
            show_summary(summary, output)
            return
        total = counted(summary.n_transactions, "transaction")
        say(f"{total} of {counted(summary.n_items, 'item')}.")
        for line in [*_remembered(summary), *map(_analysis_text, summary.analyses)]:
            say(line)
        for saved in summary.checks:
            say(f'Saved check "{saved.name}": {counted(saved.n_itemsets, "itemset")}.')
        hidden = max(len(summary.batches) - (_BATCHES_SHOWN if limit is None else limit), 0)
        if shown := summary.batches[hidden:]:
            say("")
            rows = [
                {"batch": b.name, "transactions": b.n_transactions, "added": b.added_at}
                for b in shown
            ]
            write_table(list(rows[0]), rows)
        if hidden:
            say(f"Earlier batches, not shown: {hidden:,}. --limit N shows more.")


def _remembered(summary: "Info") -> list[str]:
    policy = {key: summary[key] for key in ("on_existing", "keep_days", "expired_before")}
    listed = []
    for key, value in {**summary.reading, **policy}.items():
        # The other keys are what the readers noted for themselves.
        if value and key in _CHOICES:
            shown = ", ".join(map(repr, value)) if isinstance(value, list) else repr(value)
            listed.append(key.replace("_", "-") + ("" if value is True else f" {shown}"))
    return [f"Remembered: {'; '.join(listed)}."] * bool(listed)


def _analysis_text(analysis: "Info") -> str:
    parts = []
    if analysis.threshold is not None:
        found = counted(analysis.n_maximal, "maximal itemset")
        how = " (auto)" if analysis.asked == "auto" else ""
        parts.append(f"{found} at threshold {analysis.threshold:.12g}{how}")
    if analysis.complete_down_to not in (None, analysis.threshold):
        parts.append(f"explored down to {analysis.complete_down_to:.12g}")
    parts.append(f"{counted(analysis.n_pairs, 'pair')} down to {analysis.pair_threshold:.12g}")
    parts += settings_text(analysis.min_support, analysis.max_size, analysis.without)
    return f"{analysis.measure}: {'; '.join(parts)}. {analysis.note or ''}".strip()


def sql(
    path: StorePath,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One statement that only reads.")],
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Query the store in SQL, read-only.

    \b
    Example: idpi sql shop.db "SELECT items, support FROM mfci WHERE size > 2"
    """
    with opened(path, quiet) as store:
        found = store.sql(query)
        show(found, output, limit, found.fields, verbatim=True)


def verify(path: StorePath, output: OutputFormat = Format.TABLE, quiet: Quiet = False) -> None:
    """Check the file, and recount everything saved.

    \b
    Example: idpi verify shop.db
    """
    with opened(path, quiet) as store:
        checked = store.verify()
        if output is not Format.TABLE:
            show_summary(checked, output)
            return
        say(
            "OK: the file is sound, and a recount of "
            f"{counted(checked.n_transactions, 'transaction')} "
            f"agrees with {counted(len(checked.analyses), 'saved analysis', 'saved analyses')} "
            f"and {counted(len(checked.checks), 'saved check')}."
        )


def backup(
    path: StorePath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the copy.")],
    overwrite: Annotated[bool, option("--overwrite", None, "Replace FILE if it exists.")] = False,
    quiet: Quiet = False,
) -> None:
    """Write a consistent copy that opens anywhere.

    \b
    Example: idpi backup shop.db shop-monday.db
    """
    with opened(path, quiet) as store:
        store.backup(file, overwrite=overwrite)
        SCREEN.note(f"Wrote {file}.")
