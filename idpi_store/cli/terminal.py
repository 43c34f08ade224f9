"""Standard error and exit statuses: progress, notes and errors around one use of a store."""

import contextlib
import logging
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from idpi_store.base.spelling import flag, for_terminal
from idpi_store.errors import IdpiError, UsageError
from idpi_store.results.display import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from idpi_store.store import Store

_SECONDS_BEFORE_PROGRESS = 0.5


def wrapped(text: str, *, wrap: bool) -> str:
    """Make text safe to print. Indented lines are meant to be copied, and are never wrapped."""
    width = shutil.get_terminal_size().columns
    return "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        if wrap and not line.startswith(" ")
        else line
        for line in map(printable, text.split("\n"))
    )


class Screen(logging.Handler):
    """All that goes to standard error, the library's log messages included."""

    def __init__(self) -> None:
        super().__init__()
        self.always_quiet = self.quiet = False
        self.held_store: Store | None = None
        """A store that the shell keeps open for every command."""
        self._bar: Progress | None = None
        self._started = 0.0

    def begin(self, *, quiet: bool) -> None:
        self.quiet, self._started = quiet or self.always_quiet, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self.note(record.getMessage())

    def note(self, *texts: str) -> None:
        if texts and not self.quiet:
            self.say("\n".join(texts))

    def say(self, text: str) -> None:
        self.clear()
        print(wrapped(text, wrap=sys.stderr.isatty()), file=sys.stderr, flush=True)

    def progress(self, task: str, done: int, total: int | None) -> None:
        if self._bar is None:
            early = time.monotonic() - self._started < _SECONDS_BEFORE_PROGRESS
            if self.quiet or early or not sys.stderr.isatty():
                return
            self._bar = _new_bar()
        shown = self._bar.tasks[0]
        shown.total = total
        self._bar.update(shown.id, description=printable(task), completed=done)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar


SCREEN = Screen()


@contextlib.contextmanager
def opened(
    path: Path | None, quiet: bool, *, create: bool | Literal["on-add"] = False, **options: Any
) -> Iterator["Store"]:
    """Open the store for one command, and turn what goes wrong into a message and a status."""
    SCREEN.begin(quiet=quiet)
    logger = logging.getLogger("idpi_store")
    logger.setLevel(logging.INFO)
    logger.addHandler(SCREEN)
    try:
        from idpi_store.store import Store

        with for_terminal():
            if SCREEN.held_store is not None:
                for key in filter(options.get, ("memory", "cluster")):
                    raise UsageError(
                        f"Give {flag(key)} to `idpi shell` itself, for all its commands."
                    )
                yield SCREEN.held_store
            else:
                with Store(path, create=create, progress=SCREEN.progress, **options) as store:
                    yield store
        sys.stdout.flush()
    except IdpiError as error:
        SCREEN.say(f"Error: {error}")
        raise typer.Exit(error.exit_status) from None
    except KeyboardInterrupt as interrupt:
        SCREEN.say(f"Interrupted. {interrupt}".strip())
        raise typer.Exit(130) from None
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(0) from None
    except (OSError, MemoryError, UnicodeEncodeError) as error:
        SCREEN.say(f"Error: {str(error) or 'There is not enough memory.'}")
        raise typer.Exit(1) from None
    finally:
        SCREEN.clear()
        logger.removeHandler(SCREEN)
