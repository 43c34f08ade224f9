"""The transactions of one source, on their way into the store."""

import hashlib
import zlib
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.spool import Spooled
from idpi_store.storage.attributes import Attributes


class Incoming(NamedTuple):
    """Transactions as sorted item ids, with the users' ids as a Polars series."""

    items: Spooled
    user_ids: Any
    dates: Ints | None
    attributes: Attributes
    utc_offsets: Ints | None
    """No part of the content: the same moments are a repeat, whichever clock tells them."""

    def where(self, chosen: Flags) -> "Incoming":
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        user_ids = None if self.user_ids is None else self.user_ids.gather(at)
        dates, offsets = (None if x is None else x[at] for x in (self.dates, self.utc_offsets))
        attributes = {key: (values, codes[at]) for key, (values, codes) in self.attributes.items()}
        return Incoming(self.items.where(chosen), user_ids, dates, attributes, offsets)

    def digest(self, count: int) -> str:
        """Identify the first `count` transactions by content, however they were saved."""
        items = self.items.head(count)
        digest = hashlib.sha256(items.offsets.astype("<i8", copy=False).data)
        for piece in items.pieces():
            digest.update(piece.items.astype("<i4", copy=False).data)
        if self.user_ids is not None:
            digest.update(self.user_ids.str.join("\n").item().encode())
        if self.dates is not None:
            digest.update(self.dates[:count].astype("<i8").data)
        for key, (values, codes) in sorted(self.attributes.items()):
            marks = [zlib.crc32(f"{key}={value}".encode()) for value in values]
            digest.update(np.array([*marks, -1], "<i8")[codes[:count]].data)
        return digest.hexdigest()
