"""The commands of the MFCI paper."""

from typing import Annotated

from idpi_store.cli.options import (
    Alpha,
    Format,
    Limit,
    MaxItemsets,
    MaxSize,
    MeasureName,
    MinSupport,
    OutputFormat,
    Quiet,
    Stats,
    StorePath,
    Threshold,
    TimeLimit,
    With,
    Without,
    option,
)
from idpi_store.cli.output import show, show_work
from idpi_store.cli.terminal import opened


def mine(
    path: StorePath,
    threshold: Threshold = None,
    measure: MeasureName = None,
    min_support: MinSupport = None,
    max_size: MaxSize = None,
    with_items: With = None,
    without: Without = None,
    max_itemsets: MaxItemsets = None,
    time_limit: TimeLimit = None,
    check: Annotated[
        bool, option("--check", None, "Add verdicts, corrected for the search.")
    ] = False,
    alpha: Alpha = 0.05,
    save: Annotated[bool, option("--save", None, "Make this call the saved analysis.")] = False,
    stats: Stats = False,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Find the maximal fully-correlated itemsets.

    The first call for a measure is saved, kept up to date, and supplies the options that later
    calls leave out. With no threshold at all, one is chosen that chance cannot explain.

    \b
    Example: idpi mine shop.db --threshold 10
    """
    with opened(path, quiet) as store:
        results = store.mine(
            threshold,
            measure=measure,
            min_support=min_support,
            max_size=max_size,
            with_items=with_items,
            without=without,
            max_itemsets=max_itemsets,
            time_limit=time_limit,
            check=check,
            alpha=alpha,
            save=save,
        )
        brief = [
            "items",
            "support",
            *["correlation"] * (not check),
            "fcv",
            "productive",
            "non_redundant",
        ]
        show(results, output, limit, brief + ["truncated"] * bool(results.details["max_size"]))
        if stats:
            show_work(results)


def pairs(
    path: StorePath,
    threshold: Threshold = None,
    measure: MeasureName = None,
    min_support: MinSupport = None,
    with_items: With = None,
    without: Without = None,
    max_itemsets: MaxItemsets = None,
    time_limit: TimeLimit = None,
    stats: Stats = False,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """List the correlated pairs.

    The lowest threshold asked for is saved, and any higher one is answered from the store.

    \b
    Example: idpi pairs shop.db --threshold 5 --with yogurt
    """
    with opened(path, quiet) as store:
        results = store.pairs(
            threshold,
            measure=measure,
            min_support=min_support,
            with_items=with_items,
            without=without,
            max_itemsets=max_itemsets,
            time_limit=time_limit,
        )
        show(results, output, limit)
        if stats:
            show_work(results)


def estimate(
    path: StorePath,
    threshold: Annotated[
        list[float] | None, option("--threshold", "T", "A threshold to estimate. Repeatable.")
    ] = None,
    measure: MeasureName = None,
    search: Annotated[str, option("--search", "NAME", "upper-bound, 1d or 2d.")] = "2d",
    stats: Stats = False,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Show what each threshold would cost, before any search.

    \b
    Example: idpi estimate shop.db --measure chi-square
    """
    with opened(path, quiet) as store:
        results = store.estimate(threshold, measure=measure, search=search)
        show(results, output, limit)
        if stats:
            show_work(results)
