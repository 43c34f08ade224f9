"""The transactions of one source, on their way into the store."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged
from idpi_store.base.ragged import take


class Incoming(NamedTuple):
    """Transactions as sorted item ids, with the users' ids (a Polars series) and dates."""

    items: Ragged
    user_ids: Any
    dates: Ints | None

    def where(self, chosen: Flags) -> "Incoming":
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        user_ids = None if self.user_ids is None else self.user_ids.gather(at)
        return Incoming(
            take(self.items, at), user_ids, None if self.dates is None else self.dates[at]
        )

    def digest(self, count: int) -> str:
        """Identify the first `count` transactions by content, however they were saved."""
        items = self.items.span(0, count)
        digest = hashlib.sha256(items.offsets.astype("<i8", copy=False).data)
        digest.update(items.items.astype("<i4", copy=False).data)
        if self.user_ids is not None:
            digest.update(self.user_ids.str.join("\n").item().encode())
        if self.dates is not None:
            digest.update(self.dates[:count].astype("<i8").data)
        return digest.hexdigest()
