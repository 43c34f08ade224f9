"""What the readers are asked, and what they hand back."""

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

from idpi_store.base.arrays import Ints, Ragged

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class ReadOptions:
    """The options of `add` that say how to read. None, False or empty means not given."""

    layout: str | None = None
    transaction: tuple[str, ...] = ()
    item: tuple[str, ...] = ()
    label: str | None = None
    date: str | None = None
    date_format: str | None = None
    quantity: str | None = None
    ignore_item: tuple[str, ...] = ()
    ignore_case: bool = False
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    item_names: tuple[str, ...] = ()
    """The names of a matrix's columns."""
    header: bool | None = None
    """Whether a file starts with a header, where its content leaves that open."""


@dataclass
class Baskets:
    """The transactions of one file or Python object."""

    names: list[str]
    """The distinct item names, each of which occurs in `rows`."""
    rows: Ragged
    """Positions in `names`, a row per transaction, in any order within a row, maybe repeated."""
    remembered: dict[str, Any]
    """What the store should remember for the next file, as JSON values."""
    understood: dict[str, str] = field(default_factory=dict)
    """How the source was read, for a person: layout, columns, separator and so on."""
    ids: "pl.Series | None" = None
    """The user's own ids as text, distinct and never null, a value per row."""
    dates: Ints | None = None
    """Seconds since 1970 as int64, or NO_DATE, a value per row."""
    labels: list[tuple[str, str, int]] = field(default_factory=list)
    """An item name, a label that it came with, and how many times."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How much was left out, by reason, such as "blank lines"."""
    notices: list[str] = field(default_factory=list)
    origin: str | PathLike[str] | None = None
    """The path that was read, "-" for standard input, None for a Python object."""
