"""Decides where a table starts, whether it has a header, and what its layout is."""

import re
from typing import NamedTuple

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.inference import evidence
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
    layout = _plain_layout(grid, top, names, rows, tally) if names else None
    if layout is None or wanted.layout not in (None, layout):
        raise undecided(grid, top, wanted)
    return Shape(layout, top, names, rows)


def _plain_layout(grid: Grid, top: int, names: list[str], rows: Rows, tally: Tally) -> str | None:
    """Return the layout that a header and its rows plainly have, or share with earlier files."""
    known, wanted = tally.specification, tally.wanted
    if any(are_bracketed(column(rows, at), known.lists) for at in range(len(names))):
        return "baskets"
    if wanted.columns["item"]:
        return None
    if _is_one_hot(names, rows, wanted):
        return "onehot"
    if wanted.layout == "onehot":
        shared = set(map(column_key, known.header)) & set(map(column_key, names))
        amounts = not rows or evidence.is_sheet_of_amounts(names, rows)
        return "onehot" if amounts and not all(map(words.ID.fullmatch, shared)) else None
    ragged = wanted.layout or any(len(row) < len(names) for row in rows)
    baskets = (
        (len(names) == 1 and not grid.headed)
        or same_names(names[:HEADER_KEPT], known.header)
        or evidence.slots(names, rows or [[]], any_word=bool(ragged))
        or (tally.options.header and ragged and not evidence.is_header(grid.head, top))
    )
    return "baskets" if baskets else None


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 200:,} more" if len(names) > 200 else ""
    return ", ".join(f'"{name:.60}"' for name in names[:200]) + more


def undecided(grid: Grid, top: int, wanted: Wanted, problem: str | None = None) -> InputError:
    """`top` is the first row of the table, which may be a header."""
    misfit = f"does not fit the {wanted.layout} layout that the store remembers"
    problem = problem or (misfit if wanted.inherited else "could be read in several ways")
    return InputError(
        f"{grid.name} {problem}. Its columns are {_listed(grid.head[top])}.\n"
        f"If a row is one item, name its id ({option('transaction')}) and its item "
        f"({option('item')}), by name or by number from 1. If a row is a transaction, name its "
        f"layout ({option('layout')}), and any id or date ({option('date')}): baskets has a cell "
        "per item, onehot a column per item, table a column per attribute."
    )


def _header_unclear(grid: Grid, first: int) -> InputError:
    return InputError(
        f"{grid.name} starts with {_listed(grid.head[first])}, which may be column names or data. "
        f"Add {given(header=True)} or {given(header=False)}, and {option('layout')} if the rows "
        "are not baskets."
    )


def missing(grid: Grid, wanted: Wanted) -> InputError:
    head = grid.head[:1] if grid.headed else grid.head
    found = [at for name in wanted.required if (at := evidence.find_row(head, [name])) is not None]
    top = found[0] if found else 0 if grid.headed else evidence.table_start(head)
    lacking = [name for name in wanted.required if evidence.find_row([head[top]], [name]) is None]
    why = " (the store remembers its columns from earlier files)" * wanted.inherited
    return undecided(grid, top, wanted, f"has no column {_listed(lacking)}{why}")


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
        if titles and (flags or known or evidence.is_header(head, at, padded=grid.padded)):
            return at, True
    baskets = wanted.layout in (None, "baskets")
    top = first if baskets or all(map(evidence.is_amount, head[first])) else table
    if stated is not None:
        return top, stated
    if baskets:
        if not wanted.required:
            _require_baskets(grid, first, table, tally)
        return top, False
    if (has_header := _is_header_by_layout(head, top, tally)) is None:
        raise _header_unclear(grid, top)
    if not has_header and wanted.inherited and tally.specification.header and not wanted.required:
        raise undecided(grid, top, wanted)
    return top, has_header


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
    as_items = any(evidence.recurs(row, under) for row in rows[: -len(under)])
    if len(under) < (MANY_ROWS if as_items else 5):
        table, under = first, rows
    spaced, wanted = grid.separator == SPACE, tally.wanted
    short = bool(tally.specification.layout) and len(rows) < MANY_ROWS
    rectangle = evidence.is_rectangle([*map(len, under), *grid.later_widths]) and not spaced
    keyed = evidence.starts_with_ids(under)
    sheet = evidence.is_sheet_of_amounts(under[0], under[1:]) and evidence.has_gaps(under)
    if (sheet or keyed or (rectangle and not wanted.layout)) and not tally.options.layout:
        raise undecided(grid, table, wanted)
    spans, worded = evidence.may_be_header(rows[0], rows[1:]), not any(map(str.isdecimal, rows[0]))
    if spans and worded and grid.padded and not (rectangle or spaced or short):
        raise _header_unclear(grid, first)
    if keyed:
        tally.notices.append(
            f'{grid.name}: cells such as "{under[-1][0]:.40}" were read as items. If they are ids '
            f"or dates, name their column with {option('transaction')} or {option('date')}."
        )
    apart = spans or len(rows[0]) == 1 or [] in grid.head[first : first + 2]
    if rows[1:] and apart and worded and not evidence.recurs(rows[0], rows[1:]):
        tally.doubt = (
            f"{grid.name} starts with {_listed(rows[0][:5])}, which was read as a basket. "
            f"If it is a title or a header, drop this batch and add it with {given(header=True)}."
        )


def _is_one_short(names: list[str], rows: Rows, wanted: Wanted) -> bool:
    """Tell whether a header lacks a name for the rows' own names, as R writes it."""
    longer = [row for row in rows if len(row) > len(names)]
    if {len(row) for row in longer} != {len(names) + 1} or len(longer) * 2 <= len(rows):
        return False
    # An id that stands under its name shows that the last cell is extra instead.
    keys = [wanted.columns["transaction"]]
    keyed = named(names[:1], words.ID) or evidence.find_row(keys, names[:1]) == 0
    shifted = not keyed or all(re.search(r"\d", cell) for cell in column(rows, 1))
    distinct = len(set(column(rows, 0))) == len(rows) > 1
    open_ended = len(names) < 2 or named(names[-1:], re.compile(rf"({words.ITEM.pattern})\d+"))
    return shifted and distinct and not open_ended


def _is_one_hot(names: list[str], rows: Rows, wanted: Wanted) -> bool:
    """Judge by the columns that have no other role."""
    if not any(cell.lower() in words.FLAGS for row in rows for cell in row):
        return False
    names = [""] * _is_one_short(names, rows, wanted) + names
    taken = set(map(column_key, wanted.required))
    out = {at for at, name in enumerate(names) if column_key(name) in taken}
    out |= {0} if not names[0] or named(names[:1], words.ID) else {*named(names, words.KEY)[:1]}
    kept = [[cell for at, cell in enumerate(row) if at not in out] for row in [names, *rows]]
    return len(names) > 1 and evidence.is_one_hot(kept[0], kept[1:])
