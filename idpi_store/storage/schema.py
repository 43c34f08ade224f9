"""Opens a store: refuses what is not ours, and migrates what is new or older."""

import threading
from pathlib import Path

from idpi_store.base.progress import Progress
from idpi_store.errors import StoreError
from idpi_store.storage.database import Database, application_id_on_disk

APPLICATION_ID = int.from_bytes(b"IDPI")
REVISION = "0001"
"""The newest migration. Knowing it here spares every ordinary opening the import of Alembic."""

_ONE_MIGRATION = threading.Lock()
"""Alembic keeps its context in module globals."""


def open_store(path: Path | None, *, create: bool, wait: float, progress: Progress) -> Database:
    """Return the store at `path`, or a new one in memory, at the current format."""
    if path is not None:
        _check_file(path, create=create)
    db = Database(path)
    try:
        with db.read():
            revision = _revision(db, create=create)
        if revision != REVISION:
            _migrate(db, revision, wait, progress)
    except BaseException:
        db.close()
        raise
    return db


def _check_file(path: Path, *, create: bool) -> None:
    if path.is_dir():
        raise StoreError(f"{path} is a folder. Name a file for the store, such as shop.db.")
    if not path.exists():
        if not create:
            raise _missing(str(path))
    # SQLite takes a file of one byte for an empty one.
    elif path.stat().st_size == 1 or application_id_on_disk(path) not in (None, APPLICATION_ID):
        raise _foreign(str(path))


def _missing(name: str) -> StoreError:
    return StoreError(f"There is no store at {name}. Create one with `idpi add {name} FILE`.")


def _foreign(name: str) -> StoreError:
    return StoreError(
        f"{name} is not an idpi store, and was left untouched. "
        "The store comes first: idpi COMMAND STORE ..."
    )


def _revision(db: Database, *, create: bool) -> str | None:
    if db.value("PRAGMA application_id") == APPLICATION_ID:
        return str(db.value("SELECT version_num FROM alembic_version"))
    if db.value("SELECT count(*) FROM sqlite_master"):
        raise _foreign(db.name)
    if not create:
        raise _missing(db.name)
    return None


def migrations_folder() -> Path:
    """Return the migrations: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return next(p for p in (package / "migrations", package.parent / "migrations") if p.is_dir())


def _migrate(db: Database, revision: str | None, wait: float, progress: Progress) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    if revision is not None:
        scripts = ScriptDirectory.from_config(config).walk_revisions()
        if revision not in {script.revision for script in scripts}:
            raise StoreError(
                f"{db.name} has format {revision}, from a newer release than this one "
                f"(format {REVISION}). It was left untouched. Upgrade idpi-store to open it."
            )
    # A new store is made before it enters WAL mode, so that its mark is in the main file.
    with db.for_migrations() as connection, db.write(wait, progress), _ONE_MIGRATION:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    if revision is None:
        with db.write(wait, progress, wal=True):
            pass
