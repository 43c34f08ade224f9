"""`report`: makes sure that a saved tree reaches far enough, then writes it out."""

from pathlib import Path

from idpi_store.errors import BudgetError, ReadOnlyError, StoreBusyError, StoreError, UsageError
from idpi_store.operations import options
from idpi_store.operations.mine import mine
from idpi_store.operations.request import Request, settle
from idpi_store.operations.session import Session, Snapshot
from idpi_store.report.contents import gather
from idpi_store.report.page import render
from idpi_store.results.display import counted
from idpi_store.storage.analyses import Analysis, load_analyses
from idpi_store.storage.database import application_id_on_disk

_UNSAVED = (
    "A report shows saved work, and this one needs a search that could not be saved: {}. "
    "Try again on a copy made with `idpi backup`, or choose a --measure and a --threshold that "
    "`idpi info` lists."
)


def write_report(
    session: Session, output: Path, measure: str | None, threshold: float | None
) -> list[str]:
    """Write the explorer, with its slider down to `threshold`. Return notes for the terminal.

    Nothing is written to the store unless its saved tree falls short, in which case `mine` runs.
    """
    _check_output(session.db.path, output)
    notes: list[str] = []
    with session.reading() as snapshot:
        request = _request(snapshot, measure)
    measure = request.measure.name
    if threshold is not None:
        threshold = options.threshold_of(threshold, request.measure)
    if _lower_end(request.saved, threshold) is None:
        notes = _search(session, measure, threshold)
    with session.reading() as snapshot:
        request = _request(snapshot, measure)
        lower_end = _lower_end(request.saved, threshold)
        if request.saved is None or lower_end is None:
            raise StoreError(_UNSAVED.format("the store is read-only, or changed meanwhile"))
        contents = gather(snapshot, request.saved, lower_end)
    try:
        output.write_text(render(contents), encoding="utf-8")
    except OSError as error:
        raise StoreError(f"Cannot write {output}: {error.strerror}.") from error
    held = counted(len(contents["itemsets"]["fcv"]), "itemset")
    summary = f"The report holds {held}, for any {measure} from {contents['lowest']:.12g} up."
    return [*notes, summary, *contents["omissions"]]


def _check_output(store: Path | None, output: Path) -> None:
    """Refuse, before any search, a place that would cost data or that cannot be written."""
    endings = ("", "-wal", "-shm", "-journal") if store else ()
    if any(_same_file(output, Path(f"{store}{ending}")) for ending in endings):
        raise UsageError(f"{output} is the store itself. Name another file, such as report.html.")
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
    if not output.parent.is_dir():
        raise StoreError(f"Cannot write {output}: there is no folder {output.parent}.")


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other


def _request(snapshot: Snapshot, measure: str | None) -> Request:
    """Return the saved settings of `measure`, by default of the only one that has a tree."""
    mined = [a.measure for a in load_analyses(snapshot.db).values() if a.threshold is not None]
    if measure is None and len(mined) == 1:
        measure = mined[0]
    return settle(
        snapshot, measure, min_support=None, max_size=None, without=None, max_itemsets=None
    )


def _lower_end(analysis: Analysis | None, threshold: float | None) -> float | None:
    """Return the lowest threshold to show, or None if the saved tree does not reach it."""
    if analysis is None or analysis.complete_down_to is None:
        return None
    if threshold is None:
        return None if analysis.threshold is None else analysis.complete_down_to
    return threshold if threshold >= analysis.complete_down_to else None


def _search(session: Session, measure: str, threshold: float | None) -> list[str]:
    with session.reading() as snapshot:
        # A search that cannot be saved would be wasted, so first try the write lock.
        try:
            with snapshot.saving(measure, _request(snapshot, measure).saved):
                pass
        except StoreBusyError as error:
            reason = "another process is writing to the store"
            raise StoreBusyError(_UNSAVED.format(reason)) from error
        except ReadOnlyError as error:
            raise ReadOnlyError(_UNSAVED.format("the store is read-only")) from error
    with session.reading() as snapshot:
        request = _request(snapshot, measure)
        try:
            found = mine(snapshot, request, threshold, required=(), check_at=None, save=False)
        except BudgetError as error:
            error.args = (f"{error}\nGive such options to `idpi mine --save`, then report again.",)
            raise
    # Exploring below a saved threshold adds only advice on options that `report` lacks.
    return [] if request.saved and request.saved.threshold is not None else found.notes
