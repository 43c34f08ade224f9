"""Decides a grid's layout and columns."""

import re
from dataclasses import dataclass, field
from typing import Any

from idpi_store.base import spelling
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import refusals, shapes
from idpi_store.readers.delimited import Delimited
from idpi_store.readers.grid import Grid, column_key, find_row
from idpi_store.readers.request import ROLES, Request
from idpi_store.readers.separators import NONE, SPACE, parse_separator

_HEADER_KEPT = 100
"""How many column names are remembered, to recognise the next file by."""
_ALSO_PRODUCTS = ("ticket", "basket", "case", "bill", "session")


@dataclass
class Plan:
    """How to read a grid."""

    layout: str
    start: int
    """The position in the head of the first row of data."""
    names: list[str] = field(default_factory=list)
    """The column names, or their numbers from 1 if there is no header."""
    has_header: bool = False
    columns: dict[str, list[int]] = field(default_factory=lambda: {role: [] for role in ROLES})
    """The positions of each role's columns. Plain lines of baskets have none."""
    spellings: dict[int, str] = field(default_factory=dict)
    """The columns that were asked for, spelled as when the store first met them."""
    within: str | None = None
    """What separates the items, if each basket is in a single cell."""

    def spelled(self, position: int) -> str:
        return self.spellings.get(position, self.names[position])

    def memory(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return what the next file is held to."""
        named = {
            role: [self.spellings[at] for at in self.columns[role] if at in self.spellings]
            for role in ROLES
        }
        kept = earlier.get("header", []) if earlier.get("layout") == self.layout else []
        header = self.names[:_HEADER_KEPT] if self.has_header else kept
        within = {"within": self.within} if self.within else {}
        keyed = bool(self.columns["transaction"])
        return {"layout": self.layout, "header": header, "keyed": keyed, **named, **within}


def make_plan(grid: Grid, request: Request) -> Plan:
    """Return the plan for a grid that has at least one cell."""
    plan = _by_columns(grid, request) if request.required else _by_shape(grid, request)
    for role in ROLES:
        for name in request.columns[role]:
            if (at := _position(grid, plan, name)) is not None:
                plan.columns[role].append(at)
                earlier = request.memory.get(role, ())
                same = (old for old in earlier if column_key(old) == column_key(name))
                plan.spellings[at] = next(same, plan.names[at])
    if plan.layout == "long":
        _complete_long(grid, request, plan)
    elif plan.columns["label"] or plan.columns["quantity"]:
        raise UsageError(
            f"{option('label')} and {option('quantity')} belong to the long layout, not to "
            f"{plan.layout}. For labels, give a file to {option('labels')}."
        )
    elif plan.names:
        _complete_wide(grid, request, plan)
    if plan.layout == "baskets":
        _find_within(grid, request, plan)
    return plan


def _find_within(grid: Grid, request: Request, plan: Plan) -> None:
    """Decide whether each basket is in a single cell, and what separates its items there."""
    rows, items = [row for row in grid.head[plan.start :] if row], plan.columns["item"]
    if len(items) > 1 or (not items and any(len(row) > 1 for row in rows)):
        return
    cells = shapes.column(rows, items[0] if items else 0)
    earlier = request.memory.get("within")
    mark = NONE if earlier == NONE else shapes.list_mark(cells, earlier or ",")
    outer = grid.separator if isinstance(grid, Delimited) else None
    given = parse_separator(request.separator) if request.separator else outer
    if given and given != outer:
        mark = given
    if not items:
        if outer in (NONE, SPACE) or not any(mark in cell for cell in cells):
            plan.within = NONE if mark == NONE else None
            return
        if not (request.stated or earlier or given != outer):
            quiet = request.inherited and len(cells) < shapes.MANY_ROWS
            if mark in request.memory.get("name_marks", "") or (
                quiet and not shapes.is_tight(cells, mark)
            ):
                return
            if not shapes.are_lists(cells, mark):
                cell = next(cell for cell in cells if mark in cell)
                raise InputError(
                    f'{grid.name} has one column, where "{cell:.60}" may be one item or several. '
                    f"Add {spelling.given(layout='baskets')} to split such cells, or "
                    f"{spelling.given(separator='none')} if it is one."
                )
        plan.names = plan.names[:1] or ["1"]
        items.append(0)
    plan.within = mark


def _under(grid: Grid, layout: str, header: int) -> Plan:
    return Plan(layout, header + 1, list(grid.head[header]), has_header=True)


def _top(grid: Grid) -> int:
    return 0 if grid.headed else shapes.first_table_row(grid.head)


def _by_columns(grid: Grid, request: Request) -> Plan:
    """Find the header by the columns that were named, or take them as numbers."""
    head = grid.head[:1] if grid.headed else grid.head
    numbers = not grid.headed and all(re.fullmatch(r"[1-9]\d*", n) for n in request.required)
    header = None if numbers else find_row(head, request.required)
    if header is None and not numbers:
        raise refusals.missing(grid, request, _top(grid))
    layout = request.layout
    if layout is None:
        top = _top(grid) if header is None else header
        if request.columns["item"] and not _lists(grid):
            raise refusals.undecided(grid, request, top)
        layout = _layout_under(grid, request, top)
    if header is not None:
        return _under(grid, layout, header)
    plan = _by_position(grid, request, layout, max(int(request.required[0]) - 1, 0))
    if not all(1 <= int(name) <= len(plan.names) for name in request.required):
        raise refusals.missing(grid, request, _top(grid))
    return plan


def _by_position(grid: Grid, request: Request, layout: str, key: int) -> Plan:
    """Tell a header from a first row of data by the column `key`, which holds ids."""
    top = shapes.title_rows(grid.head) if layout == "baskets" else _top(grid)
    first, *rest = [row[key] if key < len(row) else "" for row in grid.head[top:] if row]
    has_header = request.header
    if has_header is None:
        if layout in ("onehot", "table") or shapes.named_header(grid.head, (), True) == top:
            has_header = True
        elif first in rest or re.search(r"\d", first):
            has_header = False
        elif rest and all(re.search(r"\d", cell) for cell in rest if cell):
            has_header = True
        elif request.memory:
            has_header = shapes.same_names(grid.head[top], request.memory["header"])
        else:
            raise refusals.header_unclear(grid, top)
    if has_header:
        return _under(grid, layout, top)
    width = len(grid.head[top]) if layout == "long" else max(map(len, grid.head))
    return Plan(layout, top, [str(number + 1) for number in range(max(width, 2))])


def _by_shape(grid: Grid, request: Request) -> Plan:
    top = _top(grid)
    if request.layout == "long" and not grid.headed:
        return _by_position(grid, request, "long", 0)
    if request.layout not in (None, "baskets"):
        first = next(at for at, row in enumerate(grid.head) if row)
        start = first if all(map(shapes.is_amount, grid.head[first])) else top
        if request.header is False or _flags_come_first(grid, request, start):
            names = [str(number + 1) for number in range(max(map(len, grid.head)))]
            return Plan(request.layout, start, names)
        if request.inherited and not _like_earlier(grid, request, top):
            raise refusals.undecided(grid, request, top)
        return _under(grid, request.layout, top)
    stated = request.layout is not None and not request.inherited
    if not isinstance(grid, Delimited):
        return _under(grid, "baskets" if stated else _layout_under(grid, request, 0), 0)
    return _lines_or_table(grid, request, top, stated)


def _flags_come_first(grid: Grid, request: Request, first: int) -> bool:
    """Tell whether one-hot text has no header. Refuse if its first row could be either."""
    row = grid.head[first]
    if request.layout != "onehot" or grid.headed or request.header:
        return False
    earlier = request.memory.get("header")
    if not all(map(shapes.is_amount, row)) or (request.inherited and earlier):
        return False
    if earlier and shapes.same_names(row[:_HEADER_KEPT], earlier):
        return False
    if request.inherited or len(set(row)) < len(row):
        return True
    below = {cell for other in grid.head[first + 1 :] for cell in other}
    if set(row) <= below | {"0", "1"} or ("0" in row[1:] and row[0]):
        raise refusals.header_unclear(grid, first)
    return False


def _lines_or_table(grid: Delimited, request: Request, top: int, stated: bool) -> Plan:
    """Plan text that should be baskets, or about which nothing is known."""
    head, spaced = grid.head, grid.separator == SPACE
    if spaced and grid.suffix == ".dat" and not request.header:
        return Plan("baskets", 0)
    if shapes.is_bracketed(head):
        raise InputError(
            f"{grid.name} holds lists in brackets. Remove the brackets and quotes, so that each "
            "line is like tea,jam, or load the lists in Python and pass them to Store.add."
        )
    titles = shapes.title_rows(head)
    if request.header is False or not any(head[titles:]):
        return Plan("baskets", titles)
    header = shapes.named_header(head, request.memory.get("header", ()), grid.padded)
    first = next(at for at in range(titles, len(head)) if head[at])
    if not stated and shapes.is_one_hot(head, top):
        header = top
    elif header is None and request.header:
        return _under(grid, "baskets", first)
    if header is not None:
        return _under(grid, "baskets" if stated else _layout_under(grid, request, header), header)
    if not stated and (
        shapes.names_above_figures(head, top)
        or shapes.is_ticked_sheet(head, top)
        # Wide rows of numbers, sorted, are how attribute data is published as baskets.
        or (not (spaced and len(head[top]) > 4) and shapes.looks_long(head, top))
    ):
        raise refusals.undecided(grid, request, top)
    if (
        request.layout is None
        and not spaced
        and shapes.is_rectangle(head, top)
        and shapes.is_rectangle(grid.longer_head(), top)
    ):
        raise refusals.undecided(grid, request, top)
    quiet = bool(request.memory) and len(head) < shapes.MANY_ROWS
    keyed = (len(head) > 2 or not quiet) and shapes.has_running_ids(head, first)
    if keyed and max(map(len, head[first:])) == 2 and refusals.long_options(grid, first)[1]:
        raise refusals.undecided(grid, request, first)
    if keyed and not stated:
        raise InputError(
            f"{grid.name} starts each line with what looks like an id, such as "
            f'"{next(row for row in reversed(head) if row)[0]:.40}". Add '
            f"{spelling.given(layout='baskets', transaction='1')}, or only "
            f"{spelling.given(layout='baskets')} if these are items."
        )
    padded = grid.padded and not spaced and not shapes.is_rectangle(head[first:], 0)
    worded = not any(map(str.isdecimal, head[first]))
    if not quiet and padded and worded and shapes.may_be_header(head, first):
        raise refusals.header_unclear(grid, first)
    return Plan("baskets", titles)


def _layout_under(grid: Grid, request: Request, header: int) -> str:
    """Return the layout that a header and its rows plainly have, if the store expects it."""
    names, rows = grid.head[header], shapes.body(grid.head, header)
    named = {column_key(name) for name in request.required}
    free = [at for at, name in enumerate(names) if column_key(name) not in named]
    rest = [[row[at] for at in free if at < len(row)] for row in [names, *rows]]
    numbered = shapes.numbered_columns(names, rows)
    known = request.memory.get("header", ())
    if _lists(grid):
        return "baskets"
    if free and shapes.is_one_hot(rest, 0):
        if request.layout is None:
            return "onehot"
    elif (
        (request.layout and shapes.same_names(names[:_HEADER_KEPT], known))
        or (len(names) == 1 and not grid.headed)
        or (numbered and (request.layout or any(len(row) < len(names) for row in rows)))
        or shapes.has_item_slots(names, rows)
    ):
        return "baskets"
    raise refusals.undecided(grid, request, header)


def _like_earlier(grid: Grid, request: Request, header: int) -> bool:
    """Tell whether a one-hot header shares items with the remembered one."""
    earlier = set(map(column_key, request.memory.get("header", ())))
    shared = earlier & set(map(column_key, grid.head[header]))
    alike = not all(map(shapes.is_id_name, shared)) and shapes.mostly_amounts(grid.head, header)
    return alike or shapes.is_one_hot(grid.head, header)


def _lists(grid: Grid) -> list[int]:
    return getattr(grid, "lists", [])


def _position(grid: Grid, plan: Plan, name: str) -> int | None:
    found = [at for at, other in enumerate(plan.names) if other == name] or [
        at for at, other in enumerate(plan.names) if column_key(other) == column_key(name)
    ]
    if len(found) > 1:
        raise InputError(f'{grid.name} has {len(found)} columns called "{name}". Rename one.')
    if not found and name.isdecimal() and 1 <= int(name) <= len(plan.names):
        return int(name) - 1
    return found[0] if found else None


def _complete_long(grid: Grid, request: Request, plan: Plan) -> None:
    """Give the two columns of a bare long file their roles."""
    columns = plan.columns
    free = [at for at in range(len(plan.names)) if at not in plan.spellings]
    missing = [role for role in ("transaction", "item") if not columns[role]]
    if missing and len(free) != len(missing):
        raise refusals.undecided(grid, request, max(plan.start - plan.has_header, 0))
    free.sort(key=lambda at: not shapes.is_id_name(plan.names[at]))
    for role, at in zip(missing, free, strict=False):
        columns[role].append(at)
        plan.spellings[at] = plan.names[at]
    if both := set(columns["transaction"]) & set(columns["item"]):
        raise UsageError(
            f'"{plan.names[both.pop()]}" cannot be both {option("transaction")} and '
            f"{option('item')}."
        )
    if columns["label"] and len(columns["item"]) > 1:
        raise UsageError(
            f"{option('label')} needs a single {option('item')} column. Use {option('labels')}."
        )
    if not (request.stated or request.memory or _lists(grid)):
        rows = [row for row in grid.head[plan.start :] if row]
        cells = shapes.packed_cells(rows, columns["transaction"], columns["item"][0])
        if len(columns["item"]) == 1 and shapes.are_lists(cells, shapes.list_mark(cells)):
            name = plan.names[columns["item"][0]]
            raise InputError(
                f'{grid.name} has one row for each id, and lists in "{name}". '
                f"Add {spelling.given(layout='baskets')} to split them, or "
                f"{spelling.given(layout='long')} if each cell is one item."
            )


def _complete_wide(grid: Grid, request: Request, plan: Plan) -> None:
    """Find the ids and the item columns of a layout with a transaction in each row."""
    names, columns = plan.names, plan.columns
    rows = shapes.body(grid.head, plan.start - 1) if plan.has_header else []
    if not columns["transaction"] and 0 not in plan.spellings and _holds_ids(request, plan, rows):
        columns["transaction"].append(0)
    if columns["item"]:
        return
    taken = {*columns["transaction"], *columns["date"]}
    free = [at for at in range(len(names)) if at not in taken]
    if plan.layout == "baskets":
        free = _lists(grid) or shapes.numbered_columns(names, rows) or free
        if not grid.headed and len(free) == len(names):
            return
        if not grid.headed:
            names += [""] * (max(map(len, grid.head[plan.start :]), default=0) - len(names))
            free += [at for at in range(free[-1] + 1 if free else 1, len(names)) if not names[at]]
    else:
        unnamed = [at for at in free if not names[at]]
        if filled := [at for at in unnamed for row in rows if at < len(row) and row[at]]:
            raise InputError(
                f"{grid.name}: column {filled[0] + 1} has values but no name. Name it."
            )
        free = [at for at in free if names[at]]
    if not free:
        raise InputError(f"{grid.name} has no column left for items. Check {option('separator')}.")
    columns["item"] = free
    if plan.layout == "table":
        earlier = {column_key(name): name for name in request.memory.get("item", ())}
        plan.spellings |= {at: earlier.get(column_key(names[at]), names[at]) for at in free}


def _holds_ids(request: Request, plan: Plan, rows: list[list[str]]) -> bool:
    names, cells = plan.names, shapes.column(rows, 0)
    if not names[0]:
        return any(cells)
    if plan.layout == "onehot" and names[0].lower() in _ALSO_PRODUCTS:
        earlier = request.memory
        if "keyed" in earlier and shapes.same_names(names[:1], earlier["header"][:1]):
            return bool(earlier["keyed"])
        counts = all(shapes.is_amount(cell) and len(cell) < 3 for cell in cells)
        absent = len(cells) < shapes.MANY_ROWS and not {"", "0"}.isdisjoint(cells)
        if counts and (absent or len(set(cells)) < len(cells)):
            return False
    flags = {cell.lower() for cell in cells} <= {*shapes.PRESENT, *shapes.ABSENT}
    product = flags and names[0].isalpha() and not names[0].lower().endswith("id")
    return len(names) > 1 and shapes.is_id_name(names[0]) and not product
