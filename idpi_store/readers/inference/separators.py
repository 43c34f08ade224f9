"""Which mark separates the cells of a line, and which the items within a cell."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers.inference.evidence import find_row, is_header
from idpi_store.readers.specification import NONE, SPACE, Specification, separator_name
from idpi_store.readers.words import MISSING

_USUAL = ",", ";", "\t", "|", "\uff0c"
MARKS = *_USUAL, "$", "::", "\u3001"

_IN_AMOUNT = re.compile(r"(?<=[^\W\d])\$(?=\d)|(?<=[^\W\d] \d),(?=\d)|(?<=\d),(?=\d+(%| ?[^\W\d]))")
_LIST = re.compile(r"""\[[^\[\]]*\]|\{[^{}]*\}|\((''.*)?\)""", re.DOTALL)
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_SPMF_KINDS = {
    "sequences": r"[\d<> -]*-1 -2( SUtility:\d+)?",
    "utilities": r"[\d ]+:[\d.]+:[-\d. :]+",
}


def is_tight(text: str, mark: str) -> bool:
    """Tell whether `mark` occurs as it rarely does in a name: not before a space, nor in 1,5 l."""
    pattern = r"\S" * (mark not in _USUAL) + re.escape(mark) + r"\S" * (mark != "\t")
    return mark in text and bool(re.search(pattern, _IN_AMOUNT.sub("", text[:5000])))


def _weights(texts: Sequence[str], marks: Sequence[str]) -> Counter[str]:
    """Count the texts that hold each mark, and five times those where it is tight."""
    return +Counter(
        {m: sum(5 if is_tight(t, m) else m in _USUAL for t in texts if m in t) for m in marks}
    )


def _winner(weights: Counter[str]) -> str | None:
    """Return the mark that outweighs every other twice over."""
    (mark, most), *others = weights.most_common(2)
    return mark if all(most >= 2 * weight for _, weight in others) else None


def _are_lists(cells: Sequence[str], mark: str) -> bool:
    """Tell whether parts of cells recur as items do, and not as in `eggs, large`, `eggs, small`."""
    whole, tight = set(cells), any(is_tight(cell, mark) for cell in cells)
    parts = Counter(part for cell in whole for part in set(map(str.strip, cell.split(mark))))
    return any(part and count > 1 and (tight or part in whole) for part, count in parts.items())


def are_bracketed(cells: Sequence[str], expected: bool) -> bool:
    """Tell whether cells are lists such as `['tea', 'jam']`, and not names such as `[red]`."""
    null = {*MISSING, "\\n"}
    if not all(c.lower() in null or _LIST.fullmatch(_QUOTED.sub("''", c)) for c in cells):
        return False
    text = "".join(cell for cell in cells if cell.lower() not in null)
    return bool(re.search("." if expected else """[,'"]""", text))


def is_spmf(name: str, lines: Sequence[str]) -> bool:
    """Tell whether all but comments are numbers between spaces. Refuse SPMF's other kinds."""
    data = [line.strip() for line in lines if line.strip() and line[0] not in "#%@"]
    for kind, pattern in _SPMF_KINDS.items():
        if SPACE in "".join(data) and all(re.fullmatch(pattern, line) for line in data):
            raise InputError(f"{name} is an SPMF file of {kind}. Only transactions can be read.")
    return bool(data) and all(re.fullmatch(r"[\d ]+", line) for line in data)


def cell_separator(
    name: str, suffix: str, sample: Sequence[str], columns: Sequence[str], known: Specification
) -> str:
    """Return the separator of a file whose header may hold `columns`."""
    lines = [re.sub('"[^"]*"', '""', x).strip(SPACE) for x in sample if x.strip() and x[:2] != "# "]
    if known.separator == NONE or are_bracketed(lines, known.lists):
        return NONE
    for mark in [*dict(_weights(lines, MARKS).most_common()), SPACE] if columns else ():
        if find_row([_cells(line, mark) for line in sample[:50]], columns) is not None:
            return mark
    dat, spaced = suffix == ".dat" and not columns, sum(SPACE in line for line in lines)
    weights = _weights(lines, [m for m in MARKS if _may_separate(m, lines, known)])
    if table := _table_mark(lines, list(weights)):
        weights[table] *= 3
    if dat and known.separator not in weights:
        head = [_cells(line, table) for line in sample if line] if table else []
        keyed = table not in _USUAL and all(row[0].isdecimal() for row in head[1:])
        worded = table == "\t" and not all(cell.isdecimal() for row in head for cell in row)
        if table and (keyed or worded or any(is_header(head, at, padded=True) for at in (0, 1))):
            return table
        if spaced or "\t" in weights or not weights:
            return SPACE
    usual = known.separator or (SPACE if spaced and suffix not in (".csv", ".tsv") else None)
    if not weights:
        # Spaces separate numbers, unless earlier files say otherwise. Words may be one name.
        numbers = spaced and is_spmf(name, lines)
        if spaced and usual != SPACE and bool(usual) == numbers and '""' not in lines:
            raise unclear(name, "separator", lines, [SPACE, usual or ","])
        return usual or (SPACE if numbers else ",")
    if (best := _winner(weights) or (usual if usual in weights else None)) is None:
        raise unclear(name, "separator", lines, list(weights))
    held = sum(best in line for line in lines)
    rare = best != usual and held * 2 < len(lines)
    enough = max(2, len(lines) // 3) if known.separator else (spaced - held) / 9
    if (usual and best not in (usual, "\t") and held < enough) or (best not in _USUAL and rare):
        raise unclear(name, "separator", lines, [best, usual or ","])
    return best


def _may_separate(mark: str, lines: Sequence[str], known: Specification) -> bool:
    """To rival a store's separator, a mark must look like one and be in none of its names."""
    if known.separator in (None, mark):
        return True
    tight = any(is_tight(line, mark) for line in lines)
    return mark not in known.name_marks and (tight or _are_lists(lines, mark))


def _cells(line: str, mark: str) -> list[str]:
    line = line[:100_000].replace("\t" if mark == SPACE else mark, mark[0])
    cells = next(csv.reader([line], delimiter=mark[0], skipinitialspace=True))
    return [cell.strip() for cell in cells] or [""]


def _table_mark(lines: Sequence[str], marks: Sequence[str]) -> str | None:
    """Return the one mark that the most lines hold equally often, if those are nearly all."""
    steady = Counter({m: max(Counter(x.count(m) for x in lines if m in x).values()) for m in marks})
    (mark, most), (_, second) = [*steady.most_common(2), ("", 0), ("", 0)][:2]
    nearly_all = min(0.9 * len(lines), max(len(lines) - 3, 2))
    return mark if most > max(second, 1) and most >= nearly_all else None


def item_separator(name: str, cells: Sequence[str], *, sure: bool, ask: bool) -> str | None:
    """Return what separates items within `cells`, if their parts recur or they are `sure` to.

    With `ask`, a mark that is not plainly a separator is not taken for part of a name either.
    """
    if not (weights := _weights(cells, ",;|")):
        return None
    held = Counter({mark: sum(mark in cell for cell in cells) for mark in weights})
    plausible = [mark for mark in weights if ask or weights[mark] > held[mark]]
    lists = list(weights) if sure else [mark for mark in plausible if _are_lists(cells, mark)]
    if (best := _winner(weights)) in lists and held[best] == max(held.values()):
        return best
    if lists or ask:
        raise unclear(name, "item_separator", cells, [*dict(weights.most_common()), NONE])
    return None


def unclear(name: str, keyword: str, texts: Sequence[str], marks: Sequence[str]) -> InputError:
    text = next(text for text in texts if marks[0] in text)
    choices = " or ".join(given(**{keyword: separator_name(mark)}) for mark in marks)
    return InputError(
        f'{name} has "{text:.60}", and it is unclear what separates items. Add {choices}.'
    )
