"""Divides transactions by the values of keys. Having no value is one more value, the last."""

from collections.abc import Sequence

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import Ints, distinct
from idpi_store.base.spelling import option
from idpi_store.datasets.conditions import banded
from idpi_store.datasets.keys import keys_of, require_room_for_keys, size_key
from idpi_store.datasets.selection import Content, Subset, divided
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import keys_text

MOST_STRATA = 10_000
MOST_STRATUM_ITEMS = 100_000_000
"""Strata times items, since each stratum has a few numbers for every item."""
_SHARE_BEYOND_MEMORY = 1 / 50
"""Of both limits. There each stratum may also keep a temporary file open."""


def strata(snapshot: Snapshot, keys: Sequence[str]) -> list[Subset]:
    """Return a subset for each combination of values that occurs, in their order."""
    return [Subset(snapshot.whole, each) for each in _contents(snapshot, keys).values()]


def breakdown(snapshot: Snapshot, typed: str) -> dict[str | None, Subset]:
    """Return a subset for each value of a key."""
    contents = _contents(snapshot, [keys_of(snapshot).resolve_banded(typed)])
    return {value: Subset(snapshot.whole, each) for (value,), each in contents.items()}


def _contents(snapshot: Snapshot, keys: Sequence[str]) -> dict[tuple[str | None, ...], Content]:
    def build() -> dict[tuple[str | None, ...], Content]:
        require_room_for_keys(snapshot)
        combinations: list[tuple[str | None, ...]] = [()]
        which = np.zeros(snapshot.n, np.int32)
        for values, codes in (_values(snapshot, key) for key in keys):
            codes = np.where(codes < 0, len(values) - 1, codes)
            levels, which = distinct(which * np.int64(len(values)) + codes)
            _refuse_too_many(snapshot, keys, len(levels))
            earlier, own = np.divmod(levels, len(values))
            combinations = [
                (*combinations[a], values[b]) for a, b in zip(earlier, own, strict=True)
            ]
        return dict(zip(combinations, divided(snapshot, which, len(combinations)), strict=True))

    return snapshot.kept("strata", tuple(keys), build)


def _values(snapshot: Snapshot, text: str) -> tuple[list[str | None], Ints]:
    """Return the values of a key, or its bands, and each transaction's place among them."""
    name, bands = arguments.banded_key(text)
    if isinstance(snapshot, Subset) and name == "size":
        key = size_key(snapshot.content.sizes)
        codes = key.codes()
    else:
        key = keys_of(snapshot).key(name)
        codes = key.codes()[snapshot.positions if isinstance(snapshot, Subset) else ...]
    if bands:
        return [*bands, "(other)", None], banded(key, bands, snapshot.db.name)[codes]
    return [*key.values, None], codes


def _refuse_too_many(snapshot: Snapshot, keys: Sequence[str], n_strata: int) -> None:
    most = min(MOST_STRATA, MOST_STRATUM_ITEMS // max(snapshot.n_item_ids, 1))
    if n_strata > most:
        raise UsageError(
            f"{keys_text(keys)} would divide the transactions into {n_strata:,} parts or more, and "
            f"with these items the limit is {most:,}. Use a coarser key, {option('where')}, or "
            "bands as in age=0..17,18..64."
        )
    if n_strata > _SHARE_BEYOND_MEMORY * most:
        snapshot.cache.memory.require(snapshot.footprint)
