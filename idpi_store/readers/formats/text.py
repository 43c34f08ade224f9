"""Turns a file's bytes into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import size_limits
from idpi_store.readers.formats.streams import File
from idpi_store.readers.tally import Tally

CELL_END, ROW_END = "\x02", "\x03"
"""Text that holds these is refused as binary, so they are free to mark parsed cells and rows."""

_LINE_FEED = ord("\n")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


class Block(NamedTuple):
    """UTF-8 lines that each end in a line feed, the number of the first, and their count."""

    data: bytes
    line: int
    n_lines: int

    def cut(self, n_lines: int) -> tuple["Block", "Block"]:
        """Return the first `n_lines`, and the others."""
        n = min(max(n_lines, 0), self.n_lines)
        rest = Block(self.data.split(b"\n", n)[n], self.line + n, self.n_lines - n)
        return Block(self.data[: len(self.data) - len(rest.data)], self.line, n), rest


def first_and_rest(file: File, tally: Tally) -> tuple[Block, Iterator[Block]]:
    """Return the block to take a sample from, which may be empty, and those after it."""
    text = blocks(file, tally, size_limits.LINE_BYTES)
    return next(text, Block(b"", 1, 0)), text


def blocks(file: File, tally: Tally, longest_line: int) -> Iterator[Block]:
    """Yield the text of `file`, whatever its line ends."""
    line, rest = 1, b""
    for piece, following in pairwise(chain(filter(None, _utf8(file, tally)), [b""])):
        data, held = b"".join([rest, piece, b"\n" * (not following and piece[-1:] != b"\n")]), b""
        if b"\r" in data:
            # The line feed that belongs to a last carriage return may be in the next piece.
            held = b"\r" * data.endswith(b"\r")
            data = data.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in data and (line > 1 or data.strip(b"\0\n")):
            # A till that loses power leaves such a gap between two whole lines.
            data, count = re.subn(rb"(?m)^\0+", b"", data)
            tally.skip("runs of NUL bytes before a line", count)
        for mark in "\0", CELL_END, ROW_END:
            if (at := data.find(mark.encode())) >= 0:
                line += data.count(b"\n", 0, at)
                raise _not_text(f"{file.name}, line {line} holds a NUL or a control character")
        end = data.rfind(b"\n") + 1
        if (data.find(b"\n") if end else len(data)) > longest_line:
            raise InputError(
                f"{file.name}, line {line}: longer than the limit of {longest_line >> 20} MB. "
                "Put each transaction on a line of its own."
            )
        rest = data[end:] + held
        if end:
            n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == _LINE_FEED))
            yield Block(data[:end], line, n_lines)
            line += n_lines


def _utf8(file: File, tally: Tally) -> Iterator[bytes]:
    """Yield `file` as UTF-8 without byte-order marks. Its encoding is settled once."""
    decoder = _decoder(tally.options.encoding, tally) if tally.options.encoding else None
    try:
        for piece in file.pieces():
            if decoder is None and not piece.isascii():
                decoder = _decoder(_encoding_of(piece, file, tally), tally)
            yield decoder.decode(piece).replace("\ufeff", "").encode() if decoder else piece
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        found = error.object[: error.end][-30:] if isinstance(error, UnicodeDecodeError) else None
        raise _not_text(f"{file.name} holds {found or 'bytes that are not text'!s}") from None


def _encoding_of(piece: bytes, file: File, tally: Tally) -> str:
    import chardet

    name = chardet.detect(piece, include_encodings=_ENCODINGS, max_bytes=len(piece))["encoding"]
    if name is None:
        raise UnicodeError
    if not name.lower().startswith("utf-8"):
        tally.notices.append(f"{file.name} was read as {name} text.")
    return name


def _decoder(encoding: str, tally: Tally) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UsageError(f'No encoding is called "{encoding}". Try utf-8 or cp1252.') from None
    if not codecs.lookup(encoding).name.startswith("utf-8"):
        tally.understood["encoding"] = encoding
    return codecs.getincrementaldecoder(encoding)()


def _not_text(problem: str) -> InputError:
    return InputError(
        f"{problem}: the file is binary, damaged or in an unexpected "
        f"encoding. If it is text, name its encoding, as in {given(encoding='utf-16-le')}."
    )
