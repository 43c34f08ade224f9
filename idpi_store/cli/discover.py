"""The commands of the IDPI paper and of the systems that it builds on."""

from typing import TYPE_CHECKING, Annotated

import typer

from idpi_store.cli.options import (
    AllowUnknown,
    Alpha,
    Format,
    Limit,
    MaxItemsets,
    MaxSize,
    MinSupport,
    OutputFormat,
    Quiet,
    SaveAs,
    StorePath,
    TimeLimit,
    With,
    Without,
    option,
)
from idpi_store.cli.output import export, say, show
from idpi_store.cli.terminal import opened
from idpi_store.errors import UsageError

if TYPE_CHECKING:
    from idpi_store.results.table import Results
    from idpi_store.results.verdict import Verdict


def check(
    path: StorePath,
    items: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ITEM", help="2 to 20 items. Put -- before any that start with a hyphen."
        ),
    ] = None,
    queries: Annotated[
        str | None,
        option("--queries", "FILE", "Check each line of this file, or of - for standard input."),
    ] = None,
    alpha: Alpha = 0.05,
    correction: Annotated[
        str, option("--correction", "NAME", "For many queries: none, holm, bh or layered.")
    ] = "none",
    subsets: Annotated[bool, option("--subsets", None, "Also judge every subset.")] = False,
    bipartitions: Annotated[
        bool, option("--bipartitions", None, "Show the test of every split.")
    ] = False,
    allow_unknown: AllowUnknown = False,
    save: SaveAs = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Is this itemset productive and non-redundant?

    Productive: no split into two independent parts explains its support. Non-redundant: no
    subset has the same support.

    \b
    Example: idpi check shop.db "whole milk" yogurt
    """
    with opened(path, quiet) as store:
        if bool(items) == (queries is not None):
            raise UsageError("Give either the items of one itemset, or --queries FILE.")
        verdicts = store.check_many(
            [items] if items else str(queries),
            alpha=alpha,
            correction=correction,
            subsets=subsets,
            allow_unknown=allow_unknown,
            save=save,
        )
        if bipartitions and output is not Format.TABLE:
            _write_bipartitions(verdicts[:limit], output)
            return
        if items and output is Format.TABLE:
            say(f"{verdicts[0].explanation}\n")
        show(
            verdicts,
            output,
            limit,
            ["items", "support", "expected_support", "p_value", "productive", "non_redundant"],
        )
        for verdict in verdicts[:limit] if bipartitions else ():
            say("")
            show(verdict.bipartitions, output, limit)


def _write_bipartitions(verdicts: "Results[Verdict]", output: Format) -> None:
    from idpi_store.results.export import one_row

    if output is Format.JSON:
        records = (
            {**v.to_dict(), "bipartitions": list(v.bipartitions.records())} for v in verdicts
        )
        export(output, [*verdicts.fields, "bipartitions"], map(one_row, records))
    elif len(verdicts):
        blocks = (block for verdict in verdicts for block in verdict.bipartitions.blocks())
        export(output, verdicts[0].bipartitions.fields, blocks)


def top(
    path: StorePath,
    k: Annotated[int, option("-k", "N", "How many itemsets.")] = 100,
    by: Annotated[str, option("--by", "VALUE", "leverage or lift.")] = "leverage",
    with_items: With = None,
    without: Without = None,
    min_support: MinSupport = None,
    max_size: MaxSize = None,
    alpha: Alpha = 0.05,
    max_itemsets: MaxItemsets = None,
    time_limit: TimeLimit = None,
    save: SaveAs = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Find the best significant itemsets.

    \b
    Example: idpi top shop.db -k 20 --by lift --with yogurt
    """
    with opened(path, quiet) as store:
        best = store.top(
            k,
            by=by,
            with_items=with_items,
            without=without,
            min_support=min_support,
            max_size=max_size,
            alpha=alpha,
            max_itemsets=max_itemsets,
            time_limit=time_limit,
            save=save,
        )
        show(
            best,
            output,
            limit,
            ["items", "support", "leverage", "lift", "p_value", "self_sufficient"],
        )


def frequent(
    path: StorePath,
    min_support: MinSupport = None,
    kind: Annotated[str, option("--kind", "KIND", "all, closed, maximal or generators.")] = "all",
    with_items: With = None,
    without: Without = None,
    max_size: MaxSize = None,
    max_itemsets: MaxItemsets = None,
    time_limit: TimeLimit = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """List the frequent itemsets.

    \b
    Example: idpi frequent shop.db --min-support 1% --kind maximal
    """
    with opened(path, quiet) as store:
        found = store.frequent(
            min_support,
            kind=kind,
            with_items=with_items,
            without=without,
            max_size=max_size,
            max_itemsets=max_itemsets,
            time_limit=time_limit,
        )
        show(found, output, limit, ["items", "support"])


def rules(
    path: StorePath,
    if_items: Annotated[
        list[str] | None, option("--if", "ITEM", "The antecedent holds this item. Repeatable.")
    ] = None,
    then: Annotated[
        list[str] | None, option("--then", "ITEM", "The consequent holds this item.")
    ] = None,
    min_confidence: Annotated[
        str, option("--min-confidence", "SHARE", "Such as 0.5 or 50%.")
    ] = "0",
    unfiltered: Annotated[bool, option("--all", None, "Every rule, significant or not.")] = False,
    with_items: With = None,
    without: Without = None,
    min_support: MinSupport = None,
    max_size: MaxSize = None,
    alpha: Alpha = 0.05,
    max_itemsets: MaxItemsets = None,
    time_limit: TimeLimit = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """List the significant association rules.

    \b
    Example: idpi rules shop.db --then yogurt
    """
    with opened(path, quiet) as store:
        found = store.rules(
            if_items=if_items,
            then=then,
            min_confidence=min_confidence,
            all=unfiltered,
            with_items=with_items,
            without=without,
            min_support=min_support,
            max_size=max_size,
            alpha=alpha,
            max_itemsets=max_itemsets,
            time_limit=time_limit,
        )
        show(
            found,
            output,
            limit,
            ["antecedent", "consequent", "support", "confidence", "lift", "p_value"],
        )


def suggest(
    path: StorePath,
    items: Annotated[list[str], typer.Argument(metavar="ITEM", help="The basket so far.")],
    k: Annotated[int, option("-k", "N", "How many suggestions.")] = 10,
    allow_unknown: AllowUnknown = False,
    time_limit: TimeLimit = None,
    output: OutputFormat = Format.TABLE,
    limit: Limit = None,
    quiet: Quiet = False,
) -> None:
    """Suggest what is likely missing from a basket.

    \b
    Example: idpi suggest shop.db flour sugar
    """
    with opened(path, quiet) as store:
        found = store.suggest(
            items, k=max(k, limit or 0), allow_unknown=allow_unknown, time_limit=time_limit
        )
        brief = [
            "item",
            "label",
            "antecedent",
            "support",
            "antecedent_support",
            "confidence",
            "lift",
        ]
        show(found, output, limit, brief)
