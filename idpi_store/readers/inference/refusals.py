"""Why a table cannot be read as it stands, with options only where they plainly suit it."""

import re
from collections.abc import Sequence

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.inference import evidence
from idpi_store.readers.inference.evidence import named


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 200:,} more" if len(names) > 200 else ""
    return ", ".join(f'"{name:.60}"' for name in names[:200]) + more


def undecided(grid: Grid, top: int, problem: str) -> InputError:
    """`top` is the first row of the table, which may be a header."""
    advice = grid.head[top] and _advice(grid.head[top], evidence.body(grid.head, top), grid.headed)
    return InputError(
        f"{grid.name} {problem}. Its columns are {listed(grid.head[top])}."
        + (f" Try:\n  {advice}" if advice else "")
        + f"\nIf a row is one item, name its id ({option('transaction')}) and its item "
        f"({option('item')}). If a row is a transaction, name its layout ({option('layout')}): "
        "baskets has a cell per item, onehot a column per item, table a column per attribute."
    )


def _advice(names: list[str], rows: evidence.Rows, headed: bool) -> str:
    keys = named(names, words.ORDER)[:1]
    if not keys and (keys := named(names, words.PERSON)[:1]):
        keys += named(names, re.compile("date|day"))[:1]
    items = [at for at in named(names, words.ITEM) if at not in keys]
    if keys and items:
        parts = [names[at] for at in keys]
        return given(transaction=parts if parts[1:] else parts[0], item=names[items[0]])
    ids, numbered = evidence.column(rows, 0), re.search(r"\d", names[0]) and not headed
    repeats = len({names[0], *ids}) <= len(ids)
    if evidence.is_sheet_of_amounts(names, rows) and not items and (names[2:] or not repeats):
        if all(map(evidence.is_amount, ids)):
            return given(layout="onehot")
        return "" if repeats else given(layout="onehot", transaction=names[0])
    if rows and numbered and evidence.DATE.match(ids[0]):
        return given(layout="baskets", date="1")
    if rows and (evidence.starts_with_ids([names, *rows]) or (numbered and set(ids) == {names[0]})):
        key, item = ("1", "2") if numbered else [*names, "2"][:2]
        if repeats:
            return given(transaction=key, item=item) * (max(map(len, rows)) == 2)
        return given(layout="baskets", transaction=key) * bool(numbered or len(names) == 2)
    return given(layout="baskets") * (not headed and not numbered and evidence.recurs(names, rows))


def header_unclear(grid: Grid, first: int) -> InputError:
    return InputError(
        f"{grid.name} starts with {listed(grid.head[first])}, which may be column names or data. "
        f"Add {given(header=True)} or {given(header=False)}, and {option('layout')} if the rows "
        "are not baskets."
    )
