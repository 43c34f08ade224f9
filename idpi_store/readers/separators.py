"""Chooses what separates the cells of a text file."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers.grid import find_row
from idpi_store.readers.shapes import MANY_ROWS, are_lists, is_spmf, without_decimals

SPACE = " "
"""Stands for any run of spaces and tabs."""
NONE = "\x1f"
"""Separates nothing in real text, so that each line is one cell."""

USUAL = ",;\t|"
_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", SPACE: "space", NONE: "none"}
_SPELLINGS = {name: mark for mark, name in _NAMES.items()} | {
    "\\t": "\t",
    "pipe": "|",
    "whitespace": SPACE,
}
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_LIST = re.compile(r'(?m)^"[^"\n]*[,;|][^"\n]*"$')


class Hints(NamedTuple):
    """What is known about a file's separator before its text is seen."""

    given: str | None = None
    remembered: str | None = None
    columns: Sequence[str] = ()
    """Names that the header should hold."""
    in_names: str = ""
    """The usual separators that the store has met within item names."""


def separator_name(separator: str) -> str:
    return _NAMES.get(separator, separator)


def parse_separator(option: str) -> str:
    """Return the character that the value of `--separator` stands for."""
    separator = _SPELLINGS.get(option.lower(), option)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise UsageError(
            f'"{option}" is not a separator. Give one ASCII character, or comma, semicolon, tab, '
            "bar, space or none."
        )
    return separator


def sample_rows(sample: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the rows of `sample`, each after the count of lines before it. Nothing is refused."""
    if separator == SPACE:
        sample = sample.replace("\t", SPACE)
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    rows, before = [], 0
    try:
        for row in reader:
            rows.append((before, row))
            before = reader.line_num
    except csv.Error:
        rows.append((before, ["..."]))
    return rows


def choose_separator(name: str, suffix: str, sample: str, hints: Hints) -> str:
    """Return the separator of the file that starts with `sample`."""
    if is_spmf(sample):
        return SPACE
    lines = [line for line in map(str.strip, _QUOTED.sub("q", sample).split("\n")) if line]
    held = {mark: sum(mark in line for line in lines) for mark in USUAL}
    seen = sorted((mark for mark in USUAL if held[mark]), key=held.__getitem__, reverse=True)
    if hints.columns:
        for mark in [*seen, SPACE]:
            if find_row([row for _, row in sample_rows(sample, mark)], hints.columns) is not None:
                return mark
    if suffix == ".dat":
        return hints.remembered if hints.remembered in seen else SPACE
    if hints.remembered == NONE:
        return NONE
    if hints.remembered is not None:
        # It takes more than an odd item name to overrule what earlier files used.
        least = 1 if hints.remembered == SPACE and suffix == ".csv" else max(2, len(lines) // 3)
        text = without_decimals("\n".join(lines))
        named = [mark for mark in seen if mark in hints.in_names or mark not in text]
        strays = [mark for mark in seen if mark not in named]
        seen = [
            mark
            for mark in seen
            if mark in (hints.remembered, "\t")
            or held[mark] >= (max(least, MANY_ROWS) if mark in named else least)
        ]
        if strays and not seen:
            raise _unclear(name, lines, strays[0], hints.remembered)
    elif suffix not in (".csv", ".tsv") and len(lines) >= 10:
        seen = [mark for mark in seen if held[mark] * 10 >= len(lines)] or _unless_spaced(
            name, seen, lines
        )
    if len(seen) > 1:
        return _sniff(name, sample, {mark: held[mark] for mark in seen}, hints.remembered)
    if seen:
        return seen[0]
    spaced = sum(SPACE in line for line in lines)
    numbers = all(token.isdigit() for line in lines for token in line.split())
    if hints.remembered is not None:
        speaks = spaced and (numbers or (len(lines) >= 20 and spaced * 10 >= len(lines) * 9))
        if hints.remembered == SPACE or not speaks:
            return hints.remembered
    elif not spaced or _QUOTED_LIST.search(sample):
        return ","
    elif numbers or suffix not in (".csv", ".tsv"):
        return SPACE
    raise InputError(
        f'{name} has spaces but no other separator, so "{next(x for x in lines if SPACE in x):.60}"'
        f" may be one item or several. Add {given(separator='space')}, or "
        f"{given(separator='comma')} if it is one."
    )


def _unless_spaced(name: str, seen: list[str], lines: list[str]) -> list[str]:
    """Return rare marks unless spaces are the better candidate. Refuse if neither is."""
    if not seen or sum(SPACE in line for line in lines) * 2 <= len(lines):
        return seen
    mark = seen[0]
    too_long_for_a_name = any(len(line.split()) > 4 for line in lines if mark not in line)
    if too_long_for_a_name or mark not in without_decimals("\n".join(lines)):
        return []
    if mark == "\t" and all(token.isdigit() for line in lines for token in line.split()):
        return []
    if are_lists(lines, mark):
        return seen
    raise _unclear(name, lines, mark, SPACE)


def _unclear(name: str, lines: list[str], mark: str, other: str) -> InputError:
    line = next(line for line in lines if mark in line)
    return InputError(
        f'{name} has the line "{line:.60}", where "{mark}" may separate items or be part of a '
        f"name. Add {given(separator=separator_name(mark))} if it separates them, or else "
        f"{given(separator=separator_name(other))}."
    )


def _sniff(name: str, sample: str, held: dict[str, int], remembered: str | None) -> str:
    """Choose among several marks, given with the number of lines that hold each, most first."""
    first, second, *_ = held
    if held[first] >= 2 * held[second]:
        return first
    if remembered is not None and held.get(remembered) == held[first]:
        return remembered
    from clevercsv import Sniffer

    dialect = Sniffer().sniff("\n".join(sample.split("\n")[:60])[:20_000], delimiters=list(held))
    if dialect is None or dialect.delimiter not in held:
        raise InputError(
            f"{name} could be separated by {' or '.join(map(separator_name, held))}. Say which, "
            f"as in {given(separator=separator_name(first))}."
        )
    return str(dialect.delimiter)
