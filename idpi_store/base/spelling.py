"""Names options and commands in messages as their reader types them: in Python or a terminal."""

import contextlib
import shlex
from collections.abc import Iterator
from contextvars import ContextVar

_IN_TERMINAL = ContextVar("in_terminal", default=False)
_FLAGS = {"with_items": "--with", "if_items": "--if", "k": "-k"}


@contextlib.contextmanager
def for_terminal() -> Iterator[None]:
    """Have the messages that are made in the block name flags rather than keywords."""
    token = _IN_TERMINAL.set(True)
    try:
        yield
    finally:
        _IN_TERMINAL.reset(token)


def flag(keyword: str) -> str:
    return _FLAGS.get(keyword) or f"--{keyword.replace('_', '-')}"


def option(keyword: str) -> str:
    """Return `--max-size` or `max_size`."""
    return flag(keyword) if _IN_TERMINAL.get() else f"`{keyword}`"


def given(**options: object) -> str:
    """Return options with their values, ready to paste. A list repeats its flag."""
    if not _IN_TERMINAL.get():
        return ", ".join(f"{keyword}={value!r}" for keyword, value in options.items())
    words = []
    for keyword, value in options.items():
        if isinstance(value, bool):
            words.append(flag(keyword if value else f"no_{keyword}"))
        else:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [flag(keyword), shlex.quote(str(each))]
    return " ".join(words)


def command(name: str, **options: object) -> str:
    """Return `idpi mine --save` or `mine(save=True)`, in backquotes."""
    if _IN_TERMINAL.get():
        return f"`{f'idpi {name} {given(**options)}'.strip()}`"
    return f"`{name}({given(**options)})`"
