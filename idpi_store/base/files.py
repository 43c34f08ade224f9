"""Files that users name: kept away from open stores, and written whole or not at all."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, MutableMapping
from os import PathLike
from pathlib import Path
from weakref import WeakKeyDictionary

from idpi_store.errors import StoreError, UsageError

SIDE_FILES = ("-wal", "-shm", "-journal")

OPEN_STORES: MutableMapping[object, Path] = WeakKeyDictionary()
"""The resolved path of each store that this process has open, by its holder."""


def open_store_file(path: str | PathLike[str]) -> Path | None:
    """Return the open store, or the side file of one, that `path` is under any alias."""
    for store in set(OPEN_STORES.values()):
        for file in (store, *(Path(f"{store}{ending}") for ending in SIDE_FILES)):
            with contextlib.suppress(OSError, ValueError):
                if os.path.realpath(path) == str(file) or os.path.samefile(path, file):
                    return file
    return None


def refuse_open_store(path: str | PathLike[str]) -> None:
    """Raise UsageError if `path` belongs to an open store. Call it before opening any user's path.

    Closing any descriptor of a file drops the locks that SQLite holds on it in this process.
    """
    if file := open_store_file(path):
        what = "the store itself" if file in OPEN_STORES.values() else "a side file of the store"
        raise UsageError(f"{os.fspath(path)} is {what} ({file}). Name another file.")


def refuse_name_clash(store: Path) -> None:
    """Raise if SQLite could take `store` for another's side file, or a database for one of its."""
    real = os.path.realpath(store)
    is_new = not (os.path.exists(real) and os.path.getsize(real))
    for ending in SIDE_FILES:
        if is_new and real.endswith(ending) and os.path.isfile(owner := real.removesuffix(ending)):
            raise UsageError(
                f"{store} is the name of a side file of {owner}, and SQLite would delete it. "
                "Name another file."
            )
        # Looking into a -shm file that is in use would drop its locks.
        may_be_in_use = ending == "-shm" and os.path.exists(f"{real}-wal")
        if not may_be_in_use and _is_database(Path(real + ending)):
            raise UsageError(
                f"{real}{ending} is a database, and SQLite would delete it as a side file of "
                f"{store}. Rename one of them."
            )


def _is_database(file: Path) -> bool:
    if not os.path.isfile(file):
        return False
    if file in set(OPEN_STORES.values()):
        return True
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"
    return False


def is_address(path: str | PathLike[str]) -> bool:
    """Tell whether `path` is a URL, which no message may repeat: it may hold a password."""
    return bool(re.match(r"[\w+]{2,}:/", os.fspath(path)))


def regular_file(path: str | PathLike[str]) -> tuple[str, str] | None:
    """Return the name and folder of the file that `path` leads to. A pipe or a device has none."""
    real = os.path.realpath(path)
    # On macOS a descriptor's path does not lead to its file's.
    if not os.path.isfile(real) or real.startswith("/dev/fd/"):
        return None
    folder, name = os.path.split(real)
    return storable(name), storable(folder)


def storable(name: str) -> str:
    """Return a file's name as valid text, which alone can be bound in SQL."""
    return name.encode(errors="replace").decode()


def refuse_as_output(target: Path) -> None:
    """Raise if writing `target` could cost a database its data, or cannot work."""
    refuse_open_store(target)
    real = os.path.realpath(target)
    for ending in SIDE_FILES:
        if real.endswith(ending) and os.path.exists(real.removesuffix(ending)):
            raise UsageError(f"{target} is the name of a database's side file. Name another file.")
        # SQLite would replay such a file into whatever next has this name.
        if os.path.lexists(real + ending):
            raise StoreError(
                f"{target} is a database that is in use or was left in the middle of a change, "
                f"since {real}{ending} exists. Name another file."
            )
    if os.path.isdir(real):
        raise StoreError(f"Cannot write {target}: it is a folder.")
    if not os.path.isdir(os.path.dirname(real)):
        raise StoreError(f"Cannot write {target}: there is no folder {target.parent}.")


@contextlib.contextmanager
def replacing(target: Path, source: Path | None) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `target` in one step.

    Nobody can read it who cannot read the store `source`, or the file that it replaces.
    """
    try:
        is_stream = target.exists() and not target.is_file()
        real = Path(os.path.realpath(target))
        with tempfile.TemporaryDirectory(dir=None if is_stream else real.parent, prefix=".") as at:
            draft = Path(at) / "draft"
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
                if is_stream:
                    with target.open("wb") as stream:
                        shutil.copyfileobj(file, stream)
                    return
            for model in (real, source):
                if model is not None and model.exists():
                    _restrict(draft, model.stat())
            draft.replace(real)
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror}.") from error


def _restrict(file: Path, model: os.stat_result) -> None:
    allowed = model.st_mode | 0o600
    group_gains = model.st_mode >> 3 & ~model.st_mode & 0o7
    if group_gains and file.stat().st_gid != model.st_gid:
        try:
            os.chown(file, -1, model.st_gid)
        except PermissionError:
            allowed &= ~(group_gains << 3)
    file.chmod(file.stat().st_mode & allowed & 0o666)
