"""Keeps a forked process away from a Polars whose threads stayed behind in its parent."""

import os
import re
import sys
from pathlib import Path

from idpi_store.errors import IdpiError

_WORKER = re.compile(r"^(polars-\d|tokio-|async-executor)", re.MULTILINE)
_FORKED_WITHOUT_EXEC = 0x40
"""Among the flags in /proc/self/stat."""


def require_polars() -> None:
    """Raise IdpiError where Polars would wait for ever. Call it before any use of Polars."""
    if _stranded:
        raise IdpiError(
            "This needs Polars, which hangs in a process that was forked after its parent had "
            'used it. Use the spawn start method: multiprocessing.get_context("spawn").'
        )


def _thread_names() -> str | None:
    """Return a line for each thread of this process, or None if the system does not tell."""
    names = ""
    for thread in Path("/proc/self/task").glob("*"):
        try:
            names += (thread / "comm").read_text(errors="replace")
        except OSError:
            continue  # It has just ended.
    return names or None


def _forked_before_import() -> bool:
    """Tell whether Polars came from a parent that had not imported this module."""
    if "polars" not in sys.modules or (names := _thread_names()) is None or "polars" in names:
        return False
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    return bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def _before_fork() -> None:
    global _working
    # Polars starts its workers on first use, not on import.
    _working = "polars" in sys.modules and bool(_WORKER.search(_thread_names() or "polars-0"))


def _in_child() -> None:
    global _stranded
    _stranded = _stranded or _working


_working = False
_stranded = _forked_before_import()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
