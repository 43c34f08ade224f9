"""Weka's ARFF files as baskets. SciPy's reader fails on names that are not ASCII."""

import re
from collections.abc import Iterator

from idpi_store.errors import InputError
from idpi_store.readers.formats.text import Block
from idpi_store.readers.tally import Tally
from idpi_store.readers.words import QUOTED

START = re.compile(rb"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@relation\s", re.IGNORECASE)

_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"{QUOTED}|%.*|[^,\s][^,\t%]*")
_FLAGS = {"t"}, {"1"}, {"0", "1"}


def arff_baskets(text: Iterator[Block], tally: Tally) -> Iterator[list[str]]:
    lines = (
        (tally.where(number), line)
        for block in text
        for number, line in enumerate(map(str.strip, block.data.decode().split("\n")), block.line)
        if line and not line.startswith("%")
    )
    items: dict[str, dict[str, str] | None] = {}
    for where, line in lines:
        if line.lower().startswith("@data"):
            break
        if (match := _ATTRIBUTE.match(line)) and (name := _unquoted(match[1])) not in items:
            items[name] = _items(name, match[2])
        elif not line.lower().startswith("@relation"):
            raise InputError(f'{where}: "{line:.60}" is not a new ARFF attribute.')
    if not any(items.values()):
        raise InputError(f"{tally.source} is an ARFF file with no nominal attribute to give items.")
    if others := [f'"{name}"' for name in items if items[name] is None]:
        tally.notices.append(
            f"ARFF attributes that are not nominal were left out: {', '.join(others)}."
        )
    for where, line in lines:
        if line.startswith("{"):
            raise InputError(f"{where}: sparse ARFF is not read. Save the file as dense ARFF.")
        if len(values := _values(line)) != len(items):
            raise InputError(f"{where}: {len(values)} values for {len(items)} ARFF attributes.")
        try:
            yield [names[v] for names, v in zip(items.values(), values, strict=True) if names]
        except KeyError as error:
            raise InputError(f"{where}: {error} is not a value of its ARFF attribute.") from None


def _items(name: str, kind: str) -> dict[str, str] | None:
    """Return the item for each value of a nominal attribute, which is empty for none."""
    if not kind.startswith("{"):
        return None
    values = set(_values(kind[1:].rpartition("}")[0]))
    flag = values in _FLAGS
    return {v: name * (v != "0") if flag else f"{name}={v}" for v in values} | {"?": ""}


def _values(text: str) -> list[str]:
    return [_unquoted(value.strip()) for value in _VALUE.findall(text) if value[0] != "%"]


def _unquoted(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if quoted else text
