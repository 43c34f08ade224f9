"""`mine`: answers from the saved tree where it reaches, and otherwise has it grown."""

from dataclasses import asdict
from typing import NamedTuple

from idpi_store.errors import StoreError
from idpi_store.mining.problem import Work
from idpi_store.operations.catalog import labelled
from idpi_store.operations.request import AUTO, Request
from idpi_store.operations.session import Snapshot, why_not_saved
from idpi_store.results.columns import ItemLists
from idpi_store.results.table import Results, Row
from idpi_store.statistics.corrections import chance_level
from idpi_store.storage import analyses, items
from idpi_store.storage.analyses import Analysis, ItemsetRows


class Mined(NamedTuple):
    """The maximal itemsets at a threshold, in result order."""

    threshold: float
    names: ItemLists
    rows: ItemsetRows
    notes: list[str]
    work: Work


def mine(
    snapshot: Snapshot,
    request: Request,
    threshold: object,
    *,
    required: tuple[str, ...],
    check_at: float | None,
    save: bool,
) -> Results[Row]:
    """Return the MFCIs that hold the `required` items, with verdicts at the level `check_at`."""
    saved, reusable = request.saved, request.reusable
    asked = request.threshold(saved.aim if threshold is None and saved else threshold)
    adopt = request.is_first or (save and request.storable)
    # Saving ends the snapshot, so all that the result needs is read first.
    labels, n_items = snapshot.labels, items.n_present(snapshot.db) if asked == AUTO else 0
    if check_at is not None:
        _ = snapshot.index, snapshot.catalog
    at = _saved_answer(request, asked, bare=threshold is None)
    if reusable and at is not None:
        rows = analyses.load_itemsets(snapshot.db, reusable.id, at)
        notes = _adopt(snapshot, request, reusable, asked, at) if adopt else []
        mined = Mined(at, ItemLists.from_json(rows.items), rows, notes, Work())
    else:
        from idpi_store.operations.deepen import deepen

        mined = deepen(snapshot, request, asked, adopt=adopt)
    at, names, rows = mined[:3]
    notes = [request.describe(at), *_explain(asked, at, len(names), n_items), *mined.notes]
    if not request.storable:
        notes.append("A measure of your own is not saved.")
    elif saved and not adopt and not (reusable and at == saved.threshold):
        notes.append(
            f"The saved analysis stays at {saved.threshold:.12g}; --save would replace it."
        )
    columns = {
        **labelled(names, labels),
        "size": names.rows.sizes,
        "support": rows.support,
        "correlation": rows.correlation,
        "fcv": rows.fcv,
        "truncated": rows.beyond_fcv >= at,
    }
    details = {**request.details(at), "work": asdict(mined.work)}
    results = Results[Row](columns, notes=notes, details=details)
    if required:
        wanted = names.holding(required)
        results, names = results[wanted], names[wanted]
    if check_at is not None:
        from idpi_store.operations.mined_verdicts import verdicts_of

        results.columns.update(verdicts_of(snapshot, names, check_at))
    return results


def _saved_answer(request: Request, asked: float | str, *, bare: bool) -> float | None:
    """Return the threshold at which the saved tree answers the call, if it does."""
    analysis = request.reusable
    if analysis is None or analysis.complete_down_to is None:
        return None
    same_budget = request.max_itemsets == analysis.max_itemsets
    if asked == analysis.asked and (bare or asked == AUTO) and same_budget:
        return analysis.threshold
    return None if isinstance(asked, str) or asked < analysis.complete_down_to else asked


def _adopt(
    snapshot: Snapshot, request: Request, analysis: Analysis, asked: float | str, at: float
) -> list[str]:
    """Make a threshold that the tree already reaches the saved one."""
    try:
        with snapshot.saving(analysis.measure, analysis):
            changed = analysis._replace(
                asked=asked, threshold=at, max_itemsets=request.max_itemsets
            )
            analyses.save_analysis(snapshot.db, changed)
    except StoreError as error:
        return [why_not_saved(error)]
    return ["This is now the saved analysis."]


def _explain(asked: float | str, at: float, n_found: int, n_items: int) -> list[str]:
    if asked != AUTO:
        return [] if at == asked else [raised_note(float(asked), at)]
    chance = chance_level(n_items)
    if at > 1.1 * chance:
        reason = "the lowest whose itemsets fit a modest budget; --threshold goes lower"
    elif n_found:
        reason = f"just above the chance level of {chance:.3g}"
    else:
        return [
            f"Nothing beats chance: no pair reaches {at:g}, and among {n_items:,} independent "
            f"items some could reach {chance:.3g}."
        ]
    return [f"The threshold was chosen automatically: it is {reason}."]


def raised_note(asked: float, threshold: float, what: str = "threshold") -> str:
    return (
        f"The {what} {asked:.12g} that was asked for exceeds the itemset budget on this data, "
        f"so it is raised to {threshold:.12g} until it fits again."
    )


def raised_notes(analysis: Analysis) -> list[str]:
    """Say which of a saved analysis's thresholds the budget holds above what was asked."""
    notes = []
    if isinstance(analysis.asked, float) and (analysis.threshold or 0) > analysis.asked:
        notes.append(raised_note(analysis.asked, analysis.threshold or 0))
    if analysis.pair_asked is not None and analysis.pair_threshold > analysis.pair_asked:
        notes.append(raised_note(analysis.pair_asked, analysis.pair_threshold, "pair threshold"))
    return notes
