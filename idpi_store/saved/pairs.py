"""`pairs`: a query above the saved pair threshold, and a search below it."""

from dataclasses import asdict

import numpy as np

from idpi_store.base.arrays import matrix_lists
from idpi_store.base.spelling import option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError
from idpi_store.mining.mfci.problem import Work
from idpi_store.results.table import Results, Row
from idpi_store.saved.calls import AUTO, Call, budget_for, goal_for, raised_notes
from idpi_store.saved.drafts import Draft
from idpi_store.saved.targets import after_pairs
from idpi_store.storage import findings
from idpi_store.storage.findings import PairRows


def pairs(snapshot: Snapshot, call: Call, with_items: list[object]) -> tuple[Results[Row], Draft]:
    """Return the correlated pairs that hold `with_items`."""
    catalog, saved, rows = snapshot.catalog, call.own_pairs, None
    required = catalog.required(with_items, catalog.left_out(call.settings.without))
    goal = goal_for(call.target, len(catalog.names))
    at = max(goal, call.shown.threshold) if call.shown else goal
    if saved and saved.threshold <= at:
        rows = findings.load_pairs(snapshot.db, call.stored, at)
    if rows and (call.target != AUTO or len(rows.support) <= budget_for(AUTO, call.settings)):
        work, draft = Work(pairs_read=len(rows.support)), Draft(call.stored, after_pairs(call, at))
    else:
        at, rows, work, draft = _search(snapshot, call, goal)
    codes = np.stack([catalog.codes[rows.item_a], catalog.codes[rows.item_b]], axis=1)
    order = np.lexsort((codes[:, 1], codes[:, 0], -rows.correlation))
    order = order[catalog.holding(catalog.lists(matrix_lists(codes[order])), required)]
    columns = {
        **catalog.columns("items", matrix_lists(codes[order])),
        "support": rows.support[order],
        "correlation": rows.correlation[order],
        "beyond_size": rows.beyond_size[order] > 0,
    }
    notes = [call.describe(at), *raised_notes(call.reached(at), "pair threshold")]
    if call.stored.saved.pairs and saved is None:
        notes.append("These pairs are not saved, since the saved ones have other settings.")
    return Results(columns, notes=notes, details={**call.details(at), "work": asdict(work)}), draft


def _search(snapshot: Snapshot, call: Call, goal: float) -> tuple[float, PairRows, Work, Draft]:
    from idpi_store.saved.deepen import new_search

    search, saved = new_search(snapshot, call), call.own_pairs
    found = search.pairs(call.target, call.settings)
    if found.threshold > goal and call.target != AUTO:
        raise BudgetError(
            f"More than {search.problem.budget:,} pairs reach threshold {goal:.12g}. The lowest "
            f"that fits is {found.threshold:.12g}. Use that, a higher {option('min_support')} or "
            f"{option('max_itemsets')}."
        )
    rows, draft = search.pair_rows(found), Draft(call.stored, after_pairs(call, found.threshold))
    if draft.after != call.stored.saved:
        lower = rows.where(rows.correlation < saved.threshold) if saved else rows
        draft = draft._replace(more_pairs=lower, branches=search.counts.unsaved_rows())
    return found.threshold, rows, search.problem.work, draft
