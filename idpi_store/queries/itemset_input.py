"""Itemsets as users give them, looked up in the catalog."""

import struct
from collections.abc import Callable, Iterable
from functools import reduce
from operator import iadd, itemgetter
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.names import item_name
from idpi_store.base.ragged import recode
from idpi_store.base.spelling import command, option
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import set_text
from idpi_store.results.table import Row
from idpi_store.session import Session
from idpi_store.statistics.verdicts import LONGEST_QUERY, LONGEST_WITH_SUBSETS


class Queries(NamedTuple):
    """Itemsets as sorted codes of a catalog, which may have been extended by unknown items."""

    catalog: Catalog
    codes: Ragged

    def ids(self) -> Ragged:
        return Ragged(self.codes.offsets, self.catalog.ids[self.codes.items])


class Typed(NamedTuple):
    """Itemsets as they were given, and the words that lead a message about one of them."""

    values: list[Any]
    offsets: Ints
    places: Ints | slice
    """Each entry's position in `values`, so that a file's names are looked up only once."""
    where: Callable[[int], str]


def read_itemsets(session: Session, source: Iterable[Any] | str | PathLike[str]) -> Typed:
    """Read the itemsets of a file or of an iterable."""
    if isinstance(source, str | PathLike):
        from idpi_store import readers

        catalog = session.read(lambda snapshot: snapshot.catalog)
        spaces = " " in "".join([*catalog.names.tolist(), *catalog.labels.values()])
        names, lists, lines = readers.read_queries(source, spaces)
        return Typed(names, *lists, lambda at: f"{source}, line {lines[at]}: ")
    return listed_itemsets(source)


def listed_itemsets(source: Iterable[Any]) -> Typed:
    try:
        itemsets = list(source)
        if not set(map(type, itemsets)) <= {list, tuple, set, frozenset}:
            if any(isinstance(items, str | bytes) for items in itemsets):
                raise TypeError
            itemsets = [list(each.items if isinstance(each, Row) else each) for each in itemsets]
    except TypeError:
        raise UsageError('Give each query as a list of items, such as ["tea", "milk"].') from None
    values: list[Any] = reduce(iadd, itemsets, [])
    offsets = offsets_of(np.fromiter(map(len, itemsets), np.int64, len(itemsets)))
    return Typed(values, offsets, slice(None), lambda at: f"Query {at + 1}: " * (len(offsets) > 2))


def look_up(snapshot: Snapshot, typed: Typed, *, allow_unknown: bool, subsets: bool) -> Queries:
    """Return the itemsets as codes. Each must have two or more different items."""
    longest = LONGEST_WITH_SUBSETS if subsets else LONGEST_QUERY
    catalog, (values, offsets, places, _) = snapshot.catalog, typed
    try:
        codes = _looked_up(values, catalog.code_of)
    except (KeyError, TypeError):
        texts = [value if isinstance(value, str) else item_name(value) for value in values]
        meant = {text: catalog.find(text) for text in dict.fromkeys(texts)}
        unknown = {text: snapshot.spelled(text) for text, name in meant.items() if name is None}
        if unknown and not allow_unknown:
            entries = np.arange(len(texts))[places]
            first = np.array([text in unknown for text in texts])[entries].argmax()
            position = int(np.searchsorted(offsets, first, "right")) - 1
            catalog.resolve(texts[entries[first]], typed.where(position))
        if unknown:
            catalog = catalog.extended(sorted(set(unknown.values())), len(snapshot.supports))
        code_of = {text: catalog.code_of[name or unknown[text]] for text, name in meant.items()}
        codes = _looked_up(texts, code_of)
    itemsets = recode(Ragged(offsets, codes[places]), catalog.same_codes)
    sizes = itemsets.sizes
    if len(sizes) and not 2 <= sizes.min() <= sizes.max() <= longest:
        position = int(np.flatnonzero((sizes < 2) | (sizes > longest))[0])
        names = catalog.names[itemsets.at(position)].tolist()
        raise UsageError(typed.where(position) + _size_fault(names, longest))
    return Queries(catalog, itemsets)


def _looked_up(names: list[Any], code_of: dict[str, int]) -> Ints:
    """This takes two thirds of the time of `np.fromiter` over a `map`."""
    codes = np.empty(len(names), np.int32)
    found = itemgetter(*names)(code_of) if len(names) > 1 else [code_of[name] for name in names]
    struct.pack_into(f"{len(names)}i", codes.data, 0, *found)
    return codes


def _size_fault(names: list[str], longest: int) -> str:
    if len(names) < 2:
        return (
            f"A check needs at least two different items, and {set_text(names)} has {len(names)}. "
            f"{command('items')} shows the support of one."
        )
    subsets = f" with {option('subsets')}" if longest < LONGEST_QUERY else ""
    return f"A check{subsets} takes at most {longest} items, and this one has {len(names):,}."
