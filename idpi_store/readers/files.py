"""Opens a file in whatever container it has, and reads a grid in whatever layout."""

from idpi_store.base.arrays import ragged_of
from idpi_store.base.forks import require_polars
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets, ReadOptions
from idpi_store.readers.delimited import Delimited
from idpi_store.readers.grid import Grid
from idpi_store.readers.lines import read_lines, read_spmf
from idpi_store.readers.plans import Plan, make_plan
from idpi_store.readers.request import ROLES, Request, make_request
from idpi_store.readers.separators import SPACE, Hints, separator_name
from idpi_store.readers.shapes import is_spmf, looks_like_ids
from idpi_store.readers.tally import Tally
from idpi_store.readers.text import File, blocks
from idpi_store.readers.workbooks import is_workbook, open_sheet


def open_grid(file: File, options: ReadOptions, hints: Hints, tally: Tally) -> Grid:
    """Return the rows of a workbook, a Parquet file or delimited text."""
    if is_workbook(file):
        sheet, name = open_sheet(file, options.sheet, tally.remembered.get("sheet"), hints.columns)
        tally.understood["sheet"] = name
        if options.sheet:
            tally.remembered["sheet"] = name
        return sheet
    if file.first.startswith(b"PAR1") and not file.first[:64].decode("latin-1").isprintable():
        from idpi_store.readers.frames import parquet_grid

        require_polars()
        return parquet_grid(file, file.progress)
    grid = Delimited(file.name, file.suffix, blocks(file, options.encoding), hints)
    tally.understood["separator"] = separator_name(grid.separator)
    by_suffix = grid.suffix == ".dat" and grid.separator == SPACE and not hints.given
    if by_suffix and not is_spmf(grid.sample):
        for mark in (mark for mark in ",;|" if mark in grid.sample):
            tally.notices.append(
                f'{file.name}: a .dat file is split at white space, so "{mark}" was read as part '
                "of a name. If it separates items, drop this batch and add the file with "
                f"{given(separator=separator_name(mark))}."
            )
    if by_suffix and hints.remembered:
        return grid
    if hints.given or grid.separator != "," or "," in grid.sample:
        tally.remembered["separator"] = grid.separator
    return grid


def read_file(file: File, options: ReadOptions, tally: Tally) -> Baskets:
    request = make_request(options, tally.remembered)
    earlier = request.memory.get("separator", "," if "spaced_names" in tally.remembered else None)
    hints = Hints(
        options.separator, earlier, request.required, tally.remembered.get("name_marks", "")
    )
    grid = open_grid(file, options, hints, tally)
    spmf = isinstance(grid, Delimited) and is_spmf(grid.sample)
    if request.inherited and any(grid.head) and spmf != request.memory.get("spmf", False):
        raise InputError(
            f"{file.name} is {'' if spmf else 'not '}an SPMF file with item names, unlike those "
            f"before it, so its items may not match theirs. Add {option('layout')} to read it "
            "anyway."
        )
    if any(grid.head):
        tally.remembered["spmf"] = spmf
    if spmf and isinstance(grid, Delimited):
        _note(Plan("baskets", 0), tally)
        tally.understood["item names"] = "from the @ITEM lines"
        return read_spmf(grid.blocks(0), tally)
    return read_grid(grid, request, options, tally)


def read_grid(grid: Grid, request: Request, options: ReadOptions, tally: Tally) -> Baskets:
    if not any(grid.head):
        tally.skip("blank lines", 0 if grid.headed else len(grid.head))
        tally.notices.append(f"{grid.name} is empty.")
        return tally.baskets(ragged_of([]))
    plan = make_plan(grid, request)
    _note(plan, tally)
    first = plan.columns["item"][:1] if plan.layout in ("onehot", "table") else []
    if first and looks_like_ids(grid.head, plan.start - 1, first[0]):
        tally.notices.append(
            f'Column "{plan.names[first[0]]}" was read as items, but looks like ids. If so, name '
            f"it with {option('transaction')}."
        )
    above = grid.head[: plan.start - plan.has_header]
    tally.skip("title rows", sum(map(bool, above)))
    tally.skip("blank lines", above.count([]))
    if isinstance(grid, Delimited) and not plan.columns["item"]:
        return read_lines(grid, plan, tally)
    from idpi_store.readers.columns import read_columns

    require_polars()
    return read_columns(grid, plan, options.date_format, tally)


def _note(plan: Plan, tally: Tally) -> None:
    """Record the plan for the store and for the person."""
    tally.remembered |= plan.memory(tally.remembered)
    understood = {"layout": plan.layout, "header": "yes" if plan.has_header else "no"}
    for role in ROLES:
        if names := [plan.names[at] or f"column {at + 1}" for at in plan.columns[role]]:
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            understood[role] = ", ".join(names[:5]) + more
    tally.understood = understood | tally.understood
