"""One sheet of a spreadsheet, as the delimited text that it would be saved as."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from idpi_store.base import spelling
from idpi_store.base.names import item_name, refuse_unstorable
from idpi_store.errors import InputError
from idpi_store.readers import limits
from idpi_store.readers.delimited import Delimited
from idpi_store.readers.grid import HEAD_ROWS, column_key, find_row
from idpi_store.readers.separators import Hints
from idpi_store.readers.text import Block, File

_BLOCK_ROWS = 20_000


def is_workbook(file: File) -> bool:
    return file.first.startswith(b"PK\x03\x04")


def open_sheet(
    file: File, given: str | None, remembered: str | None, columns: Sequence[str]
) -> tuple[Delimited, str]:
    """Return the sheet asked for, or else the only one that holds data, and its name."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            f"{file.name} is a spreadsheet, which needs the xlsx extra. In a clone of idpi-store, "
            'run: pip install ".[xlsx]"'
        ) from None
    content = io.BytesIO(b"".join(file.pieces()))
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_BYTES:
                raise InputError(
                    f"{file.name} unpacks to more than the limit of "
                    f"{limits.UNPACKED_BYTES >> 30} GB. Save it as CSV."
                )
        content.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(content)
        names = _named(file, book.sheet_names, given, remembered)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (zipfile.BadZipFile, calamine.CalamineError) as error:
        raise InputError(
            f"{file.name} is not a readable xlsx workbook ({error}). Unpack it if it is an "
            "archive, or save it again."
        ) from None
    grids = {
        name: Delimited(file.name, "", _blocks(sheet.iter_rows() if sheet.end else ()), Hints(","))
        for name, sheet in sheets.items()
    }
    name = _with_data(file, grids, columns)
    return grids[name], name


def _named(file: File, names: list[str], given: str | None, remembered: str | None) -> list[str]:
    wanted = given or remembered
    found = [name for name in names if wanted and column_key(name) == column_key(wanted)]
    if given and not found:
        if given.isdecimal() and 1 <= int(given) <= len(names):
            return [names[int(given) - 1]]
        raise InputError(
            f'{file.name} has no sheet "{given}". Give {spelling.option("sheet")} one of: '
            f"{', '.join(names)}."
        )
    return [wanted] if wanted in names else found or names


def _with_data(file: File, grids: dict[str, Delimited], columns: Sequence[str]) -> str:
    names = [name for name, grid in grids.items() if any(grid.head)] or list(grids)[:1]
    # Notes and cover sheets have one column.
    names = [name for name in names if grids[name].widest > 1] or names
    if columns:
        names = [name for name in names if find_row(grids[name].head, columns) is not None] or names
    if len(names) > 1:
        raise InputError(
            f"{file.name} has data on several sheets: {', '.join(names)}. Choose one, as in "
            f"{spelling.given(sheet=names[0])}."
        )
    return names[0]


def _blocks(rows: Iterable[Sequence[Any]]) -> Iterator[Block]:
    remaining, line = iter(rows), 1
    while some := list(islice(remaining, HEAD_ROWS if line == 1 else _BLOCK_ROWS)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [cell if type(cell) is str else item_name(cell) for cell in row] for row in some
        )
        refuse_unstorable(text.getvalue().split("\n"), "the workbook")
        data = text.getvalue().replace("\r", "").encode()
        yield Block(data, line, data.count(b"\n"))
        line += data.count(b"\n")
