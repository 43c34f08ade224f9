"""Finds the items of each row of a table."""

import ast
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, join_lists
from idpi_store.base.forks import require_polars
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.ragged import take, transposed
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import Cells, Values
from idpi_store.readers.formats.objects import flagged
from idpi_store.readers.formats.tabular import Chunk, Table
from idpi_store.readers.formats.tokens import STAND_IN, Vocabulary, tokens
from idpi_store.readers.specification import BRACKETS, NONE, Plan
from idpi_store.readers.tally import EMPTY, Tally, keep_entries
from idpi_store.readers.words import ABSENT, PRESENT, QUOTED

_AMOUNT = re.compile(r"([-+\u2212(]?)\s*+[^\w\s]?\s*[.,]?(\d[\d.,'\u2019\s]*+)(e[-+]?\d+)?\D*?(-?)")
_ELEMENT = re.compile(rf"{QUOTED}|[^,\s][^,]*")
_IS_SET = re.compile(rf"\{{(({QUOTED}|[-+.\d]+|None|nan|True|False)(,\s*|(?=\}})))++\}}").fullmatch
_IN_ARRAY = re.compile(r"""("(?:\\.|[^"\\])*+")|(?<=[{,])'[^,}]*""")
_IS_ODD = re.compile(rf"(?s)[\[{{].*+(?<![\]}}])|\[\s*[\[{{]|\{{\s*({QUOTED})\s*:").match
_NUMPY_SCALAR = re.compile(rf"({QUOTED})|\bnp\.\w+\(({QUOTED}|[-\w.]+)\)")
_IS_QUOTED = re.compile(QUOTED).fullmatch


def read_table(table: Table, plan: Plan, tally: Tally) -> Baskets:
    labels: Counter[tuple[int, str]] = Counter()
    parts = _parts(table, plan, labels, tally)
    if any(plan.columns[role] for role in ("transaction", "date", "attribute")):
        require_polars()
        from idpi_store.readers.layouts.owners import by_transaction

        baskets = by_transaction(parts, plan, tally)
    else:
        baskets = tally.baskets(entries for _, entries in parts)
    names = tally.names
    baskets.labels = [(names[code], text, n) for (code, text), n in sorted(labels.items()) if text]
    return baskets


def _parts(
    table: Table, plan: Plan, labels: Counter[tuple[int, str]], tally: Tally
) -> Iterator[tuple[Chunk, Ragged]]:
    """Yield the rows that count with their item codes, and count the `labels` of each code."""
    n_cells, any_item = 0, plan.layout == "onehot" or tally.specification.lists
    coders = {prefix: _Coder(prefix, tally) for prefix in plan.prefixes.values()}
    for chunk in table.read(plan):
        entries = (
            _flagged(chunk, plan, tally)
            if plan.layout == "onehot"
            else _listed(chunk, plan, coders, tally)
        )
        n_cells, any_item = n_cells + len(entries.items), any_item or (entries.items != EMPTY).any()
        if plan.layout == "long":
            chunk, entries = _bought(chunk, entries, plan, tally)
        entries = tally.items_only(entries)
        for texts, (_, shown), _ in (chunk[at] for at in plan.columns["label"]):
            pairs = entries.items.astype(np.int64) << 32 | shown.repeat(entries.sizes)
            for pair, n in zip(*(a.tolist() for a in np.unique_counts(pairs)), strict=True):
                labels[pair >> 32, item_name(texts[pair & 0xFFFFFFFF])] += n
        if entries.n_lists:
            yield chunk, entries
    if n_cells and not any_item:
        names = ", ".join(f'"{name}"' for name in plan.columns["item"].values() if name)
        raise InputError(f"{tally.source} has no item in any row of {names:.300}.")


class _Coder:
    """Gives cells the codes of their items under a prefix. Each text is spelled only once."""

    def __init__(self, prefix: str | None, tally: Tally) -> None:
        self._prefix, self._tally, self._vocabulary = prefix, tally, Vocabulary()
        self._codes: Ints = np.empty(0, np.int32)

    def coded(self, cells: Cells) -> Ragged:
        used, codes = cells.used(), np.empty(len(cells.values), np.int32)
        numbers, is_new = self._vocabulary.numbers(values := cells.values.where(used))
        new_codes = self._tally.codes(values.where(is_new), self._prefix)
        self._codes = np.append(self._codes, new_codes)
        codes[used] = self._codes.take(numbers)
        return cells.lists._replace(items=codes.take(cells.lists.items))


def _listed(chunk: Chunk, plan: Plan, coders: dict[str | None, _Coder], tally: Tally) -> Ragged:
    """Return the codes in each row's item columns, among them EMPTY and IGNORED."""
    columns = []
    for at, prefix in plan.prefixes.items():
        cells = _split(chunk[at], plan.splits[at], tally) if at in plan.splits else chunk[at]
        columns.append(coders[prefix].coded(cells))
    if len(columns) == 1:
        return columns[0]
    in_turn = np.arange(len(columns) * columns[0].n_lists).reshape(len(columns), -1).T.ravel()
    offsets, items = take(join_lists(columns), in_turn)
    return Ragged(offsets[:: len(columns)].copy(), items)


def _split(cells: Cells, mark: str, tally: Tally) -> Cells:
    """Return each row with the parts of its cells in their place."""
    cells = cells.compacted()
    if mark == BRACKETS:
        bare = list(map(_bare, cells.values))
        for text in filter(_IS_ODD, cells.values):
            where = tally.where(cells.lines[np.flatnonzero(cells.among({text}))[0]])
            raise InputError(f'{where}: the list "{text:.60}" is not closed, or not flat.')
        parts = tokens(Values.of(bare).data, ",", "\0")
        # The pattern takes ten times as long, so it gets only lists with a comma inside quotes.
        if cut := {v for v in parts.values if v.startswith(("'", '"')) and not _IS_QUOTED(v)}:
            lists = (
                STAND_IN.join(
                    map(str.encode, _ELEMENT.findall(text) if is_cut else text.split(","))
                )
                for text, is_cut in zip(bare, parts.among(cut).tolist(), strict=True)
            )
            parts = tokens(b"\0".join([*lists, b""]), NONE, "\0")
        refuse_unstorable(elements := list(map(_unquoted, parts.values)), tally.source)
        parts = parts._replace(values=Values.of(elements))
    else:
        parts = tokens(cells.values.data, mark, "\0")
    offsets, items = take(parts.lists, cells.lists.items)
    return Cells(parts.values, Ragged(offsets[cells.lists.offsets], items), cells.lines)


def _bare(text: str) -> str:
    """Return a list without its brackets, and without the types that NumPy 2 prints."""
    text = _NUMPY_SCALAR.sub(lambda found: found[1] or found[2], text) if "np." in text else text
    if text[:1] == "{" and "'" in text and not _IS_SET(text):
        # To PostgreSQL an apostrophe is a letter, even at the start of an element.
        text = _IN_ARRAY.sub(lambda found: found[1] or f'"{found[0]}"', text)
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "{}", "()") else text * (text != "set()")


def _unquoted(element: str) -> str:
    """Return an element of a list as JSON, Python or PostgreSQL prints it."""
    if not element.startswith(("'", '"')):
        return "" if element in ("None", "nan", "null", "NULL") else element
    if "\\" not in element and _IS_QUOTED(element):
        return element[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(json.loads(element) if element[0] == '"' else ast.literal_eval(element))
    except (ValueError, SyntaxError):
        return element.strip(element[0])


def _flagged(chunk: Chunk, plan: Plan, tally: Tally) -> Ragged:
    advice = (
        f"is neither a number nor true or false. Give the column to {option('transaction')}, "
        f"{option('date')} or {option('attribute')}, or use {given(layout='table')}."
    )
    columns = plan.columns["item"]
    present = np.array([_positive(chunk[at], columns[at], advice, tally) for at in columns])
    codes = tally.codes([*columns.values()], tally.specification.item_prefix)
    return transposed(flagged(present), present.shape[1], codes)


def _positive(cells: Cells, name: str, advice: str, tally: Tally) -> Flags:
    """Return which cells hold a positive amount or a word for yes. Other words are refused."""
    values, (_, items), lines = cells.compacted() if len(cells.values) > 9 else cells
    signs = np.fromiter(map(_sign, values), np.int8).take(items)
    for at in np.flatnonzero(signs < 0):
        value, where = values[items[at]], tally.where(lines[at])
        raise InputError(f'{where}: "{value:.60}" in column "{name}" {advice}')
    return signs > 0


@lru_cache(1024)
def _sign(cell: str) -> int:
    """Return 1 for present, 0 for absent and -1 for neither."""
    word = unicodedata.normalize("NFKC", cell).lower()
    if word not in ABSENT and (amount := _AMOUNT.fullmatch(word)):
        return amount[1] in "+" and not amount[4] and bool(re.search("[1-9]", amount[2]))
    return 1 if word in PRESENT else 0 if word in ABSENT else -1


def _bought(chunk: Chunk, entries: Ragged, plan: Plan, tally: Tally) -> tuple[Chunk, Ragged]:
    """Return the rows with an item and a positive quantity, and their items."""

    def only(keep: Flags, reason: str) -> None:
        nonlocal chunk, entries
        if len(rows := np.flatnonzero(keep)) < len(keep):
            tally.skip(f"rows {reason}", len(keep) - len(rows))
            chunk, entries = {at: chunk[at].at(rows) for at in chunk}, take(entries, rows)

    if entries.items.min(initial=0) < 0 or (entries.offsets[1:] == entries.offsets[:-1]).any():
        only(keep_entries(entries, entries.items != EMPTY).sizes > 0, "with an empty item")
        only(keep_entries(entries, entries.items >= 0).sizes > 0, "with an ignored item")
    for at, name in plan.columns["quantity"].items():
        advice = f"is not a quantity. Correct it, or name another column with {option('quantity')}."
        only(_positive(chunk[at], name, advice, tally), "without a positive quantity")
    return chunk, entries
