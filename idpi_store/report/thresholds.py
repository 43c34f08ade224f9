"""The report's second view: all that is maximal at some threshold, with its verdict."""

from decimal import ROUND_FLOOR, Context, Decimal
from itertools import count
from typing import NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import Floats, Ints
from idpi_store.base.spelling import command
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci.ladder import rung_above, threshold_at
from idpi_store.queries.check import check_found
from idpi_store.queries.scope import Scope
from idpi_store.report.packing import Items, Table, marked, table
from idpi_store.results.columns import ItemLists, values_of
from idpi_store.results.display import names_text, number_text, rough_text, set_text, settings_text
from idpi_store.results.verdict import Verdict
from idpi_store.saved.calls import Options, settle
from idpi_store.saved.deepen import deepen
from idpi_store.saved.drafts import Draft
from idpi_store.statistics.corrections import ALPHA
from idpi_store.statistics.verdicts import LONGEST_QUERY
from idpi_store.storage import analyses, findings
from idpi_store.storage.analyses import Analysis
from idpi_store.storage.findings import ItemsetRows

MOST_ITEMSETS = 150_000
MOST_ENTRIES = 1_500_000
"""Items, summed over the itemsets."""
MOST_SUBSETS = 200_000_000
"""Subsets to count for the verdicts, summed over the itemsets."""
MOST_PAIR_LEVELS = 300_000
"""Distinct correlations of pairs, from which the page counts the pairs."""


class Tree(NamedTuple):
    """An analysis, with the itemsets and the pairs' correlations from `lower_end` up."""

    analysis: Analysis
    rows: ItemsetRows
    correlations: Floats
    lower_end: float


def tree_of(
    snapshot: Snapshot, measure: str | None, threshold: float | None, scope: Scope
) -> tuple[Tree, Draft | None]:
    """Return a saved analysis, by default the only one, deepened if need be."""
    saved = analyses.load_analyses(snapshot.db) if snapshot.is_whole else {}
    mined = {name: each.saved.mfci for name, each in saved.items() if each.saved.mfci}
    chosen = arguments.measure_of(measure or (next(iter(mined)) if len(mined) == 1 else None))
    shown = mined.get(chosen.name)
    options = Options() if shown else Options(threshold)
    if scope.without:
        options = options._replace(without=scope.without)
        if shown:
            least, longest, _, budget = shown.settings
            options = Options(shown.threshold, least, longest, scope.without, budget)
    call = settle(snapshot, chosen, options, "mfci")
    # What one page leaves out is not to become the saved analysis.
    call = call._replace(storable=call.storable and not scope.without)
    lowest = None if threshold is None else arguments.threshold_of(threshold, chosen)
    if shown and (tree := call.own_tree) and (lowest is None or lowest >= tree.threshold):
        lowest = tree.threshold if lowest is None else lowest
        rows = findings.load_itemsets(snapshot.db, call.stored, None)
        pairs = findings.load_pairs(snapshot.db, call.stored, lowest)
        return Tree(shown, rows, pairs.correlation, lowest), None
    call = call if lowest is None else call._replace(target=lowest, shown=None)
    grown, draft = deepen(snapshot, call, save=False)
    analysis = call.reached(shown.threshold if shown else grown.threshold)
    return Tree(analysis, grown.rows, grown.pairs.correlation, grown.threshold), draft


def itemsets_table(items: Items, snapshot: Snapshot, tree: Tree, scope: Scope) -> Table:
    """Where there is too much for a page, "lowest" is above the tree's lower end."""
    analysis, rows, correlations, lower_end = tree
    names = ItemLists.from_json(rows.items[: MOST_ITEMSETS + 1])
    lowest = _lowest_that_fits(rows.fcv, names.lists.sizes, correlations, lower_end)
    names = names[: np.count_nonzero(rows.fcv >= lowest)]
    bounds = {
        field: values_of(getattr(rows, field)[: len(names)])
        for field in ("fcv", "superset_fcv", "beyond_fcv")
    }
    catalog = snapshot.catalog
    left_out = catalog.left_out(analysis.settings.without)
    verdicts = check_found(snapshot, catalog.codes_of(names), ALPHA, scope.keys, left_out)
    verdicts.columns |= {"items": names, "labels": marked(items, names)}
    verdicts.columns["support"] = rows.support[: len(names)]
    said = zip(*map(_verdict_texts, verdicts), strict=True) if len(names) else [()] * 5
    texts = dict(zip(("verdict", "says", "first", "second", "third"), said, strict=True))
    floors = [max(lowest, each or lowest) for each in bounds["superset_fcv"]]
    texts["fcv"] = tuple(map(typeable, bounds["fcv"], floors))
    bars = "support", "weakest_expected", "adjusted_expected"
    fields = "items", *bars, "productive", "non_redundant", "adjusted_significant"
    cut = (
        f"The slider stops at {lowest:.12g}, not {lower_end:.12g}: lower thresholds hold too much "
        f"for one page. All that is shown is exact, and {command('mine')} lists the rest."
    )
    levels, n_pairs = np.unique(correlations[correlations >= lowest], return_counts=True)
    columns = {field: verdicts.columns[field] for field in fields}
    settings = ", ".join(settings_text(*analysis.settings[:3]))
    cuts = [cut] * (lowest > lower_end)
    if unsaid := [name for name in analysis.settings.without if name not in scope.without]:
        cuts.append(f"The saved analysis leaves out {names_text(unsaid)}, and so does this view.")
    return table(items, columns, texts, (), cuts) | {
        **bounds,
        "bars": bars,
        "lead": "The higher a score, the more clearly a count exceeds chance. "
        f"The measure is {analysis.measure} ({settings}).",
        "start": max(analysis.threshold, lowest),
        "lowest": lowest,
        "pair_levels": levels[::-1].tolist(),
        "pair_counts": n_pairs[::-1].tolist(),
    }


def _verdict_texts(verdict: Verdict) -> tuple[str, str, str, str, str]:
    """Return a verdict in a word, its reason, and the captions of its three bars."""
    seen = f"{verdict.support:,} seen"
    if verdict.productive is None:
        return "not tested", "It has too many items to try every split.", seen, "", ""
    words = ["productive" if verdict.productive else "not productive"]
    words += ["but explained away"] * (verdict.productive and not verdict.adjusted_significant)
    words += ["redundant"] * (not verdict.non_redundant)
    if not verdict.weakest[0]:
        return ", ".join(words), "It has too many items to name its weakest split.", seen, "", ""
    says = verdict.explanation.replace(set_text(verdict.labels), "This itemset", 1)
    adjusted = verdict.adjusted_expected if verdict.productive else None
    return (
        ", ".join(words),
        says,
        seen,
        f"{number_text(verdict.weakest_expected)} by chance",
        "" if adjusted is None else f"{rough_text(adjusted)} by chance, after adjusting",
    )


def typeable(score: float, floor: float) -> str:
    """Write a score so that, read back, it is at most `score` and above `floor` if that can be."""
    for digits in count(4):
        text = f"{Context(digits, ROUND_FLOOR).plus(Decimal(repr(score))):f}"
        if float(text) > floor or float(text) == score:
            return text
    raise AssertionError


def _lowest_that_fits(fcv: Floats, sizes: Ints, correlations: Floats, lower_end: float) -> float:
    """Return `lower_end`, or else the lowest round threshold at which every limit holds.

    `fcv` falls, and `sizes` covers at least its first MOST_ITEMSETS.
    """
    n_subsets = 1 << np.where(sizes > LONGEST_QUERY, LONGEST_QUERY // 2, sizes)
    too_many = (
        (np.arange(len(sizes)) >= MOST_ITEMSETS)
        | (np.cumsum(sizes) > MOST_ENTRIES)
        | (np.cumsum(n_subsets) > MOST_SUBSETS)
    )
    levels = np.unique(correlations)[::-1]
    left_out = np.concatenate([fcv[np.flatnonzero(too_many)], levels[MOST_PAIR_LEVELS:]])
    best = float(left_out.max(initial=-np.inf))
    return lower_end if best < lower_end else threshold_at(rung_above(best))
