"""JSON and JSON Lines as a stream of baskets or records."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from idpi_store.errors import InputError
from idpi_store.readers import size_limits
from idpi_store.readers.formats.streams import File
from idpi_store.readers.formats.text import blocks
from idpi_store.readers.tally import Tally

_START = re.compile(rb'[\s\xef\xbb\xbf\xff\xfe]*(\[\s*[\[{"]\s*\S|\{\s*"[^\n]*"\s*:)')


def is_json(file: File) -> bool:
    named = file.suffix in (".json", ".jsonl", ".ndjson")
    return named or bool(_START.match(file.first[:4096].replace(b"\0", b"")))


def json_values(file: File, tally: Tally) -> Iterator[Any]:
    """Yield the value on each line, or the elements of the one array that the file holds."""
    numbered = (
        (number, line)
        for block in blocks(file, tally, size_limits.JSON_BYTES)
        for number, line in enumerate(block.data.split(b"\n")[:-1], block.line)
    )
    start, text = next(((number, line) for number, line in numbered if line.strip()), (1, b"[]"))
    document, closed = bytearray(text), text.rstrip().endswith((b"]", b"}"))
    for number, line in numbered:
        # In one value, a bracket that closes is never followed by one that opens.
        if closed and line.lstrip().startswith((b"[", b"{")):
            lines = chain([(start, text), (number, line)], numbered)
            yield from (_parsed(line, file, number) for number, line in lines if line.strip())
            return
        closed = closed and not line.strip()
        document += b"\n" + line
        if len(document) > size_limits.JSON_BYTES:
            limit = size_limits.JSON_BYTES >> 20
            raise InputError(f"{file.name} is over the limit of {limit} MB. Use JSON Lines.")
    value = _parsed(document, file, start)
    if isinstance(value, dict):
        lists = [inner for inner in value.values() if isinstance(inner, list)]
        if len(lists) > 1 and len(lists) == len(value):
            raise InputError(f"{file.name} is one object of lists. Give a list of records.")
        value = lists[0] if len(lists) == 1 and lists[0] and _is_collection(lists[0]) else value
    yield from value if _is_collection(value) else [value]


def _is_collection(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(first, list | dict) for first in value[:1])


def _parsed(text: bytes | bytearray, file: File, line: int) -> Any:
    try:
        return json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        problem = getattr(error, "msg", error)
        raise InputError(f"{file.name}, line {line}: not valid JSON ({problem}).") from None
