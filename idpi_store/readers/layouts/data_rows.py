"""The rows of a table that are data: not blank, no repeated header and no closing total."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from idpi_store.readers.formats.grid import Chunk, Grid
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally
from idpi_store.readers.words import TOTAL


def data_rows(grid: Grid, plan: Plan, tally: Tally) -> Iterator[Chunk]:
    used = [at for columns in plan.columns.values() for at in columns]
    for chunk in grid.chunks(plan.start, len(plan.names), used):
        if not grid.headed:
            chunk = _without_fillers(chunk, plan, used[0], tally)
            if len(chunk.lines) and _is_total(chunk.frame.row(-1)[: len(plan.names)], plan):
                tally.skip("total rows", 1)
                chunk = Chunk(chunk.frame[:-1], chunk.lines[:-1], chunk.place)
        if len(chunk.lines):
            yield chunk


def _without_fillers(chunk: Chunk, plan: Plan, probe: int, tally: Tally) -> Chunk:
    # One column finds the few rows that are worth a full look.
    name, runs = plan.names[probe], chunk.column(probe).rle().struct.unnest()
    odd = (
        runs["value"].fill_null("").str.strip_chars().is_in(["", name, name.lower(), name.upper()])
    )
    if not odd.any():
        return chunk
    keep = np.ones(len(chunk.lines), bool)
    suspects = np.flatnonzero(np.repeat(odd.to_numpy(), runs["len"].to_numpy()))
    cells = pl.col(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    some = chunk.frame[suspects].select(cells)
    header = [pl.nth(at) == name.lower() for at, name in enumerate(plan.names)]
    marks = {"blank lines": [pl.all() == ""], "repeated headers": header}
    for reason in list(marks)[: 1 + plan.has_header]:
        found = some.select(pl.all_horizontal(marks[reason])).to_series().to_numpy()
        keep[suspects[found]] = False
        tally.skip(reason, found.sum())
    return chunk.only(keep)


def _is_total(row: tuple[str | None, ...], plan: Plan) -> bool:
    """Tell whether a row is "Total" and figures. With an id of its own, it names a product."""
    first, *rest = [cell for cell in row if cell and cell.strip()] or [""]
    ids = [(row[at] or "").strip() for at in plan.columns["transaction"]]
    closing = "" in ids or first.strip() in ids if ids else plan.layout != "baskets"
    return closing and bool(TOTAL.match(first)) and not any(map(str.isalpha, "".join(rest)))
