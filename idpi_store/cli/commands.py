"""Makes a command of a function that takes an open store, a view and the options' values."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from idpi_store.cli.options import SHARED, Argument, Format, Option
from idpi_store.cli.output import View, refuse_unreadable
from idpi_store.cli.terminal import opened

Command = Callable[..., None]


def command(
    shared: str = "", create: bool | Literal["on-add"] = False, /, **own: Option | Argument
) -> Callable[[Command], Command]:
    """Declare a command's `own` parameters, and name those that it shares with others."""

    def declare(function: Command) -> Command:
        @wraps(function)
        def run(path: Any, quiet: bool, wait: float = 600, **values: Any) -> None:
            view = View(
                Format(values.pop("format", "table")),
                values.pop("limit", None),
                values.pop("stats", False),
            )
            given = {key: values.pop(key, None) for key in ("memory", "cluster")}
            with opened(path, quiet, create=create, wait=wait, **given) as store:
                refuse_unreadable(view.format)
                function(store, view, **values)

        declared = {"path": SHARED["path"], **own}
        declared |= {
            name: own.get(name, SHARED[name]) for name in [*shared.split(), "memory", "quiet"]
        }
        parameters = [each.parameter(keyword) for keyword, each in declared.items()]
        if context := inspect.signature(function).parameters.get("context"):
            parameters.append(context.replace(kind=context.KEYWORD_ONLY))
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return declare
