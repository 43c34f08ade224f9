"""The `idpi` program. Nothing here or in the command modules may import NumPy at load time."""

import gc
import io
import sys
from typing import Annotated

import typer

from idpi_store.cli import (
    contrast,
    correlate,
    discover,
    explore,
    inspect,
    precompile,
    terminal,
    update,
)

app = typer.Typer(
    name="idpi",
    help="Find the items that really go together in transaction data.",
    epilog="Example: idpi add shop.db baskets.csv && idpi groups shop.db",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    update.add,
    correlate.groups,
    discover.check,
    correlate.mine,
    correlate.pairs,
    correlate.estimate,
    discover.top,
    discover.frequent,
    discover.rules,
    discover.apart,
    contrast.compare,
    discover.suggest,
    contrast.changes,
    inspect.transactions,
    inspect.items,
    inspect.info,
    inspect.sql,
    update.drop,
    update.forget,
    inspect.verify,
    inspect.backup,
    update.vacuum,
    explore.shell,
    explore.report,
    explore.demo,
):
    app.command()(command)
app.command("compile")(precompile.compile_kernels)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"idpi {version('idpi-store')}")
        raise typer.Exit


@app.callback()
def _before_command(
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Show only results and errors.")
    ] = False,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    terminal.SCREEN.always_quiet = quiet


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Imports make many objects and no garbage. Collecting among them, while loading and again
    # at exit, would take a fifth of a short command.
    gc.set_threshold(500_000)
    try:
        app(prog_name="idpi", windows_expand_args=False)
    finally:
        gc.freeze()
