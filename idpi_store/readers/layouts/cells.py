"""Reads whole columns as text, as numbered values, as items, or as present and absent."""

import ast
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from idpi_store.base.arrays import Flags, Ints, Ragged, matrix_lists, offsets_of, padded
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.formats.frames import pandas_series
from idpi_store.readers.formats.grid import Chunk
from idpi_store.readers.formats.objects import id_levels
from idpi_store.readers.specification import BRACKETS, Plan
from idpi_store.readers.tally import EMPTY, Tally
from idpi_store.readers.words import ABSENT, PRESENT

_AMOUNT = r"^[-+\u{2212}(]?\s*\p{Sc}?\s*[.,]?\d[\d.,'\u{2019}\s]*[\p{L}\p{Sc}%.\s]*[-)]?$"
_NEGATIVE = r"^[-\u{2212}(]|-$"
_BRACKETED = r"(?s)^[\[{(](.*)[\]})]$"
_ELEMENT = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,\s][^,]*"""


def as_text(column: pl.Series) -> pl.Series:
    """Return the cells spelled as `item_name` spells Python values, with "" for missing ones."""
    if column.dtype.is_float() or column.dtype.is_decimal():
        column = column.fill_nan(None) if column.dtype.is_float() else column
        column = column.cast(pl.String).str.replace(r"\.0+$", "")
    elif column.dtype == pl.Boolean:
        column = column.cast(pl.String).str.to_titlecase()
    elif column.dtype == pl.Datetime:
        column = column.cast(pl.String).str.replace(r"\.0+($|[+-])", "$1")
    return column.cast(pl.String).fill_null("")


def stripped(column: pl.Series) -> pl.Series:
    return as_text(column).str.strip_chars()


def normalized(column: pl.Series) -> pl.Series:
    text = stripped(column)
    plain = text.str.len_bytes().sum() == text.str.len_chars().sum()
    return text if plain else text.str.normalize("NFC")


def joined_key(parts: Sequence[pl.Series]) -> pl.Series:
    """Return one id for each row of a key that may have several columns."""
    if len(parts) == 1:
        return parts[0]
    # Escaping keeps ("a|b", "c") apart from ("a", "b|c").
    escaped = [part.str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for part in parts]
    return pl.select(pl.concat_str(escaped, separator="|")).to_series()


def index_ids(index: Any) -> pl.Series:
    """Return the ids in the index of a pandas series."""
    parts = [stripped(pandas_series(level, "the index")) for level in id_levels(index)]
    ids = joined_key(parts)
    if ids.n_unique() < len(ids) or any((part == "").any() for part in parts):
        raise InputError(
            "The index of the series gives the transaction ids, but some are empty or repeated. "
            "Make them distinct, or pass series.tolist() to do without ids."
        )
    return ids


class Numbering:
    """Numbers the distinct values of a column over all chunks, by first appearance."""

    def __init__(self) -> None:
        # Polars keeps the categories while a series has them, and in no promised order.
        self._keeper = pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        self._numbers: Ints = np.empty(0, np.int32)
        self._count = 0

    def numbers(self, text: pl.Series) -> tuple[Ints, pl.Series]:
        """Return a number for each cell, and the values not met before."""
        # A lazy cast uses all cores.
        cast = text.to_frame().lazy().cast(self._keeper.dtype).collect()
        keys = cast.to_series().to_physical().to_numpy()
        if (size := int(keys.max(initial=0)) + 1) > len(self._numbers):
            self._numbers = padded(self._numbers, 2 * size, -1)
        numbers = self._numbers.take(keys)
        fresh = np.flatnonzero(numbers < 0)
        firsts = fresh[pl.Series(keys[fresh]).arg_unique().to_numpy()]
        self._numbers[keys[firsts]] = self._count + np.arange(len(firsts))
        self._count += len(firsts)
        numbers[fresh] = self._numbers[keys[fresh]]
        return numbers, text.gather(firsts)


class ItemCells:
    """Turns the item columns into codes, naming each distinct value of a column once."""

    def __init__(self, plan: Plan, tally: Tally) -> None:
        self._plan, self._tally, self._splits = plan, tally, plan.splits
        columns, prefix = plan.columns["item"], tally.specification.item_prefix
        typed = plan.layout == "table" or (plan.layout == "long" and len(columns) > 1)
        self._prefixes = {
            at: f"{name}=" if typed and prefix is None else prefix for at, name in columns.items()
        }
        self._known: dict[object, tuple[Numbering, Ints]] = {}
        self._all_empty = True

    def refuse_if_empty(self) -> None:
        """Rows without a single item come from a wrong column or a failed export."""
        if self._known and self._all_empty and not self._tally.specification.lists:
            names = ", ".join(f'"{name}"' for name in self._plan.columns["item"].values() if name)
            raise InputError(f"{self._tally.source} has no item in any row of {names:.300}.")

    def entries(self, chunk: Chunk) -> Ragged:
        """Return the codes of each row, among them EMPTY and IGNORED."""
        if self._plan.layout == "onehot":
            return self._flagged(chunk)
        if not self._splits and not any(kind.is_nested() for kind in chunk.frame.dtypes):
            return matrix_lists(np.column_stack([self._whole(chunk, at) for at in self._prefixes]))
        flat = {at: _flattened(chunk.column(at), self._splits.get(at)) for at in self._prefixes}
        owners = np.concatenate([frame["row"].to_numpy() for frame in flat.values()])
        codes = np.concatenate([self._codes(at, frame["cell"]) for at, frame in flat.items()])
        sizes = np.bincount(owners, minlength=len(chunk.lines))
        return Ragged(offsets_of(sizes), codes[np.argsort(owners, kind="stable")])

    def _flagged(self, chunk: Chunk) -> Ragged:
        advice = (
            f"is neither a number nor true or false. Give the column to {option('transaction')}, "
            f"{option('date')} or {option('attribute')}, or use {given(layout='table')}."
        )
        columns = self._plan.columns["item"]
        present = np.array([positive(chunk, at, name, advice) for at, name in columns.items()]).T
        codes = self._tally.codes(columns.values(), self._tally.specification.item_prefix)
        return Ragged(offsets_of(present.sum(axis=1)), codes[np.nonzero(present)[1]])

    def _whole(self, chunk: Chunk, position: int) -> Ints:
        if chunk.values is None:
            return self._codes(position, chunk.column(position))
        places = chunk.frame[str(position)].to_numpy().astype(np.intp)
        used, codes = np.zeros(len(chunk.values), bool), np.empty(len(chunk.values), np.int32)
        used[places] = True
        codes[used] = self._codes(position, chunk.values.filter(used))
        return codes.take(places)

    def _codes(self, position: int, column: pl.Series) -> Ints:
        prefix, listed = self._prefixes[position], self._splits.get(position) == BRACKETS
        numbering, codes = self._known.get((prefix, listed)) or (Numbering(), np.empty(0, np.int32))
        numbers, new = numbering.numbers(as_text(column))
        if len(new):
            values = map(_unquoted, new) if listed else new.to_list()
            codes = np.append(codes, self._tally.codes(values, prefix))
            self._all_empty &= bool((codes == EMPTY).all())
        self._known[prefix, listed] = numbering, codes
        return codes.take(numbers)


def _flattened(column: pl.Series, mark: str | None) -> pl.DataFrame:
    """Return each item in a column of lists, or of cells to split at `mark`, beside its row."""
    frame = column.to_frame("cell").with_row_index("row")
    if column.dtype.is_nested():
        frame = frame.explode("cell", empty_as_null=True)
    if mark is None:
        return frame
    text = stripped(frame["cell"])
    if mark == BRACKETS:
        lists = text.str.replace(_BRACKETED, "$1").str.extract_all(_ELEMENT)
    else:
        lists = text.str.split(mark)
    return frame.with_columns(cell=lists).explode("cell", empty_as_null=True)


def _unquoted(element: str) -> str:
    """Return an element of a list as JSON, Python or PostgreSQL prints it."""
    if not element.startswith(("'", '"')):
        return "" if element.strip() in ("None", "nan", "null", "NULL") else element
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(json.loads(element) if element[0] == '"' else ast.literal_eval(element))
    except (ValueError, SyntaxError):
        return element.strip(element[0])


def positive(chunk: Chunk, position: int, name: str, advice: str) -> Flags:
    """Return which cells hold a positive amount or a word for yes. Other words are refused."""
    column = chunk.column(position)
    text = column if column.dtype.is_numeric() or column.dtype == pl.Boolean else as_text(column)
    amounts = text.cast(pl.Float64, strict=False)
    if text is column or not amounts.has_nulls():
        return amounts.to_numpy() > 0
    values = text.unique(maintain_order=True)
    words = values.str.strip_chars().str.normalize("NFKC").str.to_lowercase()
    amounts = words.cast(pl.Float64, strict=False).fill_nan(0)
    spelled, yes = words.str.contains(_AMOUNT), words.is_in(PRESENT)
    if not (readable := yes | words.is_in(ABSENT) | spelled | amounts.is_not_null()).all():
        value = values.filter(~readable)[0]
        row = (text == value).arg_true()[0]
        raise InputError(f'{chunk.where(row)}: "{value:.60}" in column "{name}" {advice}')
    above_zero = spelled & words.str.contains("[1-9]") & ~words.str.contains(_NEGATIVE)
    present = values.filter(yes | (amounts > 0).fill_null(False) | above_zero)
    return text.is_in(present.implode()).to_numpy()
