"""Opens a file or standard input, and unpacks it within the limit."""

import bz2
import lzma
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
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from isal import igzip, isal_zlib

from idpi_store.base.files import is_address, refuse_open_store
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import size_limits

BLOCK_BYTES = 5 * 2**20
"""A block takes up to 50 times this in memory, if most of its cells differ."""
ZIP = b"PK\x03\x04"

# ISA-L unpacks gzip three times as fast as zlib.
_CODECS: dict[bytes, Any] = {rb"\x1f\x8b": igzip, rb"BZh\d(1AY|\x17rE)": bz2, rb"\xfd7zXZ": lzma}
_DAMAGE: Any = EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, BadZipFile, igzip.BadGzipFile
_NOT_DATA = re.compile(r"/$|(^|/)(\.|__MACOSX/|readme|licen[cs]e)", re.IGNORECASE)


@dataclass
class File:
    """An open file's content, which is read once from start to end."""

    name: str
    suffix: str
    """The extension in lower case, not counting that of a compression."""
    first: bytes
    """The first block, which has been taken from `stream`."""
    stream: IO[bytes]
    packed: IO[bytes]
    """What `stream` reads from, which is `stream` itself unless the file is compressed."""
    size: int
    progress: Progress

    def pieces(self) -> Iterator[bytes]:
        """Yield the content in pieces, reporting progress."""
        piece, done, measured = self.first, 0, self.stream is self.packed
        while piece:
            before, done = done, self.packed.tell()
            # A file past the limit has such a piece. Measuring now spares holding its baskets.
            if not measured and len(piece) > size_limits.PACKING_RATIO * (done - before):
                measured = True
                self._measure()
            yield piece
            self.progress.tick(f"Reading {self.name}", done, self.size)
            piece = self.stream.read(BLOCK_BYTES)

    def _measure(self) -> None:
        position, ratio = self.stream.tell(), size_limits.PACKING_RATIO
        left = max(size_limits.UNPACKED_BYTES, ratio * self.size) - position
        while left >= 0 and (piece := self.stream.read(BLOCK_BYTES)):
            left -= len(piece)
            self.progress.tick(f"Measuring {self.name}", self.packed.tell(), self.size)
        if left < 0:
            raise InputError(
                f"{self.name} unpacks to over {ratio} times its size, which is the limit. If it "
                "really holds transactions, unpack it first."
            )
        self.stream.seek(position)


@contextmanager
def open_file(path: str | PathLike[str], progress: Progress) -> Iterator[File]:
    """Open `path`, or standard input for "-". Failures to read become InputError."""
    name = "standard input" if path == "-" else os.fspath(path)
    if is_address(name) and not os.path.exists(name):
        raise UsageError(f"An address is not a file. Give a database to {option('database')}.")
    if path != "-":
        refuse_open_store(path)
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if not raw.seekable():
                pipe, raw = raw, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, raw)
                raw.seek(0)
            start, magic, size = raw.tell(), raw.read(8), raw.seek(0, os.SEEK_END)
            stream, inner = _member(raw, name) if magic.startswith(ZIP) else (raw, name)
            raw.seek(start)
            for pattern, codec in _CODECS.items():
                stream = codec.open(raw, "rb") if re.match(pattern, magic) else stream
            suffix = PurePath(re.sub(r"\.(gz|bz2|xz)$", "", inner.lower())).suffix
            yield File(name, suffix, stream.read(BLOCK_BYTES), stream, raw, size, progress)
    except _DAMAGE as error:
        raise InputError(
            f"{name} is a truncated or damaged compressed file ({error}). Copy or export it again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def _member(raw: IO[bytes], name: str) -> tuple[IO[bytes], str]:
    """Return the one data file in a zip archive and its name, or a workbook itself."""
    try:
        archive = ZipFile(raw)
        members = [member for member in archive.namelist() if not _NOT_DATA.search(member)]
        if "[Content_Types].xml" in members or "content.xml" in members:
            return raw, name
        if len(members) == 1:
            return archive.open(members[0]), members[0]
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot unpack {name}: {error}.") from None
    raise InputError(f"{name} holds {len(members):,} files. Unpack it and add those with data.")
