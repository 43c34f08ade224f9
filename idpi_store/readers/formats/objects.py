"""Baskets from Python iterables, NumPy arrays and SciPy sparse matrices."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ragged, offsets_of
from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.cells import cells_of, is_list
from idpi_store.readers.specification import ROLES
from idpi_store.readers.tally import Tally, keep_entries


def id_levels(index: Any) -> list[Any]:
    """Return the levels of a pandas index that is named or holds text."""
    holds_ids = any(index.names) or index.inferred_type == "string"
    return [index.get_level_values(level) for level in range(index.nlevels * holds_ids)]


def read_iterable(source: Iterable[Any], tally: Tally) -> Baskets:
    """Read an iterable whose elements are baskets, each an iterable of items or of booleans."""
    entries: list[object] = []
    offsets = [0]
    for basket in source:
        if type(basket) is not list and not is_list(basket):
            raise InputError(
                f"Basket {len(offsets)} is {reprlib.repr(basket)}, not a list of items. Write "
                'baskets as [["milk", "tea"], ["jam"]]; split a line with line.split(",").'
            )
        entries.extend(basket)
        offsets.append(len(entries))
        if len(offsets) % 2**16 == 0:
            tally.progress.tick("Reading baskets", len(offsets), None)
    values, lists, _ = cells_of(entries, tally.source, np.diff(offsets).tolist())
    flags = set(values) <= {"True", "False", ""} and {bool, np.bool_} & set(map(type, entries))
    if not flags or tally.options.layout == "baskets":
        return _read_lists(values, lists, "baskets", tally)
    if len(set(lists.sizes)) > 1:
        raise InputError(
            "The rows hold booleans but differ in length. Give each row a value for every "
            f"item, or add {given(layout='baskets')} if True and False are the items."
        )
    return read_array((np.array(values) == "True")[lists.items].reshape(lists.n_lists, -1), tally)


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
    lists = Ragged(offsets_of(present.sum(axis=1)), np.nonzero(present)[1])
    return _read_lists(_names(array.shape[1], tally.options.item_names), lists, "onehot", tally)


def read_sparse(matrix: Any, names: Sequence[str], tally: Tally) -> Baskets:
    """Read a sparse matrix with a row per transaction, where positive means present."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix needs a row per transaction and a column per item.")
    matrix = matrix.tocsr()
    lists = keep_entries(Ragged(matrix.indptr.astype(np.int64), matrix.indices), matrix.data > 0)
    return _read_lists(_names(matrix.shape[1], names), lists, "onehot", tally)


def _names(width: int, names: Sequence[str]) -> Sequence[str]:
    if names and (len(names) != width or not all(map(str.strip, names))):
        raise UsageError(f"item_names needs {width:,} names that are not empty, one for a column.")
    return names or list(map(str, range(width)))


def _read_lists(names: Sequence[str], lists: Ragged, layout: str, tally: Tally) -> Baskets:
    options = tally.options
    named = any(map(options.columns, ROLES)) or options.item_separator
    if lists.n_lists and (named or options.layout not in (None, layout)):
        raise UsageError(
            f"There are no columns to name in {tally.source}, which can only be read with "
            f"{given(layout=layout)}. To choose columns, pass a table or records."
        )
    tally.understood["layout"] = layout
    codes = tally.codes(names, options.item_prefix)[lists.items]
    return tally.baskets(tally.items_only(Ragged(lists.offsets, codes)))
