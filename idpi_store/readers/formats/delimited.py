"""Delimited text as rows of cells.

`csv` is the parser. It takes seven to thirty times as long as a plain split, so it gets only the
rows that such a split would get wrong. Polars' parser takes neither ragged rows nor `12" pizza`.
"""

import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers.formats.cells import Cells, rows_of
from idpi_store.readers.formats.text import Block
from idpi_store.readers.formats.tokens import tokens
from idpi_store.readers.specification import NONE, SPACE
from idpi_store.readers.tally import Tally

_PLAINLY_QUOTED = re.compile('"[^"]*"').fullmatch


def text_rows(
    blocks: Iterable[Block], mark: str, quotes: bool | None, tally: Tally
) -> Iterator[Cells]:
    def split(data: bytes, line: int) -> tuple[bytes, Cells]:
        return data, tokens(data, mark, first_line=line)

    left = Block(b"", 0)
    # Other threads split while this one reads.
    for data, rows in threads.stream(split, blocks):  # type: ignore[arg-type]
        if left.data:
            data, rows = split(left.data + data, left.line)
        if quotes is not False and (len(mark) == 1 or mark == NONE) and b'"' in data:
            rows, left = _unquoted(
                data.decode(), rows, "\0" if mark == NONE else mark, quotes, tally
            )
        yield rows
    if left.data:
        raise _bad_quote(tally.where(left.line))


def _unquoted(
    text: str, rows: Cells, mark: str, trusted: bool | None, tally: Tally
) -> tuple[Cells, Block]:
    """Return the rows that end in `text` without their quoting, and the lines of any other."""
    values = [v[1:-1].strip() if _PLAINLY_QUOTED(v) else v for v in rows.values]
    rows, left = rows._replace(values=values), Block(b"", 0)
    if not len(hard := np.flatnonzero(rows.among({v for v in values if v.startswith('"')}))):
        return rows, left
    lines, parsed = _lines(text, mark), []
    # Each line's row, among `rows` and then `parsed`, or -1 if it starts none.
    order = np.arange(len(lines))
    for start in (start for start in hard.tolist() if order[start] >= 0):
        onward = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(onward, delimiter=mark, skipinitialspace=True, strict=True)
        try:
            parsed.append(next(reader))
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _bad_quote(tally.where(rows.lines[start])) from None
            order[start:], left = -1, Block("".join(lines[start:]).encode(), int(rows.lines[start]))
            break
        order[start] = len(lines) + len(parsed) - 1
        if (stop := start + reader.line_num) > start + 1:
            order[start + 1 : stop] = -1
            alike = mark not in ",;" or len({line.count(mark) for line in lines[start:stop]}) == 1
            if not trusted and alike and any(mark in c and "\n" in c for c in parsed[-1]):
                raise InputError(
                    f"{tally.where(rows.lines[start])}: a quote runs on to line "
                    f"{rows.lines[stop - 1]}, over what look like rows. Add {given(quotes=False)} "
                    f"to read quotes as text, or {given(quotes=True)} if that is one cell."
                )
    more, (offsets, items), _ = rows_of(parsed, tally.source)
    lists = join_lists([rows.lists, Ragged(offsets, items + len(values))])
    both = Cells(values + more, lists, np.append(rows.lines, rows.lines[order >= len(lines)]))
    return both.at(order[order >= 0]), left


def _lines(text: str, mark: str) -> list[str]:
    """Return the lines without the padding after a closing quote, which `csv` would refuse."""
    padding = rf" +(?=[{re.escape(mark)}\n])"
    if mark == SPACE:
        text = text.replace("\t", SPACE).replace(" \n", "\n")
    elif re.search('"' + padding, text):
        text = re.sub(f'("[^"]*")(?:{padding})?', r"\1", text)
    return [f"{line}\n" for line in text.split("\n")[:-1]]


def _bad_quote(where: str) -> InputError:
    return InputError(
        f"{where}: a quote is not closed where its cell ends, or the cell is over the limit of "
        f"{csv.field_size_limit():,} characters. Close the quote, or add {given(quotes=False)} "
        "to read quotes as text."
    )
