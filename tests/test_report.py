"""What `report` writes and refuses, without a browser."""

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from samples import dated_shop, store_of
from typer.testing import CliRunner

from idpi_store import Store
from idpi_store.cli.main import app
from idpi_store.errors import BudgetError, StoreError, UsageError
from idpi_store.report import packing, sections, thresholds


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


def itemsets_of(file: Path) -> dict[str, Any]:
    return dict(data_of(file)["tables"]["itemsets"])


def named(data: dict[str, Any], table: str, field: str = "items") -> list[list[str]]:
    names = data["items"]["name"]
    return [[names[at] for at in row] for row in data["tables"][table]["columns"][field]]


def maximal(data: dict[str, Any], threshold: float) -> dict[tuple[str, ...], int]:
    """Return the row of each itemset that is maximal at `threshold`, best first."""
    rows = data["tables"]["itemsets"]
    return {
        tuple(items): row
        for row, items in enumerate(named(data, "itemsets"))
        if (rows["superset_fcv"][row] or -1) < threshold <= rows["fcv"][row]
    }


def test_the_command_mines_a_store_that_has_no_tree(store: Store, file: Path) -> None:
    result = CliRunner().invoke(app, ["report", str(store.path), "-o", str(file)])
    assert (result.exit_code, result.stdout) == (0, "")
    assert "now the saved analysis" in result.stderr
    assert itemsets_of(file)["start"] == store.info().analyses[0].threshold


def test_a_threshold_sets_the_lower_end_and_not_the_saved_one(store: Store, file: Path) -> None:
    store.mine(20)
    for threshold, lowest in [(None, 20), (2, 2), (None, 2), (30, 30)]:
        store.report(file, threshold=threshold)
        assert (itemsets_of(file)["lowest"], itemsets_of(file)["start"]) == (
            lowest,
            max(20, lowest),
        )


def test_the_only_saved_measure_is_the_default(store: Store, file: Path) -> None:
    with pytest.raises(UsageError, match="needs `threshold`"):
        store.report(file, measure="bcpnn")
    store.mine(2, measure="bcpnn")
    store.report(file)
    assert "bcpnn" in itemsets_of(file)["lead"]
    store.mine(10, measure="likelihood-ratio")
    store.report(file)
    assert "likelihood-ratio" in itemsets_of(file)["lead"]


def test_verdicts_are_those_of_mine_for_kits_too(store: Store, file: Path) -> None:
    store.add([[f"part {number}" for number in range(25)]] * 30)
    expected = store.mine(1.5, check=True)
    store.report(file)
    data = data_of(file)
    rows, fields = maximal(data, 1.5), data["tables"]["itemsets"]["columns"]
    assert list(rows) == list(map(tuple, expected["items"]))
    assert max(expected["size"]) == 25
    for field in ("support", "productive", "non_redundant", "adjusted_significant"):
        assert [fields[field][row] for row in rows.values()] == pytest.approx(
            list(map(float, expected[field]))
        )
    items, row = next(each for each in rows.items() if len(each[0]) == 3)
    assert fields["weakest_expected"][row] == pytest.approx(
        store.check(items).weakest_expected, 1e-5
    )


@pytest.mark.parametrize(
    "limit", ["MOST_ITEMSETS", "MOST_ENTRIES", "MOST_SUBSETS", "MOST_PAIR_LEVELS"]
)
def test_too_much_raises_the_lower_end_and_stays_exact(
    store: Store, file: Path, monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    monkeypatch.setattr(thresholds, limit, 20)
    notes = store.report(file, threshold=0.5)
    data = data_of(file)
    lowest = itemsets_of(file)["lowest"]
    assert lowest > 0.5
    assert "slider stops at" in notes[-1]
    assert itemsets_of(file)["cuts"] == notes[-1:]
    assert list(maximal(data, lowest)) == list(map(tuple, store.mine(lowest)["items"])) != []


def test_other_omissions_are_stated(
    store: Store, file: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(sections, "MOST_PAIRS", 3)
    monkeypatch.setattr(sections, "MOST_ROWS", 1)
    monkeypatch.setattr(packing, "MOST_ITEMS", 2)
    store.mine(10)
    store.add([["a", "b"], ["c", "d"]] * 20)
    groups, pairs, *_, changes = store.report(file)[1:]
    assert "first 1 of the 6 rows that `groups()` lists" in groups
    assert "Of 15 pairs the page holds 3" in pairs
    assert "first 1 of the 2 rows that `changes()` lists" in changes
    data = data_of(file)
    assert data["items"]["name"][:2] == ["milk", "bread"]
    assert "soap" not in data["items"]["name"]
    assert {name for pair in named(data, "pairs") for name in pair} <= set(named(data, "groups")[0])


@pytest.mark.parametrize(
    "options",
    [{}, {"where": "shop=north"}, {"level": "aisle"}, {"without": "gin"}, {"adjust": "none"}],
)
def test_the_findings_are_those_of_the_commands(file: Path, options: dict[str, str]) -> None:
    store = dated_shop()
    store.report(file, **options)
    data, groups = data_of(file), store.groups(**options)
    assert named(data, "groups") == groups["items"] != []
    assert named(data, "groups", "related") == groups["related"]
    assert named(data, "apart") == store.apart(**options)["items"] != []
    rules = store.rules(max_size=2, **options)
    pairs = {tuple(sorted(rule.antecedent + rule.consequent)): rule.support for rule in rules}
    supports = data["tables"]["pairs"]["columns"]["support"]
    assert (
        dict(zip(map(tuple, named(data, "pairs")), supports, strict=True)).items() <= pairs.items()
    )
    assert all(
        list(pair) in named(data, "pairs")
        for core in groups["items"]
        for pair in combinations(core, 2)
    )
    selection = {key: options[key] for key in options.keys() & {"where", "level"}}
    trends = data["tables"]["trends"]
    for core, supports in zip(groups["items"], trends["supports"], strict=True):
        months = store.check(core, per="month", **selection)
        rows = zip(trends["periods"], supports, trends["sizes"], strict=True)
        assert [row for row in rows if row[2]] == [
            (m.per, m.support, m.n_transactions) for m in months
        ]
    assert trends["sizes"][trends["periods"].index("2025-05")] == 0
    mined = store.mine(
        itemsets_of(file)["lowest"], **{k: options[k] for k in options.keys() - {"adjust"}}
    )
    assert list(maximal(data, itemsets_of(file)["lowest"])) == list(map(tuple, mined["items"]))


def test_what_one_page_leaves_out_is_not_saved(store: Store, file: Path) -> None:
    store.report(file, without="gin")
    assert (store.info().analyses, len(store.sql("SELECT * FROM item_groups"))) == ([], 0)
    store.mine(8, max_size=2)
    store.report(file, without="gin")
    expected = store.mine(8, max_size=2, without="gin")["items"]
    assert list(maximal(data_of(file), 8)) == list(map(tuple, expected))


def test_a_selection_is_compared(file: Path) -> None:
    store = dated_shop()
    for against in (None, "shop=south"):
        store.report(file, where="shop=north", against=against)
        for by in ("tie", "share"):
            expected = store.compare("shop=north", against, by=by)["items"]
            assert named(data_of(file), f"by_{by}") == expected != []
    assert "nothing to compare" in store.report(file, where="size=0..99")[-1]
    with pytest.raises(UsageError, match="nothing to compare"):
        store.report(file, where="shop=north", against="shop=north")
    with pytest.raises(UsageError, match="what to compare"):
        store.report(file, against="shop=north")


@pytest.mark.parametrize(
    ("score", "floor", "text"),
    [
        (12.3456, 1, "12.34"),
        (12.3456, 12.345, "12.3456"),
        (123456.7, 1, "123400"),
        (5.5, 5.5, "5.5"),
        (1.23456e-7, 0, "0.0000001234"),
        (0.3, 0, "0.3"),
    ],
)
def test_a_score_is_shown_within_its_interval(score: float, floor: float, text: str) -> None:
    assert thresholds.typeable(score, floor) == text


def test_a_search_over_budget_points_to_mine(store: Store, file: Path) -> None:
    store.mine(20, max_itemsets=50)
    with pytest.raises(BudgetError, match=r"mine\(save=True"):
        store.report(file, threshold=0)


def test_a_busy_store_still_gives_a_report(store: Store, file: Path) -> None:
    store.mine(20)
    with contextlib.closing(sqlite3.connect(str(store.path))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "not saved" in store.report(file, threshold=2)[0]
        assert itemsets_of(file)["lowest"] == 2
        store.report(file)
    assert itemsets_of(file)["lowest"] == 20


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
        return str(data_of(file)["tables"]["news"]["lead"])

    store.mine(10)
    assert "No update has yet been compared" in note()
    store.add([["milk"]])
    assert "It brought no notable change." in note()
    store.add([["a", "b"]] * 40)
    assert re.fullmatch(r"The last update was on [\d-]+\.", note())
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


def test_the_page_has_its_readers_noun_and_leaves_their_texts_alone(file: Path) -> None:
    store = Store()
    rows = [("gift basket", ["tea", "basket"])] * 30 + [
        ("gift basket", ["jam"]),
        ("box", ["jam"]),
    ] * 70
    frame = (
        pl.DataFrame(rows, ["transaction", "item"], orient="row").with_row_index().explode("item")
    )
    store.add(frame, transaction="index", item="item", attribute="transaction")
    store.report(file, where="transaction=gift basket", noun="case report")
    data, text = data_of(file), file.read_text(encoding="utf-8")
    assert named(data, "groups") == [["basket", "tea"]]
    assert data["facts"][1] == "Selected: 100 of 170 case reports, where transaction=gift basket."
    rest = re.sub(
        '(?s)<script type="module">.*|transaction=gift basket|"basket"|n_transactions', "", text
    )
    assert re.findall(".{20}(?:basket|transaction)", rest) == []
    with pytest.raises(UsageError, match="a word or two"):
        store.report(file, noun="<b>")


def test_a_value_that_begins_like_our_word_does_not_keep_it(file: Path) -> None:
    store = store_of([["tea", "milk"], ["b"]] * 30)
    store.report(file, without="b", noun="order")
    assert data_of(file)["facts"][0].startswith("60 orders of")


@pytest.mark.parametrize(
    "nouns", ["day days", "delivery deliveries", "diagnosis diagnoses", "search searches"]
)
def test_the_noun_has_its_regular_plural(file: Path, nouns: str) -> None:
    one, many = nouns.split()
    store_of([["tea", "milk"], ["b"]] * 30).report(file, noun=one)
    assert data_of(file)["facts"][0].startswith(f"60 {many} of")
    assert data_of(file)["nouns"] == many


def test_changes_of_items_that_are_left_out_go_too(store: Store, file: Path) -> None:
    store.mine(10)
    store.add([["a", "b"], ["c", "d"]] * 20)
    store.report(file, without="a")
    assert named(data := data_of(file), "news") == [["c", "d"]]
    assert [data["items"]["name"][at] for at in data["left_out"]] == ["a"]


def test_the_page_says_in_plain_view_what_its_figures_leave_out(file: Path) -> None:
    store = store_of([["tea", "milk"], ["a", "b", "c"], ["jam"]] * 30)
    store.mine(1, without="tea")
    store.report(file)
    assert "leaves out tea" in data_of(file)["tables"]["itemsets"]["cuts"][0]
    store.report(file, where="size=1..2", against="size=2..3")
    lead = data_of(file)["tables"]["by_share"]["lead"]
    assert "30 where size=2..3 but not size=1..2" in lead
