"""The keys of transactions: their attributes, their batch, and what follows from their date."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import NO_DATE, Floats, Ints, distinct
from idpi_store.base.names import column_key, column_meant, folded
from idpi_store.base.spelling import command, option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.results.display import names_text, printable
from idpi_store.storage import attribute_values, batches, local_times, row_blocks

_BYTES_A_TRANSACTION = 40
"""At the peak of selecting or dividing, as measured on the synthetic shapes."""
_EPOCH = date(1970, 1, 1).toordinal()
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"


class Scale(NamedTuple):
    """How the values of a key are ordered. `number` raises ValueError for text that is none."""

    number: Callable[[str], float]
    text: Callable[[int], str] = str
    is_cyclic: bool = False


def _whole(text: str, least: int = 0, most: float = math.inf) -> int:
    if not least <= (number := int(text)) <= most:
        raise ValueError(text)
    return number


def _date(year: int, month: int, day: int) -> date:
    if year < 1000:
        raise ValueError(year)
    return date(year, month, day)


def _day_number(text: str) -> int:
    year, month, day = map(int, text.split("-"))
    return _date(year, month, day).toordinal() - _EPOCH


def _month_number(text: str) -> int:
    year, month = map(int, text.split("-"))
    return 12 * (_date(year, month, 1).year - 1970) + month - 1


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
        Scale(_day_number, lambda day: str(np.datetime64(day, "D"))),
    ),
    "year": (lambda hours: _in_units("Y", hours) + 1970, Scale(partial(_whole, least=1000))),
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
    "hour": (lambda hours: hours % 24, Scale(partial(_whole, most=23), is_cyclic=True)),
    "days_ago": (lambda hours: hours.max() // 24 - hours // 24, Scale(_whole)),
}
OWN_KEYS = "batch", "size", *_CALENDAR
"""The keys that the store works out itself. The calendar is that of the clock as it was written."""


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
    return _numbered("size", sizes, Scale(_whole))


_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_RUNS = re.compile(r"(\d{1,300})|(\D+)")


def number_or_nan(text: str) -> float:
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def _decimal(text: str) -> float:
    if math.isnan(number := number_or_nan(text)):
        raise ValueError(text)
    return number


ATTRIBUTE = Scale(_decimal)


def natural_place(text: str) -> list[tuple[float, str]]:
    """Sort text with its runs of digits as numbers, as in S2, S10 and in 5-9, 10-17, 65+."""
    if not math.isnan(number := number_or_nan(text)):
        return [(number, "")]
    return [(float(digits or "inf"), rest) for digits, rest in _RUNS.findall(folded(text))]


class Keys:
    """The keys of all transactions of one state of the store, with sizes as they are stored."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._db, self._state = snapshot.db, snapshot.state
        self._attributes = attribute_values.load_keys(snapshot.db)
        self.is_dated = snapshot.is_dated

    @cached_property
    def blocks(self) -> tuple[Ints, row_blocks.Columns]:
        """Each transaction's row id, and its columns."""
        return row_blocks.load_all(self._db, self._state)

    def sizes(self, positions: Ints) -> Ints:
        return np.asarray(self.blocks[1].sizes[:, positions].sum(axis=0, dtype=np.int64))

    @cached_property
    def _values(self) -> dict[str, dict[int, str]]:
        return attribute_values.load_values(self._db)

    @property
    def names(self) -> list[str]:
        return [*self._attributes, *(OWN_KEYS if self.is_dated else OWN_KEYS[:2])]

    def has(self, typed: str) -> bool:
        name = column_meant(arguments.banded_key(typed).name, self.names)
        return name is not None and (name != "hour" or self._is_timed)

    def resolve(self, typed: str) -> str:
        """Return the key that is meant. Keys match as the names of columns do."""
        if (name := column_meant(typed, self.names)) is not None:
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

    def resolve_banded(self, typed: str) -> str:
        """Like `resolve`, for a key that may be followed by bands."""
        key = arguments.banded_key(typed)
        if "=" in key.name and column_meant(key.name, self.names) is None:
            raise arguments.not_bands(typed)
        return str(key._replace(name=self.resolve(key.name)))

    def key(self, name: str) -> Key:
        """Return any of `names`."""
        if name == "size":
            return size_key(self.blocks[1].n_items())
        if name in self._attributes:
            return self._attribute(name)
        if name == "batch":
            return self._batch()
        (hours, which), (number_of, scale) = self._hours, _CALENDAR[name]
        if name == "hour" and not self._is_timed:
            raise UsageError(f'The key "hour" needs times, and {self._db.name} has only dates.')
        key = _numbered(name, number_of(hours), scale)
        return key._replace(codes=lambda: np.append(key.codes(), np.int32(-1))[which])

    @cached_property
    def _hours(self) -> tuple[Ints, Ints]:
        """The distinct hours since 1970, and each transaction's place among them or -1."""
        seconds = local_times.of_columns(self._db, self.blocks[1])
        dated, which = seconds != NO_DATE, np.full(len(seconds), -1, np.int32)
        hours, which[dated] = distinct(seconds[dated] // 3600)
        return hours, which

    @property
    def _is_timed(self) -> bool:
        return self.is_dated and bool((self._hours[0] % 24).any())

    def every_value(self) -> dict[str, Sequence[str]]:
        names = [name for name in self.names if name != "hour" or self._is_timed]
        sizes = size_key(np.flatnonzero(self._state.size_counts()))
        found = {name: (sizes if name == "size" else self.key(name)).values for name in names}
        return {name: values for name, values in found.items() if values}

    def _attribute(self, name: str) -> Key:
        held, text_of = self.blocks[1].attributes, self._values.get(name, {})
        occurs = np.bincount(held.ravel(), minlength=max(text_of, default=0) + 1)
        ids = np.fromiter(text_of, int, len(text_of))
        ids = ids[occurs[ids] > 0]
        values = np.array([text_of[at] for at in ids.tolist()], object)
        numbers = np.fromiter(map(number_or_nan, values), float, len(ids))
        order = np.argsort(numbers)
        if not (np.diff(numbers[order], prepend=-np.inf) > 0).all():
            order[:] = sorted(order, key=lambda at: (natural_place(values[at]), values[at]))
        places = np.full(len(occurs), -1, np.int32)
        places[ids[order]] = np.arange(len(ids))

        def codes() -> Ints:
            return places[held].max(axis=0, initial=-1)  # type: ignore[no-any-return]

        return Key(name, values[order].tolist(), numbers[order], ATTRIBUTE, codes)

    def _batch(self) -> Key:
        held = [batch for batch in batches.every_batch(self._db) if batch.n_transactions]
        names = list(dict.fromkeys(batch.name for batch in held))
        place = {name: at for at, name in enumerate(names)}
        places = np.array([place[batch.name] for batch in held], np.int32)

        def codes() -> Ints:
            return np.repeat(places, [batch.n_transactions for batch in held])

        return Key("batch", names, np.arange(len(names), dtype=float), Scale(names.index), codes)


def require_room_for_keys(snapshot: Snapshot) -> None:
    """Refuse if the arrays by transaction do not fit. Unlike the entries, they are held whole."""
    n, memory = snapshot.whole.n, snapshot.cache.memory
    what = f"The keys of {n:,} transactions"
    memory.require_room(_BYTES_A_TRANSACTION * n, what, "ask about the store as a whole")


def keys_of(snapshot: Snapshot) -> Keys:
    return snapshot.whole.kept("keys", None, partial(Keys, snapshot.whole))
