"""`pairs`: a query above the saved pair threshold, and a search below it."""

from dataclasses import asdict

import numpy as np

from idpi_store.base.arrays import matrix_lists
from idpi_store.errors import BudgetError, StoreError
from idpi_store.mining.problem import Work
from idpi_store.operations.mine import raised_note
from idpi_store.operations.request import AUTO, Request
from idpi_store.operations.session import Snapshot, why_not_saved
from idpi_store.results.table import Results, Row
from idpi_store.storage import analyses
from idpi_store.storage.analyses import Analysis, PairRows


def pairs(
    snapshot: Snapshot, request: Request, threshold: object, required: tuple[str, ...]
) -> Results[Row]:
    """Return the correlated pairs that hold the `required` items."""
    saved, reusable, catalog = request.saved, request.reusable, snapshot.catalog
    if threshold is None and saved:
        lowest = saved.threshold if saved.pair_asked is None else saved.pair_asked
        threshold = max(saved.pair_threshold, saved.pair_threshold if lowest is None else lowest)
    asked = request.threshold(threshold)
    notes, work = [], Work()
    if reusable and not isinstance(asked, str) and asked >= reusable.pair_threshold:
        at, rows = asked, analyses.load_pairs(snapshot.db, reusable.id, asked)
        work.pairs_read = len(rows.support)
        notes = _keep_asked(snapshot, reusable, asked)
    else:
        at, rows, work, notes = _search(snapshot, request, asked)
    codes = np.stack([catalog.codes[rows.item_a], catalog.codes[rows.item_b]], axis=1)
    order = np.lexsort((codes[:, 1], codes[:, 0], -rows.correlation))
    for name in required:
        order = order[(codes[order] == catalog.code_of[name]).any(axis=1)]
    columns = {
        **catalog.columns("items", matrix_lists(codes[order])),
        "support": rows.support[order],
        "correlation": rows.correlation[order],
    }
    details = {**request.details(at), "work": asdict(work)}
    if (
        reusable
        and reusable.pair_asked is not None
        and reusable.pair_asked < reusable.pair_threshold == at
    ):
        notes.append(raised_note(reusable.pair_asked, at, "pair threshold"))
    return Results(columns, notes=[request.describe(at), *notes], details=details)


def _keep_asked(snapshot: Snapshot, analysis: Analysis, asked: float) -> list[str]:
    """Have updates maintain pairs that only an exploring `mine` has brought in so far."""
    maintained = [t for t in (analysis.pair_asked, analysis.threshold) if t is not None]
    if asked >= min(maintained, default=np.inf):
        return []
    try:
        with snapshot.saving(analysis.measure, analysis):
            analyses.save_analysis(snapshot.db, analysis._replace(pair_asked=asked))
    except StoreError as error:
        return [why_not_saved(error)]
    return []


def _search(
    snapshot: Snapshot, request: Request, asked: float | str
) -> tuple[float, PairRows, Work, list[str]]:
    from idpi_store.operations.analyser import Analyser
    from idpi_store.operations.keeper import Keeper

    analyser = Analyser(snapshot, request.measure, request.settings, request.budget)
    found, goal = analyser.pairs(asked), analyser.goal(asked)
    if found.threshold > goal and asked != AUTO:
        raise BudgetError(
            f"More than {request.budget:,} pairs reach threshold {goal:.12g}. The lowest that "
            f"fits is {found.threshold:.12g}. Use that, a higher --min-support or --max-itemsets."
        )
    keeper = Keeper(snapshot, request, analyser)
    if request.storable and (request.reusable or request.saved is None):
        before = request.saved and request.saved.pair_asked
        keeper.save(
            found, None, pair_asked=min(found.threshold, np.inf if before is None else before)
        )
    notes = [keeper.fault] if keeper.fault else []
    return found.threshold, analyser.pair_rows(found), analyser.problem.work, notes
