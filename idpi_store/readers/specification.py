"""How to read: what one call asks for, what a store remembers, and the plan for one table."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

from idpi_store.base.names import column_key, column_meant, item_name
from idpi_store.base.spelling import option
from idpi_store.errors import UsageError

LAYOUTS = ("baskets", "long", "onehot", "table")
ROLES = ("transaction", "item", "label", "date", "quantity", "attribute")
"""What a column can be for."""
SPACE, NONE = " ", "none"
"""The separators that stand for any run of white space, and for no separator at all."""
BRACKETS = "[]"
"""Stands in for an item separator where cells hold lists such as `['tea', 'jam']`."""

_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", SPACE: "space", NONE: "none"}
_MARKS = {"\\t": "\t", "pipe": "|", "whitespace": SPACE} | {v: k for k, v in _NAMES.items()}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `add` that say how to read. None, or an empty tuple, means not given."""

    layout: str | None = None
    transaction: tuple[str, ...] = ()
    item: tuple[str, ...] = ()
    label: str | None = None
    date: str | tuple[str, ...] | None = None
    date_format: str | None = None
    quantity: str | None = None
    attribute: tuple[str, ...] = ()
    item_prefix: str | None = None
    item_separator: str | None = None
    ignore_item: tuple[str, ...] = ()
    ignore_case: bool = False
    separator: str | None = None
    quotes: bool | None = None
    """False reads quotes as text. True trusts them even around what looks like rows."""
    encoding: str | None = None
    sheet: str | None = None
    item_names: tuple[str, ...] = ()
    """The names of a matrix's columns."""
    header: bool | None = None

    def __post_init__(self) -> None:
        texts = "separator", "item_separator", "item_prefix", "encoding", "date_format", "sheet"
        for name in texts:
            if not isinstance(value := getattr(self, name), str | None):
                raise UsageError(f"{option(name)} must be a string, not {value!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise UsageError(f'No encoding is called "{self.encoding}". Try cp1252.') from None
        if self.layout not in (None, *LAYOUTS):
            raise UsageError(f'"{self.layout}" is not a layout. Use one of: {", ".join(LAYOUTS)}.')
        if len(self.columns("date")) > 2:
            raise UsageError(f"{option('date')} takes one column, or a date and a time.")

    def columns(self, role: str) -> tuple[str, ...]:
        value = getattr(self, role)
        names = () if value is None else [value] if isinstance(value, str | int) else value
        return tuple(dict.fromkeys(str(name).strip() for name in names))


@dataclass(frozen=True)
class Specification:
    """How a store's sources are read. Fields that are not described here are options."""

    ignore_case: bool = False
    ignore_item: Sequence[str] = ()
    separator: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    date_format: str | None = None
    date_order: str | None = None
    name_marks: str = ""
    """The separators that have been met within item names."""
    spmf: bool = False
    """Whether items are numbers that `@ITEM` lines name."""
    layout: str | None = None
    header: Sequence[str] = ()
    """The first column names, to recognise the next file by."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The column names for each role."""
    keyed: bool = False
    """Whether transactions have ids."""
    total: str | None = None
    """The column of a one-hot table that adds up the others."""
    lists: bool = False
    """Whether cells hold lists in brackets."""
    item_prefix: str | None = None
    prefixes: dict[str, str] = field(default_factory=dict)
    """The prefix that each item column was last given, by its `column_key`."""
    item_separator: str | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        columns = {role: values[role] for role in ROLES if role in values}
        return cls(columns=columns, **{key: values[key] for key in values if key not in ROLES})

    def to_json(self) -> dict[str, Any]:
        values, unset = asdict(self), asdict(Specification())
        values |= values.pop("columns")
        changed = {k: v for k, v in values.items() if v not in (unset.get(k), (), [], {})}
        return changed | {"ignore_case": self.ignore_case, "ignore_item": list(self.ignore_item)}

    def spelled(self, role: str, name: str) -> str:
        """Return a column's name as the store first met it."""
        return column_meant(name, self.columns.get(role, ())) or name


class Wanted(NamedTuple):
    """The layout and the columns to look for, from the options or else from the store."""

    layout: str | None
    inherited: bool
    columns: dict[str, list[str]]
    required: list[str]


def combined(known: Specification, options: ReadOptions) -> tuple[Specification, Wanted]:
    """Return what still holds under `options`, with them applied, and what to look for."""
    asked, layout = {role: options.columns(role) for role in ROLES}, options.layout
    if both := bool(asked["transaction"] and asked["item"]):
        same = all(same_names(asked[role], known.columns.get(role, ())) for role in ROLES[:2])
        layout = layout or (known.layout if same else "long")
    other_layout = layout not in (None, known.layout)
    before, now = (set(map(column_key, x)) for x in (known.columns.get("item", ()), asked["item"]))
    other_items = bool(before and now and before.isdisjoint(now))
    if other_layout or other_items:
        prefix = next((known.prefixes[key] for key in sorted(now) if key in known.prefixes), None)
        known = replace(known, item_prefix=prefix, item_separator=None, lists=False)
    if other_layout:
        known = replace(known, layout=None, header=(), columns={}, keyed=False, total=None)
    known = replace(
        known,
        ignore_case=bool(known.ignore_case or options.ignore_case),
        ignore_item=sorted({*known.ignore_item, *map(item_name, options.ignore_item)}),
        item_prefix=known.item_prefix if options.item_prefix is None else options.item_prefix,
        quotes=known.quotes if options.quotes is None else options.quotes,
    )
    # Options that describe a file in full need not be held to the columns of earlier ones.
    afresh = both or layout not in (None, "long")
    columns = {role: list(asked[role] or known.columns.get(role, ())) for role in ROLES}
    columns["item"] = list(asked["item"]) if afresh else columns["item"]
    held = () if afresh else ROLES[:1] if other_items else ROLES[:-1]
    required = [name for role in ROLES if asked[role] or role in held for name in columns[role]]
    return known, Wanted(
        layout or known.layout, not layout and bool(known.layout), columns, required
    )


@dataclass
class Plan:
    """A specification applied to one table."""

    layout: str
    start: int
    """The position in the sample of the first row of data."""
    names: list[str]
    """The column names, or their numbers from 1 if there is no header."""
    has_header: bool
    columns: dict[str, dict[int, str]] = field(default_factory=lambda: {r: {} for r in ROLES})
    """For each role, its columns' positions, and their names as the store first met them."""
    tail: int | None = None
    """The item column that also takes all later cells of its row."""
    splits: dict[int, str] = field(default_factory=dict)
    """The item separator of each column whose cells hold several items."""
    prefixes: dict[int, str | None] = field(default_factory=dict)

    @property
    def positions(self) -> set[int]:
        return set().union(*self.columns.values())

    @property
    def free(self) -> list[int]:
        return sorted(set(range(len(self.names))) - self.positions)

    @property
    def item_positions(self) -> list[int]:
        """The positions of the names that stand above items."""
        later = () if self.tail is None else range(self.tail, len(self.names))
        return [*(at for at in self.columns["item"] if at != self.tail), *later]


def same_names(names: Sequence[str], others: Sequence[str]) -> bool:
    return list(map(column_key, names)) == list(map(column_key, others))


def separator_name(mark: str) -> str:
    return _NAMES.get(mark, mark)


def parse_separator(text: str) -> str:
    if text.lower() not in _MARKS and not re.fullmatch(r'[^"\r\n\0]|[^"\r\n\0\w]+', text):
        raise UsageError(
            f'"{text}" is not a separator. Give the mark, or one of: {", ".join(_NAMES.values())}.'
        )
    return _MARKS.get(text.lower(), text)
