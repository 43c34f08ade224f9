"""Decides a table's header, its layout and its columns' roles, or refuses with what to say."""

import re
from collections import Counter

from idpi_store.base.names import column_key
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import words
from idpi_store.readers.formats.tabular import A_LIST, Table
from idpi_store.readers.inference import evidence, separators
from idpi_store.readers.inference.evidence import MANY_ROWS, Rows, body, column, named, recurs
from idpi_store.readers.specification import (
    BRACKETS,
    NONE,
    ROLES,
    SPACE,
    Plan,
    parse_separator,
    same_names,
)
from idpi_store.readers.tally import Tally

_HEADER_KEPT = 100


def make_plan(table: Table, tally: Tally) -> Plan:
    """Return the plan for a table that has a cell, and have the store remember it."""
    head, bare, wanted = table.head, table.bare, tally.wanted
    top, has_header = (0, False) if bare else _find_header(table, tally)
    layout = "baskets" if bare else wanted.layout or "baskets"
    rows = body(head, top) if has_header else [row for row in head[top:] if row]
    width = max(len(head[top]), 2) if layout == "long" else max(map(len, head[top:]))
    names = [str(number + 1) for number in range(width)]
    if has_header:
        names = [""] * _is_one_short(head[top], rows, tally) + head[top]
        layout = _find_layout(table, names, rows, tally)
    under = rows[0] if has_header and rows and not table.headed else []
    units = len(under) > 1 and all(map(words.UNIT.fullmatch, under)) and not recurs(under, rows[1:])
    tally.skip("title rows", sum(map(bool, head[:top])) + units)
    tally.skip("blank lines", head[:top].count([]))
    plan = Plan(layout, top + has_header + units, names, has_header)
    _find_columns(plan, tally)
    kept, rows = {role: list(plan.columns[role].values()) for role in ROLES}, rows[units:]
    for name in wanted.columns["attribute"] if not tally.options.attribute else ():
        if name not in kept["attribute"]:
            kept["attribute"].append(name)
            tally.notices.append(f'{tally.source} lacks the column "{name}", so it has no values.')
    if layout == "long":
        _complete_long(plan, head[top], tally)
    else:
        _complete_wide(table, plan, rows, tally)
    # Later files are held to inferred columns only where nothing else would identify them.
    for role in {"long": ["transaction", "item"], "table": ["item"]}.get(layout, []):
        kept[role] = list(plan.columns[role].values())
    if layout != "onehot" and (tally.options.item_separator or not bare):
        _find_splits(table, plan, rows, tally)
    _choose_prefixes(plan, tally)
    if layout == "baskets" and rows and evidence.is_rectangle(rows):
        _note_padding(rows, tally)
    header = names[:_HEADER_KEPT] if has_header else tally.specification.header
    tally.remember(layout=layout, header=header, columns=kept, keyed=bool(plan.columns[ROLES[0]]))
    tally.planned = True
    return plan


def _find_header(table: Table, tally: Tally) -> tuple[int, bool]:
    """Return the table's first row, and whether it is a header."""
    head, wanted, stated = table.head, tally.wanted, tally.options.header
    first, full = evidence.below_titles(head), 0 if table.headed else evidence.table_start(head)
    if table.headed or not all(re.fullmatch(r"[1-9]\d*", name) for name in wanted.required):
        if (top := evidence.find_row(head[:1] if table.headed else head, wanted.required)) is None:
            lacking = [n for n in wanted.required if evidence.find_row([head[full]], [n]) is None]
            raise _missing(lacking, head[full], tally)
        return top, True
    # Names such as `K1, K2` count only above padded rows, since parts of a kit look the same.
    stem = words.ANY if table.padded else words.SLOT
    for at in () if stated is False else sorted({first, full}, reverse=wanted.layout != "baskets"):
        marked = tally.options.layout != "baskets" and evidence.tops_marks(head[at], body(head, at))
        known = same_names(head[at][:_HEADER_KEPT], tally.specification.header)
        known |= len(head) == 1 and not wanted.inherited and bool(evidence.slots(head[0], []))
        titles = not any(recurs(row, head[at:]) for row in head[first:at])
        if titles and (marked or known or evidence.is_header(head, at, stem)):
            return at, True
    baskets = wanted.layout in (None, "baskets")
    top = first if baskets or all(map(evidence.is_amount, head[first])) else full
    if stated is None and baskets and not wanted.required:
        _require_baskets(table, first, full, tally)
    if stated is not None or baskets:
        return top, bool(stated)
    return top, _suits_as_header(head[top], [row for row in head[top + 1 :] if row], tally)


def _suits_as_header(first: list[str], rows: Rows, tally: Tally) -> bool:
    """Judge a first row by the layout, and refuse one that could be either names or data."""
    wanted = tally.wanted
    if wanted.inherited and tally.specification.header and not wanted.required:
        raise _undecided(first, tally)
    like_data = any(cell in column(rows, at) for at, cell in enumerate(first) if cell)
    figures = [bool(evidence.FIGURE.fullmatch(cell)) for cell in first]
    if wanted.layout == "long":
        keys = column([first, *rows], int([*wanted.required, "1"][0]) - 1)
        numbered, *others = (bool(re.search(r"\d", key)) for key in keys)
        if like_data or numbered or (others and all(others)):
            return not (like_data or numbered)
    elif not (wanted.inherited or like_data or any(figures)):
        if wanted.layout == "table" and evidence.has_stranger(rows):
            tally.notices.append(
                f"{tally.source} starts with {_listed(first[:5])}, which was read as the header. "
                f"If it is a record, drop this batch and add it with {given(header=False)}."
            )
        return True
    amounts = len(set(first)) < len(first) or (all(figures) and "0" in first[1:])
    if wanted.inherited or (wanted.layout == "onehot" and amounts):
        return False
    raise _header_unclear(first, tally)


def _require_baskets(table: Table, first: int, full: int, tally: Tally) -> None:
    """Refuse rows without a header unless they plainly are baskets, and note any doubt."""
    rows, under = ([row for row in table.head[at:] if row] for at in (first, full))
    # Short baskets at the top of a small file look like titles above a table.
    if len(under) < (MANY_ROWS if any(recurs(row, under) for row in rows[: -len(under)]) else 5):
        under = rows
    keyed, long = evidence.starts_with_ids(under), evidence.is_long(under)
    spaced, rectangle = table.separator == SPACE, evidence.is_rectangle(under)
    long &= not recurs(column(under, 0), [row[1:] for row in under])
    unnamed = rectangle and (long or not spaced) and not tally.wanted.layout
    if (keyed and not tally.options.layout) or unnamed:
        raise _undecided(under[0], tally)
    if keyed or (long and not tally.options.layout):
        tally.notices.append(
            f'{tally.source}: cells such as "{under[-1][0]:.40}" were read as items. If they are '
            f"ids or dates, name their column with {option('transaction')} or {option('date')}."
        )
    top, *others = rows
    if not others or recurs(top, others) or any(map(str.isdecimal, top)):
        return
    spans = len(top) >= max(2, *map(len, others))
    quiet_night = tally.specification.layout and len(rows) < MANY_ROWS
    if spans and table.padded and not (rectangle or spaced or quiet_night):
        raise _header_unclear(top, tally)
    if spans or len(top) == 1 or not table.head[first + 1]:
        tally.doubt = (
            f"{tally.source} starts with {_listed(top[:5])}, which was read as a basket. If it is "
            f"a title or a header, drop this batch and add it with {given(header=True)}."
        )


def _is_one_short(names: list[str], rows: Rows, tally: Tally) -> bool:
    """Tell whether a header lacks a name for the rows' own names, as R writes it."""
    longer = [len(row) for row in rows if len(row) > len(names)]
    if set(longer) != {len(names) + 1} or len(longer) * 2 <= len(rows) or len(names) < 2:
        return False
    # An id that stands under its name shows that the last cell is extra instead.
    keyed = named(names[:1], words.ID) or same_names(names[:1], tally.wanted.columns[ROLES[0]][:1])
    shifted = not keyed or all(re.search(r"\d", cell) for cell in column(rows, 1))
    distinct = len(set(column(rows, 0))) == len(rows) > 1
    return shifted and distinct and not named(names[-1:], rf"({words.ITEM})\d+")


def _find_layout(table: Table, names: list[str], rows: Rows, tally: Tally) -> str:
    """Return the layout that a header and its rows plainly have, or share with earlier files."""
    known, wanted = tally.specification, tally.wanted
    by_number = bool(wanted.required) and all(map(str.isdecimal, wanted.required))
    if wanted.inherited and by_number and not known.header:  # Earlier files had no header.
        raise _undecided(names, tally)
    if wanted.layout and (wanted.required or not wanted.inherited):
        return wanted.layout
    ragged = bool(wanted.layout) or any(len(row) < len(names) for row in rows)
    ids = [0] if names[:1] == [""] or named(names[:1], words.ID) else named(names, words.KEY)[:1]
    taken = set(map(column_key, wanted.required))
    free = [at for at, name in enumerate(names) if at not in ids and column_key(name) not in taken]
    layout: str | None = None
    if any(evidence.are_bracketed(column(rows, at), known.lists) for at in range(len(names))):
        layout = "baskets"
    elif wanted.columns["item"]:
        layout = None
    elif len(names) > 1 and evidence.are_flags(names, rows, free):
        layout = "onehot"
    elif wanted.layout == "onehot":
        shared = set(map(column_key, known.header)) & {column_key(names[at]) for at in free}
        amounts = all(evidence.is_amount(cell) for row in rows for cell in row[1:])
        layout = "onehot" if amounts and shared else None
    elif (
        (len(names) == 1 and not table.headed)
        or (names and same_names(names[:_HEADER_KEPT], known.header))
        or evidence.slots(names, rows, words.ANY if ragged else words.SLOT)
        or (tally.options.header and ragged and not evidence.is_header([names, *rows], 0))
    ):
        layout = "baskets"
    if layout is None or wanted.layout not in (None, layout):
        raise _undecided(names, tally)
    return layout


def _find_columns(plan: Plan, tally: Tally) -> None:
    """Find the wanted columns, by name or else by number."""
    names, columns, keys = plan.names, plan.columns, list(map(column_key, plan.names))
    for role, name in ((r, name) for r in ROLES for name in tally.wanted.columns[r]):
        key = column_key(name)
        found = [at for at in range(len(keys)) if keys[at] == key]
        if len(found := [at for at in found if names[at] == name] or found) > 1:
            raise _namesakes(name, tally)
        if not found and name.isdecimal() and 1 <= int(name) <= len(names):
            found = [int(name) - 1]
        if not found and name in tally.wanted.required:
            raise _missing([name], names, tally)
        columns[role] |= {at: tally.specification.spelled(role, names[at] or name) for at in found}
    for name in (names[at] for at in columns["transaction"] if at in columns["item"]):
        raise UsageError(f'"{name}" cannot be both {option("transaction")} and {option("item")}.')


def _complete_long(plan: Plan, first: list[str], tally: Tally) -> None:
    """Give the two columns of a bare long file their roles."""
    free = sorted(plan.free, key=lambda at: at not in named(plan.names, words.ID))
    missing = [role for role in ROLES[:2] if not plan.columns[role]]
    if missing and len(free) != len(missing):
        raise _undecided(first, tally)
    for role, at in zip(missing, free, strict=False):
        plan.columns[role][at] = plan.names[at]
    if plan.columns["label"] and len(plan.columns["item"]) > 1:
        raise UsageError(f"{option('label')} needs one item column. Use {option('labels')}.")


def _complete_wide(table: Table, plan: Plan, rows: Rows, tally: Tally) -> None:
    """Find the ids and the item columns of a layout with a transaction in each row."""
    names, columns = plan.names, plan.columns
    if columns["label"] or columns["quantity"]:
        raise UsageError(f"{option('label')} and {option('quantity')} need the long layout.")
    key = [*named(names, words.KEY), 0][0]
    unkeyed = plan.has_header and not columns["transaction"] and key in plan.free
    if unkeyed and (key or _starts_with_ids(plan, rows, tally)):
        columns["transaction"][key] = names[key]
    if columns["item"]:
        return
    if not (free := plan.free):
        raise InputError(f"{tally.source} has no column for items. Check {option('separator')}.")
    if plan.layout != "baskets":
        free = _named_items(plan, rows, tally)
        columns["item"] = {at: tally.specification.spelled("item", names[at]) for at in free}
        return
    expected, some = tally.specification.lists, [] if table.bare else free[:200]
    lists = [at for at in some if evidence.are_bracketed(column(rows, at), expected)]
    slots = evidence.slots(names, rows, words.ANY) if plan.has_header else []
    free = lists or [at for at in slots if at in free] or free
    if plan.has_header and 0 in free and rows and evidence.starts_with_ids(rows):
        raise _undecided(names, tally)
    if not (table.headed or lists):
        # A basket may be longer than the header, or than any in the sample.
        plan.tail = max({-1, *range(len(names))} - set(free)) + 1
        free = [*(at for at in free if at < plan.tail), plan.tail]
    columns["item"] = dict.fromkeys(free, "")


def _starts_with_ids(plan: Plan, rows: Rows, tally: Tally) -> bool:
    name, cells, known = plan.names[0], column(rows, 0), tally.specification
    if not name or len(plan.names) == 1:
        return not name and any(cells)
    if same_names([name], known.header[:1]):
        return known.keyed
    by_name = bool(named([name], words.ID))
    plainly = by_name and not named([name], words.ALSO_GOODS)
    if plainly or plan.layout != "onehot" or plan.columns["item"]:
        return by_name
    if (numbers := evidence.numbers_rows(rows)) and len(set(cells)) < len(cells):
        raise InputError(
            f'{tally.source}: column "{name}" seems to number the rows, but repeats. Give it to '
            f"{option('attribute')}, or name all item columns with {option('item')}."
        )
    if numbers and not by_name:
        _note_no_item(name, "transaction ids", tally)
    elif (
        len(set(cells)) > 1
        and len(rows) > 2
        and all(cell.isdecimal() and cell != "0" for cell in cells)
    ):
        tally.notices.append(
            f'Column "{name}" was read as an item, though every row has it. If it numbers the '
            f"rows, drop this batch and give it to {option('attribute')}."
        )
    return numbers or (by_name and any(len(c) > 2 and c.lower() not in words.FLAGS for c in cells))


def _named_items(plan: Plan, rows: Rows, tally: Tally) -> list[int]:
    """Return the columns whose names go into items: those with a name, other than a total."""
    for at in (at for at in plan.free if not plan.names[at] and any(column(rows, at))):
        raise InputError(f"{tally.source}: column {at + 1} has values but no name. Name it.")
    free, known = [at for at in plan.free if plan.names[at]], tally.specification
    for name, count in Counter(tally.spellings(plan.names[at] for at in free)).items():
        if count > 1:
            raise _namesakes(name, tally)
    if plan.layout == "onehot" and plan.has_header and len(free) > 1 and rows:
        cells = [[row[at] if at < len(row) else "" for at in free] for row in rows]
        is_new = column_key(last := plan.names[free[-1]]) not in map(column_key, known.header)
        if last == known.total or (is_new and evidence.ends_in_total(last, cells)):
            tally.remember(total=last)
            _note_no_item(last, "a total", tally)
            return free[:-1]
    return free


def _find_splits(table: Table, plan: Plan, rows: Rows, tally: Tally) -> None:
    """Find the columns whose cells hold several items, and what separates those."""
    options, known, items = tally.options, tally.specification, list(plan.columns["item"])
    sample = {at: column(rows, at) for at in plan.item_positions}
    lone = plan.layout == "baskets" and len(sample) == 1
    lone &= all(len(row) <= len(plan.names) for row in rows)
    whole_lines = lone and not table.headed and len(plan.names) == 1
    asked = options.item_separator
    if lone and options.separator and parse_separator(options.separator) != table.separator:
        asked = asked or options.separator
    mark = parse_separator(asked) if asked else known.item_separator
    # A column that earlier files gave whole stays whole, and `[1,2]` in a record is a range.
    may_list = plan.layout == "baskets" or known.lists or not tally.wanted.inherited
    listed = [at for at in sample if evidence.are_bracketed(sample[at], known.lists)]
    lists = listed if may_list and not asked and plan.layout != "table" else []
    ids = list(zip(*(column(rows, at) for at in plan.columns["transaction"]), strict=True))
    one_row_each = plan.layout != "table" and len(set(ids)) == len(ids) > 0
    cells = [cell for at in sample if at not in listed for cell in sample[at]]
    settled = asked or mark == NONE or (mark and any(mark in cell for cell in cells))
    settled = settled or (whole_lines and table.separator in (SPACE, NONE))
    slots = evidence.slots(plan.names, rows, words.ANY) if plan.has_header else plan.tail
    if not settled and (lone or (one_row_each and not slots)):
        first_choice = lone and not mark
        cells = [cell for cell in cells if first_choice or set(cell).isdisjoint(known.name_marks)]
        sure = first_choice and (bool(options.layout) or not whole_lines)
        ask = whole_lines and not known.layout
        found = separators.item_separator(cells, tally, sure=sure, ask=ask)
        if found and tally.wanted.inherited and not first_choice:
            raise separators.unclear("item_separator", cells, [found, mark or NONE], tally)
        mark = found or mark
    tally.remember(item_separator=mark, lists=bool(lists) or known.lists)
    mark = mark or ("," if lone and not whole_lines else NONE)
    splits = dict.fromkeys(items * (mark != NONE), mark) | dict.fromkeys(lists, BRACKETS)
    # The elements of a real list are whole names.
    plan.splits = {
        at: each for at, each in splits.items() if asked or A_LIST not in sample.get(at, ())
    }


def _choose_prefixes(plan: Plan, tally: Tally) -> None:
    """A column keeps the prefix that it was last given. Otherwise several make typed items."""
    columns, known = plan.columns["item"], tally.specification
    typed = plan.layout == "table" or (plan.layout == "long" and len(columns) > 1)
    kept, prefix = dict(known.prefixes), known.item_prefix
    for at, name in columns.items() if plan.layout != "onehot" else ():
        is_new = tally.options.item_prefix is not None or column_key(name) not in kept
        kept |= {column_key(name): prefix} if name and prefix is not None and is_new else {}
        plan.prefixes[at] = kept.get(column_key(name), f"{name}=" if typed else prefix)
    tally.remember(prefixes=kept)


def _note_padding(rows: Rows, tally: Tally) -> None:
    end = next((row[-1] for row in rows if row[-1].lower() in words.MISSING), "")
    if not tally.is_left_out(*tally.spellings([end])):
        tally.notices.append(
            f'"{end}" was read as an item. If it only pads the rows, drop this batch and add it '
            f"with {given(ignore_item=end)}."
        )


def _note_no_item(name: str, what: str, tally: Tally) -> None:
    advice = f"If it is an item, name all item columns with {option('item')}."
    tally.notices.append(f'Column "{name}" was read as {what}. {advice}')


def _undecided(names: list[str], tally: Tally, problem: str | None = None) -> InputError:
    misfit = f"does not fit the {tally.wanted.layout} layout that the store remembers"
    problem = problem or (misfit if tally.wanted.inherited else "could be read in several ways")
    return InputError(
        f"{tally.source} {problem}. Its columns are {_listed(names)}.\n"
        f"If a row is one item, name its id ({option('transaction')}) and its item "
        f"({option('item')}), by name or by number from 1. If a row is a transaction, name its "
        f"layout ({option('layout')}): baskets has a cell per item, onehot a column per item, "
        f"table a column per attribute. Name any column of dates with {option('date')}."
    )


def _missing(lacking: list[str], names: list[str], tally: Tally) -> InputError:
    why = " (the store remembers its columns from earlier files)" * tally.wanted.inherited
    return _undecided(names, tally, f"has no column {_listed(lacking)}{why}")


def _namesakes(name: str, tally: Tally) -> InputError:
    return InputError(f'{tally.source} has several columns called "{name}". Rename one.')


def _header_unclear(first: list[str], tally: Tally) -> InputError:
    return InputError(
        f"{tally.source} starts with {_listed(first)}, which may be column names or data. Add "
        f"{given(header=True)} or {given(header=False)}, and {option('layout')} if the rows are "
        "not baskets."
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 200:,} more" if len(names) > 200 else ""
    return ", ".join(f'"{name:.60}"' for name in names[:200]) + more
