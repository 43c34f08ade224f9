"""The saved shortlists: reading and writing them, and taking them past a batch."""

from functools import partial

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.base.memory import Size
from idpi_store.datasets.holders import rows_from
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.shortlists import Shortlist, advance_shortlist
from idpi_store.mining.mfci.before_after import Step
from idpi_store.mining.mfci.shortlisting import Held, Shortlisting
from idpi_store.storage import pair_shortlists


def load_shortlists(snapshot: Snapshot, updates_ago: int = 0) -> list[Held]:
    rows = pair_shortlists.load(snapshot.db, snapshot.state.data_version - updates_ago)
    return [
        Held(Shortlist(*arrays), float(threshold), *counts.tolist())
        for *arrays, threshold, counts in rows
    ]


def save_shortlists(snapshot: Snapshot, held: list[Held]) -> None:
    rows = [[*each.shortlist, np.array(each.threshold), np.array(each[2:])] for each in held]
    pair_shortlists.save(snapshot.db, snapshot.state.data_version, rows)


def shortlisting(snapshot: Snapshot, held: list[Held]) -> Shortlisting:
    return Shortlisting(held, partial(last_rows, snapshot))


def last_rows(snapshot: Snapshot, n_rows: int) -> Ragged | None:
    """Return the transactions that remain of the last rows, if they fit in memory."""
    (n, n_entries, n_items), last = snapshot.size, snapshot.state.last_row
    if not snapshot.cache.memory.holds(Size(n_rows, 2 * n_entries * n_rows // max(n, 1), n_items)):
        return None
    return rows_from(snapshot, last - n_rows + 1)[1]


def advanced(snapshot: Snapshot, held: Held, step: Step, n_appended: int) -> Held:
    lists = step.added.transactions(), step.removed.transactions()
    shortlist = advance_shortlist(held.shortlist, *lists, step.after.n_items, snapshot.progress)
    if n_appended == step.added.n:
        return held._replace(shortlist=shortlist, n_recent=held.n_recent + n_appended)
    # What an older row has gained would not be found among the recent ones.
    return held._replace(shortlist=shortlist._replace(base=shortlist.ceilings), n_recent=0)
