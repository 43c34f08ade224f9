"""What a report holds, as the columns that assets/data.js reads."""

import math
from collections import Counter
from typing import Any

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged
from idpi_store.datasets.selection import Subset
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci.ladder import rung_above, threshold_at
from idpi_store.queries.check import check_found
from idpi_store.results.columns import ItemLists, Splits, values_of
from idpi_store.saved.changes import changes as list_changes
from idpi_store.statistics.corrections import ALPHA, layered_log_alphas
from idpi_store.statistics.verdicts import LONGEST_QUERY
from idpi_store.storage.analyses import Analysis
from idpi_store.storage.findings import ItemsetRows, PairRows

MOST_ITEMSETS = 150_000
MOST_ENTRIES = 1_500_000
"""Items, summed over the itemsets."""
MOST_SUBSETS = 200_000_000
"""Subsets to count for the verdicts, summed over the itemsets."""
MOST_PAIR_LEVELS = 300_000
"""Distinct correlations of pairs, from which the page counts the pairs."""
MOST_GRAPH_PAIRS = 50_000
MOST_CHANGES = 2_000
"""Of each kind."""


def gather(
    snapshot: Snapshot,
    analysis: Analysis,
    updated_at: str,
    rows: ItemsetRows,
    pairs: PairRows,
    lower_end: float,
) -> dict[str, Any]:
    """Return all that is maximal at some threshold from `lower_end` up.

    Where that is too much for a page, "lowest" is higher, and "omissions" says so.
    """
    catalog = snapshot.catalog
    # A long kit's correlation can exceed every float, and JSON has no infinity.
    rows = rows._replace(correlation=np.where(np.isinf(rows.correlation), np.nan, rows.correlation))
    names = ItemLists.from_json(rows.items[: MOST_ITEMSETS + 1])
    lowest = _lowest_that_fits(rows.fcv, names.lists.sizes, pairs.correlation, lower_end)
    names = names[: np.count_nonzero(rows.fcv >= lowest)]
    itemsets, pairs = catalog.codes_of(names), pairs.where(pairs.correlation >= lowest)
    strongest = _strongest(pairs, catalog.codes)
    # The page numbers only the items that it can show.
    used = np.unique(np.concatenate([itemsets.items, strongest.item_a, strongest.item_b]))
    used_names = catalog.names[used].tolist()
    levels, n_pairs = np.unique(pairs.correlation, return_counts=True)
    changes = _changes(snapshot, analysis.measure)

    omissions = [snapshot.summary] if isinstance(snapshot, Subset) else []
    if lowest > lower_end:
        omissions.append(
            f"The slider stops at {lowest:.12g}, not {lower_end:.12g}: lower thresholds hold too "
            "much for one page. All that is shown is exact, and `idpi mine` lists the rest."
        )
    if len(strongest.support) < len(pairs.support):
        omissions.append(
            f"The graph draws on the strongest {len(strongest.support):,} of "
            f"{len(pairs.support):,} pairs. `idpi pairs` lists them all."
        )
    if len(changes["rows"]) < sum(changes["counts"].values()):
        omissions.append(
            f"Only the first {MOST_CHANGES:,} changes of each kind are listed. "
            "`idpi changes` lists them all."
        )
    return {
        "store": snapshot.db.path.name if snapshot.db.path else "In-memory store",
        "n_transactions": snapshot.n,
        "n_items": len(catalog.names),
        "measure": analysis.measure,
        "settings": analysis.settings._asdict(),
        "updated_at": updated_at,
        "saved": analysis.threshold,
        "lowest": lowest,
        "alpha": ALPHA,
        "omissions": omissions,
        "items": {
            "name": used_names,
            "label": [catalog.labels.get(name) for name in used_names],
            "support": snapshot.supports[catalog.ids[used]].tolist(),
        },
        "itemsets": {
            "items": ItemLists(itemsets, _places(used)).tolist(),
            **{f: values_of(getattr(rows, f)[: len(names)]) for f in ItemsetRows._fields[1:]},
            **_verdicts(snapshot, analysis, itemsets, _places(used)),
        },
        "pair_levels": {"correlation": levels[::-1].tolist(), "count": n_pairs[::-1].tolist()},
        "pairs": {
            "item_a": np.searchsorted(used, strongest.item_a).tolist(),
            "item_b": np.searchsorted(used, strongest.item_b).tolist(),
            "support": strongest.support.tolist(),
            "correlation": strongest.correlation.tolist(),
        },
        "changes": changes,
    }


def _verdicts(
    snapshot: Snapshot, analysis: Analysis, itemsets: Ragged, places: Ints
) -> dict[str, list[Any]]:
    """Return the verdicts of `mine --check`, with what explains them, and each size's level."""
    left_out = snapshot.catalog.left_out(analysis.settings.without)
    columns = check_found(snapshot, itemsets, ALPHA, None, left_out)
    weakest, same = columns["weakest"], columns["same_support_as"]
    assert isinstance(weakest, Splits)
    assert isinstance(same, ItemLists)
    figures = "log10_p", "productive", "non_redundant", "expected_support", "weakest_expected"
    adjusted = "adjusted_expected", "adjusted_log10_p", "adjusted_significant"
    longest = int(itemsets.sizes.max(initial=2))
    log_alphas = layered_log_alphas(ALPHA, len(snapshot.catalog.names), longest)
    return {
        **{field: list(map(_compact, values_of(columns[field]))) for field in figures + adjusted},
        "weakest": ItemLists(weakest.first.lists, places).tolist(),
        "same_support": ItemLists(same.lists, places).tolist(),
        "log10_alpha": (log_alphas / math.log(10)).tolist(),
    }


def _compact(value: float | None) -> float | None:
    """Shorten a value that is only ever shown. A flag becomes 0 or 1."""
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return None if value is None else int(value)


def _places(used: Ints) -> Ints:
    """Return, by code, each item's place among the sorted codes `used`."""
    return np.searchsorted(used, np.arange(used.max(initial=0) + 1))


def _lowest_that_fits(fcv: Floats, sizes: Ints, correlations: Floats, lower_end: float) -> float:
    """Return `lower_end`, or else the lowest round threshold at which every limit holds.

    `fcv` falls, and `sizes` covers at least its first MOST_ITEMSETS.
    """
    too_many = (
        (np.arange(len(sizes)) >= MOST_ITEMSETS)
        | (np.cumsum(sizes) > MOST_ENTRIES)
        | (
            np.cumsum(1 << np.where(sizes > LONGEST_QUERY, LONGEST_QUERY // 2, sizes))
            > MOST_SUBSETS
        )
    )
    levels = np.unique(correlations)[::-1]
    left_out = np.concatenate([fcv[np.flatnonzero(too_many)], levels[MOST_PAIR_LEVELS:]])
    best = float(left_out.max(initial=-np.inf))
    return lower_end if best < lower_end else threshold_at(rung_above(best))


def _strongest(pairs: PairRows, code_of_id: Ints) -> PairRows:
    """Return the pairs for the graph by item code, best first and then by items."""
    first, second = code_of_id[pairs.item_a], code_of_id[pairs.item_b]
    order = np.lexsort((second, first, -pairs.correlation))[:MOST_GRAPH_PAIRS]
    return pairs._replace(item_a=first, item_b=second).where(order)


def _changes(snapshot: Snapshot, measure: str) -> dict[str, Any]:
    """Return the last update's changes. They name their items, some of which may be gone."""
    if not snapshot.is_whole:
        return {"counts": {}, "rows": [], "note": "Changes are kept for the whole store only."}
    changes = list_changes(snapshot, measure)
    counts: Counter[str] = Counter()
    rows = []
    for row in changes.records():
        counts[kind := "notable" if row["notable"] else row["change"]] += 1
        if counts[kind] <= MOST_CHANGES:
            rows.append({**row, "kind": kind})
    return {"counts": counts, "rows": rows, "note": " ".join(changes.notes)}
