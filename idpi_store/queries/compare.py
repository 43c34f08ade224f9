"""`compare`: what differs between two selections."""

from functools import partial

import numpy as np

from idpi_store import arguments
from idpi_store.arguments import Selection
from idpi_store.base.arrays import Ints, Ragged, by_falling_support, matrix_lists
from idpi_store.base.spelling import given, option
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.selection import select_sides
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.index.dataset import Unindexed
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.contrasts import search_contrasts
from idpi_store.mining.ranking import ranked
from idpi_store.queries.check import p_columns
from idpi_store.queries.scope import Scope, limits_of
from idpi_store.results.columns import Column, object_array
from idpi_store.results.difference import Comparison, Difference
from idpi_store.results.display import counted
from idpi_store.results.table import Results
from idpi_store.statistics.adjusted import expectation
from idpi_store.statistics.differences import ties

_LEAST_SUPPORT = 5


def compare(
    whole: Snapshot, where: Selection, against: Selection, scope: Scope, by: str, alpha: float
) -> Results[Difference]:
    """Return what differs significantly, the clearest first."""
    by = arguments.choice("by", by, ("tie", "share"))
    if by == "share" and scope.keys:
        raise UsageError(
            f"Shares are compared as they are. In place of {option('adjust')}, give both sides the "
            "same condition on that key."
        )
    if scope.max_size is not None:
        arguments.whole_number("max_size", scope.max_size, 1, 2)
    one, other, n_shared = select_sides(whole, where, against)
    if one.n == 0 or other.n == 0:
        empty = "against" if one.n and against.where else "where"
        what = "every" if one.n and not against.where else "no"
        outside = f" outside those of {option('where')}" * bool(n_shared and against.where)
        raise UsageError(
            f"{option(empty)} selects {what} transaction{outside}, so there is nothing to compare."
        )
    both = one.joined(other)
    limits, left_out = limits_of(both, scope, 1 + (by == "tie"), _LEAST_SUPPORT, fixing=False)
    order = by_falling_support(both.supports)
    first, second = (
        adjustment(
            side, Unindexed(side.transactions(), side.n_item_ids, order), scope.keys, left_out
        )
        for side in (one, other)
    )
    found = search_contrasts(both.dataset(), (first, second), by, alpha, limits)
    ours = _side_columns(first, found.itemsets, found.supports[0])
    theirs = _side_columns(second, found.itemsets, found.supports[1])
    columns: dict[str, Column] = {}
    for field in ours:
        columns |= {field: ours[field], f"other_{field}": theirs[field]}
    is_higher = np.asarray(ours[by]) > np.asarray(theirs[by])
    columns |= p_columns(found.log_p)
    columns["higher_in"] = object_array(["against", "where"])[is_higher.astype(int)]
    codes, order = ranked(found.itemsets, -found.log_p, both.catalog.codes)
    sides = Comparison(by, one.content.description, other.content.description, one.n, other.n)
    notes = [sides.summary(found.n_tested, int(is_higher.sum()), int((~is_higher).sum()))]
    if n_shared and against.where:
        shared = counted(n_shared, "transaction")
        notes.append(f"{shared} that both select count only for {option('where')}.")
    if by == "tie":
        n_lone = int((limits.usable & ((one.supports == 0) | (other.supports == 0))).sum())
        lone = f", and the {counted(n_lone, 'item')} seen on one side only" * (n_lone > 0)
        notes.append(f"{given(by='share')} compares how often items occur{lone}.")
    if by == "tie" and scope.keys is None and len(order) and both.is_dated:
        notes.append(
            "Items that were on sale for only part of the time look tied by that alone. "
            f"{given(adjust=['size', 'week'])} allows for it."
        )
    return Results(
        both.catalog.columns("items", codes) | {f: each[order] for f, each in columns.items()},
        notes=notes,
        details={**sides._asdict(), "n_tested": found.n_tested, "adjust": list(first.keys)},
        row=partial(Difference, sides),
    )


def _side_columns(side: Adjustment, itemsets: Ragged, support: Ints) -> dict[str, Column]:
    """Return one side's figures. A single item has only its support and share."""
    at, supports = np.flatnonzero(itemsets.sizes == 2), side.dataset.supports
    first, second = (itemsets.items[itemsets.offsets[at] + place] for place in (0, 1))
    expected = expectation(side.pair_strata(first, second))
    counts = [support[at], supports[first], supports[second]]
    odds = side.odds_ratios(matrix_lists(first[:, None]), matrix_lists(second[:, None]), counts)
    figures = np.full((3, len(support)), np.nan)
    figures[:, at] = expected.by_profile[0], ties(support[at], expected), odds.ratio
    of_pairs = dict(zip(("adjusted_expected", "tie", "odds_ratio"), figures, strict=True))
    return {"support": support, "share": support / side.dataset.n, **of_pairs}
