"""Builds what the adjusted test allows for: strata by month, and a model of basket sizes."""

import numpy as np

from idpi_store.base.arrays import NO_DATE, Ints
from idpi_store.base.ragged import grouped, recode
from idpi_store.base.spelling import given
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.index.dataset import Dataset
from idpi_store.mining.adjustment import Adjustment, stratified
from idpi_store.statistics.size_model import fit_size_model
from idpi_store.storage import transactions

_NO_ITEMS = np.zeros(0, np.int32)


def adjustment(
    snapshot: Snapshot, dataset: Dataset, keys: tuple[str, ...] | None, left_out: Ints = _NO_ITEMS
) -> Adjustment:
    """Allow for `keys`, by default size. Items that are `left_out` add to no basket's size."""
    keys = ("size",) if keys is None else keys
    if not keys or dataset.n == 0:
        return Adjustment(keys, dataset, [], [])
    cache = snapshot.cache
    if keys == ("size",):
        version = snapshot.state.data_version, left_out.tobytes()
        if cache.size_model is None or cache.size_model[0] != version:
            sizes, kept = snapshot.state.size_counts(), _kept(dataset, left_out)
            if len(left_out):
                sizes = np.bincount(recode(snapshot.transactions(), kept).sizes)
            cache.size_model = version, fit_size_model(dataset.supports * (kept >= 0), sizes)
        return Adjustment(keys, dataset, [], [cache.size_model[1]])
    months, which = np.unique(transactions.load_months(snapshot.db), return_inverse=True)
    if months.tolist() == [NO_DATE]:
        raise UsageError(f"{given(adjust='month')} needs dates, and {snapshot.db.name} has none.")
    baskets = recode(snapshot.transactions(), _kept(dataset, left_out))
    return stratified(keys, dataset, baskets, grouped(which, len(months)))


def _kept(dataset: Dataset, left_out: Ints) -> Ints:
    kept = np.arange(dataset.n_items)
    kept[left_out] = -1
    return kept
