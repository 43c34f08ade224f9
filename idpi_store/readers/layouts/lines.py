"""Text with a basket on each line, including SPMF files. This needs no Polars."""

import re
from collections import Counter

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.errors import InputError
from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats.delimited import Delimited, Piece
from idpi_store.readers.formats.tokens import Tokens
from idpi_store.readers.specification import Plan
from idpi_store.readers.tally import Tally

_REMARK = re.compile(rb"\n[@#%][^\n]*")
_ITEM = re.compile(rb"\n@ITEM= *(\d+) *=([^\n]*)")


def read_lines(grid: Delimited, plan: Plan, tally: Tally, *, remarks: bool = False) -> Baskets:
    """With `remarks`, lines may be comments, or name an item as in `@ITEM=7=tea`."""
    tokens, parts = Tokens(), []
    values: list[str] = []
    titles: dict[str, str] = {}
    for piece in grid.pieces(plan.start):
        data = _without_header(piece, plan.names, tally) if plan.has_header else piece.data
        if remarks and any(mark in data for mark in b"@#%"):
            named = _ITEM.findall(b"\n" + data)
            titles |= {key.decode(): name.decode() for key, name in named if name.strip()}
            data, count = _REMARK.subn(b"", b"\n" + data)
            data = data[1:]
            tally.skip("comment lines", count - len(named) - piece.data.count(b"@CONVERTED_FROM"))
        lists, new = tokens.split(data, piece.mark, piece.end)
        values += new
        parts.append(lists)
    names = _titled(values, titles, tally) if titles else values
    codes = tally.codes(names, tally.specification.item_prefix)
    for at, part in enumerate(parts):
        parts[at] = tally.items_only(Ragged(part.offsets, codes.take(part.items)), drop_blank=True)
    return tally.baskets(join_lists(parts), all_used=True)


def _without_header(piece: Piece, names: list[str], tally: Tally) -> bytes:
    mark, end = re.escape(piece.mark), piece.end
    header = f" *{mark} *".join(map(re.escape, names))
    data, count = re.subn(
        f"{end} *{header}[ {mark}]*(?={end})".encode(), b"", end.encode() + piece.data
    )
    tally.skip("repeated headers", count)
    return data[1:]


def _titled(numbers: list[str], titles: dict[str, str], tally: Tally) -> list[str]:
    """Return the name of each item number. Numbers that share a name stay apart."""
    for odd in (number for number in numbers if not number.isdecimal()):
        raise InputError(f'{tally.source} is an SPMF file, but "{odd:.60}" is no item number.')
    titles = {number: number for number in numbers} | titles
    names = dict(zip(titles, tally.spellings(titles.values()), strict=True))
    uses = Counter(names.values())
    shared = {name for name, count in uses.items() if count > 1 and not tally.is_left_out(name)}
    return [f"{names[n]} ({n})" if names[n] in shared else names[n] for n in numbers]
