"""The commands that look at a store without searching it."""

import contextlib
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.options import LISTING, SELECTION, Argument, switch
from idpi_store.cli.output import View, export, say, show, show_summary
from idpi_store.cli.tables import write_table
from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import counted, printable, settings_text, values_text

if TYPE_CHECKING:
    from idpi_store.results.summaries import Info
    from idpi_store.store import Store

_BATCHES_SHOWN = 10
_VALUES_SHOWN = 7
_CHOICES = {
    *("layout", "transaction", "item", "label", "date", "quantity", "separator", "sheet"),
    *("attribute", "item_prefix", "item_separator", "quotes"),
    *("date_format", "ignore_case", "ignore_item", "on_existing", "keep_days", "expired_before"),
}


@command(f"{SELECTION} {LISTING}", items=Argument(list[str], "ITEM", "The itemset."))
def transactions(store: "Store", view: View, items: list[str], **options: Any) -> None:
    """List the transactions behind an itemset.

    \b
    Example: idpi transactions shop.db flour sugar
    """
    limit = None if view.is_table else view.limit
    found = store.transactions(items, limit=limit, **options)
    show(found, view, ["transaction_id", *["date"] * any(found["date"]), "items"], most_names=5)


@command(f"{SELECTION} {LISTING}", text=Argument(str, "TEXT", "Part of a name or label.", None))
def items(store: "Store", view: View, **options: Any) -> None:
    """Find items by name or label, commonest first.

    \b
    Example: idpi items shop.db milk
    """
    show(store.items(**options), view)


@command(LISTING)
def info(store: "Store", view: View) -> None:
    """Summarise a store, its keys, its batches and its saved work.

    \b
    Example: idpi info shop.db
    """
    summary = store.info()
    if not view.is_table:
        show_summary(summary, view.format)
        return
    most = max(view.limit or 0, _VALUES_SHOWN)
    say(f"{counted(summary.n_transactions, 'transaction')} of {counted(summary.n_items, 'item')}.")
    for line in [*_remembered(summary), *map(_analysis_text, summary.analyses)]:
        say(line)
    if summary.n_groups is not None:
        say(f"Saved groups: {summary.n_groups:,}.")
    for saved in summary.checks:
        say(f'Saved check "{saved.name}": {counted(saved.n_itemsets, "itemset")}.')
    for what, listed in ("Keys", summary.key_values), ("Levels", summary.levels):
        lines = [f"  {printable(name)}: {values_text(each, most)}" for name, each in listed.items()]
        for line in [f"\n{what}:"] * bool(lines) + lines:
            say(line)
    hidden = max(len(summary.batches) - (_BATCHES_SHOWN if view.limit is None else view.limit), 0)
    if shown := summary.batches[hidden:]:
        say("")
        rows = [
            {"batch": b.name, "transactions": b.n_transactions, "added": b.added_at} for b in shown
        ]
        write_table(list(rows[0]), rows)
    if hidden:
        say(f"Earlier batches, not shown: {hidden:,}. --limit N shows more.")


def _remembered(summary: "Info") -> list[str]:
    policy = {key: summary[key] for key in ("on_existing", "keep_days", "expired_before")}
    listed = []
    for key, value in {**summary.reading, **policy}.items():
        # The other keys are what the readers noted for themselves.
        if (value or key in ("item_prefix", "quotes")) and key in _CHOICES:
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


@command(f"time_limit {LISTING}", query=Argument(str, "QUERY", "One statement that only reads."))
def sql(store: "Store", view: View, **options: Any) -> None:
    """Query the store in SQL, read-only.

    \b
    Example: idpi sql shop.db "SELECT items, support FROM mfci WHERE size > 2"
    """
    if not view.is_table:
        with contextlib.closing(store.sql_blocks(limit=view.limit, **options)) as blocks:
            first = next(blocks)
            export(view.format, first.fields, filter(len, chain([first], blocks)))
        return
    # One row more tells whether any are left.
    found = store.sql(limit=view.n_rows + 1, **options)
    show(found, view, found.fields, verbatim=True, is_whole=False)


@command("format")
def verify(store: "Store", view: View) -> None:
    """Check the file, and recount everything saved.

    \b
    Example: idpi verify shop.db
    """
    checked = store.verify()
    if not view.is_table:
        show_summary(checked, view.format)
        return
    say(
        "OK: the file is sound, and a recount of "
        f"{counted(checked.n_transactions, 'transaction')} "
        f"agrees with {counted(len(checked.analyses), 'saved analysis')} "
        f"and {counted(len(checked.checks), 'saved check')}."
    )


@command(
    file=Argument(Path, "FILE", "Where to write the copy."),
    overwrite=switch("Replace FILE if it exists."),
)
def backup(store: "Store", view: View, file: Path, overwrite: bool) -> None:
    """Write a consistent copy that opens anywhere.

    \b
    Example: idpi backup shop.db shop-monday.db
    """
    store.backup(file, overwrite=overwrite)
    SCREEN.note(f"Wrote {file}.")
