"""Checks the values of options, once, at the boundary."""

import math
import re
from collections.abc import Collection, Iterable
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

from idpi_store.base.memory import Memory
from idpi_store.base.names import column_key, item_name
from idpi_store.base.spelling import command, given, option
from idpi_store.errors import UsageError
from idpi_store.results.display import printable
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, MEASURES, Measure

Items: TypeAlias = Iterable[object] | str | None

DEFAULT_BUDGET = 3_000_000
LARGEST_BUDGET = 100_000_000

_CONDITION = re.compile(r"([^=]*[^=!<>\s])\s*(!?=)(.*)", re.DOTALL)
_RANGE = re.compile(r"\S+\.\.\S*|\.\.\S+")


def as_list(values: object) -> list[Any]:
    """Return an option that may be given never, once or many times as a list."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _refusal(keyword: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{option(keyword)} must {wanted}, not {value!r}.")


def whole_number(keyword: str, value: object, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    upper = f"to {most:,}" if most < math.inf else "up"
    raise _refusal(keyword, f"be a whole number from {least} {upper}", value)


def number(keyword: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise _refusal(keyword, "be a number from 0 up", value)
    return float(value)


def choice(keyword: str, value: object, choices: Collection[str]) -> str:
    spelled = str(value).strip().lower().replace("_", "-")
    if spelled not in choices:
        raise _refusal(keyword, f"be one of {', '.join(choices)}", value)
    return spelled


DEFAULT_KEYS = ("size",)


def adjust_keys(values: object) -> tuple[str, ...] | None:
    """Return the keys that the adjusted test is to allow for, or None if none were given."""
    keys = set()
    for value in as_list(values):
        key = banded_key(title("adjust", value))
        is_own = (plain := column_key(key.name)) in ("size", "none")
        if is_own and key.bands:
            raise UsageError(f"{given(adjust=plain)} takes no bands.")
        keys.add(plain if is_own else str(key))
    if "none" in keys and len(keys) > 1:
        raise UsageError(f"{given(adjust='none')} turns the test off, so it takes no other key.")
    return tuple(sorted(keys - {"none"})) if keys else None


class BandedKey(NamedTuple):
    """A key, and any ranges that are to stand for its values."""

    name: str
    bands: list[str]

    def __str__(self) -> str:
        return f"{self.name}={','.join(self.bands)}" if self.bands else self.name


def banded_key(text: str) -> BandedKey:
    name, _, rest = text.partition("=")
    if ".." not in rest:
        return BandedKey(text, [])
    bands = [each.strip() for each in rest.split(",")]
    if not all(map(_RANGE.fullmatch, bands)):
        raise not_bands(text)
    return BandedKey(name.strip(), bands)


def not_bands(text: str) -> UsageError:
    return UsageError(f"Bands are ranges without spaces, as in age=0..17,18..64, not {text!r}.")


class Condition(NamedTuple):
    key: str
    is_negated: bool
    value: str
    """Empty for the transactions that have none."""

    def __str__(self) -> str:
        value = re.sub(r"(?<=.)\.\.(?= or |$)", " and up", self.value)
        return printable(f"{self.key}{'!' * self.is_negated}={value}")


class Selection(NamedTuple):
    """The options that say what a question is put to. Items left out add to no basket's size."""

    where: tuple[Condition, ...] = ()
    level: str | None = None
    without: Iterable[object] = ()

    def __bool__(self) -> bool:
        return bool(self.where or self.level)


def selection(where: object, level: object, without: Iterable[object] = ()) -> Selection:
    conditions = []
    for text in as_list(where):
        if not isinstance(text, str) or not (match := _CONDITION.fullmatch(text.strip())):
            raise UsageError(
                f"A condition is KEY=VALUE, KEY!=VALUE or KEY=LOW..HIGH, not {text!r}. A range "
                "may leave out one end, as in size=5.. for five or more."
            )
        conditions.append(Condition(match[1], match[2] == "!=", item_name(match[3])))
    return Selection(tuple(conditions), None if level is None else title("level", level), without)


def memory(value: object) -> Memory:
    """Take a number of bytes, or a size such as 2GB or 512 MiB."""
    if value is None:
        return Memory()
    text = str(value) + "B" * isinstance(value, Integral)
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(I?)B?|B)\s*", text.upper())
    if not match or not (amount := float(match[1])):
        raise _refusal("memory", "be a size with its unit, such as 600MB or 2GB", value)
    return Memory(
        math.ceil(amount * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " "))
    )


def title(keyword: str, value: object) -> str:
    if not str(value).strip():
        raise UsageError(f"{option(keyword)} needs a name that is not empty.")
    return str(value).strip()


def significance(value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise _refusal("alpha", "lie between 0 and 1, such as 0.05", value)
    return float(value)


def budget(value: object) -> int:
    if value is None:
        return DEFAULT_BUDGET
    return whole_number("max_itemsets", value, 1, LARGEST_BUDGET)


def size_limit(value: object, least: int) -> int | None:
    return None if value in (None, 0) else whole_number("max_size", value, least, 10**6)


def limit(value: object) -> int | None:
    return None if value is None else whole_number("limit", value, 0)


def seconds(value: object) -> float | None:
    return None if value is None else number("time_limit", value)


def measure_of(value: str | Measure | None) -> Measure:
    if isinstance(value, Measure):
        return value
    if callable(value):
        raise UsageError("Wrap a measure of your own: Measure.custom(function, bound_type=1).")
    if value == "lift":
        raise UsageError(
            f"The measure for lift is probability-ratio. {command('top', by='lift')} also ranks by "
            "it."
        )
    return LIKELIHOOD_RATIO if value is None else MEASURES[choice("measure", value, MEASURES)]


def threshold_of(value: object, measure: Measure) -> float:
    try:
        threshold = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        threshold = math.nan
    if not math.isfinite(threshold):
        raise _refusal("threshold", "be a number", value)
    if threshold < measure.independence:
        raise UsageError(
            f"Threshold {threshold:g} is below {measure.independence:g}, the {measure.name} of "
            "independent items. Choose a higher one."
        )
    return threshold + 0.0


def support_of(value: object) -> int | float:
    """Return a minimum support as a count or, as a float, a share."""
    text = str(value).strip()
    amount = _amount(text)
    if 0 < amount <= 1 and not text.isdigit():
        return float(amount)
    if 1 <= amount < 2**31 and amount.denominator == 1 and not text.endswith("%"):
        return int(amount)
    raise _refusal(
        "min_support", "be a count, such as 25, or a share, such as 0.5% or 0.005", value
    )


def share_of(keyword: str, value: object) -> float:
    """Return a share from 0 to 1, which may be given as a percentage."""
    amount = _amount(str(value).strip())
    if not 0 <= amount <= 1:
        raise _refusal(keyword, "be a share, such as 0.5 or 50%", value)
    return float(amount)


def _amount(text: str) -> Fraction:
    """Return the exact value of a number or a percentage, or -1 if it is neither."""
    try:
        return Fraction(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        return Fraction(-1)
