"""`mine`: answers from the saved tree where it reaches, and otherwise has it grown."""

from dataclasses import asdict

from idpi_store.base.spelling import given
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci.ladder import round_up
from idpi_store.mining.mfci.problem import Work
from idpi_store.results.columns import ItemLists, labelled
from idpi_store.results.notes import automatic_note
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import ADJUSTED_FIELDS
from idpi_store.saved.calls import AUTO, Call, budget_for, raised_notes
from idpi_store.saved.drafts import Draft
from idpi_store.saved.targets import after_mine
from idpi_store.statistics.corrections import chance_level
from idpi_store.storage import findings

_VERDICT_FIELDS = ("p_value", "log10_p", "alpha", "productive", "non_redundant", *ADJUSTED_FIELDS)


def mine(
    snapshot: Snapshot,
    call: Call,
    *,
    with_items: list[object],
    check_at: float | None,
    keys: tuple[str, ...] | None,
    save: bool,
) -> tuple[Results[Row], Draft]:
    """Return the MFCIs that hold `with_items`, with verdicts at the level `check_at`."""
    if with_items or check_at:
        left_out = snapshot.catalog.left_out(call.settings.without)
        required = snapshot.catalog.required(with_items, left_out)
    at, pairs = _saved_answer(call), call.stored.saved.pairs
    # Trimming what lies below is a search too, though one that counts nothing.
    if at is not None and pairs and not (save and pairs.threshold < at):
        rows, work = findings.load_itemsets(snapshot.db, call.stored, at), Work()
        names = ItemLists.from_json(rows.items)
        draft = Draft(call.stored, after_mine(call, at, save=save))
    else:
        from idpi_store.saved.deepen import deepen

        (at, names, rows, _, work), draft = deepen(snapshot, call, save=save)
        maximal = rows.maximal_at(at)
        names, rows = names[maximal], rows.take(maximal)
    notes = [call.describe(at), *_explain(snapshot, call, at, len(names))]
    notes += _fate(call, draft, at) if snapshot.is_whole else []
    columns = {
        **labelled("items", names, snapshot.labels),
        "size": names.lists.sizes,
        "support": rows.support,
        "correlation": rows.correlation,
        "fcv": rows.fcv,
        "truncated": rows.beyond_fcv >= at,
        "beyond_size": rows.beyond_size > 0,
    }
    results = Results[Row](columns, notes=notes, details={**call.details(at), "work": asdict(work)})
    if with_items:
        wanted = snapshot.catalog.holding(names, required)
        results, names = results[wanted], names[wanted]
    if check_at is not None:
        from idpi_store.queries.check import check_found

        verdicts = check_found(snapshot, snapshot.catalog.codes_of(names), check_at, keys, left_out)
        results.columns.update({field: verdicts.columns[field] for field in _VERDICT_FIELDS})
    return results, draft


def _saved_answer(call: Call) -> float | None:
    """Return the threshold at which the saved tree answers the call, if it does."""
    tree, mfci = call.own_tree, call.stored.saved.mfci
    if call.shown:
        return call.shown.threshold
    if tree is None:
        return None
    if call.target != AUTO:
        return call.target if call.target >= tree.threshold else None
    if mfci is None or mfci.target != AUTO:
        return None
    same_budget = budget_for(AUTO, mfci.settings) == budget_for(AUTO, call.settings)
    return mfci.threshold if same_budget else None


def _explain(snapshot: Snapshot, call: Call, at: float, n_found: int) -> list[str]:
    if call.target != AUTO:
        return raised_notes(call.reached(at))
    n_items = snapshot.n_items
    chance = chance_level(n_items)
    return [automatic_note(at, None if at > round_up(chance) else chance, n_items, n_found)]


def _fate(call: Call, draft: Draft, at: float) -> list[str]:
    """Say how the result stands to the saved analysis."""
    saved = draft.after.mfci
    if saved is None:
        return ["A measure of your own is not saved."]
    if saved.threshold == at and saved.settings.same_itemsets(call.settings):
        return []
    return [
        f"The saved analysis stays at {saved.threshold:.12g}; {given(save=True)} would replace it."
    ]
