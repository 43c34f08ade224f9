"""Uses the kernels that otherwise only the updates of very large stores reach."""

import numpy as np

from idpi_store.base.arrays import matrix_lists
from idpi_store.datasets.bitmaps import Bitmaps
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.index.pair_counts import join_pairs
from idpi_store.index.shortlists import advance_shortlist, banded, shortlist_of


def warm_up(seen: Snapshot) -> None:
    """`seen` must be large enough to have an index by item."""
    snapshot = Snapshot(seen.db, Cache(), seen.progress)
    Bitmaps(snapshot).count(pair := matrix_lists(np.array([[0, 1]])))
    bands, highest = banded(snapshot.supports, snapshot.n, snapshot.supports < 0)
    empty = shortlist_of(join_pairs([]), bands, np.zeros((len(highest),) * 2, np.int32))
    advance_shortlist(empty, pair, pair, len(bands), snapshot.progress)
