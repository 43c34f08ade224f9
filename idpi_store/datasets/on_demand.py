"""A dataset that reads the history only when saved counts do not settle a question."""

from collections.abc import Callable

import numpy as np

from idpi_store.base.arrays import Ints, Ragged
from idpi_store.base.ragged import holding_any
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.part import Part


class OnDemand(Dataset):
    """With `narrow`, it indexes just what each count needs, until the whole would be cheaper."""

    def __init__(self, snapshot: Snapshot, *, narrow: bool) -> None:
        super().__init__([], snapshot.n, snapshot.supports)
        self._snapshot, self._share_left = snapshot, float(narrow)
        self._history: Ragged | None = None

    def parts(self, need: Callable[[], tuple[Ints, Ints]] | None = None) -> list[Part]:
        snapshot = self._snapshot
        if need and self._share_left > 0 and not snapshot.is_indexed:
            is_needed, is_anchor = np.zeros((2, self.n_items), bool)
            items, anchors = need()
            is_needed[items] = is_anchor[anchors] = True
            entries = self.supports[is_needed].sum() / snapshot.state.n_entries
            holders = self.supports[is_anchor].sum() / self.n
            # Each part also costs a pass over the history.
            self._share_left -= 0.1 + min(entries, 2 * holders)
            if self._share_left >= 0:
                history = self._history = self._history or snapshot.transactions()
                chosen = holding_any(history, is_anchor) if holders < 0.5 else history
                return [Part(chosen, self.order[is_needed[self.order]], self.n_items)]
        whole, self._history = snapshot.dataset(self._history), None
        return whole.parts()
