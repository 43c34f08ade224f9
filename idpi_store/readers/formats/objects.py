"""Reads baskets from Python iterables, NumPy arrays and SciPy sparse matrices."""

import reprlib
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ragged, offsets_of
from idpi_store.base.names import item_name
from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.specification import ROLES
from idpi_store.readers.tally import EMPTY, Tally, keep_entries

_TICK_EVERY = 2**16


def value_text(value: object) -> str:
    """Return the item name for a Python value, which is empty for None, NaN, NaT and NA."""
    if isinstance(value, bytes | memoryview):
        value = bytes(value).decode(errors="backslashreplace")
    if not isinstance(value, str):
        if isinstance(value, Iterable):
            raise InputError(
                f"{reprlib.repr(value)} is not an item. An item is a string or a number, and a "
                "basket is a flat list of them."
            )
        if value is None or type(value).__name__ == "NAType" or value != value:
            return ""
    return item_name(value)


def id_levels(index: Any) -> list[Any]:
    """Return the levels of a pandas index that is named or holds text."""
    holds_ids = any(index.names) or index.inferred_type == "string"
    return [index.get_level_values(level) for level in range(index.nlevels * holds_ids)]


class _Numbering(dict[object, int]):
    def __missing__(self, value: object) -> int:
        self[value] = number = len(self)
        return number


def read_iterable(source: Iterable[Any], tally: Tally) -> Baskets:
    """Read an iterable whose elements are baskets, each an iterable of items or of booleans."""
    entries: list[object] = []
    offsets = [0]
    for basket in source:
        if type(basket) is not list and (
            isinstance(basket, str | bytes | PathLike | Mapping) or not isinstance(basket, Iterable)
        ):
            raise InputError(
                f"Basket {len(offsets)} is {reprlib.repr(basket)}, not a list of items. Write "
                'baskets as [["milk", "tea"], ["jam"]]; split a line with line.split(",").'
            )
        entries.extend(basket)
        offsets.append(len(entries))
        if len(offsets) % _TICK_EVERY == 0:
            tally.progress.tick("Reading baskets", len(offsets), None)
    types = set(map(type, entries))
    if not types <= {str, int, type(None)}:
        # True, 1 and Decimal("1.00") are one key in a dict but three names.
        entries = [entry if type(entry) is str else value_text(entry) for entry in entries]
    flags = types & {bool, np.bool_} and set(entries) <= {"True", "False", ""}
    if flags and tally.options.layout != "baskets":
        if len(set(np.diff(offsets))) > 1:
            raise InputError(
                "The rows hold booleans but differ in length. Give each row a value for every "
                f"item, or add {given(layout='baskets')} if True and False are the items."
            )
        present = np.array([entry == "True" for entry in entries])
        return read_array(present.reshape(len(offsets) - 1, -1), tally)
    if len(offsets) > 1:
        _refuse_columns(tally, "baskets")
    numbering = _Numbering()
    numbers = np.fromiter(map(numbering.__getitem__, entries), np.int32, len(entries))
    codes = tally.codes(("" if v is None else v for v in numbering), tally.options.item_prefix)
    lists = tally.items_only(Ragged(np.array(offsets, np.int64), codes[numbers]))
    return tally.baskets(lists, all_used=True)


def read_array(array: Any, tally: Tally) -> Baskets:
    """Read a NumPy array: one-hot if it holds flags, baskets if it holds names."""
    array = np.atleast_1d(np.asarray(array))
    if array.ndim != 2 or array.dtype.kind not in "biuf" or tally.options.layout == "baskets":
        return read_iterable(array.tolist(), tally)
    present = array > 0
    stated = tally.options.layout or tally.options.item_names
    if not stated and ((array < 0).any() or (array[present] != 1).any()):
        raise InputError(
            'The array holds numbers other than 0 and 1. Pass layout="onehot" if they are '
            'quantities, or layout="baskets" if they are items.'
        )
    lists = Ragged(offsets_of(present.sum(axis=1)), np.nonzero(present)[1])
    return _read_columns(lists, array.shape[1], tally)


def read_sparse(matrix: Any, tally: Tally) -> Baskets:
    """Read a sparse matrix with a row per transaction, where positive means present."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix needs a row per transaction and a column per item.")
    matrix = matrix.tocsr()
    lists = keep_entries(Ragged(matrix.indptr.astype(np.int64), matrix.indices), matrix.data > 0)
    return _read_columns(lists, matrix.shape[1], tally)


def _read_columns(lists: Ragged, width: int, tally: Tally) -> Baskets:
    _refuse_columns(tally, "onehot")
    if tally.options.item_names and len(tally.options.item_names) != width:
        raise UsageError(
            f"item_names has {len(tally.options.item_names):,} names, but the matrix has {width:,} "
            "columns. Give one name for each."
        )
    codes = tally.codes(tally.options.item_names or range(width), tally.options.item_prefix)
    if EMPTY in codes:
        raise UsageError("item_names holds an empty name. Give every column a name.")
    return tally.baskets(tally.items_only(Ragged(lists.offsets, codes[lists.items])))


def _refuse_columns(tally: Tally, layout: str) -> None:
    options = tally.options
    named = any(map(options.columns, ROLES)) or options.item_separator
    if named or options.layout not in (None, layout):
        raise UsageError(
            f"There are no columns to name in {tally.source}, which can only be read with "
            f"{given(layout=layout)}. To choose columns, pass a table or records."
        )
    tally.understood["layout"] = layout
