"""What a sample shows: titles, a header, flags, a rectangle, a column of ids."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import median_low
from typing import TypeAlias

from idpi_store.readers import words
from idpi_store.readers.specification import column_key

Rows: TypeAlias = Sequence[list[str]]

MANY_ROWS = 12
"""From this many rows on, a pattern is no longer taken for the chance of a quiet night."""
FIGURE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
DATE = re.compile(r"(?i)\d+([./ -])(\d\d?|[a-z]{3,9})\1\d\d+|[a-z]{3,9} \d\d?,? \d{4}")
_WIDEST_HEADER = 20_000


def column(rows: Rows, at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def body(head: Rows, header: int) -> list[list[str]]:
    """Return the rows under `head[header]`, without blank ones, repeats of it and a total."""
    rows = [row for row in head[header + 1 :] if row and row != head[header]]
    return rows[:-1] if len(rows) > 1 and words.TOTAL.match(rows[-1][0]) else rows


def recurs(row: list[str], rows: Rows) -> bool:
    cells = set(row) - {""}
    return any(not cells.isdisjoint(other) for other in rows)


def named(names: Sequence[str], kind: re.Pattern[str]) -> list[int]:
    """Return the positions of the column names of some kind."""
    return [at for at, name in enumerate(names) if name and kind.fullmatch(column_key(name))]


def find_row(rows: Rows, names: Sequence[str]) -> int | None:
    """Return the position of the first row that holds all of `names` as column names."""
    keys = set(map(column_key, names))
    return next((at for at, row in enumerate(rows[:50]) if keys <= set(map(column_key, row))), None)


def below_titles(head: Rows) -> int:
    """Return the first row under comments, or under a title that a blank line sets apart."""
    filled = [at for at, row in enumerate(head) if row]
    gap = next((at for at in range(filled[0], min(6, len(head))) if not head[at]), 0)
    titled = any(words.TITLE.search(row[0]) for row in head[:gap] if row)
    start = gap if titled and not any(recurs(row, head[gap:]) for row in head[:gap]) else 0
    rest = (at for at in filled if at >= start and not re.match("#( |$)", head[at][0]))
    return next(rest, filled[0])


def table_start(head: Rows) -> int:
    """Return where a table starts, below any short rows of titles and notes."""
    widths, first = [len(row) for row in head if row], below_titles(head)
    usual = max(median_low(widths[len(widths) // 2 :]), 2)
    for at, row in enumerate(head[first:20], first):
        # R writes a header that is one cell short.
        full = len(row) >= usual or (len(row) == 2 == usual - 1 and "".join(row).isalpha())
        if sum(map(bool, row)) > 2 or (full and not row[0].endswith(":")):
            return at
    return first


def slots(names: list[str], rows: Rows, *, any_word: bool) -> list[int]:
    """Return the positions of column names such as `Item 1, Item 2` or `0, 1, 2`, if any."""
    found = named(names[:1000], re.compile(rf"({'[^0-9]*' if any_word else words.SLOT})\d{{1,3}}"))
    if not rows or len(found) < max(2, len(names) - 3):
        return []
    stem = column_key(names[found[0]]).rstrip("0123456789")
    keys = {re.sub(r"(?<!\d)0+(?=\d)", "", column_key(names[at])) for at in found}
    counting = any(keys == {f"{stem}{n + start}" for n in range(len(found))} for start in (0, 1))
    # Items may have such names too, but then the other rows hold their like.
    cells = list({cell for at in found for cell in column(rows, at)})
    return found if counting and not named(cells, re.compile(re.escape(stem) + r"\d+")) else []


def is_header(head: Rows, at: int, *, padded: bool = False) -> bool:
    """Tell whether a row plainly names columns: by its words, or by the figures under it."""
    names, rows = head[at], body(head, at)
    if len(names) > _WIDEST_HEADER:
        return False
    main = {*named(names, words.ID), *named(names, words.ITEM)}
    several = len(main) + len(named(names, words.DETAIL)) > 1 or names[0].lower().endswith("id")
    by_words = named(names, words.ITEM) if len(names) == 1 else main and several
    # Names such as `K1, K2` count only above padded rows, since parts of a kit look the same.
    if slots(names, rows, any_word=padded) or (by_words and not recurs(names, rows)):
        return names not in head[at + 1 : at + 2]
    figures = (all(map(FIGURE.fullmatch, column(rows, place))) for place in range(len(names)))
    return min(len(rows), len(names)) > 1 and not any(map(FIGURE.fullmatch, names)) and any(figures)


def is_amount(cell: str) -> bool:
    return cell.lower() in words.FLAGS or bool(FIGURE.fullmatch(cell))


def are_flags(cells: set[str]) -> bool:
    """Tell whether cells in lower case say yes or no."""
    telling = not cells.isdisjoint({*words.PRESENT, "0", "false"})
    # A letter is as likely an item, unless it is the only one for yes and has an opposite.
    letters = cells.intersection("tyx")
    return cells <= words.FLAGS and telling and len(letters) < 2 and letters != cells


def has_gaps(rows: Rows) -> bool:
    """Tell whether a row skips or repeats a cell, which a basket has no reason to."""
    return any("" in row or len(set(row)) < len(row) for row in rows)


def blanks(names: list[str], rows: Rows) -> set[str]:
    """Return the empty cell if a row has lost one from its end, and is no short basket."""
    is_baskets = slots(names, rows, any_word=False)
    return {"" for row in rows if len(row) < len(names) and not is_baskets}


def are_amounts(row: list[str]) -> bool:
    """Tell whether a row of figures has a zero where no list of item numbers would."""
    return all(map(FIGURE.fullmatch, row)) and "0" in row[1:]


def tops_marks(names: list[str], rows: Rows) -> bool:
    """Tell whether a row stands above flags or amounts, maybe beside a column of row names."""
    cells = {cell.lower() for row in rows for cell in row[1:]}
    if not any(cells) or not all(map(is_amount, cells)) or max(map(len, rows)) > len(names) + 1:
        return False
    if are_amounts(names):
        return False
    if (
        are_flags(cells | blanks(names, rows))
        and not {name.lower() for name in names} <= words.FLAGS
    ):
        return has_gaps(rows) or all(len(row) >= len(names) for row in rows)
    worded = not all(map(is_amount, names)) and not recurs(names, rows)
    return has_gaps(rows) if worded else sum("" in row for row in rows) * 2 > len(rows)


def is_rectangle(widths: Sequence[int]) -> bool:
    """Tell whether several rows have one length, allowing for a few stray ones."""
    width, count = Counter(widths).most_common(1)[0]
    return width > 1 and count >= max(2, 0.98 * len(widths))


def starts_with_ids(rows: Rows) -> bool:
    """Tell whether rows start with dates, or with numbers or codes unlike the cells after them."""
    rows = rows if re.search(r"\d", rows[0][0]) else rows[1:]
    ids, others = column(rows, 0), {cell for row in rows for cell in row[1:]}
    forms, other_forms = ({re.sub(r"\d+", "0", cell) for cell in cells} for cells in (ids, others))
    if others and all(map(DATE.match, ids)):
        return not all(map(DATE.match, others))
    if not others or len(set(ids)) < 2 or len(forms) > 1 or not re.fullmatch(r"[^=]*0", min(forms)):
        return False
    if forms.isdisjoint(other_forms):
        return len(rows) > 2 or "0" not in "".join(other_forms)
    steps = {int(re.sub(r"\D", "", cell)[-18:]) - at for at, cell in enumerate(ids)}
    in_runs = 2 < len(set(ids)) == len(list(groupby(ids))) < len(ids)
    long = in_runs and len(rows[0]) < 5 and is_rectangle(list(map(len, rows)))
    return len(rows) >= MANY_ROWS and (len(steps) == 1 or long)


def are_row_numbers(cells: list[str]) -> bool:
    """Tell whether the first column of a one-hot table numbers the rows, as amounts would not."""
    numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,18}", cell)]
    if len(numbers) < max(len(cells), 2) or max(numbers) < 2:
        return False
    rising = numbers == sorted(numbers)
    if len(set(numbers)) < len(numbers):
        return rising and len(numbers) >= MANY_ROWS and min(numbers) > 0
    return rising or len(numbers) > 3 or min(numbers) > 9


def ends_in_total(name: str, rows: Rows) -> bool:
    """Tell whether the last column of a one-hot table adds up the others, or says so."""
    numbers = [
        [int(c) if re.fullmatch(r"\d{1,9}", c) else c.lower() in words.PRESENT for c in row]
        for row in rows
    ]
    adds_up = all(row[-1] == sum(row[:-1]) for row in numbers)
    if words.TOTAL.match(name):
        return adds_up or any(row[-1].lower() not in words.FLAGS for row in rows)
    return adds_up and len(rows) > 1 and any(row[-1] > max(row[:-1]) for row in numbers)


def starts_with_units(rows: Rows) -> bool:
    """Tell whether the first row holds only dashes or bracketed words, unlike the others."""
    units = rows and len(rows[0]) > 1 and all(map(words.UNIT.fullmatch, rows[0]))
    return bool(units) and not recurs(rows[0], rows[1:])
