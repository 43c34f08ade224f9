"""Delimited text as rows of cells.

`csv` is the parser. It takes 7 to 20 times as long as a plain split, so it gets only the
rows that such a split would get wrong. Polars' parser takes neither ragged rows nor `12" pizza`.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.spelling import command, given
from idpi_store.errors import InputError
from idpi_store.readers.cells import Cells, Values
from idpi_store.readers.formats.text import Block
from idpi_store.readers.formats.tokens import tokens
from idpi_store.readers.specification import NONE, SPACE
from idpi_store.readers.tally import Tally

_PLAINLY_QUOTED = re.compile('"[^"]*"').fullmatch


def text_rows(
    blocks: Iterable[Block], mark: str, quotes: bool | None, tally: Tally
) -> Iterator[Cells]:
    quoting = quotes is not False and (len(mark) == 1 or mark == NONE)

    def split(data: bytes, line: int) -> tuple[bytes, Cells]:
        whole = quoting and mark != SPACE
        return data, tokens(data, mark, first_line=line, quotes=whole, n_expected=n_values)

    left, n_values = Block(b"", 0), 0
    # Other threads split while this one reads.
    for data, rows in threads.stream(split, blocks):  # type: ignore[arg-type]
        n_values = len(rows.values)
        if left.data:
            data, rows = split(left.data + data, left.line)
        if quoting and b'"' in data:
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
    values = [v[1:-1].strip() if '"' in v and _PLAINLY_QUOTED(v) else v for v in rows.values]
    rows, left = rows._replace(values=Values.of(values)), Block(b"", 0)
    if not len(hard := np.flatnonzero(rows.among({v for v in values if v[:1] == '"'}))):
        return rows, left
    stream = io.StringIO(text := _unpadded(text, mark))
    reader = csv.reader(stream, delimiter=mark, skipinitialspace=True, strict=True)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    # Each line's row, among `rows` and then `parsed`, or -1 if it starts none.
    order, parsed, stop = np.arange(n := len(rows.lines)), list[str](), 0
    for at in (at for at in hard.tolist() if at >= stop):
        before, _ = reader.line_num, stream.seek(starts[at])
        try:
            cells = next(reader)
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _bad_quote(tally.where(rows.lines[at])) from None
            order[at:], left = -1, Block(text[starts[at] :].encode(), int(rows.lines[at]))
            break
        order[at], stop = n + len(parsed), at + reader.line_num - before
        # No text has a carriage return or a NUL by now, so those can close cells and rows.
        parsed.append("\r".join(cells))
        if stop > at + 1:
            order[at + 1 : stop] = -1
            counts = {line.count(mark) for line in text[starts[at] : starts[stop] - 1].split("\n")}
            alike = mark not in ",;" or len(counts) == 1
            if not trusted and alike and any(mark in cell and "\n" in cell for cell in cells):
                raise InputError(
                    f"{tally.where(rows.lines[at])}: a quote runs on to line "
                    f"{rows.lines[stop - 1]}, over what look like rows. Close it. For "
                    f"{command('add')}, {given(quotes=False)} reads quotes as text, and "
                    f"{given(quotes=True)} takes that for one cell."
                )
    more, (offsets, items), _ = tokens("\0".join([*parsed, ""]).encode(), "\r", "\0")
    lists = join_lists([rows.lists, Ragged(offsets, items + len(values))])
    both = Cells(
        Values(rows.values.data + more.data), lists, np.append(rows.lines, rows.lines[order >= n])
    )
    return both.at(order[order >= 0]), left


def _unpadded(text: str, mark: str) -> str:
    """Remove the spaces after a closing quote, which a strict reader would refuse."""
    padding = rf" +(?=[{re.escape(mark)}\n])"
    if mark == SPACE:
        return text.replace("\t", SPACE).replace(" \n", "\n")
    padded = re.search('"' + padding, text)
    return re.sub(f'("[^"]*")(?:{padding})?', r"\1", text) if padded else text


def _bad_quote(where: str) -> InputError:
    return InputError(
        f"{where}: a quote is not closed where its cell ends, or the cell is over the limit of "
        f"{csv.field_size_limit():,} characters. Close the quote. For {command('add')}, "
        f"{given(quotes=False)} reads quotes as text."
    )
