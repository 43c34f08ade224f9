"""The rows of a table that are data: not blank, no repeated header and no closing total."""

from collections.abc import Iterator

import numpy as np

from idpi_store.base.arrays import Flags
from idpi_store.readers.formats.grid import Chunk, Grid
from idpi_store.readers.layouts.cells import stripped
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally
from idpi_store.readers.words import TOTAL


def data_rows(grid: Grid, plan: Plan, tally: Tally) -> Iterator[Chunk]:
    used = [at for columns in plan.columns.values() for at in columns]
    for chunk in grid.chunks(plan.start, len(plan.names), used):
        if not grid.headed:
            chunk = chunk.only(_are_data(chunk, plan, used[0], tally))
        if len(chunk.lines):
            yield chunk


def _are_data(chunk: Chunk, plan: Plan, probe: int, tally: Tally) -> Flags:
    # One column finds the few rows that are worth a full look.
    name, starts, keep = plan.names[probe], chunk.runs([probe]), np.ones(len(chunk.lines), bool)
    odd = stripped(chunk.at(starts).column(probe)).is_in(["", name, name.lower(), name.upper()])
    if odd.any():
        suspects = np.flatnonzero(odd.to_numpy().repeat(np.diff(starts, append=len(keep))))
        some = chunk.at(suspects)
        cells = [stripped(some.column(at)).str.to_lowercase() for at in range(len(plan.names))]
        fillers = {"blank lines": [""] * len(cells), "repeated headers": plan.names}
        for reason, row in list(fillers.items())[: 1 + plan.has_header]:
            found = np.all([a == b.lower() for a, b in zip(cells, row, strict=True)], axis=0)
            keep[suspects[found]] = False
            tally.skip(reason, found.sum())
    last = chunk.at(np.flatnonzero(keep)[-1:] if odd.any() else np.array([len(keep) - 1]))
    if len(last.lines) and _is_total([last.column(at)[0] for at in range(len(plan.names))], plan):
        keep[chunk.lines.searchsorted(last.lines)] = False
        tally.skip("total rows", 1)
    return keep


def _is_total(row: list[str | None], plan: Plan) -> bool:
    """Tell whether a row is "Total" and figures. With an id of its own, it names a product."""
    first, *rest = [cell for cell in row if cell and cell.strip()] or [""]
    ids = [(row[at] or "").strip() for at in plan.columns["transaction"]]
    closing = "" in ids or first.strip() in ids if ids else plan.layout != "baskets"
    return closing and bool(TOTAL.match(first)) and not any(map(str.isalpha, "".join(rest)))
