"""Writes a store of the current format into tests/frozen, from synthetic data.

Run it once for each new format. A frozen store is never written again.
"""

import contextlib
import gzip
import json
import os
import sqlite3
import sys
import tempfile
from pathlib import Path

from idpi_store import Store
from idpi_store.demo import synthetic_shop
from idpi_store.storage.opening import REVISION

FROZEN = Path(__file__).resolve().parents[1] / "tests" / "frozen"


def night(first: int, stop: int) -> str:
    """Return some orders as a long CSV, fifty a day. The first of them gains an item."""
    rows = [
        f"{order},{item},{item.title()},2024-01-{order // 50 + 1:02}\n"
        for order, basket in enumerate(synthetic_shop()[first:stop], first)
        for item in basket + ["gift card"] * (order == first)
    ]
    return "order,sku,title,day\n" + "".join(rows)


def fill(store: Store) -> str:
    """Use every table, and return the last file that was added."""
    columns = {"transaction": "order", "item": "sku", "label": "title", "date": "day"}
    Path("night.csv").write_text(night(0, 500))
    store.add("night.csv", **columns, on_existing="merge", keep_days=12, ignore_item="soap")
    store.add([["gin", "tonic"], []], batch="without ids")
    store.mine()
    store.mine(0.5, measure="bcpnn", min_support="1%", max_size=3, without="milk")
    store.pairs(20, measure="chi-square")
    store.check_many([["gin", "tonic"], ["bread", "milk", "eggs"]], correction="holm", save="watch")
    Path("night.csv").write_text(last := night(490, 700))
    store.add("night.csv")
    store.mine(1)
    return last


if __name__ == "__main__":
    target = FROZEN / f"{REVISION}.db.gz"
    if target.exists():
        sys.exit(f"Format {REVISION} is already frozen.")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with Store("frozen.db") as store:
            last_file = fill(store)
            names = store.sql("SELECT name FROM sqlite_master WHERE type = 'view'")["name"]
            views = {name: list(store.sql(f"SELECT * FROM {name}").records()) for name in names}
        # The folder of each batch is this machine's business.
        with contextlib.closing(sqlite3.connect("frozen.db", isolation_level=None)) as connection:
            connection.executescript("UPDATE batch_files SET folder = '.'; VACUUM")
        target.write_bytes(gzip.compress(Path("frozen.db").read_bytes(), mtime=0))
    expected = json.dumps({"last_file": last_file, "views": views}).encode()
    (FROZEN / f"{REVISION}.json.gz").write_bytes(gzip.compress(expected, mtime=0))
