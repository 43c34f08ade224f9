"""Reads dates as people and programs write them, and never guesses at day and month."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from idpi_store.base.arrays import NO_DATE, Ints
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError, UsageError

DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"
YEAR_FIRST = "year-first"

_DAY = 86_400
_EPOCH = dt.date(1970, 1, 1)
_SERIAL_EPOCH = 25_569
"""The number that spreadsheets give to `_EPOCH`."""
_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_MONTHS = "january february march april may june july august september october november december"
_CLOCK = (
    r"(?i)^(?<day>.+?)(?:(?:t|,?\s+(?:at\s+)?)(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,][0-9]+)?)?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?"
    r"(?:(?<sign>[+-])(?<zone_hour>[0-9]{1,2}):?(?<zone_minute>[0-9]{2})?)?)?$"
)


def _advice() -> str:
    return f"Give its form, as in {given(date_format='%d/%m/%Y %H:%M')}."


class DateReader:
    """Reads dates under each order of day and month that the values so far allow."""

    def __init__(self, date_format: str | None, remembered: dict[str, Any]) -> None:
        order = _order_of(date_format) if date_format else None
        self._fixed = order or remembered.get("date_order")
        self.orders = [self._fixed] if self._fixed else [DAY_FIRST, MONTH_FIRST]
        pattern = date_format or remembered.get("date_format")
        self._pattern = pattern if pattern and "%" in pattern else None
        self._ambiguous: str | None = None
        self._stated = bool(date_format or self._pattern)
        self._days: set[str] = set()

    def seconds(self, text: pl.Series, where: Callable[[int], str]) -> dict[str, Ints]:
        """Return seconds since 1970, or NO_DATE, for each order that is still possible.

        `text` is stripped. `where(row)` names a row in a message.
        """
        values = text.unique(maintain_order=True)
        missing = values.str.to_lowercase().is_in(_MISSING)
        readings = self._readings(values)

        def quoted(marked: pl.Series) -> str:
            value = values.filter(marked)[0]
            return f'{where((text == value).arg_true()[0])}: "{value:.60}"'

        failed = {order: readings[order].is_null() & ~missing for order in self.orders}
        possible = [order for order in self.orders if not failed[order].any()]
        if not possible:
            order = max(self.orders, key=lambda order: failed[order].arg_true()[0])
            hopeless = failed[self.orders[0]] & failed[self.orders[-1]]
            if len(self.orders) > 1 and hopeless.any():
                raise InputError(f"{quoted(hopeless)} is not a date. {_advice()}")
            raise InputError(f"{quoted(failed[order])} is not a {order} date. {_advice()}")
        self.orders = possible
        differ = (readings[possible[0]] != readings[possible[-1]]).fill_null(False)
        if self._ambiguous is None and differ.any():
            self._ambiguous = quoted(differ)
        rows = text.cast(pl.Enum(values)).to_physical().to_numpy()
        return {order: readings[order].fill_null(NO_DATE).to_numpy()[rows] for order in possible}

    def settle(self) -> str:
        """Return an order that reads all values. Refuse if two do, with different dates."""
        if not self._stated and self._may_start_with_year():
            day = min(self._days)
            raise InputError(
                f'Dates such as "{day}" may start with the year. If so, add '
                f"{given(date_format=day[2].join(['%y', '%m', '%d']))}, or else "
                f"{' or '.join(given(date_format=order) for order in self.orders)}."
            )
        if len(self.orders) > 1 and self._ambiguous is not None:
            raise InputError(
                f"{self._ambiguous} is ambiguous: nothing shows whether the day or the month "
                f"comes first. Add {given(date_format=DAY_FIRST)} or "
                f"{given(date_format=MONTH_FIRST)}."
            )
        return self.orders[0]

    def _may_start_with_year(self) -> bool:
        """Tell whether dates such as 24/03/14 lie far closer together when read year first."""
        if not all(re.fullmatch(r"\d\d[./-]\d\d[./-]\d\d", day) for day in self._days):
            return False
        spans = []
        for order in YEAR_FIRST, *self.orders:
            numbers = [n for day in self._days if (n := _day_number(day, order)) is not None]
            if not numbers or len(numbers) < len(self._days):
                return False
            spans.append(max(numbers) - min(numbers))
        return spans[0] * 4 < min(spans[1:])

    def memory(self) -> dict[str, str | None]:
        order = self.orders[0] if len(self.orders) == 1 else None
        return {"date_order": order, "date_format": self._pattern}

    def _readings(self, values: pl.Series) -> dict[str, pl.Series]:
        sure = pl.repeat(None, len(values), dtype=pl.Int64, eager=True)
        for pattern in filter(None, [self._pattern, "%Y-%m-%d %H:%M:%S"]):
            sure = sure.fill_null(_by_pattern(values, pattern)) if sure.has_nulls() else sure
        if sure.has_nulls():
            sure = sure.fill_null(_by_number(values))
        if not sure.has_nulls():
            return dict.fromkeys(self.orders, sure)
        parts = values.str.extract_groups(_CLOCK).struct.unnest()
        clock = parts.select(_clock_seconds()).to_series()
        days = parts["day"].drop_nulls().unique()
        self._days.update(parts["day"].filter(sure.is_null()).drop_nulls().unique())
        self._days -= {day for day in days if day.lower() in _MISSING}
        readings = {}
        for order in self.orders:
            numbers = pl.Series([_day_number(day, order) for day in days], dtype=pl.Int64)
            number = parts["day"].replace_strict(days, numbers, default=None, return_dtype=pl.Int64)
            readings[order] = sure.fill_null(number * _DAY + clock)
        return readings


def _order_of(date_format: str) -> str | None:
    if date_format in (DAY_FIRST, MONTH_FIRST):
        return date_format
    if "%" not in date_format:
        raise UsageError(
            f'"{date_format}" is not a date format. Use {DAY_FIRST}, {MONTH_FIRST} or a pattern '
            'such as "%d/%m/%Y".'
        )
    first = re.search(r"%-?([demYy])", date_format)
    orders = {"d": DAY_FIRST, "e": DAY_FIRST, "m": MONTH_FIRST, "y": YEAR_FIRST}
    return orders.get(first[1]) if first else None


def _by_pattern(values: pl.Series, pattern: str) -> pl.Series:
    try:
        # Python writes a fraction of a second as ".%f", and Polars as "%.f".
        moments = values.str.to_datetime(pattern.replace(".%f", "%.f"), strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise UsageError(f'Cannot use "{pattern}" as {option("date_format")}: {error}') from None
    # %Y also matches a year of two digits.
    return moments.dt.epoch("s").set((moments.dt.year() < 1000).fill_null(False), None)


def _by_number(values: pl.Series) -> pl.Series:
    """Read spreadsheet day numbers and Unix times, which their size tells apart."""
    number = pl.first().cast(pl.Float64, strict=False)
    seconds = (
        pl.when(number.is_between(10_000, 80_000))
        .then(((number - _SERIAL_EPOCH) * _DAY).round())
        .when(number.is_between(1e8, 5e9))
        .then(number)
        .when(number.is_between(2.2e11, 5e12))
        .then(number // 1000)
    )
    return values.to_frame().select(seconds.cast(pl.Int64)).to_series()


def _clock_seconds() -> pl.Expr:
    """Return the time of day in UTC, from the groups of `_CLOCK`."""
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Int64).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half == "p").then(hour % 12 + 12).when(half == "a").then(hour % 12).otherwise(hour)
    )
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return hour * 3600 + minute * 60 + second - east * (zone_hour * 3600 + zone_minute * 60)


def _day_number(text: str, order: str) -> int | None:
    """Return the days since 1970 of a date without a time, or None if it is none."""
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    fields = re.findall(r"[^\s,./-]+", text)
    words = [field for field in fields if not field.isdecimal()]
    if len(fields) != 3 or len(words) > 1:
        return None
    if words:
        months = [at for at, name in enumerate(_MONTHS.split(), 1) if name.startswith(words[0])]
        fields.remove(words[0])
        day, year = fields[::-1] if len(fields[0]) == 4 else fields
        month = str(months[0]) if len(months) == 1 else "0"
    elif len(fields[0]) == 4 or order == YEAR_FIRST:
        year, month, day = fields
    else:
        day, month, year = fields if order == DAY_FIRST else (fields[1], fields[0], fields[2])
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return (dt.date(century + int(year), int(month), int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return None


def one_date(value: str, date_format: str | None, remembered: dict[str, Any]) -> int:
    """Return the seconds since 1970 of a date given as an option."""
    reader = DateReader(date_format, remembered)
    try:
        readings = reader.seconds(pl.Series([value]), lambda row: "The date")
        seconds = int(readings[reader.settle()][0])
    except InputError as error:
        problem = str(error).removeprefix("The date: ").split(". ")[0]
        raise UsageError(f"{problem}. Write the date as in 2024-12-31.") from None
    if seconds == NO_DATE:
        raise UsageError(f'"{value}" is not a date. Write the date as in 2024-12-31.')
    return seconds


def latest(known: Ints, owners: Ints, seconds: Ints, n_owners: int) -> Ints:
    """Return `known`, grown to at least `n_owners`, with each owner's latest of `seconds`."""
    if len(known) < n_owners:
        known = np.append(known, np.full(max(n_owners - len(known), len(known)), NO_DATE))
    np.maximum.at(known, owners, seconds)
    return known
