"""Why a grid cannot be read as it stands, with the options to type."""

import re

from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers import shapes
from idpi_store.readers.grid import Grid, find_row
from idpi_store.readers.request import ROLES, Request


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(f'"{name:.40}"' for name in names[:12]) + more


def long_options(grid: Grid, header: int) -> tuple[str, bool]:
    """Return the likeliest id and item columns as options, and whether the cells may be baskets."""
    names = grid.head[header]
    key, item = 0, 1
    if len(names) < 2 or (not grid.headed and shapes.starts_with_data(grid.head, header)):
        options, rows = given(transaction="1", item="2"), [names, *shapes.body(grid.head, header)]
    else:
        key = next((at for at, name in enumerate(names) if name and shapes.is_id_name(name)), 0)
        others = [at for at in range(len(names)) if at != key]
        item = next((at for at in others if shapes.is_item_name(names[at])), others[0])
        options = given(transaction=names[key], item=names[item])
        rows = shapes.body(grid.head, header)
    return options, bool(shapes.packed_cells(rows, [key], item))


def undecided(grid: Grid, request: Request, header: int) -> InputError:
    names = grid.head[header]
    problem = (
        f"does not fit the {request.layout} layout that the store remembers"
        if request.inherited
        else "is a table, and could be read in several ways"
    )
    columns, packed = long_options(grid, header)
    long = f"{columns}  (a row per item)"
    baskets = f"{given(layout='baskets')}  (a row per transaction, a cell per item)"
    onehot = f"{given(layout='onehot')}  (a column per item)"
    choices = [long, baskets, onehot]
    if packed:
        choices[:2] = (
            f"{given(layout='baskets')} {columns}  (a basket in each cell)",
            f"{given(layout='long')} {long}",
        )
    elif shapes.is_ticked_sheet(grid.head, header):
        choices = [onehot, long, baskets]
    elif shapes.starts_with_data(grid.head, header) and not re.search(r"\d", names[0]):
        choices = [baskets, long, onehot]
    choices.append(f"{given(layout='table')}  (a column per attribute)")
    return InputError(
        f"{grid.name} {problem}. Its columns are {listed(names)}. Add one of:\n  "
        + "\n  ".join(choices)
    )


def missing(grid: Grid, request: Request, top: int) -> InputError:
    found = (find_row(grid.head, [name]) for name in request.required)
    header = 0 if grid.headed else next((at for at in found if at is not None), top)
    names = grid.head[header]
    lacking = [name for name in request.required if find_row([names], [name]) is None]
    earlier = {name for role in ROLES for name in request.memory.get(role, ())}
    why = ", which the store remembers from earlier files" if earlier >= set(lacking) else ""
    return InputError(
        f"{grid.name} has no column {listed(lacking)}{why}. Its columns are {listed(names)}. "
        f"Say how to read it, as in {long_options(grid, header)[0]}, or with {option('layout')}."
    )


def header_unclear(grid: Grid, first: int) -> InputError:
    return InputError(
        f"{grid.name} starts with {listed(grid.head[first])}, which may be column names or "
        f"data. Add {given(header=True)} or {given(header=False)}, and {option('layout')} if the "
        "rows are not baskets."
    )
