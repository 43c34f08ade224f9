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


def damaged(name: str, fault: str, **forget: str) -> StoreError:
    """Return the error for a damaged store. `forget` names saved work that can simply go."""
    advice = "Restore it from a backup."
    if forget:
        advice = f"{command('forget', **forget)} removes that, and it can then be computed again."
    return StoreError(f"{name} is damaged: {fault}. {advice}")
