"""How the shell splits a line into words, and how it writes a word so that it reads back."""

import contextlib
import os
import re
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class WordSyntax:
    """POSIX quoting, except that on Windows a backslash separates folders and escapes nothing."""

    windows: bool = os.name == "nt"

    def split(self, line: str) -> list[str]:
        """Return the words of `line`, or raise ValueError if it stops inside one."""
        lexer = shlex.shlex(line, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = "" if self.windows else "\\"
        return list(lexer)

    def locate(self, line: str) -> list[re.Match[str]]:
        """Find the words as typed, the last of which may have a quote still open."""
        if self.windows:
            return list(re.finditer(r"""(?:"[^"]*"?|'[^']*'?|[^\s"'])+""", line))
        return list(re.finditer(r"""(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.?|[^\s"'\\])+""", line))

    def unquoted(self, word: str) -> str:
        """Return what an unfinished word says so far."""
        for closing in ("", '"', "'"):
            with contextlib.suppress(ValueError):
                return "".join(self.split(word + closing))
        return word

    def quoted(self, text: str) -> str:
        """Return the word that is read as `text`. Double quotes keep apostrophes readable."""
        inside = (
            text.replace('"', '"\'"\'"') if self.windows else re.sub(r'["\\]', r"\\\g<0>", text)
        )
        return text if inside == text and not re.search(r"[\s']", text) else f'"{inside}"'

    def with_home(self, word: str) -> str:
        """Expand the `~` of a path. An item may be called `~` or `~5kg`."""
        starts = ("~/", "~\\") if self.windows else "~/"
        return os.path.expanduser("~") + word[1:] if word.startswith(starts) else word
