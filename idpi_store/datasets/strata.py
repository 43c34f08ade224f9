"""Divides transactions by the values of keys. Having no value is one more value, the last."""

from collections.abc import Sequence

import numpy as np

from idpi_store.arguments import Selection
from idpi_store.base.arrays import Ragged, distinct
from idpi_store.base.ragged import grouped
from idpi_store.base.spelling import option
from idpi_store.datasets.keys import Key, keys_of, size_key
from idpi_store.datasets.selection import Content, Subset, select
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import keys_text

MOST_STRATA = 10_000
MOST_STRATUM_ITEMS = 100_000_000
"""Strata times items, since each stratum has a few numbers for every item."""


def _key(snapshot: Snapshot, name: str) -> Key:
    if name == "size":
        return size_key(snapshot.transactions().sizes)
    key = keys_of(snapshot).key(name)
    if isinstance(snapshot, Subset):
        codes = key.codes()[snapshot.positions]
        return key._replace(codes=lambda: codes)
    return key


def strata(snapshot: Snapshot, names: Sequence[str]) -> Ragged:
    """Return the positions of the transactions that agree on all these keys, in their order."""
    levels, which = np.zeros(0, int), np.zeros(snapshot.n, np.int64)
    for key in (_key(snapshot, name) for name in names):
        n_codes = len(key.values) + 1
        levels, which = distinct(which * np.int64(n_codes) + key.codes() % n_codes)
    most = min(MOST_STRATA, MOST_STRATUM_ITEMS // max(snapshot.n_item_ids, 1))
    if len(levels) > most:
        raise UsageError(
            f"{keys_text(names)} would divide the transactions into {len(levels):,} parts, and "
            f"with these items the limit is {most:,}. Use a coarser key, or {option('where')}."
        )
    return grouped(which, len(levels))


def breakdown(snapshot: Snapshot, typed: str) -> dict[str | None, Subset]:
    """Return a subset for each value of a key."""
    name = keys_of(snapshot).resolve(typed)

    def build() -> dict[str | None, Content]:
        every = snapshot if isinstance(snapshot, Subset) else select(snapshot, Selection())
        key, members = _key(every, name), strata(every, [name])
        values = np.array([*key.values, None])[key.codes()[members.items[members.offsets[:-1]]]]
        return {
            value: every.where(members.at(at), f"{name}={value or ''}").content
            for at, value in enumerate(values.tolist())
        }

    contents = snapshot.kept("breakdown", name, build)
    return {value: Subset(snapshot.whole, content) for value, content in contents.items()}
