"""Reads baskets from Python iterables, NumPy arrays and SciPy sparse matrices."""

import reprlib
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.arrays import Ragged, offsets_of
from idpi_store.base.names import item_name
from idpi_store.base.progress import Progress
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.baskets import Baskets, ReadOptions
from idpi_store.readers.tally import EMPTY, Tally, keep_entries

_TICK_EVERY = 2**16


def value_text(value: object) -> str:
    """Return the item name for a Python value, which is empty for None, NaN, NaT and NA."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        if isinstance(value, Iterable):
            raise InputError(
                f"{reprlib.repr(value)} is not an item. An item is a string or a number, and a "
                "basket is a flat list of them."
            )
        if value is None or type(value).__name__ == "NAType" or value != value:
            return ""
    return item_name(value)


class _Numbering(dict[object, int]):
    def __missing__(self, value: object) -> int:
        self[value] = number = len(self)
        return number


def read_iterable(source: Any, options: ReadOptions, tally: Tally, progress: Progress) -> Baskets:
    """Read an iterable whose elements are baskets, each an iterable of items or of booleans."""
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"Cannot read transactions from {reprlib.repr(source)}. Pass a path, a list of "
            "baskets, a data frame or a matrix."
        )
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
            progress.tick("Reading baskets", len(offsets), None)
    types = set(map(type, entries))
    if not types <= {str, int, type(None)}:
        # True, 1 and Decimal("1.00") are one key in a dict but three names.
        entries = [entry if type(entry) is str else value_text(entry) for entry in entries]
    flags = types & {bool, np.bool_} and set(entries) <= {"True", "False", ""}
    if flags and options.layout != "baskets":
        if len(set(np.diff(offsets))) > 1:
            raise InputError(
                "The rows hold booleans but differ in length. Give each row a value for every "
                'item, or pass layout="baskets" if True and False are the items.'
            )
        present = np.array([entry == "True" for entry in entries])
        return read_array(present.reshape(len(offsets) - 1, -1), options, tally, progress)
    _refuse_columns(options, "baskets")
    numbering = _Numbering()
    numbers = np.fromiter(map(numbering.__getitem__, entries), np.int32, len(entries))
    codes = tally.codes("" if value is None else value for value in numbering)
    tally.understood["layout"] = "baskets"
    rows = tally.items_only(Ragged(np.array(offsets, np.int64), codes[numbers]))
    return tally.baskets(rows, all_used=True)


def read_array(array: Any, options: ReadOptions, tally: Tally, progress: Progress) -> Baskets:
    """Read a NumPy array: one-hot if it holds flags, baskets if it holds names."""
    array = np.asarray(array)
    if array.ndim != 2 or array.dtype.kind not in "biuf" or options.layout == "baskets":
        return read_iterable(array.tolist(), options, tally, progress)
    present = array > 0
    stated = options.layout or options.item_names
    if not stated and ((array < 0).any() or (array[present] != 1).any()):
        raise InputError(
            'The array holds numbers other than 0 and 1. Pass layout="onehot" if they are '
            'quantities, or layout="baskets" if they are items.'
        )
    rows = Ragged(offsets_of(present.sum(axis=1)), np.nonzero(present)[1])
    return _read_columns(rows, array.shape[1], options, tally)


def read_sparse(matrix: Any, options: ReadOptions, tally: Tally) -> Baskets:
    """Read a sparse matrix with a row per transaction, where positive means present."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix needs a row per transaction and a column per item.")
    matrix = matrix.tocsr()
    rows = keep_entries(Ragged(matrix.indptr.astype(np.int64), matrix.indices), matrix.data > 0)
    return _read_columns(rows, matrix.shape[1], options, tally)


def _read_columns(rows: Ragged, width: int, options: ReadOptions, tally: Tally) -> Baskets:
    _refuse_columns(options, "onehot")
    if options.item_names and len(options.item_names) != width:
        raise UsageError(
            f"item_names has {len(options.item_names):,} names, but the matrix has {width:,} "
            "columns. Give one name for each."
        )
    codes = tally.codes(options.item_names or range(width))
    if EMPTY in codes:
        raise UsageError("item_names holds an empty name. Give every column a name.")
    tally.understood["layout"] = "onehot"
    return tally.baskets(tally.items_only(Ragged(rows.offsets, codes[rows.items])))


def _refuse_columns(options: ReadOptions, layout: str) -> None:
    named = options.transaction or options.item or options.label or options.date
    if named or options.quantity or options.layout not in (None, layout):
        raise UsageError(
            f'This source has no named columns and can only be read with layout="{layout}". '
            "To choose columns, pass a data frame or a file."
        )
