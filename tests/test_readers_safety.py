"""Reading never harms an open store, hangs in a fork, fills the memory or merges two names."""

import gzip
import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import polars as pl
import pytest

from idpi_store import InputError, Store, UnknownItemError, UsageError

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


def output_of(script, folder):
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=100).split()


@pytest.mark.parametrize("alias", ["shop.db", "shop.db-journal", "link.csv"])
def test_an_open_store_is_never_read_as_input(tmp_path, alias):
    with Store(tmp_path / "shop.db") as store:
        store.add([["a", "b"]])
        os.link(tmp_path / "shop.db", tmp_path / "link.csv")
        path = tmp_path / alias
        for call in store.add, lambda file: store.add(labels=file), store.check_many:
            with pytest.raises(UsageError, match="the store"):
                call(path)


FORKED = """
    import os, signal
    {parent}
    if os.fork() == 0:
        signal.alarm(80)
        from idpi_store import IdpiError, Store
        for source, options in [
            ([["a"]], {{}}),
            ("baskets.csv", {{}}),
            ("long.csv", {{"transaction": "id", "item": "item"}}),
        ]:
            try:
                print(Store().add(source, **options).added, flush=True)
            except IdpiError as error:
                print("spawn" * ("spawn" in str(error)), flush=True)
        os._exit(0)
    os.wait()
"""
USE = "import polars; polars.read_csv('long.csv').group_by('id').len()"


@needs_linux
@pytest.mark.parametrize(
    ("parent", "last"),
    [
        ("import idpi_store.readers, polars", "1"),
        (f"import idpi_store.readers; {USE}", "spawn"),
        (USE, "spawn"),
    ],
)
def test_a_forked_child_works_or_is_told_to_spawn(tmp_path, parent, last):
    (tmp_path / "baskets.csv").write_text('a,b\n"c"\n')
    (tmp_path / "long.csv").write_text("id,item\n1,a\n1,b\n")
    assert output_of(FORKED.format(parent=parent), tmp_path) == ["1", "2", last]


@needs_linux
def test_a_file_past_the_limit_is_refused_in_little_memory(tmp_path):
    (tmp_path / "small.dat").write_text("a b\n")
    (tmp_path / "large.dat.gz").write_bytes(gzip.compress(b"a b\n" * 2**22) * 70)
    script = """
        import resource
        from idpi_store import InputError, Store
        Store().add("small.dat")
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**28, -1))
        try:
            Store().add("large.dat.gz")
        except InputError as error:
            print(error)
    """
    assert "limit." in output_of(script, tmp_path)


@pytest.mark.parametrize(("bad", "cause"), [("a\0b", "NUL"), ("a\ud800", "surrogate")])
def test_text_that_sqlite_cannot_hold_is_refused(bad, cause):
    long = {"transaction": "id", "item": "item", "label": "name"}
    cases = [
        ([["a", bad]], {}),
        (np.array([[1]]), {"item_names": [bad]}),
        ([["a"]], {"labels": {"a": bad}}),
        ([["a"]], {"labels": {bad: "A"}}),
        (pd.Series([["a"]], index=pd.Index([bad], dtype=object, name="id")), {}),
        (pd.DataFrame({"items": [["a", bad]]}), {}),
    ]
    for column in long.values():
        columns = {name: ["a", bad if name == column else "a"] for name in long.values()}
        cases.append((pd.DataFrame(columns, dtype=object), long))
        cases += [(pl.DataFrame(columns), long)] if cause == "NUL" else []
    for source, options in cases:
        with pytest.raises(InputError, match=cause):
            Store().add(source, **options)


@pytest.mark.parametrize("bad", ["a\0b", "a\ud800"])
def test_such_text_is_unknown_in_a_query(bad):
    store = Store()
    store.add([["a", "b"]])
    with pytest.raises(UnknownItemError):
        store.check([bad, "b"])
    assert store.check([bad, "b"], allow_unknown=True).support == 0
