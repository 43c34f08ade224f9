"""Odds ratios against the plain formula and against statsmodels."""

import math

import numpy as np
import pytest

from idpi_store.base.arrays import ragged_of
from idpi_store.statistics.odds_ratios import odds_ratios, split_odds_ratios


def of_cells(*strata):
    tables = [np.array([[a], [a + b], [a + c], [a + b + c + d]], np.int32) for a, b, c, d in strata]
    return [column[0] for column in odds_ratios(tuple(table) for table in tables)]


@pytest.mark.parametrize("cells", [(18, 7, 300, 27_000), (1, 1, 1, 1), (10**7, 3, 10**7, 10**8)])
def test_one_stratum_gives_woolfs_interval(cells):
    a, b, c, d = cells
    ratio, reach = a * d / (b * c), math.exp(1.959964 * math.sqrt(sum(1 / x for x in cells)))
    assert of_cells(cells) == pytest.approx([ratio, ratio / reach, ratio * reach])
    assert of_cells(cells, (0, 0, 0, 0), (0, 0, 4, 5)) == of_cells(cells)


def test_strata_equal_statsmodels():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    rng = np.random.default_rng(0)
    for n_strata in (2, 3, 20):
        cells = rng.integers(1, 30, (n_strata, 4))
        cells[0, 1] = 0
        theirs = tables.StratifiedTable(list(cells.reshape(-1, 2, 2)))
        expected = [theirs.oddsratio_pooled, *theirs.oddsratio_pooled_confint()]
        assert of_cells(*cells) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("cells", "ratio"),
    [((0, 3, 4, 5), 0), ((3, 0, 4, 5), math.inf), ((3, 4, 0, 0), math.nan), ((0,) * 4, math.nan)],
)
def test_an_empty_cell_leaves_no_interval(cells, ratio):
    assert of_cells(cells) == pytest.approx([ratio, math.nan, math.nan], nan_ok=True)


def test_a_side_is_compared_with_the_rest_of_its_itemset():
    supports = ragged_of([[100, 40, 30, 20], [100, 50, 40, 30, 20, 15, 12, 10]])
    ratios = split_odds_ratios(supports, np.array([1, 5])).ratio
    assert ratios == pytest.approx([20 * 50 / (20 * 10), 10 * 55 / (5 * 30)])
