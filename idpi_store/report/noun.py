"""Calls a transaction what the page's readers call it: a basket, an order, a report."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from idpi_store.errors import UsageError
from idpi_store.results.display import plural

_PROSE = "facts", "allowance", "lead", "notes", "says", "wordings"


def checked_noun(noun: object) -> str:
    if not (isinstance(noun, str) and re.fullmatch(r"[^\W\d_]+([ -][^\W\d_]+)*", noun)):
        raise UsageError(f'The noun must be a word or two, such as "report", not {noun!r}.')
    return noun


def renamer(noun: str, verbatim: Iterable[str] = ()) -> Callable[[str], str]:
    """Return what puts `noun` into our sentences. The users' `verbatim` texts stay as they are."""
    kept = "".join(rf"(?<!\w){re.escape(text)}(?!\w)|" for text in verbatim if text)
    pattern = re.compile(rf"{kept}\b(?:basket|transaction)(s?)\b(?!!?=)")
    forms = {"": noun, "s": plural(noun)}
    return partial(pattern.sub, lambda match: forms.get(match[1], match[0]))


def renamed(value: Any, rename: Callable[[str], str], *, is_prose: bool = False) -> Any:
    """Return a report's contents with `rename` applied to all their prose."""
    if isinstance(value, dict):
        return {key: renamed(each, rename, is_prose=key in _PROSE) for key, each in value.items()}
    if not is_prose:
        return value
    if isinstance(value, str):
        return rename(value)
    return [renamed(each, rename, is_prose=True) for each in value]
