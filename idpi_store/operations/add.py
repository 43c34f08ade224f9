"""`add`: reads every source, then stores them all in one transaction."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from idpi_store import readers
from idpi_store.base.arrays import NO_DATE
from idpi_store.base.names import folded
from idpi_store.errors import InputError, StoreBusyError, UsageError
from idpi_store.operations.intake import Intake, Policy
from idpi_store.operations.ledger import Ledger
from idpi_store.operations.session import Session
from idpi_store.readers import Baskets, ReadOptions
from idpi_store.results.display import counted, date_text, printable
from idpi_store.results.summaries import Update
from idpi_store.storage import items, transactions

_PREVIEWED = 5
_DAY = 86_400
_LEAP = 180 * _DAY


@dataclass(frozen=True)
class AddOptions:
    reading: ReadOptions
    policy: Policy
    labels: str | PathLike[str] | Mapping[Any, Any] | None
    keep_days: int | None
    dry_run: bool


def add(session: Session, sources: Sequence[Any], options: AddOptions) -> Update:
    """Store `sources` and update every saved result, or change nothing."""
    if options.dry_run and not session.exists:
        session = Session(None, create=True, wait=0, progress=None)
    seen = "{}"
    if session.exists:
        with session.reading() as snapshot:
            seen = snapshot.state.reading
    # Reading comes before the lock, so that a slow pipe or a bad file holds nobody up.
    remembered, every = json.loads(seen), []
    for source in sources:
        every.append(readers.read(source, options.reading, remembered, session.progress()))
        remembered = every[-1].remembered
    labels = None
    if options.labels is not None:
        folding = ReadOptions(ignore_case=remembered.get("ignore_case", False))
        labels = readers.read_labels(options.labels, folding)
    with session.writing(wal=not options.dry_run) as snapshot:
        ledger = Ledger(snapshot)
        ledger.update.dry_run = options.dry_run
        _remember(ledger, json.loads(seen), remembered, options)
        cutoff = _window_start(ledger, every)
        if cutoff is not None:
            ledger.keep_out(cutoff)
        intake = Intake(ledger, options.policy)
        while every:
            ledger.update.understood.append(_understanding(every[0]))
            intake.take(every.pop(0))
        if cutoff is not None:
            # Only now, since a merge may have given an old transaction a new date.
            ledger.expire(cutoff)
        if labels is not None:
            _list_labels(ledger, labels)
        update = ledger.close()
        if options.dry_run:
            ledger.db.discard()
    return update


def _naming(reading: Mapping[str, Any]) -> tuple[bool, set[str]]:
    return reading.get("ignore_case", False), set(reading.get("ignore_item", ()))


def _remember(
    ledger: Ledger, seen: dict[str, Any], reading: dict[str, Any], options: AddOptions
) -> None:
    """Note the choices of this call, refusing any that the stored transactions contradict."""
    db, state = ledger.db, ledger.state
    stored = _naming(json.loads(state.reading))
    if stored not in (_naming(seen), _naming(reading)):
        raise StoreBusyError(f"Another process changed how {db.name} names items. Run this again.")
    if _naming(reading) != stored and state.n_entries:
        ignore_case, ignored = _naming(reading)
        _, names = items.load_present(db)
        if clash := sorted(ignored.intersection(names)):
            raise InputError(
                f'{db.name} already holds "{printable(clash[0])}", so ignoring it from now on '
                "would distort its counts. Leave it out of searches with --without, or start a "
                "new store."
            )
        if clash := sorted(name for name in names if ignore_case and folded(name) != name):
            raise InputError(
                f'{db.name} already holds "{printable(clash[0])}" as it was spelled, so it cannot '
                "ignore case from now on. Start a new store with --ignore-case."
            )
    keep_days = state.keep_days if options.keep_days is None else options.keep_days or None
    ledger.state = state._replace(
        reading=json.dumps(reading),
        on_existing=options.policy.on_existing or state.on_existing,
        keep_days=keep_days,
    )
    # Turning the window off or widening it lets old rows in again.
    if options.keep_days == 0 or (keep_days or 0) > (state.keep_days or math.inf):
        ledger.state = ledger.state._replace(expired_before=None)


def _list_labels(ledger: Ledger, labels: Mapping[str, str]) -> None:
    db = ledger.db
    matches = int((items.find_ids(db, list(labels)) >= 0).sum())
    if matches == 0 and (items.find_ids(db, list(labels.values())) >= 0).any():
        raise InputError(
            f"The labels name no item of {db.name} in their first column, but do in their "
            "second. Put the item first and its label second."
        )
    items.list_labels(db, labels)
    ledger.relabelled |= items.choose_labels(db, list(labels))
    ledger.update.notes.append(f"{matches:,} of {counted(len(labels), 'label')} match an item.")


def _window_start(ledger: Ledger, every: Sequence[Baskets]) -> int | None:
    """Return the start of the first day that `--keep-days` keeps."""
    days = ledger.state.keep_days
    if days is None:
        return None
    stored = transactions.newest_date(ledger.db)
    dates = np.concatenate([[NO_DATE], *(b.dates for b in every if b.dates is not None)])
    dates = dates[dates != NO_DATE]
    if stored is None and len(dates) == 0:
        if any(baskets.rows.n_lists for baskets in every) and not ledger.state.expired_before:
            raise UsageError("--keep-days needs dated transactions. Name their column with --date.")
        return None
    newest = int(dates.max(initial=NO_DATE if stored is None else stored))
    start = (newest // _DAY - days + 1) * _DAY
    # One mistyped year would otherwise empty the store, and keep all real data out.
    ahead = newest > time.time() + 2 * _DAY and start > time.time() - days * _DAY / 2
    alone = stored is not None and len(dates) and max(stored, np.median(dates)) < start - _LEAP
    if newest != stored and (ahead or alone):
        where = "in the future" if ahead else "far beyond the others"
        raise InputError(
            f"A transaction is dated {date_text(newest)}, {where}, and --keep-days {days} would "
            f"expire all before {date_text(start)}. Correct that date or, if it is right, add "
            "the file with --keep-days 0 and then set the window again."
        )
    return start


def _understanding(baskets: Baskets) -> dict[str, Any]:
    first = baskets.rows.span(0, _PREVIEWED).lists()
    return {
        "source": None if baskets.origin is None else str(baskets.origin),
        **baskets.understood,
        "first": [
            {
                "transaction_id": None if baskets.ids is None else baskets.ids[at],
                "date": None
                if baskets.dates is None or baskets.dates[at] == NO_DATE
                else date_text(int(baskets.dates[at])),
                "items": sorted({baskets.names[code] for code in codes}),
            }
            for at, codes in enumerate(first)
        ],
    }
