"""Finds the transactions that meet the conditions of `--where` on one key."""

import contextlib
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from idpi_store.arguments import Condition
from idpi_store.base.arrays import Array, Flags
from idpi_store.base.names import folded
from idpi_store.base.spelling import command
from idpi_store.datasets.keys import Key
from idpi_store.errors import UsageError
from idpi_store.results.display import printable, values_text


def meeting(key: Key, conditions: Sequence[Condition], store: str) -> Flags:
    """Flag the transactions that meet one of the conditions with =, and all of those with !=."""
    wanted = np.full(len(key.values) + 1, all(each.is_negated for each in conditions))
    for each in sorted(conditions, key=attrgetter("is_negated")):
        wanted[_values_meant(key, each.value, store)] = not each.is_negated
    return wanted[key.codes()]


def _values_meant(key: Key, typed: str, store: str) -> Flags:
    """Flag values, and last whether having none is meant."""
    texts = np.array([*key.values, ""], object)
    if (exact := texts == typed).any():
        return exact  # type: ignore[no-any-return]
    meant = (texts := np.array(list(map(folded, key.values)), object)) == folded(typed)
    low, is_range, high = map(str.strip, typed.partition(".."))
    if is_range and (low or high) and not meant.any():
        return np.append(_within(key, texts, low, high, store), False)
    with contextlib.suppress(ValueError):
        meant |= key.numbers == key.scale.number(typed)
    if not meant.any():
        raise _unknown(key, typed, store)
    return np.append(meant, False)


def _within(key: Key, texts: Array, low: str, high: str, store: str) -> Flags:
    """A range runs on the key's scale or, for an attribute with no numbers, as text sorts."""
    is_text, ends = len(texts) and np.isnan(key.numbers).all(), list[Any]()
    for typed in low, high:
        try:
            ends.append(
                None if not typed else folded(typed) if is_text else key.scale.number(typed)
            )
        except ValueError:
            raise _unknown(key, typed, store) from None
    places, (first, last) = texts if is_text else key.numbers, ends
    above = places == places if first is None else places >= first
    below = places == places if last is None else places <= last
    if first is None or last is None or first <= last:
        return above & below  # type: ignore[no-any-return]
    if key.scale.is_cyclic:
        return above | below  # type: ignore[no-any-return]
    raise UsageError(printable(f"The range of {key.name} runs backwards. Write {high}..{low}."))


def _unknown(key: Key, typed: str, store: str) -> UsageError:
    from idpi_store.base.near_names import near_names

    near = near_names(typed, key.values) if np.isnan(key.numbers).any() else []
    advice = f' Did you mean "{printable(near[0])}"?' if near else ""
    listed = values_text(key.values, 40) or "none"
    more = f" {command('info')} has them all." * (len(key.values) > 40)
    return UsageError(
        f'No {printable(key.name)} "{printable(typed)}" in {store}.{advice} Its values are '
        f"{listed}.{more}"
    )
