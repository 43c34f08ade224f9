"""What the readers hand back."""

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

from idpi_store.base.arrays import Ints
from idpi_store.base.spool import Spooled

if TYPE_CHECKING:
    import polars as pl


@dataclass
class Baskets:
    """The transactions of one source."""

    names: list[str]
    """The distinct item names, each of which occurs."""
    transactions: Spooled
    """Positions in `names`, in any order within a transaction, maybe repeated."""
    entries: Ints
    """How often each name stands there."""
    remembered: dict[str, Any] = field(default_factory=dict)
    """The specification for the store's next source, as JSON values."""
    understood: dict[str, str] = field(default_factory=dict)
    """How the source was read, for a person: layout, columns, a sample basket and so on."""
    ids: "pl.Series | None" = None
    """The user's own id of each transaction as text, distinct and never null."""
    dates: Ints | None = None
    """Each transaction's seconds since 1970 as int64, or NO_DATE."""
    utc_offsets: Ints | None = None
    """The minutes by which each transaction's clock was ahead of UTC, unless all are 0."""
    attributes: dict[str, tuple[list[str], Ints]] = field(default_factory=dict)
    """For each key its values, and each transaction's position among them or -1."""
    labels: list[tuple[str, str, int]] = field(default_factory=list)
    """An item name, a label that it came with, and how many times."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How much was left out, by reason, such as "blank lines"."""
    notices: list[str] = field(default_factory=list)
    doubt: str | None = None
    """A notice to give as well, unless the store holds an item of the first transaction."""
    origin: str | PathLike[str] | None = None
    """A path, "-" for standard input, a URL without its password, or None for an object."""
    query: str | None = None
    """The query that was put to `origin`, if that is a database."""
