"""The commands' arguments and options, each declared once under the keyword that `Store` takes."""

from enum import StrEnum
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from idpi_store.base.spelling import flag


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"
    GRAPHML = "graphml"


_ROWS = Literal["table", "csv", "json", "parquet"]


class Option(NamedTuple):
    kind: Any
    metavar: str | None
    help: str
    default: Any = None
    names: str = ""
    """Its flags, unless they follow from its keyword."""

    def parameter(self, keyword: str) -> Parameter:
        declared = typer.Option(
            *(self.names or flag(keyword)).split(),
            metavar=self.metavar,
            help=self.help,
            case_sensitive=False,
            min=0 if keyword == "limit" else None,
        )
        return _parameter(keyword, self.kind, declared, self.default)


class Argument(NamedTuple):
    kind: Any
    metavar: str
    help: str
    default: Any = Parameter.empty

    def parameter(self, keyword: str) -> Parameter:
        declared = typer.Argument(metavar=self.metavar, help=self.help)
        return _parameter(keyword, self.kind, declared, self.default)


def _parameter(keyword: str, kind: Any, declared: object, default: object) -> Parameter:
    annotation = Annotated[kind | None if default is None else kind, declared]  # type: ignore[valid-type]
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def switch(text: str, names: str = "") -> Option:
    return Option(bool, None, text, False, names)


SHARED: dict[str, Option | Argument] = {
    "path": Argument(Path, "STORE", "The store's file."),
    "threshold": Option(str, "T", "The least correlation, or auto."),
    "measure": Option(
        str,
        "NAME",
        "likelihood-ratio, chi-square, chi-square-corrected, leverage, bcpnn or probability-ratio.",
    ),
    "with_items": Option(list[str], "ITEM", "Only results with this item or PREFIX*. Repeatable."),
    "without": Option(list[str], "ITEM", "Leave out this item or PREFIX*. Repeatable."),
    "min_support": Option(str, "N", "A count, such as 25, or a share, such as 0.5%."),
    "max_size": Option(int, "N", "The most items in a result, or 0 for no limit."),
    "max_itemsets": Option(int, "N", "Stop with exit 3 rather than hold more (3 million)."),
    "time_limit": Option(float, "SECONDS", "Stop with exit 3 after this long."),
    "alpha": Option(float, "P", "The significance level.", 0.05),
    "adjust": Option(
        list[str],
        "KEY",
        "What to allow for in place of size: a key, its bands as in age=..17,17.., or none. "
        "Repeatable.",
    ),
    "where": Option(
        list[str],
        "KEY=VALUE",
        "Only these transactions; also KEY!=VALUE, KEY=LOW..HIGH. Repeatable.",
    ),
    "against": Option(
        list[str], "KEY=VALUE", "The other side, in place of all the rest. Repeatable."
    ),
    "level": Option(str, "LEVEL", "Put the categories of this level in place of items."),
    "save": Option(str, "NAME", "Keep the itemsets as a saved check, which updates refresh."),
    "allow_unknown": switch("Treat an unknown item as one that never occurs."),
    "date_format": Option(str, "FORMAT", "How dates are written, such as %d/%m/%Y."),
    "stats": switch("Say how much was read and counted."),
    "wait": Option(
        float, "SECONDS", "How long to queue behind another writer before exit 75.", 600
    ),
    "format": Option(_ROWS, "FORMAT", "table, csv, json or parquet.", "table"),
    "limit": Option(int, "N", "Show the first N rows."),
    "memory": Option(str, "SIZE", "The most memory to use, such as 2GB."),
    "cluster": Option(str, "ADDRESS", "Count on the workers of this Dask scheduler."),
    "quiet": switch("Show only results and errors.", "--quiet -q"),
}

SELECTION = "where level"
COUNTING = f"{SELECTION} cluster"
SCOPE = f"{COUNTING} with_items without min_support max_size max_itemsets time_limit"
"""What narrows a search, and what it may spend."""
LISTING = "format limit"
PAIR_FORMAT = SHARED["format"]._replace(kind=Format, help="table, csv, json, parquet or graphml.")
"""Pairs can also be a graph."""
