"""Collects what one source gives: item names, what was left out, and notices."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged
from idpi_store.base.memory import PER_ITEM, Memory
from idpi_store.base.names import folded, item_name, refuse_unstorable
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.base.spool import Spool, Spooled, supports_of
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.specification import ReadOptions, Specification, combined

EMPTY, IGNORED = -1, -2
"""Codes that stand for no item."""
PER_TRANSACTION = 32
"""The bytes that stay in memory for a transaction without id, date or attributes."""


class Tally:
    """The state of one reading. It gives each item name a code."""

    def __init__(
        self,
        options: ReadOptions,
        known: Specification,
        progress: Progress,
        spool: Spool | None = None,
    ) -> None:
        self.spool = spool or Spool(Memory())
        self.source, self.unit = "the data", "line"
        self.options = options
        self.specification, self.wanted = combined(known, options)
        self.progress = progress
        self.understood: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.notices: list[str] = []
        self.doubt: str | None = None
        self.earlier, self.planned = known, False
        """Only a source that needed a plan changes how the next table is read."""
        ignored = self.spellings(self.specification.ignore_item)
        self._codes = dict.fromkeys(ignored, IGNORED) | {"": EMPTY}
        self._reserved = len(self._codes)

    def where(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"

    def remember(self, **changes: Any) -> None:
        self.specification = replace(self.specification, **changes)

    def spellings(self, values: Iterable[object]) -> Iterable[str]:
        """Return the name under which each value is stored."""
        names = map(item_name, values)
        return map(folded, names) if self.specification.ignore_case else names

    def codes(self, values: Iterable[str], prefix: str | None = None) -> Ints:
        """Return each value's position in `names`, or EMPTY, or IGNORED with or without prefix."""
        codes, reserved = self._codes, self._reserved
        names, n_known = self.spellings(values), len(codes)
        if prefix:
            names = self.spellings(n if self.is_left_out(n) else prefix + n for n in names)
        found = np.array(
            [codes.setdefault(name, len(codes) - reserved) for name in names], np.int32
        )
        self.spool.reserve(PER_ITEM * (len(codes) - n_known))
        return found

    def is_left_out(self, name: str) -> bool:
        return self._codes.get(name, 0) < 0

    @property
    def names(self) -> list[str]:
        return list(self._codes)[self._reserved :]

    def skip(self, reason: str, count: int | np.integer[Any]) -> None:
        if count:
            self.skipped[reason] += int(count)

    def items_only(self, lists: Ragged) -> Ragged:
        """Return `lists` without EMPTY and IGNORED."""
        if lists.items.min(initial=0) >= 0:
            return lists
        self.skip("ignored items", np.count_nonzero(lists.items == IGNORED))
        return keep_entries(lists, lists.items >= 0)

    def baskets(self, pieces: Iterable[Ragged]) -> Baskets:
        def reserved() -> Iterator[Ragged]:
            for piece in pieces:
                self.spool.reserve(PER_TRANSACTION * piece.n_lists, piece.n_lists)
                yield piece

        return self.spooled_baskets(self.spool.keep(reserved()))

    def spooled_baskets(self, lists: Spooled) -> Baskets:
        """Return the transactions, without names that none holds."""
        if (size := lists.sizes.max(initial=0)) > size_limits.TRANSACTION_ITEMS:
            raise InputError(
                f"{self.source}: transaction {lists.sizes.argmax() + 1:,} has {size:,} items, over "
                f"the limit of {size_limits.TRANSACTION_ITEMS:,}. Check {option('layout')} and "
                f"{option('transaction')}."
            )
        entries = supports_of([lists], len(names := self.names))
        if not (used := entries > 0).all():
            names, codes = list(compress(names, used.tolist())), np.cumsum(used, dtype=np.int32) - 1
            lists = lists.rewritten(lambda piece: piece._replace(items=codes.take(piece.items)))
        refuse_unstorable(names, self.source)
        return Baskets(names, lists, entries[used])


def keep_entries(lists: Ragged, keep: Flags) -> Ragged:
    """Return the same lists with only the entries marked in `keep`."""
    dropped_before = np.searchsorted(np.flatnonzero(~keep), lists.offsets)
    return Ragged(lists.offsets - dropped_before, lists.items[keep])
