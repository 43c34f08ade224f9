"""Datasets that index only what a question needs, until the whole would have been cheaper."""

from collections.abc import Callable

import numpy as np

from idpi_store.base.arrays import Flags, Ints, by_falling_support
from idpi_store.datasets import holders
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.part import Part
from idpi_store.storage import history, item_positions, row_blocks

_COST_OF_A_HOLDER = 4
"""Where an average transaction among all costs 1. It is read by its id, and tends to be larger."""
_MOST_SHARE = 0.5


def dataset_for(snapshot: Snapshot, items: Ints, anchors: Ints | None = None) -> Dataset:
    """Return a dataset that is right for the itemsets of `items`, or for those with an anchor.

    Its n and supports are those of the whole snapshot.
    """
    if snapshot.is_indexed or snapshot.cache.cluster or snapshot.n == 0:
        return snapshot.dataset()
    cache, supports, n_entries = snapshot.cache, snapshot.supports, snapshot.state.n_entries
    wanted = np.zeros(len(supports), bool)
    wanted[items[items < len(supports)]] = True
    last: list[tuple[Flags, Dataset]] = snapshot.kept("narrow", None, list)
    if last and (last[0][0] >= wanted).all():
        return last[0][1]
    by_item = supports[wanted].sum() / max(n_entries, 1)
    # Strata share a reading by item, which anchors of their own would undo.
    anchors = anchors if snapshot.is_whole else None
    by_row = np.inf if anchors is None else _COST_OF_A_HOLDER * supports[np.unique(anchors)].sum()
    share = min(by_item, by_row / snapshot.n)
    # Each reading also goes through the tail, or through all of a selection.
    cache.share_read += share + (
        item_positions.SEGMENT / max(n_entries, 1) if snapshot.is_whole else 0.3
    )
    if (
        share > _MOST_SHARE
        or cache.share_read >= 1
        or not holders.fits(snapshot, share * n_entries)
    ):
        return snapshot.dataset()
    last.clear()
    if anchors is None or share == by_item:
        _, transactions = holders.projected(snapshot, wanted)
    else:
        rows, _ = holders.projected(snapshot, np.isin(np.arange(len(supports)), anchors))
        columns = row_blocks.load_some(snapshot.db, rows)
        transactions = history.load_rows(snapshot.db, rows, columns, snapshot.progress)
    part = Part(transactions, by_falling_support(supports * wanted), len(supports))
    dataset = Dataset([part], snapshot.n, supports)
    if share == by_item:
        last.append((wanted, dataset))
    return dataset


class OnDemand(Dataset):
    """Reads the history only when it has to count. It serves within one unit of work."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__([], snapshot.n, snapshot.supports)
        self._snapshot = snapshot

    def source(self, need: Callable[[], tuple[Ints, Ints | None]] | None = None) -> Dataset:
        return dataset_for(self._snapshot, *need()) if need else self._snapshot.dataset()
