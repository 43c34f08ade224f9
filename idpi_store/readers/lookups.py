"""Reads what refers to a store's items: labels, categories, queries and a cut-off date."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import chain, compress
from os import PathLike
from statistics import median_low
from typing import Any

import numpy as np

from idpi_store.base.arrays import NO_DATE, Ints, Ragged, join_lists, offsets_of
from idpi_store.base.forks import require_polars
from idpi_store.base.names import column_key, item_name, refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import size_limits, sources, words
from idpi_store.readers.cells import value_text
from idpi_store.readers.formats.delimited import text_rows
from idpi_store.readers.formats.streams import open_file
from idpi_store.readers.formats.tabular import Table
from idpi_store.readers.formats.text import Block, blocks
from idpi_store.readers.inference import evidence
from idpi_store.readers.inference.separators import query_separator
from idpi_store.readers.specification import SPACE, Plan, ReadOptions, Specification
from idpi_store.readers.tally import Tally


def read_labels(source: Any, options: ReadOptions) -> dict[str, str]:
    """Return a label for each item name, from a mapping or a table's first two columns.

    Of several labels for one item the commonest wins, and of those the first.
    """
    tally = Tally(options, Specification(), Progress())
    if hasattr(source, "items") and not hasattr(source, "columns"):
        rows = list(source.items())
    else:
        rows = _table(source, "labels", tally)[1]
    keys = tally.spellings(value_text(row[0]) for row in rows)
    counts = Counter(zip(keys, (item_name(value_text(row[1])) for row in rows), strict=True))
    labels = {key: label for (key, label), _ in reversed(counts.most_common()) if key and label}
    refuse_unstorable([*labels, *labels.values()], "the labels")
    return labels


def read_categories(source: Any, options: ReadOptions) -> tuple[dict[str, dict[str, str]], str]:
    """Return each level's category for each item name that has one, and a name in doubt.

    `source` is a table with the item first and a level in each other column, or such a mapping.
    The name heads the items' column, unless it plainly is no item. Then it is empty.
    """
    tally, names = Tally(options, Specification(), Progress()), [""]
    if isinstance(source, Mapping) and all(isinstance(each, Mapping) for each in source.values()):
        cells = [(level, *pair) for level, pairs in source.items() for pair in pairs.items()]
    else:
        names, rows = _table(source, "categories", tally)
        if len(set(map(column_key, names[1:])) - {""}) < len(names) - 1 or not names:
            raise InputError(f"{tally.source} needs a header with a different name for each level.")
        cells = [(names[at], row[0], row[at]) for at in range(1, len(names)) for row in rows]
    levels: dict[str, dict[str, str]] = {}
    for level, value, category in ([item_name(value_text(x)) for x in cell] for cell in cells):
        refuse_unstorable([level, value, category], "the categories")
        known, (item,) = levels.setdefault(level, {}), tally.spellings([value])
        if item and category and known.setdefault(item, category) != category:
            raise InputError(
                f'{tally.source} gives "{item}" the {level} "{known[item]}" and also "{category}". '
                "An item has one category at each level."
            )
    return levels, "".join(tally.spellings([tally.doubt or ""]))


def _table(source: Any, keyword: str, tally: Tally) -> tuple[list[str], list[Any]]:
    """Return the header, if there is one, and the rows of a file or a data frame."""
    with ExitStack() as stack:
        if isinstance(source, str | PathLike):
            file = stack.enter_context(open_file(source, tally.progress))
            file.suffix = file.suffix.replace(".dat", "")
            table = sources.open_content(file, tally)
        else:
            table = sources.open_object(source, tally)
        if not isinstance(table, Table):
            raise UsageError(f"{option(keyword)} must be a table: a path, a frame or a mapping.")
        if max(map(len, table.head), default=0) < 2:
            raise InputError(f"{tally.source} needs items in its first column, then the {keyword}.")
        labels = keyword == "labels"
        head = [row[:2] for row in table.head] if labels else table.head
        names = table.head[top := 0 if table.headed else evidence.table_start(head)]
        header = table.headed or bool(evidence.named(names[:1], words.ITEM))
        if labels:
            header |= bool(evidence.named(names[1:2], words.LABEL)) or evidence.is_header(head, top)
        elif not (header or evidence.recurs(names, evidence.body(head, top))):
            header, tally.doubt = True, None if evidence.named(names, words.LEVEL) else names[0]
        widths = [len(row) for row in table.head[top:] if len(row) > 1] or [2]
        width = len(names) if header else max(widths) if table.padded else median_low(widths)
        plan = Plan("baskets", top + header, [*names, *[""] * width][: max(width, 2)], header)
        plan.columns["item"] = dict.fromkeys(range(2 if labels else len(plan.names)), "")
        parts = ([chunk[at].rows() for at in sorted(chunk)] for chunk in table.read(plan))
        rows = [list(chain(*row)) for part in parts for row in zip(*part, strict=True)]
        return names * header, rows


def read_queries(path: str | PathLike[str], known: str) -> tuple[list[str], Ragged, Ints]:
    """Return names, each line that is not blank as positions among them, and the lines' numbers.

    Items are separated as in CSV. A line without the separator is split at spaces, unless the text
    of the `known` names has one.
    """
    tally = Tally(ReadOptions(), Specification(), Progress())
    values, parts, lines = list[str](), [], [np.zeros(0, int)]
    with open_file(path, tally.progress) as file:
        tally.source, rest = file.name, blocks(file, tally, size_limits.LINE_BYTES)
        separator = query_separator(first := next(rest, Block(b"", 1)), known)
        for cells in text_rows(chain([first], rest), separator, None, tally):
            parts.append(Ragged(cells.lists.offsets, cells.lists.items + len(values)))
            values += map(item_name, cells.values)
            lines.append(cells.lines)
    return _tidied(values, join_lists(parts), np.concatenate(lines), SPACE in known)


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
        readings = reader.seconds([pl.Series([str(value).strip()])], np.zeros(1, int), str)
        if (seconds := int(readings[reader.settle()][0])) != NO_DATE:
            return seconds
    except InputError as error:
        problem = str(error).removeprefix("0: ").split(". ")[0]
    raise UsageError(f"{problem}. Write the date as in 2024-12-31.")


def names_zone(value: str | dt.date, date_format: str | None, remembered: dict[str, Any]) -> bool:
    """Tell whether a date that `parse_date` has read is a moment, and not a local time."""
    from idpi_store.readers.dates import DateReader

    reader = DateReader(date_format, Specification.from_json(remembered))
    return reader.names_zone(str(value).strip())
