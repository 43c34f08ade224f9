"""Gathers rows into transactions, with their ids, dates and attributes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from idpi_store.base.arrays import NO_DATE, Ints, Ragged, matrix_lists, offsets_of, padded
from idpi_store.base.names import item_name
from idpi_store.base.ragged import grouped, transposed
from idpi_store.base.spelling import given, option
from idpi_store.base.spool import Spool, Spooled, spans
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import Cells, Numbering, Values
from idpi_store.readers.dates import DateReader
from idpi_store.readers.formats.tabular import Chunk
from idpi_store.readers.formats.tokens import Vocabulary
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import PER_TRANSACTION, Tally

_PER_ID, _PER_HASHED_ID, _PER_FACT = 24, 64, 32
"""The bytes that stay in memory for an id besides its text, and for a date or an attribute."""


def _texts(cells: Cells) -> pl.Series:
    texts: pl.Series = pl.Series([cells.values.data.decode()]).str.split("\0").item()
    return texts.gather(cells.lists.items)


def _values(texts: pl.Series) -> Values:
    return Values((texts + "\0").str.join("").item().encode())


def ids_of(columns: Sequence[Cells], tally: Tally) -> pl.Series:
    """Return one id for each row of a key that may have several columns."""
    parts = [_texts(cells) for cells in columns]
    for row in (row for part in parts for row in (part == "").arg_true()):
        where = tally.where(columns[0].lines[row])
        raise InputError(f"{where}: the transaction id is empty. Fill it in or remove the row.")
    if len(parts) > 1:
        # Escaping keeps ("a|b", "c") apart from ("a", "b|c").
        escaped = [part.str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for part in parts]
        parts = pl.select(pl.concat_str(escaped, separator="|")).get_columns()
    plain = all(cells.values.data.isascii() for cells in columns)
    return parts[0] if plain else parts[0].str.normalize("NFC")


class _Ids:
    """Numbers ids by first appearance."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self.distinct = spool, pl.Series(dtype=pl.String)
        self._vocabulary: Vocabulary | None = None

    def numbers(self, ids: pl.Series) -> Ints:
        n_known = len(self.distinct)
        if self._vocabulary is None:
            # While ids rise, as in most exports, each change is a new one. That needs no table.
            before = pl.concat([self.distinct.tail(1) if n_known else pl.Series([""]), ids[:-1]])
            longer = ids.str.len_bytes().cast(pl.Int32) - before.str.len_bytes().cast(pl.Int32)
            if ((longer > 0) | (longer == 0) & (ids >= before)).all():
                self._append(ids.filter(is_new := ids != before), _PER_ID)
                return n_known - 1 + np.cumsum(is_new.to_numpy(), dtype=np.int32)
            self._spool.reserve(_PER_HASHED_ID * n_known)
            self._vocabulary = Vocabulary()
            self._vocabulary.numbers(_values(self.distinct))
        numbers, is_first = self._vocabulary.numbers(_values(ids))
        self._append(ids.filter(is_first), _PER_ID + _PER_HASHED_ID)
        return numbers

    def _append(self, new: pl.Series, n_bytes: int) -> None:
        self._spool.reserve(n_bytes * len(new) + 3 * int(new.str.len_bytes().sum()))
        self.distinct.append(new)


def _at_least(values: Ints, length: int, fill: int) -> Ints:
    return values if len(values) >= length else padded(values, 2 * length, fill)


class _Runs:
    """Spools runs of entries, each with its owner, and brings those of an owner together."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._start, self._scratch = spool, spool.length, Spool(spool.memory)
        self._sizes: Ints = np.empty(0, np.int64)
        self._stops, self._last, self._in_order = [0], 0, True

    def add(self, owners: Ints, sizes: Ints, items: Ints) -> None:
        self._sizes = _at_least(self._sizes, int(owners.max()) + 1, 0)
        np.add.at(self._sizes, owners, sizes)
        self._in_order &= bool(np.diff(owners, prepend=self._last).min() >= 0)
        self._last = owners[-1]
        self._stops.append(self._scratch.write(np.stack([owners, sizes], dtype=np.int32)))
        self._spool.write(items)

    def gathered(self, count: int) -> Spooled:
        lists = Spooled(offsets_of(self._sizes[:count]), self._spool, self._start)
        if self._in_order:
            return lists
        # Each chunk is dealt to ranges of owners, and each range is then sorted in memory.
        ranges = spans(lists.offsets, self._spool.memory.rewritten_entries)
        range_of = np.arange(len(ranges), dtype=np.int32).repeat([b - a for a, b in ranges])
        scratch, places, at = self._scratch, [], self._start
        for span in pairwise(self._stops):
            owners = np.repeat(*scratch.read(*span).reshape(2, -1))
            entries = np.stack([owners, self._spool.read(at, at := at + len(owners))], axis=1)
            offsets, order = grouped(range_of.take(owners), len(ranges))
            places.append(scratch.length + 2 * offsets)
            scratch.write(entries.take(order, axis=0))
        for at, (first, stop) in enumerate(ranges):
            dealt = np.concatenate([scratch.read(*each[at : at + 2]) for each in places])
            items = transposed(
                matrix_lists(dealt[::2, None] - first), stop - first, dealt[1::2].copy()
            ).items
            self._spool.write(items, self._start + int(lists.offsets[first]))
        return lists


def by_transaction(parts: Iterable[tuple[Chunk, Ragged]], plan: Plan, tally: Tally) -> Baskets:
    keys, days, attributes = (plan.columns[role] for role in ("transaction", "date", "attribute"))
    ids, dates = _Ids(tally.spool), DateReader(tally.options.date_format, tally.specification)
    values = {at: Numbering({"": 0}) for at in attributes}
    runs, count = _Runs(tally.spool), 0
    n_bytes = PER_TRANSACTION + _PER_FACT * (bool(days) + len(attributes))
    # Each transaction's latest date under each order, its offset, and its code for each attribute.
    facts: dict[object, Ints] = defaultdict(lambda: np.empty(0, np.int64))
    for chunk, entries in parts:
        # An export repeats a transaction's id and date on each row, so runs save most of the work.
        changes = np.full(entries.n_lists, plan.layout != "long")
        for codes in (chunk[at].lists.items for at in (*keys, *days, *attributes)):
            changes[0], changes[1:] = True, changes[1:] | (codes[1:] != codes[:-1])
        starts = np.flatnonzero(changes)
        chunk = {at: chunk[at].at(starts).compacted() for at in (*keys, *days, *attributes)}
        owners = in_turn = np.arange(count, count + len(starts), dtype=np.int32)
        if keys:
            owners = ids.numbers(ids_of([chunk[at] for at in keys], tally))
        for row in np.flatnonzero(owners != in_turn) if plan.layout != "long" else ():
            raise InputError(
                f"{tally.where(chunk[min(keys)].lines[row])}: the id "
                f'"{ids.distinct[int(owners[row])]:.60}" is on an earlier row too, but the '
                f"{plan.layout} layout has one row per transaction. Make the ids distinct, or use "
                f"{given(layout='long')}."
            )
        n_new = max(0, int(owners.max()) + 1 - count)
        tally.spool.reserve(n_bytes * n_new, n_new)
        count += n_new
        if days:
            texts, lines = [_texts(chunk[at]) for at in days], chunk[min(days)].lines
            for order, seconds in dates.seconds(texts, lines, tally.where).items():
                facts[order] = _at_least(facts[order], count, NO_DATE)
                np.maximum.at(facts[order], owners, seconds)
                if dates.offsets is not None:
                    facts[order, "offset"] = offsets = _at_least(facts[order, "offset"], count, 0)
                    latest = seconds == facts[order][owners]
                    offsets[owners[latest]] = dates.offsets[latest]
        for at, numbering in values.items():
            cells = chunk[at]
            codes = numbering.numbers(list(map(item_name, cells.values)))[cells.lists.items]
            facts[at] = held = _at_least(facts[at], count, 0)
            unset = (held[owners] == 0) & (codes > 0)
            held[owners[unset]] = codes[unset]
            for row in np.flatnonzero((held[owners] != codes) & (codes > 0)):
                one, other = sorted(str([*numbering][c]) for c in (held[owners[row]], codes[row]))
                raise InputError(
                    f'{tally.source}: transaction "{ids.distinct[int(owners[row])]:.60}" has both '
                    f'"{one:.60}" and "{other:.60}" in column "{attributes[at]}", but '
                    f"{option('attribute')} keeps one value for each transaction."
                )
        runs.add(owners, np.diff(entries.offsets[starts], append=len(entries.items)), entries.items)
    baskets = tally.spooled_baskets(runs.gathered(count))
    baskets.ids = ids.distinct if keys else None
    if days:
        baskets.dates = facts[dates.settle()][:count]
        settled = dates.orders[0] if len(dates.orders) == 1 else None
        tally.remember(date_order=settled, date_format=dates.pattern)
        tally.understood |= {"date order": settled} if settled else {}
        if dates.offsets is not None:
            baskets.utc_offsets = facts[dates.orders[0], "offset"][:count].astype(np.int16)
    for at, name in attributes.items():
        codes = facts[at][:count].astype(np.int32) - 1
        baskets.attributes[name] = list(map(str, values[at]))[1:], codes
    return baskets
