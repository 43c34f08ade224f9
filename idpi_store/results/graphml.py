"""Pairs as an undirected graph in GraphML, which networkx and Gephi read."""

import re
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from idpi_store.errors import UsageError
from idpi_store.results.columns import Columns, ItemLists, blocks_of, values_of

_TYPES = {"b": "boolean", "i": "long", "f": "double", "O": "string"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(file: BinaryIO, columns: Columns) -> None:
    """Write a node for each item and an edge for each row, weighted by any correlation."""
    pairs = columns.get("items")
    if not isinstance(pairs, ItemLists) or (pairs.lists.sizes != 2).any():
        raise UsageError("A graph is made of pairs, such as those of pairs and of apart.")
    labels = columns.get("labels", pairs)
    assert isinstance(labels, ItemLists)
    texts = (each.names[each.lists.items].tolist() for each in (pairs, labels))
    label_of = dict(zip(*texts, strict=True))
    ids = {name: quoteattr(_legal(name)) for name in label_of}
    figures = {field: each for field, each in columns.items() if isinstance(each, np.ndarray)}
    if "correlation" in figures:
        figures["weight"] = figures["correlation"]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        _key("label", "node", "string"),
        *(_key(field, "edge", _TYPES[each.dtype.kind]) for field, each in figures.items()),
        '<graph edgedefault="undirected">',
        *(f"<node id={ids[name]}>{_data('label', text)}</node>" for name, text in label_of.items()),
    ]
    file.write("\n".join(lines).encode())
    for block in blocks_of({"items": pairs, **figures}, 10_000):
        edges = (
            f"\n<edge source={ids[first]} target={ids[second]}>"
            f"{''.join(map(_data, figures, values))}</edge>"
            for (first, second), *values in zip(*map(values_of, block.values()), strict=True)
        )
        file.write("".join(edges).encode())
    file.write(b"\n</graph>\n</graphml>\n")


def _key(name: str, owner: str, kind: str) -> str:
    return f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>'


def _data(key: str, value: object) -> str:
    if value is None:
        return ""
    text = escape(_legal(value)) if isinstance(value, str) else str(value).lower()
    return f'<data key="{key}">{"Infinity" if value == np.inf else text}</data>'


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
