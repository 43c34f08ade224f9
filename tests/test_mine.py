import json
import math
import random
import sqlite3
from itertools import combinations

import brute
import numpy as np
import pytest
from samples import assert_same_itemsets, mined, random_baskets, store_of

from idpi_store import Measure, Store, UsageError
from idpi_store.index import known_pairs
from idpi_store.mining.mfci import pair_search
from idpi_store.statistics.measures import MEASURES

LR = "likelihood-ratio"
RANGE_QUERY = """
SELECT items FROM itemsets JOIN analyses USING (measure)
WHERE measure = ? AND ? >= complete_down_to
  AND fcv >= ? AND (superset_fcv IS NULL OR superset_fcv < ?)
"""


def test_table_2_of_the_paper():
    cells = {"ABC": 25, "AC": 25, "AB": 25, "A": 425, "BC": 25, "C": 25, "B": 25, "": 425}
    store = store_of([list(items) for items, count in cells.items() for _ in range(count)])
    (pair,) = store.mine(2)
    assert (pair.items, round(pair.correlation, 2)) == (["B", "C"], 17.93)
    (triple,) = store.mine(0)
    assert (triple.items, round(triple.correlation, 2), triple.fcv) == (["A", "B", "C"], 8.88, 0)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_of_thresholds_equals_brute_force(tmp_path, measure, seed):
    rng, baskets, path = random.Random(seed), random_baskets(seed), tmp_path / "s.db"
    data, lowest = brute.Data(baskets), float(measure == "probability-ratio")
    settings = {
        "min_support": rng.choice([None, 1, 3]),
        "max_size": rng.choice([None, None, 2, 3, 4]),
        "without": rng.sample(data.items, rng.choice([0, 0, 1])),
    }
    # Thresholds that equal a stored value exactly are the likeliest to go wrong.
    with store_of(baskets) as probe:
        probe.mine(lowest, measure=measure)
        values = sorted({lowest, *probe.sql("SELECT fcv FROM itemsets")["fcv"]})
    store_of(baskets, path).close()
    for _ in range(6):
        threshold = rng.choice(values) * rng.choice([1, 1, 1.01])
        with Store(path) as store:
            found = store.mine(threshold, measure=measure, **settings)
            # Exact arithmetic may round the twelfth digit the other way.
            assert_same_itemsets(found, data.mfci(measure, threshold * (1 - 2e-11), **settings))
            assert [(-r.fcv, r.items) for r in found] == sorted((-r.fcv, r.items) for r in found)
            in_sql = store.sql(RANGE_QUERY, [measure, *[threshold] * 3])["items"]
            assert sorted(map(json.loads, in_sql)) == sorted(found["items"])
    with Store(path) as store:
        saved = store.sql("SELECT items, truncated FROM mfci")
        assert {(*json.loads(r.items), r.truncated) for r in saved} == {
            (*r.items, r.truncated) for r in store.mine(measure=measure)
        }
        assert store.verify().ok


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("room", [0, 12, 10**6])
def test_measures_share_what_was_counted_however_little_fits(seed, room, monkeypatch):
    for module in (known_pairs, pair_search):
        monkeypatch.setattr(module, "MOST_KNOWN_PAIRS", room)
    rng, baskets = random.Random(seed), random_baskets(seed, n=400, n_items=12)
    store, data = store_of(baskets), brute.Data(baskets)
    for measure in rng.choices(list(MEASURES), k=10):
        least = brute.DEFAULT_MIN_SUPPORT.get(measure, 1)
        values = {
            pair: data.correlation(measure, pair)
            for pair in combinations(data.items, 2)
            if data.support(pair) >= least
        }
        threshold = max(rng.choice(list(values.values())), float(measure == "probability-ratio"))
        assert {tuple(r.items): r.correlation for r in store.pairs(threshold, measure=measure)} == (
            pytest.approx({pair: value for pair, value in values.items() if value >= threshold})
        )
    assert store.verify().ok


OWN_MEASURES = {
    1: lambda tp, ep, n: (tp - ep) * n,
    2: lambda tp, ep, n: np.sign(tp - ep) * np.sqrt(np.abs(tp - ep)) / ep,
    3: lambda tp, ep, n: (tp - ep) / ep,
}


@pytest.mark.parametrize("bound_type", OWN_MEASURES)
@pytest.mark.parametrize("seed", range(6))
def test_own_measures_and_the_three_searches(bound_type, seed):
    function, baskets = OWN_MEASURES[bound_type], random_baskets(seed, n=300, n_items=11)
    measure = Measure.custom(function, bound_type=bound_type)
    store, data = store_of(baskets), brute.Data(baskets)
    shares = [data.support((item,)) / data.n for item in data.items]
    bounds = [function(min(a, b), a * b, data.n) for a, b in combinations(shares, 2)]
    thresholds = [float(t) * 1.000001 for t in np.unique(bounds)[::-4]]
    for search in ("upper-bound", "1d", "2d"):
        found = store.estimate(thresholds, measure=measure, search=search)
        assert found["candidate_pairs"] == [sum(b >= t for b in bounds) for t in found["threshold"]]

    def exact(tp, ep, n):
        return float(function(float(tp), float(ep), n))

    for threshold in (0.123, 1.234):
        assert_same_itemsets(store.mine(threshold, measure=measure), data.mfci(exact, threshold))
    assert store.info().analyses == []


def test_the_2d_search_evaluates_fewest_bounds():
    store = store_of([[f"item {j}" for j in range(i)] for i in range(200)])
    work = {
        search: store.estimate(5, search=search).details["work"]["bounds_evaluated"]
        for search in ("upper-bound", "1d", "2d")
    }
    assert work["2d"] <= 2 * 199 < work["1d"] < work["upper-bound"] == 199 * 200 // 2
    assert store.estimate()["threshold"] == [10, 5, 2]


def test_nothing_is_counted_twice(tmp_path):
    baskets, path = random_baskets(5, n=700, n_items=14), tmp_path / "s.db"
    at_once = store_of(baskets).mine(0.5).details["work"]
    store_of(baskets, path).close()
    steps = []
    for threshold in (20, 5, 2, 0.5, 3):
        with Store(path) as store:
            steps.append(store.mine(threshold).details["work"])
    assert sum(step["itemsets_counted"] for step in steps) == at_once["itemsets_counted"] > 0
    assert sum(step["pairs_counted"] for step in steps) <= at_once["pairs_counted"]
    assert set(steps[-1].values()) == {0}
    with Store(path) as store:
        work = store.pairs(3, measure="chi-square").details["work"]
    assert work["pairs_counted"] == 0 < work["pairs_read"]


def test_a_saved_threshold_needs_no_transactions(tmp_path):
    with store_of(random_baskets(2, n=400), tmp_path / "s.db") as store:
        store.mine(1)
        expected = mined(store.mine(3))
    with sqlite3.connect(tmp_path / "s.db") as connection:
        connection.execute("DELETE FROM transactions")
    assert mined(Store(tmp_path / "s.db").mine(3)) == expected != {}


def test_exploring_never_changes_what_is_saved():
    baskets = random_baskets(7, n=400)
    store, data = store_of(baskets), brute.Data(baskets)
    store.mine(5, min_support="1%", without=["a"])
    saved = data.mfci(LR, 5, min_support=4, without=["a"])
    own = {"min_support": "1%", "without": ["a"]}
    assert_same_itemsets(store.mine(1, **own), data.mfci(LR, 1, min_support=4, without=["a"]))
    assert_same_itemsets(store.mine(6), data.mfci(LR, 6))
    assert_same_itemsets(store.mine(5, max_size=2), data.mfci(LR, 5, max_size=2))
    assert_same_itemsets(store.mine(), saved)
    (row,) = store.sql("SELECT * FROM analyses")
    assert (row.threshold, row.complete_down_to, row.min_support, row.max_size) == (
        5,
        1,
        0.01,
        None,
    )
    store.mine(3, **own, save=True)
    assert store.mine().details["threshold"] == 3
    store.mine(8, save=True)
    assert_same_itemsets(store.mine(), data.mfci(LR, 8))
    assert store.verify().ok
    store.forget(measure=LR)
    tables = ("pair_supports", "pair_correlations", "fcv_tree", "fcv_tree_nodes", "saved_analyses")
    assert [len(store.sql(f"SELECT * FROM {table}")) for table in tables] == [0] * 5


def test_pairs_keep_their_own_threshold_through_updates():
    baskets = random_baskets(8, n=400)
    store = store_of(baskets[:300])
    store.pairs(1)
    store.mine(9, max_size=3)
    store.mine(0.2)
    store.add(baskets[300:])
    (analysis,) = store.info().analyses
    assert (analysis.pair_threshold, analysis.complete_down_to) == (1, 9)
    assert store.pairs()["items"] == store_of(baskets).pairs(1)["items"]
    assert store.pairs(with_items="b")["items"] == [p for p in store.pairs()["items"] if "b" in p]


def test_with_filters_and_check_adds_corrected_verdicts():
    baskets = random_baskets(9, n=400)
    store, data = store_of(baskets), brute.Data(baskets)
    everything = store.mine(1)["items"]
    found = store.mine(with_items=[everything[0][0]], check=True)
    assert found["items"] == [items for items in everything if everything[0][0] in items]
    for row in store.mine(check=True):
        assert row.productive == (data.p(tuple(row.items)) <= data.layered(row.size))
        assert row.non_redundant == data.is_generator(tuple(row.items))


def test_a_ratio_of_exactly_two_passes_threshold_two():
    store = store_of([["a", "b"]] * 7 + [["a"]] * 14 + [["b"]] * 4 + [[]] * 41)
    assert store.mine(2, measure="probability-ratio")["correlation"] == [2]
    assert len(store.sql("SELECT * FROM pairs WHERE correlation >= 2")) == 1


def test_a_share_is_converted_exactly():
    store = store_of([["a", "b"]] * 7 + [["c"]] * 93)
    for share in (0.07, "7%", "0.07"):
        assert store.mine(1, min_support=share)["items"] == [["a", "b"]]
    assert len(store.mine(1, min_support=0.0701)) == 0


@pytest.mark.parametrize("measure", MEASURES)
def test_a_long_kit_is_one_node(measure):
    kit = [f"part {i:03}" for i in range(300)]
    store = store_of([kit] * 12 + [["a", "b"], ["a"], ["c"], []] * 500)
    threshold = 1.5 if measure == "probability-ratio" else 0.001
    found = store.mine(threshold, measure=measure, check=True)
    (row,) = [row for row in found if row.size > 2]
    assert (row.items, row.support, row.non_redundant) == (kit, 12, False)
    assert row.log10_p == pytest.approx(brute.log10(brute.fisher(12, 12, 12, 2012)))
    assert row.correlation >= row.fcv > 0
    assert len(store.sql("SELECT * FROM fcv_tree")) == len(found) == 2
    if measure == LR:
        assert row.correlation == pytest.approx(12 * 299 * math.log10(2012 / 12), rel=1e-3)


def test_a_kit_is_cut_to_the_size_limit_without_a_search():
    kit = [f"part {i:02}" for i in range(25)]
    found = store_of([kit] * 12 + [["a"]] * 500).mine(10, max_size=23)
    assert found["items"] == list(map(list, combinations(kit, 23)))
    assert all(found["truncated"])


def test_results_do_not_depend_on_the_order_of_loading():
    baskets = random_baskets(11, n=700, n_items=12)
    other = Store()
    for basket in baskets[:-9:-1]:
        other.add([basket[::-1]])
    other.add(baskets[:-8])
    assert list(other.mine(0.3)) == list(store_of(baskets).mine(0.3))


def test_independent_items_yield_nothing():
    hits = 0
    for seed in range(20):
        matrix = np.random.default_rng(seed).random((1500, 30)) < 0.15
        store = store_of([np.flatnonzero(row).tolist() for row in matrix])
        found = store.mine()
        assert len(found) or "no pair reaches" in " ".join(found.notes)
        hits += bool(len(found) + len(store.top()) + len(store.rules()))
    assert hits <= 2


@pytest.mark.parametrize("baskets", [[], [[]], [["a"], ["b"]]])
def test_every_search_on_next_to_nothing_is_empty(baskets):
    store = store_of(baskets)
    for found in (
        store.mine(),
        store.mine(0),
        store.pairs(0),
        store.top(),
        store.rules(),
        store.changes(),
    ):
        assert list(found) == []
    for kind in ("all", "closed", "maximal", "generators"):
        assert len(store.frequent(2, kind=kind)) == 0
    assert len(store.rules(all=True, min_support=1)) == 0
    assert len(store.suggest([])) == len(store.items())
    assert len(store.estimate()) <= 12
    store.add([["a", "b"]] * 30 + [["c"]] * 30)
    assert store.mine()["items"] == [["a", "b"]]
    assert store.verify().ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": -1}, "below 0"),
        ({"threshold": 0.5, "measure": "probability-ratio"}, "below 1"),
        ({"threshold": math.nan}, "must be a number"),
        ({"measure": "leverage"}, r"estimate\(measure="),
        ({"measure": "lift"}, "probability-ratio"),
        ({"measure": "cosine"}, "one of likelihood-ratio"),
        ({"with_items": "a", "without": "a"}, "both required"),
        ({"min_support": 2.5}, "count, such as 25"),
        ({"min_support": 0}, "count, such as 25"),
        ({"max_size": 1}, "`max_size`"),
    ],
)
def test_bad_options_say_what_to_type(options, message):
    with pytest.raises(UsageError, match=message):
        store_of([["a", "b"]]).mine(**options)
