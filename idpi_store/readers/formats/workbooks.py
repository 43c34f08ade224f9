"""One sheet of a spreadsheet as rows of cells."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice

from idpi_store.base.names import column_meant
from idpi_store.base.spelling import option
from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.cells import Cells, rows_of
from idpi_store.readers.formats.streams import ZIP, File
from idpi_store.readers.tally import Tally

MAGIC = ZIP, b"\xd0\xcf\x11\xe0"


def sheet_rows(file: File, tally: Tally) -> Iterator[Cells]:
    """Yield the sheet that was asked for or is remembered, or else the one with data."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            f"{file.name} is a spreadsheet, which needs the xlsx extra. In a clone of idpi-store, "
            'run: pip install ".[xlsx]"'
        ) from None
    content, asked = b"".join(file.pieces()), tally.options.sheet
    entries = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(ZIP) else []
    if (size := sum(entry.file_size for entry in entries)) > size_limits.UNPACKED_BYTES:
        limit = size_limits.UNPACKED_BYTES >> 30
        raise InputError(f"{file.name} unpacks to over the limit of {limit} GB. Save it as CSV.")
    tally.spool.memory.require_room(3 * max(size, len(content)), f"The cells of {file.name}")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names, wanted = book.sheet_names, asked or tally.specification.sheet
        meant = wanted and column_meant(wanted, names)
        numbered = [name for number, name in enumerate(names, 1) if asked in (None, str(number))]
        chosen = [meant] if meant else numbered
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
    except calamine.CalamineError as error:
        raise InputError(f"{file.name} is not a readable workbook ({error}).") from None
    if len(sheets := [sheet for sheet in sheets if sheet.end] or sheets[:1]) != 1:
        listed = ", ".join(names)
        raise InputError(f"{file.name} has the sheets {listed}. Choose one with {option('sheet')}.")
    tally.understood["sheet"] = sheets[0].name
    tally.remember(sheet=sheets[0].name if asked else wanted)
    rows, done = sheets[0].iter_rows(), 0
    while sheets[0].end and (some := list(islice(rows, 20_000))):
        cells = rows_of(some, file.name)
        yield cells._replace(lines=cells.lines + done)
        done += len(some)
