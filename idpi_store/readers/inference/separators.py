"""Which mark separates the cells of a line, and which the items within a cell."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers.formats.text import Block
from idpi_store.readers.inference.evidence import are_bracketed, find_row, is_header, is_rectangle
from idpi_store.readers.specification import NONE, SPACE, separator_name
from idpi_store.readers.tally import Tally

_USUAL = ",", ";", "\t", "|", "\uff0c"
MARKS = *_USUAL, "$", "::", "\u3001"

_IN_AMOUNT = re.compile(r"(?<=[^\W\d])\$(?=\d)|(?<=[^\W\d] \d),(?=\d)|(?<=\d),(?=\d+(%| ?[^\W\d]))")


def is_tight(text: str, mark: str) -> bool:
    """Tell whether `mark` occurs as it rarely does in a name: not before a space, nor in 1,5 l."""
    pattern = r"\S" * (mark not in _USUAL) + re.escape(mark) + r"\S" * (mark != "\t")
    return mark in text and bool(re.search(pattern, _IN_AMOUNT.sub("", text[:5000])))


def _held(texts: Sequence[str], marks: Sequence[str]) -> Counter[str]:
    """Count the texts that hold each mark."""
    return Counter(m for m in marks for t in texts if m in t and (m in _USUAL or is_tight(t, m)))


def _leaders(texts: Sequence[str], marks: Iterable[str]) -> list[str]:
    """Return the marks that none outweighs twice over. A text counts five times if it is tight."""
    weights = {m: sum(5 if is_tight(t, m) else 1 for t in texts if m in t) for m in marks}
    return [mark for mark in weights if 2 * weights[mark] > max(weights.values())]


def _are_lists(cells: Sequence[str], mark: str) -> bool:
    """Tell whether parts of cells recur as items do, and not as in `eggs, large`, `eggs, small`."""
    whole, tight = set(cells), any(is_tight(cell, mark) for cell in cells)
    parts = Counter(part for cell in whole for part in set(map(str.strip, cell.split(mark))))
    return any(part and count > 1 and (tight or part in whole) for part, count in parts.items())


def cell_separator(sample: Sequence[str], suffix: str, numbers: bool, tally: Tally) -> str:
    """Return the separator of a file's lines, which may be only `numbers` between spaces."""
    known, columns = tally.specification, tally.wanted.required
    lines = [re.sub('"[^"]*"', '""', x).strip(SPACE) for x in sample if x.strip() and x[:2] != "# "]
    if known.separator == NONE or are_bracketed(lines, known.lists):
        return NONE
    held, spaced = _held(lines, MARKS), sum(SPACE in line for line in lines)
    for mark in [*dict(held.most_common()), SPACE] if columns else ():
        rows = [line.split(None if mark == SPACE else mark) for line in sample[:50]]
        if find_row(rows, columns) is not None:
            return mark
    for mark in list(held) if known.separator else ():
        # To rival a store's separator, a mark must look like one and be in none of its names.
        alike = any(is_tight(line, mark) for line in lines) or _are_lists(lines, mark)
        if mark != known.separator and (mark in known.name_marks or not alike):
            del held[mark]
    if suffix == ".dat" and not columns and known.separator not in held:
        table = next((mark for mark in held if _is_table(lines, mark)), None)
        if table or spaced or set(held) <= {"\t"}:
            return table or SPACE
    even = [mark for mark in held if is_rectangle([line.split(mark) for line in lines])]
    # Names such as $AAPL and Text::CSV hold the rarer marks, which need a table to speak for them.
    doubtful = [mark for mark in held if mark not in (*_USUAL, *even, known.separator)]
    common = [mark for mark in held if mark in _USUAL]
    if known.separator in common or any(is_tight(line, mark) for mark in common for line in lines):
        held = Counter({mark: count for mark, count in held.items() if mark not in doubtful})
    usual = known.separator or (SPACE if spaced and suffix not in (".csv", ".tsv") else None)
    if not held:
        # Spaces separate numbers, unless earlier files say otherwise. Words may be one name.
        if spaced and usual != SPACE and bool(usual) == numbers and '""' not in lines:
            raise unclear("separator", lines, [SPACE, usual or ","], tally)
        return usual or (SPACE if numbers and spaced else ",")
    rivals = list(dict.fromkeys(_leaders(lines, held) + even))
    is_usual = usual in rivals and held[usual] == max(held.values())
    most = held[best := usual if usual and is_usual else _sniffed(lines, rivals, tally)]
    enough = max(2, len(lines) // 3) if known.separator else (spaced - most) / 9
    rivalled = best in doubtful and (usual == SPACE or common)
    rare = best not in _USUAL and (2 * most < len(lines) or rivalled)
    if best != usual and (rare or (usual and best != "\t" and most < enough)):
        raise unclear("separator", lines, [best, usual or ","], tally)
    return best


def _sniffed(lines: Sequence[str], rivals: list[str], tally: Tally) -> str:
    if len(rivals) == 1:
        return rivals[0]
    import clevercsv

    # The sniffer takes single characters only.
    marks = {mark.replace("::", "\x1f"): mark for mark in rivals}
    text = "\n".join(lines[:100]).replace("::", "\x1f")[:50_000]
    dialect = clevercsv.Detector().detect(text, delimiters=list(marks), method="consistency")
    if dialect is None or dialect.delimiter not in marks:
        raise unclear("separator", lines, rivals, tally)
    return marks[dialect.delimiter]


def _is_table(lines: Sequence[str], mark: str) -> bool:
    """Tell whether a .dat file has a header, words between tabs, or numbers before `$` or `::`."""
    rows = [line.split(mark) for line in lines]
    keyed = mark not in _USUAL and all(row[0].isdecimal() for row in rows[1:])
    worded = mark == "\t" and not all(cell.isdecimal() for row in rows for cell in row)
    return is_rectangle(rows) and (keyed or worded or is_header(rows, 0))


def item_separator(cells: Sequence[str], tally: Tally, *, sure: bool, ask: bool) -> str | None:
    """Return what separates items within `cells`, if their parts recur or they are `sure` to.

    With `ask`, a mark that is not plainly a separator is not taken for part of a name either.
    """
    if not (held := _held(cells, ",;|")):
        return None
    lists = [mark for mark in held if sure or _are_lists(cells, mark)]
    lists = [mark for mark in lists if sure or ask or any(is_tight(cell, mark) for cell in cells)]
    best, *rivals = _leaders(cells, held)
    if best in lists and not rivals and held[best] == max(held.values()):
        return best
    if lists or ask:
        raise unclear("item_separator", cells, [*held, NONE], tally)
    return None


def query_separator(first: Block, known: str) -> str:
    """Return the separator of a file of itemsets, given the text of the `known` names."""
    lines = list(filter(str.strip, first.sample()))
    counts = Counter({mark: sum(mark in line for line in lines) for mark in ",\t;|"})
    # A mark that no name has can only be a separator. Any other must be on nearly every line.
    marks = [mark for mark, n in counts.most_common() if mark not in known and 2 * n > counts[","]]
    marks += [mark for mark in counts if counts[mark] >= 0.9 * len(lines) > 0]
    return next(iter(marks), "," if SPACE in known or b"," in first.data else SPACE)


def unclear(keyword: str, texts: Sequence[str], marks: Sequence[str], tally: Tally) -> InputError:
    text = next((text for text in texts if marks[0] in text), max(texts, key=len))
    choices = " or ".join(given(**{keyword: separator_name(mark)}) for mark in marks)
    return InputError(
        f'{tally.source} has "{text:.60}", and it is unclear what separates items. Add {choices}.'
    )
