"""Takes one source into the store: retries, grown files, expired rows and returning ids."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import NO_DATE, Flags, Ints, Rows, join_rows
from idpi_store.base.rows import recode, take
from idpi_store.errors import InputError
from idpi_store.index.index import item_supports
from idpi_store.operations.ledger import Ledger
from idpi_store.readers import Baskets
from idpi_store.results.display import counted, date_text, printable
from idpi_store.storage import batches, items, transactions
from idpi_store.storage.batches import Batch
from idpi_store.storage.state import now

ON_EXISTING = ("refuse", "merge", "replace", "new")


class Policy(NamedTuple):
    batch: str | None
    again: bool
    on_existing: str | None


class _Incoming(NamedTuple):
    """Transactions as sorted item ids, with the users' ids (a Polars series) and dates."""

    rows: Rows
    user_ids: Any
    dates: Ints | None

    def where(self, chosen: Flags) -> "_Incoming":
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        user_ids = None if self.user_ids is None else self.user_ids.gather(at)
        return _Incoming(
            take(self.rows, at), user_ids, None if self.dates is None else self.dates[at]
        )

    def digest(self, n_rows: int) -> str:
        """Identify the first `n_rows` by content, however the file was saved or compressed."""
        rows = self.rows.part(0, n_rows)
        digest = hashlib.sha256(rows.offsets.astype("<i8", copy=False).data)
        digest.update(rows.items.astype("<i4", copy=False).data)
        if self.user_ids is not None:
            digest.update(self.user_ids.str.join("\n").item().encode())
        if self.dates is not None:
            digest.update(self.dates[:n_rows].astype("<i8").data)
        return digest.hexdigest()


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
        incoming = _Incoming(recode(baskets.rows, ids), baskets.ids, baskets.dates)
        baskets.rows = incoming.rows.part(0, 0)
        n_read = incoming.rows.n_rows
        if n_read == 0:
            update.notes.append(f"{shown} holds no transactions.")
            return
        digest, wanted = incoming.digest(n_read), self._unexpired(incoming)
        if original := self._retry_of(baskets, digest):
            ledger.skip("transactions added before", int(wanted.sum()))
            update.notes.append(
                f'{shown} has the same content as batch "{printable(original.name)}", so it '
                "changes nothing. --again adds it anyway."
            )
            return
        batch, file, folder = batches.next_id(db), *_file_and_folder(baskets)
        if file and (earlier := self._grown_from(incoming, file, folder)):
            ledger.skip("transactions added before", int(wanted[: earlier.n_read].sum()))
            wanted[: earlier.n_read] = False
            update.notes.append(
                f"{shown} has grown: its first {counted(earlier.n_read, 'transaction')} came with "
                f'batch "{printable(earlier.name)}", so only the rest is added.'
            )
            batches.note_overlaps(db, batch, np.array([earlier.id]), "repeated")
        altered = update.merged + update.replaced
        incoming = self._settle_returning(incoming.where(wanted), batch, shown)
        if incoming.rows.n_rows == 0 and altered == update.merged + update.replaced:
            batches.delete(db, batch)
            return
        first_row = transactions.last_row(db) + 1
        transactions.append(db, batch, *incoming, ledger.watch)
        name = self._policy.batch or self._default_name(file, batch)
        stored = incoming.rows.n_rows
        record = Batch(
            id=batch,
            name=name,
            file=file,
            folder=folder,
            digest=digest,
            has_ids=incoming.user_ids is not None,
            n_read=n_read,
            n_transactions=stored,
            first_row=first_row,
            last_row=first_row + stored - 1,
            added_at=now(),
        )
        batches.insert(db, record)
        ledger.added.append(incoming.rows)
        update.added += stored
        update.largest_basket = max(update.largest_basket, int(incoming.rows.sizes.max(initial=0)))
        update.batches += [name] * (name not in update.batches)
        items.count_labels(db, baskets.labels)
        ledger.relabelled |= items.choose_labels(db, baskets.names)
        self._note_case_twins(new_names)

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

    def _unexpired(self, incoming: _Incoming) -> Flags:
        cutoff = self._ledger.state.expired_before
        if cutoff is None or incoming.dates is None:
            return np.ones(incoming.rows.n_rows, bool)
        expired = (incoming.dates < cutoff) & (incoming.dates != NO_DATE)
        self._ledger.skip(
            f"expired transactions, dated before {date_text(cutoff)}", int(expired.sum())
        )
        return ~expired  # type: ignore[no-any-return]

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

    def _grown_from(self, incoming: _Incoming, file: str, folder: str | None) -> Batch | None:
        if incoming.user_ids is not None or self._policy.again:
            return None
        earlier = batches.latest_from(self._db, file, folder)
        if earlier and earlier.n_read < incoming.rows.n_rows:
            return earlier if incoming.digest(earlier.n_read) == earlier.digest else None
        return None

    def _settle_returning(self, incoming: _Incoming, batch: int, shown: str) -> _Incoming:
        """Deal with ids that are already stored, and return what is left to append."""
        ledger, db, mode = self._ledger, self._db, self._ledger.state.on_existing
        if incoming.user_ids is None or mode == "new":
            return incoming
        at, stored = transactions.find_returning(db, incoming.user_ids)
        if len(at) == 0:
            return incoming
        if mode == "replace":
            ledger.update.replaced += ledger.note_removed(
                transactions.remove_rows(db, stored.row.tolist())
            )
            ledger.update.added -= len(at)
            batches.note_overlaps(db, batch, stored.batch, "replaced")
            return incoming
        unions = _unions(stored.items, take(incoming.rows, at), items.n_item_ids(db))
        grew = np.flatnonzero(unions.sizes > stored.items.sizes)
        if len(grew) and mode != "merge":
            first = printable(incoming.user_ids[int(at[grew[0]])])
            raise InputError(
                f'{shown}: transaction "{first}" is already '
                f"stored with other items ({counted(len(grew), 'such id')} in all). Choose "
                "--on-existing merge (add the items to it), replace, or new (ids restart in each "
                "batch). The store remembers the choice."
            )
        ledger.skip("transactions already stored", len(at) - len(grew))
        batches.note_overlaps(db, batch, stored.batch, "repeated")
        if mode == "merge":
            merged = take(unions, grew)
            transactions.rewrite(db, stored.row[grew], merged)
            if incoming.dates is not None:
                transactions.advance_dates(db, stored.row, incoming.dates[at])
            batches.note_overlaps(db, batch, stored.batch[grew], "merged")
            ledger.note_superseded(take(stored.items, grew))
            ledger.added.append(merged)
            ledger.update.merged += len(grew)
        fresh = np.ones(incoming.rows.n_rows, bool)
        fresh[at] = False
        return incoming.where(fresh)

    def _default_name(self, file: str | None, batch: int) -> str:
        name = file or f"batch-{batch}"
        while batches.named(self._db, name):
            name = f"{name}-{batch}"
        return name

    def _note_case_twins(self, new_names: list[str]) -> None:
        if twins := items.case_twins(self._db, new_names):
            shown = ", ".join(f'"{printable(a)}" and "{printable(b)}"' for a, b in twins[:3])
            more = f", and {len(twins) - 3:,} more pairs" if len(twins) > 3 else ""
            self._ledger.update.notes.append(
                f"Some items differ only in letter case and are kept apart: {shown}{more}. "
                "A store started with --ignore-case joins them."
            )


def _unions(first: Rows, second: Rows, n_items: int) -> Rows:
    interleaved = take(
        join_rows([first, second]), np.arange(2 * first.n_rows).reshape(2, -1).T.ravel()
    )
    return recode(Rows(interleaved.offsets[::2].copy(), interleaved.items), np.arange(n_items))


def _file_and_folder(baskets: Baskets) -> tuple[str | None, str | None]:
    if baskets.origin is None or baskets.origin == "-":
        return None, None
    path = Path(baskets.origin).absolute()
    # A name that is not valid text cannot be bound in SQL.
    return tuple(part.encode(errors="replace").decode() for part in (path.name, str(path.parent)))  # type: ignore[return-value]


def _shown(baskets: Baskets) -> str:
    if baskets.origin is None:
        return "The data"
    return "Standard input" if baskets.origin == "-" else printable(str(baskets.origin))
