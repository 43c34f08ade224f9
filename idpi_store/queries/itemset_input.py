"""Itemsets as users give them, looked up in the catalog."""

from collections.abc import Callable, Iterable
from itertools import chain, compress, repeat
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from idpi_store.arguments import Selection
from idpi_store.base.arrays import Ragged, offsets_of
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


class Queries(NamedTuple):
    """Itemsets as sorted codes of a catalog, which may have been extended by unknown items."""

    catalog: Catalog
    codes: Ragged

    def ids(self) -> Ragged:
        return Ragged(self.codes.offsets, self.catalog.ids[self.codes.items])


class Typed(NamedTuple):
    """Itemsets as they were given, and the words that lead a message about one of them."""

    itemsets: list[Any]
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
        spaces = " " in "".join([*catalog.names.tolist(), *catalog.labels.values()])
        numbered = readers.read_queries(source, spaces)
        lists = [items for _, items in numbered]
        return Typed(lists, lambda at: f"{source}, line {numbered[at][0]}: ")
    try:
        itemsets = list(source)
        if not set(map(type, itemsets)) <= {list, tuple, set, frozenset}:
            if any(isinstance(items, str | bytes) for items in itemsets):
                raise TypeError
            itemsets = [list(each.items if isinstance(each, Row) else each) for each in itemsets]
    except TypeError:
        raise UsageError(f'Give each {noun} as a list of items, such as ["tea", "milk"].') from None
    return Typed(itemsets, lambda at: f"{noun.title()} {at + 1}: " * (len(itemsets) > 1))


def _coded(catalog: Catalog, typed: Typed, allow_unknown: bool) -> tuple[Ragged, list[str]]:
    """Return the items' codes as they were given, and the text of each -1 among them."""
    offsets = offsets_of(np.fromiter(map(len, typed.itemsets), np.int64, len(typed.itemsets)))
    try:
        exact = map(catalog.code_of.get, chain.from_iterable(typed.itemsets), repeat(-1))
        codes = np.fromiter(exact, np.int32, offsets[-1])
    except TypeError:
        codes = np.full(offsets[-1], -1, np.int32)
    if len(missed := np.flatnonzero(codes < 0)) == 0:
        return Ragged(offsets, codes), []
    # Only the lists with a miss are read again.
    missing = np.zeros(len(typed.itemsets), bool)
    missing[owners := np.searchsorted(offsets, missed, "right") - 1] = True
    values = chain.from_iterable(typed.itemsets[at] for at in np.flatnonzero(missing).tolist())
    others = compress(values, (codes[np.repeat(missing, np.diff(offsets))] < 0).tolist())
    texts = [value if isinstance(value, str) else item_name(value) for value in others]
    meant = {
        text: catalog.code_of.get(catalog.find(text) or "", -1) for text in dict.fromkeys(texts)
    }
    codes[missed] = np.fromiter(map(meant.__getitem__, texts), np.int32, len(texts))
    unknown = np.flatnonzero(codes[missed] < 0).tolist()
    if unknown and not allow_unknown:
        catalog.resolve(texts[unknown[0]], typed.where(int(owners[unknown[0]])))
    return Ragged(offsets, codes), [texts[at] for at in unknown]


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
