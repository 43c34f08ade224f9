"""`compare`: by share against SciPy, and by tie against exact tails and simulations."""

import math
import pickle
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from samples import random_baskets
from scipy.stats import fisher_exact
from shuffling import coin_noise, noise, planted
from typer.testing import CliRunner

from idpi_store import Store, UsageError
from idpi_store.cli.main import app
from idpi_store.statistics.adjusted import PairStratum, expectation
from idpi_store.statistics.differences import TIE_MARGIN, log_share_tails, log_tie_tails


def store_of(*batches, path=None):
    store = Store(path)
    for name, baskets in zip("abc", batches, strict=False):
        store.add(baskets if isinstance(baskets, list) else baskets.lists(), batch=name)
    return store


@pytest.mark.parametrize(("n_one", "n_other"), [(1, 1), (12, 12), (7, 30), (2000, 150)])
def test_the_share_test_is_scipys(n_one, n_other):
    rng = np.random.default_rng(n_one)
    one, other = rng.integers(n_one + 1, size=60), rng.integers(n_other + 1, size=60)
    tables = ([[a, n_one - a], [b, n_other - b]] for a, b in zip(one, other, strict=True))
    expected = [fisher_exact(table).pvalue for table in tables]
    found = np.exp(log_share_tails(one, other, n_one, n_other, 0))
    assert found == pytest.approx(expected, rel=1e-8, abs=1e-300)


@pytest.mark.parametrize("seed", range(5))
def test_by_share_lists_what_brute_force_does(seed):
    sides = random_baskets(seed, 130), random_baskets(seed + 50, 400)
    counts = [
        Counter(each for basket in side for k in (1, 2) for each in combinations(basket, k))
        for side in sides
    ]
    tested = [each for each, total in (counts[0] + counts[1]).items() if total >= 5]
    expected = {}
    for each in tested:
        a, b = counts[0][each], counts[1][each]
        if fisher_exact([[a, 130 - a], [b, 400 - b]]).pvalue <= 0.05 / len(tested):
            expected[each] = a, b, a / 130, "where" if a / 130 > b / 400 else "against"
    found = store_of(*sides).compare("batch=a", by="share")
    assert expected
    assert expected == {
        tuple(row.items): (row.support, row.other_support, row.share, row.higher_in)
        for row in found
    }
    assert found["log10_p"] == sorted(found["log10_p"])


def exact_tie_tail(one, other):
    """Zelen's test of two tables, each (both, left, right, n), against the margin."""

    def ways(both, left, right, n):
        return math.comb(left, both) * math.comb(n - left, right - both) if both <= right else 0

    total = one[0] + other[0]
    margin = Fraction(TIE_MARGIN * math.exp(max(a * b / n**2 for _, a, b, n in (one, other))))
    weights = [
        ways(both, *one[1:]) * ways(total - both, *other[1:]) * margin**both
        for both in range(total + 1)
    ]
    return math.log(2 * sum(weights[one[0] :]) / sum(weights))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((30, 60, 60, 1000), (3, 50, 70, 1000)),
        ((8, 8, 9, 500), (0, 100, 100, 2000)),
        ((5, 20, 20, 400), (0, 300, 300, 1000)),
        ((150, 300, 300, 1000), (90, 300, 300, 1000)),
    ],
)
def test_the_tie_test_is_near_the_exact_one(one, other):
    first, second = (
        (np.array([both]), expectation([PairStratum(np.array([left]), np.array([right]), n, None)]))
        for both, left, right, n in (one, other)
    )
    found = log_tie_tails(first, second, math.log(0.05))[0]
    assert -0.2 < found - exact_tie_tail(one, other) < 2
    assert log_tie_tails(second, first, math.log(0.05))[0] == pytest.approx(found)


@pytest.mark.parametrize("generate", [noise, coin_noise])
@pytest.mark.parametrize("other", [{"drift": 0.8}, {"size": 12}, {"spread": 0}])
def test_popularity_and_basket_size_change_no_tie_but_a_planted_pair_does(generate, other):
    shape = {"n": 6000, "n_items": 60, "size": 5, "spread": 0.7, "skew": 0.7}
    one, two = generate(**shape, seed=1), generate(**shape | other, seed=2)
    store = store_of(one, two, planted(one, [6, 9], 0.4, seed=1))
    assert len(store.compare("batch=a", "batch=b")) == 0
    assert len(store.compare("batch=a", "batch=b", by="share")) > 0
    (found,) = store.compare("batch=b", "batch=c")
    assert (found.items, found.higher_in) == (["6", "9"], "against")
    assert found.other_tie > 3 * found.tie
    for side, prefix in ("batch=b", ""), ("batch=c", "other_"):
        verdict = store.check(found.items, where=side)
        for field in "support", "odds_ratio", "adjusted_expected":
            assert getattr(found, prefix + field) == getattr(verdict, field)


TOGETHER = [["gin", "tonic"]] * 40 + [["tea", "milk"], ["tea", "jam"], ["milk", "jam"]] * 30
APART = [["gin", "tea"], ["tonic", "milk"], ["gin", "jam"], ["tonic", "jam"]] * 30


def test_the_sides_and_their_sentences(tmp_path):
    store = store_of(TOGETHER, APART, TOGETHER, path=tmp_path / "bar.db")
    found = store.compare("batch=a", "batch=a..b", with_items=["gin", "tonic"], adjust="none")
    assert found.notes == [
        "Compared 130 transactions where batch=a with 120 where batch=a..b but not batch=a. "
        "Of 1 pair tested, 1 is more closely tied where batch=a, and none where batch=a..b but "
        "not batch=a.",
        "130 transactions that both select count only for `where`.",
        "by='share' compares how often items occur.",
    ]
    assert pickle.loads(pickle.dumps(found[0])).explanation == (
        "{gin} and {tonic} are more closely tied where batch=a: together in 40 transactions (12.3 "
        "by chance), against 0 (30 by chance) where batch=a..b but not batch=a."
    )
    items = store.compare("batch=b", by="share", max_size=1, with_items="tea")
    assert items[0].explanation == (
        "{tea} is commoner in the rest: in 46.2% of transactions, against 25% where batch=b."
    )
    printed = CliRunner().invoke(app, ["compare", str(store.path), "--where", "batch=b"]).stdout
    assert printed.startswith(store.compare("batch=b")[0].explanation)
    assert "gin, tonic the rest" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        ((None,), "Say what to compare"),
        (("batch=a..b",), "`where` selects every transaction"),
        (("size=7..",), "`where` selects no transaction"),
        (("batch=a", "batch=a"), "`against` selects no transaction outside those of `where`"),
    ],
)
def test_an_empty_side_is_refused(sides, message):
    with pytest.raises(UsageError, match=message):
        store_of(TOGETHER, APART).compare(*sides)


def test_options_that_would_change_nothing_are_refused():
    store = store_of(TOGETHER, APART)
    with pytest.raises(UsageError, match="Shares are compared as they are"):
        store.compare("batch=a", by="share", adjust="size")
    with pytest.raises(UsageError, match="from 1 to 2"):
        store.compare("batch=a", max_size=3)
