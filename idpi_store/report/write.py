"""`report`: checks where it is to go, gathers its contents and writes it."""

from functools import partial
from pathlib import Path

from idpi_store.base.files import refuse_as_output, replacing
from idpi_store.base.spelling import command
from idpi_store.errors import BudgetError, MemoryLimitError, UsageError
from idpi_store.report.contents import Request, gather
from idpi_store.report.page import render
from idpi_store.results.display import counted
from idpi_store.saved.drafts import search_and_save
from idpi_store.session import Session, within
from idpi_store.storage.connections import application_id_on_disk


def write_report(session: Session, request: Request, output: Path) -> list[str]:
    """Write the explorer, and return notes for the terminal."""
    _check_output(output)
    try:
        contents, notes = search_and_save(
            session, within(request.where, partial(gather, request=request))
        )
    except MemoryLimitError:
        raise
    except BudgetError as error:
        advice = f"Give such options to {command('mine', save=True)}, then report again."
        error.args = (f"{error}\n{advice}",)
        raise
    with replacing(output, session.db.path) as draft:
        draft.write_text(render(contents), encoding="utf-8")
    tables = contents["tables"]
    groups, itemsets = (len(tables[name]["columns"]["items"]) for name in ("groups", "itemsets"))
    summary = (
        f"The report holds {counted(groups, 'group')}, and {counted(itemsets, 'itemset')} for any "
        f"threshold from {tables['itemsets']['lowest']:.12g} up."
    )
    cuts = [note for table in tables.values() for note in table.get("cuts", ())]
    return [*notes, summary, *cuts]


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
