"""Transaction ids that are already stored: skipped, merged, replaced or refused."""

import re
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.ragged import take, unions
from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.ingest.change import Change
from idpi_store.ingest.incoming import Incoming
from idpi_store.results.display import counted, printable
from idpi_store.storage import attributes, batches, local_times, transactions

ON_EXISTING = ("refuse", "merge", "replace", "new")


def settle_returning(change: Change, incoming: Incoming, batch: int, shown: str) -> Incoming:
    """Deal with ids that are already stored, and return what is left to append."""
    db, mode = change.db, change.state.on_existing
    if incoming.user_ids is None or mode == "new":
        return incoming
    _refuse_respelled(change, incoming, shown)
    at, rows = transactions.find_returning(db, incoming.user_ids)
    if len(at) == 0:
        return incoming
    earlier = batches.of_rows(db, rows)
    if mode == "replace":
        change.replace(rows)
        batches.note_overlaps(db, batch, earlier, "replaced")
        return incoming
    returns = np.zeros(incoming.items.n_lists, bool)
    returns[at] = True
    returning, altered = incoming.where(returns), False
    value_ids = attributes.value_ids(db, returning.attributes, len(at))
    grew, gained = np.zeros((2, len(at)), bool)
    for span in change.slices(rows, returning.items.sizes):
        change.progress.tick("Comparing with stored transactions", span[0], len(rows))
        stored = transactions.load_rows(db, rows[some := slice(*span)].tolist())
        values = stored.attributes
        if incoming.attributes:
            values = _combined(change, returning.user_ids[some], stored, value_ids[some], shown)
        whole = unions(stored.items, returning.items.span(*span), change.n_item_ids)
        gained[some] = np.array(values, object) != np.array(stored.attributes, object)
        grew[some] = (whole.sizes > stored.items.sizes) | gained[some]
        if mode == "merge":
            dates = None if returning.dates is None else returning.dates[some]
            if dates is not None:
                offsets = None if returning.utc_offsets is None else returning.utc_offsets[some]
                values = local_times.redated(
                    db, values, offsets, np.flatnonzero(dates > stored.date)
                )
            altered |= transactions.merge(db, stored, whole, dates, values)
            change.alter(
                *(take(each, np.flatnonzero(grew[some])) for each in (stored.items, whole))
            )
    if (n_grown := int(grew.sum())) and mode != "merge":
        first = printable(returning.user_ids[int(grew.argmax())])
        raise InputError(
            f'{shown}: transaction "{first}" is already '
            f"stored with other items{' or fewer attributes' * bool(gained.any())} "
            f"({counted(n_grown, 'such id')} in all). Choose "
            f"{given(on_existing='merge')} (add the items to it), replace, or new (ids restart in "
            "each batch). The store remembers the choice."
        )
    change.skip("transactions already stored", len(at) - n_grown)
    batches.note_overlaps(db, batch, earlier, "repeated")
    batches.note_overlaps(db, batch, earlier[grew | altered], "merged")
    change.update.merged += n_grown
    return incoming.where(~returns)


def _refuse_respelled(change: Change, incoming: Incoming, shown: str) -> None:
    """Refuse the id 12 where a batch starts or ends with 12.00, as a decimal was once spelled."""
    ends = transactions.end_ids_with_zeros(change.db)
    stored = {re.sub(r"(?<=\d)\.0+(?=\||$)", "", old): old for old in ends}
    whole = [new for new in stored if new != stored[new]]
    for new in incoming.user_ids.filter(incoming.user_ids.is_in(whole)) if whole else ():
        if stored[new] not in incoming.user_ids:
            raise InputError(
                f'{shown} has the id "{printable(new)}", and the store "{printable(stored[new])}", '
                "so one transaction would count twice. Drop the earlier batch and add it again "
                f"with whole numbers, or give {given(on_existing='new')} if they really differ."
            )


def _combined(
    change: Change, user_ids: Any, stored: transactions.Stored, value_ids: Ints, shown: str
) -> attributes.Texts:
    both = attributes.combined(change.db, stored.attributes, attributes.encode(value_ids))
    if isinstance(both, attributes.Clash):
        name, key, old, new = map(printable, (user_ids[both.position], *both[1:]))
        raise InputError(
            f'{shown}: transaction "{name}" has the {key} "{new}", but is stored with "{old}". '
            f"{given(on_existing='replace')} stores it afresh."
        )
    return both
