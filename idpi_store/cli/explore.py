"""The commands for a person at the keyboard."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from idpi_store.cli.options import Format, MeasureName, Quiet, StorePath, option
from idpi_store.cli.output import say, show
from idpi_store.cli.terminal import SCREEN, opened


def shell(context: typer.Context, path: StorePath, quiet: Quiet = False) -> None:
    """Run commands at a prompt, with the store kept in memory.

    Type commands without the store. Tab completes commands, options and items. Commands can also
    come from a pipe, and the exit status is then that of the first one to fail.

    \b
    Example: idpi shell shop.db
    """
    from idpi_store.cli.shell import Shell

    program: Any = context.find_root().command
    SCREEN.always_quiet |= quiet
    with opened(path, quiet) as store:
        raise typer.Exit(Shell(path, program.commands).serve(store))


def report(
    path: StorePath,
    output: Annotated[Path, option("--output -o", "FILE", "The HTML file to write.")],
    measure: MeasureName = None,
    threshold: Annotated[
        float | None, option("--threshold", "T", "The lower end of the slider.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Write an HTML explorer with a threshold slider.

    The file needs no network and no server. It shows the saved analysis; if there is none, or
    --threshold is lower than it reaches, `mine` runs first.

    \b
    Example: idpi report shop.db -o report.html --threshold 5
    """
    with opened(path, quiet) as store:
        for note in store.report(output, measure=measure, threshold=threshold):
            SCREEN.note(note)
        SCREEN.note(f"Wrote {output}.")


def demo(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="STORE", help="A new file in which to keep the store."),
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
