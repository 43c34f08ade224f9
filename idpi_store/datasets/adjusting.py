"""Builds what the adjusted test allows for: strata by keys, and a model of basket sizes."""

import numpy as np

from idpi_store.arguments import DEFAULT_KEYS
from idpi_store.base.arrays import Ints
from idpi_store.datasets.holders import size_counts_without
from idpi_store.datasets.keys import keys_of
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.datasets.strata import strata
from idpi_store.index.dataset import Dataset
from idpi_store.mining.adjustment import Adjustment
from idpi_store.statistics.size_model import SizeModel, fit_size_model

_NO_ITEMS = np.zeros(0, np.int32)


def adjustment(
    snapshot: Snapshot, dataset: Dataset, keys: tuple[str, ...] | None, left_out: Ints = _NO_ITEMS
) -> Adjustment:
    """Allow for `keys`, by default size. Items that are `left_out` add to no basket's size."""
    keys = DEFAULT_KEYS if keys is None else keys
    others = sorted({keys_of(snapshot).resolve_banded(key) for key in keys if key != "size"})
    keys = (*others, *{"size"}.intersection(keys))
    if not keys or dataset.n == 0:
        return Adjustment(keys, dataset, [], [])
    if not others:
        return Adjustment(keys, dataset, [], [_size_model(snapshot, left_out)])
    parts, models = strata(snapshot, others), list[SizeModel | None]()
    for done, part in enumerate(parts):
        snapshot.progress.tick("Adjusting", done, len(parts))
        models.append(_size_model(part, left_out) if "size" in keys else None)
    return Adjustment(keys, dataset, list(map(OnDemand, parts)), models)


def _size_model(snapshot: Snapshot, left_out: Ints) -> SizeModel:
    def fit() -> SizeModel:
        supports = snapshot.supports.copy()
        supports[left_out] = 0
        return fit_size_model(supports, size_counts_without(snapshot, left_out))

    return snapshot.kept("size model", left_out.tobytes(), fit)
