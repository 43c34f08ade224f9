"""The layouts with columns. In `long` rows share a transaction, and elsewhere each is one."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from idpi_store.base.arrays import Flags, Ints, Ragged, offsets_of
from idpi_store.base.jit import lean
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.spelling import option
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats.frames import as_input_error
from idpi_store.readers.formats.grid import Chunk, Grid
from idpi_store.readers.layouts.cells import ItemCells, positive, stripped
from idpi_store.readers.layouts.owners import Owners
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import EMPTY, Tally, keep_entries
from idpi_store.readers.words import TOTAL


def read_table(grid: Grid, plan: Plan, tally: Tally) -> Baskets:
    cells, owners = ItemCells(plan, tally), Owners(plan, tally)
    runs: list[tuple[Ints, Ints, Ints]] = []
    labels = [pl.DataFrame(schema={"code": pl.Int32, "label": pl.String, "len": pl.UInt32})]
    with as_input_error(grid.name):
        for chunk in _data_rows(grid, plan, tally):
            if plan.layout == "long":
                chunk, entries = _bought(chunk, cells.entries(chunk), plan, tally)
            else:
                entries = tally.items_only(cells.entries(chunk))
            for at in plan.columns["label"]:
                shown = stripped(chunk.column(at))[np.arange(entries.n_lists).repeat(entries.sizes)]
                pairs = pl.DataFrame({"code": entries.items, "label": shown})
                labels.append(pairs.filter(shown != "").group_by("code", "label").len())
            starts, numbers = owners.of(chunk)
            sizes = np.diff(entries.offsets[starts], append=len(entries.items))
            runs.append((numbers, sizes.astype(np.int32), entries.items))
    cells.refuse_if_empty()
    totals, names = pl.concat(labels).group_by("code", "label").sum(), tally.names
    all_used = plan.layout != "onehot" and not plan.columns["quantity"]
    baskets = owners.describe(tally.baskets(_grouped(runs, owners.count), all_used=all_used))
    for code, label, count in totals.sort("code", "label").iter_rows():
        baskets.labels.append((names[code], item_name(label), count))
    refuse_unstorable(totals["label"].to_list(), tally.source)
    return baskets


def _data_rows(grid: Grid, plan: Plan, tally: Tally) -> Iterator[Chunk]:
    """Yield the rows that are not blank, a repeated header or a closing total."""
    used = [at for columns in plan.columns.values() for at in columns]
    for chunk in grid.chunks(plan.start, len(plan.names), used):
        if not grid.headed:
            chunk = chunk.only(_are_data(chunk, plan, used[0], tally))
            if len(chunk.lines) and _ends_in_total(chunk, plan):
                tally.skip("total rows", 1)
                chunk = chunk.at(np.arange(len(chunk.lines) - 1))
        if len(chunk.lines):
            yield chunk


def _are_data(chunk: Chunk, plan: Plan, probe: int, tally: Tally) -> Flags:
    # One column finds the few rows that are worth a full look.
    name, starts, keep = plan.names[probe], chunk.runs([probe]), np.ones(len(chunk.lines), bool)
    odd = stripped(chunk.at(starts).column(probe)).is_in(["", name, name.lower(), name.upper()])
    if odd.any():
        suspects = np.flatnonzero(odd.to_numpy().repeat(np.diff(starts, append=len(keep))))
        some = chunk.at(suspects)
        cells = [stripped(some.column(at)).str.to_lowercase() for at in range(len(plan.names))]
        fillers = {"blank lines": [""] * len(cells), "repeated headers": plan.names}
        for reason, row in list(fillers.items())[: 1 + plan.has_header]:
            found = np.all([a == b.lower() for a, b in zip(cells, row, strict=True)], axis=0)
            keep[suspects[found]] = False
            tally.skip(reason, found.sum())
    return keep


def _ends_in_total(chunk: Chunk, plan: Plan) -> bool:
    """Tell whether the last row is "Total" and figures. With an id of its own, it is a product."""
    last = chunk.at(np.array([len(chunk.lines) - 1]))
    row = [(last.column(at)[0] or "").strip() for at in range(len(plan.names))]
    first, *rest = list(filter(None, row)) or [""]
    ids = [row[at] for at in plan.columns["transaction"]]
    closing = "" in ids or first in ids if ids else plan.layout != "baskets"
    return closing and bool(TOTAL.match(first)) and not any(map(str.isalpha, "".join(rest)))


def _bought(chunk: Chunk, entries: Ragged, plan: Plan, tally: Tally) -> tuple[Chunk, Ragged]:
    """Return the rows with an item and a positive quantity, and their items."""
    if entries.items.min() < 0:
        named = keep_entries(entries, entries.items != EMPTY).sizes
        entries = keep_entries(entries, entries.items >= 0)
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
