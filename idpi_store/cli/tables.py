"""Tables for people, fitted to the terminal without cutting a figure or a name."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from types import MappingProxyType
from typing import Any

from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import cell_text, names_text, printable, shown_names

_NARROWEST_TEXT = 14
_LONGEST_BAR = 12
BAR = ""
"""The field of a column that draws another, and has no heading."""
_HEADINGS = {
    "expected_support": "expected",
    "p_value": "p",
    "non_redundant": "non-\nredundant",
    "self_sufficient": "self-\nsufficient",
    "beyond_size": "beyond\nsize",
    "adjusted_significant": "holds\nadjusted",
    "adjusted_expected": "expected\nadjusted",
    "odds_ratio": "odds ratio\n(95% interval)",
    "confidence": "confi-\ndence",
    "antecedent": "if",
    "consequent": "then",
    "antecedent_support": "out of",
    "transaction_id": "id",
    "higher_in": "higher\nin",
    "other_support": "other\nsupport",
    "other_share": "other\nshare",
    "other_tie": "other\ntie",
}


def write_table(
    fields: Sequence[str],
    records: Sequence[Mapping[str, Any]],
    *,
    verbatim: bool = False,
    most_names: int = 30,
    headings: Mapping[str, str] = MappingProxyType({}),
    texts: Mapping[str, Callable[[Mapping[str, Any], str], str]] = MappingProxyType({}),
) -> None:
    """Print records. `verbatim` keeps headings and whole numbers as SQL gave them.

    `headings` and `texts` replace the usual heading and wording of a field.
    """
    from rich.cells import cell_len

    SCREEN.clear()
    room = shutil.get_terminal_size().columns
    titles = {} if verbatim else {**_HEADINGS, **headings}
    heads = [titles.get(field, printable(field)) for field in fields]
    columns = [
        [[texts[f](r, f)] if f in texts else _parts(r, f, verbatim, most_names) for r in records]
        for f in fields
    ]
    is_text = [
        field == BAR or any(isinstance(r[field], str | list | bytes) for r in records)
        for field in fields
    ]
    widths = [
        max(map(cell_len, [" ", *heading.split("\n"), *map(", ".join, column)]))
        for heading, column in zip(heads, columns, strict=True)
    ]
    while sum(widths) + 2 * len(widths) - 2 > room:
        width, widest = max((width * is_text[at], at) for at, width in enumerate(widths))
        if width <= _NARROWEST_TEXT:
            _write_records(heads, columns)
            return
        widths[widest] = max(_NARROWEST_TEXT, min(width - 1, room))

    def joined(cells: Sequence[list[str]]) -> list[str]:
        lines = []
        for texts in zip_longest(*cells, fillvalue=""):
            gaps = (
                " " * (width - cell_len(text)) for text, width in zip(texts, widths, strict=True)
            )
            padded = map(
                lambda text, gap, left: text + gap if left else gap + text, texts, gaps, is_text
            )
            lines.append("  ".join(padded).rstrip())
        return lines

    stacked = [
        [line for part in h.split("\n") for line in _lines([part], w)]
        for h, w in zip(heads, widths, strict=True)
    ]
    height = max(map(len, stacked))
    lines = joined([[""] * (height - len(heading)) + heading for heading in stacked])
    lines.append(("─" if _is_unicode() else "-") * (sum(widths) + 2 * len(widths) - 2))
    for cells in zip(*columns, strict=True):
        lines += joined(list(map(_lines, cells, widths)))
    print("\n".join(lines))


def _is_unicode() -> bool:
    return str(sys.stdout.encoding).lower().startswith("utf")


def bar(share: float) -> str:
    """Draw a share of the longest bar."""
    if not _is_unicode():
        return "#" * round(share * _LONGEST_BAR)
    whole, eighths = divmod(round(8 * share * _LONGEST_BAR), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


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
    from rich.cells import cell_len, chop_cells

    lines: list[str] = []
    for part in [f"{part}," for part in parts[:-1]] + parts[-1:]:
        if lines and cell_len(lines[-1]) + 1 + cell_len(part) <= width:
            lines[-1] += f" {part}"
        else:
            first = "  " if lines else ""
            lines += textwrap.wrap(
                part, width, initial_indent=first, subsequent_indent="    ", break_on_hyphens=False
            ) or [""]
    # Wide characters take two cells, of which textwrap knows nothing.
    return [piece for line in lines for piece in chop_cells(line, max(width, 2)) or [""]]


def _write_records(headings: Sequence[str], columns: Sequence[Sequence[list[str]]]) -> None:
    """Print a block for each row of a table that has too many columns for the terminal."""
    names = [
        heading.replace("confi-\n", "confi").replace("-\n", "-").replace("\n", " ")
        for heading in headings
    ]
    width = max(map(len, names))
    blocks = (
        "\n".join(
            f"{name:<{width}}  {', '.join(cell)}".rstrip()
            for name, cell in zip(names, cells, strict=True)
        )
        for cells in zip(*columns, strict=True)
    )
    print("\n\n".join(blocks))
