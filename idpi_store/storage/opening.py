"""Opens a store: refuses what is not ours, and migrates what is new or older."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Text, column, func, select, table

from idpi_store.base.files import OPEN_STORES, open_store_file, refuse_name_clash, refuse_open_store
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import command
from idpi_store.errors import StoreError
from idpi_store.storage import connections
from idpi_store.storage.database import Database

APPLICATION_ID = int.from_bytes(b"IDPI")
REVISION = "0002"
"""The newest migration. Knowing it here spares every ordinary opening the import of Alembic."""

LEAST_SQLITE = (3, 34)

_ONE_MIGRATION = threading.Lock()
"""Alembic keeps its context in module globals."""

_REVISION = select(column("version_num", Text)).select_from(table("alembic_version"))
_N_TABLES = select(func.count()).select_from(table("sqlite_master"))


def open_store(
    path: Path | None,
    create: bool,
    wait: float,
    progress: Progress,
    complete: Callable[[Database], None],
) -> Database:
    """Return the store at `path`, or a new one in memory, at the current format.

    After a migration, `complete` computes what it left open, within the same transaction.
    """
    _check_sqlite()
    if path is not None:
        _check_file(path, create=create)
    db = Database(path)
    try:
        with db.read():
            revision = _revision(db, create=create)
        if revision != REVISION:
            _migrate(db, revision, wait, progress, complete)
    except BaseException:
        db.close()
        raise
    return db


@cache
def _check_sqlite() -> None:
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT json('[]')")
        if sqlite3.sqlite_version_info >= LEAST_SQLITE:
            return
    except sqlite3.OperationalError:
        pass
    raise StoreError(
        f"idpi needs SQLite {'.'.join(map(str, LEAST_SQLITE))} or later with its JSON functions, "
        f"and this Python has {sqlite3.sqlite_version}. Use a Python that has a newer one."
    )


def _check_file(path: Path, *, create: bool) -> None:
    if path.is_dir():
        raise StoreError(f"{path} is a folder. Name a file for the store, such as shop.db.")
    # Under a second name, as by a hard link, an open store would get a second log.
    if open_store_file(path) and path.resolve() not in OPEN_STORES.values():
        refuse_open_store(path)
    refuse_name_clash(path)
    if not path.exists():
        if not create:
            raise _missing(str(path))
    # SQLite takes a file of one byte for an empty one.
    elif path.stat().st_size == 1 or connections.application_id_on_disk(path) not in (
        None,
        APPLICATION_ID,
    ):
        raise _foreign(str(path))


def _missing(name: str) -> StoreError:
    return StoreError(f"There is no store at {name}. {command('add')} creates one.")


def _foreign(name: str) -> StoreError:
    return StoreError(
        f"{name} is not an idpi store, and was left untouched. The store is named first, before "
        "any other file."
    )


def _revision(db: Database, *, create: bool) -> str | None:
    if db.pragma("application_id") == APPLICATION_ID:
        return str(db.value(_REVISION))
    if db.value(_N_TABLES):
        raise _foreign(db.name)
    if not create:
        raise _missing(db.name)
    return None


def migrations_folder() -> Path:
    """Return the migrations: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return next(p for p in (package / "migrations", package.parent / "migrations") if p.is_dir())


@cache
def _scripts(folder: Path) -> Any:
    from alembic.script import ScriptDirectory

    return ScriptDirectory(str(folder))


def _migrate(
    db: Database,
    revision: str | None,
    wait: float,
    progress: Progress,
    complete: Callable[[Database], None],
) -> None:
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep

    scripts = _scripts(migrations_folder())
    if revision is not None and revision not in {
        each.revision for each in scripts.walk_revisions()
    }:
        raise StoreError(
            f"{db.name} has format {revision}, from a newer release than this one "
            f"(format {REVISION}). It was left untouched. Upgrade idpi-store to open it."
        )

    def steps(current: tuple[str, ...], _: object) -> list[Any]:
        due = list(scripts.iterate_revisions("head", current, implicit_base=True))[::-1]
        return [MigrationStep.upgrade_from_script(scripts.revision_map, each) for each in due]

    with contextlib.ExitStack() as stack:
        if (
            revision
            and db.path
            and (connections.is_guest(db.path) or connections.is_hard_linked(db.path))
        ):
            stack.enter_context(db.on_private_copy())
        stack.enter_context(db.write(wait, progress))
        # Another process may have come first.
        if _revision(db, create=True) != REVISION:
            options = {"fn": steps, "transactional_ddl": False}
            context = MigrationContext.configure(db.connection, opts=options)
            with _ONE_MIGRATION, Operations.context(context):
                context.run_migrations()
            complete(db)
    # A new store is made before it enters WAL mode, so that its mark is in the main file.
    if revision is None:
        with db.write(wait, progress, wal=True):
            pass
