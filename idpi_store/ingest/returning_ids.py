"""Transaction ids that are already stored: skipped, merged, replaced or refused."""

import re

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.ragged import take, unions
from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.ingest.change import Change
from idpi_store.ingest.incoming import Incoming
from idpi_store.results.display import counted, printable
from idpi_store.storage import attributes, batches, transactions

ON_EXISTING = ("refuse", "merge", "replace", "new")


def settle_returning(change: Change, incoming: Incoming, batch: int, shown: str) -> Incoming:
    """Deal with ids that are already stored, and return what is left to append."""
    db, mode = change.db, change.state.on_existing
    if incoming.user_ids is None or mode == "new":
        return incoming
    _refuse_respelled(change, incoming, shown)
    at, stored = transactions.find_returning(db, incoming.user_ids)
    if len(at) == 0:
        return incoming
    if mode == "replace":
        change.replace(stored.row.tolist())
        batches.note_overlaps(db, batch, stored.batch, "replaced")
        return incoming
    values = stored.attributes
    if incoming.attributes:
        values = _combined(change, incoming, at, stored, shown)
    whole = unions(stored.items, take(incoming.items, at), change.n_item_ids)
    gained = np.array(values, object) != np.array(stored.attributes, object)
    grew = np.flatnonzero((whole.sizes > stored.items.sizes) | gained)
    if len(grew) and mode != "merge":
        first = printable(incoming.user_ids[int(at[grew[0]])])
        raise InputError(
            f'{shown}: transaction "{first}" is already '
            f"stored with other items{' or fewer attributes' * bool(gained.any())} "
            f"({counted(len(grew), 'such id')} in all). Choose "
            f"{given(on_existing='merge')} (add the items to it), replace, or new (ids restart in "
            "each batch). The store remembers the choice."
        )
    change.skip("transactions already stored", len(at) - len(grew))
    batches.note_overlaps(db, batch, stored.batch, "repeated")
    if mode == "merge":
        merged = take(whole, grew)
        dates = None if incoming.dates is None else incoming.dates[at]
        altered = transactions.merge(db, stored, whole, dates, values)
        batches.note_overlaps(db, batch, stored.batch if altered else stored.batch[grew], "merged")
        change.went.append(take(stored.items, grew))
        change.came.append(merged)
        change.update.merged += len(grew)
    fresh = np.ones(incoming.items.n_lists, bool)
    fresh[at] = False
    return incoming.where(fresh)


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
    change: Change, incoming: Incoming, at: Ints, stored: transactions.Stored, shown: str
) -> attributes.Texts:
    given_now = attributes.encode(change.db, incoming.attributes_at(at))
    both = attributes.combined(change.db, stored.attributes, given_now)
    if isinstance(both, attributes.Clash):
        name, key, old, new = map(printable, (incoming.user_ids[int(at[both.position])], *both[1:]))
        raise InputError(
            f'{shown}: transaction "{name}" has the {key} "{new}", but is stored with "{old}". '
            f"{given(on_existing='replace')} stores it afresh."
        )
    return both
