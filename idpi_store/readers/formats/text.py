"""Turns a file's bytes into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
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


def blocks(file: File, tally: Tally, longest_line: int) -> Iterator[Block]:
    """Yield the text of `file`, whatever its line ends."""
    line, rest = 1, b""
    for piece, following in pairwise(chain(filter(None, utf8(file, tally)), [b""])):
        data, held = b"".join([rest, piece, b"\n" * (not following and piece[-1:] != b"\n")]), b""
        if b"\r" in data:
            # The line feed that belongs to a last carriage return may be in the next piece.
            held = b"\r" * (data.endswith(b"\r") + data.endswith(b"\r\r"))
            data = _line_feeds(data.removesuffix(held))
        if b"\0" in data and (line > 1 or data.strip(b"\0\n")):
            # A till that loses power leaves such a gap between two whole lines.
            data, count = re.subn(rb"(?m)^\0+", b"", data)
            tally.skip("runs of NUL bytes before a line", count)
        for mark in "\0", CELL_END, ROW_END:
            if (at := data.find(mark.encode())) >= 0:
                what = "a NUL byte" if mark == "\0" else "a control character"
                raise _not_text(
                    f"{file.name}, line {line + data.count(_LINE_FEED, 0, at)} holds {what}"
                )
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


def _line_feeds(data: bytes) -> bytes:
    octets = np.frombuffer(data, np.uint8)
    if not data.endswith(b"\r") and (octets[1:][octets[:-1] == ord("\r")] == _LINE_FEED).all():
        return data.translate(None, b"\r")
    # Python's csv module on Windows ends lines in two returns unless it is told not to.
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def utf8(file: File, tally: Tally) -> Iterator[bytes]:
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
