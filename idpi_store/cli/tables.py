"""Tables for people, fitted to the terminal without cutting a figure or a word."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from types import MappingProxyType
from typing import Any, NamedTuple

from rich.cells import cell_len

from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import cell_text, names_text, printable, shown_names

_NARROWEST_TEXT = 14
_LONGEST_BAR = 12
_GAP = "  "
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


class _Column(NamedTuple):
    heading: str
    cells: list[list[str]]
    """Each as the pieces between which a line is best broken."""
    is_text: bool

    def width(self, most: int = sys.maxsize) -> int:
        """Return the longest line when text is broken at `most`, though never inside a word."""
        lines = [line for cell in self.cells for line in self.lines(cell, most)]
        return max(map(cell_len, [" ", *self.heading.split("\n"), *lines]))

    def lines(self, cell: list[str], width: int) -> list[str]:
        return _lines(cell, width) if self.is_text else cell

    def padded(self, text: str, width: int) -> str:
        gap = " " * (width - cell_len(text))
        return text + gap if self.is_text else gap + text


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
    titles = {} if verbatim else {**_HEADINGS, **headings}
    columns = [
        _Column(
            titles.get(f, printable(f)),
            [
                [texts[f](r, f)] if f in texts else _parts(r, f, verbatim, most_names)
                for r in records
            ],
            f == BAR or any(isinstance(r[f], str | list | bytes) for r in records),
        )
        for f in fields
    ]
    SCREEN.clear()
    print("\n".join(_laid_out(columns, shutil.get_terminal_size().columns, keep_order=verbatim)))


def _laid_out(columns: list[_Column], room: int, *, keep_order: bool) -> list[str]:
    """Where the columns do not fit, long texts get lines of their own, or else every field does."""
    if widths := _fitted(columns, room):
        heading, *rows = _rows(columns, widths)
        return list(chain(heading, *rows))
    long = [each for each in columns if each.is_text and each.width() > _NARROWEST_TEXT]
    short = [each for each in columns if each not in long]
    margin = " " * max((len(_label(each) + _GAP) for each in long), default=0)
    if keep_order or not (widths := _fitted(short, room - len(margin))):
        return [line for record in _records(columns, room) for line in ["", *record]][1:]
    lines, *rows = ([margin + line for line in row] for row in _rows(short, widths))
    for record, row in zip(_records(long, room), rows, strict=True):
        lines += [*record, *row, ""]
    return lines[:-1]


def _fitted(columns: list[_Column], room: int) -> list[int]:
    """Return widths that fit the `room`, taking from the widest text first, or none."""
    least = [max(each.width(_NARROWEST_TEXT), _NARROWEST_TEXT) for each in columns]
    widths = [min(each.width(), max(room, low)) for each, low in zip(columns, least, strict=True)]
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - room):
        if not (loose := [(width, at) for at, width in enumerate(widths) if width > least[at]]):
            return []
        widths[max(loose)[1]] -= 1
    return widths


def _rows(columns: list[_Column], widths: list[int]) -> list[list[str]]:
    """Return the lines of the heading, and of each row."""

    def joined(cells: Iterable[list[str]]) -> list[str]:
        lines = zip_longest(*cells, fillvalue="")
        return [_GAP.join(map(_Column.padded, columns, line, widths)).rstrip() for line in lines]

    heading = joined(each.heading.split("\n")[::-1] for each in columns)[::-1]
    rule = ("─" if _is_unicode() else "-") * (sum(widths) + len(_GAP) * (len(widths) - 1))
    rows = zip(*(each.cells for each in columns), strict=True)
    return [[*heading, rule], *(joined(map(_Column.lines, columns, row, widths)) for row in rows)]


def _records(columns: list[_Column], room: int) -> Iterator[list[str]]:
    """Yield the lines of each row, with every value after the name of its column."""
    labels = list(map(_label, columns))
    indent = max(map(len, labels)) + len(_GAP)
    for row in zip(*(each.cells for each in columns), strict=True):
        yield [
            f"{label * (at == 0):<{indent}}{line}".rstrip()
            for label, cell in zip(labels, row, strict=True)
            for at, line in enumerate(_lines(cell, room - indent))
        ]


def _label(column: _Column) -> str:
    return column.heading.replace("confi-\n", "confi").replace("-\n", "-").replace("\n", " ")


def _is_unicode() -> bool:
    return str(sys.stdout.encoding).lower().startswith("utf")


def bar(share: float, *, is_faint: bool) -> str:
    """Draw a share of the longest bar."""
    if is_faint or not _is_unicode():
        return ("░" if _is_unicode() else "." if is_faint else "#") * round(share * _LONGEST_BAR)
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
    """Break between names, or else between words, and indent all but a cell's first line."""
    lines: list[str] = []
    for part in [f"{part}," for part in parts[:-1]] + parts[-1:]:
        if lines and cell_len(f"{lines[-1]} {part}") <= width:
            lines[-1] += f" {part}"
            continue
        first, *words = [part] if cell_len(part) + 2 <= width else part.split(" ")
        lines.append(f"  {first}" if lines else first)
        for word in words:
            if cell_len(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            elif word:
                lines.append(f"    {word}")
    return lines
