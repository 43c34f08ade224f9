"""Decides where a table starts, whether it has a header, and what its layout is."""

import re
from typing import NamedTuple

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.inference import evidence, refusals
from idpi_store.readers.inference.evidence import MANY_ROWS, Rows, body, column, named
from idpi_store.readers.inference.separators import are_bracketed
from idpi_store.readers.specification import HEADER_KEPT, SPACE, Wanted, column_key, same_names
from idpi_store.readers.tally import Tally


class Shape(NamedTuple):
    layout: str
    top: int
    """The position in the sample of the header, or else of the first row of data."""
    header: list[str]
    rows: Rows


def find_shape(grid: Grid, tally: Tally) -> Shape:
    head, wanted = grid.head, tally.wanted
    top, has_header = _find_header(grid, tally)
    if not has_header:
        return Shape(wanted.layout or "baskets", top, [], [row for row in head[top:] if row])
    names, rows = head[top], body(head, top)
    names = [""] * _is_one_short(names, rows, wanted) + names
    if wanted.layout and (wanted.required or not wanted.inherited):
        return Shape(wanted.layout, top, names, rows)
    earlier, layout = tally.specification.header, None
    lists = any(
        are_bracketed(column(rows, at), tally.specification.lists) for at in range(len(names))
    )
    ragged = wanted.layout or any(len(row) < len(names) for row in rows)
    if lists or wanted.columns["item"] or not names:
        layout = "baskets" if lists else None
    elif _is_one_hot(names, rows, wanted):
        layout = "onehot"
    elif wanted.layout == "onehot":
        shared = set(map(column_key, earlier)) & set(map(column_key, names))
        alike = not all(map(words.ID.fullmatch, shared))
        layout = (
            "onehot" if alike and (not rows or evidence.is_sheet_of_amounts(names, rows)) else None
        )
    elif (
        (len(names) == 1 and not grid.headed)
        or same_names(names[:HEADER_KEPT], earlier)
        or evidence.slots(names, rows or [[]], r"\D*" if ragged else words.SLOT)
        or (tally.options.header and ragged and not evidence.is_header(head, top, False))
    ):
        layout = "baskets"
    if layout is None or wanted.layout not in (None, layout):
        raise undecided(grid, top, wanted)
    return Shape(layout, top, names, rows)


def undecided(grid: Grid, top: int, wanted: Wanted) -> InputError:
    misfit = f"does not fit the {wanted.layout} layout that the store remembers"
    return refusals.undecided(
        grid, top, misfit if wanted.inherited else "could be read in several ways"
    )


def missing(grid: Grid, wanted: Wanted) -> InputError:
    head = grid.head[:1] if grid.headed else grid.head
    found = [at for name in wanted.required if (at := evidence.find_row(head, [name])) is not None]
    top = found[0] if found else 0 if grid.headed else evidence.table_start(head)
    lacking = [name for name in wanted.required if evidence.find_row([head[top]], [name]) is None]
    why = " (the store remembers its columns from earlier files)" * wanted.inherited
    return refusals.undecided(grid, top, f"has no column {refusals.listed(lacking)}{why}")


def _find_header(grid: Grid, tally: Tally) -> tuple[int, bool]:
    """Return the table's first row, and whether it is a header."""
    head, wanted, stated = grid.head, tally.wanted, tally.options.header
    if grid.headed or not all(re.fullmatch(r"[1-9]\d*", name) for name in wanted.required):
        if (found := evidence.find_row(head[:1] if grid.headed else head, wanted.required)) is None:
            raise missing(grid, wanted)
        return found, True
    first, table = evidence.below_titles(head), evidence.table_start(head)
    for at in () if stated is False else sorted({first, table}, reverse=wanted.layout != "baskets"):
        flags = tally.options.layout != "baskets" and _is_one_hot(head[at], body(head, at), wanted)
        known = same_names(head[at][:HEADER_KEPT], tally.specification.header)
        titles = not any(evidence.recurs(row, head[at:]) for row in head[first:at])
        if titles and (flags or known or evidence.is_header(head, at, grid.padded)):
            return at, True
    baskets = wanted.layout in (None, "baskets")
    top = first if baskets or all(map(evidence.is_amount, head[first])) else table
    if (
        stated is None
        and not baskets
        and (stated := _is_header_by_layout(head, top, tally)) is None
    ):
        raise refusals.header_unclear(grid, top)
    if not stated and baskets and not wanted.required and tally.options.header is None:
        _require_baskets(grid, first, table, tally)
    elif (
        not stated
        and wanted.inherited
        and not (baskets or wanted.required)
        and tally.specification.header
    ):
        raise undecided(grid, top, wanted)
    return top, bool(stated)


def _is_header_by_layout(head: Rows, top: int, tally: Tally) -> bool | None:
    """Judge a first row that is not plainly a header, or return None if it could be either."""
    first, rows, layout = head[top], head[top + 1 :], tally.wanted.layout
    if tally.wanted.inherited and not tally.specification.header:
        return False
    if layout == "onehot":
        worded = not all(map(evidence.is_amount, first))
        return worded or (False if len(set(first)) < len(first) else None)
    like_data = any(cell in column(rows, at) for at, cell in enumerate(first) if cell)
    if layout == "table":
        return None if like_data or any(map(evidence.FIGURE.fullmatch, first)) else True
    key, *keys = column([first, *rows], int([*tally.wanted.required, "1"][0]) - 1)
    if like_data or re.search(r"\d", key):
        return False
    return (any(keys) and all(re.search(r"\d|^$", other) for other in keys)) or None


def _require_baskets(grid: Grid, first: int, table: int, tally: Tally) -> None:
    """Refuse rows without a header unless they plainly are baskets, and note any doubt."""
    rows, under = ([row for row in grid.head[at:] if row] for at in (first, table))
    # Short baskets at the top of a small file look like titles above a table.
    if (
        len(under) < MANY_ROWS and any(evidence.recurs(row, under) for row in rows[: -len(under)])
    ) or len(under) < 3:
        table, under = first, rows
    spaced, wanted = grid.separator == SPACE, tally.wanted
    short = bool(tally.specification.layout) and len(rows) < MANY_ROWS
    rectangle = evidence.is_rectangle([*map(len, under), *grid.later_widths]) and not spaced
    keyed = evidence.starts_with_ids(under)
    sheet = evidence.is_sheet_of_amounts(under[0], under[1:]) and evidence.has_gaps(under)
    if not tally.options.layout and (
        sheet or (keyed and len(rows) > 2 * short) or (rectangle and not wanted.layout)
    ):
        raise undecided(grid, table, wanted)
    spans, worded = evidence.may_be_header(rows[0], rows[1:]), not any(map(str.isdecimal, rows[0]))
    if spans and worded and grid.padded and not (rectangle or spaced or short):
        raise refusals.header_unclear(grid, first)
    if keyed:
        tally.notices.append(
            f'{grid.name}: cells such as "{under[-1][0]:.40}" were read as items. If they are ids '
            f"or dates, name their column with {option('transaction')} or {option('date')}."
        )
    apart = spans or len(rows[0]) == 1 or [] in grid.head[first : first + 2]
    if rows[1:] and apart and worded and not evidence.recurs(rows[0], rows[1:]):
        tally.doubt = (
            f"{grid.name} starts with {refusals.listed(rows[0][:5])}, which was read as a basket. "
            f"If it is a title or a header, drop this batch and add it with {given(header=True)}."
        )


def _is_one_short(names: list[str], rows: Rows, wanted: Wanted) -> bool:
    """Tell whether a header lacks a name for the rows' own names, as R writes it."""
    longer = [row for row in rows if len(row) > len(names)]
    if {len(row) for row in longer} != {len(names) + 1} or len(longer) * 2 <= len(rows):
        return False
    # An id that stands under its name shows that the last cell is extra instead.
    keyed = (
        named(names[:1], words.ID)
        or evidence.find_row([wanted.columns["transaction"]], names[:1]) == 0
    )
    shifted = not keyed or all(re.search(r"\d", cell) for cell in column(rows, 1))
    return (
        len(names) > 1
        and shifted
        and len(set(column(rows, 0))) == len(rows) > 1
        and not evidence.slots(names, rows, words.ITEM.pattern)
    )


def _is_one_hot(names: list[str], rows: Rows, wanted: Wanted) -> bool:
    """Judge by the columns that have no other role."""
    names = [""] * _is_one_short(names, rows, wanted) + names
    taken = set(map(column_key, wanted.required))
    out = {at for at, name in enumerate(names) if column_key(name) in taken}
    out |= {0} if not names[0] or named(names[:1], words.ID) else set()
    kept = [[cell for at, cell in enumerate(row) if at not in out] for row in [names, *rows]]
    return len(names) > 1 and evidence.is_one_hot(kept[0], kept[1:])
