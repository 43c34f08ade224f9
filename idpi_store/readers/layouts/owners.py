"""Gathers rows into transactions, with their ids, dates and attributes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from idpi_store.base.arrays import NO_DATE, Ints, Ragged, offsets_of, padded
from idpi_store.base.names import item_name
from idpi_store.base.ragged import grouped
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Attribute, Baskets
from idpi_store.readers.cells import Cells, Numbering
from idpi_store.readers.dates import DateReader
from idpi_store.readers.formats.tabular import Chunk
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally


def _texts(cells: Cells) -> pl.Series:
    return pl.Series(cells.values, dtype=pl.String).gather(cells.lists.items)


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
    plain = all("".join(cells.values).isascii() for cells in columns)
    return parts[0] if plain else parts[0].str.normalize("NFC")


class _Ids:
    """Numbers ids by first appearance. Polars holds them in a fraction of a dict's memory."""

    def __init__(self) -> None:
        # Polars keeps the categories while a series has them, and in no promised order.
        self._keeper = pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        self._numbers: Ints = np.empty(0, np.int32)
        self.distinct = pl.Series(dtype=pl.String)

    def numbers(self, ids: pl.Series) -> Ints:
        keys = ids.cast(self._keeper.dtype).to_physical().to_numpy()
        self._numbers = _at_least(self._numbers, int(keys.max()) + 1, -1)
        fresh = np.flatnonzero(self._numbers.take(keys) < 0)
        firsts = fresh[pl.Series(keys[fresh]).arg_unique().to_numpy()]
        self._numbers[keys[firsts]] = len(self.distinct) + np.arange(len(firsts))
        self.distinct.append(ids.gather(firsts))
        return self._numbers.take(keys)


def _at_least(values: Ints, length: int, fill: int) -> Ints:
    return values if len(values) >= length else padded(values, 2 * length, fill)


def by_transaction(parts: Iterable[tuple[Chunk, Ragged]], plan: Plan, tally: Tally) -> Baskets:
    keys, days, attributes = (plan.columns[role] for role in ("transaction", "date", "attribute"))
    ids, dates = _Ids(), DateReader(tally.options.date_format, tally.specification)
    values = {at: Numbering({"": 0}) for at in attributes}
    runs, count = list[tuple[Ints, ...]]([(np.empty(0, np.int32),) * 3]), 0
    # Each transaction's latest date under each order, and its code for each attribute.
    facts: dict[object, Ints] = defaultdict(lambda: np.empty(0, np.int64))
    for chunk, entries in parts:
        # An export repeats a transaction's id and date on each row, so runs save most of the work.
        changes = np.full(entries.n_lists, plan.layout != "long")
        for codes in (chunk[at].lists.items for at in (*keys, *days, *attributes)):
            changes[0], changes[1:] = True, changes[1:] | (codes[1:] != codes[:-1])
        starts = np.flatnonzero(changes)
        chunk = {at: chunk[at].at(starts) for at in (*keys, *days, *attributes)}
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
        count = max(count, int(owners.max()) + 1)
        if days:
            texts, lines = [_texts(chunk[at]) for at in days], chunk[min(days)].lines
            for order, seconds in dates.seconds(texts, lines, tally.where).items():
                facts[order] = _at_least(facts[order], count, NO_DATE)
                np.maximum.at(facts[order], owners, seconds)
        for at, numbering in values.items():
            cells = chunk[at].compacted()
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
        sizes = np.diff(entries.offsets[starts], append=len(entries.items))
        runs.append((owners, sizes.astype(np.int32), entries.items))
    baskets = tally.baskets(_gathered(runs, count))
    baskets.ids = ids.distinct if keys else None
    if days:
        baskets.dates = facts[dates.settle()][:count]
        settled = dates.orders[0] if len(dates.orders) == 1 else None
        tally.remember(date_order=settled, date_format=dates.pattern)
        tally.understood |= {"date order": settled} if settled else {}
    for at, name in attributes.items():
        codes = facts[at][:count].astype(np.int32) - 1
        baskets.attributes[name] = Attribute(list(map(str, values[at]))[1:], codes)
    return baskets


def _gathered(runs: list[tuple[Ints, ...]], count: int) -> Ragged:
    """Return the items of runs by owner, and empty `runs` to free their memory."""
    owners, sizes, items = map(np.concatenate, zip(*runs, strict=True))
    runs.clear()
    if (owners[1:] >= owners[:-1]).all():
        return Ragged(offsets_of(sizes)[owners.searchsorted(np.arange(count + 1))], items)
    offsets, places = grouped(owners.repeat(sizes), count)
    return Ragged(offsets, items[places])
