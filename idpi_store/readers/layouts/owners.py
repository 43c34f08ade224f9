"""Numbers the transactions that rows belong to, and keeps their ids, dates and attributes."""

import numpy as np
import polars as pl

from idpi_store.base.arrays import NO_DATE, Ints, padded
from idpi_store.base.names import refuse_unstorable
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Attribute, Baskets
from idpi_store.readers.dates import DateReader, is_given
from idpi_store.readers.formats.grid import Chunk
from idpi_store.readers.layouts.cells import Numbering, joined_key, normalized, stripped
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally


class Owners:
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self._layout, self._columns, self._tally = plan.layout, plan.columns, tally
        self._dates = DateReader(tally.options.date_format, tally.specification)
        self._numbering, self._ids = Numbering(), [pl.Series(dtype=pl.String)]
        self._latest: dict[str, Ints] = {o: np.empty(0, np.int64) for o in self._dates.orders}
        self._values = {at: dict[str, int]({"": -1}) for at in plan.columns["attribute"]}
        self._codes: dict[int, Ints] = {at: np.empty(0, np.int32) for at in self._values}
        self.count = 0

    def of(self, chunk: Chunk) -> tuple[Ints, Ints]:
        """Return where each run of rows of one transaction starts, and that transaction's number.

        An export repeats a transaction's id and date on each row, so runs save most of the work.
        """
        if keys := self._columns["transaction"]:
            starts = chunk.runs({*keys, *self._columns["date"], *self._values})
            starts = starts if self._layout == "long" else np.arange(len(chunk.lines))
            chunk = chunk.at(starts)
            owners, new = self._numbering.numbers(self.ids(chunk))
            refuse_unstorable(new.filter(new.str.contains("\0")).to_list(), self._tally.source)
            if self._layout != "long" and len(new) < len(owners):
                row = int(np.argmax(owners != self.count + starts))
                raise InputError(
                    f'{chunk.where(row)}: the id "{self.ids(chunk)[row]:.60}" is on an earlier row '
                    f"too, but the {self._layout} layout has one row per transaction. Make the ids "
                    f"distinct, or use {given(layout='long')}."
                )
            self._ids.append(new)
            self.count += len(new)
        else:
            starts = np.arange(len(chunk.lines))
            owners = self.count + starts
            self.count += len(starts)
        if self._columns["date"] and len(owners):
            self._take_dates(chunk, owners)
        for at in self._values:
            self._take_attribute(chunk, at, owners)
        return starts, owners

    def ids(self, chunk: Chunk) -> pl.Series:
        parts = [normalized(chunk.column(at)) for at in self._columns["transaction"]]
        for part, (at, name) in zip(parts, self._columns["transaction"].items(), strict=True):
            if (empty := part == "").any():
                raise InputError(
                    f"{chunk.where(empty.arg_true()[0])}: the transaction id in column "
                    f'"{name or at + 1}" is empty. Fill it in or remove the row.'
                )
        return joined_key(parts)

    def _grown(self, values: Ints, fill: int) -> Ints:
        return values if len(values) >= self.count else padded(values, 2 * self.count, fill)

    def _take_dates(self, chunk: Chunk, owners: Ints) -> None:
        day, *clock = (stripped(chunk.column(at)) for at in self._columns["date"])
        for time in clock:
            # A typed column of days gives midnight as its time.
            whole = day.str.replace(r"[ T]0?0:00(:00)?$", "") + " " + time
            day = whole.zip_with(is_given(day) & is_given(time), day)
        for order, seconds in self._dates.seconds(day, chunk.where).items():
            self._latest[order] = self._grown(self._latest[order], NO_DATE)
            np.maximum.at(self._latest[order], owners, seconds)

    def _take_attribute(self, chunk: Chunk, position: int, owners: Ints) -> None:
        """An empty cell says nothing. Other cells of one transaction must agree."""
        known = self._values[position]
        numbers, values = Numbering().numbers(normalized(chunk.column(position)))
        codes = np.array([known.setdefault(v, len(known) - 1) for v in values], np.int32)[numbers]
        kept = self._codes[position] = self._grown(self._codes[position], -1)
        unset = np.flatnonzero((kept[owners] < 0) & (codes >= 0))[::-1]
        kept[owners[unset]] = codes[unset]
        for row in np.flatnonzero((codes >= 0) & (codes != kept[owners]))[:1].tolist():
            one, other = (list(known)[code + 1] for code in (kept[owners[row]], codes[row]))
            raise InputError(
                f'{chunk.where(row)}: transaction "{self.ids(chunk)[row]:.60}" has both '
                f'"{one:.60}" and "{other:.60}" in column "{self._columns["attribute"][position]}"'
                f", but {option('attribute')} keeps one value for each transaction."
            )

    def describe(self, baskets: Baskets) -> Baskets:
        if self._columns["transaction"]:
            baskets.ids = pl.concat(self._ids).rename("")
        if self._columns["date"]:
            baskets.dates = self._latest[self._dates.settle()][: self.count]
            order = self._dates.orders[0] if len(self._dates.orders) == 1 else None
            self._tally.remember(date_order=order, date_format=self._dates.pattern)
            self._tally.understood |= {"date order": order} if order else {}
        for at, name in self._columns["attribute"].items():
            refuse_unstorable([name, *self._values[at]], self._tally.source)
            codes = self._codes[at][: self.count]
            baskets.attributes[name] = Attribute(list(self._values[at])[1:], codes)
        return baskets
