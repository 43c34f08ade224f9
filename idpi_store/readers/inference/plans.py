"""Gives the columns of a table their roles, and has the store remember them."""

import re
from collections import Counter

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.inference import evidence, separators, shapes
from idpi_store.readers.inference.evidence import Rows, column, named
from idpi_store.readers.specification import (
    BRACKETS,
    HEADER_KEPT,
    NONE,
    ROLES,
    SPACE,
    Plan,
    column_key,
    parse_separator,
)
from idpi_store.readers.tally import Tally

_INTERVAL = re.compile(r"[\[(][-+\d.eInf]+, ?[-+\d.eInf]+[\])]")


def make_plan(grid: Grid, tally: Tally, *, bare: bool = False) -> Plan:
    """Return the plan for a grid that has a cell. `bare` formats hold nothing but baskets."""
    top, has_header = (0, False) if bare else shapes.find_header(grid, tally)
    layout = "baskets" if bare else tally.wanted.layout or "baskets"
    header, rows = list[str](), [row for row in grid.head[top:] if row]
    if has_header:
        header, rows = grid.head[top], evidence.body(grid.head, top)
        header = [""] * shapes.is_one_short(header, rows, tally.wanted) + header
        layout = shapes.find_layout(grid, top, header, rows, tally)
    width = max(len(rows[0]), 2) if layout == "long" and rows else max(map(len, rows), default=0)
    names = header or [str(number + 1) for number in range(width)]
    if units := bool(header) and not grid.headed and evidence.starts_with_units(rows):
        rows = rows[1:]
    tally.skip("title rows", sum(map(bool, grid.head[:top])) + units)
    tally.skip("blank lines", grid.head[:top].count([]))
    columns = _columns(grid, names, tally)
    plan = Plan(layout, top + bool(header) + units, names, bool(header), columns, {})
    kept = {role: list(columns[role].values()) for role in ROLES}
    for name in tally.wanted.columns["attribute"] if not tally.options.attribute else ():
        if name not in kept["attribute"]:
            kept["attribute"].append(name)
            tally.notices.append(
                f'{grid.name} lacks the column "{name}", so it gives no such value.'
            )
    if layout == "long":
        _complete_long(grid, plan, top, tally)
    else:
        _complete_wide(grid, plan, top, rows, tally)
    # Later files are held to inferred columns only where nothing else would identify them.
    for role in {"long": ["transaction", "item"], "table": ["item"]}.get(layout, []):
        kept[role] = list(columns[role].values())
    if layout != "onehot" and (tally.options.item_separator or not bare):
        _find_splits(grid, plan, rows, tally)
    if layout == "baskets" and len(set(map(len, rows))) == 1:
        _note_padding(rows, tally)
    header = header[:HEADER_KEPT] or list(tally.specification.header)
    tally.remember(layout=layout, header=header, columns=kept, keyed=bool(columns["transaction"]))
    tally.planned = True
    return plan


def _columns(grid: Grid, names: list[str], tally: Tally) -> dict[str, dict[int, str]]:
    columns: dict[str, dict[int, str]] = {role: {} for role in ROLES}
    keys = list(map(column_key, names))
    for role, wanted in tally.wanted.columns.items():
        for name in wanted:
            found = [at for at, key in enumerate(keys) if key == column_key(name)]
            found = [at for at in found if names[at] == name] or found
            if len(found) > 1:
                raise _namesakes(grid, name)
            if not found and name.isdecimal() and 1 <= int(name) <= len(names):
                found = [int(name) - 1]
            if not found and name in tally.wanted.required:
                raise shapes.missing(grid, tally.wanted)
            for at in found:
                columns[role][at] = tally.specification.spelled(role, names[at] or name)
    for at in columns["transaction"].keys() & columns["item"].keys():
        raise UsageError(
            f'"{names[at]}" cannot be both {option("transaction")} and {option("item")}.'
        )
    return columns


def _namesakes(grid: Grid, name: str) -> InputError:
    return InputError(f'{grid.name} has several columns called "{name}". Rename one.')


def _free(plan: Plan) -> list[int]:
    taken = {at for columns in plan.columns.values() for at in columns}
    return [at for at in range(len(plan.names)) if at not in taken]


def _complete_long(grid: Grid, plan: Plan, top: int, tally: Tally) -> None:
    """Give the two columns of a bare long file their roles."""
    free = sorted(_free(plan), key=lambda at: at not in named(plan.names, words.ID))
    missing = [role for role in ROLES[:2] if not plan.columns[role]]
    if missing and len(free) != len(missing):
        raise shapes.undecided(grid, top, tally.wanted)
    for role, at in zip(missing, free, strict=False):
        plan.columns[role][at] = plan.names[at]
    if plan.columns["label"] and len(plan.columns["item"]) > 1:
        raise UsageError(f"{option('label')} needs one item column. Use {option('labels')}.")


def _complete_wide(grid: Grid, plan: Plan, top: int, rows: Rows, tally: Tally) -> None:
    """Find the ids and the item columns of a layout with a transaction in each row."""
    names, columns, free = plan.names, plan.columns, _free(plan)
    if columns["label"] or columns["quantity"]:
        raise UsageError(f"{option('label')} and {option('quantity')} need the long layout.")
    key = [*named(names, words.KEY), 0][0]
    unkeyed = plan.has_header and not columns["transaction"] and key in free
    if unkeyed and (key or _holds_ids(plan, rows, tally)):
        columns["transaction"][key] = names[key]
        free.remove(key)
    if columns["item"]:
        return
    if plan.layout == "baskets":
        lists = _lists(free, rows, tally)
        slots = evidence.slots(names, rows, any_word=True) if plan.has_header else []
        free = lists or [at for at in slots if at in free] or free
        if plan.has_header and 0 in free and rows and evidence.starts_with_ids(rows):
            raise shapes.undecided(grid, top, tally.wanted)
        # A basket may be longer than the header, or than any in the sample.
        columns["item"] = dict.fromkeys(free if grid.headed or lists else [*free, len(names)], "")
    else:
        free = _named_items(grid, plan, free, rows, tally)
        columns["item"] = {at: tally.specification.spelled("item", names[at]) for at in free}
    if not free:
        raise InputError(f"{grid.name} has no column left for items. Check {option('separator')}.")


def _named_items(grid: Grid, plan: Plan, free: list[int], rows: Rows, tally: Tally) -> list[int]:
    """Return the columns whose names go into items: those with a name, other than a total."""
    for at in (at for at in free if not plan.names[at] and any(column(rows, at))):
        raise InputError(f"{grid.name}: column {at + 1} has values but no name. Name it.")
    free = [at for at in free if plan.names[at]]
    for name, count in Counter(tally.spellings(plan.names[at] for at in free)).items():
        if count > 1:
            raise _namesakes(grid, name)
    if plan.layout == "onehot" and plan.has_header and len(free) > 1 and rows:
        cells = [[row[at] if at < len(row) else "" for at in free] for row in rows]
        last = plan.names[free[-1]]
        is_new = not _is_known(last, tally)
        if last == tally.specification.total or (is_new and evidence.ends_in_total(last, cells)):
            tally.remember(total=last)
            _note_no_item(last, "a total", tally)
            return free[:-1]
    return free


def _is_known(name: str, tally: Tally) -> bool:
    """Tell whether an earlier file had this column, which must then be read as it was."""
    return column_key(name) in map(column_key, tally.specification.header)


def _holds_ids(plan: Plan, rows: Rows, tally: Tally) -> bool:
    name, cells, known = plan.names[0], column(rows, 0), tally.specification
    if not name or len(plan.names) == 1:
        return not name and any(cells)
    if known.header and column_key(name) == column_key(known.header[0]):
        return known.keyed
    by_name = bool(named([name], words.ID))
    plainly = by_name and not words.ALSO_GOODS.fullmatch(name)
    if plainly or plan.layout != "onehot" or plan.columns["item"]:
        return by_name
    if (numbers := evidence.are_row_numbers(cells)) and not by_name:
        _note_no_item(name, "transaction ids", tally)
    amounts = all(len(cell) < 3 or cell.lower() in words.FLAGS for cell in cells)
    return numbers or (by_name and not amounts)


def _note_no_item(name: str, what: str, tally: Tally) -> None:
    advice = f"If it is an item, name all item columns with {option('item')}."
    tally.notices.append(f'Column "{name}" was read as {what}. {advice}')


def _lists(positions: list[int], rows: Rows, tally: Tally) -> list[int]:
    expected = tally.specification.lists
    return [at for at in positions[:200] if separators.are_bracketed(column(rows, at), expected)]


def _find_splits(grid: Grid, plan: Plan, rows: Rows, tally: Tally) -> None:
    """Find the columns whose cells hold several items, and what separates those."""
    options, known, items = tally.options, tally.specification, list(plan.columns["item"])
    lone = plan.layout == "baskets" and sum(at < len(plan.names) for at in items) == 1
    lone &= all(len(row) <= len(plan.names) for row in rows)
    whole_lines = lone and not grid.headed and len(plan.names) == 1
    asked = options.item_separator
    if lone and options.separator and parse_separator(options.separator) != grid.separator:
        asked = asked or options.separator
    lists = [] if asked else _lists(items, rows, tally)
    bracketed = lists.copy()
    for at in bracketed if plan.layout != "baskets" and not known.lists else ():
        if plan.layout == "table" and all(map(_INTERVAL.fullmatch, filter(None, column(rows, at)))):
            lists.remove(at)
        elif _is_known(plan.names[at], tally) and tally.earlier.layout == plan.layout:
            lists.remove(at)
            tally.notices.append(
                f'Cells of "{plan.names[at]}" look like lists, but are kept whole as in earlier '
                f"files. {given(item_separator=BRACKETS)} splits them."
            )
    plain = [at for at in items if at not in bracketed]
    ids = list(zip(*(column(rows, at) for at in plan.columns["transaction"]), strict=True))
    one_row_each = plan.layout != "table" and len(set(ids)) == len(ids) > 0
    mark = parse_separator(asked) if asked else known.item_separator
    settled = mark or (whole_lines and grid.separator in (SPACE, NONE))
    slots = evidence.slots(plan.names, rows, any_word=True) if plan.has_header else []
    if not settled and (lone or (one_row_each and not slots)):
        cells = [cell for at in plain for cell in column(rows, at)]
        cells = [cell for cell in cells if lone or set(cell).isdisjoint(known.name_marks)]
        sure = lone and (bool(options.layout) or not whole_lines)
        ask = whole_lines and not known.layout
        mark = separators.item_separator(grid.name, cells, sure=sure, ask=ask)
        if mark and tally.wanted.inherited and not lone:
            raise separators.unclear(grid.name, "item_separator", cells, [mark, NONE])
    tally.remember(item_separator=mark, lists=bool(lists) or known.lists)
    mark = mark or ("," if lone and not whole_lines else NONE)
    plan.splits.update(dict.fromkeys(lists, BRACKETS) | dict.fromkeys(plain * (mark != NONE), mark))


def _note_padding(rows: Rows, tally: Tally) -> None:
    ends = [row[-1] for row in rows if len(row) > 1 and row[-1].lower() in words.MISSING]
    if ends and not all(map(tally.is_left_out, tally.spellings(ends[:1]))):
        tally.notices.append(
            f'"{ends[0]}" was read as an item. If it only pads the rows, drop this batch and add '
            f"it with {given(ignore_item=ends[0])}."
        )
