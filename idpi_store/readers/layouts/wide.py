"""The layouts with a transaction in each row of a table: baskets, one-hot and attribute tables."""

from collections.abc import Iterator

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists, offsets_of
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats.grid import Chunk
from idpi_store.readers.layouts.cells import ItemCells, positive
from idpi_store.readers.layouts.owners import Owners
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally


def read_wide(chunks: Iterator[Chunk], plan: Plan, tally: Tally) -> Baskets:
    cells, owners, parts = ItemCells(plan, tally), Owners(plan, tally), []
    for chunk in chunks:
        expected = owners.count + np.arange(len(chunk.lines))
        starts, numbers = owners.of(chunk)
        found = numbers.repeat(np.diff(starts, append=len(expected)))
        for row in np.flatnonzero(found != expected)[:1].tolist():
            raise InputError(
                f'{chunk.where(row)}: the id "{owners.ids(chunk)[row]:.60}" is on an earlier row '
                f"too, but the {plan.layout} layout has one row per transaction. Make the ids "
                f"distinct, or name the columns with {option('transaction')} and {option('item')}."
            )
        entries = _flagged(chunk, plan, tally) if plan.layout == "onehot" else cells.entries(chunk)
        parts.append(tally.items_only(entries))
    cells.refuse_if_empty()
    return owners.describe(tally.baskets(join_lists(parts)))


def _flagged(chunk: Chunk, plan: Plan, tally: Tally) -> Ragged:
    advice = (
        f"is neither a number nor true or false. Name such a column with {option('transaction')}, "
        f"{option('date')} or {option('attribute')}; if all are so, use {given(layout='table')}."
    )
    columns = plan.columns["item"]
    present = np.array([positive(chunk, at, name, advice) for at, name in columns.items()]).T
    codes = tally.codes(columns.values(), tally.specification.item_prefix)
    return Ragged(offsets_of(present.sum(axis=1)), codes[np.nonzero(present)[1]])
