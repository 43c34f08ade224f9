"""A hint that lets a kernel overlap its waits for memory. `compiler` emits its instruction."""

from idpi_store.base.arrays import Array


def prefetch(array: Array, position: int) -> None:
    """Start loading `array[position]` into the cache. Uncompiled, it does nothing."""
