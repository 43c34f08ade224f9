"""The commands for a person at the keyboard."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from idpi_store.cli.commands import command
from idpi_store.cli.correlate import show_groups
from idpi_store.cli.options import COUNTING, Argument, Option
from idpi_store.cli.output import View, say, show
from idpi_store.cli.terminal import SCREEN

if TYPE_CHECKING:
    from idpi_store.store import Store


@command("cluster")
def shell(store: "Store", view: View, context: typer.Context) -> None:
    """Run commands at a prompt, with the store kept in memory.

    Type commands without the store. Tab completes commands, options and items. Commands can also
    come from a pipe, and the exit status is then that of the first one to fail.

    \b
    Example: idpi shell shop.db
    """
    from idpi_store.cli.shell import Shell

    program: Any = context.find_root().command
    SCREEN.always_quiet = SCREEN.quiet
    raise typer.Exit(Shell(store.path or Path(), program.commands).serve(store))


@command(
    f"{COUNTING} against without adjust measure",
    output=Option(Path, "FILE", "The HTML file to write.", ..., "--output -o"),
    threshold=Option(float, "T", "The lower end of the slider."),
    noun=Option(str, "WORD", "What the page calls a transaction, such as report.", "basket"),
)
def report(store: "Store", view: View, output: Path, **options: Any) -> None:
    """Write the findings as one web page, to read and pass on.

    The file needs no network and no server. With --where it is about those transactions, and
    compares them with the others. Its second view has the saved analysis; if there is none, or
    --threshold is lower than it reaches, `mine` runs first.

    \b
    Example: idpi report shop.db -o report.html
    """
    SCREEN.note(*store.report(output, **options), f"Wrote {output}.")


@command(
    "",
    True,
    path=Argument(Path, "STORE", "A new file in which to keep the store.", None),
    export=Option(Path, "FILE", "Only write the shop's orders to this new CSV file."),
)
def demo(store: "Store", view: View, export: Path | None) -> None:
    """Take a guided tour of a synthetic shop.

    \b
    Example: idpi demo demo.db
    """
    if export is not None:
        from idpi_store.demo import write_export

        write_export(export)
        SCREEN.note(f"Wrote the orders of a synthetic shop to {export}.")
        return
    name = shlex.quote(str(store.path or "STORE"))
    n = store.demo().n_transactions
    say(f"A synthetic shop: {n:,} random baskets, with a few patterns planted in them.")
    say(f"\nWhich items go together?\n$ idpi groups {name}")
    show_groups(store.groups(), view)
    for remark, items in (
        ("Bread and milk are the commonest pair. Do they go together?", ["bread", "milk"]),
        ("Gin and tonic are far rarer. Do they?", ["gin", "tonic"]),
    ):
        say(f"\n{remark}\n$ idpi check {name} {' '.join(items)}")
        say(store.check(items).explanation)
    say(
        "\nThe itemsets behind the groups, in which every subset is correlated:\n$ idpi mine "
        f"{name}"
    )
    show(store.mine(), view, ["items", "support", "correlation", "fcv", "beyond_size"])
    if store.path is None:
        say("\nNothing was kept. `idpi demo demo.db` keeps the store for you to explore.")
    else:
        say(f"\nNext, try `idpi shell {name}` or `idpi report {name} -o report.html`.")
