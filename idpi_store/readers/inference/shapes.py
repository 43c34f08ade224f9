"""Decides where a table starts, whether it has a header, and what its layout is."""

import re

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.inference import evidence
from idpi_store.readers.inference.evidence import MANY_ROWS, Rows, body, column, named
from idpi_store.readers.inference.separators import are_bracketed
from idpi_store.readers.specification import HEADER_KEPT, SPACE, Wanted, column_key, same_names
from idpi_store.readers.tally import Tally


def find_header(grid: Grid, tally: Tally) -> tuple[int, bool]:
    """Return the table's first row, and whether it is a header."""
    head, wanted, stated = grid.head, tally.wanted, tally.options.header
    if grid.headed or not all(re.fullmatch(r"[1-9]\d*", name) for name in wanted.required):
        if (found := evidence.find_row(head[:1] if grid.headed else head, wanted.required)) is None:
            raise missing(grid, wanted)
        return found, True
    first, table = evidence.below_titles(head), evidence.table_start(head)
    for at in () if stated is False else sorted({first, table}, reverse=wanted.layout != "baskets"):
        marked = tally.options.layout != "baskets" and evidence.tops_marks(head[at], body(head, at))
        known = same_names(head[at][:HEADER_KEPT], tally.specification.header)
        titles = not any(evidence.recurs(row, head[at:]) for row in head[first:at])
        if titles and (marked or known or evidence.is_header(head, at, padded=grid.padded)):
            return at, True
    baskets = wanted.layout in (None, "baskets")
    top = first if baskets or all(map(evidence.is_amount, head[first])) else table
    if stated is not None:
        return top, stated
    if baskets and not wanted.required:
        _require_baskets(grid, first, table, tally)
    return top, not baskets and _is_header_by_layout(grid, top, tally)


def _is_header_by_layout(grid: Grid, top: int, tally: Tally) -> bool:
    """Judge a first row that is not plainly a header, and refuse one that could be either."""
    (first, *rows), wanted = grid.head[top:], tally.wanted
    if wanted.inherited and tally.specification.header and not wanted.required:
        raise undecided(grid, top, wanted)
    like_data = any(cell in column(rows, at) for at, cell in enumerate(first) if cell)
    if wanted.layout == "long":
        keys = column([first, *filter(None, rows)], int([*wanted.required, "1"][0]) - 1)
        numbered, *others = (bool(re.search(r"\d", key)) for key in keys)
        if like_data or numbered or (others and all(others)):
            return not (like_data or numbered)
    elif wanted.layout == "onehot" and (
        len(set(first)) < len(first) or evidence.are_amounts(first)
    ):
        return False
    elif not (wanted.inherited or like_data or any(map(evidence.FIGURE.fullmatch, first))):
        return True
    if wanted.inherited:
        return False
    raise _header_unclear(grid, top)


def _require_baskets(grid: Grid, first: int, table: int, tally: Tally) -> None:
    """Refuse rows without a header unless they plainly are baskets, and note any doubt."""
    rows, under = ([row for row in grid.head[at:] if row] for at in (first, table))
    # Short baskets at the top of a small file look like titles above a table.
    as_items = any(evidence.recurs(row, under) for row in rows[: -len(under)])
    if len(under) < (MANY_ROWS if as_items else 5):
        table, under = first, rows
    spaced, keyed = grid.separator == SPACE, evidence.starts_with_ids(under)
    rectangle = evidence.is_rectangle(list(map(len, under))) and not spaced
    if (keyed and not tally.options.layout) or (rectangle and not tally.wanted.layout):
        raise undecided(grid, table, tally.wanted)
    if keyed:
        tally.notices.append(
            f'{grid.name}: cells such as "{under[-1][0]:.40}" were read as items. If they are ids '
            f"or dates, name their column with {option('transaction')} or {option('date')}."
        )
    top, *others = rows
    if not others or evidence.recurs(top, others) or any(map(str.isdecimal, top)):
        return
    spans = len(top) >= max(2, *map(len, others))
    quiet_night = tally.specification.layout and len(rows) < MANY_ROWS
    if spans and grid.padded and not (rectangle or spaced or quiet_night):
        raise _header_unclear(grid, first)
    if spans or len(top) == 1 or [] in grid.head[first : first + 2]:
        tally.doubt = (
            f"{grid.name} starts with {_listed(top[:5])}, which was read as a basket. If it is a "
            f"title or a header, drop this batch and add it with {given(header=True)}."
        )


def is_one_short(names: list[str], rows: Rows, wanted: Wanted) -> bool:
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


def find_layout(grid: Grid, top: int, names: list[str], rows: Rows, tally: Tally) -> str:
    """Return the layout that a header and its rows plainly have, or share with earlier files."""
    known, wanted = tally.specification, tally.wanted
    by_number = bool(wanted.required) and all(map(str.isdecimal, wanted.required))
    if wanted.inherited and by_number and not known.header:  # Earlier files had no header.
        raise undecided(grid, top, wanted)
    if wanted.layout and (wanted.required or not wanted.inherited):
        return wanted.layout
    ragged = bool(wanted.layout) or any(len(row) < len(names) for row in rows)
    layout: str | None = None
    if any(are_bracketed(column(rows, at), known.lists) for at in range(len(names))):
        layout = "baskets"
    elif wanted.columns["item"] or not names:
        layout = None
    elif _is_one_hot(names, rows, wanted):
        layout = "onehot"
    elif wanted.layout == "onehot":
        shared = set(map(column_key, known.header)) & set(map(column_key, names))
        amounts = all(evidence.is_amount(cell) for row in rows for cell in row[1:])
        layout = "onehot" if amounts and not all(map(words.ID.fullmatch, shared)) else None
    elif (
        (len(names) == 1 and not grid.headed)
        or same_names(names[:HEADER_KEPT], known.header)
        or evidence.slots(names, rows or [[]], any_word=ragged)
        or (tally.options.header and ragged and not evidence.is_header(grid.head, top))
    ):
        layout = "baskets"
    if layout is None or wanted.layout not in (None, layout):
        raise undecided(grid, top, wanted)
    return layout


def _is_one_hot(names: list[str], rows: Rows, wanted: Wanted) -> bool:
    """Judge by the columns that have no other role."""
    taken = set(map(column_key, wanted.required))
    out = {at for at, name in enumerate(names) if column_key(name) in taken}
    out |= {0} if not names[0] or named(names[:1], words.ID) else {*named(names, words.KEY)[:1]}
    cells = {cell.lower() for row in rows for at, cell in enumerate(row) if at not in out}
    return len(names) > 1 and evidence.are_flags(cells | evidence.blanks(names, rows))


def undecided(grid: Grid, top: int, wanted: Wanted, problem: str | None = None) -> InputError:
    """`top` is the first row of the table, which may be a header."""
    misfit = f"does not fit the {wanted.layout} layout that the store remembers"
    problem = problem or (misfit if wanted.inherited else "could be read in several ways")
    return InputError(
        f"{grid.name} {problem}. Its columns are {_listed(grid.head[top])}.\n"
        f"If a row is one item, name its id ({option('transaction')}) and its item "
        f"({option('item')}), by name or by number from 1. If a row is a transaction, name its "
        f"layout ({option('layout')}): baskets has a cell per item, onehot a column per item, "
        f"table a column per attribute. Name any column of dates with {option('date')}."
    )


def missing(grid: Grid, wanted: Wanted) -> InputError:
    top = 0 if grid.headed else evidence.table_start(grid.head)
    lacking = [n for n in wanted.required if evidence.find_row([grid.head[top]], [n]) is None]
    why = " (the store remembers its columns from earlier files)" * wanted.inherited
    return undecided(grid, top, wanted, f"has no column {_listed(lacking)}{why}")


def _header_unclear(grid: Grid, first: int) -> InputError:
    return InputError(
        f"{grid.name} starts with {_listed(grid.head[first])}, which may be column names or data. "
        f"Add {given(header=True)} or {given(header=False)}, and {option('layout')} if the rows "
        "are not baskets."
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 200:,} more" if len(names) > 200 else ""
    return ", ".join(f'"{name:.60}"' for name in names[:200]) + more
