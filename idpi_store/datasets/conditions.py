"""Finds the values of a key that are meant by the conditions of `--where`, or by bands."""

import contextlib
import math
import re
from collections.abc import Callable, Sequence
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np

from idpi_store.arguments import Condition
from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.names import folded
from idpi_store.base.spelling import command
from idpi_store.datasets.keys import ATTRIBUTE, Key, natural_place, number_or_nan
from idpi_store.errors import UsageError
from idpi_store.results.display import printable, values_text

_DIGIT = re.compile(r"\d")


def meeting(key: Key, conditions: Sequence[Condition], store: str) -> Flags:
    """Flag the transactions that meet one of the conditions with =, and all of those with !=."""
    ends = [each.value for each in conditions if not each.is_negated]
    for low, high in product(ends, ends):
        is_open = low.endswith("..") and high.startswith("..")
        if is_open and (_values_meant(key, low, store) & _values_meant(key, high, store)).any():
            raise UsageError(
                printable(
                    f"Conditions on one key mean any of them, so {low} and {high} would select "
                    f"every {key.name}. For what lies between, write {key.name}={low}{high[2:]}"
                )
            )
    wanted = np.full(len(key.values) + 1, all(each.is_negated for each in conditions))
    for each in sorted(conditions, key=attrgetter("is_negated")):
        wanted[_values_meant(key, each.value, store)] = not each.is_negated
    return wanted[key.codes()]


def banded(key: Key, bands: Sequence[str], store: str) -> Ints:
    """Return for each value the first of the ranges that holds it, or their number. Then -1."""
    held = [_values_meant(key, band, store)[:-1] for band in bands]
    return np.append(np.argmax([*held, np.ones(len(key.values), bool)], axis=0), -1)


def _values_meant(key: Key, typed: str, store: str) -> Flags:
    """Flag values, and last whether having none is meant."""
    texts = np.array([*key.values, ""], object)
    if (exact := texts == typed).any():
        return exact  # type: ignore[no-any-return]
    meant = np.array(list(map(folded, key.values)), object) == folded(typed)
    low, is_range, high = map(str.strip, typed.partition(".."))
    if is_range and (low or high) and not meant.any():
        return np.append(_within(key, low, high, store), False)
    with contextlib.suppress(ValueError, OverflowError):
        meant |= key.numbers == key.scale.number(typed)
    if not meant.any():
        raise _unknown(key, typed, store)
    return np.append(meant, False)


def _within(key: Key, low: str, high: str, store: str) -> Flags:
    ends = list(filter(None, [low, high]))
    place: Callable[[str], Any] = key.scale.number
    places: list[Any] = key.numbers.tolist()
    if key.scale is ATTRIBUTE and not _runs_as_numbers(key, ends):
        # From 65 up is not also "unknown".
        place, needs_digit = natural_place, all(map(_DIGIT.search, ends))
        places = [
            place(value) if _DIGIT.search(value) or not needs_digit else None
            for value in key.values
        ]
    bounds = {}
    for typed in ends:
        try:
            bounds[typed] = place(typed)
        except (ValueError, OverflowError):
            raise _unknown(key, typed, store) from None
    above: Flags = np.array([x is not None and (not low or x >= bounds[low]) for x in places], bool)
    below: Flags = np.array(
        [x is not None and (not high or x <= bounds[high]) for x in places], bool
    )
    if not (low and high and bounds[low] > bounds[high]):
        return above & below
    # Nine to five is more likely a working day than twenty-one hours.
    if key.scale.is_cyclic and not (key.name == "hour" and bounds[low] <= 12):
        return above | below
    advice = "Hours run from 0 to 23." if key.name == "hour" else f"Write {high}..{low}"
    raise UsageError(printable(f"The range of {key.name} runs backwards. {advice}"))


def _runs_as_numbers(key: Key, ends: list[str]) -> bool:
    """Numbers do as ends unless some value, such as 65+ or $5, is only partly one."""
    if any(math.isnan(number_or_nan(end)) for end in ends):
        return False
    others = (key.values[at] for at in np.flatnonzero(np.isnan(key.numbers)))
    odd = next(filter(_DIGIT.search, others), None)
    if odd is not None and not set(ends) <= set(key.values):
        raise UsageError(
            f'{printable(key.name)} has values such as "{printable(odd)}" that are not numbers, so '
            "a range must start and end with values. In order, they are "
            f"{values_text(key.values, 40)}."
        )
    return odd is None


def _unknown(key: Key, typed: str, store: str) -> UsageError:
    from idpi_store.base.near_names import near_names

    advice, is_named = "", key.scale is ATTRIBUTE or key.name == "batch"
    if "," in typed:
        advice = " For any of several values, repeat the condition."
    elif is_named and (near := near_names(typed, key.values)):
        advice = f' Did you mean "{printable(near[0])}"?'
    most = 40 if is_named or len(key.values) <= 24 else 4
    more = f" {command('info')} has them all in JSON." * (is_named and len(key.values) > most)
    return UsageError(
        f'No {printable(key.name)} "{printable(typed)}" in {store}.{advice} Its values are '
        f"{values_text(key.values, most) or 'none'}.{more}"
    )
