"""Hands each kind of source to its reader."""

from os import PathLike
from typing import Any

import numpy as np

from idpi_store.base.arrays import Rows, join_rows
from idpi_store.base.watch import Watch
from idpi_store.readers.baskets import Baskets, ReadOptions
from idpi_store.readers.objects import read_array, read_iterable, read_sparse
from idpi_store.readers.tally import Tally
from idpi_store.readers.text import blocks, open_file


def read(source: Any, options: ReadOptions, remembered: dict[str, Any], watch: Watch) -> Baskets:
    """Return the transactions of a path, "-", an iterable of baskets or a matrix."""
    tally = Tally("The data", options, remembered)
    if isinstance(source, np.ndarray):
        return read_array(source, options, tally, watch)
    if hasattr(source, "tocsr"):
        return read_sparse(source, options, tally)
    if not isinstance(source, str | PathLike):
        return read_iterable(source, options, tally, watch)
    from idpi_store.readers.tokens import Tokens

    tokens, codes, parts = Tokens(), tally.codes([]), []
    with open_file(source, watch) as file:
        for block in blocks(file, options.encoding):
            rows, new = tokens.split(block.data, "," if b"," in file.first else " ", "\n")
            codes = np.append(codes, tally.codes(new))
            parts.append(tally.items_only(Rows(rows.offsets, codes[rows.items]), drop_blank=True))
    baskets = tally.baskets(join_rows(parts), all_used=True)
    baskets.origin = source
    return baskets
