"""Turns a file's bytes into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.spelling import given
from idpi_store.errors import InputError
from idpi_store.readers.formats.streams import File
from idpi_store.readers.formats.tabular import HEAD_ROWS
from idpi_store.readers.tally import Tally

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


class Block(NamedTuple):
    """UTF-8 lines that each end in a line feed, and the number of the first."""

    data: bytes
    line: int

    def sample(self) -> list[str]:
        """Return the first lines, and as many again from further down."""
        lines = self.data[: self.data.find(b"\n", 2**17) + 1 or None].decode().split("\n")
        return lines[:-1][:HEAD_ROWS] + lines[HEAD_ROWS : -1 : len(lines) // HEAD_ROWS + 1]


def blocks(file: File, tally: Tally, longest_line: int) -> Iterator[Block]:
    """Yield the text of `file`, whatever its line ends."""
    line, rest = 1, b""
    for piece, following in pairwise(chain(filter(None, _utf8(file, tally)), [b""])):
        piece += b"\n" * (not following and piece[-1:] != b"\n")
        # The line feed that belongs to a last carriage return may be in the next piece.
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        data = b"".join([rest, memoryview(piece)[:cut]]) if cut else b""
        rest = piece[cut:] if cut else rest + piece
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if (has_nul := b"\0" in data) and (line > 1 or data.strip(b"\0\n")):
            # A till that loses power leaves such a gap between two whole lines.
            data, count = re.subn(rb"(?m)^\0+", b"", data)
            tally.skip("runs of NUL bytes before a line", count)
        if has_nul and (at := data.find(b"\0")) >= 0:
            raise _not_text(tally.where(line + data.count(b"\n", 0, at)) + " holds a NUL")
        if (data.find(b"\n") if cut else len(rest)) > longest_line:
            raise InputError(
                f"{tally.where(line)}: longer than the limit of {longest_line >> 20} MB. "
                "Put each transaction on a line of its own."
            )
        if cut:
            yield Block(data, line)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _utf8(file: File, tally: Tally) -> Iterator[bytes]:
    """Yield `file` as UTF-8 without byte-order marks. Its encoding is settled once."""
    asked, decoder = tally.options.encoding, None
    try:
        for piece in file.pieces():
            if decoder is None and (asked or not piece.isascii()):
                decoder = codecs.getincrementaldecoder(asked or _encoding_of(piece, tally))()
            yield decoder.decode(piece).replace("\ufeff", "").encode() if decoder else piece
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        found = error.object[: error.end][-30:] if isinstance(error, UnicodeDecodeError) else None
        raise _not_text(f"{file.name} holds {found or 'bytes that are not text'!s}") from None


def _encoding_of(piece: bytes, tally: Tally) -> str:
    import chardet

    name = chardet.detect(piece, include_encodings=_ENCODINGS, max_bytes=len(piece))["encoding"]
    if name is None:
        raise UnicodeError
    if not name.lower().startswith("utf-8"):
        tally.notices.append(f"{tally.source} was read as {name} text.")
    return name


def _not_text(problem: str) -> InputError:
    return InputError(
        f"{problem}: the file is binary, damaged or in an unexpected "
        f"encoding. If it is text, name its encoding, as in {given(encoding='utf-16-le')}."
    )
