"""SPMF's files: lines of item numbers, among comments and names such as `@ITEM=7=tea`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from idpi_store.base.spool import Spool
from idpi_store.errors import InputError
from idpi_store.readers.cells import Cells, Numbering, Values
from idpi_store.readers.formats.text import Block
from idpi_store.readers.formats.tokens import tokens
from idpi_store.readers.specification import SPACE
from idpi_store.readers.tally import Tally

_KINDS = {"sequences": r"[\d<> -]*-1 -2( SUtility:\d+)?", "utilities": r"[\d ]+:[\d.]+:[-\d. :]+"}


def are_numbers(lines: Sequence[str], source: str) -> bool:
    """Tell whether all but comments are numbers between spaces. Refuse SPMF's other kinds."""
    data = [line.strip() for line in lines if line.strip() and line[0] not in "#%@"]
    for kind, pattern in _KINDS.items():
        if SPACE in "".join(data) and all(re.fullmatch(pattern, line) for line in data):
            raise InputError(f"{source} is an SPMF file of {kind}. Only transactions can be read.")
    return bool(data) and all(re.fullmatch(r"[\d ]+", line) for line in data)


def spmf_rows(text: Iterator[Block], tally: Tally) -> Iterator[Cells]:
    """Yield the baskets under their items' names. Numbers that share a name stay apart."""
    titles, parts, spool = dict[str, str](), [], Spool(tally.spool.memory)
    numbering = Numbering()
    for block in text:
        named = re.findall(rb"\n@ITEM= *(\d+) *=(.*\S)", b"\n" + block.data)
        titles |= {number.decode(): title.decode() for number, title in named}
        data, count = re.subn(rb"\n[@#%].*", b"", b"\n" + block.data)
        tally.skip("comment lines", count - len(named) - block.data.count(b"@CONVERTED_FROM"))
        values, lists, _ = tokens(data[1:], SPACE)
        parts.append((numbering.numbers(list(values)), spool.keep([lists])))
    numbers = {value: value for value in map(str, numbering)}
    for odd in (number for number in numbers if titles and not number.isdecimal()):
        raise InputError(f'{tally.source} is an SPMF file, but "{odd:.60}" is no item number.')
    names = dict(zip(numbers | titles, tally.spellings((numbers | titles).values()), strict=True))
    uses = Counter(name for name in names.values() if not tally.is_left_out(name))
    names |= {number: f"{name} ({number})" for number, name in names.items() if uses[name] > 1}
    shown = np.array([names[number] for number in numbers], object)
    return (
        Cells(Values.of(shown[at]), lists.span(0, lists.n_lists), np.arange(lists.n_lists) + 1)
        for at, lists in parts
    )
