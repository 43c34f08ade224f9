"""The shell on a terminal: line editing, completion and history."""

import contextlib
from collections.abc import Iterator

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.output import create_output

from idpi_store.cli.terminal import SCREEN
from idpi_store.results.display import printable


def prompted(name: str, completer: Completer) -> Iterator[str]:
    """Yield what is entered at each prompt, until Ctrl-D. A pasted block arrives as one text."""
    SCREEN.note("Tab completes commands and items, `help` lists the commands, and Ctrl-D leaves.")
    session = PromptSession[str](
        [("bold", f"{printable(name)}> ")],
        history=_history(),
        completer=completer,
        complete_in_thread=True,
        complete_while_typing=False,
        output=create_output(always_prefer_tty=True),
    )
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


class _ForgivingHistory(FileHistory):
    """A full disk loses the line, not the session. A line that may hold a password is lost too."""

    def store_string(self, string: str) -> None:
        with contextlib.suppress(OSError):
            if "://" not in string and "--database" not in string:
                super().store_string(string)


def _history() -> History:
    """Return the user's history, which only they may read, since it names their items."""
    file = platformdirs.user_state_path("idpi") / "history"
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.touch(0o600)
        file.open("a+b").close()
    except OSError as error:
        SCREEN.note(f"History will not be kept. Cannot write {file}: {error.strerror}.")
        return InMemoryHistory()
    return _ForgivingHistory(file)
