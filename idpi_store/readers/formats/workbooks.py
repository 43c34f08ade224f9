"""One sheet of a spreadsheet, as the delimited text that it would be saved as."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from idpi_store.base.names import item_name
from idpi_store.base.spelling import option
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.formats.delimited import Delimited
from idpi_store.readers.formats.streams import ZIP, File
from idpi_store.readers.formats.text import CELL_END, ROW_END, Block
from idpi_store.readers.specification import column_key
from idpi_store.readers.tally import Tally

MAGIC = ZIP, b"\xd0\xcf\x11\xe0"

_BLOCK_ROWS = 20_000


def sheet_grid(file: File, tally: Tally) -> Delimited:
    """Return the sheet that was asked for or is remembered, or else the one with data."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            f"{file.name} is a spreadsheet, which needs the xlsx extra. In a clone of idpi-store, "
            'run: pip install ".[xlsx]"'
        ) from None
    content = b"".join(file.pieces())
    entries = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(ZIP) else []
    if sum(entry.file_size for entry in entries) > size_limits.UNPACKED_BYTES:
        limit = size_limits.UNPACKED_BYTES >> 30
        raise InputError(f"{file.name} unpacks to over the limit of {limit} GB. Save it as CSV.")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = _candidates(book.sheet_names, tally.options.sheet, tally.specification.sheet)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except calamine.CalamineError as error:
        raise InputError(f"{file.name} is not a readable workbook ({error}).") from None
    if len(sheets := [sheet for sheet in sheets if sheet.end] or sheets[:1]) != 1:
        raise InputError(
            f"{file.name} has the sheets {', '.join(book.sheet_names)}. Choose one of them with "
            f"{option('sheet')}."
        )
    tally.understood["sheet"] = sheets[0].name
    tally.remember(sheet=sheets[0].name if tally.options.sheet else tally.specification.sheet)
    text = _blocks(file, sheets[0].iter_rows() if sheets[0].end else ())
    grid = Delimited(file.name, next(text, Block(b"", 1, 0)), text, ",", quotes=True)
    grid.separator = None
    return grid


def _candidates(names: list[str], asked: str | None, remembered: str | None) -> list[str]:
    wanted = asked or remembered
    alike = [name for name in names if wanted and column_key(name) == column_key(wanted)]
    numbered = [name for number, name in enumerate(names, 1) if str(number) == asked]
    return [wanted] if wanted in names else alike or (numbered if asked else names)


def _blocks(file: File, rows: Iterable[Sequence[Any]]) -> Iterator[Block]:
    remaining, line = iter(rows), 1
    while some := list(islice(remaining, _BLOCK_ROWS)):
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [cell if type(cell) is str else item_name(cell) for cell in row] for row in some
        )
        text = out.getvalue().replace("\r", "")
        if re.search(f"[\0{CELL_END}{ROW_END}]", text):
            raise InputError(f"{file.name} has a cell with a NUL or a control character.")
        yield Block(text.encode(), line, text.count("\n"))
        line += text.count("\n")
