"""Turns a file or standard input into blocks of whole UTF-8 lines."""

import codecs
import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import PurePath
from typing import IO, NamedTuple

import numpy as np

from idpi_store.base.files import refuse_open_store
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import given
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import limits

BLOCK_BYTES = 8 * 2**20

_CONTROL = re.compile(rb"[\x02-\x08]")
_BYTES_PER_STRAY_NUL = 200


class Block(NamedTuple):
    """UTF-8 lines that each end in a line feed, the number of the first, and their count."""

    data: bytes
    line: int
    n_lines: int

    def after(self, line: int) -> "Block":
        """Return the part that follows the line numbered `line`."""
        n = min(max(line - self.line + 1, 0), self.n_lines)
        return Block(self.data.split(b"\n", n)[n], self.line + n, self.n_lines - n)


@dataclass
class File:
    """An open file, unpacked if it was gzipped, and read once from start to end."""

    name: str
    suffix: str
    """The extension in lower case, not counting `.gz`."""
    first: bytes
    """The first block, which has been taken from `stream`."""
    stream: IO[bytes] | gzip.GzipFile
    packed: IO[bytes]
    """What `stream` reads from, which is `stream` itself unless the file is gzipped."""
    size: int
    progress: Progress

    def pieces(self) -> Iterator[bytes]:
        """Yield the content in pieces, reporting progress."""
        piece, done, measured = self.first, 0, self.stream is self.packed
        while piece:
            before, done = done, self.packed.tell()
            # A file past the limit has such a piece. Measuring now spares holding its baskets.
            if not measured and len(piece) > limits.GZIP_RATIO * (done - before):
                measured = True
                self._measure()
            yield piece
            self.progress.tick(f"Reading {self.name}", done, self.size)
            piece = self.stream.read(BLOCK_BYTES)

    def _measure(self) -> None:
        position = self.stream.tell()
        left = max(limits.UNPACKED_BYTES, limits.GZIP_RATIO * self.size) - position
        while left >= 0 and (piece := self.stream.read(BLOCK_BYTES)):
            left -= len(piece)
            self.progress.tick(f"Measuring {self.name}", self.packed.tell(), self.size)
        if left < 0:
            raise InputError(
                f"{self.name} unpacks to over {limits.GZIP_RATIO} times its size, which is "
                "the limit. If it really holds transactions, unpack it first."
            )
        self.stream.seek(position)


@contextmanager
def open_file(path: str | PathLike[str], progress: Progress) -> Iterator[File]:
    """Open `path`, or standard input for "-". Failures to read become InputError."""
    name = "standard input" if path == "-" else os.fspath(path)
    if path != "-":
        refuse_open_store(path)
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if not raw.seekable():
                pipe, raw = raw, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, raw)
                raw.seek(0)
            start, size = raw.tell(), raw.seek(0, os.SEEK_END)
            raw.seek(start)
            zipped = raw.read(2) == b"\x1f\x8b"
            raw.seek(start)
            stream = gzip.GzipFile(fileobj=raw, mode="rb") if zipped else raw
            yield File(name, suffix, stream.read(BLOCK_BYTES), stream, raw, size, progress)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{name} is a truncated or damaged gzip file ({error}). Copy or export it again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def blocks(file: File, encoding: str | None) -> Iterator[Block]:
    """Yield the text of `file`, whatever its line ends, without byte-order marks."""
    line, rest = 1, b""
    try:
        for piece in _utf8(file, encoding):
            data, held = rest + piece, b""
            if b"\r" in data:
                # The line feed that belongs to a last carriage return may be in the next piece.
                held = b"\r" if data.endswith(b"\r") else b""
                data = _line_feeds(data.removesuffix(held))
            if _CONTROL.search(data, 0, 4096):
                raise _not_text(file, line)
            if (nul := data.find(b"\0")) >= 0:
                # A till that loses power leaves the odd NUL in an otherwise sound log.
                if data.count(b"\0") * _BYTES_PER_STRAY_NUL > len(data):
                    raise _not_text(file, line + data.count(b"\n", 0, nul))
                data = data.replace(b"\0", b"")
            end = data.rfind(b"\n") + 1
            if (data.find(b"\n") if end else len(data)) > limits.LINE_BYTES:
                raise InputError(
                    f"{file.name}, line {line}: longer than the limit of "
                    f"{limits.LINE_BYTES >> 20} MB. Put each transaction on a line of its own."
                )
            rest = data[end:] + held
            if end:
                n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                yield Block(_unfenced(data[:end]), line, n_lines)
                line += n_lines
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise _not_text(file, line + before.count(b"\n")) from None
    if rest:
        yield Block(_unfenced(rest.removesuffix(b"\r") + b"\n"), line, 1)


def _unfenced(data: bytes) -> bytes:
    """Blank the fence lines around text that was pasted from Markdown."""
    return re.sub(rb"(?m)^```\w*$", b"", data) if b"`" in data else data


def _line_feeds(data: bytes) -> bytes:
    octets = np.frombuffer(data, np.uint8)
    returns = np.flatnonzero(octets[:-1] == ord("\r"))
    if not data.endswith(b"\r") and (octets[returns + 1] == ord("\n")).all():
        return data.translate(None, b"\r")
    # Python's csv module on Windows ends lines in two returns unless it is told not to.
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _utf8(file: File, encoding: str | None) -> Iterator[bytes]:
    decoder = _decoder(encoding) if encoding else None
    for piece in file.pieces():
        if decoder is None and piece.isascii():
            yield piece
            continue
        decoder = decoder or _decoder(_encoding_of(piece))
        yield decoder.decode(piece).replace("\ufeff", "").encode()
    if decoder is not None:
        yield decoder.decode(b"", final=True).encode()


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except LookupError:
        raise UsageError(
            f'No encoding is called "{encoding}". Try utf-8, utf-16 or cp1252.'
        ) from None
    return codecs.getincrementaldecoder(encoding)()


def _encoding_of(piece: bytes) -> str:
    from charset_normalizer import from_bytes

    # A full block may stop in the middle of a character.
    end = len(piece)
    while end > BLOCK_BYTES // 2 and len(piece) == BLOCK_BYTES and piece[end - 1] > 127:
        end -= 2
    match = from_bytes(piece[:end], cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise UnicodeError
    return match.encoding


def _not_text(file: File, line: int) -> InputError:
    return InputError(
        f"{file.name}, line {line}: this is binary data, or text in an unexpected encoding. "
        f"If it is text, name its encoding, as in {given(encoding='cp1252')} or "
        f"{given(encoding='utf-16-le')}."
    )
