"""The long layout: each row gives some items of a transaction, in any order."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.jit import lean
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.spelling import option
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats.grid import Chunk
from idpi_store.readers.layouts.cells import ItemCells, positive, stripped
from idpi_store.readers.layouts.owners import Owners
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import EMPTY, Tally, keep_entries


def read_long(chunks: Iterator[Chunk], plan: Plan, tally: Tally) -> Baskets:
    cells, owners = ItemCells(plan, tally), Owners(plan, tally)
    runs: list[tuple[Ints, Ints, Ints]] = []
    labels = [pl.DataFrame(schema={"code": pl.Int32, "label": pl.String, "len": pl.UInt32})]

    for chunk in chunks:
        chunk, entries = _bought(chunk, cells.entries(chunk), plan, tally)
        for at in plan.columns["label"]:
            shown = stripped(chunk.column(at)).gather(
                np.arange(entries.n_lists).repeat(entries.sizes)
            )
            pairs = pl.DataFrame({"code": entries.items, "label": shown})
            labels.append(pairs.filter(shown != "").group_by("code", "label").len())
        starts, numbers = owners.of(chunk)
        sizes = np.diff(entries.offsets[starts], append=len(entries.items))
        runs.append((numbers, sizes.astype(np.int32), entries.items))
    cells.refuse_if_empty()
    totals, names = pl.concat(labels).group_by("code", "label").sum(), tally.names
    baskets = owners.describe(
        tally.baskets(_grouped(runs, owners.count), all_used=not plan.columns["quantity"])
    )
    for code, label, count in totals.sort("code", "label").iter_rows():
        baskets.labels.append((names[code], item_name(label), count))
    refuse_unstorable(totals["label"].to_list(), tally.source)
    return baskets


def _bought(chunk: Chunk, entries: Ragged, plan: Plan, tally: Tally) -> tuple[Chunk, Ragged]:
    """Return the rows with an item and a positive quantity, and their items."""
    if entries.items.min() < 0:
        named, entries = (
            keep_entries(entries, entries.items != EMPTY).sizes,
            keep_entries(entries, entries.items >= 0),
        )
        keep = entries.sizes > 0
        tally.skip("rows with an ignored item", np.count_nonzero(named[~keep]))
        tally.skip("rows with an empty item", np.count_nonzero(named == 0))
        tally.skip("ignored items", named[keep].sum() - len(entries.items))
        chunk, entries = chunk.only(keep), Ragged(offsets_of(entries.sizes[keep]), entries.items)
    for at, name in plan.columns["quantity"].items():
        advice = f"is not a quantity. Correct it, or name another column with {option('quantity')}."
        keep, sizes = positive(chunk, at, name, advice), entries.sizes
        tally.skip("rows without a positive quantity", np.count_nonzero(~keep))
        chunk = chunk.only(keep)
        entries = Ragged(offsets_of(sizes[keep]), entries.items[keep.repeat(sizes)])
    return chunk, entries


def _grouped(runs: list[tuple[Ints, Ints, Ints]], n_owners: int) -> Ragged:
    """Return the items by owner, in a counting sort that empties `runs` as it goes."""
    totals = np.zeros(n_owners, np.int64)
    for owners, sizes, _ in runs:
        np.add.at(totals, owners, sizes.astype(np.int64))
    lists = Ragged(offsets_of(totals), np.empty(totals.sum(), np.int32))
    free = lists.offsets[:-1].copy()
    while runs:
        _place(*runs.pop(0), free, lists.items)
    return lists


@lean
def _place(owners: Ints, sizes: Ints, items: Ints, free: Ints, out: Ints) -> None:
    """Write each run of items to its owner's next free place in `out`."""
    start = 0
    for run in range(len(owners)):
        source, target = items[start:], out[free[owners[run]] :]
        for i in range(sizes[run]):
            target[i] = source[i]
        start += sizes[run]
        free[owners[run]] += sizes[run]
