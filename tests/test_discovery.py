import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import brute
import pytest
from samples import random_baskets, store_of

from idpi_store import UsageError
from idpi_store.base import threads
from idpi_store.index import eclat


def setting(seed):
    """Return a store, its brute-force twin, and constraints: none for every third seed."""
    rng, baskets = random.Random(seed), random_baskets(seed, n_items=9)
    data = brute.Data(baskets)
    items = rng.sample(data.items, 3)
    constraints = {
        "with_items": items[: rng.choice([0, 1, 1, 2])],
        "without": items[2:] * rng.randint(0, 1),
        "max_size": rng.choice([None, None, 2, 3, 4]),
    }
    return rng, store_of(baskets), data, constraints if seed % 3 else {}


@pytest.mark.parametrize("seed", range(45))
def test_top_equals_brute_force(seed):
    rng, store, data, constraints = setting(seed)
    alpha, least = rng.choice(["0.05", "0.9"]), rng.choice([1, 1, 12])
    for by in ("leverage", "lift"):
        for k in (1, 6, 500):
            found = store.top(k, by=by, alpha=float(alpha), min_support=least, **constraints)
            expected = data.top(k, by, Fraction(alpha), min_support=least, **constraints)
            assert [(tuple(row.items), row.self_sufficient) for row in found] == expected
            assert all(found["productive"])


@pytest.mark.parametrize("seed", range(45))
def test_frequent_equals_brute_force(seed):
    rng, store, data, constraints = setting(seed)
    for least in (1, rng.randint(2, 6), data.n // 5):
        for kind in ("all", "closed", "maximal", "generators"):
            expected = data.frequent(kind, least, **constraints)
            assert [
                (tuple(r.items), r.support) for r in store.frequent(least, kind=kind, **constraints)
            ] == (sorted(expected.items(), key=lambda entry: (-entry[1], entry[0])))


@pytest.mark.parametrize("n_items", [20, 56, 58, 59, 60, 61, 200])
@pytest.mark.parametrize("max_size", [None, 3])
def test_frequent_is_in_order_however_many_items_it_has(n_items, max_size, monkeypatch):
    """A piece of the result is sorted as integers only if its items fit in one."""
    monkeypatch.setattr(threads, "_LEAST_WORK", 1000 if max_size else 10**9)
    rng = random.Random(n_items)
    kinds = [rng.sample(range(n_items), rng.randint(1, 7)) for _ in range(60)]
    baskets = [[item] for item in range(n_items)] + rng.choices(kinds, k=400)
    baskets = [sorted(map(str, basket)) for basket in baskets]
    expected = Counter(
        subset
        for basket in baskets
        for size in range(1, (max_size or 7) + 1)
        for subset in combinations(basket, size)
    )
    found = store_of(baskets).frequent(1, max_size=max_size)
    assert list(zip(map(tuple, found["items"]), found["support"], strict=True)) == sorted(
        expected.items(), key=lambda entry: (-entry[1], entry[0])
    )


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_frequent_outgrows_its_first_buffers(kind, monkeypatch):
    store = store_of(random_baskets(1, n=700, n_items=12))
    expected = list(store.frequent(2, kind=kind))
    new_room = eclat._new_room

    def small_room(*arguments):
        room, found = new_room(*arguments), eclat._new_found(2)
        return room._replace(words=room.words[:1], members=room.members[:1], found=found)

    monkeypatch.setattr(eclat, "_new_room", small_room)
    assert list(store.frequent(2, kind=kind)) == expected


@pytest.mark.parametrize("seed", range(45))
def test_rules_equal_brute_force(seed):
    rng, store, data, constraints = setting(seed)
    free = [item for item in data.items if item not in constraints.get("without", ())]
    for _ in range(3):
        given, then = rng.sample(free, 2)
        options = {
            "if_items": [given] * (rng.random() < 0.3),
            "then": [then] * (rng.random() < 0.3),
            "min_support": rng.choice([1, 5, 20]),
            "min_confidence": rng.choice([0, 0, 0.3, 1]),
            **constraints,
        }
        for alpha in (None, "0.05", "0.9"):
            level = float(alpha or 0.05)
            found = store.rules(all=alpha is None, alpha=level, adjust="none", **options)
            expected = data.rules(alpha and Fraction(alpha), **options)
            assert len(found) == len(expected)
            assert {
                (tuple(r.antecedent), tuple(r.consequent)): r.support for r in found
            } == expected


def test_the_figures_of_a_rule():
    store = store_of([["a", "b"]] * 30 + [["a"]] * 10 + [["b"]] * 20 + [[]] * 140)
    (rule,) = store.rules(if_items="a", adjust="none")
    figures = rule.confidence, rule.lift, rule.leverage, rule.conviction, rule.log10_p
    assert figures == pytest.approx((0.75, 3, 0.1, 3, brute.log10(brute.fisher(30, 40, 50, 200))))


def test_top_saves_checks_that_updates_refresh():
    baskets = random_baskets(2, n=600)
    store = store_of(baskets[:400])
    best = store.top(5, save="best")
    store.add(baskets[400:])
    expected = store_of(baskets).check_many(best["items"], correction="layered")
    saved = store.sql("SELECT * FROM checks WHERE name = 'best' ORDER BY position")
    for field in ("support", "log10_p", "lift", "productive", "non_redundant"):
        assert saved[field] == expected[field] != []


def test_contradictory_options_are_refused():
    store = store_of([["a", "b", "c"]])
    for call in (
        lambda: store.top(with_items="a", without="a"),
        lambda: store.top(0),
        lambda: store.frequent(),
        lambda: store.rules(all=True),
        lambda: store.rules(if_items="a", then="a"),
        lambda: store.rules(then=["a", "b"]),
    ):
        with pytest.raises(UsageError):
            call()
