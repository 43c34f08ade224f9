import ast

import numpy as np
import pytest
from samples import mined, near_kit, random_baskets, store_of

from idpi_store import BudgetError, Store, TimeLimitError
from idpi_store.mining.mfci.ladder import round_up, rung_above, threshold_at
from idpi_store.saved import calls


def test_the_ladder():
    assert [round_up(value) for value in (9.43, 9.5, 9.95, 101, 0.00123)] == [
        9.5,
        9.5,
        10,
        110,
        0.0013,
    ]
    assert all(rung_above(threshold_at(rung)) == rung + 1 for rung in range(-900, 900))


def test_a_blow_up_names_its_cause_and_both_ways_past_it():
    store = store_of(near_kit(30))
    with pytest.raises(BudgetError) as caught:
        store.mine(10, max_itemsets=20_000)
    error, (analysis,) = caught.value, store.info().analyses
    assert f"lowest threshold completed is {analysis.complete_down_to:g}" in str(error)
    assert (analysis.threshold, analysis.asked) == (None, None)
    assert ["milk", "tea"] in store.mine(analysis.complete_down_to)["items"]
    assert store.verify().ok
    assert all(name.startswith("part") for name in error.items)
    without = ast.literal_eval(str(error).splitlines()[-1].removeprefix("  without="))
    assert without == sorted(error.items)
    assert ["milk", "tea"] in store.mine(10, without=without, max_itemsets=20_000)["items"]
    assert f"max_size={error.max_size}" in str(error)
    assert any(store.mine(10, max_size=error.max_size, max_itemsets=20_000)["truncated"])


def test_the_next_run_resumes():
    baskets = near_kit(12)
    store, fresh = store_of(baskets), store_of(baskets).mine(10)
    with pytest.raises(BudgetError):
        store.mine(10, max_itemsets=2_000)
    resumed = store.mine(10)
    assert mined(resumed) == mined(fresh)
    assert resumed.details["work"]["itemsets_counted"] < fresh.details["work"]["itemsets_counted"]


def test_too_many_pairs():
    store = store_of(near_kit(30))
    with pytest.raises(BudgetError, match="More than 50 pairs"):
        store.pairs(10, max_itemsets=50)
    with pytest.raises(BudgetError, match="part"):
        store.mine(10, max_itemsets=50)
    assert store.verify().ok


@pytest.mark.parametrize("stop", [KeyboardInterrupt, TimeLimitError])
def test_a_stopped_search_keeps_the_lowest_threshold_completed(stop):
    completed = []

    def progress(task, done, total):
        if task.startswith("Complete down to"):
            completed.append(float(task.split()[-1]))
        elif len(completed) == 2:
            raise stop

    store = Store(progress=progress)
    store.add(near_kit(18))
    with pytest.raises(stop, match="the store keeps that"):
        store.mine(10, time_limit=1000)
    assert store.info().analyses[0].complete_down_to == completed.pop()
    assert store.verify().ok


@pytest.mark.parametrize("search", ["mine", "pairs", "top", "rules"])
def test_no_time_is_not_enough(search):
    with pytest.raises(TimeLimitError):
        getattr(store_of(near_kit(8)), search)(time_limit=0)


@pytest.mark.parametrize("kind", ["all", "closed", "generators"])
def test_frequent_stops_at_its_budget(kind):
    with pytest.raises(BudgetError, match="cut short"):
        store_of(near_kit(40)).frequent(5, kind=kind, max_itemsets=5_000)


def test_frequent_stops_in_time_deep_in_its_kernel():
    with pytest.raises(TimeLimitError):
        store_of(near_kit(60)).frequent(50, kind="maximal", time_limit=0.1, max_itemsets=10**8)


def test_a_kit_too_long_to_list_is_refused_but_is_one_maximal_itemset():
    store = store_of([list(range(100))] * 3)
    with pytest.raises(BudgetError):
        store.frequent(2)
    assert store.frequent(2, kind="maximal", max_size=200)["size"] == [100]


def test_top_and_rules_stop_at_their_budgets():
    store = store_of(near_kit(20))
    for search in (store.top, store.rules, lambda **o: store.rules(all=True, min_support=100, **o)):
        with pytest.raises(BudgetError, match="cut short"):
            search(max_itemsets=20)


@pytest.mark.parametrize("search", ["top", "rules"])
def test_a_stopped_search_names_a_size_that_fits(search):
    matrix = np.random.default_rng(0).random((3000, 16)) < 0.6
    run = getattr(store_of([[*np.flatnonzero(row)] for row in matrix] + [["a", "b"]] * 40), search)
    with pytest.raises(BudgetError, match="It fits with max_size") as caught:
        run(max_itemsets=400)
    assert len(run(max_itemsets=400, max_size=caught.value.max_size)) > 0


@pytest.mark.parametrize("seed", range(6))
def test_an_automatic_threshold_is_the_lowest_that_fits_whatever_came_before(seed, monkeypatch):
    monkeypatch.setattr(calls, "AUTO_BUDGET", 25)
    baskets = random_baskets(seed, n=900, n_items=14)
    nightly = store_of(baskets[:100])
    nightly.mine()
    for stop in (400, 420, 900):
        nightly.add(baskets[nightly.info().n_transactions : stop])
        fresh = store_of(baskets[:stop]).mine()
        assert nightly.mine().details["threshold"] == fresh.details["threshold"]
        assert mined(nightly.mine()) == mined(fresh)
    if "modest budget" in " ".join(fresh.notes):
        with pytest.raises(BudgetError):
            store_of(baskets).mine(
                threshold_at(rung_above(fresh.details["threshold"]) - 2), max_itemsets=25
            )


def test_a_blow_up_never_costs_the_nights_data():
    store = store_of([["a", "b"]] * 50 + [["c"]] * 50)
    store.mine(10, max_itemsets=500)
    update = store.add(near_kit(20), batch="kits")
    (analysis,) = store.info().analyses
    assert (update.n_transactions, analysis.asked) == (2100, 10)
    assert analysis.threshold > 10
    assert analysis.note in update.notes
    assert analysis.note in store.mine().notes
    assert store.verify().ok
    store.drop(batch="kits")
    assert (store.info().analyses[0].threshold, store.info().analyses[0].note) == (10, None)


def test_the_first_mine_to_finish_is_saved():
    def interrupt(task, *_):
        if task.startswith("Complete down to") and not stopped:
            stopped.append(task)
            raise KeyboardInterrupt

    store, stopped = Store(progress=interrupt), []
    store.add(near_kit(8))
    store.pairs(5, min_support=300)
    with pytest.raises(KeyboardInterrupt):
        store.mine(5, time_limit=1000)
    store.add([["x"]])
    assert store.info().analyses[0].threshold is None
    store.mine(5)
    (analysis,) = store.info().analyses
    assert (analysis.threshold, analysis.min_support, analysis.pair_threshold) == (5, 1, 5)


def test_a_larger_budget_brings_raised_thresholds_back():
    store = store_of([["p", "q"]] * 30 + [["r"]] * 300)
    store.mine(5, max_itemsets=10)
    store.pairs(1, max_itemsets=10)
    notes = store.add(near_kit(8, 500)).notes
    assert ["exceeds the itemset budget" in note for note in notes] == [False, False, True, True]
    assert "pair threshold 1" in store.pairs().notes[-1]
    assert store.mine(5, max_itemsets=1000, save=True).details["threshold"] == 5
    assert store.verify().ok


def test_a_kit_is_one_item_to_the_budget_until_it_is_cut():
    kit = list(range(20))
    store = store_of([[*kit, "a", "b", "c"]] * 30 + [["a"], ["b"], ["c"]] + [["x"]] * 900)
    assert store.mine(5, max_itemsets=11)["size"] == [23]
    assert len(store.mine(5, max_size=4, max_itemsets=9000)) == 8855
    with pytest.raises(BudgetError):
        store.mine(5, max_size=4, max_itemsets=5000)
    assert len(store.mine(5, without=0)[0].items) == 22
