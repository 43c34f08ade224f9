"""`idpi compile`, which fills the kernel cache by using every kernel on the synthetic shop."""

import os
import tempfile
from pathlib import Path

from idpi_store.cli.terminal import SCREEN, opened
from idpi_store.errors import IdpiError


def compile_kernels() -> None:
    """Compile every kernel now, so that no later command waits for one.

    This is for building images. Kernels go to NUMBA_CACHE_DIR, or to the user's cache folder.

    \b
    Example: idpi compile
    """
    from idpi_store.base import jit, kernel_cache

    with opened(None, False, create=True), tempfile.TemporaryDirectory() as scratch:
        home = kernel_cache.folder()
        home.mkdir(parents=True, exist_ok=True)
        if not os.access(home, os.W_OK):
            raise IdpiError(f"Cannot write to {home}. Set NUMBA_CACHE_DIR to a writable folder.")
        jit.patience = 0
        tour(Path(scratch))
        SCREEN.note(f"The kernels are in {home}.")


def tour(scratch: Path) -> None:
    """Call every kernel, with each of its types of argument, on files in an empty folder."""
    from idpi_store.demo import synthetic_shop
    from idpi_store.store import Store

    baskets = synthetic_shop()[:1000]
    lines, rows, marks = (scratch / f"{name}.csv" for name in ("lines", "rows", "marks"))
    marks.write_text("gin,tonic\n1,1\n0,1\n")
    lines.write_text("".join(",".join(basket) + "\n" for basket in baskets if basket))
    entries = [(item, number) for number, basket in enumerate(baskets[:50]) for item in basket]
    rows.write_text("item,order\n" + "".join(f"{item},{n}\n" for item, n in sorted(entries)))
    with Store(scratch / "shop.db") as store:
        store.add(lines)
        store.add(marks, layout="onehot")
        store.mine(check=True)
        store.pairs()
        store.groups()
        store.apart()
        store.estimate()
        store.check(["gin", "lemons", "tonic"], subsets=True, save="drinks")
        store.top(with_items="gin")
        store.top()
        store.rules()
        store.rules(all=True, min_support=30)
        for kind in ("all", "closed", "maximal", "generators"):
            store.frequent(30, kind=kind, max_size=3)
        store.suggest("gin")
        store.transactions(["gin"])
    with Store(scratch / "shop.db") as store:
        # An update reads a part of the history only if the store has not indexed it all.
        store.add([["basil", "gin", "honey", "soap"]] * 30)
        store.add(rows, transaction="order", item="item")
        store.add(rows, transaction="order", item="item", again=True, on_existing="merge")
        store.drop(batch=lines.name, transaction="1")
        store.mine(1, min_support=2)
        store.verify()
