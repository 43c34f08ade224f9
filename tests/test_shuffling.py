"""The generators of synthetic data that other tests take as the truth."""

from collections import Counter

import numpy as np
from shuffles import matrix_of
from shuffling import coin_noise, noise, planted, shuffled

from idpi_store.base.arrays import ragged_of


def test_shuffles_are_uniform_over_the_matrices_with_those_margins():
    baskets = ragged_of([[0, 1], [0], [2], []])
    seen = Counter(str(shuffled(baskets, seed).lists()) for seed in range(2500))
    assert len(seen) == 5
    assert all(420 < count < 580 for count in seen.values())


def test_shuffling_and_planting_keep_sizes_and_supports():
    baskets = noise(2000, 40, 5, spread=0.7, skew=0.8, seed=0)
    before = matrix_of(baskets)
    copy, pair = matrix_of(shuffled(baskets, 1)), matrix_of(planted(baskets, [10, 20], 0.3, 1))
    for after in (copy, pair):
        assert (after != before).any()
        assert np.array_equal(after.sum(axis=0), before.sum(axis=0))
        assert np.array_equal(after.sum(axis=1), before.sum(axis=1))
    gained = pair[:, [10, 20]].all(axis=1).sum() - before[:, [10, 20]].all(axis=1).sum()
    assert gained == round(0.3 * before[:, 20].sum())


def test_noise_is_seeded_and_has_the_sizes_asked_for():
    assert set(noise(100, 20, 6, spread=0, skew=1, seed=0).sizes) == {6}
    for generate in (noise, coin_noise):
        one, same, other = (generate(500, 99, 6, spread=1, skew=0, seed=s) for s in (1, 1, 2))
        assert one.lists() == same.lists() != other.lists()
        assert one.sizes.std() > 6
