"""The commands that say what is different: between selections, by a key, or since an update."""

from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.options import COUNTING, LISTING, PAIR_FORMAT, Option
from idpi_store.cli.output import View, say, show
from idpi_store.cli.tables import BAR, bar
from idpi_store.results.display import (
    counted,
    keys_text,
    printable,
    rough_text,
    share_text,
    telling,
    tie_text,
    trend_scale,
)
from idpi_store.results.sentences import difference_text, wobble_text

if TYPE_CHECKING:
    from idpi_store.results.table import Results
    from idpi_store.results.verdict import Verdict
    from idpi_store.store import Store


@command(
    f"{COUNTING} against with_items without min_support max_size alpha adjust time_limit {LISTING}",
    by=Option(str, "WHAT", "tie or share.", "tie"),
    format=PAIR_FORMAT,
)
def compare(store: "Store", view: View, **options: Any) -> None:
    """Show what differs between some transactions and the others.

    By tie, that is how closely two items go together, allowing for their popularity and the size of
    baskets. By share, it is how often items and pairs occur.

    \b
    Example: idpi compare shop.db --where days_ago=0..6
    """
    found = store.compare(**options)
    by = found.details["by"]
    text = share_text if by == "share" else tie_text
    texts = dict.fromkeys([by, f"other_{by}"], lambda record, field: text(record[field]))
    texts["higher_in"] = lambda record, field: printable(found.details[record[field]] or "the rest")
    show(
        found,
        view,
        ["items", "higher_in", "support", "other_support", by, f"other_{by}"],
        lead=found[0].explanation if len(found) else None,
        texts=texts,
    )


def show_breakdown(verdicts: "Results[Verdict]", view: View, key: str, *, is_one: bool) -> None:
    """Show the rows of `check --per`, each with a bar for its share. A trend is shown whole."""
    sizes = verdicts["n_transactions"]
    largest, tells = (
        trend_scale(verdicts["share"], sizes),
        dict(zip(sizes, telling(sizes), strict=True)),
    )

    def share_bar(record: Any, _: str) -> str:
        length = min((record["share"] or 0) / largest, 1)
        return bar(length, is_faint=not tells[record["n_transactions"]])

    fields = ["per", "support", "n_transactions", "share", BAR, "lift", "adjusted_significant"]
    show(
        verdicts,
        view._replace(limit=len(verdicts)) if is_one and view.limit is None else view,
        ["items"] * (not is_one) + fields,
        lead=None if all(tells.values()) else "A faint bar rests on few transactions.",
        headings={"per": keys_text([key]), "n_transactions": "out of"},
        texts={
            "per": lambda record, _: printable(record["per"] or "(none)"),
            "share": lambda record, _: share_text(record["share"] or 0),
            BAR: share_bar,
        },
    )


@command(f"measure {LISTING}")
def changes(store: "Store", view: View, **options: Any) -> None:
    """Show what the last update changed in the saved results.

    A table shows the notable changes, and counts those that only crossed the threshold.

    \b
    Example: idpi changes shop.db
    """
    found = store.changes(**options)
    n_notable, n_all = sum(found["notable"]), len(found)
    lead = f"{counted(n_notable, 'notable change')}." if n_notable else "No notable change."
    if n_all > n_notable:
        lead += f" {wobble_text(n_all - n_notable, 'other ' * (n_notable > 0))}"
    if view.is_table and view.limit is None and n_all > n_notable:
        found, lead = found[:n_notable], f"{lead} --limit {n_all} lists all."
        if n_notable == 0:
            say(lead)
            return
    measure = ["measure"] * (len(set(found["measure"])) > 1)
    notable = ["notable"] * (len(found[: view.n_rows]) > n_notable)
    related = ["related"] * any(found["related"][: view.limit])
    show(
        found,
        view,
        [*measure, *notable, "change", "items", "support", "fcv", *related],
        lead=lead if n_all else None,
        headings={"related": ""},
        texts={
            "support": _before_and_after,
            "fcv": _before_and_after,
            "related": lambda record, _: difference_text(record),
        },
        most_names=8,
    )


def _before_and_after(record: Any, field: str) -> str:
    values = record[f"previous_{field}"], record[field]
    text = rough_text if field == "fcv" else "{:,}".format
    return " to ".join("none" if value is None else text(value) for value in values)
