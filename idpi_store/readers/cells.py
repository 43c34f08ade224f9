"""Reads whole columns as text, as numbered values, or as present and absent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from idpi_store.base.arrays import Ints
from idpi_store.errors import InputError
from idpi_store.readers.grid import Chunk
from idpi_store.readers.shapes import ABSENT, PRESENT
from idpi_store.readers.tally import EMPTY, Tally
from idpi_store.readers.tokens import Tokens

_AMOUNT = r"^[-+\u{2212}(]?\s*\p{Sc}?\s*[.,]?\d[\d.,'\u{2019}\s]*[\p{L}\p{Sc}%.\s]*[-)]?$"
_NEGATIVE = r"^[-\u{2212}(]|-$"


@contextmanager
def as_input_error(name: str) -> Iterator[None]:
    """Report a damaged file, or a column of a type that has no text, as bad input."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {name}: {str(error).splitlines()[0]}") from None


def as_text(column: pl.Series) -> pl.Series:
    """Return the cells spelled as `item_name` spells Python values, with "" for missing ones."""
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif column.dtype == pl.Boolean:
        column = column.cast(pl.String).str.to_titlecase()
    elif column.dtype == pl.Datetime:
        column = column.cast(pl.String).str.replace(r"\.0+($|[+-])", "$1")
    return column.cast(pl.String).fill_null("")


def stripped(column: pl.Series) -> pl.Series:
    text = as_text(column)
    return text if column.dtype.is_numeric() else text.str.strip_chars()


def joined_key(parts: Sequence[pl.Series]) -> pl.Series:
    """Return one id for each row of a key that may have several columns."""
    if len(parts) == 1:
        return parts[0]
    # Escaping keeps ("a|b", "c") apart from ("a", "b|c").
    escaped = [part.str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for part in parts]
    return pl.select(pl.concat_str(escaped, separator="|")).to_series()


def runs(chunk: Chunk, positions: Sequence[int]) -> tuple[Chunk, Ints]:
    """Return the first of each run of rows that agree in `positions`, and the runs' lengths.

    An export repeats a transaction's id and date on each of its rows, so this saves most work
    on them.
    """
    frame = chunk.frame.select(map(str, positions))
    changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    first = frame.select(changes).to_series().to_numpy(writable=True)
    first[:1] = True
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=len(first))
    return Chunk(frame.filter(first), chunk.lines[starts], chunk.place), lengths


class Numbering:
    """Numbers the distinct values of a column over all chunks, by first appearance."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = Tokens()

    def numbers(self, text: pl.Series) -> tuple[Ints, list[str]]:
        """Return a number for each cell, -1 for "", and the values not met before."""
        if text.is_empty():
            return np.empty(0, np.int32), []
        data = text.str.join("\0").cast(pl.Binary).item() + b"\0"
        rows, new = self._tokens.split(data, "\0", "\0")
        if rows.n_lists != len(text):
            raise InputError(f"{self._source} has a value that holds a NUL character. Remove it.")
        if len(rows.items) == len(text):
            return rows.items, new
        numbers = np.full(len(text), -1, np.int32)
        numbers[rows.sizes > 0] = rows.items
        return numbers, new


class ItemColumn:
    """Turns the cells of one column into item codes, naming each distinct value once."""

    def __init__(self, tally: Tally, prefix: str) -> None:
        self._tally = tally
        self._prefix = prefix
        self._numbering = Numbering(tally.source)
        self._codes: Ints = np.array([EMPTY], np.int32)

    def codes(self, column: pl.Series) -> Ints:
        numbers, new = self._numbering.numbers(as_text(column))
        if new:
            found = self._tally.codes(new) if not self._prefix else self._typed(new)
            self._codes = np.concatenate([self._codes[:-1], found, self._codes[-1:]])
        return self._codes[numbers]

    def _typed(self, values: list[str]) -> Ints:
        """Name each value `column=value`, unless it is empty or ignored under its bare name."""
        tally = self._tally
        return tally.codes(
            name if tally.is_left_out(name) else self._prefix + name
            for name in tally.spellings(values)
        )


def positive(chunk: Chunk, position: int, name: str, advice: str) -> pl.Series:
    """Return which cells hold a positive amount or a word for yes. Other words are refused."""
    column = chunk.column(position)
    if column.dtype == pl.Boolean:
        return column.fill_null(False) if column.has_nulls() else column
    if column.dtype.is_numeric():
        return (column.cast(pl.Float64).fill_nan(0) > 0).fill_null(False)
    text = as_text(column)
    amounts = text.cast(pl.Float64, strict=False)
    if not amounts.has_nulls():
        return amounts.fill_nan(0) > 0
    values = text.unique(maintain_order=True)
    words = values.str.strip_chars().str.normalize("NFKC").str.to_lowercase()
    amounts = words.cast(pl.Float64, strict=False).fill_nan(0)
    spelled = words.str.contains(_AMOUNT)
    yes = words.is_in(PRESENT)
    readable = yes | words.is_in(ABSENT) | spelled | amounts.is_not_null()
    if not readable.all():
        value = values.filter(~readable)[0]
        row = (text == value).arg_true()[0]
        raise InputError(f'{chunk.where(row)}: "{value:.60}" in column "{name}" {advice}')
    above_zero = spelled & words.str.contains("[1-9]") & ~words.str.contains(_NEGATIVE)
    return text.is_in(values.filter(yes | (amounts > 0).fill_null(False) | above_zero).implode())
