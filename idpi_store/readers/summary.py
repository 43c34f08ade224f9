"""Tells a person how a source was understood, and what in the result suggests a wrong reading."""

import re
from dataclasses import replace

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.inference.separators import MARKS, is_tight
from idpi_store.readers.specification import BRACKETS, NONE, SPACE, Plan, separator_name
from idpi_store.readers.tally import Tally
from idpi_store.readers.words import QUOTED

_SHOWN = 8
_PRINTED_LIST = re.compile(rf"(?m)^([^=\n]*=)?(\w*\(|[\[{{])[\[{{]*({QUOTED})([,:].*)?$")
_ROUNDED = re.compile(r"(?m)(?:^|[=|])(\d([.,]\d{1,5})?E\+1[1-9])(?:$|\|)")
_UNCLOSED, _UNOPENED = re.compile(r"(?m)^[\[{][^\]})\n]*$"), re.compile(r"(?m)^[^\[{(\n]*[\]}]$")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN)


def describe_plan(plan: Plan, tally: Tally) -> None:
    understood = {"layout": plan.layout, "header": "yes" if plan.has_header else "no"}
    for role, columns in plan.columns.items():
        places = plan.item_positions if role == "item" else columns
        if places and plan.tail != 0:
            understood[role] = _some([plan.names[at] or f"column {at + 1}" for at in places])
    for mark in plan.splits.values():
        understood["item separator"] = "lists" if mark == BRACKETS else separator_name(mark)
    tally.understood = understood | tally.understood


def summarised(baskets: Baskets, tally: Tally) -> Baskets:
    """Return `baskets` with all that the tally has gathered, a sample and the last notices."""
    names, top, known = baskets.names, baskets.transactions.span(0, 1000), tally.specification
    if len(top.items):
        at = int(np.minimum(top.sizes, 3).argmax())
        items = dict.fromkeys(names[code] for code in top.at(at).tolist())
        owner = "" if baskets.ids is None else f"{baskets.ids[at]}: "
        tally.understood["sample basket"] = owner + _some([f'"{name:.60}"' for name in items])
    several = names and (top.n_lists > 1 or baskets.origin)
    if several and _singles(top) and all(map(_singles, baskets.transactions.pieces())):
        tally.notices.append(
            f"Every basket of {tally.source} has just one item, so nothing there goes together. "
            f"If that is wrong, check {option('separator')} or {option('transaction')}."
        )
    text = "\n".join(names)
    if tally.planned and known.layout in ("baskets", "long"):
        _refuse_parts_of_lists(text, tally)
    if "separator" in tally.understood:
        _refuse_rounded(text * (known.layout != "table"), baskets, tally)
    marks = [mark for mark in MARKS if mark in text and mark not in known.name_marks]
    guessed = "separator" in tally.understood and not (tally.options.separator or known.spmf)
    for mark in marks if guessed and known.layout == "baskets" else ():
        if mark != known.separator and (name := next((n for n in names if is_tight(n, mark)), "")):
            tally.notices.append(
                f'{tally.source}: "{name:.60}" was read as one item. If "{mark}" separates items, '
                f"drop this batch and add it with {given(separator=separator_name(mark))}."
            )
    if tally.options.encoding:
        tally.understood["encoding"] = tally.options.encoding
    _note_whole_floats("item", names, tally)
    _note_whole_floats("id", [] if baskets.ids is None else baskets.ids[:1000].to_list(), tally)
    for key, (values, _) in baskets.attributes.items():
        _note_whole_floats(key, values, tally)
    if (prefix := tally.earlier.item_prefix) and known.item_prefix is None:
        tally.notices.append(
            f'The items of {tally.source} come from other columns, so they do not get "{prefix}". '
            f"If they need a prefix, drop this batch and add it with {option('item_prefix')}."
        )
    if not tally.planned:
        known = replace(tally.earlier, ignore_case=known.ignore_case, ignore_item=known.ignore_item)
    # After a name with a space, a line without separators is one item, wherever that came from.
    if " " in text and known.layout in (None, "baskets") and not known.separator:
        known = replace(known, separator=",")
    baskets.remembered = replace(known, name_marks=known.name_marks + "".join(marks)).to_json()
    baskets.understood, baskets.skipped = tally.understood, dict(tally.skipped)
    baskets.notices, baskets.doubt = tally.notices, tally.doubt
    return baskets


def _refuse_parts_of_lists(text: str, tally: Tally) -> None:
    """Names such as `['tea'` come from lists among other cells, or from a kind that is not read."""
    known = tally.specification
    whole = known.item_separator == NONE or known.separator in (SPACE, NONE)
    if whole or not any(mark in text for mark in ("[", "{", "('", '("')):
        return
    if found := _PRINTED_LIST.search(text) or (_UNOPENED.search(text) and _UNCLOSED.search(text)):
        raise InputError(
            f"{tally.source} would give the item {found[0]:.60}, which looks like a list or a part "
            "of one. Make every cell a list such as ['tea', 'jam'], or add "
            f"{given(item_separator=NONE)} if it is a name."
        )


def _refuse_rounded(names: str, baskets: Baskets, tally: Tally) -> None:
    """Excel saves a code of 12 digits or more as 5.01234E+12, which makes different ones equal."""
    if (ids := baskets.ids) is not None:
        names = "\n".join([names, *ids.filter(ids.str.contains("E+", literal=True))[:1000]])
    if "E+" in names and (found := _ROUNDED.search(names)):
        raise InputError(
            f'{tally.source} has the code "{found[1]}", which a spreadsheet has rounded, so that '
            "different ones would count as one. Export it again with that column as text."
        )


def _singles(lists: Ragged) -> bool:
    sizes = lists.sizes[lists.sizes > 0]
    return bool((lists.items[np.cumsum(sizes) - 1].repeat(sizes) == lists.items).all())


def _note_whole_floats(what: str, values: list[str], tally: Tally) -> None:
    """pandas writes 12 as 12.0 in a column of numbers that has a gap."""
    text = "\n".join(values)
    found = ".0" in text and re.search(r"(?m)^((?:.*=)?-?\d+)\.0$", text)
    if found and (found[1] in values or not re.search(r"(?m)(^|=)-?\d+\.0*[1-9]\d*$", text)):
        tally.notices.append(
            f'{tally.source} has the {what} "{found[0]}", which is not the same as "{found[1]}". '
            "If it should be, drop this batch and write the column as whole numbers."
        )
