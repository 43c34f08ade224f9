"""The commands that say what is different: between selections, by a key, or since an update."""

from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.options import LISTING, SELECTION, Format, Option
from idpi_store.cli.output import View, show
from idpi_store.cli.tables import bar
from idpi_store.results.display import counted, printable, rough_text, share_text
from idpi_store.results.notes import wobble_text

if TYPE_CHECKING:
    from idpi_store.results.table import Results
    from idpi_store.results.verdict import Verdict
    from idpi_store.store import Store

_FEWEST_CHANGES = 10
"""A table has room for this many, so a few that are not notable are shown too."""


@command(
    f"{SELECTION} with_items without min_support max_size alpha adjust time_limit {LISTING}",
    against=Option(list[str], "KEY=VALUE", "The other side, in place of all the rest. Repeatable."),
    by=Option(str, "WHAT", "tie or share.", "tie"),
)
def compare(store: "Store", view: View, **options: Any) -> None:
    """Show what differs between some transactions and the others.

    By tie, that is how closely two items go together, whatever their popularity and the size of
    baskets. By share, it is how often items and pairs occur.

    \b
    Example: idpi compare shop.db --where days_ago=0..6
    """
    found = store.compare(**options)
    by = found.details["by"]
    text = share_text if by == "share" else lambda tie: rough_text(tie).replace("inf", "infinite")
    show(
        found,
        view,
        ["items", "higher_in", "support", "other_support", by, f"other_{by}"],
        lead=found[0].explanation if len(found) else None,
        texts=dict.fromkeys([by, f"other_{by}"], lambda record, field: text(record[field])),
    )


def show_breakdown(verdicts: "Results[Verdict]", view: View, key: str, *, is_one: bool) -> None:
    """Show the rows of `check --per`, each with a bar for its share. A trend is shown whole."""
    largest = max(filter(None, verdicts["share"]), default=1)
    fields = ["per", "support", "n_transactions", "share", "bar", "lift", "adjusted_significant"]
    verdicts.columns |= {"bar": verdicts.columns["share"]} if view.format is Format.TABLE else {}
    show(
        verdicts,
        view._replace(limit=len(verdicts)) if is_one and view.limit is None else view,
        ["items"] * (not is_one) + fields,
        headings={"per": printable(key), "bar": "", "n_transactions": "out of"},
        texts={
            "per": lambda record, _: printable(record["per"] or "(none)"),
            "share": lambda record, _: share_text(record["share"] or 0),
            "bar": lambda record, _: bar((record["share"] or 0) / largest),
        },
    )


@command(f"measure {LISTING}")
def changes(store: "Store", view: View, **options: Any) -> None:
    """Show what the last update changed in the saved results.

    A table leads with the notable changes, and counts those that only stepped across the threshold.

    \b
    Example: idpi changes shop.db
    """
    found = store.changes(**options)
    n_notable, is_table = sum(found["notable"]), view.format is Format.TABLE
    measure = ["measure"] * (len(set(found["measure"])) > 1)
    related = ["related"] * any(found["related"][: view.limit])
    lead = f"{counted(n_notable, 'notable change')}." if n_notable else "No notable change."
    if len(found) > n_notable:
        lead += f" {wobble_text(len(found) - n_notable, 'other ' * (n_notable > 0))}"
    show(
        found,
        view._replace(limit=max(n_notable, _FEWEST_CHANGES))
        if is_table and view.limit is None
        else view,
        [*measure, "notable", "change", "items", "support", "fcv", *related],
        lead=lead if len(found) else None,
        texts=dict.fromkeys(["support", "fcv"], _before_and_after),
        most_names=8,
    )


def _before_and_after(record: Any, field: str) -> str:
    values = record[f"previous_{field}"], record[field]
    text = rough_text if field == "fcv" else "{:,}".format
    return " to ".join("none" if value is None else text(value) for value in values)
