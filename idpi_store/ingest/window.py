"""The window of dates that a store keeps: expiring what is older, and keeping that out.

Its dates are local times, as the keys' are.
"""

import time
from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import NO_DATE
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError, UsageError
from idpi_store.ingest.change import Change
from idpi_store.ingest.incoming import Incoming
from idpi_store.readers import Baskets
from idpi_store.results.display import date_text
from idpi_store.storage import local_times

_DAY = 86_400
_LEAP = 180 * _DAY


def window_start(change: Change, every: Sequence[Baskets]) -> int | None:
    """Return the start of the first day that `keep_days` keeps."""
    days = change.state.keep_days
    if days is None:
        return None
    stored = local_times.newest(change.db)
    local = (local_times.shifted(b.dates, b.utc_offsets) for b in every if b.dates is not None)
    dates = np.concatenate([[NO_DATE], *local])
    dates = dates[dates != NO_DATE]
    if stored is None and len(dates) == 0:
        has_transactions = any(baskets.transactions.n_lists for baskets in every)
        if has_transactions and not change.state.expired_before:
            raise UsageError(
                f"{option('keep_days')} needs dated transactions. Name their column with "
                f"{option('date')}."
            )
        return None
    newest = int(dates.max(initial=NO_DATE if stored is None else stored))
    start = (newest // _DAY - days + 1) * _DAY
    # One mistyped year would otherwise empty the store, and keep all real data out.
    ahead = newest > time.time() + 2 * _DAY and start > time.time() - days * _DAY / 2
    alone = stored is not None and len(dates) and max(stored, np.median(dates)) < start - _LEAP
    if newest != stored and (ahead or alone):
        where = "in the future" if ahead else "far beyond the others"
        raise InputError(
            f"A transaction is dated {date_text(newest)}, {where}, and {given(keep_days=days)} "
            f"would expire all before {date_text(start)}. Correct that date or, if it is right, "
            f"add the file with {given(keep_days=0)} and then set the window again."
        )
    return start


def keep_out(change: Change, before: int) -> None:
    """From now on, skip what is dated earlier than `before`."""
    earlier = change.state.expired_before
    cutoff = before if earlier is None else max(before, earlier)
    change.state = change.state._replace(expired_before=cutoff)


def expire(change: Change, before: int) -> None:
    change.update.removed += change.remove(local_times.rows_before(change.db, before))


def unexpired(change: Change, incoming: Incoming) -> Incoming:
    cutoff = change.state.expired_before
    if cutoff is None or incoming.dates is None:
        return incoming
    dates = local_times.shifted(incoming.dates, incoming.utc_offsets)
    expired = (dates < cutoff) & (dates != NO_DATE)
    change.skip(f"expired transactions, dated before {date_text(cutoff)}", int(expired.sum()))
    return incoming.where(~expired)
