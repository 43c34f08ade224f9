"""`idpi compile`, which fills the kernel cache by using every kernel on the synthetic shop."""

import os
import tempfile
from pathlib import Path

from idpi_store.cli.terminal import SCREEN, opened
from idpi_store.errors import IdpiError


def compile_kernels() -> None:
    """Compile every kernel now, so that no later command waits.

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


def tour(scratch: Path, n_copies: int = 1000) -> None:
    """Call every kernel, with each of its types of argument, on files in an empty folder.

    So many copies of the shop make a store that is large enough to be indexed by item.
    """
    from idpi_store.demo import synthetic_shop
    from idpi_store.saved.warm_up import warm_up
    from idpi_store.store import Store

    baskets = [basket for basket in synthetic_shop()[:1000] if basket]
    lines, rows, marks = (scratch / f"{name}.csv" for name in ("lines", "rows", "marks"))
    lines.write_text("".join(",".join(basket) + "\n" for basket in baskets) * n_copies)
    entries = [(item, number) for number, basket in enumerate(baskets[:50]) for item in basket]
    rows.write_text("item,order\n" + "".join(f"{item},{n}\n" for item, n in sorted(entries)))
    marks.write_text("gin,tonic\n1,1\n0,1\n")
    with Store() as store:
        store.add(lines)
        store.check(["gin", "tonic"])
        store._session.read(warm_up)
        store.top()
        store.add(baskets)
        store.top()
    with Store() as store:
        store.add(baskets, batch="shop")
        store.mine(check=True)
        store.pairs()
        store.groups()
        store.apart()
        store.estimate()
        store.check(["gin", "lemons", "tonic"], subsets=True, save="drinks")
        store.check(["gin", "tonic"], per="size")
        store.top(with_items="gin")
        store.rules()
        store.rules(all=True, min_support=30)
        for kind in ("all", "closed", "maximal", "generators"):
            store.frequent(30, kind=kind, max_size=3)
        store.suggest_many(baskets)
        store.transactions(["gin"])
        store.add(marks, layout="onehot")
        store.add(rows, transaction="order", item="item")
        store.add(rows, transaction="order", item="item", again=True, on_existing="merge")
        store.drop(batch="shop", transaction="1")
        store.mine(1, min_support=2)
        store.verify()
