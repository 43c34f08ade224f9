"""The one spelling under which an item is stored and looked up."""

import unicodedata


def item_name(value: object) -> str:
    """Return the name of the item that `value` stands for: 12, 12.0 and " 12" are one item."""
    if not isinstance(value, str):
        value = str(value)
        if value.endswith(".0") and value[:-2].lstrip("-").isdigit():
            value = value[:-2]
    if value.isascii():
        return value.strip()
    return unicodedata.normalize("NFC", value.strip().replace("\u00a0", " "))


def folded(name: str) -> str:
    """Return `name` as a store that ignores case keeps it."""
    return unicodedata.normalize("NFC", name.casefold())
