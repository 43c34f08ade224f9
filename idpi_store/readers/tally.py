"""Collects what one source gives: item names, what was left out, and notices."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, offsets_of
from idpi_store.base.names import folded, item_name, refuse_unstorable
from idpi_store.base.spelling import option
from idpi_store.errors import InputError
from idpi_store.readers import limits
from idpi_store.readers.baskets import Baskets, ReadOptions

EMPTY = -1
IGNORED = -2
"""Codes that stand for no item."""

_STEP = 2**20


class Tally:
    """Gives each item name a code, applying case folding and the ignored items."""

    def __init__(self, source: str, options: ReadOptions, remembered: dict[str, Any]) -> None:
        self.source = source
        self.ignore_case = options.ignore_case or bool(remembered.get("ignore_case"))
        ignored = {*remembered.get("ignore_item", ()), *map(item_name, options.ignore_item)}
        self.remembered: dict[str, Any] = remembered | {
            "ignore_case": self.ignore_case,
            "ignore_item": sorted(ignored),
        }
        self.understood: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.notices: list[str] = []
        self._codes = dict.fromkeys(self.spellings(ignored), IGNORED) | {"": EMPTY}
        self._reserved = len(self._codes)

    def spellings(self, values: Iterable[object]) -> Iterable[str]:
        """Return the name under which each value is stored."""
        names = map(item_name, values)
        return map(folded, names) if self.ignore_case else names

    def codes(self, values: Iterable[object]) -> Ints:
        """Return each value's position in `names`, or EMPTY or IGNORED."""
        codes, reserved = self._codes, self._reserved
        found = [codes.setdefault(name, len(codes) - reserved) for name in self.spellings(values)]
        return np.array(found, np.int32)

    def is_left_out(self, name: str) -> bool:
        """Tell whether a name, as `spellings` gives it, is empty or ignored."""
        return self._codes.get(name, 0) < 0

    @property
    def names(self) -> list[str]:
        return list(self._codes)[self._reserved :]

    def skip(self, reason: str, count: int | np.integer[Any]) -> None:
        if count:
            self.skipped[reason] += int(count)

    def items_only(self, rows: Ragged, *, drop_blank: bool = False) -> Ragged:
        """Return `rows` without EMPTY and IGNORED, and maybe without rows that named nothing."""
        if len(rows.items) and rows.items.min() < 0:
            rows = keep_entries(rows, rows.items != EMPTY)
        if drop_blank and not (filled := rows.sizes > 0).all():
            self.skip("blank lines", np.count_nonzero(~filled))
            rows = Ragged(offsets_of(rows.sizes[filled]), rows.items)
        if len(rows.items) and rows.items.min() < 0:
            self.skip("ignored items", np.count_nonzero(rows.items == IGNORED))
            rows = keep_entries(rows, rows.items != IGNORED)
        return rows

    def baskets(self, rows: Ragged, *, all_used: bool = False) -> Baskets:
        """Return the result, without names that no row holds. `rows` may be changed in place."""
        if len(rows.items) > limits.TRANSACTION_ITEMS:
            largest = int(rows.sizes.argmax())
            if (size := len(rows.at(largest))) > limits.TRANSACTION_ITEMS:
                raise InputError(
                    f"{self.source}: transaction {largest + 1:,} has {size:,} items, over the "
                    f"limit of {limits.TRANSACTION_ITEMS:,}. Check {option('layout')} and "
                    f"{option('transaction')}."
                )
        names = self.names if all_used else _drop_unused(self.names, rows)
        refuse_unstorable(names, self.source)
        if any(" " in name for name in names[:1000]):
            # A later line without separators is then one item, wherever these came from.
            self.remembered["spaced_names"] = True
        text = self.remembered.get("name_marks", "") + "".join(names)
        if marks := "".join(mark for mark in ",;|" if mark in text):
            self.remembered["name_marks"] = marks
        return Baskets(
            names,
            rows,
            self.remembered,
            self.understood,
            skipped=dict(self.skipped),
            notices=self.notices,
        )


def keep_entries(rows: Ragged, keep: Flags) -> Ragged:
    """Return the same rows with only the entries marked in `keep`."""
    dropped_before = np.searchsorted(np.flatnonzero(~keep), rows.offsets)
    return Ragged(rows.offsets - dropped_before, rows.items[keep])


def _drop_unused(names: list[str], rows: Ragged) -> list[str]:
    from idpi_store.base.ragged import item_supports

    used = item_supports(rows, len(names)) > 0
    if used.all():
        return names
    codes = np.cumsum(used, dtype=np.int32) - 1
    # In pieces, because NumPy copies an index to 64 bits.
    for start in range(0, len(rows.items), _STEP):
        rows.items[start : start + _STEP] = codes[rows.items[start : start + _STEP]]
    return [names[code] for code in np.flatnonzero(used).tolist()]
