"""SQLite's errors, and stored values that fail their checks, as errors that say what to do."""

import sqlite3

from idpi_store.base.spelling import command, option
from idpi_store.errors import IdpiError, ReadOnlyError, StoreBusyError, StoreError


def code_of(error: BaseException) -> int:
    """Return SQLite's primary result code, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def explain(name: str, error: BaseException) -> IdpiError:
    code = code_of(error)
    if code == sqlite3.SQLITE_BUSY:
        return busy(name)
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        return read_only(name, str(error))
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StoreError(
            f"Could not read or write {name} ({error}). The disk or a file-size limit may be "
            "full. The store keeps its last complete state."
        )
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(name, str(error))
    if str(error).startswith(("Could not decode", "JSON cannot hold")):
        return damaged(name, "a stored text cannot be read")
    return StoreError(f"{name}: {str(error)[:200]}.")


def busy(name: str) -> StoreBusyError:
    return StoreBusyError(
        f"{name} is busy: another process is writing to it. Nothing was changed. "
        f"Try again later, or allow a longer {option('wait')}."
    )


def read_only(name: str, reason: str) -> ReadOnlyError:
    return ReadOnlyError(
        f"Cannot open or write {name}: {reason}. Check its folder and its permissions."
    )


def hard_linked(name: str) -> StoreError:
    return StoreError(
        f"{name} has a hard link, a second name for the same file. It can be read but not "
        "written: each name would get its own log, and updates could be lost. Delete the link and "
        f"keep the name in use, or go on in a copy made by {command('backup')}. Symbolic links "
        "are safe."
    )


def advice(*, saved_work: bool) -> str:
    if saved_work:
        return (
            f"{command('forget')} with no options removes the damaged saved work, which can then "
            "be computed again."
        )
    return "Restore it from a backup."


def damaged(name: str, fault: str, *, saved_work: bool = False) -> StoreError:
    """Return the error for a damaged store. Damaged `saved_work` can simply go."""
    return StoreError(f"{name} is damaged: {fault}. {advice(saved_work=saved_work)}")
