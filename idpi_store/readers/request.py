"""Joins the options of one `add` with what the store remembers."""

from dataclasses import dataclass
from typing import Any

from idpi_store.errors import UsageError
from idpi_store.readers.baskets import ReadOptions
from idpi_store.readers.shapes import same_names

LAYOUTS = ("baskets", "long", "onehot", "table")
ROLES = ("transaction", "item", "label", "date", "quantity")
"""What a column can be for. Each is an option, and a remembered list of column names."""


@dataclass(frozen=True)
class Request:
    """The layout and columns to look for."""

    layout: str | None
    columns: dict[str, list[str]]
    """The column names for each role."""
    optional: frozenset[str]
    """The roles whose columns the file may lack."""
    memory: dict[str, Any]
    """What the store remembers about files of this layout."""
    inherited: bool
    """True if the layout comes from the store and not from the options."""
    header: bool | None
    stated: bool
    """True if `--layout` was given."""
    separator: str | None

    @property
    def required(self) -> list[str]:
        return [name for role in ROLES if role not in self.optional for name in self.columns[role]]


def make_request(options: ReadOptions, remembered: dict[str, Any]) -> Request:
    if options.layout not in (None, *LAYOUTS):
        raise UsageError(f'"{options.layout}" is not a layout. Use one of: {", ".join(LAYOUTS)}.')
    given = {role: _names(getattr(options, role)) for role in ROLES}
    layout = options.layout
    if layout is None and given["transaction"] and given["item"]:
        same = all(same_names(given[role], remembered.get(role, ())) for role in ROLES[:2])
        layout = remembered["layout"] if same else "long"
    known = "layout" in remembered and layout in (None, remembered["layout"])
    memory = remembered if known else {}
    # Options that describe a file in full need not be held to the columns of earlier ones.
    afresh = layout is not None and (layout != "long" or (given["transaction"] and given["item"]))
    optional = frozenset(role for role in ROLES if afresh and not given[role])
    columns = {role: given[role] or list(memory.get(role, ())) for role in ROLES}
    if "item" in optional:
        columns["item"] = []
    return Request(
        layout or memory.get("layout"),
        columns,
        optional,
        memory,
        inherited=layout is None and known,
        header=options.header,
        stated=options.layout is not None,
        separator=options.separator,
    )


def _names(option: str | tuple[str, ...] | None) -> list[str]:
    names = () if option is None else [option] if isinstance(option, str | int) else option
    return list(dict.fromkeys(str(name).strip() for name in names))
