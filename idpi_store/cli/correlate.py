"""The commands of the MFCI paper, and `groups`, which builds on its tree."""

from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.options import COUNTING, LISTING, PAIR_FORMAT, SCOPE, SELECTION, Option, switch
from idpi_store.cli.output import View, show

if TYPE_CHECKING:
    from idpi_store.results.table import Results, Row
    from idpi_store.store import Store


@command(f"{COUNTING} with_items without alpha adjust time_limit {LISTING}")
def groups(store: "Store", view: View, **options: Any) -> None:
    """Show the families of items that go together. Start here.

    Each row has a core, the items related to it, and how many times more often the core occurs
    than chance and basket size explain. The list is saved and kept up to date.

    \b
    Example: idpi groups shop.db
    """
    show_groups(store.groups(**options), view)


def show_groups(found: "Results[Row]", view: View) -> None:
    brief = ["items", "related", "support", "expected_support", "lift"]
    show(found, view, brief, most_names=8)


@command(
    f"threshold measure {SCOPE} alpha adjust stats {LISTING}",
    check=switch("Add verdicts, corrected for the search."),
    save=switch("Make this call the saved analysis."),
)
def mine(store: "Store", view: View, **options: Any) -> None:
    """Find the maximal fully-correlated itemsets.

    The first call for a measure is saved and kept up to date, and a call without a threshold or
    settings shows it. Otherwise a threshold left out is chosen so that chance cannot explain it.

    \b
    Example: idpi mine shop.db --threshold 10
    """
    found = store.mine(**options)
    scores = ["correlation", "fcv", "beyond_size"]
    if options["check"]:
        scores = ["fcv", "productive", "non_redundant", "adjusted_significant"]
    truncated = ["truncated"] * bool(found.details["max_size"])
    show(found, view, ["items", "support", *scores, *truncated])


@command(f"threshold measure {SCOPE.replace('max_size', '')} stats {LISTING}", format=PAIR_FORMAT)
def pairs(store: "Store", view: View, **options: Any) -> None:
    """List the correlated pairs.

    The lowest threshold asked for is saved, and any higher one is answered from the store.

    \b
    Example: idpi pairs shop.db --threshold 5 --with yogurt
    """
    show(store.pairs(**options), view)


@command(
    f"{SELECTION} measure stats {LISTING}",
    threshold=Option(list[float], "T", "A threshold to estimate. Repeatable."),
    search=Option(str, "NAME", "upper-bound, 1d or 2d.", "2d"),
)
def estimate(store: "Store", view: View, **options: Any) -> None:
    """Show what each threshold would cost, before any search.

    \b
    Example: idpi estimate shop.db --measure chi-square
    """
    show(store.estimate(**options), view)
