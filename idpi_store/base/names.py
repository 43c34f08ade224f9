"""The one spelling under which an item is stored and looked up."""

import re
import reprlib
import unicodedata
from collections.abc import Collection

from idpi_store.errors import InputError

_WHOLE = re.compile(r"(-?\d+)\.0+|0E-\d+")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def item_name(value: object) -> str:
    """Return the name of the item that `value` stands for: 12, 12.0 and " 12" are one item."""
    if not isinstance(value, str):
        value = str(value)
        if value.endswith("0") and (whole := _WHOLE.fullmatch(value)):
            value = whole[1] or "0"
    if value.isascii():
        return value.strip()
    return unicodedata.normalize("NFC", value.strip().replace("\u00a0", " "))


def is_storable(text: str) -> bool:
    """SQLite's text and JSON functions stop at a NUL, and UTF-8 has no lone surrogates."""
    return "\0" not in text if text.isascii() else not _UNSTORABLE.search(text)


def refuse_unstorable(texts: Collection[str], source: str) -> None:
    """Raise InputError if any of the items, ids or labels of `source` cannot be stored."""
    if not is_storable("".join(texts)):
        text = next(text for text in texts if not is_storable(text))
        what = "a NUL character" if "\0" in text else "a lone surrogate, which is not Unicode text"
        raise InputError(f"{reprlib.repr(text)} in {source} holds {what}. Remove it.")


def folded(name: str) -> str:
    """Return `name` as a store that ignores case keeps it."""
    return unicodedata.normalize("NFC", name.casefold())


def column_key(name: str) -> str:
    """Return what is the same in `order_id`, `ORDER_ID ` and `Order Id`."""
    return re.sub(r"[\W_]+", "", folded(name)) or name.strip()


def column_meant(typed: str, names: Collection[str]) -> str | None:
    """Return the one of `names` that is spelled so, or else one that matches as columns do."""
    alike = (name for name in names if column_key(name) == column_key(typed))
    return typed if typed in names else next(alike, None)
