"""The interactive shell: the ordinary commands, on one store that stays open."""

import copy
import difflib
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from typer.core import TyperCommand

from idpi_store.arguments import as_list
from idpi_store.cli.item_finder import ItemFinder
from idpi_store.cli.output import say
from idpi_store.cli.quoting import WordSyntax
from idpi_store.cli.terminal import SCREEN
from idpi_store.errors import UsageError

if TYPE_CHECKING:
    from idpi_store.cli.completion import ShellCompleter
    from idpi_store.store import Store

_NOT_OFFERED = ("shell", "demo")
_OWN_COMMANDS = {
    "help": "List the commands, or explain one: help mine",
    "exit": "Leave the shell, as do quit and Ctrl-D.",
}
_INTERRUPTED = 130


class Shell:
    """Runs lines such as `check tea milk`. Nothing that a line does ends it, except `exit`."""

    def __init__(
        self, path: Path, commands: Mapping[str, TyperCommand], syntax: WordSyntax | None = None
    ) -> None:
        self.path, self._syntax = path, syntax or WordSyntax()
        self.commands = {
            name: _bound(command, path)
            for name, command in commands.items()
            if name not in _NOT_OFFERED
        }
        self.summaries = {
            **{name: each.get_short_help_str(64) for name, each in self.commands.items()},
            **_OWN_COMMANDS,
        }
        self.finished = False
        self._finder: ItemFinder | None = None

    def serve(self, store: "Store") -> int:
        """Read commands until they end, and return the exit status."""
        SCREEN.held_store = store
        try:
            return self._converse(store) if sys.stdin.isatty() else self._run_script(sys.stdin)
        finally:
            SCREEN.held_store = None

    def completer(self, store: "Store") -> "ShellCompleter":
        # A script has no use for prompt_toolkit, which is slow to import.
        from idpi_store.cli.completion import ShellCompleter

        def finder() -> ItemFinder:
            self._finder = self._finder or ItemFinder(store.items())
            return self._finder

        return ShellCompleter(self.commands, self.summaries, finder, self._syntax)

    def _converse(self, store: "Store") -> int:
        """Run what is typed. A failure skips the rest of a pasted block."""
        from idpi_store.cli.prompt import prompted

        for block in prompted(self.path.name, self.completer(store)):
            for line in block.split("\n"):
                if self.run(line) or self.finished:
                    break
            if self.finished:
                break
        return 0

    def _run_script(self, lines: Iterable[str]) -> int:
        """Run every line, unless interrupted, and return the status of the first that failed."""
        first_failure = 0
        for line in lines:
            status = self.run(line)
            if status == _INTERRUPTED:
                return status
            first_failure = first_failure or status
            if self.finished:
                break
        return first_failure

    def run(self, line: str) -> int:
        """Run one line and return its status."""
        # This line, or another process, may change the items.
        self._finder = None
        try:
            if words := self._words(line):
                self._dispatch(*words)
        except SystemExit as end:
            return int(end.code or 0)
        except UsageError as error:
            SCREEN.say(f"Error: {error}")
            return error.exit_status
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Exception:
            # A fault in one command should not cost the index that is held in memory.
            traceback.print_exc()
            return 1
        return 0

    def _words(self, line: str) -> list[str]:
        if line.lstrip().startswith("#"):
            return []
        # Unquoted SQL has quotes of its own.
        if statement := re.fullmatch(
            r"\s*sql\s+((?:select|with)\s.*)", line.strip(), re.IGNORECASE
        ):
            return ["sql", statement[1]]
        try:
            words = self._syntax.split(line)
        except ValueError as error:
            raise UsageError(
                f"{error}. Put a name that has spaces or apostrophes in double quotes."
            ) from None
        # Messages and the manual give whole command lines, which should work when pasted.
        if words[:1] == ["idpi"]:
            words = words[1:]
            if words[1:2] and Path(words[1]) == self.path:
                del words[1]
        return list(map(self._syntax.with_home, words))

    def _dispatch(self, name: str, *arguments: str) -> None:
        if name in ("exit", "quit"):
            self.finished = True
        elif name in ("help", "-h", "--help"):
            self._help(*arguments[:1])
        else:
            command = self._find(name)
            if not sys.stdin.isatty() and _reads_standard_input(command, arguments):
                raise UsageError("Standard input holds the shell's commands. Name a file, not -.")
            command.main(arguments, prog_name=name)

    def _help(self, name: str | None = None) -> None:
        if name is not None and name not in (*_OWN_COMMANDS, "quit"):
            self._find(name).main(["--help"], prog_name=name)
        say('Type a command without the store, such as: check "whole milk" yogurt\n')
        for each, summary in self.summaries.items():
            say(f"  {each:<14}{summary}")

    def _find(self, name: str) -> TyperCommand:
        if name in self.commands:
            return self.commands[name]
        near = difflib.get_close_matches(name, self.summaries, 1)
        advice = f'Did you mean "{near[0]}"?' if near else "`help` lists the commands."
        raise UsageError(f'The shell has no command "{name}". {advice}')


def _bound(command: TyperCommand, path: Path) -> TyperCommand:
    """Return a copy of `command` that has its store already, in its help too."""
    assert command.callback is not None
    bound = copy.copy(command)
    bound.params = [param for param in command.params if param.name != "path"]
    bound.callback = partial(command.callback, path=path)
    bound.help = re.sub(r"Example: idpi (\S+) \S+", r"Example: \1", command.help or "")
    bound.context_settings = {"help_option_names": ["-h", "--help"]}
    return bound


def _reads_standard_input(command: TyperCommand, arguments: Iterable[str]) -> bool:
    given = command.make_context(command.name, list(arguments), resilient_parsing=True).params
    files = (
        as_list(given.get(str(each.name))) for each in command.params if each.metavar == "FILE"
    )
    return "-" in map(str, chain.from_iterable(files))
