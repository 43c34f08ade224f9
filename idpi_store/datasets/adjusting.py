"""Builds what the adjusted test allows for: strata by keys, and a model of basket sizes."""

from collections.abc import Sequence

import numpy as np

from idpi_store.arguments import DEFAULT_KEYS
from idpi_store.base.arrays import Ints
from idpi_store.base.ragged import take
from idpi_store.datasets.holders import size_counts_without
from idpi_store.datasets.keys import keys_of
from idpi_store.datasets.selection import remaining
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.datasets.strata import strata
from idpi_store.index.dataset import Dataset, Unindexed
from idpi_store.mining.adjustment import Adjustment
from idpi_store.statistics.size_model import SizeModel, fit_size_model

_NO_ITEMS = np.zeros(0, np.int32)


def adjustment(
    snapshot: Snapshot, dataset: Dataset, keys: tuple[str, ...] | None, left_out: Ints = _NO_ITEMS
) -> Adjustment:
    """Allow for `keys`, by default size. Items that are `left_out` add to no basket's size."""
    keys, others = DEFAULT_KEYS if keys is None else keys, []
    if set(keys) - {"size"}:
        names = set(map(keys_of(snapshot).resolve, keys))
        others = sorted(names - {"size"})
        keys = (*others, *names & {"size"})
    if not keys or dataset.n == 0:
        return Adjustment(keys, dataset, [], [])
    if not others:
        return Adjustment(keys, dataset, [], [_size_model(snapshot, dataset, left_out)])
    wanted = keys, left_out.tobytes()
    parts = snapshot.kept("strata", wanted, lambda: _divided(snapshot, keys, others, left_out))
    return Adjustment(keys, dataset, *parts)


def _size_model(snapshot: Snapshot, dataset: Dataset, left_out: Ints) -> SizeModel:
    cache, version = snapshot.cache, (snapshot.state.data_version, left_out.tobytes())
    if cache.size_model is None or cache.size_model[0] != version:
        supports, sizes = dataset.supports.copy(), size_counts_without(snapshot, left_out)
        supports[left_out] = 0
        cache.size_model = version, fit_size_model(supports, sizes)
    return cache.size_model[1]


def _divided(
    snapshot: Snapshot, keys: Sequence[str], others: Sequence[str], left_out: Ints
) -> tuple[list[Dataset], list[SizeModel | None]]:
    members, baskets = strata(snapshot, others), remaining(snapshot, left_out)
    datasets: list[Dataset] = []
    models = []
    for stratum in range(members.n_lists):
        snapshot.progress.tick("Adjusting", stratum, members.n_lists)
        datasets.append(Unindexed(own := take(baskets, members.at(stratum)), snapshot.n_item_ids))
        sizes = np.bincount(own.sizes)
        models.append(fit_size_model(datasets[-1].supports, sizes) if "size" in keys else None)
    return datasets, models
