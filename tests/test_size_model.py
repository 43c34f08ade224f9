"""The size model against a naive twin, against enumeration and against shuffled copies."""

from itertools import combinations, product

import numpy as np
import pytest
from shuffles import (
    PairStratum,
    adjust_pairs,
    all_pairs,
    itemsets_of,
    matrix_of,
    model_of,
    stratum_of,
    subset_supports,
)
from shuffling import noise, shuffled

from idpi_store.statistics.adjusted import adjust_itemsets
from idpi_store.statistics.size_model import expect_pairs, fit_size_model
from idpi_store.statistics.splits import Splits, expect_splits


def naive_pair_supports(matrix):
    """List every possible basket, and scale the weights until the supports are right."""
    baskets = np.array(list(product((0.0, 1.0), repeat=matrix.shape[1])))
    sizes = baskets.sum(axis=1).astype(int)
    histogram = np.bincount(matrix.sum(axis=1), minlength=matrix.shape[1] + 1)
    log_weights = np.zeros(matrix.shape[1])
    for _ in range(2000):
        odds = np.exp(baskets @ log_weights)
        counts = odds * (histogram / np.bincount(sizes, odds))[sizes]
        log_weights += np.log(matrix.sum(axis=0) / (counts @ baskets))
    return ((baskets.T * counts) @ baskets)[np.triu_indices(matrix.shape[1], 1)]


def expected_of(matrix):
    pairs = all_pairs(matrix)
    return expect_pairs(pairs.model, pairs.left, pairs.right)[0]


@pytest.mark.parametrize(("size", "spread", "skew"), [(1.3, 0.5, 1.5), (4, 0, 1), (3, 1, 0.5)])
def test_pairs_equal_the_naive_model(size, spread, skew):
    matrix = matrix_of(noise(500, 9, size, spread=spread, skew=skew, seed=0))
    matrix[:, 8] = matrix[::-1, 7]
    assert expected_of(matrix) == pytest.approx(naive_pair_supports(matrix), rel=1e-3)


def test_pairs_are_near_the_mean_over_all_matrices_with_those_margins():
    sizes, supports = [1, 1, 1, 2, 2, 2, 3, 3], [6, 4, 3, 2]
    eye = np.eye(4, dtype=np.int8)
    rows = [[eye[list(c)].sum(axis=0) for c in combinations(range(4), size)] for size in sizes]
    matrices = np.zeros((1, 0, 4), np.int8)
    for options in rows:
        grown = [np.insert(matrices, 0, option, axis=1) for option in options]
        matrices = np.concatenate(grown)
        matrices = matrices[(matrices.sum(axis=1) <= supports).all(axis=1)]
    mean = np.einsum("mba,mbc->mac", matrices, matrices).mean(axis=0)[np.triu_indices(4, 1)]
    assert expected_of(matrices[0].astype(bool)) == pytest.approx(mean, abs=0.06)


@pytest.mark.parametrize(("n_items", "size", "spread"), [(30, 1.6, 0.6), (300, 12, 1)])
def test_pairs_and_triples_are_near_the_mean_of_shuffled_copies(n_items, size, spread):
    baskets = noise(2000, n_items, size, spread=spread, skew=1, seed=0)
    model = model_of(matrix_of(baskets))
    copies = [matrix_of(shuffled(baskets, seed, trades=10)) for seed in range(25)]
    for itemsets, left, right, given, error in [
        (itemsets_of(5, 2), 1, 2, 0, 0.01),
        (itemsets_of(5, 3), 3, 4, 0, 0.04),
        (itemsets_of(5, 3), 2, 4, 1, 0.04),
    ]:
        seen = expected = 0
        for copy in copies:
            lists = subset_supports(copy, itemsets)
            masks = (np.full(len(itemsets), mask) for mask in (left, right, given))
            splits = Splits(lists.offsets[:-1], *masks)
            seen += splits.tables(lists.items)[0].sum()
            expected += expect_splits(model, lists.items, splits)[0].sum()
        assert expected == pytest.approx(seen, rel=error)


@pytest.mark.parametrize(
    "matrix",
    [
        np.zeros((0, 3)),
        np.zeros((5, 3)),
        np.ones((5, 3)),
        np.ones((1, 2)),
        np.eye(4)[[0, 0, 0, 1, 2, 3]],
        1 - np.eye(4)[[0, 0, 0, 1, 2, 3]],
        np.array([[1, 1], [1, 0], [0, 1], [0, 0], [1, 1]]),
        np.array([[1, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]]),
        np.tri(6),
    ],
    ids=["none", "empty", "full", "one", "singles", "all but one", "two items", "always", "nested"],
)
def test_where_the_margins_settle_every_pair_nothing_is_a_finding(matrix):
    matrix = np.repeat(matrix.astype(bool), 200, axis=0)
    pairs = all_pairs(matrix)
    for lower in (False, True):
        adjusted = adjust_pairs([pairs], lower=lower)
        assert adjusted.expected == pytest.approx(pairs.both, abs=0.05)
        assert (adjusted.log_p > -1).all()
    whole = adjust_itemsets([stratum_of(matrix, [range(matrix.shape[1])])])
    assert np.isfinite(whole.expected).all()
    assert (whole.log_p > -1).all()


def test_nearly_nested_items_are_no_finding():
    rng = np.random.default_rng(0)
    tilt = 30 * (rng.normal(size=(50_000, 1)) + rng.normal(size=30))
    assert adjust_pairs([all_pairs(tilt + rng.logistic(size=tilt.shape) > 0)]).log_p.min() > -9


def test_odd_shapes_give_finite_values_within_bounds():
    rng = np.random.default_rng(0)
    for _ in range(60):
        n, n_items = rng.integers(1, 200), rng.integers(4, 60)
        by_basket, by_item = rng.choice([0, 1, 3, 30], 2)
        tilt = by_basket * rng.normal(size=(n, 1)) + by_item * rng.normal(size=n_items)
        matrix = tilt + rng.logistic(size=(n, n_items)) > 0
        stratum = stratum_of(matrix, [rng.choice(n_items, 4, replace=False) for _ in range(5)])
        pairs = all_pairs(matrix)
        for adjusted in (adjust_pairs([pairs]), adjust_itemsets([stratum])):
            assert ((adjusted.expected >= 0) & (adjusted.expected <= n)).all()
            assert (np.isfinite(adjusted.log_p) & (adjusted.log_p <= 0)).all()


def test_a_million_items_in_a_hundred_million_baskets():
    sizes = np.arange(1501)
    size_counts = np.rint(1e8 * np.exp(-sizes / 9) / 9.5).astype(np.int64) + 1
    shares = np.arange(1, 1_000_001) ** -0.6
    supports = np.rint(shares / shares.sum() * (sizes @ size_counts)).astype(np.int64)
    supports[0] += sizes @ size_counts - supports.sum()
    model = fit_size_model(supports, size_counts)
    # A rare item takes any place alike, and its pairs fill the other places of that basket.
    for item in (1000, 999_999):
        expected = expect_pairs(model, np.full(len(supports), supports[item]), supports)[0]
        others = (sizes * (sizes - 1)) @ size_counts / (sizes @ size_counts)
        assert expected.sum() / supports[item] == pytest.approx(others, rel=0.005)
    pair = PairStratum(supports[-1:], supports[-1:], supports[-2:-1], model.n, model)
    assert -np.inf < adjust_pairs([pair]).log_p[0] < -2000


def test_results_depend_on_counts_alone():
    matrix = matrix_of(noise(300, 14, 6, spread=0.6, skew=0.5, seed=3))
    matrix[:, 13] = matrix[:, 12]
    rng = np.random.default_rng(0)
    order = rng.permutation(14)
    for size in (2, 3, 4, 6):
        itemsets = np.array([rng.choice(14, size, replace=False) for _ in range(200)])
        together = adjust_itemsets([stratum_of(matrix, itemsets)])
        renamed = np.argsort(order)[rng.permuted(itemsets, axis=1)]
        assert np.array_equal(together, adjust_itemsets([stratum_of(matrix[:, order], renamed)]))
        alone = adjust_itemsets([stratum_of(matrix, itemsets[7:8])])
        assert np.array_equal(alone, np.array(together)[:, 7:8])
