"""What only large stores do, on small ones: the index by item, and parts beyond memory."""

import random

import numpy as np
import pytest
from samples import execute, frozen_store, random_baskets, store_of
from shuffling import noise, planted
from test_selections import AISLES, COLUMNS, frame, random_orders
from typer.testing import CliRunner

from idpi_store import BudgetError, Store, StoreError, UsageError, arguments
from idpi_store.base import memory
from idpi_store.base.arrays import ragged_of
from idpi_store.cli.main import app
from idpi_store.datasets import selection, snapshot
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index import pair_sums, spill
from idpi_store.storage import history, item_positions, posting_codec


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(item_positions, "SEGMENT", 300)
    monkeypatch.setattr(posting_codec, "PAGE", 20)
    monkeypatch.setattr(memory, "SMALLEST_PART", 500)
    monkeypatch.setattr(pair_sums, "FEWEST_CELLS", 16)
    monkeypatch.setattr(pair_sums, "MOST_CELLS", 3000)


def rows_of(results):
    return list(results.records())


def without_history(monkeypatch):
    monkeypatch.setattr(history, "stream_items", lambda *_: pytest.fail("read the history"))


def sparse_baskets(seed, n=3000):
    baskets = noise(n, 400, 4, spread=0.6, skew=0.8, seed=seed)
    for itemset in [30, 31, 32], [2, 90], [200, 201]:
        baskets = planted(baskets, itemset, 0.8, seed)
    return baskets.lists()


@pytest.mark.parametrize("seed", range(4))
def test_the_index_follows_any_history(seed, tmp_path):
    rng, path, held = random.Random(seed), tmp_path / "shop.db", {}
    for night in range(8):
        batch = random_orders(seed + night, rng.choice([12, 64, 400]), 5 * night, 10, f"{night}-")
        mode = rng.choice(["merge", "replace"])
        for key in rng.sample(sorted(held), min(len(held), 5)):
            batch[key] = rng.choice(list(batch.values()))
        with Store(path) as store:
            store.add(frame(batch), transaction="id", item="item", on_existing=mode)
            for key, order in batch.items():
                held[key] = order.items | (held.get(key, set()) if mode == "merge" else set())
            store.drop(transaction=(gone := rng.sample(sorted(held), rng.choice([1, 10]))))
            held = {key: items for key, items in held.items() if key not in gone}
            assert store.verify().ok
            items = rng.sample(sorted(set().union(*held.values())), 2)
            holders = {key: sorted(each) for key, each in held.items() if each >= set(items)}
            listed = store.transactions(items)
            assert dict(zip(listed["transaction_id"], listed["items"], strict=True)) == holders
    ((n_loose,),) = execute(
        path, "SELECT n_entries - (SELECT sum(n_entries) FROM item_segments) FROM store_state"
    )
    assert 0 <= n_loose < 2 * 300


def test_a_check_reads_only_its_items_until_the_whole_is_cheaper(tmp_path, monkeypatch):
    whole = store_of(baskets := sparse_baskets(1), tmp_path / "shop.db")
    whole.top(1)
    store = Store(whole.path)
    with monkeypatch.context() as patch:
        without_history(patch)
        for items in [30, 31, 32], [31, 32], [5, 399, "unknown"], ["x", "y"]:
            found, expected = (each.check(items, allow_unknown=True) for each in (store, whole))
            assert found.to_dict() == expected.to_dict()
            assert found.explanation == expected.explanation
            assert rows_of(found.bipartitions) == rows_of(expected.bipartitions)
        assert len(store.transactions([2, 90])) == sum({2, 90} <= set(each) for each in baskets)
    for item in range(1, 60):
        assert store.check([0, item]).support == whole.check([0, item]).support
    monkeypatch.setattr(item_positions, "load_segments", lambda _: pytest.fail("read again"))
    assert store.check([70, 71]).support == whole.check([70, 71]).support


def test_an_update_reads_only_what_its_new_candidates_need(tmp_path, monkeypatch):
    first, night = sparse_baskets(2), [[300, 301, 302, 350]] * 12 + [[330, 31, 32]] * 9
    with store_of(first, tmp_path / "shop.db") as store:
        store.mine(12, without=7)
    with monkeypatch.context() as patch, Store(store.path) as store:
        without_history(patch)
        store.add(night)
        found = rows_of(store.mine())
    assert found == rows_of(store_of(first + night).mine(12, without=7))
    assert ["300", "301", "302", "350"] in [row["items"] for row in found]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE item_positions SET positions = zeroblob(length(positions))",
        "DELETE FROM item_positions WHERE id % 3",
        "UPDATE item_segments SET first_row = first_row - 1",
        "DELETE FROM item_segments WHERE first_row = 1",
    ],
)
def test_a_damaged_index_changes_no_answer_and_is_mended(damage, tmp_path):
    with store_of(sparse_baskets(3), path := tmp_path / "shop.db") as store:
        expected = store.check([0, 31]).to_dict()
    execute(path, damage)
    with Store(path) as store:
        assert store.check([0, 31]).to_dict() == expected
        with pytest.raises(StoreError, match="item_positions differs"):
            store.verify()
        store.forget()
        assert store.verify().ok


def test_a_migrated_store_is_indexed(tmp_path):
    with Store(frozen_store("0001", tmp_path / "old.db")) as store:
        assert store.sql("SELECT count(*) AS n FROM item_segments")[0].n > 0
        assert store.verify().ok


def answers(store, items):
    return list(
        map(
            rows_of,
            [
                store.check_many([items, items[:2]], subsets=True),
                store.mine(check=True),
                store.mine(2, without=items[0]),
                store.pairs(1),
                store.groups(),
                store.top(20),
                store.rules(max_size=3),
                store.apart(),
                store.transactions(items[:2]),
            ],
        )
    )


@pytest.mark.parametrize(
    "baskets", [random_baskets(4, 700), sparse_baskets(4)], ids=["dense", "sparse"]
)
@pytest.mark.parametrize("cells_a_pair", [0, 1, 8])
def test_parts_beyond_memory_give_the_same_answers(baskets, cells_a_pair, tmp_path, monkeypatch):
    monkeypatch.setattr(pair_sums, "_CELLS_A_PAIR", cells_a_pair)
    whole, small = store_of(baskets[:-100]), Store(tmp_path / "shop.db", memory="1MB")
    small.add(baskets[:-100])
    items = whole.items()["item"][1:4]
    for night in baskets[-100:], []:
        expected = answers(whole, items)
        with monkeypatch.context() as patch:
            patch.setattr(Snapshot, "transactions", lambda _: pytest.fail("held all at once"))
            assert answers(small, items) == expected
            small.add(night)
            assert small.verify().ok
        whole.add(night)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"where": "shop!=north"},
        {"where": "month=2021-02"},
        {"level": "aisle"},
        {"level": "aisle", "where": ["size=2..", "hour=3.."]},
    ],
    ids=str,
)
def test_selections_and_strata_beyond_memory_give_the_same_answers(options, tmp_path, monkeypatch):
    orders, rng = random_orders(1, 2500), random.Random(0)
    for order in orders.values():
        order.items.update(["rare", "twin"] * (rng.random() < 0.03))
    with Store(path := tmp_path / "shop.db") as whole:
        whole.add(frame(orders), **COLUMNS, categories={"aisle": AISLES})
        common, keys = whole.items(**options)["item"][:4], ["size", "shop", "age=..10,11.."]

    def ask(store):
        found = [
            store.items(**options),
            store.transactions(common[:2], **options),
            store.check(["rare", "twin"], per="shop", **options),
            store.check(common, per="month", adjust=keys, subsets=True, **options),
            store.mine(1, check=True, adjust=keys, without=common[0], **options),
            store.groups(adjust=keys, **options),
            store.top(10, adjust=keys, **options),
            store.rules(max_size=3, adjust=keys, without=common[1], **options),
            store.apart(**options),
        ]
        return list(map(rows_of, found)), found[3][0].explanation

    def small(*given, read=selection._read):
        lists = read(*given)
        assert len(lists.items) <= memory.SMALLEST_PART
        return lists

    expected = ask(Store(path))
    monkeypatch.setattr(selection, "PIECE", 400)
    monkeypatch.setattr(selection, "_read", small)
    monkeypatch.setattr(Snapshot, "transactions", lambda _: pytest.fail("held all at once"))
    assert ask(Store(path, memory="1MB")) == expected


def test_a_saved_check_by_month_is_updated_beyond_memory(tmp_path):
    with Store(tmp_path / "shop.db", memory="1MB") as store:
        store.add(frame(random_orders(1, 2000)), **COLUMNS)
        store.check(["a", "b", "c"], adjust="month", save="monthly")
        store.add(frame(random_orders(2, 200, prefix="new")), **COLUMNS)
        saved = store.sql("SELECT support, odds_ratio FROM checks")[0].to_dict()
        assert store.verify().ok
    verdict = Store(store.path).check(["a", "b", "c"], adjust="month")
    assert saved == {field: getattr(verdict, field) for field in saved}


def test_what_needs_all_at_once_says_how_much(tmp_path):
    with Store(tmp_path / "shop.db", memory="100MB") as store:
        store.add(frame(random_orders(1, 2000)), **COLUMNS)
        for refused in (
            lambda: store.frequent(10),
            lambda: store.check(["a", "b"], adjust=["shop", "date", "hour"]),
            lambda: store.compare("shop=north"),
            lambda: store.frequent(10, where="shop!=north"),
            store.to_sparse,
        ):
            with pytest.raises(BudgetError, match=r"limit is 100MB\. Give memory='500MB'"):
                refused()
        assert len(store.mine(1, where="date=2021-01-05"))
    words = ["frequent", str(store.path), "--min-support", "10", "--memory"]
    assert "Give --memory 500MB" in CliRunner().invoke(app, [*words, "100MB"]).output
    assert CliRunner().invoke(app, [*words, "500MB"]).exit_code == 0


def test_keys_that_do_not_fit_are_refused(monkeypatch):
    (store := Store(memory="1MB")).add([["a", "b"]] * 100)
    monkeypatch.setattr(memory, "LEAST_ROOM", 1000)
    assert store.check(["a", "b"]).support == 100
    for options in {"per": "batch"}, {"where": "size=2"}, {"adjust": "batch"}:
        with pytest.raises(BudgetError, match="The keys of 100 transactions need"):
            store.check(["a", "b"], **options)


def test_a_refusal_for_memory_names_its_true_cause(tmp_path):
    with Store(path := tmp_path / "shop.db") as store:
        store.add(frame(random_orders(1, 2000)), **COLUMNS)
        store.check(["a", "b"], adjust=["date", "hour"], save="hourly")
    with Store(path, memory="100MB") as store:
        assert len(store.items(where="size=7.."))
        with pytest.raises(BudgetError, match=r"with `where`\.$"):
            store.frequent(10)
        with pytest.raises(BudgetError, match='saved check "hourly" cannot be adjusted'):
            store.add([["a", "b"]])


def test_an_item_that_came_only_in_expired_rows():
    store, columns = Store(), {"transaction": "id", "item": "item", "date": "at"}
    store.add(frame(random_orders(1, 100, 100, 3)), **columns, keep_days=5)
    expected = rows_of(store.top(without="a"))
    late = {
        key: each._replace(items={"new"}) for key, each in random_orders(2, 3, prefix="l").items()
    }
    assert store.add(frame(late), **columns).added == 0
    assert rows_of(store.top(without="b")) != rows_of(store.top(without="a")) == expected
    assert len(store.transactions(["a"]))
    assert sum(store.check(["g", "h"], per="date")["support"]) == store.check(["g", "h"]).support


def test_a_full_temporary_folder_is_a_clear_error(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    store = Store(memory=1)
    store.add(sparse_baskets(1))
    monkeypatch.setattr(spill, "_write", full)
    with pytest.raises(StoreError, match=r"No space left on device\. Set TMPDIR"):
        store.top()


def test_sizes_of_memory():
    sizes = {
        "600MB": 600 * 10**6,
        "1.5 gib": 3 * 2**29,
        "2G": 2 * 10**9,
        1000: 1000,
        "64kb": 64_000,
    }
    assert {typed: arguments.memory(typed).limit for typed in sizes} == sizes
    for typed in "600", "lots", "0GB", "-1GB", 0, 2.5:
        with pytest.raises(UsageError, match="such as 600MB"):
            Store(memory=typed)


def test_long_baskets_are_counted_in_parts_within_memory_too(monkeypatch):
    baskets = random_baskets(3, n=600)

    def answers(store):
        found = [store.mine(1), store.top(), store.frequent(20), store.suggest("a"), store.groups()]
        store.add(baskets[:50])
        return list(map(rows_of, [*found, store.mine(0.5)]))

    expected, store = answers(store_of(baskets)), store_of(baskets)
    for module in (memory, snapshot):
        monkeypatch.setattr(module, "LARGEST_PART", 300)
    assert len(store._session.read(Snapshot.dataset).parts()) > 1
    assert answers(store) == expected


@pytest.mark.parametrize("page", [1, 7, 1024])
@pytest.mark.parametrize("n_rows", [1, 3, 900, 2**31 - 1])
def test_postings_come_back_from_their_pages(page, n_rows, monkeypatch):
    monkeypatch.setattr(posting_codec, "PAGE", page)
    rng = random.Random(n_rows)
    for sizes in [0], [0, 1, 2], [0, 0, 0, 1, 40, 900]:
        lists = [
            sorted(rng.sample(range(n_rows), min(rng.choice(sizes), n_rows))) for _ in range(60)
        ]
        wanted = np.array([rng.random() < 0.7 for _ in lists])
        _, pages = posting_codec.encode(ragged_of(lists), n_rows)
        items, found = posting_codec.decode(pages, n_rows, wanted)
        expected = [(item, rows) for item, rows in enumerate(lists) if rows and wanted[item]]
        assert list(zip(items.tolist(), found.lists(), strict=True)) == expected
