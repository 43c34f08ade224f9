"""Itemsets as users give them, looked up in the catalog."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from itertools import repeat
from operator import iadd
from os import PathLike
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from idpi_store.arguments import Selection
from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.name_table import NameTable
from idpi_store.base.names import item_name
from idpi_store.base.ragged import recode
from idpi_store.base.spelling import command, option
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import set_text
from idpi_store.results.table import Row
from idpi_store.session import Session, within
from idpi_store.statistics.verdicts import LONGEST_QUERY, LONGEST_WITH_SUBSETS

_MANY_NAMES = 1000
"""Fewer are found in a dict before a kernel is loaded."""

_tables: WeakKeyDictionary[Catalog, NameTable] = WeakKeyDictionary()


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


def read_itemsets(
    session: Session,
    selection: Selection,
    source: Iterable[Any] | str | PathLike[str],
    noun: str = "query",
) -> Typed:
    """Read the itemsets of a file or of an iterable. Messages call each a `noun`."""
    if isinstance(source, str | PathLike):
        from idpi_store import readers

        catalog = session.read(within(selection, lambda snapshot: snapshot.known))
        known = "".join([*catalog.names.tolist(), *catalog.labels.values()])
        names, lists, lines = readers.read_queries(source, known)
        return Typed(names, *lists, lambda at: f"{source}, line {lines[at]}: ")
    return listed_itemsets(source, noun)


def listed_itemsets(source: Iterable[Any], noun: str = "query") -> Typed:
    try:
        itemsets = list(source)
        if not set(map(type, itemsets)) <= {list, tuple, set, frozenset}:
            if any(isinstance(items, str | bytes) for items in itemsets):
                raise TypeError
            itemsets = [list(each.items if isinstance(each, Row) else each) for each in itemsets]
    except TypeError:
        raise UsageError(f'Give each {noun} as a list of items, such as ["tea", "milk"].') from None
    values: list[Any] = reduce(iadd, itemsets, [])
    offsets = offsets_of(np.fromiter(map(len, itemsets), np.int64, len(itemsets)))
    lead = f"{noun.title()} {{}}: " * (len(itemsets) > 1)
    return Typed(values, offsets, slice(None), lambda at: lead.format(at + 1))


def _coded(catalog: Catalog, typed: Typed, allow_unknown: bool) -> tuple[Ragged, list[str]]:
    """Return the items' codes as they were given, and the text of each -1 among them."""
    values, offsets, places, where = typed
    codes = _exact_codes(values, catalog)
    if len(missed := (codes < 0).nonzero()[0]) == 0:
        return Ragged(offsets, codes[places]), []
    others = map(values.__getitem__, missed.tolist())
    texts = [value if isinstance(value, str) else item_name(value) for value in others]
    meant = {
        text: catalog.code_of.get(catalog.find(text) or "", -1) for text in dict.fromkeys(texts)
    }
    codes[missed] = np.fromiter(map(meant.__getitem__, texts), np.int32, len(texts))
    entries = np.flatnonzero(codes[places] < 0)
    unknown = [texts[at] for at in missed.searchsorted(np.arange(len(values))[places][entries])]
    if unknown and not allow_unknown:
        catalog.resolve(unknown[0], where(int(offsets.searchsorted(entries[0], "right")) - 1))
    return Ragged(offsets, codes[places]), unknown


def _exact_codes(values: list[Any], catalog: Catalog) -> Ints:
    """Return the codes of values that are names as they stand. -1 asks for a closer look."""
    with suppress(TypeError, ValueError):
        if len(values) < _MANY_NAMES:
            return np.fromiter(map(catalog.code_of.get, values, repeat(-1)), np.int32, len(values))
        if catalog not in _tables:
            _tables[catalog] = NameTable(catalog.names.tolist())
        return _tables[catalog].find(values)
    return np.full(len(values), -1, np.int32)


def known_items(catalog: Catalog, typed: Typed, *, allow_unknown: bool) -> tuple[Ragged, list[str]]:
    """Return the codes of the known items, as they were given, and the distinct unknown ones."""
    lists, unknown = _coded(catalog, typed, allow_unknown)
    if unknown:
        dropped = np.flatnonzero(lists.items < 0)
        offsets = lists.offsets - np.searchsorted(dropped, lists.offsets)
        lists = Ragged(offsets, np.delete(lists.items, dropped))
    return lists, list(dict.fromkeys(unknown))


def look_up(snapshot: Snapshot, typed: Typed, *, allow_unknown: bool, subsets: bool) -> Queries:
    """Return the itemsets as codes. Each must have two or more different items."""
    longest, catalog = LONGEST_WITH_SUBSETS if subsets else LONGEST_QUERY, snapshot.catalog
    lists, unknown = _coded(catalog, typed, allow_unknown)
    if unknown:
        spelled = {text: snapshot.spelled(text) for text in dict.fromkeys(unknown)}
        catalog = catalog.extended(sorted(set(spelled.values())), len(snapshot.supports))
        known = lists.items >= 0
        lists.items[known] = catalog.codes[snapshot.catalog.ids[lists.items[known]]]
        lists.items[~known] = [catalog.code_of[spelled[text]] for text in unknown]
    itemsets = recode(lists, catalog.same_codes)
    sizes = itemsets.sizes
    if len(sizes) and not 2 <= sizes.min() <= sizes.max() <= longest:
        position = int(np.flatnonzero((sizes < 2) | (sizes > longest))[0])
        names = catalog.names[itemsets.at(position)].tolist()
        raise UsageError(typed.where(position) + _size_fault(names, longest))
    return Queries(catalog, itemsets)


def _size_fault(names: list[str], longest: int) -> str:
    if len(names) < 2:
        return (
            f"A check needs at least two different items, and {set_text(names)} has {len(names)}. "
            f"{command('items')} shows the support of one."
        )
    subsets = f" with {option('subsets')}" if longest < LONGEST_QUERY else ""
    return f"A check{subsets} takes at most {longest} items, and this one has {len(names):,}."
