"""Takes one source into the store: retries, grown files, expired rows and returning ids."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import NO_DATE, Ints, join_lists
from idpi_store.base.ragged import item_supports, recode
from idpi_store.errors import InputError
from idpi_store.operations.incoming import Incoming
from idpi_store.operations.ledger import Ledger
from idpi_store.operations.returning import settle_returning
from idpi_store.readers import Baskets
from idpi_store.results.display import counted, date_text, printable
from idpi_store.storage import batches, items, transactions
from idpi_store.storage.batches import Batch
from idpi_store.storage.state import now

ON_EXISTING = ("refuse", "merge", "replace", "new")
_LEAST_EVIDENCE = 10
"""With fewer lines in common, a file that differs in its last one may simply be new."""


class Policy(NamedTuple):
    batch: str | None
    again: bool
    on_existing: str | None


class Intake:
    def __init__(self, ledger: Ledger, policy: Policy) -> None:
        self._ledger, self._db, self._policy = ledger, ledger.db, policy
        self._namesakes = batches.named(ledger.db, policy.batch) if policy.batch else []

    def take(self, baskets: Baskets) -> None:
        ledger, db, update = self._ledger, self._db, self._ledger.update
        shown = _shown(baskets)
        for reason, count in baskets.skipped.items():
            ledger.skip(reason, count)
        update.notes += baskets.notices
        ids, new_names = self._item_ids(baskets)
        incoming = Incoming(recode(baskets.rows, ids), baskets.ids, baskets.dates)
        baskets.rows = incoming.rows.span(0, 0)
        n_read = incoming.rows.n_lists
        if n_read == 0:
            update.notes.append(f"{shown} holds no transactions.")
            return
        digest, place = incoming.digest(n_read), _file_and_folder(baskets)
        if original := self._retry_of(baskets, digest):
            ledger.skip("transactions added before", self._unexpired(incoming).rows.n_lists)
            update.notes.append(
                f'{shown} has the same content as batch "{printable(original.name)}", so it '
                "changes nothing. --again adds it anyway."
            )
            if place:
                batches.note_file(db, *place, original.id)
            if not items.has_counted_labels(db):
                self._take_labels(baskets)
            return
        batch = batches.next_id(db)
        if place and incoming.user_ids is None and not self._policy.again:
            incoming = self._new_part(incoming, batches.latest_from(db, *place), batch, shown)
        if ledger.state.on_existing == "merge":
            # An old row may belong to a transaction that is still current.
            incoming = self._unexpired(settle_returning(ledger, incoming, batch, shown))
        else:
            incoming = settle_returning(ledger, self._unexpired(incoming), batch, shown)
        stored = incoming.rows.n_lists
        if stored == 0 and not batches.has_overlaps(db, batch):
            return
        first_row = transactions.last_row(db) + 1
        transactions.append(db, batch, *incoming, ledger.progress)
        file = place[0] if place else None
        name = self._policy.batch or self._default_name(file, batch)
        record = Batch(
            id=batch,
            name=name,
            file=file,
            digest=digest,
            has_ids=incoming.user_ids is not None,
            n_read=n_read,
            n_transactions=stored,
            first_row=first_row,
            last_row=first_row + stored - 1,
            added_at=now(),
        )
        batches.insert(db, record)
        if place:
            batches.note_file(db, *place, batch)
        ledger.added.append(incoming.rows)
        update.added += stored
        update.largest_basket = max(update.largest_basket, int(incoming.rows.sizes.max(initial=0)))
        update.batches += [name] * (name not in update.batches)
        if stored == 0 and update.merged == 0:
            update.notes.append(
                f"All of {shown} is stored already, and stays as it is. To store it afresh, as "
                "under other options, use --on-existing replace."
            )
        self._take_labels(baskets)
        self._note_case_twins(new_names)

    def _take_labels(self, baskets: Baskets) -> None:
        items.count_labels(self._db, baskets.labels)
        self._ledger.relabelled |= items.choose_labels(self._db, baskets.names)

    def _item_ids(self, baskets: Baskets) -> tuple[Ints, list[str]]:
        """Look up the names, and store the new ones. The commonest get the shortest ids."""
        ids = items.find_ids(self._db, baskets.names)
        new = np.flatnonzero(ids < 0)
        if len(new) == 0:
            return ids, []
        new = new[np.argsort(-item_supports(baskets.rows, len(ids))[new], kind="stable")]
        ids[new] = items.n_item_ids(self._db) + np.arange(len(new))
        names = [baskets.names[at] for at in new.tolist()]
        items.insert_items(self._db, names)
        return ids, names

    def _unexpired(self, incoming: Incoming) -> Incoming:
        cutoff = self._ledger.state.expired_before
        if cutoff is None or incoming.dates is None:
            return incoming
        expired = (incoming.dates < cutoff) & (incoming.dates != NO_DATE)
        reason = f"expired transactions, dated before {date_text(cutoff)}"
        self._ledger.skip(reason, int(expired.sum()))
        return incoming.where(~expired)

    def _retry_of(self, baskets: Baskets, digest: str) -> Batch | None:
        same = [batch for batch in self._namesakes if batch.digest == digest]
        if self._namesakes and not same:
            raise InputError(
                f'The batch name "{printable(self._namesakes[0].name)}" is taken, by other content '
                f"than {_shown(baskets)}. Choose another --batch, or drop that batch first."
            )
        if not same and baskets.origin is not None:
            same = batches.with_digest(self._db, digest)
        return same[0] if same and not self._policy.again else None

    def _new_part(
        self, incoming: Incoming, earlier: Batch | None, batch: int, shown: str
    ) -> Incoming:
        """Return what follows the `earlier` content of a file, if the file begins with that."""
        ledger, n_rows = self._ledger, incoming.rows.n_lists
        if earlier is None or earlier.n_read > n_rows:
            return incoming
        known = earlier.n_read
        if incoming.digest(known) != earlier.digest:
            if not self._completes(incoming, earlier):
                return incoming
            known -= 1
            ledger.update.replaced += ledger.note_removed(
                transactions.remove_rows(self._db, [earlier.last_row])
            )
            ledger.update.added -= 1
            batches.note_overlaps(self._db, batch, np.array([earlier.id]), "replaced")
        old = np.arange(n_rows) < known
        ledger.skip("transactions added before", self._unexpired(incoming.where(old)).rows.n_lists)
        ledger.update.notes.append(
            f"{shown} has grown: its first {counted(known, 'transaction')} came with "
            f'batch "{printable(earlier.name)}", so only the rest is added.'
        )
        batches.note_overlaps(self._db, batch, np.array([earlier.id]), "repeated")
        return incoming.where(~old)

    def _completes(self, incoming: Incoming, earlier: Batch) -> bool:
        """Was the `earlier` content this file's beginning, cut off within a line?"""
        last, cut = earlier.n_read - 1, transactions.load_row(self._db, earlier.last_row).items
        if last < _LEAST_EVIDENCE or cut.n_lists == 0:
            return False
        as_it_was = incoming._replace(rows=join_lists([incoming.rows.span(0, last), cut]))
        if as_it_was.digest(last + 1) != earlier.digest:
            return False
        before, after = (
            items.names_of(self._db, row.tolist()).values()
            for row in (cut.items, incoming.rows.at(last))
        )
        return all(any(name.startswith(start) for name in after) for start in {*before} - {*after})

    def _default_name(self, file: str | None, batch: int) -> str:
        stem = name = file or f"batch-{batch}"
        number = batches.n_from(self._db, stem)
        while batches.named(self._db, name):
            number += 1
            name = f"{stem}-{number}"
        return name

    def _note_case_twins(self, new_names: list[str]) -> None:
        if twins := items.case_twins(self._db, new_names):
            shown = ", ".join(f'"{printable(a)}" and "{printable(b)}"' for a, b in twins[:3])
            more = f", and {len(twins) - 3:,} more pairs" if len(twins) > 3 else ""
            self._ledger.update.notes.append(
                f"Some items differ only in letter case and are kept apart: {shown}{more}. "
                "A store started with --ignore-case joins them."
            )


def _file_and_folder(baskets: Baskets) -> tuple[str, str] | None:
    if baskets.origin is None or baskets.origin == "-":
        return None
    # A name that is not valid text cannot be bound in SQL.
    path = Path(str(Path(baskets.origin).absolute()).encode(errors="replace").decode())
    return path.name, str(path.parent)


def _shown(baskets: Baskets) -> str:
    if baskets.origin is None:
        return "The data"
    return "Standard input" if baskets.origin == "-" else printable(str(baskets.origin))
