"""Connects to a store's file so that other users and forked processes come to no harm."""

import contextlib
import ctypes
import os
import sqlite3
import time
from pathlib import Path
from weakref import WeakSet

from idpi_store.base.files import OPEN_STORES
from idpi_store.errors import ReadOnlyError, StoreError

READ_WAIT = 30.0
"""Readers wait only for a recovery or, in a backup that is not in WAL mode, for a writer."""

_OPEN: WeakSet["Connection"] = WeakSet()
_INHERITED: set[Path] = set()
"""Files that had a connection open when this process was forked."""


class Connection(sqlite3.Connection):
    path: Path | None = None
    unlocked_at: object = None
    """For a connection that takes no locks, the file's `stamp` when it was made."""

    def close(self) -> None:
        super().close()
        _OPEN.discard(self)
        OPEN_STORES.pop(self, None)

    def is_overtaken(self) -> bool:
        """Has the file changed under a connection that takes no locks?"""
        return bool(self.path and self.unlocked_at and self.unlocked_at != stamp(self.path))


def connect(path: Path | None, parameters: str = "") -> Connection:
    """Connect to a resolved path. With none, `parameters` is SQLite's name for a private file."""
    uri = parameters
    if path is not None:
        if path in _INHERITED:
            raise forked_error(str(path))
        # SQLite wants the server of a UNC path in the URI's path, not in its authority.
        address = path.as_uri().removeprefix("file://")
        uri = f"file://{'' if address.startswith('/') else '//'}{address}?{parameters}"
    connection = sqlite3.connect(
        uri, READ_WAIT, 0, None, check_same_thread=False, factory=Connection, uri=True
    )
    if path is not None:
        connection.path = OPEN_STORES[connection] = path
        _OPEN.add(connection)
    return connection


def private_copy(source: sqlite3.Connection) -> Connection:
    """Return a copy in a temporary file that only its connection sees."""
    copy = connect(None)
    source.backup(copy)
    return copy


def application_id_on_disk(path: Path) -> int | None:
    """Read a file's mark without locking it, recovering it or making files beside it.

    Return None if that cannot be told, as while another process writes the first pages.
    """
    try:
        with contextlib.closing(connect(path.resolve(), "immutable=1")) as connection:
            mark = int(connection.execute("PRAGMA application_id").fetchone()[0])
            return mark if mark or connection.execute("PRAGMA page_count").fetchone()[0] else None
    except sqlite3.Error as error:
        return 0 if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB else None


def stamp(file: Path | str) -> tuple[int, ...] | None:
    """Return what changes whenever a file is written, or None if there is no such file."""
    with contextlib.suppress(FileNotFoundError):
        status = os.stat(file)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def is_hard_linked(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.stat().st_nlink > 1
    return False


def _is_protected(file: Path | str) -> bool:
    effective = os.access in os.supports_effective_ids
    return not os.access(file, os.W_OK, effective_ids=effective) and os.path.exists(file)


def is_guest(path: Path) -> bool:
    """Is this a store that the user can only read?"""
    folder_in_the_way = _is_protected(path.parent) and not os.path.exists(f"{path}-wal")
    return _is_protected(path) or (folder_in_the_way and path.exists())


def connect_as_guest(path: Path) -> Connection:
    """Connect without making side files, which the store's owner could not write.

    If there are some, the store is in use and they are shared. If not, the file is read without
    locks, and `is_overtaken` says afterwards whether what was read counts.
    """
    log, deadline = Path(f"{path}-wal"), time.monotonic() + 2
    while True:
        before = stamp(path)
        if not (log.exists() or os.path.exists(f"{path}-journal")):
            connection = connect(path, "immutable=1")
            connection.unlocked_at = before
            return connection
        connection = connect(path, "mode=ro&readonly_shm=1")
        try:
            connection.execute("PRAGMA schema_version")
            return connection
        except sqlite3.OperationalError:
            connection.close()
            if time.monotonic() > deadline:
                raise
        # The last user may have left just now, in which case SQLite has made a log for us.
        with contextlib.suppress(OSError):
            if log.stat().st_size == 0 and not _is_protected(log):
                log.unlink()
        time.sleep(0.01)


def foreign_side_files(path: Path) -> list[Path]:
    """Return the side files that another user's program made and this user cannot write."""
    return [Path(file) for file in (f"{path}-shm", f"{path}-wal") if _is_protected(file)]


def clear_foreign_side_files(path: Path) -> None:
    """Delete the side files that a reader left. Raise SQLite's busy error while any uses them."""
    with contextlib.closing(connect(path)) as connection:
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA schema_version")
        for file in foreign_side_files(path):
            try:
                if file.name.endswith("-wal") and file.stat().st_size:
                    raise PermissionError
                file.unlink()
            except PermissionError:
                raise ReadOnlyError(
                    f"Another user's program left {file}, which this user can neither write nor "
                    "safely delete. Its owner can delete it if it is empty, or if it ends in -shm."
                ) from None


def forked_error(name: str) -> StoreError:
    return StoreError(
        f"This process was forked while {name} was in use, and cannot use it safely. Start "
        'processes with spawn: multiprocessing.get_context("spawn").'
    )


def disown(holder: object) -> None:
    """Keep a forked child from ever closing a connection, which would undo the parent's work."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(holder))


def disown_inherited() -> None:
    """In a forked child, shun each file that is open: SQLite believes it has the parent's locks."""
    for connection in _OPEN:
        assert connection.path is not None
        _INHERITED.add(connection.path)
        disown(connection)
