"""What the first rows of a file look like: titles, a header, flags, a rectangle."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import median_low
from typing import TypeAlias

from idpi_store.readers.grid import column_key

Head: TypeAlias = Sequence[list[str]]

MANY_ROWS = 12
"""From this many rows on, a pattern is no longer taken for the chance of a quiet night."""
PRESENT = [
    *("1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui"),
    *("x", "\u2713", "\u2714"),
]
ABSENT = [
    *("0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"),
    *("", "?", "-", "na", "n/a", "nan", "null", "none"),
]
TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum):?\s*$", re.IGNORECASE)

_SPMF_START = re.compile(r"(?:[#%][^\n]*\n|\n)*@(?:CONVERTED_FROM_|ITEM=)")
_TOP = 20
"""A header lies within this many rows."""
_MOST_SLOTS = 999
"""A longer row of numbered names is a large basket, and so is a far shorter one on its own."""
_ITEM_WORDS = "item|product|article|artikel|produkt|sku|good"
_OWNER_WORDS = "transaction|trans|txn|order|invoice|receipt|basket|ticket|bill|session|row"
_ID_WORDS = "id|no|nr|num|number|code|key"
_ITEM_COLUMN = re.compile(rf"({_ITEM_WORDS})s?(name|names|list|{_ID_WORDS})?|basket")
_ID_COLUMN = re.compile(
    rf"({_OWNER_WORDS}|customer|user|member|case)({_ID_WORDS})?|t?id|index|unnamed0|#|"
)
_OTHER_COLUMN = re.compile(r"quantity|qty|price|amount|date|time|timestamp|name|description")
_BLANK_COLUMN = re.compile(r"(v|x|var|col|column|field|spalte|unnamed)\d+")
_NUMBERED = re.compile(r"(\D*)(\d{1,6})")
_FIGURE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_TITLE = re.compile(r"^#|\b(report|export|exported|generated|created|printed)\b", re.IGNORECASE)


def is_spmf(sample: str) -> bool:
    return bool(_SPMF_START.match(sample))


def is_id_name(name: str) -> bool:
    return bool(_ID_COLUMN.fullmatch(column_key(name)))


def is_item_name(name: str) -> bool:
    return bool(_ITEM_COLUMN.fullmatch(column_key(name)))


def same_names(names: Sequence[str], others: Sequence[str]) -> bool:
    return list(map(column_key, names)) == list(map(column_key, others))


def body(head: Head, header: int) -> list[list[str]]:
    """Return the rows under `head[header]`, without blank ones, totals and repeats of it."""
    return [
        row for row in head[header + 1 :] if row and row != head[header] and not TOTAL.match(row[0])
    ]


def first_table_row(head: Head) -> int:
    """Return where a table starts, below any titles and notes."""
    widths = [len(row) for row in head if row]
    usual = median_low(widths[len(widths) // 2 :])
    for at, row in enumerate(head[:_TOP]):
        filled = sum(map(bool, row))
        note = filled <= 2 and (len(row) < usual or (row and row[0].endswith(":")))
        alone = len(row) == 1 and max(widths) > 1
        if row and not (note or alone or (_TITLE.search(row[0]) and _gap_follows(head, at))):
            return at
    return next(at for at, row in enumerate(head) if row)


def _gap_follows(head: Head, at: int) -> bool:
    rest = head[at + 1 :]
    return any(not row and any(rest[gap:]) for gap, row in enumerate(rest[:4])) and all(
        len(row) <= 2 for row in head[: at + 1]
    )


def title_rows(head: Head) -> int:
    """Return how many rows above baskets without a header are plainly a title."""
    gap = next((at for at, row in enumerate(head[:6]) if not row), 0)
    top, rest = head[:gap], head[gap:]
    if gap and any(rest) and any(_TITLE.search(row[0]) for row in top):
        return gap if not any(_recurs(row, rest) for row in top) else 0
    return next(
        (at for at, row in enumerate(head) if not (row and re.match("#( |$)", row[0]))), len(head)
    )


def _recurs(row: list[str], rows: Head) -> bool:
    cells = set(row) - {""}
    return any(not cells.isdisjoint(other) for other in rows)


def is_one_hot(head: Head, header: int) -> bool:
    """Tell whether every cell is a flag, apart from the header and a first column of ids."""
    names, rows = head[header], body(head, header)
    first = int(is_id_name(names[0]))
    cells = {cell.lower() for row in rows for cell in row[first:]}
    flags = {*PRESENT, *ABSENT}
    # Single letters are just as likely to be items, unless they fill the table as a pair.
    letters = cells & set("tfynx")
    full = all(len(row) == len(names) for row in rows)
    marks = cells - {""}
    if len(marks) == 1 and _has_gaps([row[first:] for row in rows]):
        letters = set() if len(set(names)) == len(names) and not _recurs(names, rows) else letters
    elif not full and (len(marks) == 1 or max(map(len, rows)) == 1):
        return False
    return (
        cells <= flags
        and not cells.isdisjoint(set(PRESENT) | {"0", "false"})
        and (not letters or (full and cells in ({"t", "f"}, {"y", "n"}, {"t", "?"})))
        and not {name.lower() for name in names[first:]} <= cells | {"0", "1", "true", "false"}
        and all(len(row) <= len(names) for row in rows)
        and len(names) > 1
    )


def _has_gaps(rows: Head) -> bool:
    """Tell whether a row skips a cell or repeats a flag, which a basket has no reason to."""
    return any(
        "" in row or any(row.count(c) > 1 for c in row if c.lower() in PRESENT) for row in rows
    )


def is_amount(cell: str) -> bool:
    return cell.lower() in PRESENT or cell.lower() in ABSENT or bool(_FIGURE.fullmatch(cell))


def is_ticked_sheet(head: Head, header: int) -> bool:
    """Tell whether names top scattered marks or amounts, maybe beside a column of row names."""
    names, rows = head[header], body(head, header)
    cells = {cell for row in rows for cell in row[1:] if cell}
    return (
        (len(cells) == 1 or all(map(is_amount, cells)))
        and not all(map(is_amount, names))
        and may_be_header(head, header)
        and _has_gaps(rows)
    )


def mostly_amounts(head: Head, header: int) -> bool:
    """Tell whether the rows under a header could be one-hot, given that it was expected."""
    cells = [cell.lower() for row in body(head, header) for cell in row[1:] or row if cell]
    fits = sum(cell in PRESENT or cell in ABSENT or bool(_FIGURE.match(cell)) for cell in cells)
    return fits * 2 >= len(cells)


def is_units_row(head: Head, at: int) -> bool:
    """Tell whether `head[at]` holds only dashes or bracketed words, unlike the rows below."""
    cells = [cell for row in head[at : at + 1] for cell in row if cell]
    marks = len(cells) > 1 and all(re.fullmatch(r"[-=]+|[(\[]\D*[)\]]", cell) for cell in cells)
    return marks and not _recurs(cells, head[at + 1 :])


def numbered_columns(names: list[str], rows: Head) -> list[int]:
    """Return the positions of column names such as `Item 1, Item 2` or `0, 1, 2`, if any."""
    found = {at: m for at, name in enumerate(names) if (m := _NUMBERED.fullmatch(column_key(name)))}
    stems = {match[1] for match in found.values()}
    numbers = sorted(int(match[2]) for match in found.values())
    if len(stems) != 1 or len(numbers) < max(2, len(names) - 3) or numbers[0] > 1:
        return []
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return []
    (stem,) = stems
    if len(numbers) > (_MOST_SLOTS if rows else _MOST_SLOTS // 20):
        return []
    if not rows:
        return list(found) if is_item_name(stem) else []
    # Items may have such names too, but then the other rows hold their like.
    cells = {row[at] for row in rows for at in found if at < len(row)}
    alike = (_NUMBERED.fullmatch(column_key(cell)) for cell in cells)
    return [] if any(match and match[1] == stem for match in alike) else list(found)


def has_item_slots(names: list[str], rows: Head) -> bool:
    """Tell whether columns are numbered as `Item 1, Item 2`, which can only mean baskets."""
    numbered = numbered_columns(names, rows)
    return bool(numbered) and is_item_name(names[numbered[0]].rstrip("0123456789"))


def named_header(head: Head, known: Sequence[str], padded: bool) -> int | None:
    """Return the row near the top that names columns in words or numbers, or equals `known`.

    Names such as `K1, K2` count only above `padded` rows, since parts of a kit look the same.
    """
    for at, row in enumerate(head[:_TOP]):
        if row:
            if same_names(row, known):
                return at
            rows = body(head, at)
            sure = padded or _BLANK_COLUMN.fullmatch(column_key(row[-1]))
            numbered = numbered_columns(row, rows) if sure else has_item_slots(row, rows)
            words = _column_words(row, rows) and not _recurs(row, rows)
            if (numbered or words) and row not in head[at + 1 : at + 2]:
                return at
            if sum(map(bool, row)) > 2:
                break
    return None


def _column_words(row: list[str], rows: Head) -> bool:
    keys = [column_key(cell) for cell in row if cell]
    main = sum(is_id_name(key) or is_item_name(key) for key in keys)
    other = sum(bool(_OTHER_COLUMN.fullmatch(key)) for key in keys)
    if len(keys) == 1:
        return is_item_name(keys[0]) or keys[0] == "transactions"
    spelled_id = any(key.endswith("id") and is_id_name(key) for key in keys)
    slots = all(re.search(_ITEM_WORDS, key) and key.isalpha() for key in keys) and not any(
        re.search(_ITEM_WORDS, cell.lower()) for other in rows for cell in other
    )
    return spelled_id or slots or (main >= 1 and main + other >= 2)


def names_above_figures(head: Head, header: int) -> bool:
    """Tell whether a row of words tops a column that holds only numbers or dates."""
    names, rows = head[header], body(head, header)
    if len(rows) < 2 or len(names) < 2 or any(map(_FIGURE.fullmatch, names)):
        return False
    return any(
        all(at < len(row) and _FIGURE.fullmatch(row[at]) for row in rows)
        for at in range(len(names))
    )


def is_bracketed(head: Head) -> bool:
    """Tell whether the lines are printed lists or sets, such as `['tea', 'jam']`."""
    rows = [row for row in head if row]
    return all(row[0].startswith(("[", "{")) and row[-1].endswith(("]", "}")) for row in rows) and (
        any(not row[0].endswith(("]", "}")) for row in rows)
    )


def looks_like_ids(head: Head, header: int, at: int) -> bool:
    """Tell whether a column holds a different whole number in each of several rows."""
    cells = column(body(head, header), at)
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 3


def column(rows: Head, at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def _form(cell: str) -> str:
    """Return what ids such as `T9` and `T10` have in common."""
    return re.sub(r"\d+", "0", cell)


def has_running_ids(head: Head, first: int) -> bool:
    """Tell whether each row starts with a number or code of its own, unlike the items after it."""
    rows = [row for row in head[first:] if row]
    rows = rows if "0" in _form(rows[0][0]) else rows[1:]
    ids = column(rows, 0)
    forms, others = set(map(_form, ids)), {_form(cell) for row in rows for cell in row[1:]}
    if (
        len(forms) != 1
        or not min(forms).endswith("0")
        or not 1 < len(set(ids)) == len(ids)
        or not others
    ):
        return False
    if forms.isdisjoint(others):
        return len(rows) > 2 or not any("0" in form for form in others)
    numbers = [int(re.sub(r"\D", "", cell)[-18:]) - at for at, cell in enumerate(ids)]
    return len(rows) >= MANY_ROWS and len(set(numbers)) == 1


def looks_long(head: Head, first: int) -> bool:
    """Tell whether rows of one length have a column of ids that repeat as a long file's do."""
    rows = body(head, first)
    if len(rows) < 4 or not is_rectangle(head, first):
        return False
    for at in range(2):
        ids = column(rows, at)
        forms = set(map(_form, ids))
        if all("0" in form for form in forms) and 2 < len(set(ids)) < len(ids):
            in_runs = len(list(groupby(ids))) == len(set(ids))
            beside_words = not any("0" in _form(cell) for cell in column(rows, 1 - at))
            numbers_first = at == 0 and in_runs and beside_words and forms == {"0"}
            if numbers_first or (len(rows) >= MANY_ROWS and (in_runs or beside_words)):
                return True
    return False


def starts_with_data(head: Head, first: int) -> bool:
    """Tell whether a row holds figures, or values of the rows below, as column names do not."""
    return any(map(_FIGURE.fullmatch, head[first])) or _recurs(head[first], head[first + 1 :])


def list_mark(cells: Sequence[str], usual: str = ",") -> str:
    """Return what most often separates items within `cells`, or else `usual`."""
    texts = [without_decimals(cell) for cell in cells]
    return max([usual, *";|,"], key=lambda mark: sum(mark in text for text in texts))


def without_decimals(text: str) -> str:
    """Return `text` without the comma of an amount in a name, such as `milk 1,5 l`."""
    return re.sub(r"(?<![\d,])(\d+),(?=\d+(?:%| ?[^\W\d]))|(?<=[^\W\d] \d),(?=\d)", r"\1", text)


def are_lists(cells: Sequence[str], mark: str) -> bool:
    """Tell whether parts of cells recur as items do, and not as in `eggs, large`, `eggs, small`."""
    whole = set(cells)
    parts = Counter(
        part.strip() for cell in whole for part in set(cell.split(mark)) if part.strip()
    )
    tight = is_tight(cells, mark)
    return any(count > 1 and (tight or part in whole) for part, count in parts.items())


def is_tight(cells: Sequence[str], mark: str) -> bool:
    """Tell whether `mark` occurs with no space after it, which is rare within a name."""
    return any(re.search(re.escape(mark) + r"\S", without_decimals(cell)) for cell in cells)


def is_rectangle(head: Head, first: int) -> bool:
    """Tell whether the rows from `first` on have one length, allowing for a few stray ones."""
    widths = [len(row) for row in head[first:] if row]
    width, count = Counter(widths).most_common(1)[0]
    # Short baskets at the top of a small file look like titles above a table.
    recur = all(_recurs(row, head[first:]) for row in head[:first])
    titles = any(head[:first]) and all(head[:first]) and count < (MANY_ROWS if recur else 5)
    return width > 1 and count > 1 and count >= 0.98 * len(widths) and not titles


def may_be_header(head: Head, first: int) -> bool:
    """Tell whether a row spans all others and shares nothing with them."""
    names, rows = head[first], body(head, first)
    return (
        len(names) > 1
        and all(len(row) <= len(names) for row in rows)
        and bool(rows)
        and not _recurs(names, rows)
    )


def packed_cells(rows: list[list[str]], keys: list[int], item: int) -> list[str]:
    """Return the cells of column `item` if they may be baskets: no id repeats, and some split."""
    ids = set(zip(*(column(rows, at) for at in keys), strict=True))
    cells = column(rows, item)
    mark = list_mark(cells)
    return cells if len(ids) == len(rows) and any(mark in cell for cell in cells) else []
