"""The options that narrow a search, and what is done when it still does not fit its budget."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.spelling import given, option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError, TimeLimitError
from idpi_store.mining.limits import Found, Limits, fitted, unless_over_budget
from idpi_store.statistics.measures import least_count

_LIMITS = "max_size", "min_support"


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
    usable = snapshot.dataset().supports > 0
    left_out = np.concatenate([np.zeros(0, int), *map(snapshot.catalog.matching, scope.without)])
    required, choices = wanted(snapshot, scope.with_items, left_out, fixing=fixing)
    usable[required] = usable[left_out] = False
    longest = len(usable) + least_size
    max_size = min(longest, arguments.size_limit(scope.max_size, least_size) or longest)
    least = support if scope.min_support is None else arguments.support_of(scope.min_support)
    least, budget = least_count(least, snapshot.n), arguments.budget(scope.max_itemsets)
    return Limits(required, usable, least, max_size, budget, snapshot.progress, choices), left_out


def within_budget(
    snapshot: Snapshot,
    search: Callable[[Limits], Found],
    limits: Limits,
    free: list[str],
    shortest: int = 2,
) -> tuple[Found, dict[str, Any]]:
    """Search, choosing the `free` limits if need be. Also return those that it chose."""
    reach = max(shortest, len(limits.required) + 1), int(snapshot.supports.max(initial=0))

    def changed(to: Limits) -> dict[str, Any]:
        return {
            key: getattr(to, key) for key in _LIMITS if getattr(to, key) != getattr(limits, key)
        }

    try:
        used, found = fitted(search, limits, free, *reach)
    except BudgetError as error:
        more = "time_limit" if isinstance(error, TimeLimitError) else "max_itemsets"
        advice = f"Allow more with {option(more)}, or narrow the search."
        with unless_over_budget():
            if more == "max_itemsets":
                remedy = changed(fitted(search, limits, _LIMITS, *reach, error)[0])
                advice = f"It fits with {given(**remedy)}. {option(more)} allows more."
                error.max_size = remedy.get("max_size") if len(remedy) == 1 else None
        error.args = (f"{error} It was cut short, so there is no result. {advice}",)
        raise
    return found, changed(used)


def chosen_notes(chosen: dict[str, Any]) -> list[str]:
    return [f"So that the search fits its budget, the result is that of {given(**chosen)}."] * bool(
        chosen
    )
