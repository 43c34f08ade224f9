"""Strict JSON that a terminal can show."""

import json
import re
from itertools import groupby
from operator import itemgetter

OBEYED_IN_JSON = "".join(
    map(chr, [*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)])
)
"""The controls, line separators and bidirectional overrides that JSON lets through."""

json_of = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=bytes.hex
).encode


def printable_json(text: str) -> bytes:
    """Encode JSON with no character that a terminal would obey or UTF-8 lacks."""
    return printable_utf8(text.encode(errors="backslashreplace"))


def printable_utf8(data: bytes) -> bytes:
    # One pattern for them all would take as long as making the JSON did. Most have no first byte.
    for first, codes in groupby(map(str.encode, OBEYED_IN_JSON), itemgetter(0)):
        if first in data:
            data = re.sub(b"|".join(codes), lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    return data
