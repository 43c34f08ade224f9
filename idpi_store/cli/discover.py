"""The commands of the IDPI paper and of the systems that it builds on."""

from typing import TYPE_CHECKING, Any

from idpi_store.cli.commands import command
from idpi_store.cli.contrast import show_breakdown
from idpi_store.cli.options import (
    COUNTING,
    LISTING,
    PAIR_FORMAT,
    SCOPE,
    Argument,
    Format,
    Option,
    switch,
)
from idpi_store.cli.output import View, export_records, say, show
from idpi_store.cli.terminal import SCREEN
from idpi_store.errors import UsageError

if TYPE_CHECKING:
    from idpi_store.results.table import Results, Row
    from idpi_store.results.verdict import Verdict
    from idpi_store.store import Store


@command(
    f"{COUNTING} alpha adjust allow_unknown save {LISTING}",
    items=Argument(
        list[str], "ITEM", "2 to 20 items. Put -- before any that start with a hyphen.", None
    ),
    queries=Option(str, "FILE", "Check each line of this file, or of - for standard input."),
    correction=Option(str, "NAME", "For many queries: none, holm, bh or layered.", "none"),
    per=Option(list[str], "KEY", "A row for each value of a key, or band as in hour=..11,12.."),
    subsets=switch("Also judge every subset."),
    bipartitions=switch("Show the test of every split."),
)
def check(
    store: "Store",
    view: View,
    items: list[str] | None,
    queries: str | None,
    per: list[str] | None,
    bipartitions: bool,
    **options: Any,
) -> None:
    """Is this itemset productive and non-redundant?

    Productive: no split into two independent parts explains its support. Non-redundant: no
    subset has the same support.

    \b
    Example: idpi check shop.db "whole milk" yogurt
    """
    if bool(items) == (queries is not None):
        raise UsageError("Give either the items of one itemset, or --queries FILE.")
    key = per[0] if per else None
    if per and len(per) > 1:
        raise UsageError("--per takes one key.")
    verdicts = store.check_many([items] if items else str(queries), per=key, **options)
    if bipartitions and not view.is_table:
        SCREEN.note(*verdicts.notes)
        _write_bipartitions(verdicts[: view.limit], view.format)
        return
    if key is None:
        lead = _answer(verdicts[0]) if items and view.is_table else None
        tests = ["p_value", "productive", "non_redundant", "adjusted_significant"]
        show(verdicts, view, ["items", "support", "expected_support", *tests], lead=lead)
    else:
        show_breakdown(verdicts, view, key, is_one=bool(items) and not options["subsets"])
    for verdict in verdicts[: view.n_rows] if bipartitions else ():
        say("" if key is None else f"\n{key} {verdict.per or '(none)'}:")
        show(verdict.bipartitions, view)


def _answer(verdict: "Verdict") -> str:
    doubt = "There is no clear evidence that these"
    subject = "These" if verdict.adjusted_significant else doubt
    return f"{subject} {'all ' * (len(verdict.items) > 2)}go together.\n{verdict.explanation}"


def _write_bipartitions(verdicts: "Results[Verdict]", output: Format) -> None:
    if output is Format.JSON:
        records = (
            {**v.to_dict(), "bipartitions": list(v.bipartitions.records())} for v in verdicts
        )
        export_records(output, [*verdicts.fields, "bipartitions"], records)
    else:
        per = ["per"] * ("per" in verdicts.fields)
        records = (
            {field: getattr(verdict, field) for field in per} | record
            for verdict in verdicts
            for record in verdict.bipartitions.records()
        )
        sides = ["first", "second", "first_support", "second_support"]
        export_records(output, [*per, *sides, "expected_support", "p_value", "log10_p"], records)


@command(
    f"{SCOPE} alpha adjust save {LISTING}",
    k=Option(int, "N", "How many itemsets.", 100),
    by=Option(str, "VALUE", "leverage or lift.", "leverage"),
)
def top(store: "Store", view: View, **options: Any) -> None:
    """Find the best significant itemsets.

    \b
    Example: idpi top shop.db -k 20 --by lift --with yogurt
    """
    tests = ["p_value", "self_sufficient", "adjusted_significant"]
    show(store.top(**options), view, ["items", "support", "leverage", "lift", *tests])


@command(
    f"{SCOPE} {LISTING}", kind=Option(str, "KIND", "all, closed, maximal or generators.", "all")
)
def frequent(store: "Store", view: View, **options: Any) -> None:
    """List the frequent itemsets.

    \b
    Example: idpi frequent shop.db --min-support 1% --kind maximal
    """
    show(store.frequent(**options), view, ["items", "support"])


@command(
    f"{SCOPE} alpha adjust {LISTING}",
    if_items=Option(list[str], "ITEM", "The antecedent holds this item or PREFIX*. Repeatable."),
    then=Option(list[str], "ITEM", "The consequent holds this item or PREFIX*."),
    min_confidence=Option(str, "SHARE", "Such as 0.5 or 50%.", "0"),
    min_lift=Option(float, "X", "Such as 2.", 0),
    all=switch("Every rule, significant or not."),
)
def rules(store: "Store", view: View, **options: Any) -> None:
    """List the rules that chance and basket size do not explain.

    \b
    Example: idpi rules shop.db --then yogurt
    """
    found = store.rules(**options)
    if view.is_table:
        found = _unmirrored(found)
    brief = ["antecedent", "consequent", "support", "confidence", "lift", "odds_ratio"]
    show(found, view, brief + ["adjusted_significant"] * options["all"])


def _unmirrored(rules: "Results[Row]") -> "Results[Row]":
    """Of two rules between the same two items, keep the one with the higher confidence."""
    import numpy as np

    columns: dict[str, Any] = rules.columns
    sides = columns["antecedent"].lists, columns["consequent"].lists
    pairs = np.flatnonzero(sides[0].sizes + sides[1].sizes == 2)
    pairs = pairs[np.argsort(-columns["confidence"][pairs], kind="stable")]
    low, high = np.sort([side.items[side.offsets[pairs]] for side in sides], axis=0).astype(int)
    shown = np.ones(len(rules), bool)
    shown[np.delete(pairs, np.unique(low << 32 | high, return_index=True)[1])] = False
    if not shown.all():
        rules.notes.append(
            f"There are {len(rules):,} rules. Of two between the same two items, the table shows "
            "the one with the higher confidence."
        )
    return rules[shown]


@command(f"{COUNTING} with_items without alpha adjust time_limit {LISTING}", format=PAIR_FORMAT)
def apart(store: "Store", view: View, **options: Any) -> None:
    """List the pairs that avoid each other.

    These are substitutes, and items that exclude each other. By default it allows for basket size
    and, in a dated store, for the month.

    \b
    Example: idpi apart shop.db --with "whole milk"
    """
    found = store.apart(**options)
    adjusted = ["adjusted_expected"] * bool(found.details["adjust"])
    show(found, view, ["items", "support", "expected_support", *adjusted, "odds_ratio"])


@command(
    f"{COUNTING} allow_unknown time_limit {LISTING}",
    items=Argument(list[str], "ITEM", "The basket so far.", None),
    baskets=Option(str, "FILE", "Complete each line of this file, or of - for standard input."),
    k=Option(int, "N", "How many suggestions for a basket.", 10),
    without=Option(list[str], "ITEM", "Never suggest this item or PREFIX*. Repeatable."),
)
def suggest(
    store: "Store", view: View, items: list[str] | None, baskets: str | None, k: int, **options: Any
) -> None:
    """Suggest what is likely missing from a basket.

    Beside each suggestion is the basket's item that speaks most for it, and how often the two met.

    \b
    Example: idpi suggest shop.db flour sugar
    """
    if bool(items) == (baskets is not None):
        raise UsageError("Give either the items of one basket, or --baskets FILE.")
    if baskets is None:
        found = store.suggest(items, k=max(k, view.limit or 0), **options)
    else:
        found = store.suggest_many(baskets, k=k, **options)
    rule = ["antecedent", "support", "antecedent_support", "confidence", "lift"]
    show(found, view, ["basket", "item", "label", *rule])
