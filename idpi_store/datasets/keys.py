"""The keys of transactions: their attributes, their batch, and what follows from their date."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import NO_DATE, Floats, Ints, distinct
from idpi_store.base.names import column_key
from idpi_store.base.spelling import command, option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import names_text, printable
from idpi_store.storage import attribute_values, batches, row_blocks

_EPOCH = date(1970, 1, 1).toordinal()
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"


class Scale(NamedTuple):
    """How the values of a key are ordered. `number` raises ValueError for text that is none."""

    number: Callable[[str], float]
    text: Callable[[int], str] = str
    is_cyclic: bool = False


def _month_number(text: str) -> int:
    year, month = map(int, text.split("-"))
    return 12 * (date(year, month, 1).year - 1970) + month - 1


def _week_number(text: str) -> int:
    year, week = map(int, re.split("-?w", text, flags=re.IGNORECASE))
    return (date.fromisocalendar(year, week, 4).toordinal() - _EPOCH) // 7


def _weekday_number(text: str) -> int:
    (number,) = (at for at, name in enumerate(_WEEKDAYS) if name.startswith(text.lower()))
    return number


def _in_units(unit: str, hours: Ints) -> Ints:
    return hours.astype("datetime64[h]").astype(f"datetime64[{unit}]").astype(np.int64)


# The first day of 1970 was a Thursday, and an ISO week lies in the year of its Thursday.
_CALENDAR: dict[str, tuple[Callable[[Ints], Ints], Scale]] = {
    "date": (
        lambda hours: hours // 24,
        Scale(
            lambda text: date.fromisoformat(text).toordinal() - _EPOCH,
            lambda day: str(np.datetime64(day, "D")),
        ),
    ),
    "year": (lambda hours: _in_units("Y", hours) + 1970, Scale(int)),
    "month": (
        partial(_in_units, "M"),
        Scale(_month_number, lambda month: str(np.datetime64(month, "M"))),
    ),
    "week": (
        lambda hours: (hours // 24 + 3) // 7,
        Scale(
            _week_number,
            lambda week: "{}-W{:02}".format(*date.fromordinal(_EPOCH + 7 * week).isocalendar()),
        ),
    ),
    "weekday": (
        lambda hours: (hours // 24 + 3) % 7,
        Scale(_weekday_number, lambda day: _WEEKDAYS[day][:3], is_cyclic=True),
    ),
    "hour": (lambda hours: hours % 24, Scale(int, is_cyclic=True)),
    "days_ago": (lambda hours: hours.max() // 24 - hours // 24, Scale(int)),
}
OWN_KEYS = "batch", "size", *_CALENDAR
"""The keys that the store works out itself."""


class Key(NamedTuple):
    name: str
    values: list[str]
    """Those that occur, in their natural order."""
    numbers: Floats
    """Each value's place on the scale, or NaN."""
    scale: Scale
    codes: Callable[[], Ints]
    """Gives each transaction's position in `values`, or -1 if it has none."""


def _numbered(name: str, numbers: Ints, scale: Scale) -> Key:
    levels, codes = distinct(numbers)
    return Key(
        name, list(map(scale.text, levels.tolist())), levels.astype(float), scale, lambda: codes
    )


def size_key(sizes: Ints) -> Key:
    return _numbered("size", sizes, Scale(int))


def _number_or_nan(text: str) -> float:
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", text) else math.nan


def _decimal(text: str) -> float:
    if math.isnan(number := _number_or_nan(text)):
        raise ValueError(text)
    return number


class Keys:
    """The keys of all transactions of one state of the store. Size depends on the selection."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._db, self._state = snapshot.db, snapshot.state
        self._attributes = attribute_values.load_values(snapshot.db)
        self.is_dated = snapshot.is_dated

    @cached_property
    def blocks(self) -> tuple[Ints, row_blocks.Columns]:
        """Each transaction's row id, and its columns."""
        return row_blocks.load_all(self._db, self._state)

    @property
    def names(self) -> list[str]:
        return [*self._attributes, *(OWN_KEYS if self.is_dated else OWN_KEYS[:2])]

    def find(self, typed: str) -> str | None:
        """Return the key that is meant. Keys match as the names of columns do."""
        names = self.names
        meant = (name for name in names if column_key(name) == column_key(typed))
        return typed if typed in names else next(meant, None)

    def resolve(self, typed: str) -> str:
        if (name := self.find(typed)) is not None:
            return name
        store, shown = self._db.name, printable(typed)
        if column_key(typed) in map(column_key, _CALENDAR):
            fault = f'The key "{shown}" needs dates, and {store} has none.'
        else:
            fault = f'No key "{shown}" in {store}.'
        raise UsageError(
            f"{fault} Its keys are {names_text(self.names)}. {command('add')} loads more with "
            f"{option('attribute')} and {option('date')}."
        )

    def key(self, name: str) -> Key:
        """Return any of `names` but size."""
        if name in self._attributes:
            return self._attribute(name)
        if name == "batch":
            return self._batch()
        (hours, which), (number_of, scale) = self._hours, _CALENDAR[name]
        key = _numbered(name, number_of(hours), scale)
        return key._replace(codes=lambda: np.append(key.codes(), np.int32(-1))[which])

    @cached_property
    def _hours(self) -> tuple[Ints, Ints]:
        """The distinct hours since 1970, and each transaction's place among them or -1."""
        seconds = self.blocks[1].seconds()
        dated, which = seconds != NO_DATE, np.full(len(seconds), -1, np.int32)
        hours, which[dated] = distinct(seconds[dated] // 3600)
        return hours, which

    def _attribute(self, name: str) -> Key:
        held, text_of = self.blocks[1].attributes, self._attributes[name]
        occurs = np.bincount(held.ravel(), minlength=max(text_of) + 1)
        numbers = {at: _number_or_nan(text) for at, text in text_of.items() if occurs[at]}
        ids = sorted(
            numbers,
            key=lambda at: (math.inf if math.isnan(numbers[at]) else numbers[at], text_of[at]),
        )
        places = np.full(len(occurs), -1, np.int32)
        places[ids] = np.arange(len(ids))
        values, ordered = [text_of[at] for at in ids], np.array([numbers[at] for at in ids])
        return Key(
            name, values, ordered, Scale(_decimal), lambda: places[held].max(axis=0, initial=-1)
        )

    def _batch(self) -> Key:
        held = [batch for batch in batches.every_batch(self._db) if batch.n_transactions]
        names = list(dict.fromkeys(batch.name for batch in held))
        place = {name: at for at, name in enumerate(names)}
        places = np.array([place[batch.name] for batch in held], np.int32)

        def codes() -> Ints:
            return np.repeat(places, [batch.n_transactions for batch in held])

        return Key("batch", names, np.arange(len(names), dtype=float), Scale(names.index), codes)


def keys_of(snapshot: Snapshot) -> Keys:
    return snapshot.whole.kept("keys", None, partial(Keys, snapshot.whole))


def every_value(snapshot: Snapshot) -> dict[str, Sequence[str]]:
    """Return each key's values, for the whole store."""
    keys, sizes = keys_of(snapshot), size_key(np.flatnonzero(snapshot.state.size_counts()))
    found = {name: (sizes if name == "size" else keys.key(name)).values for name in keys.names}
    return {name: values for name, values in found.items() if values}
