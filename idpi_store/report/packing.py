"""Results as the tables that assets/data.js reads: columns of values, and sentences."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from idpi_store.datasets.snapshot import Snapshot
from idpi_store.results.columns import Column, ItemLists, values_of
from idpi_store.results.display import printable, shown_names
from idpi_store.results.spreadsheets import harmless

Table: TypeAlias = dict[str, Any]

MOST_ITEMS = 200_000
"""The commonest, which search knows even if they are in no finding."""

ITEM_MARK = "\ue000"
"""In a sentence, it stands before the number of an item."""
_FIGURE = re.compile(rf"(\{{{ITEM_MARK}\d+}}|{ITEM_MARK}\d+|\d+(?:[,.]\d+)*(?:e[-+]\d+)?)")


class Items:
    """Numbers the items that the page can show, the commonest first."""

    def __init__(self, snapshot: Snapshot) -> None:
        catalog, self._labels = snapshot.catalog, snapshot.labels
        supports = snapshot.supports[catalog.ids]
        self._supports = dict(zip(catalog.names.tolist(), supports.tolist(), strict=True))
        self.number: dict[str, int] = defaultdict(count().__next__)
        self.numbers(catalog.names[np.argsort(-supports, kind="stable")[:MOST_ITEMS]])

    def numbers(self, names: Iterable[str]) -> list[int]:
        return list(map(self.number.__getitem__, names))

    def marks(self, names: Iterable[str]) -> list[str]:
        return [f"{ITEM_MARK}{number}" for number in self.numbers(names)]

    def columns(self) -> dict[str, Any]:
        """Return the items. A label, or a text for spreadsheets, is given only where it differs."""
        names = list(self.number)
        record = {"items": names, "labels": [self._labels.get(name, name) for name in names]}
        labels = list(map(printable, shown_names(record, "items")))
        texts = {*names, *labels}
        return {
            "name": names,
            "label": {at: label for at, label in enumerate(labels) if label != names[at]},
            "support": [self._supports.get(name, 0) for name in names],
            "harmless": [
                [text, safe] for text in sorted(texts) if (safe := harmless(text)) != text
            ],
        }


def marked(items: Items, names: Column) -> ItemLists:
    """Return lists whose names are marks, so that a sentence holds those in place of labels."""
    assert isinstance(names, ItemLists)
    return ItemLists.from_lists(list(map(items.marks, names.tolist())))


def table(
    items: Items,
    columns: Mapping[str, Column],
    texts: Mapping[str, Iterable[str]],
    notes: Sequence[str],
    cuts: Sequence[str],
) -> Table:
    """Return `columns`, which download as CSV, and each row's `texts`, which the page shows.

    `cuts` say what had no room in the page.
    """
    values = {
        field: list(map(items.numbers, column.tolist()))
        if isinstance(column, ItemLists)
        else list(map(_finite, values_of(column)))
        for field, column in columns.items()
    }
    packed = {name: _packed(each) for name, each in texts.items()}
    return {"columns": values, "texts": packed, "notes": notes, "cuts": cuts}


def _finite(value: object) -> object:
    """Shorten a number. JSON has no infinity, so that is spelled as in CSV."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if np.isfinite(value) else str(value)
    return value


def _packed(sentences: Iterable[str]) -> dict[str, Any]:
    """Hold each wording once. A row is then the number of its wording, and its figures."""
    wordings: dict[tuple[str, ...], int] = defaultdict(count().__next__)
    pieces = map(_FIGURE.split, sentences)
    rows = [" ".join([str(wordings[tuple(each[::2])]), *each[1::2]]) for each in pieces]
    return {"wordings": list(wordings), "rows": rows}
