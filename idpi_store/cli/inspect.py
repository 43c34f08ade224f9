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
from idpi_store.cli.output import say, show, show_summary, write_table
from idpi_store.cli.terminal import SCREEN, opened
from idpi_store.results.display import counted, set_text

if TYPE_CHECKING:
    from idpi_store.results.summaries import Info

_BATCHES_SHOWN = 10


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
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="The itemset.")],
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
        show(found, output, limit, ["transaction_id", *["date"] * any(found["date"]), "items"])


def items(
    path: StorePath,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Part of a name or label.")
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
        say(
            f"{counted(summary.n_transactions, 'transaction')} of {counted(summary.n_items, 'item')}."
        )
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
            say(
                f"{counted(hidden, 'earlier batch', 'earlier batches')} not shown; --limit N shows more."
            )


def _remembered(summary: "Info") -> list[str]:
    choices = {
        **summary.reading,
        **{key: summary[key] for key in ("on_existing", "keep_days", "expired_before")},
    }
    listed = [
        f"{key.replace('_', '-')} {', '.join(map(str, value)) if isinstance(value, list) else repr(value)}"
        for key, value in choices.items()
        if value
    ]
    return [f"Remembered: {'; '.join(listed)}."] * bool(listed)


def _analysis_text(analysis: "Info") -> str:
    text = f"{analysis.measure}: {counted(analysis.n_pairs, 'pair')} down to {analysis.pair_threshold:.12g}"
    if analysis.threshold is not None:
        how = " (auto)" if analysis.asked == "auto" else ""
        text += f"; {counted(analysis.n_maximal, 'maximal itemset')} at threshold {analysis.threshold:.12g}{how}"
    if analysis.complete_down_to not in (None, analysis.threshold):
        text += f"; explored down to {analysis.complete_down_to:.12g}"
    text += f"; minimum support {analysis.min_support}"
    text += f"; at most {analysis.max_size} items" if analysis.max_size else ""
    text += f"; without {set_text(analysis.without)}" if analysis.without else ""
    return f"{text}. {analysis.note or ''}".strip()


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
        show(found, output, limit, found.fields)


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
            f"OK: the file is sound, and a recount of {counted(checked.n_transactions, 'transaction')} "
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
