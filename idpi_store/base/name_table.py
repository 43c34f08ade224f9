"""Looks up many names at once. A large dict waits for memory four times for each."""

import numpy as np

from idpi_store.base.arrays import Array, Ints
from idpi_store.base.jit import lean
from idpi_store.base.lookup import KeyTable


class NameTable:
    """Finds where names, which hold no NUL, stand in their list."""

    def __init__(self, names: list[str]) -> None:
        self._text, self._starts, keys = _hashed(names)
        self._keys = KeyTable(keys)

    def find(self, wanted: list[str]) -> Ints:
        """Return each one's position, or -1. Of two names with one hash, only one is found.

        Raise TypeError or ValueError unless all are text that could be a name.
        """
        text, starts, keys = _hashed(wanted)
        found = self._keys.find(keys)
        _confirm(text, starts, self._text, self._starts, found)
        return found


def _hashed(names: list[str]) -> tuple[Array, Ints, Ints]:
    """Return the names' bytes, each with a NUL after it, where each starts, and its hash."""
    text = np.frombuffer(("\0".join(names) + "\0").encode(), np.uint8)
    starts, keys = np.empty((2, len(names)), np.int64)
    if _hash(text, starts, keys) < len(text) and names:
        raise ValueError("A name holds a NUL.")
    return text, starts, keys


@lean
def _hash(text: Array, starts: Ints, keys: Ints) -> int:
    at = 0
    for name in range(len(keys)):
        starts[name], key = at, 0
        while text[np.uint64(at)]:
            key = key * 257 + text[np.uint64(at)]
            at += 1
        keys[name], at = key, at + 1
    return at


@lean
def _confirm(text: Array, starts: Ints, known: Array, known_starts: Ints, found: Ints) -> None:
    for name in range(len(found)):
        if found[name] >= 0:
            at, other = starts[name], known_starts[np.uint32(found[name])]
            while text[np.uint64(at)] and text[np.uint64(at)] == known[np.uint64(other)]:
                at, other = at + 1, other + 1
            if text[np.uint64(at)] != known[np.uint64(other)]:
                found[name] = -1
