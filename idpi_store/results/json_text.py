"""Strict JSON that a terminal can show."""

import json

import numpy as np

OBEYED_IN_JSON = "".join(
    map(chr, [*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)])
)
"""The controls, line separators and bidirectional overrides that JSON lets through."""

json_of = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=bytes.hex
).encode


def printable_json(text: str) -> str:
    """Return the same JSON with no character that a terminal would obey or UTF-8 lacks."""
    # A regular expression would take nearly as long as making the text did.
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    text = text.encode(errors="backslashreplace").decode()
    units = np.frombuffer(text.encode("utf-16-le"), "<u2")
    suspects = units[(units - 0x7F < 0x21) | (units - 0x2028 < 0x42)]  # Unsigned, so it wraps.
    for character in set(map(chr, np.unique(suspects))).intersection(OBEYED_IN_JSON):
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text
