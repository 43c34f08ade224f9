"""Finds items by a part of their name or label, fast enough for a key press."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import TYPE_CHECKING

from idpi_store.base.names import folded
from idpi_store.results.display import counted

if TYPE_CHECKING:
    from idpi_store.results.table import Results, Row

_MOST_OFFERS = 50


class ItemFinder:
    """All spellings in one string, commonest item first, so that `str.find` does the search."""

    def __init__(self, items: "Results[Row]") -> None:
        self._names, self._supports = items["item"], items["support"]
        self._labels = items["label"] if "label" in items.fields else self._names
        entries = [
            folded(f"\n{name}" if label == name else f"\n{name}\n{label}")
            for name, label in zip(self._names, self._labels, strict=True)
        ]
        self._text = "".join(entries) + "\n"
        self._starts = [0, *accumulate(map(len, entries))]
        self._uses = Counter(chain(self._names, self._labels) if "label" in items.fields else ())

    def knows(self, text: str) -> bool:
        """Is `text` a whole name or label?"""
        return f"\n{folded(text)}\n" in self._text

    def find(self, typed: str, *, inside: bool = True) -> list[tuple[str, str]]:
        """Return the text to type for each of the best matches, and a remark on it.

        Whole spellings come first, then those that start with `typed`, then those with it `inside`.
        """
        wanted = folded(typed)
        patterns = [f"\n{wanted}\n", f"\n{wanted}", *[wanted] * inside]
        places = [place for each in patterns for place in islice(self._holding(each), _MOST_OFFERS)]
        return [self._offer(place, wanted) for place in dict.fromkeys(places)][:_MOST_OFFERS]

    def _holding(self, pattern: str) -> Iterator[int]:
        at = self._text.find(pattern)
        while 0 <= at < self._starts[-1]:
            after = bisect_right(self._starts, at)
            yield after - 1
            at = self._text.find(pattern, self._starts[after])

    def _offer(self, place: int, wanted: str) -> tuple[str, str]:
        name, label = self._names[place], self._labels[place]
        support = counted(self._supports[place], "transaction")
        if label == name:
            return name, support
        # A label that is shared, or is another item's name, would not lead back to this item.
        if self._uses[label] == 1 and wanted in folded(label):
            return label, f"{name}, {support}"
        return name, f"{label}, {support}"
