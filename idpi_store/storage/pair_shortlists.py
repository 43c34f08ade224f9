"""Shortlists of pairs, which only spare a search from reading the history.

A row is a list of arrays. One that fails its checksum, or is for other data, counts as missing.
"""

import io
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from sqlalchemy import LargeBinary, cast, delete, insert, select

from idpi_store.base.arrays import Array
from idpi_store.storage import checksums
from idpi_store.storage.database import Database
from idpi_store.storage.schema import pair_shortlists

_columns = pair_shortlists.c
_ROWS = select(cast(_columns.arrays, LargeBinary), _columns.checksum).order_by(_columns.id)
_INSERT, _CLEAR = insert(pair_shortlists), delete(pair_shortlists)


def load(db: Database, data_version: int) -> list[list[Array]]:
    """Return the rows that were saved for that version of the transactions."""
    rows = []
    for data, checksum in db.rows(_ROWS):
        if data and checksum == _checksum(data, data_version):
            file, arrays = io.BytesIO(data), []
            while file.tell() < len(data):
                array = np.lib.format.read_array(file)
                arrays.append(array.astype(np.int32) if array.dtype == np.uint16 else array)
            rows.append(arrays)
    return rows


def save(db: Database, data_version: int, rows: Iterable[Sequence[Array]]) -> None:
    db.run(_CLEAR)
    for arrays in rows:
        file = io.BytesIO()
        for array in arrays:
            fits = array.dtype == np.int32 and array.view(np.uint32).max(initial=0) < 2**16
            np.lib.format.write_array(file, array.astype(np.uint16) if fits else array)
        db.run(_INSERT, arrays=(data := file.getvalue()), checksum=_checksum(data, data_version))


def _checksum(data: bytes, data_version: int) -> int:
    return checksums.of_values(data_version, zlib.crc32(data))
