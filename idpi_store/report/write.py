"""`report`: has the tree reach far enough, then writes it out."""

from pathlib import Path
from typing import Any

from idpi_store import arguments
from idpi_store.base.files import refuse_as_output, replacing
from idpi_store.base.spelling import command
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError, UsageError
from idpi_store.report.contents import gather
from idpi_store.report.page import render
from idpi_store.results.display import counted
from idpi_store.saved.calls import Options, settle
from idpi_store.saved.deepen import deepen
from idpi_store.saved.drafts import Draft, search_and_save
from idpi_store.session import Session, within
from idpi_store.storage import analyses, findings
from idpi_store.storage.connections import application_id_on_disk
from idpi_store.storage.state import now


def write_report(
    session: Session,
    selection: arguments.Selection,
    output: Path,
    measure: str | None,
    threshold: float | None,
) -> list[str]:
    """Write the explorer, with its slider down to `threshold`. Return notes for the terminal."""
    store = session.db.path
    _check_output(output)
    try:
        contents, notes = search_and_save(
            session, within(selection, lambda snapshot: _contents(snapshot, measure, threshold))
        )
    except BudgetError as error:
        error.args = (
            f"{error}\nGive such options to {command('mine', save=True)}, then report again.",
        )
        raise
    with replacing(output, store) as draft:
        draft.write_text(render(contents), encoding="utf-8")
    held = counted(len(contents["itemsets"]["fcv"]), "itemset")
    summary = (
        f"The report holds {held}, for any {contents['measure']} from {contents['lowest']:.12g} up."
    )
    return [*notes, summary, *contents["omissions"]]


def _check_output(output: Path) -> None:
    """Refuse, before any search, a place that would cost data or that cannot be written."""
    refuse_as_output(output)
    if output.is_file() and application_id_on_disk(output):
        raise UsageError(f"{output} is a database. Name another file, such as report.html.")
    if (
        output.is_file()
        and output.stat().st_size
        and output.suffix.lower() not in (".html", ".htm")
    ):
        raise UsageError(
            f"{output} exists and is no web page. Name another file, such as report.html."
        )


def _contents(
    snapshot: Snapshot, measure: str | None, threshold: float | None
) -> tuple[dict[str, Any], Draft | None]:
    """Gather a saved analysis, by default the only one, deepened if need be."""
    saved = analyses.load_analyses(snapshot.db) if snapshot.is_whole else {}
    mined = [name for name, each in saved.items() if each.saved.mfci]
    chosen = arguments.measure_of(measure or (mined[0] if len(mined) == 1 else None))
    options = Options() if chosen.name in mined else Options(threshold)
    call = settle(snapshot, chosen, options, "mfci")
    stored, (_, tree, mfci) = call.stored, call.stored.saved
    lowest = None if threshold is None else arguments.threshold_of(threshold, chosen)
    if tree and mfci and (lowest is None or lowest >= tree.threshold):
        lowest = tree.threshold if lowest is None else lowest
        rows = findings.load_itemsets(snapshot.db, stored, None)
        pairs = findings.load_pairs(snapshot.db, stored, lowest)
        return gather(snapshot, mfci, stored.updated_at, rows, pairs, lowest), None
    call = call if lowest is None else call._replace(target=lowest, shown=None)
    grown, draft = deepen(snapshot, call, save=False)
    shown = mfci or call.reached(grown.threshold)
    return gather(snapshot, shown, now(), grown.rows, grown.pairs, grown.threshold), draft
