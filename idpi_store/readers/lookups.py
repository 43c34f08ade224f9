"""Reads what refers to a store's items: labels, queries and a cut-off date."""

import csv
import datetime as dt
import gc
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from statistics import median_low
from typing import Any

from idpi_store.base.forks import require_polars
from idpi_store.base.names import refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import shapes
from idpi_store.readers.baskets import ReadOptions
from idpi_store.readers.objects import value_text
from idpi_store.readers.separators import Hints
from idpi_store.readers.tally import Tally
from idpi_store.readers.text import blocks, open_file

_LABEL_WORDS = {"label", "name", "title", "description"}


def read_labels(source: Any, options: ReadOptions) -> dict[str, str]:
    """Return a label for each item name, from a mapping or a file's first two columns.

    Of several labels for one item the commonest wins, and of those the first.
    """
    tally = Tally("the labels", options, {})
    if isinstance(source, str | PathLike):
        pairs = list(_label_rows(source, options, tally))
    elif isinstance(source, Mapping) or (hasattr(source, "to_dict") and source.ndim == 1):
        pairs = list(source.items())
    else:
        raise UsageError("labels must be the path of a file, or a mapping from item to label.")
    keys = tally.spellings(value_text(key) for key, _ in pairs)
    counts = Counter(zip(keys, (value_text(label) for _, label in pairs), strict=True))
    labels: dict[str, str] = {}
    for (key, label), _ in counts.most_common():
        if key and label:
            labels.setdefault(key, label)
    refuse_unstorable([*labels, *labels.values()], "the labels")
    return labels


def _label_rows(
    path: str | PathLike[str], options: ReadOptions, tally: Tally
) -> Iterator[tuple[Any, Any]]:
    from idpi_store.readers.files import open_grid

    with open_file(path, Progress()) as file:
        # The separator and sheet among the options describe the transactions, not this file.
        grid = open_grid(file, replace(options, sheet=None), Hints(), tally)
        if max(map(len, grid.head), default=0) < 2:
            raise InputError(f"{file.name} needs two columns: the item, then its label.")
        pairs = [row[:2] for row in grid.head]
        top = 0 if grid.headed else shapes.first_table_row(pairs)
        names = grid.head[top]
        header = (
            grid.headed
            or shapes.is_item_name(names[0])
            or not _LABEL_WORDS.isdisjoint(name.lower() for name in names[1:2])
            or shapes.names_above_figures(pairs, top)
        )
        widths = [len(row) for row in grid.head[top:] if len(row) > 1] or [2]
        padded = getattr(grid, "padded", False)
        width = len(names) if header else max(widths) if padded else median_low(widths)
        require_polars()
        for chunk in grid.chunks(top + header, max(width, 2), [0, 1]):
            yield from zip(chunk.column(0).to_list(), chunk.column(1).to_list(), strict=True)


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
        text = b"".join(block.data for block in blocks(file, None)).decode()
    lines = unicodedata.normalize("NFC", text).split("\n")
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
    return one_date(str(value).strip(), date_format, remembered)
