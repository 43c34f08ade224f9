"""Takes one source into the store as a batch."""

import os
from functools import partial
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints
from idpi_store.base.files import regular_file, storable
from idpi_store.base.ragged import recode
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.ingest.change import Change
from idpi_store.ingest.incoming import Incoming
from idpi_store.ingest.retries import new_lines, skip_repeated
from idpi_store.ingest.returning_ids import settle_returning
from idpi_store.ingest.window import unexpired
from idpi_store.readers import Baskets
from idpi_store.results.display import printable
from idpi_store.storage import attributes, batches, items, labels, local_times, transactions
from idpi_store.storage.batches import Batch
from idpi_store.storage.state import now


class Policy(NamedTuple):
    """The options of `add` that say what becomes of the transactions once they are read."""

    batch: str | None
    again: bool
    on_existing: str | None
    keep_days: int | None


def append(change: Change, baskets: Baskets, policy: Policy, namesakes: list[Batch]) -> None:
    """`namesakes` are the batches of earlier calls that have the name which the user gave."""
    db, update, shown = change.db, change.update, _shown(baskets)
    typed = None if baskets.origin == "-" else baskets.origin
    path = None if typed is None else regular_file(typed)
    if baskets.query is not None:
        path = storable(" ".join(baskets.query.split()).rstrip("; ")), storable(str(typed))
    for reason, count in baskets.skipped.items():
        change.skip(reason, count)
    update.notes += baskets.notices
    n_known, (ids, new_names, supports) = change.n_item_ids, _item_ids(change, baskets)
    if baskets.doubt and not (ids[baskets.transactions.span(0, 1).items] < n_known).any():
        update.notes.append(baskets.doubt)
    recoded = threads.start(partial(baskets.transactions.rewritten, partial(recode, codes=ids)))
    if new_names:
        change.insert_items(new_names, supports)
    facts = baskets.ids, baskets.dates, baskets.attributes, baskets.utc_offsets
    incoming = Incoming(recoded.result(), *facts)
    baskets.transactions, n_read = incoming.items, incoming.items.n_lists
    if n_read == 0:
        update.notes.append(f"{shown} holds no transactions.")
        return
    # A store's first batch repeats nothing, so it is stored while the digest is worked out.
    digest, batch = threads.start(partial(incoming.digest, n_read)), batches.next_id(db)
    original = _retried(change, baskets, digest.result(), namesakes) if batch > 1 else None
    if original and not policy.again:
        skip_repeated(change, incoming)
        update.notes.append(
            f'{shown} has the same content as batch "{printable(original.name)}", so it changes '
            f"nothing. {given(again=True)} adds it anyway."
        )
        if path:
            batches.note_file(db, *path, original.id)
        if not labels.has_counted_labels(db):
            _take_labels(change, baskets)
        return
    can_grow = incoming.user_ids is None and not policy.again
    if path and can_grow and (earlier := batches.latest_from(db, *path)):
        incoming = new_lines(change, incoming, earlier, batch, shown)
    if change.state.on_existing == "merge":
        # An old row may belong to a transaction that is still current.
        incoming = unexpired(change, settle_returning(change, incoming, batch, shown))
    else:
        incoming = settle_returning(change, unexpired(change, incoming), batch, shown)
    stored, has_ids = incoming.items.n_lists, incoming.user_ids is not None
    file = None if typed is None else storable(os.path.basename(typed))
    if stored == 0 and not batches.has_overlaps(db, batch):
        return
    name, last_row = policy.batch or batches.default_name(db, file, batch), change.state.last_row
    rows = last_row + 1, last_row + stored
    kept = {**incoming.attributes, **local_times.as_attribute(incoming.utc_offsets)}
    values = attributes.value_ids(db, kept, stored)
    transactions.append(db, batch, rows[0], *incoming[:3], values, change.progress)
    record = Batch(batch, name, file, digest.result(), has_ids, n_read, stored, *rows, now())
    batches.save_batch(db, record)
    if path:
        batches.note_file(db, *path, batch)
    change.state = change.state._replace(last_row=rows[1])
    change.came.append(incoming.items)
    update.added += stored
    update.largest_basket = max(update.largest_basket, int(incoming.items.sizes.max(initial=0)))
    update.batches += [name] * (name not in update.batches)
    if stored == 0 and update.merged == 0:
        update.notes.append(
            f"{shown} brings no new transaction or item. To store it afresh, as under other "
            f"options, use {given(on_existing='replace')}."
        )
    _take_labels(change, baskets)
    _note_lookalikes(change, new_names, shown, had_items=n_known > 0)


def _note_lookalikes(change: Change, new_names: list[str], shown: str, *, had_items: bool) -> None:
    db, update = change.db, change.update
    numbers = [name for name in new_names if name[-1].isdigit()] if had_items else []
    if len(held := np.flatnonzero(items.find_ids(db, [f"{name}.0" for name in numbers]) >= 0)):
        number = printable(numbers[held[0]])
        update.notes.append(
            f'{shown} has the item "{number}", which is not the stored "{number}.0".'
        )
    if twins := items.case_twins(db, new_names):
        named = ", ".join(f'"{printable(a)}" and "{printable(b)}"' for a, b in twins[:3])
        more = f", and {len(twins) - 3:,} more pairs" if len(twins) > 3 else ""
        update.notes.append(
            f"Some items differ only in letter case and are kept apart: {named}{more}. "
            f"A store started with {given(ignore_case=True)} joins them."
        )


def _take_labels(change: Change, baskets: Baskets) -> None:
    labels.count_labels(change.db, baskets.labels)
    change.relabelled |= labels.choose_labels(change.db, baskets.names)


def _item_ids(change: Change, baskets: Baskets) -> tuple[Ints, list[str], Ints]:
    """Return each name's id, and the new names with their entries. The commonest come first."""
    ids = (
        items.find_ids(change.db, baskets.names, restore=True)
        if change.n_item_ids
        else np.full(len(baskets.names), -1, np.int32)
    )
    new, entries = np.flatnonzero(ids < 0), baskets.entries
    new = new[np.argsort(-entries[new], kind="stable")]
    ids[new] = change.n_item_ids + np.arange(len(new))
    return ids, [baskets.names[i] for i in new.tolist()], entries[new]


def _retried(change: Change, baskets: Baskets, digest: str, namesakes: list[Batch]) -> Batch | None:
    same = [batch for batch in namesakes if batch.digest == digest]
    if namesakes and not same:
        raise InputError(
            f'The batch name "{printable(namesakes[0].name)}" is taken, by other content '
            f"than {_shown(baskets)}. Choose another {option('batch')}, or drop that batch first."
        )
    if not same and baskets.origin is not None:
        same = batches.with_digest(change.db, digest)
    return same[0] if same else None


def _shown(baskets: Baskets) -> str:
    if baskets.origin is None:
        return "The data"
    return "Standard input" if baskets.origin == "-" else printable(str(baskets.origin))
