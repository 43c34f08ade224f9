"""Reads dates with Polars' parser, and never guesses at day and month."""

import re
from collections.abc import Callable, Iterable

import polars as pl

from idpi_store.base.arrays import NO_DATE, Ints
from idpi_store.base.spelling import given, option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.specification import Specification
from idpi_store.readers.words import MISSING

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"

_PARTS = r"^(?<day>.+?)(?:(?:t|,?\s+(?:at\s+)?)(?<clock>\d\d?:\d\d.*))?$"
_ORDERED = {
    DAY_FIRST: ["%d %m %Y", "%d %m %y"],
    MONTH_FIRST: ["%m %d %Y", "%m %d %y"],
    YEAR_FIRST: ["%y %m %d"],
}
_DAYS = ["%Y %m %d", "%d %B %Y", "%d %B %y", "%B %d %Y", "%B %d %y", "%Y %B %d"]
_CLOCKS = [
    f"%Y %m %d {clock}{zone}"
    for zone in ("", "%#z")
    for clock in ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
]
_TIDY_DAY = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(st|nd|rd|th)\b": "$2",
    r"^(\d{4})(\d\d)(\d\d)$": "$1 $2 $3",
    r"\bsept\b": "sep",
    r"(\d)([a-z])": "$1 $2",
    r"([a-z])(\d)": "$1 $2",
    r"[\s,./-]+": " ",
}
_TIDY_CLOCK = {
    r"\s|z$|utc|gmt": "",
    ",": ".",
    r"([ap])\.m\.?": "${1}m",
    r"([+-])(\d)(:|$)": "${1}0$2$3",
}
_AFTER_A_TIME = r"(?i)(?::\d\d|t\d{4,6})(?:[.,]\d+)?[\sapm.]*(?:utc|gmt)?\s*"
_OFFSET = r"([+-])(\d\d?):?(\d\d)?(?:\s|$)"
_BASIC_TIME = r"^(\d{8})t(\d\d)(\d\d)"
_SERIAL_EPOCH = 25_569
"""The number that spreadsheets give to the first day of 1970."""


class DateReader:
    """Reads dates under each order of day and month that the values so far allow."""

    def __init__(self, date_format: str | None, known: Specification) -> None:
        order = (_order_of(date_format) if date_format else None) or known.date_order
        self.orders = [order] if order else [DAY_FIRST, MONTH_FIRST]
        pattern = date_format or known.date_format
        self.pattern = pattern if pattern and "%" in pattern else None
        self._stated = bool(pattern)
        self._ambiguous: str | None = None
        self._days: set[str] = set()
        self.offsets: Ints | None = None
        """The minutes by which each row last read was ahead of UTC, once any has been."""

    def seconds(
        self, columns: list[pl.Series], lines: Ints, where: Callable[[int], str]
    ) -> dict[str, Ints]:
        """Return seconds since 1970, or NO_DATE, for each order that is still possible.

        `columns` holds the dates, and maybe then their times.
        """
        text = columns[0]
        for time in columns[1:]:
            odd = _time_of_day(time.str.to_lowercase()).is_null() & _is_given(time)
            for row in () if self.pattern else odd.arg_true():
                raise InputError(
                    f'{where(lines[row])}: "{time[row]:.60}" is not a time such as 15:30. Name the '
                    f"column of dates first, or give the form of both with {option('date_format')}."
                )
            # A typed column of days gives midnight as its time.
            whole = text.str.replace(r"[ T]0?0:00(:00)?$", "") + " " + time
            text = whole.zip_with(_is_given(text) & _is_given(time), text)
        values = text.unique(maintain_order=True)
        readings = self._readings(values.set(~_is_given(values), None))

        def quoted(marked: pl.Series) -> str:
            value = values.filter(marked)[0]
            return f'{where(lines[(text == value).arg_true()[0]])}: "{value:.60}"'

        failed = {order: readings[order].is_null() & _is_given(values) for order in self.orders}
        if not (possible := [order for order in self.orders if not failed[order].any()]):
            order = max(self.orders, key=lambda order: failed[order].arg_true()[0])
            raise InputError(
                f"{quoted(failed[order])} is not a date, at least not a {order} one. Give its "
                f"form, as in {given(date_format='%d/%m/%Y %H:%M')}."
            )
        self.orders = possible
        differ = (readings[possible[0]] != readings[possible[-1]]).fill_null(False)
        if self._ambiguous is None and differ.any():
            self._ambiguous = quoted(differ)
        places = text.cast(pl.Enum(values)).to_physical().to_numpy()
        minutes = self._minutes_ahead(values).fill_null(0)
        if (odd := ~minutes.is_between(-12 * 60, 14 * 60)).any():
            raise InputError(f"{quoted(odd)} ends in an offset that no time zone has.")
        if self.offsets is not None or (minutes != 0).any():
            self.offsets = minutes.to_numpy()[places]
        return {order: readings[order].fill_null(NO_DATE).to_numpy()[places] for order in possible}

    def settle(self) -> str:
        """Return an order that reads all values. Refuse if two do, with different dates."""
        orders = " or ".join(given(date_format=order) for order in self.orders)
        if not self._stated and self._may_start_with_year():
            day = min(self._days)
            raise InputError(
                f'Dates such as "{day}" may start with the year. If so, add '
                f"{given(date_format=day[2].join(['%y', '%m', '%d']))}, or else {orders}."
            )
        if len(self.orders) > 1 and self._ambiguous is not None:
            raise InputError(
                f"{self._ambiguous} is ambiguous: nothing shows whether the day or the month "
                f"comes first. Add {orders}."
            )
        return self.orders[0]

    def _may_start_with_year(self) -> bool:
        """Tell whether dates such as 24/03/14 lie far closer together when read year first."""
        days = pl.Series(list(self._days), dtype=pl.String)
        if days.is_empty() or not days.str.contains(r"^\d\d[./-]\d\d[./-]\d\d$").all():
            return False
        read = (
            _parsed(_tidied(days, _TIDY_DAY), _ORDERED[order])
            for order in (YEAR_FIRST, *self.orders)
        )
        first, *others = (each.to_numpy().max() - each.to_numpy().min() for each in read)
        return bool(first * 4 < min(others))

    def names_zone(self, value: str) -> bool:
        is_utc = re.search(_AFTER_A_TIME + "(z|utc|gmt)", value)
        return bool(is_utc) or self._minutes_ahead(pl.Series([value]))[0] is not None

    def _minutes_ahead(self, values: pl.Series) -> pl.Series:
        """Return each value's offset, or null. Only one that fits a pattern has it anywhere."""
        minutes = _offsets(values, _AFTER_A_TIME)
        if self.pattern and re.search("%[:#]*z", self.pattern):
            fitting = values.set(_parsed(values, [self.pattern]).is_null(), None)
            minutes = _offsets(fitting, ".*").fill_null(minutes)
        return minutes

    def _readings(self, values: pl.Series) -> dict[str, pl.Series]:
        sure = _parsed(values, filter(None, [self.pattern, "%Y-%m-%d %H:%M:%S"]))
        sure = sure.fill_null(_by_number(values))
        if sure.null_count() == values.null_count():
            return dict.fromkeys(self.orders, sure)
        rest = values.set(sure.is_not_null(), None).str.to_lowercase()
        rest = rest.str.replace(_BASIC_TIME, "$1 $2:$3").str.replace(r"( \d\d:\d\d)(\d\d)", "$1:$2")
        day, clock = rest.str.extract_groups(_PARTS).struct.unnest().get_columns()
        self._days.update(day.drop_nulls().unique())
        time = _time_of_day(clock.fill_null("0:00"))
        tidy = _tidied(day, _TIDY_DAY)
        # A space in a pattern also matches none, so that 2010-12 would pass for 20 10 12.
        tidy = tidy.set(tidy.str.count_matches(" ") != 2, None)
        plain = _parsed(tidy, _DAYS).fill_null(_by_number(day))
        days = {order: plain.fill_null(_parsed(tidy, _ORDERED[order])) for order in self.orders}
        return {order: sure.fill_null(days[order] + time) for order in self.orders}


def _offsets(values: pl.Series, after: str) -> pl.Series:
    zoned = values.set(~values.str.contains(after + _OFFSET), None)
    sign, hours, minutes = zoned.str.extract_groups(after + _OFFSET).struct.unnest()
    return (sign + "1").cast(int) * (60 * hours.cast(int) + minutes.cast(int).fill_null(0))


def _is_given(text: pl.Series) -> pl.Series:
    return ~text.str.to_lowercase().is_in(MISSING)


def _time_of_day(clock: pl.Series) -> pl.Series:
    return _parsed("1970 01 01 " + _tidied(clock, _TIDY_CLOCK), _CLOCKS)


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


def _tidied(text: pl.Series, changes: dict[str, str]) -> pl.Series:
    tidy = distinct = text.unique().drop_nulls()
    for pattern, replacement in changes.items():
        tidy = tidy.str.replace_all(pattern, replacement)
    return text.replace(distinct, tidy.str.strip_chars())


def _parsed(text: pl.Series, patterns: Iterable[str]) -> pl.Series:
    """Return the seconds since 1970 under the first pattern that fits each value."""
    seconds = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for pattern in patterns:
        if seconds.null_count() > text.null_count():
            # Python writes a fraction of a second as ".%f", and Polars as "%.f".
            full, form = text, pattern.replace(".%f", "%.f")
            if "%H" in form and "%M" not in form:
                full, form = text + ":00", form + ":%M"
            try:
                moments = full.str.to_datetime(form, strict=False)
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("\n")[0]
                raise UsageError(
                    f'Cannot use "{pattern}" as {option("date_format")}: {cause}'
                ) from None
            # %Y also matches a year of two digits.
            early = (moments.dt.year() < 1000).fill_null(False)
            seconds = seconds.fill_null(moments.dt.epoch("s").set(early, None))
    return seconds


def _by_number(values: pl.Series) -> pl.Series:
    """Read spreadsheet day numbers and Unix times, which their size tells apart."""
    # Other spellings of dates have those sizes too: 010324, 2024031415 and 2403141530.
    text, day_and_hour = pl.first(), r"(0[1-9]|1[0-2])[0-3]\d[0-2]\d"
    stamp = rf"^(20[0-3]\d{day_and_hour}|2\d{day_and_hour}[0-5]\d)$"
    is_number = ~(text.str.starts_with("0") | text.str.contains(stamp).all())
    number = pl.when(is_number).then(text.cast(pl.Float64, strict=False))
    seconds = (
        pl.when(number.is_between(10_000, 80_000))
        .then(((number - _SERIAL_EPOCH) * 86_400).round())
        .when(number.is_between(1e8, 5e9))
        .then(number)
        .when(number.is_between(2.2e11, 5e12))
        .then(number // 1000)
    )
    return values.to_frame().select(seconds.cast(pl.Int64)).to_series()
