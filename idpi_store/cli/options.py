"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def option(names: str, metavar: str | None, text: str) -> Any:
    return typer.Option(*names.split(), metavar=metavar, help=text)


StorePath: TypeAlias = Annotated[Path, typer.Argument(metavar="STORE", help="The store's file.")]
OutputFormat: TypeAlias = Annotated[
    Format,
    typer.Option(
        "--format", case_sensitive=False, help="A table may be shortened; the others are complete."
    ),
]
Limit: TypeAlias = Annotated[
    int | None, typer.Option("--limit", metavar="N", min=0, help="Show the first N rows.")
]
Quiet: TypeAlias = Annotated[bool, option("--quiet -q", None, "Show only results and errors.")]
Stats: TypeAlias = Annotated[bool, option("--stats", None, "Say how much was read and counted.")]
Wait: TypeAlias = Annotated[
    float, option("--wait", "SECONDS", "How long to queue behind another writer before exit 75.")
]
MeasureName: TypeAlias = Annotated[
    str | None,
    option(
        "--measure",
        "NAME",
        "likelihood-ratio, chi-square, chi-square-corrected, leverage, bcpnn or probability-ratio.",
    ),
]
Threshold: TypeAlias = Annotated[
    str | None, option("--threshold", "T", "The least correlation, or auto.")
]
With: TypeAlias = Annotated[
    list[str] | None, option("--with", "ITEM", "Only results that hold this item. Repeatable.")
]
Without: TypeAlias = Annotated[
    list[str] | None, option("--without", "ITEM", "Answer as if this item were absent. Repeatable.")
]
MinSupport: TypeAlias = Annotated[
    str | None, option("--min-support", "N", "A count, such as 25, or a share, such as 0.5%.")
]
MaxSize: TypeAlias = Annotated[
    int | None, option("--max-size", "N", "The most items in a result, or 0 for no limit.")
]
MaxItemsets: TypeAlias = Annotated[
    int | None, option("--max-itemsets", "N", "Stop with exit 3 rather than hold more (3 million).")
]
TimeLimit: TypeAlias = Annotated[
    float | None, option("--time-limit", "SECONDS", "Stop with exit 3 after this long.")
]
Alpha: TypeAlias = Annotated[float, option("--alpha", "P", "The significance level.")]
SaveAs: TypeAlias = Annotated[
    str | None,
    option("--save", "NAME", "Keep the itemsets as a saved check, which updates refresh."),
]
AllowUnknown: TypeAlias = Annotated[
    bool, option("--allow-unknown", None, "Treat an unknown item as one that never occurs.")
]
DateFormat: TypeAlias = Annotated[
    str | None, option("--date-format", "FORMAT", "How dates are written, such as %d/%m/%Y.")
]
