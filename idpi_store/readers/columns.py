"""Reads the layouts that have columns: long, one-hot, attribute tables and baskets with ids."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import polars as pl

from idpi_store.base.arrays import Ints, Ragged, join_lists, matrix_lists, offsets_of
from idpi_store.base.jit import lean
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import shapes
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import (
    ItemColumn,
    Numbering,
    as_input_error,
    as_text,
    joined_key,
    positive,
    runs,
    stripped,
)
from idpi_store.readers.dates import DateReader, latest
from idpi_store.readers.grid import Chunk, Grid
from idpi_store.readers.plans import Plan
from idpi_store.readers.tally import IGNORED, Tally


def _not_a_quantity() -> str:
    return f"is not a quantity. Correct it, or name another column with {option('quantity')}."


def _not_a_flag() -> str:
    return (
        "is neither a number nor true or false. If the column holds ids or dates, name it with "
        f"{option('transaction')} or {option('date')}; if all hold attributes, use "
        f"{given(layout='table')}."
    )


def read_columns(grid: Grid, plan: Plan, date_format: str | None, tally: Tally) -> Baskets:
    owners = _Owners(plan, DateReader(date_format, tally.remembered), tally)
    read = _read_long if plan.layout == "long" else _read_wide
    with as_input_error(grid.name):
        baskets = read(_data(grid, plan, tally), plan, owners, tally)
    owners.describe(baskets)
    return baskets


def _data(grid: Grid, plan: Plan, tally: Tally) -> Iterator[Chunk]:
    """Yield the grid without blank rows, repeated headers and totals."""
    used = [at for positions in plan.columns.values() for at in positions]
    units = plan.has_header and not grid.headed and shapes.is_units_row(grid.head, plan.start)
    tally.skip("title rows", units)
    for chunk in grid.chunks(plan.start + units, len(plan.names), used):
        if grid.headed:
            yield chunk
            continue
        # One column finds the few rows that are worth a full look.
        probe = used[0]
        name = plan.names[probe]
        spellings = ["", name, name.lower(), name.upper()]
        firsts, lengths = runs(chunk, [probe])
        odd = stripped(firsts.column(probe)).is_in(spellings)
        if odd.any():
            keep = np.ones(chunk.frame.height, bool)
            suspects = np.flatnonzero(np.repeat(odd.to_numpy(), lengths))
            cells = pl.all().fill_null("").str.strip_chars().str.to_lowercase()
            some = chunk.frame[suspects].select(cells)
            header = [pl.nth(at) == name.lower() for at, name in enumerate(plan.names)]
            marks = {"blank lines": [pl.all() == ""], "repeated headers": header}
            for reason in list(marks)[: 1 + plan.has_header]:
                found = some.select(pl.all_horizontal(marks[reason])).to_series().to_numpy()
                keep[suspects[found]] = False
                tally.skip(reason, found.sum())
            chunk = chunk.only(pl.Series(keep))
        if len(chunk.lines) and _is_total(chunk.frame.row(-1), plan):
            tally.skip("total rows", 1)
            chunk = Chunk(chunk.frame[:-1], chunk.lines[:-1], chunk.place)
        yield chunk


def _is_total(row: tuple[str | None, ...], plan: Plan) -> bool:
    """Tell whether a row starts with "Total" and goes on with nothing but figures."""
    first, *rest = [cell for cell in row if cell and cell.strip()] or [""]
    words = any(map(str.isalpha, "".join(rest)))
    return bool(shapes.TOTAL.match(first)) and not words and plan.layout != "baskets"


class _Owners:
    """Numbers the transactions that rows belong to, and keeps their ids and latest dates."""

    def __init__(self, plan: Plan, dates: DateReader, tally: Tally) -> None:
        self._plan = plan
        self._dates = dates
        self._numbering = Numbering(tally.source)
        self._ids = [pl.Series(dtype=pl.String)]
        self._latest: dict[str, Ints] = {order: np.empty(0, np.int64) for order in dates.orders}
        self.count = 0

    def of(self, chunk: Chunk) -> Ints:
        """Return the transaction number of each row. New ones follow those given before."""
        lengths: Ints | int = 1
        if keys := self._plan.columns["transaction"]:
            chunk, lengths = runs(chunk, list({*keys, *self._plan.columns["date"]}))
            owners, new = self._numbering.numbers(self._keys(chunk))
            self._ids.append(pl.Series(new, dtype=pl.String))
            self.count += len(new)
        else:
            owners = np.arange(self.count, self.count + chunk.frame.height)
            self.count += len(owners)
        for at in self._plan.columns["date"] if len(owners) else ():
            readings = self._dates.seconds(stripped(chunk.column(at)), chunk.where)
            self._latest = {
                order: latest(self._latest[order], owners, seconds, self.count)
                for order, seconds in readings.items()
            }
        return np.repeat(owners, lengths)

    def _keys(self, chunk: Chunk) -> pl.Series:
        parts = []
        for at in self._plan.columns["transaction"]:
            part = stripped(chunk.column(at))
            if (empty := part == "").any():
                raise InputError(
                    f"{chunk.where(empty.arg_true()[0])}: the transaction id in column "
                    f'"{self._plan.names[at] or at + 1}" is empty. Fill it in or remove the row.'
                )
            plain = part.str.len_bytes().sum() == part.str.len_chars().sum()
            parts.append(part if plain else part.str.normalize("NFC"))
        return joined_key(parts)

    def finish(self) -> None:
        """Free what only further chunks would need."""
        del self._numbering

    def describe(self, baskets: Baskets) -> None:
        if self._plan.columns["transaction"]:
            baskets.ids = pl.concat(self._ids)
        if self._plan.columns["date"]:
            baskets.dates = self._latest[self._dates.settle()][: self.count]
            baskets.remembered |= self._dates.memory()
            if len(self._dates.orders) == 1:
                baskets.understood["date order"] = self._dates.orders[0]


def _read_long(chunks: Iterator[Chunk], plan: Plan, owners: _Owners, tally: Tally) -> Baskets:
    positions = plan.columns["item"]
    typed = len(positions) > 1
    columns = {at: ItemColumn(tally, f"{plan.spelled(at)}=" if typed else "") for at in positions}
    parts: list[tuple[Ints, Ints]] = []
    labels: list[pl.DataFrame] = []

    def take(chunk: Chunk) -> None:
        chunk = _exploded(chunk, positions)
        codes = np.column_stack([column.codes(chunk.column(at)) for at, column in columns.items()])
        keep = codes.max(axis=1) >= 0
        if not keep.all():
            ignored = np.count_nonzero((codes[~keep] == IGNORED).any(axis=1))
            tally.skip("rows with an ignored item", ignored)
            tally.skip("rows with an empty item", np.count_nonzero(~keep) - ignored)
            chunk, codes = chunk.only(pl.Series(keep)), codes[keep]
        for at in plan.columns["quantity"]:
            bought = positive(chunk, at, plan.names[at], _not_a_quantity())
            tally.skip("rows without a positive quantity", len(bought) - int(bought.sum()))
            chunk, codes = chunk.only(bought), codes[bought.to_numpy()]
        for at in plan.columns["label"]:
            pairs = pl.DataFrame({"code": codes[:, 0], "label": stripped(chunk.column(at))})
            labels.append(pairs.group_by("code", "label").len())
        numbers, items = owners.of(chunk), codes.ravel()
        if typed:
            tally.skip("ignored items", np.count_nonzero(items == IGNORED))
            numbers, items = np.repeat(numbers, len(positions))[items >= 0], items[items >= 0]
        parts.append((numbers, items))

    _overlapped(chunks, take)
    owners.finish()
    named = _labels(labels, tally.names) if labels else []
    baskets = tally.baskets(_grouped(parts, owners.count))
    refuse_unstorable([label for _, label, _ in named], tally.source)
    baskets.labels = named
    return baskets


def _overlapped(chunks: Iterator[Chunk], take: Callable[[Chunk], None]) -> None:
    """Call `take` on each chunk in order, while this thread reads the next."""
    with ThreadPoolExecutor(1) as worker:
        pending = None
        for chunk in chunks:
            if pending is not None:
                pending.result()
            pending = worker.submit(copy_context().run, take, chunk)
        if pending is not None:
            pending.result()


def _exploded(chunk: Chunk, positions: list[int]) -> Chunk:
    """Return `chunk` with a row for each element of an item column that holds lists."""
    for at in positions:
        if chunk.column(at).dtype.is_nested():
            frame = chunk.frame.with_columns(line=chunk.lines).explode(str(at), empty_as_null=True)
            chunk = Chunk(frame.drop("line"), frame["line"].to_numpy(), chunk.place)
    return chunk


def _labels(counts: list[pl.DataFrame], names: list[str]) -> list[tuple[str, str, int]]:
    totals = pl.concat(counts).filter(pl.col("label") != "").group_by("code", "label").sum()
    rows = totals.sort("code", "label").iter_rows()
    return [(names[code], item_name(label), count) for code, label, count in rows]


def _grouped(parts: list[tuple[Ints, Ints]], n_rows: int) -> Ragged:
    """Return the items by owner, in a counting sort that empties `parts` as it goes."""
    sizes = np.zeros(n_rows, np.int64)
    for owners, _ in parts:
        _count(owners, sizes)
    offsets = offsets_of(sizes)
    rows = Ragged(offsets, np.empty(offsets[-1], np.int32))
    free = offsets[:-1].copy()
    while parts:
        _place(*parts.pop(0), free, rows.items)
    return rows


@lean
def _count(owners: Ints, sizes: Ints) -> None:
    for owner in owners:
        sizes[owner] += 1


@lean
def _place(owners: Ints, items: Ints, free: Ints, out: Ints) -> None:
    """Write each item to its owner's next free place in `out`."""
    for entry in range(len(owners)):
        out[free[owners[entry]]] = items[entry]
        free[owners[entry]] += 1


def _read_wide(chunks: Iterator[Chunk], plan: Plan, owners: _Owners, tally: Tally) -> Baskets:
    positions = plan.columns["item"]
    shared = ItemColumn(tally, "")
    columns = {
        at: ItemColumn(tally, f"{plan.spelled(at)}=") if plan.layout == "table" else shared
        for at in positions
    }
    parts = []
    for chunk in chunks:
        before = owners.count
        repeats = np.flatnonzero(owners.of(chunk) != np.arange(chunk.frame.height) + before)
        if len(repeats):
            raise _repeated_id(chunk, int(repeats[0]), plan)
        rows = (
            _flagged(chunk, plan, tally)
            if plan.layout == "onehot"
            else _spelled_out(chunk, columns, plan)
        )
        parts.append(tally.items_only(rows))
    return tally.baskets(join_lists(parts))


def _flagged(chunk: Chunk, plan: Plan, tally: Tally) -> Ragged:
    positions = plan.columns["item"]
    flags = [positive(chunk, at, plan.names[at], _not_a_flag()).to_numpy() for at in positions]
    present = np.array(flags).T
    codes = tally.codes(plan.spelled(at) for at in positions)
    return Ragged(offsets_of(present.sum(axis=1)), codes[np.nonzero(present)[1]])


def _spelled_out(chunk: Chunk, columns: dict[int, ItemColumn], plan: Plan) -> Ragged:
    """Return the items that the cells name. A basket in a single cell is split."""
    cells = {at: chunk.column(at) for at in columns}
    if plan.within:
        ((at, column),) = cells.items()
        if isinstance(column.dtype, pl.Array):
            column = column.arr.to_list()
        lists = column if column.dtype == pl.List else as_text(column).str.split(plan.within)
        sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
        flat = lists.explode(empty_as_null=False, keep_nulls=False)
        return Ragged(offsets_of(sizes), columns[at].codes(flat))
    return matrix_lists(np.column_stack([columns[at].codes(cells[at]) for at in columns]))


def _repeated_id(chunk: Chunk, row: int, plan: Plan) -> InputError:
    value = "|".join(stripped(chunk.column(at))[row] for at in plan.columns["transaction"])
    return InputError(
        f'{chunk.where(row)}: the id "{value:.60}" is on an earlier row too, but the '
        f"{plan.layout} layout has one row per transaction. Make the ids distinct, or use "
        f"{given(layout='long')} with {option('transaction')} and {option('item')}."
    )
