"""What `report` writes and refuses, without a browser."""

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from typer.testing import CliRunner

from idpi_store import Store
from idpi_store.cli.main import app
from idpi_store.errors import BudgetError, StoreError, UsageError
from idpi_store.report import contents


@pytest.fixture
def store(tmp_path: Path) -> Iterator[Store]:
    with Store(tmp_path / "shop.db") as shop:
        shop.demo()
        yield shop


@pytest.fixture
def file(tmp_path: Path) -> Path:
    return tmp_path / "report.html"


def data_of(file: Path) -> dict[str, Any]:
    found = re.search(r'application/json">(.*?)</script>', file.read_text(encoding="utf-8"))
    assert found
    return dict(json.loads(found[1]))


def maximal(data: dict[str, Any], threshold: float) -> dict[tuple[str, ...], int]:
    """Return the row of each itemset that is maximal at `threshold`, best first."""
    rows, names = data["itemsets"], data["items"]["name"]
    return {
        tuple(names[item] for item in items): row
        for row, items in enumerate(rows["items"])
        if (rows["superset_fcv"][row] or -1) < threshold <= rows["fcv"][row]
    }


def test_the_command_mines_a_store_that_has_no_tree(store: Store, file: Path) -> None:
    result = CliRunner().invoke(app, ["report", str(store.path), "-o", str(file)])
    assert (result.exit_code, result.stdout) == (0, "")
    assert "now the saved analysis" in result.stderr
    assert data_of(file)["saved"] == store.info().analyses[0].threshold


def test_a_threshold_sets_the_lower_end_and_not_the_saved_one(store: Store, file: Path) -> None:
    store.mine(20)
    for threshold, lowest in [(None, 20), (2, 2), (None, 2), (30, 30)]:
        store.report(file, threshold=threshold)
        assert (data_of(file)["lowest"], data_of(file)["saved"]) == (lowest, 20)


def test_the_only_saved_measure_is_the_default(store: Store, file: Path) -> None:
    with pytest.raises(UsageError, match="needs `threshold`"):
        store.report(file, measure="bcpnn")
    store.mine(2, measure="bcpnn")
    store.report(file)
    assert data_of(file)["measure"] == "bcpnn"
    store.mine(10, measure="likelihood-ratio")
    store.report(file)
    assert data_of(file)["measure"] == "likelihood-ratio"


def test_verdicts_are_those_of_mine_for_kits_too(store: Store, file: Path) -> None:
    store.add([[f"part {number}" for number in range(25)]] * 30)
    expected = store.mine(1.5, check=True)
    store.report(file)
    data = data_of(file)
    rows, fields = maximal(data, 1.5), data["itemsets"]
    assert list(rows) == list(map(tuple, expected["items"]))
    assert max(expected["size"]) == 25
    for field in ("support", "productive", "non_redundant", "log10_p"):
        assert [fields[field][row] for row in rows.values()] == pytest.approx(
            list(map(float, expected[field]))
        )
    items, row = next(each for each in rows.items() if len(each[0]) == 3)
    assert fields["expected_support"][row] == pytest.approx(store.check(items).expected_support)


@pytest.mark.parametrize(
    "limit", ["MOST_ITEMSETS", "MOST_ENTRIES", "MOST_SUBSETS", "MOST_PAIR_LEVELS"]
)
def test_too_much_raises_the_lower_end_and_stays_exact(
    store: Store, file: Path, monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    monkeypatch.setattr(contents, limit, 20)
    notes = store.report(file, threshold=0.5)
    data = data_of(file)
    assert data["lowest"] > 0.5
    assert "slider stops at" in notes[-1]
    assert data["omissions"] == notes[-1:]
    expected = store.mine(data["lowest"])["items"]
    assert list(maximal(data, data["lowest"])) == list(map(tuple, expected)) != []


def test_other_omissions_are_stated(
    store: Store, file: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(contents, "MOST_GRAPH_PAIRS", 1)
    monkeypatch.setattr(contents, "MOST_CHANGES", 1)
    store.mine(10)
    store.add([["a", "b"], ["c", "d"]] * 20)
    graph, changes = store.report(file)[-2:]
    assert "strongest 1 of" in graph
    assert "first 1 changes" in changes


def test_a_search_over_budget_points_to_mine(store: Store, file: Path) -> None:
    store.mine(20, max_itemsets=50)
    with pytest.raises(BudgetError, match=r"mine\(save=True"):
        store.report(file, threshold=0)


def test_a_busy_store_still_gives_a_report(store: Store, file: Path) -> None:
    store.mine(20)
    with contextlib.closing(sqlite3.connect(str(store.path))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "not saved" in store.report(file, threshold=2)[0]
        assert data_of(file)["lowest"] == 2
        store.report(file)
    assert data_of(file)["lowest"] == 20


def test_a_report_that_fails_leaves_the_one_before(
    store: Store, file: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def half(path: Path, text: str, encoding: str) -> None:
        path.write_bytes(text[:99].encode())
        raise OSError(28, "No space left on device")

    store.report(file)
    before = file.read_bytes(), sorted(file.parent.iterdir())
    monkeypatch.setattr(Path, "write_text", half)
    with pytest.raises(StoreError, match="No space"):
        store.report(file, threshold=1)
    assert (file.read_bytes(), sorted(file.parent.iterdir())) == before


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_copies_are_no_more_readable_than_their_store(store: Store, file: Path) -> None:
    store.report(file)
    os.chmod(str(store.path), 0o600)
    store.report(file)
    store.backup(file.with_name("copy.db"))
    assert [path.stat().st_mode & 0o777 for path in (file, file.with_name("copy.db"))] == [
        0o600
    ] * 2


def test_the_report_says_truly_why_it_lists_no_change(store: Store, file: Path) -> None:
    def note() -> str:
        store.report(file)
        return str(data_of(file)["changes"]["note"])

    store.mine(10)
    assert "No update has yet been compared" in note()
    store.add([["milk"]])
    assert "left the maximal itemsets of likelihood-ratio the same" in note()
    store.add([["a", "b"]] * 40)
    assert note() == ""
    store.mine(12, save=True)
    assert "No update has yet been compared" in note()


@pytest.mark.parametrize("name", ["shop.db", "shop.db-wal", "link.html", "copy.db"])
def test_no_store_is_overwritten(store: Store, tmp_path: Path, name: str) -> None:
    (tmp_path / "link.html").symlink_to(tmp_path / "shop.db")
    store.backup(tmp_path / "copy.db")
    with pytest.raises(UsageError, match="Name another file"):
        store.report(tmp_path / name)
    assert store.verify().n_transactions


@pytest.mark.parametrize("name", [".", "missing/report.html"])
def test_an_unwritable_place_is_explained(store: Store, tmp_path: Path, name: str) -> None:
    with pytest.raises(StoreError, match="Cannot write"):
        store.report(tmp_path / name)
