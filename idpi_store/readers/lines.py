"""Reads text with a basket on each line, including SPMF files with their item names."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.delimited import Delimited
from idpi_store.readers.plans import Plan
from idpi_store.readers.separators import NONE, SPACE
from idpi_store.readers.tally import Tally
from idpi_store.readers.text import Block
from idpi_store.readers.tokens import Tokens

_ROW_END = "\x1e"
_SPMF_REMARK = re.compile(rb"\n[@#%][^\n]*")
_SPMF_ITEM = re.compile(rb"\n@ITEM= *(\d+) *=([^\n]*)")


def read_lines(grid: Delimited, plan: Plan, tally: Tally) -> Baskets:
    tokens, codes, parts = Tokens(), tally.codes([]), []
    header = grid.line(plan.start - 1) if plan.has_header else None
    quoting = not (grid.suffix == ".dat" and grid.separator == SPACE)
    for block in grid.blocks(plan.start):
        if header is not None:
            data, count = re.subn(b"(?m)^" + re.escape(header) + b"\n", b"", block.data)
            tally.skip("repeated headers", count)
            block = block._replace(data=data)
        if quoting and b'"' in block.data:
            text = "".join(NONE.join(row) + _ROW_END for _, row in grid.records(block))
            rows, new = tokens.split(text.encode(), NONE, _ROW_END)
        else:
            rows, new = tokens.split(block.data, grid.separator, "\n")
        codes = np.append(codes, tally.codes(new))
        parts.append(tally.items_only(Ragged(rows.offsets, codes[rows.items]), drop_blank=True))
    return tally.baskets(join_lists(parts), all_used=True)


def read_spmf(blocks: Iterator[Block], tally: Tally) -> Baskets:
    """Read lines of item numbers, which `@ITEM=number=name` lines anywhere in the file name."""
    tokens, parts = Tokens(), []
    numbers: list[str] = []
    given: dict[str, str] = {}
    for block in blocks:
        data = b"\n" + block.data
        given |= {key.decode(): name.decode() for key, name in _SPMF_ITEM.findall(data)}
        rows, new = tokens.split(_SPMF_REMARK.sub(b"", data)[1:], SPACE, "\n")
        if odd := [token for token in new if not token.isdecimal()]:
            found = re.search(rb"\n(?![@#%])[^\n]*?" + re.escape(odd[0].encode()), data)
            line = block.line + (data.count(b"\n", 0, found.start()) if found else 0)
            raise InputError(
                f'{tally.source}, line {line}: "{odd[0]:.60}" is not an item number. Only SPMF '
                "transaction files can be read, not those with sequences or utilities."
            )
        numbers += new
        parts.append(rows)
    given = {number: number for number in numbers} | {k: v for k, v in given.items() if v.strip()}
    names = dict(zip(given, tally.spellings(given.values()), strict=True))
    uses = Counter(names.values())
    shared = {name for name, count in uses.items() if count > 1 and not tally.is_left_out(name)}
    codes = tally.codes(f"{names[n]} ({n})" if names[n] in shared else names[n] for n in numbers)
    for at, part in enumerate(parts):
        parts[at] = tally.items_only(Ragged(part.offsets, codes[part.items]), drop_blank=True)
    return tally.baskets(join_lists(parts), all_used=True)
