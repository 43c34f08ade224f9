r"""Text that no spreadsheet takes for a formula, and no terminal obeys.

A character that would do harm is written `\uXXXX`, which JSON readers undo. To recover a name
from a plain CSV cell, undo those, then drop the first of any apostrophes that lead a formula.
"""

import re

from idpi_store.results.json_text import OBEYED_IN_JSON, printable_json

_SIGNS = "-=+@\uff0d\uff1d\uff0b\uff20"
_FORMULA = re.compile(rf"'* *[{_SIGNS}\t\r\n]")
_BEFORE_FORMULA = f'(?=[ "]*[{_SIGNS}])'
_UNSAFE = rf"\x00-\x08\x0b-\x1f{OBEYED_IN_JSON}\ud800-\udfff"
# A spreadsheet that splits at semicolons or tabs sees our quotes in the middle of its cells and
# ignores them, so that any such separator, or a line end, may start a formula.
_HARMFUL = re.compile(rf"[{_UNSAFE}]|[;\t\n]{_BEFORE_FORMULA}|\\(?=u[0-9a-fA-F]{{4}})")
_HARMFUL_SEMICOLON = re.compile(f";{_BEFORE_FORMULA}")
_ORDINARY = re.compile(rf"(?![' {_SIGNS}])[^{_UNSAFE}\t\n;\\]*")
"""Text that needs quotes at most. Telling so is much cheaper than searching it for harm."""


def harmless(text: str) -> str:
    """Return the content of a cell, before any quoting."""
    if _ORDINARY.fullmatch(text):
        return text
    return "'" * bool(_FORMULA.match(text)) + _HARMFUL.sub(_escape, text)


def harmless_json(text: str) -> str:
    return _HARMFUL_SEMICOLON.sub(_escape, printable_json(text).decode())


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
