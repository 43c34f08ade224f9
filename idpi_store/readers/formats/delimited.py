"""Delimited text as rows of cells, quoted as in CSV."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import list_sums, offsets_of
from idpi_store.base.spelling import command, given
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.cells import Cells, Values
from idpi_store.readers.formats.text import Block
from idpi_store.readers.formats.tokens import tokens
from idpi_store.readers.specification import NONE
from idpi_store.readers.tally import Tally

_IS_CLOSED = re.compile('(?:"[^"]*")++').fullmatch


def text_rows(
    blocks: Iterable[Block], mark: str, quotes: bool | None, tally: Tally
) -> Iterator[Cells]:
    quoting = quotes is not False and (len(mark) == 1 or mark == NONE)

    def split(data: bytes, line: int) -> tuple[bytes, Cells]:
        return data, tokens(data, mark, first_line=line, quotes=quoting, n_expected=n_values)

    left, n_values = Block(b"", 0), 0
    # Other threads split while this one reads.
    for data, rows in threads.stream(split, blocks):  # type: ignore[arg-type]
        n_values = len(rows.values)
        if left.data:
            data, rows = split(left.data + data, left.line)
        if quoting and b'"' in data:
            rows, left = _unquoted(data, rows, mark, quotes or mark == NONE, tally)
        yield rows
    if left.data:
        raise _bad_quote(tally.where(left.line), "is not closed where its cell ends")


def _unquoted(
    data: bytes, rows: Cells, mark: str, trusted: bool, tally: Tally
) -> tuple[Cells, Block]:
    """Return the rows that end in `data` without their quoting, and the lines of any other."""
    values, n_rows, first = list(rows.values), len(rows.lines), rows.lines[0]
    unclosed = {v for v in values if v[:1] == '"' and not _IS_CLOSED(v)}
    spanning = {v for v in values if "\n" in v} if b"\n" in rows.values.data else set()
    lines, starts = data.split(b"\n") if spanning or unclosed else [], np.arange(n_rows + 1)
    if spanning:
        breaks = np.array([value.count("\n") for value in values])[rows.lists.items]
        starts = offsets_of(1 + list_sums(rows.lists.offsets, breaks))
    rows, left = rows._replace(lines=first + starts[:-1]), Block(b"", 0)
    for at in np.flatnonzero(rows.among(unclosed)):
        if at < n_rows - 1:
            raise _bad_quote(tally.where(rows.lines[at]), "is not closed where its cell ends")
        left = Block(b"\n".join(lines[starts[at] :]), int(rows.lines[at]))
    limit = size_limits.QUOTED_LINES
    for at in np.flatnonzero(rows.among({v for v in spanning if len(v) > limit})):
        raise _bad_quote(tally.where(rows.lines[at]), f"runs on over {limit:,} characters")
    rows = rows.span(0, n_rows - bool(left.data))
    for at in np.flatnonzero(rows.among({v for v in spanning if mark in v and not trusted})):
        counts = {line.count(mark.encode()) for line in lines[starts[at] : starts[at + 1]]}
        # A note or a column's name may hold both a comma and a line break, but hardly an item.
        are_items = rows.lines[at] > 1 and not tally.wanted.required
        if mark not in ",;" or len(counts) == 1 or are_items:
            raise _bad_quote(
                tally.where(rows.lines[at]),
                f"runs on to line {first + starts[at + 1] - 1}, over what look like rows",
                f", and {given(quotes=True)} takes that for one cell",
            )
    plain = (v[1:-1].replace('""', '"').strip() if v[:1] == '"' else v for v in values)
    return rows._replace(values=Values.of(plain)), left


def _bad_quote(where: str, problem: str, advice: str = "") -> InputError:
    return InputError(
        f"{where}: a quote {problem}. Close it. For {command('add')}, {given(quotes=False)} reads "
        f"quotes as text{advice}."
    )
