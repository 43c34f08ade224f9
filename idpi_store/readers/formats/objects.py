"""Baskets from Python iterables, NumPy arrays and SciPy sparse matrices."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, starmap
from typing import Any

import numpy as np

from idpi_store.base import spool
from idpi_store.base.arrays import Flags, Ragged
from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import Values, cells_of, is_list
from idpi_store.readers.specification import ROLES
from idpi_store.readers.tally import Tally, keep_entries

_FLAGS = {"True", "False", ""}


def id_levels(index: Any) -> list[Any]:
    """Return the levels of a pandas index that is named or holds text."""
    holds_ids = any(index.names) or index.inferred_type == "string"
    return [index.get_level_values(level) for level in range(index.nlevels * holds_ids)]


def read_iterable(source: Iterable[Any], tally: Tally) -> Baskets:
    """Read an iterable whose elements are baskets, each an iterable of items or of booleans."""
    first = next(rest := _pieces(source, tally))
    pieces, width = chain([first], rest), int(first[1].sizes.max(initial=0))
    if not first[2] or tally.options.layout == "baskets":
        return _read_lists((piece[:2] for piece in pieces), "baskets", tally)

    def present(values: Values, lists: Ragged, _: bool) -> tuple[Iterable[str], Ragged]:
        if (lists.sizes != width).any() or not set(values) <= _FLAGS:
            raise InputError(
                "The rows hold booleans but differ in length or hold names too. Give each row a "
                f"value for every item, or add {given(layout='baskets')} if True and False are "
                "the items."
            )
        flags = (np.array([*values]) == "True")[lists.items].reshape(-1, width)
        return _names(width, tally.options.item_names), flagged(flags)

    return _read_lists(starmap(present, pieces), "onehot", tally)


def _pieces(source: Iterable[Any], tally: Tally) -> Iterator[tuple[Values, Ragged, bool]]:
    """Yield some baskets at a time: their values, their lists, and whether all are booleans."""
    baskets = enumerate(source, 1)
    while True:
        entries, sizes = list[object](), list[int]()
        for number, basket in baskets:
            if type(basket) is not list and not is_list(basket):
                raise InputError(
                    f"Basket {number} is {reprlib.repr(basket)}, not a list of items. Write "
                    'baskets as [["milk", "tea"], ["jam"]]; split a line with line.split(",").'
                )
            before = len(entries)
            entries.extend(basket)
            sizes.append(len(entries) - before)
            if number % 2**16 == 0:
                tally.progress.tick("Reading baskets", number, None)
            if len(entries) >= spool.PIECE:
                break
        values, lists, _ = cells_of(entries, tally.source, sizes)
        yield (
            values,
            lists,
            bool(set(values) <= _FLAGS and {bool, np.bool_} & set(map(type, entries))),
        )
        if len(entries) < spool.PIECE:
            return


def flagged(flags: Flags) -> Ragged:
    """Return for each line of a matrix the columns that are set."""
    places, (n_lines, width) = np.flatnonzero(flags), flags.shape
    offsets = places.searchsorted(np.arange(n_lines + 1) * width)
    return Ragged(offsets, (places % max(width, 1)).astype(np.int32))


def read_array(array: Any, tally: Tally) -> Baskets:
    """Read a NumPy array: one-hot if it holds flags, baskets if it holds names."""
    if array.ndim != 2 or array.dtype.kind not in "biuf" or tally.options.layout == "baskets":
        return read_iterable(np.atleast_1d(array).tolist(), tally)
    present, stated = array > 0, tally.options.layout or tally.options.item_names
    if not stated and ((array < 0).any() or (array[present] != 1).any()):
        raise InputError(
            'The array holds numbers other than 0 and 1. Pass layout="onehot" if they are '
            'quantities, or layout="baskets" if they are items.'
        )
    names = _names(array.shape[1], tally.options.item_names)
    return _read_lists([(names, flagged(present))], "onehot", tally)


def read_sparse(matrix: Any, names: Sequence[str], tally: Tally) -> Baskets:
    """Read a sparse matrix with a row per transaction, where positive means present."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix needs a row per transaction and a column per item.")
    matrix = matrix.tocsr()
    lists = keep_entries(Ragged(matrix.indptr.astype(np.int64), matrix.indices), matrix.data > 0)
    return _read_lists([(_names(matrix.shape[1], names), lists)], "onehot", tally)


def _names(width: int, names: Sequence[str]) -> Sequence[str]:
    if names and (len(names) != width or not all(map(str.strip, names))):
        raise UsageError(f"item_names needs {width:,} names that are not empty, one for a column.")
    return names or list(map(str, range(width)))


def _read_lists(
    pieces: Iterable[tuple[Iterable[str], Ragged]], layout: str, tally: Tally
) -> Baskets:
    options = tally.options
    named = any(map(options.columns, ROLES)) or options.item_separator

    def coded(names: Iterable[str], lists: Ragged) -> Ragged:
        if lists.n_lists and (named or options.layout not in (None, layout)):
            raise UsageError(
                f"There are no columns to name in {tally.source}, which can only be read with "
                f"{given(layout=layout)}. To choose columns, pass a table or records."
            )
        codes = tally.codes(names, options.item_prefix)[lists.items]
        return tally.items_only(Ragged(lists.offsets, codes))

    tally.understood["layout"] = layout
    return tally.baskets(starmap(coded, pieces))
