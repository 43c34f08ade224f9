"""What a call saves, and that no answer depends on the calls before it."""

import json
import random
from itertools import combinations

import brute
import numpy as np
import pytest
from samples import execute, mined, near_kit, random_baskets, store_of

from idpi_store import BudgetError, Store
from idpi_store.mining.mfci import pair_search
from idpi_store.saved import calls

LR = "likelihood-ratio"


@pytest.mark.parametrize("seed", range(16))
def test_a_call_is_answered_from_its_own_options_whatever_ran_before(seed, monkeypatch):
    monkeypatch.setattr(calls, "AUTO_BUDGET", [12, 10**5][seed % 2])
    rng, pool = random.Random(seed), random_baskets(seed, n=700, n_items=10)
    store, size = store_of(pool[:400]), 400
    for _ in range(14):
        options = {
            "threshold": rng.choice(["auto", 0.5, 2, 4, 9]),
            "min_support": rng.choice([None, None, None, 5]),
            "without": rng.choice([None, None, None, store.items()["item"][:1]]),
        }
        fresh, action = store_of(pool[:size]), rng.choice(["mine"] * 3 + ["pairs", "add", "fail"])
        if action == "mine":
            options |= {"max_size": rng.choice([None, None, 3]), "save": rng.random() < 0.2}
            found, expected = store.mine(**options), fresh.mine(**options)
            assert (list(found), found.notes[0]) == (list(expected), expected.notes[0])
        elif action == "pairs":
            assert list(store.pairs(**options)) == list(fresh.pairs(**options))
        elif action == "add":
            store.add(pool[size : (size := size + 20)])
        else:
            with pytest.raises(BudgetError):
                store.mine(0, max_itemsets=3, min_support=2)
        assert store.verify().ok
        for saved in store.info().analyses:
            own = {key: saved[key] for key in ("min_support", "max_size", "without")}
            if saved.asked is not None:
                assert mined(store.mine()) == mined(store_of(pool[:size]).mine(saved.asked, **own))
                assert saved.pair_threshold <= saved.complete_down_to <= saved.threshold


def test_a_bare_pairs_depends_on_the_data_alone_until_a_threshold_is_asked_for():
    baskets = random_baskets(3, n=700)
    store, expected = store_of(baskets), list(store_of(baskets).pairs())
    for threshold in (30, 0.1):
        store.mine(threshold, without="a", save=True)
        assert list(store.pairs()) == expected != []
    store.mine(30, save=True)
    store.pairs(1)
    assert list(store.pairs()) == list(store_of(baskets).pairs(1)) != expected


def test_updates_keep_the_depth_that_was_paid_for_until_it_is_trimmed():
    def depths():
        (saved,) = store.info().analyses
        return saved.threshold, saved.complete_down_to, saved.pair_threshold

    baskets = random_baskets(8, n=500)
    store = store_of(baskets[:300])
    store.mine(9)
    store.mine(0.2)
    store.add(baskets[300:400])
    assert depths() == (9, 0.2, 0.2)
    assert set(store.mine(0.2).details["work"].values()) == {0}
    store.mine(9, save=True)
    assert depths() == (9, 9, 9)
    store.add(baskets[400:])
    assert depths() == (9, 9, 9)


def test_a_search_that_runs_out_of_budget_sets_nothing_that_updates_aim_at():
    store = store_of(near_kit(14))
    with pytest.raises(BudgetError, match="the store keeps that"):
        store.mine(10, max_itemsets=2_000)
    assert len(store.sql("SELECT * FROM mfci")) == 0
    assert (store.add([["x"]]).notes, store.info().analyses) == ([], [])
    store.mine(400)
    with pytest.raises(BudgetError, match="the store keeps that"):
        store.mine(10, max_itemsets=2_000)
    store.add([["x"]])
    assert store.info().analyses[0].complete_down_to == 400


def test_an_item_that_has_ceased_to_occur_can_still_be_left_out():
    store = store_of([["a", "b"], ["c"]] * 20)
    store.add([["bag"]], batch="bags")
    store.drop(batch="bags")
    assert store.mine(1, without="bag")["items"] == [["a", "b"]]


def test_finding_no_pair_above_the_chance_level_is_not_called_chance():
    store = store_of([["x", "rash"]] * 6 + [[f"{i} {j}" for j in range(4)] for i in range(94)])
    assert (len(store.mine()), store.top()["items"]) == (0, [["rash", "x"]])
    assert "may still find significant" in store.mine().notes[1]


@pytest.mark.parametrize("seed", range(12))
def test_the_views_show_every_saved_pair_and_every_node(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(pair_search, "MOST_KNOWN_PAIRS", [10**6, 9][seed % 2])
    baskets, path, max_size = (
        random_baskets(seed, n=400),
        tmp_path / "s.db",
        [None, 3][seed % 3 == 0],
    )
    with store_of(baskets[:390], path) as store:
        store.mine(0.5, max_size=max_size)
        store.pairs(0.1, measure="bcpnn")
        store.add(baskets[390:])
    data = brute.Data(baskets)
    counts = execute(path, "SELECT item_a, item_b, support FROM pair_counts")
    assert (
        len(set(counts))
        == len(counts)
        >= execute(path, "SELECT total(n_pairs) FROM pair_supports")[0][0]
    )
    assert all(a < b and support == data.support((a, b)) for a, b, support in counts)
    assert set(execute(path, "SELECT item_a, item_b, support FROM pairs")) <= set(counts)

    def whole_kits(items):
        return tuple(i for i in data.items if i in items or any(is_kit(i, j) for j in items))

    def is_kit(one, other):
        pair = tuple(sorted((one, other)))
        return pair in correlated and data.support((one,)) == data.support(
            (other,)
        ) == data.support(pair)

    correlated = data.fully_correlated(LR, 0.5)
    expected = {
        whole_kits(items): (data.support(items), pytest.approx(fcv))
        for items, fcv in correlated.items()
        if len(items) <= (max_size or 99)
    }
    nodes = execute(path, "SELECT items, parent, support, fcv FROM tree_nodes")
    assert {tuple(json.loads(items)): (s, fcv) for items, _, s, fcv in nodes} == expected
    assert len(nodes) == len(expected)
    for items, parent, *_ in nodes:
        above = tuple(json.loads(parent or "[]"))
        assert len(above) < 2 or above in expected
        added = sorted(set(json.loads(items)) - set(above))
        assert whole_kits(added[:1]) == tuple(added)


def test_stats_give_the_pairs_really_counted_and_read(tmp_path):
    rng = np.random.default_rng(0)
    baskets = [
        np.flatnonzero(rng.random(150) < 0.6 / np.arange(1, 151) ** 0.8).tolist()
        for _ in range(3000)
    ]
    store = store_of(baskets)
    work = store.pairs(0).details["work"]
    occurring = len({pair for basket in baskets for pair in combinations(basket, 2)})
    assert (work["pairs_read"], work["pairs_counted"]) == (0, occurring)
    assert store.sql("SELECT count(*) AS n FROM pair_counts")["n"] == [occurring]
    reads = [store.pairs(t, min_support=2).details["work"] for t in (1, 10, 10**4)]
    assert [each["pairs_counted"] for each in reads] == [0, 0, 0]
    assert (
        occurring
        > reads[0]["pairs_read"]
        > 5 * reads[1]["pairs_read"]
        > reads[2]["pairs_read"]
        == 0
    )


def test_the_transactions_come_back_as_a_sparse_matrix():
    baskets = [["b", "a"], [], ["c", "a"]]
    matrix, items, ids = store_of(baskets).to_sparse()
    assert (matrix.toarray().tolist(), items, ids) == (
        [[1, 1, 0], [0, 0, 0], [1, 0, 1]],
        list("abc"),
        list("123"),
    )
    again = Store()
    again.add(matrix, item_names=items)
    assert again.transactions(["a"])["items"] == [["a", "b"], ["a", "c"]]
    assert Store().to_sparse().matrix.shape == (0, 0)


def test_saving_what_is_shown_needs_no_more_budget_than_showing_it():
    baskets = near_kit(12)
    store = store_of(baskets[:40])
    store.mine(4, max_itemsets=400)
    store.pairs(0.1)
    store.add(baskets[40:])
    shown = store.mine()
    assert shown.details["threshold"] > 4
    assert list(store.mine(save=True)) == list(shown)


def test_a_mine_that_changes_the_settings_of_saved_pairs_says_so():
    store = store_of(near_kit(3))
    store.pairs(2)
    assert "The saved pairs, which had other settings" in store.mine(5, without="tea").notes[-1]


def test_columns_of_one_name_are_all_kept():
    rows = Store().sql("SELECT 1 AS a, 2 AS a, 3 AS a_2, 4 AS a")
    assert list(rows.records()) == [{"a": 1, "a_2_2": 2, "a_2": 3, "a_4": 4}]
