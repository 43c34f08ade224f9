"""JSON and JSON Lines as a stream of baskets or records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.formats.streams import File
from idpi_store.readers.formats.text import blocks
from idpi_store.readers.tally import Tally

_START = re.compile(rb'[\s\xef\xbb\xbf\xff\xfe]*(\[\s*[\[{"]\s*\S|\{\s*"[^\n]*"\s*:)')
_TWO_VALUES = re.compile(rb"\s*[^\n]*[\]}][ \t]*\n\s*[\[{]")
_LINES = ".jsonl", ".ndjson"
_PER_BYTE = 14
"""What a document takes in memory as Python values."""


def is_json(file: File) -> bool:
    named = file.suffix in (".json", *_LINES)
    return named or bool(_START.match(file.first[:4096].replace(b"\0", b"")))


def json_values(file: File, tally: Tally) -> Iterator[Any]:
    """Yield the value on each line, or the elements of the one array that the file holds."""
    document, by_line = bytearray(), False
    for block in blocks(file, tally, size_limits.JSON_BYTES):
        if by_line := by_line or (not document and bool(_TWO_VALUES.match(block.data))):
            lines = enumerate(block.data.split(b"\n"), block.line)
            yield from (_parsed(line, file, number) for number, line in lines if line.strip())
            continue
        document += block.data
        if len(document) > size_limits.JSON_BYTES:
            limit = size_limits.JSON_BYTES >> 20
            raise InputError(f"{file.name} is over the limit of {limit} MB. Use JSON Lines.")
    tally.spool.memory.require_room(
        _PER_BYTE * len(document), f"The values of {file.name}, unlike JSON Lines,"
    )
    value = _parsed(document, file, 1) if document.strip() else []
    if isinstance(value, list) and all(isinstance(first, list | dict) for first in value[:1]):
        yield from value
    elif isinstance(value, list) or tally.wanted.required or file.suffix in _LINES:
        yield value
    else:
        raise InputError(
            f"{file.name} is not a list of baskets or of records. Save that list alone, or name "
            "the file .jsonl if it is one record."
        )


def _parsed(text: bytes | bytearray, file: File, line: int) -> Any:
    try:
        return json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        problem = getattr(error, "msg", error)
        raise InputError(f"{file.name}, line {line}: not valid JSON ({problem}).") from None
