"""What a sample shows: titles, a header, flags, lists, a rectangle, a column of ids."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import median_low
from typing import TypeAlias

from idpi_store.base.names import column_key
from idpi_store.readers import words

Rows: TypeAlias = Sequence[list[str]]

MANY_ROWS = 12
"""From this many rows on, a pattern is no longer taken for the chance of a quiet night."""
FIGURE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_DATE = re.compile(r"(?i)\d+([./ -])(\d\d?|[a-z]{3,9})\1\d\d+|[a-z]{3,9} \d\d?,? \d{4}")
_LIST = re.compile(r"""\[[^\[\]]*\]|\{[^{}]*\}|\((''.*)?\)|set\(\)""", re.DOTALL)


def column(rows: Rows, at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def body(head: Rows, header: int) -> list[list[str]]:
    """Return the rows under `head[header]`, without blank ones, repeats of it and a total."""
    rows = [row for row in head[header + 1 :] if row and row != head[header]]
    return rows[:-1] if len(rows) > 1 and words.TOTAL.match(rows[-1][0]) else rows


def recurs(row: list[str], rows: Rows) -> bool:
    cells = set(row) - {""}
    return any(not cells.isdisjoint(other) for other in rows)


def has_stranger(rows: Rows) -> bool:
    """Tell whether some row shares no value with the others, just as a header would not."""
    counts = Counter(cell for row in rows for cell in enumerate(row) if cell[1])
    return any(all(counts[cell] < 2 for cell in enumerate(row)) for row in rows)


def named(names: Sequence[str], kind: str) -> list[int]:
    """Return the positions of the column names that match a pattern."""
    return [at for at, name in enumerate(names) if name and re.fullmatch(kind, column_key(name))]


def find_row(rows: Rows, names: Sequence[str]) -> int | None:
    """Return the position of the first row that holds all of `names` as column names."""
    keys = set(map(column_key, names))
    return next((at for at, row in enumerate(rows[:50]) if keys <= set(map(column_key, row))), None)


def below_titles(head: Rows) -> int:
    """Return the first row under comments, or under a title that a blank line sets apart."""
    gap = head.index([]) if [] in head[:6] else 0
    titled = any(words.TITLE.search(row[0]) for row in head[:gap])
    start = gap if titled and not any(recurs(row, head[gap:]) for row in head[:gap]) else 0
    filled = (at for at in range(start, len(head)) if head[at])
    return next((at for at in filled if not re.match("#( |$)", head[at][0])), 0)


def table_start(head: Rows) -> int:
    """Return where a table starts, below any short rows of titles and notes."""
    widths, first = [len(row) for row in head if row], below_titles(head)
    usual = max(median_low(widths[len(widths) // 2 :] or [0]), 2)
    for at, row in enumerate(head[first:20], first):
        # R writes a header that is one cell short.
        full = len(row) >= usual or (len(row) == 2 == usual - 1 and "".join(row).isalpha())
        if sum(map(bool, row)) > 2 or (full and not row[0].endswith(":")):
            return at
    return first


def slots(names: list[str], rows: Rows, stem: str = words.SLOT) -> list[int]:
    """Return the positions of column names such as `Item 1, Item 2` or `0, 1, 2`, if any."""
    found = named(names[:1000], rf"({stem})\d{{1,3}}")
    if len(found) < max(2, len(names) - 3):
        return []
    stem = column_key(names[found[0]]).rstrip("0123456789")
    keys = {re.sub(r"(?<!\d)0+(?=\d)", "", column_key(names[at])) for at in found}
    counting = any(keys == {f"{stem}{n + start}" for n in range(len(found))} for start in (0, 1))
    # Items may have such names too, but then the other rows hold their like.
    cells = list({cell for at in found for cell in column(rows, at)})
    return found if counting and not named(cells, re.escape(stem) + r"\d+") else []


def is_header(head: Rows, at: int, stem: str = words.SLOT) -> bool:
    """Tell whether a row plainly names columns: by its words, or by the figures under it."""
    names, rows = head[at][:1000], body(head, at)
    main = named(names, f"{words.ID}|{words.ITEM}")
    several = len(main) + len(named(names, words.DETAIL)) > 1 or names[0].lower().endswith("id")
    by_words = named(names, words.ITEM) if len(names) == 1 else main and several
    if rows and slots(head[at], rows, stem):
        return names not in head[at + 1 : at + 2]
    figures = (all(map(FIGURE.fullmatch, column(rows, place))) for place in range(len(names)))
    worded = min(len(rows), len(names)) > 1 and not any(map(FIGURE.fullmatch, names))
    return bool(by_words or (worded and any(figures))) and not recurs(names, rows)


def is_amount(cell: str) -> bool:
    return cell.lower() in words.FLAGS or bool(FIGURE.fullmatch(cell))


def are_flags(names: list[str], rows: Rows, positions: Sequence[int]) -> bool:
    """Tell whether some columns say yes or no."""
    cells = {cell.lower() for at in positions for cell in set(column(rows, at))}
    # A letter is as likely an item, unless it is the only one for yes and has an opposite.
    letters = cells.intersection("tyx")
    if not cells <= words.FLAGS or cells.isdisjoint({*words.PRESENT, "0", "false"}):
        return False
    return len(letters) < 2 and letters != cells - ({""} if slots(names, rows) else set())


def tops_marks(names: list[str], rows: Rows) -> bool:
    """Tell whether a row stands above flags or amounts, maybe beside a column of row names."""
    cells = {cell for row in rows for cell in row[1:]}
    figures = all(map(is_amount, names))
    if not any(cells) or not all(map(is_amount, cells)) or (figures and "0" in names[1:]):
        return False
    # A basket has no reason to skip or repeat a cell.
    gaps = any("" in row or len(set(row)) < len(row) for row in rows)
    flags = are_flags(names, rows, range(1, max(map(len, [names, *rows]))))
    if flags and not set(map(str.lower, names)) <= words.FLAGS:
        return gaps or min(map(len, rows)) >= len(names)
    if figures or recurs(names, rows):
        return sum("" in row for row in rows) * 2 > len(rows)
    return gaps and max(map(len, rows)) <= len(names) + 1


def are_bracketed(cells: Sequence[str], expected: bool) -> bool:
    """Tell whether cells are lists such as `['tea', 'jam']`, and not names such as `[red]`."""
    filled = [cell for cell in cells if cell.lower() not in {*words.MISSING, "\\n"}]
    lists = all(_LIST.fullmatch(re.sub(words.QUOTED, "''", cell)) for cell in filled)
    return lists and bool(re.search("." if expected else """[,'"]""", "".join(filled)))


def is_rectangle(rows: Rows) -> bool:
    """Tell whether several rows have one length, allowing for a few stray ones."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return width > 1 and count >= max(2, 0.98 * len(rows))


def starts_with_ids(rows: Rows) -> bool:
    """Tell whether rows start with dates, with codes unlike the other cells, or with a count."""
    rows = rows if re.search(r"\d", rows[0][0]) else rows[1:]
    rows = [[*re.split(r"(?<=\d):(?: |$)", row[0], maxsplit=1), *row[1:]] for row in rows]
    ids, others = column(rows, 0), {cell for row in rows for cell in row[1:]}
    forms, other_forms = ({re.sub(r"\d+", "0", cell) for cell in cells} for cells in (ids, others))
    if others and all(map(_DATE.match, ids)):
        return not all(map(_DATE.match, others))
    several = len(set(ids)) > 1 or (ids and is_rectangle(rows))
    if not others or not several or len(forms) > 1 or not re.fullmatch(r"[^=]*0", min(forms)):
        return False
    if forms.isdisjoint(other_forms):
        return len(rows) > 2 or "0" not in "".join(other_forms)
    steps = {int(re.sub(r"\D", "", cell)[-18:]) - at for at, cell in enumerate(ids)}
    return len(rows) >= MANY_ROWS and (len(steps) == 1 or (is_long(rows) and len(set(ids)) > 2))


def is_long(rows: Rows) -> bool:
    """Tell whether a few columns start with cells that come in runs, as ids of several rows do."""
    ids = column(rows, 0)
    in_runs = len(set(ids)) == len(list(groupby(ids))) < len(ids)
    return in_runs and len(rows[0]) < 5 and is_rectangle(rows) and len({*map(tuple, rows)}) > 1


def numbers_rows(rows: Rows) -> bool:
    """Tell whether the first column of a one-hot table numbers the rows, as amounts would not."""
    numbers = [int(cell) for cell in column(rows, 0) if re.fullmatch(r"\d{1,18}", cell)]
    if len(numbers) < max(len(rows), 2) or max(numbers) < 2:
        return False
    rising, least = numbers == sorted(numbers), min(numbers)
    beside_flags = all(cell.lower() in words.FLAGS for row in rows for cell in row[1:])
    if len(set(numbers)) < len(numbers):
        return sum([rising or least > 9, least > 0, beside_flags, len(rows) >= MANY_ROWS]) > 2
    return rising or len(rows) > 3 or least > 9 or (beside_flags and least * len(rows) > 2)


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
