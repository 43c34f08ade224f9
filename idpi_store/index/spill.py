"""A dataset larger than memory. Its parts lie in a temporary file, and are visited in turn."""

import ctypes
import mmap
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from idpi_store.base.arrays import Ints, Ragged, by_falling_support
from idpi_store.base.memory import Size
from idpi_store.errors import StoreError
from idpi_store.index.dataset import Dataset
from idpi_store.index.part import Part

_ALIGNMENT = 64
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
"""glibc keeps freed arrays for reuse, which in `groups` came to a third of a 600 MB limit."""


class Spilled(Dataset):
    """The file is mapped, so the kernels see ordinary arrays and the system caches what it can.

    It has no name, and goes when the dataset or the process does.
    """

    def __init__(
        self, pieces: Iterable[Ragged], n: int, supports: Ints, require: Callable[[Size], None]
    ) -> None:
        """Make a part of each of `pieces`."""
        order = by_falling_support(supports)
        try:
            with tempfile.TemporaryFile() as file:
                written = [_write(file, Part(piece, order, len(supports))) for piece in pieces]
                file.flush()
                self._map = mmap.mmap(file.fileno(), 0)
        except OSError as error:
            raise StoreError(
                f"The index does not fit in memory, and cannot be kept in {tempfile.gettempdir()}: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        whole = memoryview(self._map)
        parts = [
            pickle.loads(frame, buffers=[whole[at] for at in places]) for frame, places in written
        ]
        super().__init__(parts, n, supports, require)

    def visits(self) -> Iterator[Part]:
        if _TRIM:
            _TRIM(0)
        for part in self._parts:
            try:
                yield part
            finally:
                # Windows takes the pages back by itself.
                if hasattr(self._map, "madvise"):
                    self._map.madvise(mmap.MADV_DONTNEED)


def _write(file: IO[bytes], part: Part) -> tuple[bytes, list[slice]]:
    """Write a part's arrays. Return the rest of it, pickled, and where they lie."""
    buffers: list[pickle.PickleBuffer] = []
    frame, places = pickle.dumps(part, 5, buffer_callback=buffers.append), []
    for buffer in buffers:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        places.append(slice(start := file.tell(), start + file.write(buffer.raw())))
    return frame, places
