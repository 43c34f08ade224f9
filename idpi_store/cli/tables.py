"""Tables for people, fitted to the terminal without cutting a figure or a name."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import cell_text, names_text, printable, shown_names

_NARROWEST_TEXT = 16
_HEADINGS = {
    "expected_support": "expected",
    "p_value": "p",
    "non_redundant": "non-\nredundant",
    "self_sufficient": "self-\nsufficient",
    "beyond_size": "beyond\nsize",
    "adjusted_significant": "holds\nadjusted",
    "adjusted_expected": "expected\nadjusted",
    "odds_ratio": "odds ratio\n(95% interval)",
    "antecedent": "if",
    "consequent": "then",
    "antecedent_support": "out of",
    "transaction_id": "id",
}


def write_table(
    fields: Sequence[str],
    records: Sequence[Mapping[str, Any]],
    *,
    verbatim: bool = False,
    most_names: int = 30,
) -> None:
    """Print records. `verbatim` keeps headings and whole numbers as SQL gave them."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    SCREEN.clear()
    console = Console(highlight=False)
    headings = [printable(f) if verbatim or f not in _HEADINGS else _HEADINGS[f] for f in fields]
    columns = [[_parts(r, field, verbatim, most_names) for r in records] for field in fields]
    is_text = [any(isinstance(r[field], str | list | bytes) for r in records) for field in fields]
    widths = [
        max(map(cell_len, [*heading.split("\n"), *map(", ".join, column)]))
        for heading, column in zip(headings, columns, strict=True)
    ]
    while sum(widths) + 2 * len(widths) - 2 > console.width:
        width, widest = max((width * is_text[at], at) for at, width in enumerate(widths))
        if width <= _NARROWEST_TEXT:
            _write_records(headings, columns)
            return
        widths[widest] = max(_NARROWEST_TEXT, min(width - 1, console.width))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading, text, width in zip(headings, is_text, widths, strict=True):
        table.add_column(
            Text(heading), justify="left" if text else "right", overflow="fold", max_width=width
        )
    for cells in zip(*columns, strict=True):
        table.add_row(*(Text("\n".join(_lines(c, w))) for c, w in zip(cells, widths, strict=True)))
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _parts(record: Mapping[str, Any], field: str, verbatim: bool, most_names: int) -> list[str]:
    """Return a cell as the pieces between which a line may break."""
    value = record[field]
    if not isinstance(value, list) or not value or isinstance(value[0], list):
        return [str(value) if verbatim and isinstance(value, int) else cell_text(record, field)]
    names = [names_text([name]) for name in shown_names(record, field)]
    hidden = len(names) - most_names
    return [*names[:most_names], f"and {hidden:,} more"] if hidden > 1 else names


def _lines(parts: list[str], width: int) -> list[str]:
    """Break between names where possible, and indent all but a row's first line."""
    lines: list[str] = []
    for part in [f"{part}," for part in parts[:-1]] + parts[-1:]:
        if lines and len(lines[-1]) + 1 + len(part) <= width:
            lines[-1] += f" {part}"
        else:
            first = "  " if lines else ""
            lines += textwrap.wrap(
                part, width, initial_indent=first, subsequent_indent="    ", break_on_hyphens=False
            ) or [""]
    return lines


def _write_records(headings: Sequence[str], columns: Sequence[Sequence[list[str]]]) -> None:
    """Print a block for each row of a table that has too many columns for the terminal."""
    names = [heading.replace("-\n", "-").replace("\n", " ") for heading in headings]
    width = max(map(len, names))
    blocks = (
        "\n".join(
            f"{name:<{width}}  {', '.join(cell)}".rstrip()
            for name, cell in zip(names, cells, strict=True)
        )
        for cells in zip(*columns, strict=True)
    )
    print("\n\n".join(blocks))
