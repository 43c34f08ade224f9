"""The commands for a person at the keyboard."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from idpi_store.cli.options import Format, Quiet
from idpi_store.cli.output import say, show
from idpi_store.cli.terminal import opened


def demo(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[STORE]", help="A new file in which to keep the store."),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Take a guided tour of a synthetic shop.

    \b
    Example: idpi demo demo.db
    """
    name = shlex.quote(str(path or "STORE"))
    with opened(path, quiet, create=True) as store:
        n = store.demo().n_transactions
        say(f"A synthetic shop: {n:,} random baskets, with a few patterns planted in them.")
        for remark, items in (
            ("Bread and milk are the commonest pair. Do they go together?", ["bread", "milk"]),
            ("Gin and tonic are far rarer. Do they?", ["gin", "tonic"]),
        ):
            say(f"\n{remark}\n$ idpi check {name} {' '.join(items)}")
            say(store.check(items).explanation)
        say(f"\nWhich groups go together, with no threshold to guess?\n$ idpi mine {name}")
        show(store.mine(), Format.TABLE, None, ["items", "support", "correlation", "fcv"])
        if path is None:
            say("\nNothing was kept. `idpi demo demo.db` keeps the store for you to explore.")
        else:
            say(f"\nNext, try `idpi shell {name}` or `idpi report {name} -o report.html`.")
