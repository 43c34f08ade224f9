"""What every source offers to the inference and the layouts, and how loose rows become that."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.cells import Cells, Values
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally
from idpi_store.readers.words import TOTAL

HEAD_ROWS, HEAD_CELLS = 300, 50_000
A_LIST = "['...']"
"""Stands in a sample for a cell that is a list, and not the text of one."""

Chunk: TypeAlias = dict[int, Cells]
"""The columns that a plan uses, by position, for some rows."""


class Table(NamedTuple):
    head: list[list[str]]
    """The sample: the first rows, without the empty cells at their ends."""
    read: Callable[[Plan], Iterator[Chunk]]
    """Yields the rows of data. It can be called once."""
    headed: bool = False
    """Whether the first row is known to be the column names."""
    separator: str | None = None
    padded: bool = True
    """Whether the rows below any titles are filled up to one length."""
    bare: bool = False
    """Whether the format holds nothing but baskets."""


def trimmed(cells: Iterable[str]) -> list[str]:
    row = list(cells)
    while row and not row[-1]:
        row.pop()
    return row


def row_table(blocks: Iterator[Cells], tally: Tally, separator: str | None = None) -> Table:
    """Return the rows of a text or a sheet as a table, whose sample starts with a filled row."""
    for first in blocks:
        filled = np.flatnonzero(first.filled())
        tally.skip("blank lines", filled[0] if len(filled) else len(first.lines))
        if len(filled):
            break
    else:
        return Table([], lambda plan: iter(()))
    first = first.span(filled[0], len(first.lines))
    top = first.span(0, int(first.lists.offsets.searchsorted(HEAD_CELLS).clip(10, HEAD_ROWS)))
    sizes, limit = top.lists.sizes, size_limits.TRANSACTION_ITEMS
    if sizes.max() > limit:
        raise InputError(f"{tally.source} has a row of over {limit:,} cells, which is the limit.")
    head = list(map(trimmed, top.rows()))
    widths = {sizes[at] for at in range(len(head) // 4, len(head)) if head[at]}
    held, n_rows = [first], len(first.lines)

    def read(plan: Plan) -> Iterator[Chunk]:
        total: list[Cells] = []
        # Nothing else holds the first block, so that its memory serves the later ones.
        for rows in chain((held.pop().span(plan.start, n_rows) for _ in range(1)), blocks):
            if n := len((rows := _data_rows(rows, plan, tally)).lines):
                # What looks like a total waits, since only the very last row is one.
                cut = n - _is_total([rows.values[at] for at in rows.lists.at(n - 1)], plan)
                ready = [*total, rows if cut == n else rows.span(0, cut)]
                yield from (_columns(each, plan, tally) for each in ready if len(each.lines))
                total = [rows.span(cut, n)] if cut < n else []
        tally.skip("total rows", len(total))

    return Table(head, read, False, separator, widths <= {sizes.max()})


def _data_rows(rows: Cells, plan: Plan, tally: Tally) -> Cells:
    """Return the rows that are neither blank nor a repeated header."""
    keep = rows.filled()
    tally.skip("blank lines", len(keep) - np.count_nonzero(keep))
    names = list(filter(None, plan.names))
    cases = str, str.lower, str.upper
    if plan.has_header and any(
        case(n).encode() in rows.values.data for n in names[:1] for case in cases
    ):
        spellings = {case(name) for name in names for case in cases}
        suspects = np.flatnonzero(rows.among(spellings) >= len(names))
        header = "\0".join(plan.names).lower()
        again = ["\0".join(trimmed(row)).lower() == header for row in rows.at(suspects).rows()]
        keep[suspects[again]] = False
        tally.skip("repeated headers", sum(again))
    return rows if keep.all() else rows.at(np.flatnonzero(keep))


def _is_total(row: list[str], plan: Plan) -> bool:
    """Tell whether a row is "Total" and figures. With an id of its own, that is a product."""
    first, *rest = filter(None, row)
    ids = {"".join(row[at : at + 1]) for at in plan.columns["transaction"]}
    closing = bool(ids & {"", first}) if ids else plan.layout != "baskets"
    return closing and bool(TOTAL.match(first)) and not any(map(str.isalpha, "".join(rest)))


def _columns(rows: Cells, plan: Plan, tally: Tally) -> Chunk:
    (offsets, items), sizes, width = rows.lists, rows.lists.sizes, len(plan.names)
    chunk, even = {}, (sizes == width).all()
    if plan.tail is not None:
        every = np.arange(len(sizes))
        chunk[plan.tail] = rows.at(every, np.minimum(sizes, plan.tail)) if plan.tail else rows
    elif not even:
        longer = np.flatnonzero(sizes > width)
        extra = rows.at(longer, np.full(len(longer), width))
        for at in longer[extra.filled()]:
            cells = trimmed(rows.span(at, at + 1).rows()[0])
            raise InputError(
                f"{tally.where(rows.lines[at])}: {len(cells)} cells where {width} are expected, "
                f'ending in "{cells[-1]:.60}". Put quotes around a value that holds the separator.'
            )
    values, singly = (
        rows.values if even else Values(rows.values.data + b"\0"),
        np.arange(len(offsets)),
    )
    for at in plan.positions - chunk.keys():
        if even:
            column = items[at::width].copy()
        else:
            column = items.take(offsets[:-1] + at, mode="clip")
            column[sizes <= at] = len(rows.values)
        chunk[at] = Cells(values, Ragged(singly, column), rows.lines)
    return chunk
