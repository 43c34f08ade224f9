"""The adjusted test: its tails, its strata, and what it finds in synthetic data."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import gammaln, logsumexp
from shuffles import adjust_pairs, all_pairs, baskets_of, itemsets_of, matrix_of, stratum_of
from shuffling import coin_noise, noise, planted, shuffled

from idpi_store.base.arrays import join_lists, ragged_of
from idpi_store.statistics.adjusted import Stratum, adjust_itemsets, adjust_rules
from idpi_store.statistics.adjusted_tails import log_lower_tails, log_upper_tails
from idpi_store.statistics.bipartitions import bipartitions
from idpi_store.statistics.corrections import layered_log_alphas
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.verdicts import judge

N_ITEMS = 60
LEVELS = layered_log_alphas(0.05, N_ITEMS, 3)


def varied(seed, generate=noise):
    return generate(6000, N_ITEMS, 5, spread=0.9, skew=0.8, seed=seed)


@pytest.mark.parametrize("odds_ratio", [0.1, 1, 8])
@pytest.mark.parametrize(
    ("left", "right", "n"),
    [(1, 1, 10**6), (3, 40, 100), (90, 95, 100), (200, 300, 1000), (4000, 5000, 10**5)],
)
def test_tails_are_never_below_the_exact_ones_nor_far_above(left, right, n, odds_ratio):
    rest = n - left - right
    both = np.arange(max(-rest, 0), left + 1)
    cells = both, left - both, right - both, rest + both
    logs = both * math.log(odds_ratio) - sum(gammaln(cell + 1) for cell in cells)
    logs -= logsumexp(logs)
    fitted = brentq(
        lambda e: e * (rest + e) - odds_ratio * (left - e) * (right - e), both[0], left, xtol=1e-18
    )
    table = both, np.full(len(both), left), np.full(len(both), right), n, np.full(len(both), fitted)
    for ours, exact in [
        (log_upper_tails(*table), np.logaddexp.accumulate(logs[::-1])[::-1]),
        (log_lower_tails(*table), np.logaddexp.accumulate(logs)),
    ]:
        assert (ours - exact)[exact < -1].min(initial=0) > -1e-6
        assert -0.05 < (ours - exact).min() <= (ours - exact).max() < 0.9


@pytest.mark.parametrize(
    "generate",
    [lambda seed: shuffled(varied(0), seed, trades=10), varied, lambda s: varied(s, coin_noise)],
    ids=["shuffled", "drawn", "coins"],
)
def test_basket_size_fools_fisher_and_not_the_adjusted_test(generate):
    triples = itemsets_of(12, 3)
    for seed in range(3):
        matrix = matrix_of(generate(seed))
        pairs, stratum = all_pairs(matrix), stratum_of(matrix, triples)
        assert (log_tails(*pairs[:4]) < LEVELS[2]).sum() > 500
        assert adjust_pairs([pairs]).log_p.min() > LEVELS[2]
        assert (judge(stratum.subset_supports).log_p < LEVELS[3]).sum() > 100
        assert adjust_itemsets([stratum]).log_p.min() > LEVELS[3]
        assert adjust_rules([stratum], np.full(len(triples), 2)).log_p.min() > LEVELS[3]


def test_in_very_short_baskets_only_the_pair_that_is_apart_is_found():
    baskets = shuffled(noise(30_000, N_ITEMS, 1.5, spread=0.6, skew=1.3, seed=0), 0, trades=20)
    matrix = matrix_of(baskets)
    assert adjust_pairs([all_pairs(matrix)], lower=True).log_p.min() > LEVELS[2]
    matrix[np.flatnonzero(matrix[:, 2] & matrix[:, 3])[::2], 3] = False
    found = adjust_pairs([all_pairs(matrix)], lower=True).log_p < LEVELS[2]
    assert np.array(itemsets_of(N_ITEMS, 2))[found].tolist() == [[2, 3]]


@pytest.mark.parametrize("itemset", [(20, 30), (5, 50), (15, 20, 25)])
def test_planted_itemsets_are_found(itemset):
    stratum = stratum_of(matrix_of(planted(varied(1), itemset, 0.3, 0)), [itemset])
    assert adjust_itemsets([stratum]).log_p[0] < LEVELS[len(itemset)]


def test_a_rule_needs_every_item_to_do_more_than_mark_large_baskets():
    matrix = matrix_of(planted(varied(2), (6, 8), 0.3, 0))
    stratum = stratum_of(matrix, [(marker, 6, 8) for marker in range(6)])
    by_mask = stratum.subset_supports.items.reshape(-1, 8).T
    assert (log_tails(by_mask[7], by_mask[3], by_mask[6], by_mask[2]) < math.log(1e-4)).any()
    assert adjust_itemsets([stratum]).log_p.min() > math.log(0.01)
    for consequent in (1, 2, 4):
        assert adjust_rules([stratum], np.full(6, consequent)).log_p.min() > math.log(0.01)
    true = stratum_of(matrix_of(planted(varied(2), (6, 8, 10), 0.4, 0)), [(6, 8, 10)])
    assert adjust_rules([true], np.array([4])).log_p[0] < math.log(1e-4)


def test_a_family_does_not_explain_itself_away_by_making_its_baskets_large():
    matrix = matrix_of(noise(6000, N_ITEMS, 4, spread=0.6, skew=0.8, seed=0))
    matrix = np.hstack([matrix, np.repeat(np.arange(6000)[:, None] < 100, 30, axis=1)])
    for size in (2, 3):
        stratum = stratum_of(matrix, [range(N_ITEMS, N_ITEMS + size)])
        assert adjust_itemsets([stratum]).log_p[0] < -100


@pytest.mark.parametrize("by_size", [False, True])
def test_strata_explain_a_shared_season(by_size):
    seasons = [matrix_of(noise(3000, 20, 4, spread=0, skew=1, seed=seed)) for seed in (0, 1)]
    seasons = [matrix_of(shuffled(baskets_of(s), 0, trades=10)) for s in seasons]
    seasons[1] = seasons[1][:, ::-1]
    assert adjust_pairs([all_pairs(np.vstack(seasons), by_size=by_size)]).log_p.min() < -100
    seasons.append(seasons[0][:0])
    strata = [all_pairs(season, by_size=by_size) for season in seasons]
    adjusted = adjust_pairs(strata)
    assert adjusted.log_p.min() > math.log(0.05 / 190)
    parts = [
        adjust_pairs([s]).expected if by_size else s.left * s.right / max(s.n, 1) for s in strata
    ]
    assert adjusted.expected == pytest.approx(sum(parts))
    as_itemsets = [stratum_of(s, itemsets_of(20, 2), by_size=by_size) for s in seasons]
    for split in adjust_itemsets(as_itemsets), adjust_rules(as_itemsets, np.full(190, 1)):
        assert np.array_equal(split.expected, adjusted.expected)
        assert (split.log_p <= adjusted.log_p + 1e-3).all()


def test_rules_of_mixed_lengths_equal_their_tests_one_by_one():
    matrix = matrix_of(varied(0))
    rules = [((0, 1), 1), ((0, 1, 2, 3), 2), ((4, 5, 6), 0), ((7, 8), 0)]
    lists = join_lists([stratum_of(matrix, [items]).subset_supports for items, _ in rules])
    ours = adjust_rules([Stratum(lists, None)], np.array([1 << at for _, at in rules]))
    for (items, at), expected, log_p in zip(rules, *ours, strict=True):
        then, rest = matrix[:, items[at]], np.delete(matrix[:, items], at, axis=1)
        tests = [(rest.all(axis=1), then)]
        for i in range(rest.shape[1]):
            within = np.delete(rest, i, axis=1).all(axis=1)
            tests.append((rest[within, i], then[within]))
        alone = [adjust_pairs([all_pairs(np.stack(t, axis=1), by_size=False)]) for t in tests]
        assert expected == pytest.approx(alone[0].expected[0])
        assert log_p == pytest.approx(max(test.log_p[0] for test in alone))


@pytest.mark.parametrize("size", [4, 5, 8])
def test_pruning_keeps_exactly_the_undominated_bipartitions(size):
    matrix = matrix_of(varied(0))[:300]
    lists = stratum_of(matrix, itemsets_of(9, size)).subset_supports
    every, kept = (bipartitions(lists, prune=prune).lists() for prune in (False, True))
    for supports, all_masks, masks in zip(lists.lists(), every, kept, strict=True):
        whole = len(supports) - 1
        assert sorted(min(m, whole ^ m) for m in all_masks) == list(range(1, whole // 2 + 1))
        sides = {m: (m.bit_count(), supports[m], supports[whole ^ m]) for m in all_masks}
        front = {
            a
            for a in sides.values()
            if not any(
                b != a and b[0] == a[0] and b[1] >= a[1] and b[2] >= a[2] for b in sides.values()
            )
        }
        assert sorted(sides[m] for m in masks) == sorted(front)


def test_nothing_to_test():
    matrix = matrix_of(varied(0))
    nothing = Stratum(ragged_of([]), all_pairs(matrix).model)
    for adjusted in (
        adjust_itemsets([nothing]),
        adjust_rules([nothing], np.zeros(0, np.int64)),
        adjust_pairs([all_pairs(matrix[:, :1])]),
    ):
        assert len(adjusted.expected) == len(adjusted.log_p) == 0
