"""What Tab offers in the shell: commands, options, their values, files and items."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from typer.core import TyperCommand

from idpi_store.cli.item_finder import ItemFinder
from idpi_store.cli.quoting import WordSyntax
from idpi_store.errors import IdpiError
from idpi_store.results.display import printable

_CHOICES = re.compile(r"(?:^|: )((?:[\w-]+, )*[\w-]+ or [\w-]+)\.$")
"""The end of an option's help, where that lists its values."""
_LONGEST_PHRASE = 6


class ShellCompleter(Completer):
    """Completes `commands`, which `summaries` describe, with the items of the latest `finder()`."""

    def __init__(
        self,
        commands: Mapping[str, TyperCommand],
        summaries: Mapping[str, str],
        finder: Callable[[], ItemFinder],
        syntax: WordSyntax,
    ) -> None:
        self._commands, self._summaries = commands, summaries
        self._finder, self._syntax = finder, syntax

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        line = document.current_line_before_cursor
        matches = self._syntax.locate(line)
        word = matches.pop()[0] if matches and matches[-1].end() == len(line) else ""
        earlier = [match[0] for match in matches]
        if earlier in ([], ["help"]):
            yield from _starting_with(word, self._summaries.items())
        elif command := self._commands.get(earlier[0]):
            # A store that cannot be read offers nothing. The next command will say why.
            with contextlib.suppress(IdpiError):
                yield from self._arguments(command, matches[1:], word)

    def _arguments(
        self, command: TyperCommand, earlier: list[re.Match[str]], word: str
    ) -> Iterator[Completion]:
        params: list[Any] = command.params
        options = {name: p for p in params for name in p.opts if name.startswith("-")}
        awaited, plain, options_ended = None, [], False
        for match in earlier:
            if awaited is None and (options_ended or not match[0].startswith("-")):
                plain.append(match)
                continue
            option = None if awaited else options.get(match[0])
            awaited, plain = option if option and not option.is_flag else None, []
            options_ended |= match[0] == "--"
        param = awaited or next((p for p in params if p.param_type_name == "argument"), None)
        if param is None or (word.startswith("-") and not awaited and not options_ended):
            yield from _starting_with(word, [(name, p.help) for name, p in options.items()])
        elif param.metavar in ("ITEM", "TEXT"):
            yield from self._items(plain, word)
        elif param.metavar == "FILE":
            yield from self._files(word)
        else:
            yield from _starting_with(word, [(value, "") for value in _values(param)])

    def _items(self, plain: list[re.Match[str]], word: str) -> Iterator[Completion]:
        """Offer items for `word`, or for the phrase that it ends, as in `whole mi`."""
        finder = self._finder()
        replaced, found = word, finder.find(self._syntax.unquoted(word))
        # After a complete item, the word starts the next one unless it can only continue that.
        for first in plain[-_LONGEST_PHRASE:]:
            phrase = first.string[first.start() :]
            longer = finder.find(phrase, inside=False)
            if longer and not (found and finder.knows(phrase.removesuffix(word).strip())):
                replaced, found = phrase, longer
                break
        for text, remark in found:
            quoted = self._syntax.quoted(text)
            yield Completion(quoted, -len(replaced), printable(text), printable(remark))

    def _files(self, word: str) -> Iterator[Completion]:
        typed, paths = self._syntax.unquoted(word), PathCompleter(expanduser=True)
        for found in paths.get_completions(Document(typed), CompleteEvent()):
            path = typed + found.text + "/" * found.display_text.endswith("/")
            yield Completion(self._syntax.quoted(path), -len(word), printable(found.display_text))


def _starting_with(word: str, choices: Iterable[tuple[str, str]]) -> Iterator[Completion]:
    for text, remark in choices:
        if text.startswith(word):
            yield Completion(text, -len(word), display_meta=remark)


def _values(option: Any) -> list[str]:
    listed = _CHOICES.search(option.help or "")
    return re.split(", | or ", listed[1]) if listed else []
