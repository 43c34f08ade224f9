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
        empty = pl.DataFrame(schema={"owner": pl.Int64, "value": pl.String})
        self._values = {at: [empty] for at in plan.columns["attribute"]}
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
        for at, found in self._values.items():
            pairs = {"owner": owners.astype(np.int64), "value": normalized(chunk.column(at))}
            found.append(pl.DataFrame(pairs).filter(pl.col("value") != "").unique())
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

    def _take_dates(self, chunk: Chunk, owners: Ints) -> None:
        day, *clock = (stripped(chunk.column(at)) for at in self._columns["date"])
        for time in clock:
            # A typed column of days gives midnight as its time.
            whole = day.str.replace(r"[ T]0?0:00(:00)?$", "") + " " + time
            day = whole.zip_with(is_given(day) & is_given(time), day)
        for order, seconds in self._dates.seconds(day, chunk.where).items():
            if len(self._latest[order]) < self.count:
                self._latest[order] = padded(self._latest[order], 2 * self.count, NO_DATE)
            np.maximum.at(self._latest[order], owners, seconds)

    def _attribute(self, position: int, name: str) -> Attribute:
        """An empty cell says nothing. Other cells of one transaction must agree."""
        pairs = pl.concat(self._values[position]).unique().sort("owner", "value")
        if len(clash := pairs.filter(pl.col("owner").is_duplicated())):
            (owner, one), (_, other) = clash.head(2).rows()
            raise InputError(
                f'{self._tally.source}: transaction "{pl.concat(self._ids)[owner]:.60}" has both '
                f'"{one:.60}" and "{other:.60}" in column "{name}", but {option("attribute")} '
                "keeps one value for each transaction."
            )
        codes = np.full(self.count, -1, np.int32)
        codes[pairs["owner"].to_numpy()], values = Numbering().numbers(pairs["value"])
        refuse_unstorable([name, *values], self._tally.source)
        return Attribute(values.to_list(), codes)

    def describe(self, baskets: Baskets) -> Baskets:
        if self._columns["transaction"]:
            baskets.ids = pl.concat(self._ids).rename("")
        if self._columns["date"]:
            baskets.dates = self._latest[self._dates.settle()][: self.count]
            order = self._dates.orders[0] if len(self._dates.orders) == 1 else None
            self._tally.remember(date_order=order, date_format=self._dates.pattern)
            self._tally.understood |= {"date order": order} if order else {}
        for at, name in self._columns["attribute"].items():
            baskets.attributes[name] = self._attribute(at, name)
        return baskets
