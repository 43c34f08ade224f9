"""How often each group is complete over time."""

from typing import Any

import numpy as np

from idpi_store.base.ragged import recode
from idpi_store.datasets.keys import Key, keys_of
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.selection import Subset
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.datasets.strata import breakdown
from idpi_store.results.columns import ItemLists
from idpi_store.results.display import share_text, telling, trend_scale
from idpi_store.results.sentences import trend_text
from idpi_store.results.table import Results, Row

_FEWEST_PERIODS = 8
_MOST_PERIODS = 200
"""Over a longer span, those without transactions are left out."""


def trends(snapshot: Snapshot, groups: Results[Row]) -> dict[str, Any]:
    """Return each group's support in each period, those without transactions among them."""
    if not (snapshot.is_dated and len(groups)):
        return {}
    key, periods = _periods(snapshot)
    if len(periods) < 2:
        return {}
    cores, catalog = groups.columns["items"], snapshot.catalog
    assert isinstance(cores, ItemLists)
    itemsets = recode(catalog.codes_of(cores), catalog.ids)
    sizes, supports = np.zeros(len(periods), int), np.zeros((len(groups), len(periods)), int)
    for value, part in breakdown(snapshot, key.name).items():
        if value is not None:
            at = periods.index(value)
            sizes[at], supports[:, at] = part.n, OnDemand(part).count(itemsets)
    shares, totals = (supports / np.maximum(sizes, 1)).tolist(), sizes.tolist()
    scales = [trend_scale(each, totals) for each in shares]
    return {
        "key": key.name,
        "periods": periods,
        "sizes": totals,
        "telling": telling(totals),
        "supports": supports.tolist(),
        "scales": [[scale, share_text(scale)] for scale in scales],
        "says": [trend_text(periods, each, totals) for each in shares],
    }


def _periods(snapshot: Snapshot) -> tuple[Key, list[str]]:
    """Return the coarsest key that gives enough periods, and those from the first to the last."""
    for name in ("year", "month", "week", "date"):
        key, held = _held(snapshot, name)
        if len(span := range(held[0], held[-1] + 1)) >= _FEWEST_PERIODS:
            break
    return key, list(map(key.scale.text, span if len(span) <= _MOST_PERIODS else held))


def _held(snapshot: Snapshot, name: str) -> tuple[Key, list[int]]:
    """Return a key of the calendar, and the numbers of its values that occur."""
    key = keys_of(snapshot).key(name)
    codes = key.codes()[snapshot.positions] if isinstance(snapshot, Subset) else key.codes()
    return key, key.numbers[np.unique(codes[codes >= 0])].astype(int).tolist()


def date_range(snapshot: Snapshot) -> str:
    """Return a clause that names the first day and the last, if there are any."""
    if not snapshot.is_dated:
        return ""
    key, days = _held(snapshot, "date")
    first, last = map(key.scale.text, (days[0], days[-1]))
    return f", on {first}" if first == last else f", from {first} to {last}"
