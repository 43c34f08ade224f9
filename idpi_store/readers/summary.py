"""Tells a person how a source was understood, and what in the result suggests a wrong reading."""

import re

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.base.spelling import given, option
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.inference.separators import MARKS, is_tight
from idpi_store.readers.specification import BRACKETS, Plan, separator_name
from idpi_store.readers.tally import Tally

_SHOWN = 8


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN)


def describe_plan(plan: Plan, every_cell: bool, tally: Tally) -> None:
    understood = {"layout": plan.layout, "header": "yes" if plan.has_header else "no"}
    for role, columns in ({} if every_cell else plan.columns).items():
        if names := [
            plan.names[at] or f"column {at + 1}" for at in columns if at < len(plan.names)
        ]:
            understood[role] = _some(names)
    for mark in plan.splits.values():
        understood["item separator"] = "lists" if mark == BRACKETS else separator_name(mark)
    tally.understood = understood | tally.understood


def summarised(baskets: Baskets, tally: Tally) -> Baskets:
    """Return `baskets` with all that the tally has gathered, a sample and the last notices."""
    names, top, known = baskets.names, baskets.rows.span(0, 1000), tally.specification
    if len(top.items):
        at = int(np.minimum(top.sizes, 3).argmax())
        items = dict.fromkeys(names[code] for code in top.at(at).tolist())
        owner = "" if baskets.ids is None else f"{baskets.ids[at]}: "
        tally.understood["sample basket"] = owner + _some([f'"{name:.60}"' for name in items])
    if (top.n_lists > 1 or baskets.origin) and names and _singles(top) and _singles(baskets.rows):
        tally.notices.append(
            f"Every basket of {tally.source} has just one item, so nothing there goes together. "
            f"If that is wrong, check {option('separator')} or {option('transaction')}."
        )
    text = "\n".join(names)
    marks = [mark for mark in MARKS if mark in text and mark not in known.name_marks]
    if tally.understood.get("layout") == "baskets" and "separator" in tally.understood:
        for mark in marks if not (tally.options.separator or known.spmf) else ():
            for name in [
                name for name in names if is_tight(name, mark) and mark != known.separator
            ][:1]:
                tally.notices.append(
                    f'{tally.source}: "{name:.60}" was read as one item. If "{mark}" separates '
                    f"items, add the file afresh with {given(separator=separator_name(mark))}."
                )
    _note_whole_floats("item", names, text, tally)
    if baskets.ids is not None and top.n_lists:
        ids = baskets.ids[:1000].to_list()
        _note_whole_floats("id", ids, "\n".join(ids), tally)
    # After a name with a space, a line without separators is one item, wherever that came from.
    spaced = "," if " " in text and not known.spmf else None
    tally.remember(
        name_marks=known.name_marks + "".join(marks), separator=known.separator or spaced
    )
    baskets.remembered, baskets.understood = tally.specification.to_json(), tally.understood
    baskets.skipped, baskets.notices, baskets.doubt = (
        dict(tally.skipped),
        tally.notices,
        tally.doubt,
    )
    return baskets


def _singles(lists: Ragged) -> bool:
    sizes = lists.sizes[lists.sizes > 0]
    return bool((lists.items[np.cumsum(sizes) - 1].repeat(sizes) == lists.items).all())


def _note_whole_floats(what: str, values: list[str], text: str, tally: Tally) -> None:
    """pandas writes 12 as 12.0 in a column of numbers that has a gap."""
    found = ".0" in text and re.search(r"(?m)^((?:.*=)?-?\d+)\.0$", text)
    if found and (found[1] in values or not re.search(r"(?m)(^|=)-?\d+\.0*[1-9]\d*$", text)):
        tally.notices.append(
            f'{tally.source} has the {what} "{found[0]}", which is not the same as "{found[1]}". '
            "If it should be, drop this batch and write the column as whole numbers."
        )
