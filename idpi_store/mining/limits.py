"""What the discovery searches share: their constraints, and how they refuse to outgrow them."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import given, option
from idpi_store.errors import BudgetError, MemoryLimitError, TimeLimitError

Result = TypeVar("Result")

_LIMITS = "max_size", "min_support"


@dataclass(frozen=True)
class Limits:
    """Which itemsets qualify, and what a search may spend."""

    required: Ints
    usable: Flags
    """The items that may be added to the required ones."""
    min_support: int
    max_size: int
    budget: int
    progress: Progress
    choices: Sequence[Flags] = ()
    """A result holds one or more of the items that each of these flags."""

    def admits(self, itemsets: Ints) -> Flags:
        return holding_each(itemsets, self.choices)

    def afford(self, n_itemsets: float, max_size: int | None = None) -> None:
        """Raise BudgetError unless the budget holds `n_itemsets`, which `max_size` would spare."""
        if n_itemsets > self.budget:
            error = BudgetError(f"The search needs more than {self.budget:,} itemsets.")
            error.max_size = max_size
            raise error


def holding_each(itemsets: Ints, choices: Sequence[Flags]) -> Flags:
    """Flag the lines that hold an item from each of the `choices`."""
    held = np.ones(len(itemsets), bool)
    for choice in choices:
        held &= choice[itemsets].any(axis=1)
    return held


def within_budget(
    search: Callable[[Limits], Result],
    limits: Limits,
    supports: Ints,
    free: list[str],
    shortest: int = 2,
) -> tuple[Result, dict[str, Any]]:
    """Search, choosing the `free` limits if need be. Also return those that it chose."""
    reach = max(shortest, len(limits.required) + 1), int(supports.max(initial=0))

    def changed(to: Limits) -> dict[str, Any]:
        return {
            key: getattr(to, key) for key in _LIMITS if getattr(to, key) != getattr(limits, key)
        }

    try:
        used, found = _fitted(search, limits, free, *reach)
    except MemoryLimitError:
        raise
    except BudgetError as error:
        more = "time_limit" if isinstance(error, TimeLimitError) else "max_itemsets"
        advice = f"Allow more with {option(more)}, or narrow the search."
        with unless_over_budget():
            if more == "max_itemsets":
                fitting = _fitted(search, limits, _LIMITS, *reach, error)[0]
                if fitting.min_support == limits.min_support:
                    fitting = _longest(search, fitting, limits.max_size - 1)
                remedy = changed(fitting)
                advice = f"It fits with {given(**remedy)}. {option(more)} allows more."
                error.max_size = remedy.get("max_size") if len(remedy) == 1 else None
        error.args = (f"{error} It was cut short, so there is no result. {advice}",)
        raise
    return found, changed(used)


def _fitted(
    search: Callable[[Limits], Result],
    limits: Limits,
    free: Collection[str],
    shortest: int,
    most_support: int,
    failure: BudgetError | None = None,
) -> tuple[Limits, Result]:
    """Search, tightening the `free` ones of max_size and min_support until the budget suffices.

    The size goes first, but not below `shortest`. `failure` is that of `limits`, if it is known.
    """
    while True:
        if failure is not None:
            size, support = max(failure.max_size or 0, shortest), limits.min_support
            if "max_size" in free and limits.max_size > shortest:
                limits = replace(limits, max_size=min(size, limits.max_size - 1))
            elif "min_support" in free and support < most_support:
                higher = min(2 * support, (support + most_support + 1) // 2)
                limits = replace(limits, min_support=higher)
            else:
                raise failure
        try:
            return limits, search(limits)
        except (TimeLimitError, MemoryLimitError):
            raise
        except BudgetError as error:
            failure = error


def _longest(search: Callable[[Limits], object], fitting: Limits, most: int) -> Limits:
    """Raise the size of limits that fit for as long as they do."""
    with unless_over_budget():
        while fitting.max_size < most:
            search(longer := replace(fitting, max_size=fitting.max_size + 1))
            fitting = longer
    return fitting


@contextlib.contextmanager
def unless_over_budget() -> Iterator[None]:
    """Abandon a shortcut that needs too much room. Running out of time still stops all."""
    try:
        yield
    except BudgetError as error:
        if isinstance(error, TimeLimitError):
            raise
