"""The options that narrow a search, and the limits that they come to."""

from typing import NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.spelling import option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.mining.limits import Limits
from idpi_store.statistics.measures import least_count


class Scope(NamedTuple):
    """The options that the searches share, as the caller gave them."""

    with_items: list[object]
    without: list[object]
    min_support: object
    max_size: object
    max_itemsets: object
    keys: tuple[str, ...] | None

    def left_open(self, *names: str) -> list[str]:
        """Return those limits that the search may choose. A budget of the user's own is final."""
        return [name for name in names if getattr(self, name) is self.max_itemsets is None]


def wanted(
    snapshot: Snapshot, values: list[object], left_out: Ints, *, fixing: bool = True
) -> tuple[Ints, list[Flags]]:
    """Return the single items among `values`, if `fixing` them, and the others as choices."""
    choices = snapshot.catalog.required(values, left_out)
    single = np.array([ids[0] for ids in choices if fixing and len(ids) == 1], np.int32)
    every = np.arange(len(snapshot.supports))
    return single, [np.isin(every, ids) for ids in choices if len(ids) > 1 or not fixing]


def limits_of(
    snapshot: Snapshot, scope: Scope, least_size: int, support: int, *, fixing: bool = True
) -> tuple[Limits, Ints]:
    """Return the limits, with `support` as the default minimum, and the items left out."""
    usable = snapshot.supports > 0
    left_out = snapshot.known.matching_any(scope.without)
    required, choices = wanted(snapshot, scope.with_items, left_out, fixing=fixing)
    usable[required] = usable[left_out] = False
    longest = len(usable) + least_size
    max_size = min(longest, arguments.size_limit(scope.max_size, least_size) or longest)
    least = support if scope.min_support is None else arguments.support_of(scope.min_support)
    least, budget = least_count(least, snapshot.n), arguments.budget(scope.max_itemsets)
    return Limits(required, usable, least, max_size, budget, snapshot.progress, choices), left_out


def needs_support(what: str) -> UsageError:
    return UsageError(f"{what} needs {option('min_support')}: a count, or a share such as 0.5%.")
