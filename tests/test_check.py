import math
import pickle
import random

import brute
import numpy as np
import pytest
from samples import random_baskets, store_of
from scipy.stats import false_discovery_control, hypergeom

from idpi_store import UnknownItemError, UsageError
from idpi_store.statistics.fisher import log_tails


@pytest.mark.parametrize("seed", range(25))
def test_verdicts_equal_brute_force(seed):
    baskets = random_baskets(seed, n_items=7)
    data = brute.Data(baskets)
    queries = list(brute.subsets(data.items, 2))
    for query, verdict in zip(queries, store_of(baskets).check_many(queries), strict=True):
        assert (verdict.items, verdict.support) == (list(query), data.support(query))
        assert verdict.log10_p == pytest.approx(brute.log10(data.p(query)), abs=1e-11)
        assert verdict.productive == (data.p(query) <= brute.ALPHA)
        assert verdict.non_redundant == data.is_generator(query)
        assert verdict.weakest == list(map(list, data.weakest(query)))
        assert verdict.leverage == pytest.approx(data.value(query, "leverage"))
        assert verdict.lift == pytest.approx(data.value(query, "lift"))
        if not verdict.non_redundant:
            assert set(verdict.same_support_as) < set(query)
            assert data.support(tuple(verdict.same_support_as)) == verdict.support


def test_tails_agree_with_scipy():
    rng = np.random.default_rng(1)
    n = rng.integers(2, 3000, 400)
    left, right = rng.integers(0, n + 1), rng.integers(0, n + 1)
    both = rng.integers(np.maximum(0, left + right - n), np.minimum(left, right) + 1)
    expected = hypergeom.logsf(both - 1, n, left, right)
    np.testing.assert_allclose(log_tails(both, left, right, n), expected, rtol=1e-8, atol=1e-10)


def test_an_exact_tie_passes_among_a_hundred_million_transactions():
    one = np.array([1])
    assert log_tails(one, one, one * 5_000_000, 10**8)[0] == pytest.approx(
        math.log(0.05), abs=1e-12
    )


@pytest.mark.parametrize(("together", "apart"), [(3, 3), (1, 19)])
def test_p_of_exactly_alpha_is_productive(together, apart):
    verdict = store_of([["a", "b"]] * together + [["c"]] * apart).check(["a", "b"])
    assert verdict.p_value == pytest.approx(0.05)
    assert verdict.productive


def test_p_far_below_the_smallest_float():
    verdict = store_of([["a", "b"]] * 1000 + [["c"]] * 1000).check(["a", "b"])
    assert verdict.log10_p == pytest.approx(-600.311, abs=1e-3)
    assert "e-601" in verdict.explanation


def test_large_cells_do_not_overflow():
    baskets = [["a", "b"]] * 60_000 + [["a"]] * 40_000 + [["b"]] * 40_000 + [[]] * 60_000
    verdict = store_of(baskets).check(["a", "b"])
    assert (verdict.lift, verdict.log10_p) == pytest.approx((1.2, -1751.123), abs=1e-3)


def test_an_item_in_every_transaction():
    verdict = store_of([["bag", "a"], ["bag", "a"], ["bag", "b"]]).check(["bag", "a"])
    assert (verdict.lift, verdict.p_value, verdict.non_redundant) == (1, 1, False)
    assert "{a} has the same support" in verdict.explanation


def test_the_explanation_names_the_split_that_explains_the_support():
    baskets = [["a", "b", "c"], ["a", "b"], ["c"], []] * 20
    text = store_of(baskets).check(["c", "b", "a"]).explanation
    assert "not productive" in text
    assert "{a} and {b, c}" not in text
    assert "{a, b} and {c} would meet in 20" in text


def test_the_explanation_tells_avoiding_from_chance():
    store = store_of(
        [["a"]] * 90 + [["b"]] * 90 + [["a", "b"]] * 10 + [["c"]] * 50 + [["d"], ["a", "d"]]
    )
    text = store.check(["a", "b"]).explanation
    assert "{a} and {b} avoid each other" in text
    assert f"p = {hypergeom.cdf(10, 242, 101, 100):.1e}" in text
    assert "avoid each other" in store.check(["a", "c"]).explanation
    assert "no transaction holds" in store.check(["c", "d"]).explanation
    assert "chance explains that" in store.check(["a", "d"]).explanation
    strict = store_of([["a", "b"]] * 6 + [["c"]] * 6).check(["a", "b"], alpha=1e-6).explanation
    assert "chance is not ruled out" in strict


def test_bipartitions_are_all_there_and_outlive_later_adds():
    baskets = random_baskets(3, n=200)
    data, store = brute.Data(baskets), store_of(baskets)
    query = tuple(data.items[:4])
    verdict = store.check(query)
    store.add([query] * 30)
    splits = verdict.bipartitions
    assert [splits[0].first, splits[0].second] == verdict.weakest
    assert {(tuple(s.first), tuple(s.second)): s.p_value for s in splits} == pytest.approx(
        {split: float(data.split_p(query, split)) for split in data.splits(query)}
    )
    assert pickle.loads(pickle.dumps(verdict)).support == verdict.support


@pytest.mark.parametrize("odd", [[], [12], ["te"], ["tea\0"], ["\ud800"], [" TEA"], [""]])
def test_a_long_list_finds_the_items_that_short_ones_do(odd):
    # Some of the names begin alike, and the two long ones have one hash.
    alike = ["".join("ab"[(at.bit_count() + turn) % 2] for at in range(1024)) for turn in (0, 1)]
    names = ["tea", "teapot", "t", "thé", "12", *alike]
    store = store_of([names[:size] for size in range(1, 8)])
    queries = [[one, other, *odd] for one in names for other in names if one != other]
    short, long = (store.check_many(queries * n, allow_unknown=True) for n in (1, 20))
    assert (long["items"], long["support"]) == (short["items"] * 20, short["support"] * 20)


def test_subsets_get_the_verdicts_that_they_would_alone():
    store = store_of(random_baskets(4, n=300))
    found = store.check_many([list("abcde"), list("dcf")], subsets=True)
    expected = sorted(brute.subsets("abcde", 2), key=lambda s: (-len(s), s))
    expected += [("c", "d", "f"), ("c", "f"), ("d", "f")]
    assert list(found.records()) == list(store.check_many(expected).records())


def test_repeated_queries_keep_their_places_and_count_as_one_hypothesis():
    store = store_of([["a", "b"]] * 3 + [["c"]] * 3)
    found = store.check_many([["b", "a"], ["a", "b", "a"], ["a", "b"]], correction="holm")
    assert found["productive"] == [True] * 3


@pytest.mark.parametrize("seed", range(8))
def test_corrections(seed):
    store = store_of(random_baskets(seed, n=60))
    queries = list(brute.subsets(store.items()["item"], 2, 3))
    p = np.array(store.check_many(queries)["p_value"])
    holm = np.zeros(len(p), bool)
    for done, at in enumerate(np.argsort(p)):
        if p[at] > 0.05 / (len(p) - done):
            break
        holm[at] = True
    assert store.check_many(queries, correction="holm")["productive"] == holm.tolist()
    expected = false_discovery_control(p) <= 0.05
    assert store.check_many(queries, correction="bh")["productive"] == expected.tolist()


def test_unknown_items():
    store = store_of([["whole milk", "tea"], ["tea"]])
    for typed in ("whole mlik", "mlik", "whole"):
        with pytest.raises(UnknownItemError, match='Did you mean "whole milk"'):
            store.check([typed, "tea"])
    verdict = store.check(["jam", "tea"], allow_unknown=True)
    assert (verdict.items, verdict.support, verdict.lift) == (["jam", "tea"], 0, None)
    assert verdict.bipartitions["second_support"] == [2]


def test_a_queries_file_names_the_line_at_fault(tmp_path):
    store, path = store_of([["a", "b"], ["c"]]), tmp_path / "queries.txt"
    path.write_text("a b\n\nc,a\n")
    assert store.check_many(path)["support"] == [1, 0]
    path.write_text("a b\n\nc z\n")
    with pytest.raises(UnknownItemError, match='line 3: No item "z"'):
        store.check_many(path)


def test_names_are_found_by_case_number_and_label():
    store = store_of([["milk", 12, "Tea", "tea", "caf\u00e9", "x", "y"]])
    store.add(labels={"x": "Twin", "y": "Twin", "12": "Dozen"})
    assert store.check(["MILK", 12.0, "cafe\u0301"]).items == ["12", "caf\u00e9", "milk"]
    assert store.check(["dozen", "Tea"]).labels == ["Dozen", "Tea"]
    for ambiguous in ("TEA", "Twin"):
        with pytest.raises(UnknownItemError, match="several items"):
            store.check([ambiguous, "milk"])


def test_sizes_at_and_beyond_the_limits():
    names = [f"item {i}" for i in range(21)]
    rng = random.Random(0)
    store = store_of([names] * 3 + [rng.sample(names, 5) for _ in range(50)])
    assert store.check(names[:20]).support == 3
    for query, options, message in (
        (names, {}, "at most 20"),
        (names[:17], {"subsets": True}, "at most 16"),
        (names[:1] * 2, {}, "at least two"),
        ("ab", {}, "list of items"),
        (names[:2], {"alpha": 5}, "`alpha`"),
    ):
        with pytest.raises(UsageError, match=message):
            store.check(query, **options)
    assert len(store.check_many([])) == len(store.check_many([], subsets=True)) == 0


def test_a_corrected_level_does_not_make_avoidance_chance():
    store = store_of([["a", "b"]] * 12 + [["a", "c"]] * 38 + [["b", "c"]] * 38 + [["c", "d"]] * 22)
    assert "chance is not ruled out" in store.check(["a", "b"], alpha=1e-9).explanation


def test_a_saved_unknown_name_follows_the_item_that_it_now_means():
    store = store_of([["a", "b"]])
    store.check(["Tea", "a"], allow_unknown=True, save="watch")
    for spelling, count in ("tea", 1), ("Tea", 30):
        store.add([[spelling, "a"]] * count)
        assert store.sql("SELECT support FROM checks")["support"] == [count]
        assert store.verify().ok
