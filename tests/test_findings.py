"""The adjusted test, `groups`, `apart` and `rules` as a user of `Store` meets them."""

import json
import math
import random
import re
from fractions import Fraction
from itertools import combinations

import brute
import numpy as np
import polars as pl
import pytest
from samples import data_file, near_kit, needs_real_data, random_baskets, store_of
from scipy.stats.contingency import odds_ratio
from shuffling import coin_noise, noise, planted, shuffled
from typer.testing import CliRunner

from idpi_store import BudgetError, Store, UnknownItemError, UsageError, demo
from idpi_store.cli.main import app
from idpi_store.queries import association_rules
from idpi_store.statistics.fisher import log_tails, passing


def named(baskets):
    return [[f"i{item}" for item in basket] for basket in baskets.lists()]


def varied(seed=0):
    """Return noise in baskets of widely varying size, with one planted pair."""
    return named(planted(noise(3000, 40, 4, spread=0.9, skew=0.5, seed=seed), [20, 30], 0.4, seed))


@pytest.mark.parametrize("seed", range(4))
def test_size_alone_gives_no_finding_and_hides_no_planted_one(seed):
    make = (noise, coin_noise)[seed % 2]
    baskets = shuffled(make(3000, 60, 5, spread=0.9, skew=0.6, seed=seed), seed)
    store = store_of(named(baskets))
    top = store.top()
    assert len(top) == 100
    assert not any(top["adjusted_significant"] + store.mine()["beyond_size"])
    assert [len(found) for found in (store.groups(), store.apart(), store.rules())] == [0, 0, 0]
    assert len(store.rules(adjust="none", max_size=2)) > 100
    store = store_of(named(planted(planted(baskets, [10, 20], 0.3, seed), [11, 21, 31], 0.3, seed)))
    assert sorted(store.groups()["items"]) == [["i10", "i20"], ["i11", "i21", "i31"]]
    assert store.rules(if_items="i10")["consequent"] == [["i20"]]


def test_a_verdict_says_what_basket_size_explains():
    store = store_of(varied())
    explained, real = store.check_many([["i5", "i6"], ["i20", "i30"]])
    assert (explained.productive, explained.adjusted_significant) == (True, False)
    assert (
        f"Large baskets explain this: with baskets of these sizes they would meet "
        f"{explained.adjusted_expected:.3g} times by chance, and they meet {explained.support:,}."
    ) in explained.explanation
    assert real.adjusted_significant
    assert "That holds after adjusting" in real.explanation
    assert "Large baskets may explain this" in store.check(["i0", "i1"]).explanation
    plain = store.check(["i5", "i6"], adjust="none")
    assert (plain.adjusted_expected, plain.adjusted_significant) == (None, True)
    assert "baskets" not in plain.explanation


def test_the_odds_ratio_is_that_of_the_weakest_split():
    baskets = varied()
    verdict = store_of(baskets).check(["i0", "i20", "i30"])
    first, second = (np.array([set(side) <= set(b) for b in baskets]) for side in verdict.weakest)
    table = [[((first == a) & (second == b)).sum() for b in (1, 0)] for a in (1, 0)]
    expected = odds_ratio(table, kind="sample")
    figures = verdict.odds_ratio, verdict.odds_ratio_low, verdict.odds_ratio_high
    assert figures == pytest.approx((expected.statistic, *expected.confidence_interval()))


@pytest.mark.parametrize("command", ["top", "rules", "apart", "groups", "mine", "pairs"])
def test_items_left_out_add_to_no_size(command):
    baskets = [basket + [f"x{i}" for i in range(at % 3 * 4)] for at, basket in enumerate(varied())]
    less = [[item for item in basket if item[0] != "x"] for basket in baskets]
    # The items still count towards the correction, so both stores get a lone basket of them.
    options = {"threshold": 20} if command in ("mine", "pairs") else {}
    found, expected = (
        getattr(store_of([*each, [f"x{i}" for i in range(8)]]), command)(without="x*", **options)
        for each in (baskets, less)
    )
    assert list(found) == list(expected)


@pytest.mark.parametrize("seed", range(12))
def test_beyond_size_says_whether_every_pair_holds(seed):
    rng, baskets = random.Random(seed), random_baskets(seed, n=700, n_items=10)
    store = store_of(baskets[:500])
    store.mine(0.5, max_size=rng.choice([None, 2, 3]))
    store.add(baskets[500:])
    found = store.mine()
    for row in [*found, *store.pairs(0.5)]:
        pairs = store.check_many(combinations(row.items, 2), correction="layered")
        assert row.beyond_size == all(pairs["adjusted_significant"])
    assert (
        store.sql("SELECT beyond_size FROM mfci ORDER BY itemset_id")["beyond_size"]
        == (found["beyond_size"])
    )
    assert store.verify().ok


@pytest.mark.parametrize("seed", range(12))
def test_rules_are_those_of_the_paper_that_pass_the_adjusted_test_too(seed):
    store = store_of(random_baskets(seed, n=700, n_items=9))
    every, papers = store.rules(all=True, min_support=5), store.rules(adjust="none")
    assert list(store.rules()) == [rule for rule in every if rule.adjusted_significant]
    tested = [rule for rule in every if rule.adjusted_log10_p is not None]
    assert [(r.antecedent, r.consequent) for r in tested] == [
        (r.antecedent, r.consequent) for r in papers
    ]
    for rule in papers:
        assert rule.confidence == rule.support / rule.antecedent_support
        assert rule.lift == pytest.approx(rule.confidence * 700 / rule.consequent_support)
        assert rule.share == rule.support / 700


@pytest.mark.parametrize("seed", range(12))
def test_a_prefix_stands_for_any_item_that_begins_so(seed):
    kinds = dict(zip("abcdefghi", ["drug="] * 3 + ["event="] * 3 + ["x"] * 3, strict=True))
    store = store_of(
        [[kinds[i] + i for i in b] for b in random_baskets(seed, 700, 9)]
        + [[p + i for i, p in kinds.items()]]
    )

    def has(items, prefix):
        return any(item.startswith(prefix) for item in items)

    for options in ({"adjust": "none"}, {"all": True, "min_support": 30}):
        every = store.rules(**options)
        assert list(store.rules(if_items="drug=*", then="EVENT=*", min_lift=1.2, **options)) == [
            r
            for r in every
            if has(r.antecedent, "drug=") and has(r.consequent, "event=") and r.lift >= 1.2
        ]
        assert list(store.rules(with_items="x*", **options)) == [
            r for r in every if has(r.antecedent + r.consequent, "x")
        ]
    best = [items for items in store.top(1000)["items"] if has(items, "drug=")]
    assert store.top(3, with_items="drug=*")["items"] == best[:3]
    for listing in (store.pairs, store.apart, store.mine):
        assert list(listing(with_items="x*")) == [r for r in listing() if has(r.items, "x")]


def test_an_item_of_exactly_that_name_wins_over_a_prefix():
    store = store_of([["a*", "b"]] * 30 + [["ab", "c"]] * 30 + [["d", "e", "f"]] * 90)
    assert store.pairs(1, with_items="a*")["items"] == [["a*", "b"]]
    with pytest.raises(UnknownItemError, match=r'No item "z\*"'):
        store.rules(then="z*")


def test_a_saved_prefix_covers_items_that_come_later():
    store = store_of([["tea", "milk", "x1"]] * 20 + [["jam"]] * 60)
    store.pairs(2, without="x*")
    store.add([["x2", "x3"]] * 20)
    assert store.pairs()["items"] == [["milk", "tea"]]


@pytest.mark.parametrize("seed", range(12))
def test_apart_equals_brute_force(seed):
    rng = random.Random(seed)
    baskets = [
        [item for item in basket if item not in rng.choice(["ab", "ac", "bc", "bcd"])]
        for basket in random_baskets(seed, n=400, n_items=9)
    ]
    store, data = store_of(baskets), brute.Data(baskets)
    expected = set()
    for a, b in combinations(data.items, 2):
        both, left, right = (sum(set(x) <= set(t) for t in baskets) for x in ([a, b], a, b))
        if brute.fisher(left - both, left, 400 - right, 400) <= data.layered(2, Fraction(1, 2)):
            expected.add((a, b, both))
    assert {(*r.items, r.support) for r in store.apart(alpha=0.5, adjust="none")} == expected
    assert {(*r.items, r.support) for r in store.apart(alpha=0.5)} <= expected


def seasons():
    """Return a dated shop where tea and coffee are substitutes, and eggs and holly seasonal."""
    rng, rows = random.Random(0), []
    for order in range(4000):
        month, seasonal = [(4, "easter egg"), (12, "holly")][order % 2]
        items = [f"other {i}" for i in range(12) if rng.random() < 0.2]
        items += [seasonal] * (rng.random() < 0.3) + [rng.choice(["tea", "coffee", "other 0"])]
        items += ["bun"] * (rng.random() < (0.4 if month == 4 else 0.02))
        rows += [(order, item, f"2025-{month:02}-05") for item in items]
    store, frame = Store(), pl.DataFrame(rows, ["order", "item", "day"], orient="row")
    store.add(frame, transaction="order", item="item", date="day", on_existing="merge")
    return store, frame


def test_items_of_different_seasons_are_not_apart():
    store, _ = seasons()
    assert ["coffee", "tea"] in store.apart()["items"]
    assert ["easter egg", "holly"] not in store.apart()["items"]
    assert ["easter egg", "holly"] in store.apart(adjust="size")["items"]
    with pytest.raises(UsageError, match="needs dates"):
        store_of([["a", "b"]]).apart(adjust="month")
    with pytest.raises(UsageError, match="takes no other key"):
        store.apart(adjust=["none", "size"])


def test_a_saved_check_keeps_its_keys_and_follows_a_change_of_dates():
    store, frame = seasons()
    assert store.check(["bun", "easter egg"]).adjusted_significant
    for change in (False, True):
        if change:
            store.add(frame.with_columns(day=pl.lit("2026-01-01")))
        verdict = store.check(["bun", "easter egg"], adjust="month", save=None if change else "w")
        (saved,) = store.sql("SELECT * FROM checks")
        assert saved.adjusted_significant == verdict.adjusted_significant == change
        assert (saved.odds_ratio, saved.adjusted_expected) == pytest.approx(
            (verdict.odds_ratio, verdict.adjusted_expected)
        )


def saved_groups(store):
    rows = store.sql("SELECT * FROM item_groups ORDER BY rank")
    return [(json.loads(r.items), json.loads(r.related), r.support, r.lift) for r in rows]


@pytest.mark.parametrize("baskets", [demo.synthetic_shop(), near_kit(12)], ids=["shop", "kit"])
def test_groups_are_saved_and_follow_updates(baskets, monkeypatch):
    store = store_of(baskets[:1000])
    store.groups(without=baskets[0][0])
    assert store.info().n_groups is None
    store.groups()
    assert store.info().analyses == []
    for stop, change in (
        (1500, lambda: store.add(baskets[1000:1500])),
        (2000, lambda: store.add(baskets[1500:2000], batch="last")),
        (1500, lambda: store.drop(batch="last")),
    ):
        change()
        fresh = store_of(baskets[:stop]).groups()
        assert saved_groups(store) == [(g.items, g.related, g.support, g.lift) for g in fresh] != []
        assert store.verify().ok
    monkeypatch.setattr("idpi_store.mining.groups.group_search.find_groups", None)
    assert list(store.groups()) == list(fresh)
    assert list(store.groups(with_items=fresh[0].items[0])) == [fresh[0]]
    store.forget(groups=True)
    assert saved_groups(store) == store.sql("SELECT * FROM pair_counts")["support"] == []


def test_groups_outlive_the_newest_item():
    store = store_of(demo.synthetic_shop())
    expected = list(store.groups())
    store.add([["gin", "novelty"]], batch="bad")
    store.drop(batch="bad")
    assert list(store.groups()) == expected == list(store.groups(alpha=0.051))


def test_a_check_saved_by_month_outlives_the_last_date():
    store, frame = seasons()
    store.add([["bun", "easter egg"], ["tea"]])
    store.check(["bun", "easter egg"], adjust=["month", "size"], save="watch")
    assert store.drop(before="2030-01-01").removed == frame["order"].n_unique()
    assert (store.sql("SELECT support FROM checks")["support"], store.verify().ok) == ([1], True)


@pytest.mark.parametrize("n_items", [8, 12, 20])
def test_shoppers_who_differ_only_in_how_much_they_buy_give_no_finding(n_items):
    rng, store = np.random.default_rng(n_items), Store()
    chances = np.geomspace(0.5, 0.01, n_items) * rng.lognormal(0, 1, (100_000, 1))
    store.add(rng.random(chances.shape) < chances)
    assert [len(store.groups()), len(store.apart()), len(store.rules(max_size=2))] == [0, 0, 0]


def test_a_store_of_empty_baskets_can_be_asked():
    assert store_of([[]] * 3).check(["a", "b"], allow_unknown=True).support == 0


def test_groups_neither_set_nor_follow_the_saved_analysis():
    store = store_of(demo.synthetic_shop())
    expected = list(store_of(demo.synthetic_shop()).groups())
    mined = list(store.mine(70, without="gin"))
    assert list(store.groups()) == expected
    assert list(store.mine()) == mined


@pytest.mark.parametrize("budget", [100, 1000, 5000])
def test_top_and_rules_choose_limits_that_fit_and_state_them(monkeypatch, budget):
    store = store_of(
        named(planted(coin_noise(2000, 30, 12, spread=0, skew=0, seed=1), [1, 2], 1, 1))
    )
    monkeypatch.setattr("idpi_store.arguments.DEFAULT_BUDGET", budget)
    monkeypatch.setattr(association_rules, "_RULES_BUDGET", budget)
    for search in (store.top, store.rules):
        found = search()
        assert f"that of max_size={found.details['max_size']}" in found.notes[0]
        assert list(found) == list(search(**found.details)) != []
    with pytest.raises(BudgetError):
        store.top(max_size=store.top().details["max_size"] + 1)


@pytest.mark.parametrize("budget", [20, 300, 3000])
@pytest.mark.parametrize("method", ["top", "rules", "frequent"])
def test_a_remedy_has_been_tried(method, budget):
    search = getattr(store_of(named(coin_noise(500, 20, 10, spread=0, skew=0, seed=1))), method)
    options = {"min_support": 2, "max_itemsets": budget}
    with pytest.raises(BudgetError) as stop:
        search(**options)
    remedy = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", str(stop.value))}
    assert remedy
    search(**options | remedy)


@pytest.mark.parametrize("kind", ["all", "closed", "generators"])
def test_the_size_that_frequent_offers_is_the_largest_that_fits(kind):
    store = store_of(named(coin_noise(500, 14, 7, spread=0, skew=0, seed=1)))
    options = {"kind": kind, "max_itemsets": 2000}
    with pytest.raises(BudgetError) as stop:
        store.frequent(2, **options)
    assert max(store.frequent(2, max_size=stop.value.max_size, **options)["size"]) > 2
    with pytest.raises(BudgetError):
        store.frequent(2, max_size=stop.value.max_size + 1, **options)


def test_the_table_of_rules_shows_a_mirrored_pair_once(tmp_path):
    store_of(varied(), path := tmp_path / "shop.db").close()
    table, listed = (
        CliRunner().invoke(app, ["rules", str(path), "--format", form]).stdout
        for form in ("table", "json")
    )
    rules = json.loads(listed)
    best = max(rules, key=lambda rule: rule["confidence"])
    assert len(rules) == 2
    assert re.findall(r"^(i\d+) +(i\d+)", table, re.M) == [
        (*best["antecedent"], *best["consequent"])
    ]


@pytest.mark.parametrize("n", [30, 200, 5000, 10**8])
def test_no_table_that_passes_is_screened_out(n):
    rng = np.random.default_rng(n)
    left, right = np.minimum(np.exp(rng.uniform(0, math.log(n), (2, 20_000))).astype(int), 10**5)
    mean, most = left * right / n, np.minimum(left, right)
    both = np.clip(mean + rng.uniform(0, 8, len(mean)) * np.sqrt(mean + 1), left + right - n, most)
    table = both.astype(int), left, right, n
    for log_alpha in (-3, -8, -15, -30):
        expected = np.flatnonzero(log_tails(*table) <= log_alpha + 1e-9)
        assert passing(*table, log_alpha).tolist() == expected.tolist()


@needs_real_data
def test_the_groceries_as_an_analyst_reads_them():
    store = Store()
    store.add(data_file("groceries"))
    pairs = [["flour", "sugar"], ["other vegetables", "root vegetables"]]
    pairs += [["rolls/buns", "whole milk"], ["other vegetables", "rolls/buns"]]
    assert store.check_many(pairs)["adjusted_significant"] == [True, True, False, False]
    assert ["UHT-milk", "whole milk"] in store.apart()["items"]
    groups, rng = store.groups()["items"], random.Random(0)
    store.add([[f"part {i}" for i in range(40) if rng.random() < 0.97] for _ in range(120)])
    family, *others = store.groups()
    assert len(family.items + family.related) == 40
    assert all(items in [group.items for group in others] for items in groups[:4])
