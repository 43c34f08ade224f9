"""Reads what refers to a store's items: labels, categories, queries and a cut-off date."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from itertools import chain, compress
from os import PathLike
from statistics import median_low
from typing import Any

import numpy as np

from idpi_store.base.arrays import NO_DATE, Ints, Ragged, join_lists, offsets_of
from idpi_store.base.forks import require_polars
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import sources, words
from idpi_store.readers.formats.delimited import Delimited, sample_lines
from idpi_store.readers.formats.grid import Grid
from idpi_store.readers.formats.objects import value_text
from idpi_store.readers.formats.streams import open_file
from idpi_store.readers.formats.text import first_and_rest
from idpi_store.readers.formats.tokens import Tokens
from idpi_store.readers.inference import evidence
from idpi_store.readers.specification import SPACE, ReadOptions, Specification, column_key
from idpi_store.readers.tally import Tally


def read_labels(source: Any, options: ReadOptions) -> dict[str, str]:
    """Return a label for each item name, from a mapping or a table's first two columns.

    Of several labels for one item the commonest wins, and of those the first.
    """
    tally = _tally(options)
    if isinstance(source, Mapping) or (hasattr(source, "items") and not sources.is_frame(source)):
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
    if isinstance(source, str | PathLike):
        with open_file(source, tally.progress) as file:
            tally.source, file.suffix = file.name, file.suffix.replace(".dat", "")
            grid = sources.binary_grid(file, tally)
            grid = grid or sources.text_grid(file, *first_and_rest(file, tally), tally)
            return _rows(grid, keyword)
    opened = sources.grid_or_baskets(source, tally) if sources.is_frame(source) else None
    if isinstance(opened, Grid):
        return _rows(opened, keyword)
    raise UsageError(f"{option(keyword)} must be a path, a data frame or a mapping.")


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
        header |= bool(evidence.named(names[1:2], words.LABEL)) or evidence.is_header(head, top)
    else:
        header |= not evidence.recurs(names, evidence.body(head, top))
    widths = [len(row) for row in grid.head[top:] if len(row) > 1] or [2]
    width = max(len(names) if header else max(widths) if grid.padded else median_low(widths), 2)
    columns = range(2 if labels else width)
    chunks = grid.chunks(top + header, width, columns)
    rows = (row for chunk in chunks for row in zip(*map(chunk.column, columns), strict=True))
    return names * header, [row for row in rows if not header or list(row) != names]


def read_queries(
    path: str | PathLike[str], names_have_spaces: bool
) -> tuple[list[str], Ragged, Ints]:
    """Return names, each line that is not blank as positions among them, and the lines' numbers.

    Items are separated as in CSV. A line without the separator is split at spaces, unless
    `names_have_spaces`.
    """
    tokens, values, parts, lines = Tokens(), list[str](), [], [np.zeros(0, int)]
    with open_file(path, Progress()) as file:
        first, rest = first_and_rest(file, _tally(ReadOptions()))
        top = [line for line in sample_lines(first) if line.strip()]
        # A query has two items or more, so its separator is on nearly every line.
        marks = (mark for mark in ",\t;|" if sum(mark in line for line in top) * 2 > len(top))
        spaced = not names_have_spaces and b"," not in first.data
        separator = next(marks, SPACE if spaced else ",")
        for piece in Delimited(file.name, first, rest, separator, quotes=None).pieces(0):
            lists, new = tokens.split(piece.data, piece.mark, piece.end)
            values += map(item_name, new)
            parts.append(lists)
            lines.append(piece.lines)
    return _tidied(values, join_lists(parts), np.concatenate(lines), names_have_spaces)


def _tidied(
    values: list[str], rows: Ragged, lines: Ints, names_have_spaces: bool
) -> tuple[list[str], Ragged, Ints]:
    """Drop empty cells, rows and unused names, and split a row's only cell if names allow."""
    readings, cells = [[value] if value else [] for value in values], rows.items
    if not names_have_spaces:
        readings += map(str.split, values)
        cells = cells + len(values) * np.repeat(rows.sizes == 1, rows.sizes)
    used = np.zeros(len(readings), bool)
    used[cells] = True
    names = list(chain.from_iterable(compress(readings, used.tolist())))
    each = np.arange(len(names), dtype=np.int32)
    ends, items = take(
        Ragged(offsets_of(used * np.array(list(map(len, readings)), int)), each), cells
    )
    ends = ends[rows.offsets]
    filled = np.flatnonzero(np.diff(ends))
    return names, Ragged(np.append(ends[filled], ends[-1]), items), lines[filled]


def parse_date(value: str | dt.date, date_format: str | None, remembered: dict[str, Any]) -> int:
    """Return the seconds since 1970 of a date, read as the store reads those in files.

    A time without a zone counts as UTC. Raise UsageError if `value` is no date or ambiguous.
    """
    require_polars()
    import polars as pl

    from idpi_store.readers.dates import DateReader

    reader = DateReader(date_format, Specification.from_json(remembered))
    problem = f'"{value}" is not a date'
    try:
        readings = reader.seconds(pl.Series([str(value).strip()]), lambda row: "The date")
        if (seconds := int(readings[reader.settle()][0])) != NO_DATE:
            return seconds
    except InputError as error:
        problem = str(error).removeprefix("The date: ").split(". ")[0]
    raise UsageError(f"{problem}. Write the date as in 2024-12-31.")
