"""Reads what refers to a store's items: labels, categories, queries and a cut-off date."""

import csv
import datetime as dt
import gc
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from statistics import median_low
from typing import Any

from idpi_store.base.forks import require_polars
from idpi_store.base.names import refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import grids, size_limits, words
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.formats.objects import value_text
from idpi_store.readers.formats.streams import open_file
from idpi_store.readers.formats.text import Block, blocks, utf8
from idpi_store.readers.inference import evidence
from idpi_store.readers.specification import ReadOptions, Specification, column_key
from idpi_store.readers.tally import Tally


def read_labels(source: Any, options: ReadOptions) -> dict[str, str]:
    """Return a label for each item name, from a mapping or a table's first two columns.

    Of several labels for one item the commonest wins, and of those the first.
    """
    tally = _tally(options)
    if isinstance(source, Mapping) or (
        hasattr(source, "to_dict") and getattr(source, "ndim", 2) == 1
    ):
        rows = list(source.items())
    else:
        rows = _table(source, "labels", tally)[1]
    keys = tally.spellings(value_text(row[0]) for row in rows)
    counts = Counter(zip(keys, (value_text(row[1]) for row in rows), strict=True))
    labels: dict[str, str] = {}
    for (key, label), _ in counts.most_common():
        if key and label:
            labels.setdefault(key, label)
    refuse_unstorable([*labels, *labels.values()], "the labels")
    return labels


def read_categories(source: Any, options: ReadOptions) -> dict[str, dict[str, str]]:
    """Return each level's category for each item name that has one.

    `source` is a table with the item first and a level in each other column, or such a mapping.
    """
    tally = _tally(options)
    if isinstance(source, Mapping) and all(isinstance(each, Mapping) for each in source.values()):
        cells = [(level, *pair) for level, pairs in source.items() for pair in pairs.items()]
    else:
        names, rows = _table(source, "categories", tally)
        if len(set(map(column_key, names[1:])) - {""}) < len(names) - 1 or not names:
            raise InputError(f"{tally.source} needs a header with a different name for each level.")
        cells = [(names[at], row[0], row[at]) for at in range(1, len(names)) for row in rows]
    levels: dict[str, dict[str, str]] = {}
    for level, value, category in (map(value_text, cell) for cell in cells):
        refuse_unstorable([level, value, category], "the categories")
        known, (item,) = levels.setdefault(level, {}), tally.spellings([value])
        if item and category and known.setdefault(item, category) != category:
            raise InputError(
                f'{tally.source} gives "{item}" the {level} "{known[item]}" and also "{category}". '
                "An item has one category at each level."
            )
    return levels


def _tally(options: ReadOptions) -> Tally:
    """The other options describe the transactions, not a file beside them."""
    own = ReadOptions(ignore_case=options.ignore_case, quotes=options.quotes)
    return Tally(own, Specification(), Progress())


def _table(source: Any, keyword: str, tally: Tally) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Return the header, if there is one, and the rows of a file or a data frame."""
    if not isinstance(source, str | PathLike):
        if grid := grids.table_grid(source, tally):
            return _rows(grid, keyword)
        raise UsageError(f"{option(keyword)} must be a path, a data frame or a mapping.")
    with open_file(source, tally.progress) as file:
        tally.source, file.suffix = file.name, file.suffix.replace(".dat", "")
        text = blocks(file, tally, size_limits.LINE_BYTES)
        grid = grids.binary_grid(file, tally)
        return _rows(
            grid or grids.text_grid(file, next(text, Block(b"", 1, 0)), text, tally), keyword
        )


def _rows(grid: Grid, keyword: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    require_polars()
    if max(map(len, grid.head), default=0) < 2:
        raise InputError(f"{grid.name} needs the item in its first column, and then the {keyword}.")
    labels = keyword == "labels"
    head = [row[:2] for row in grid.head] if labels else grid.head
    top = 0 if grid.headed else evidence.table_start(head)
    names = grid.head[top]
    header = grid.headed or bool(evidence.named(names[:1], words.ITEM))
    if labels:
        header |= bool(evidence.named(names[1:2], words.LABEL)) or evidence.is_header(
            head, top, False
        )
    else:
        header |= not evidence.recurs(names, evidence.body(head, top))
    widths = [len(row) for row in grid.head[top:] if len(row) > 1] or [2]
    width = max(len(names) if header else max(widths) if grid.padded else median_low(widths), 2)
    columns = range(2 if labels else width)
    chunks = grid.chunks(top + header, width, columns)
    rows = (row for chunk in chunks for row in zip(*map(chunk.column, columns), strict=True))
    return names * header, [row for row in rows if not header or list(row) != names]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Spare the garbage collector from walking a million new lists again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read_queries(path: str | PathLike[str], names_have_spaces: bool) -> list[tuple[int, list[str]]]:
    """Return the line number and the item names of each line that is not blank.

    Items are separated as in CSV. A line without the separator is split at spaces, unless
    `names_have_spaces`.
    """
    with open_file(path, Progress()) as file:
        text = b"".join(utf8(file, Tally(ReadOptions(), Specification(), Progress()))).decode()
    lines = io.StringIO(unicodedata.normalize("NFC", text), newline=None).read().split("\n")
    top = [line for line in lines[:100] if line.strip()]
    # A query has two items or more, so its separator is on nearly every line.
    marks = (mark for mark in ",\t;|" if sum(mark in line for line in top) * 2 > len(top))
    separator = next(marks, ",")
    tidy = not any(space in text for space in " \t\xa0".replace(separator, ""))
    queries = []
    for number, line in enumerate(lines, 1):
        mark = separator if names_have_spaces or separator in line else None
        if '"' in line:
            try:
                items = next(
                    csv.reader(
                        [line.strip()], delimiter=mark or " ", skipinitialspace=True, strict=True
                    )
                )
            except csv.Error:
                raise InputError(
                    f"{file.name}, line {number}: a quote is not closed where its item ends."
                ) from None
        else:
            items = line.split(mark)
        if mark and (not tidy or "" in items):
            items = list(filter(None, map(str.strip, items)))
        if items:
            queries.append((number, items))
    return queries


def parse_date(value: str | dt.date, date_format: str | None, remembered: dict[str, Any]) -> int:
    """Return the seconds since 1970 of a date, read as the store reads those in files.

    A time without a zone counts as UTC. Raise UsageError if `value` is no date or ambiguous.
    """
    from idpi_store.readers.dates import one_date

    require_polars()
    return one_date(str(value).strip(), date_format, Specification.from_json(remembered))
