"""Groups: what they promise, by brute force, and what they find in data with known answers."""

import csv
import gzip
import math
from collections import defaultdict
from fractions import Fraction
from itertools import combinations

import brute
import numpy as np
import pytest
from samples import SHARED, data_file, needs_real_data, random_baskets
from shuffling import coin_noise, noise, planted, shuffled

from idpi_store import demo
from idpi_store.base.arrays import ragged_of
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.mining.groups import group_search
from idpi_store.mining.mfci.counted_tree import advance_tree
from idpi_store.saved.counts import PairSupports
from idpi_store.statistics.adjusted import PairStratum, adjust_pairs
from idpi_store.statistics.size_model import fit_size_model


class Shop:
    """Baskets of names, whose ids are dealt out at random."""

    def __init__(self, baskets, seed=0):
        self.baskets = [set(basket) for basket in baskets]
        ordered = sorted(set().union(*self.baskets))
        self.places = np.random.default_rng(seed).permutation(len(ordered))
        self.names = [ordered[place] for place in self.places]
        self.ids = {name: item for item, name in enumerate(self.names)}
        self.dataset = self.dataset_of(self.baskets)

    def dataset_of(self, baskets):
        lists = [sorted(self.ids[name] for name in basket) for basket in baskets]
        return Dataset.build(ragged_of(lists), len(self.names))

    def adjust(self, pairs, aside):
        supports, left_out = self.dataset.supports.copy(), {self.names[item] for item in aside}
        supports[aside] = 0
        model = fit_size_model(supports, np.bincount([len(b - left_out) for b in self.baskets]))
        sides = supports[pairs.item], supports[pairs.partner]
        return adjust_pairs(pairs.support, [PairStratum(*sides, self.dataset.n, model)])

    def find(self, *, adjusted=True, without=(), dataset=None, earlier=()):
        dataset = dataset or self.dataset
        return group_search.find_groups(
            dataset,
            PairSupports(dataset.supports, None).search,
            self.adjust if adjusted else None,
            usable=np.array([name not in without for name in self.names], bool),
            places=self.places,
            earlier=earlier,
        )

    def rows(self, groups):
        cores, related = (
            [[self.names[item] for item in items] for items in lists.lists()]
            for lists in (groups.items, groups.related)
        )
        figures = groups.support, groups.expected_support, groups.weight
        return list(zip(cores, related, *(each.tolist() for each in figures), strict=True))

    def cores(self, **options):
        return [row[0] for row in self.rows(self.find(**options))]

    def families(self, **options):
        return [{*row[0], *row[1]} for row in self.rows(self.find(**options))]

    def support(self, items):
        return sum(basket.issuperset(items) for basket in self.baskets)


def with_family(baskets, names, n_baskets, chance, *, mixed=False, seed=0):
    rng, baskets = np.random.default_rng(seed), [list(basket) for basket in baskets]
    extra = [[name for name in names if rng.random() < chance] for _ in range(n_baskets)]
    if not mixed:
        return baskets + extra
    for at, items in zip(rng.permutation(len(baskets)), extra, strict=False):
        baskets[at] += items
    return baskets


def varied_noise(seed, n=4000):
    return noise(n, 120, 4, spread=0.8, skew=0.6, seed=seed)


def test_the_demo_gives_its_errands():
    assert Shop(demo.synthetic_shop()).cores() == [list(errand) for errand in demo.PLANTED]


@pytest.mark.parametrize("adjusted", [False, True])
def test_groups_keep_their_promises(adjusted):
    n_long = n_related = 0
    for seed in range(30):
        shop = Shop(random_baskets(seed, 400, n_items=14), seed)
        groups, n = shop.find(adjusted=adjusted), 400
        rows, alpha = shop.rows(groups), brute.ALPHA / 2 / math.comb(len(shop.names), 2)
        assert groups.level == groups.threshold == pytest.approx(-brute.log10(alpha))
        members = [name for row in rows for name in row[0] + row[1]]
        assert len(members) == len(set(members))
        assert (np.diff(groups.weight) <= 0).all()
        assert (groups.support > groups.expected_support).all()

        def passes(pair, shop=shop, alpha=alpha, n=n):
            return brute.fisher(shop.support(pair), *(shop.support([x]) for x in pair), n) <= alpha

        for core, related, support, *_ in rows:
            assert core == sorted(core)
            assert support == shop.support(core)
            assert all(map(passes, combinations(core, 2)))
            assert all(any(passes((item, other)) for other in core) for item in related)
            for subset in brute.subsets(core, 2):
                by_chance = math.prod(Fraction(shop.support([item]), n) for item in subset)
                share = Fraction(shop.support(subset), n)
                assert brute.correlation("likelihood-ratio", share, by_chance, n) >= groups.level
            n_long, n_related = n_long + (len(core) > 2), n_related + len(related)
    assert min(n_long, n_related) > 5


def test_the_expectation_is_that_of_the_item_that_chance_explains_best():
    shop = Shop(demo.synthetic_shop())
    for core, _, _, expected, _ in shop.rows(shop.find(adjusted=False)):
        products = [shop.support([item]) * shop.support(set(core) - {item}) for item in core]
        assert expected == pytest.approx(max(products) / len(shop.baskets))


def test_only_pairs_that_pass_the_adjusted_test_take_part():
    shop = Shop(demo.synthetic_shop())
    adjust, basil = shop.adjust, shop.ids["basil"]

    def explaining_basil(pairs, aside):
        tested = adjust(pairs, aside)
        tested.log_p[(pairs.item == basil) | (pairs.partner == basil)] = math.log(1e-3)
        return tested

    shop.adjust = explaining_basil
    assert {"parmesan", "pasta", "tomato sauce"} in shop.families()


@pytest.mark.parametrize("make", [noise, coin_noise])
def test_noise_has_no_groups_though_the_papers_test_finds_some(make):
    shops = [Shop(make(2000, 60, 5, spread=0.9, skew=0.6, seed=seed).lists()) for seed in range(20)]
    assert sum(bool(shop.cores()) for shop in shops) <= 1
    assert shops[0].cores(adjusted=False)


@pytest.mark.parametrize("itemset", [[20, 31], [22, 27, 35]])
def test_planted_itemsets_are_found_in_shuffled_copies(itemset):
    copies = [planted(shuffled(varied_noise(0), seed), itemset, 0.25, seed) for seed in range(10)]
    assert sum(Shop(copy.lists()).families() == [set(itemset)] for copy in copies) >= 9


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(
    ("size", "n_baskets", "chance"),
    [(40, 300, 0.97), (40, 120, 0.9), (40, 300, 0.99), (300, 120, 1)],
)
def test_a_dense_family_is_one_group_and_hides_nothing(size, n_baskets, chance, mixed):
    parts, baskets = range(1000, 1000 + size), planted(varied_noise(1), [20, 31], 0.22, 0).lists()
    shop = Shop(with_family(baskets, parts, n_baskets, chance, mixed=mixed))
    groups = shop.find()
    assert shop.families() == [set(parts), {20, 31}]
    assert {shop.names[item] for item in groups.aside} == set(parts)
    assert groups.support[0] > n_baskets / 2
    assert groups.support[0] < 100 * groups.expected_support[0]
    assert groups.work.itemsets_counted < 2000


def test_a_dense_family_that_fills_the_room_for_pairs_hides_nothing(monkeypatch):
    monkeypatch.setattr(group_search, "MOST_PAIRS", 780)
    baskets = planted(varied_noise(1), [20, 31], 0.22, 0).lists()
    shop = Shop(with_family(baskets, range(1000, 1040), 300, 0.97))
    assert shop.families() == [set(range(1000, 1040)), {20, 31}]


@pytest.mark.parametrize("chance", [1, 0.97])
def test_a_family_that_explains_itself_away_hides_nothing(chance):
    parts = [f"part {number}" for number in range(300)]
    shop = Shop(with_family(demo.synthetic_shop(), parts, 30, chance))
    assert shop.cores() == [list(errand) for errand in demo.PLANTED]
    assert {shop.names[item] for item in shop.find().aside} == set(parts)


def test_a_large_loose_family_outranks_a_stronger_pair():
    baskets = with_family(varied_noise(2).lists(), range(200, 212), 500, 0.4, mixed=True)
    shop = Shop(with_family(baskets, [300, 301], 100, 0.9, mixed=True, seed=1))
    assert shop.families() == [set(range(200, 212)), {300, 301}]


def test_an_item_that_is_tied_to_all_and_sundry_is_not_related():
    pairs = [[f"{side} {i}" for side in "ab"] for i in range(4)]
    baskets = [[*pair, *["bag"] * (at < 70)] for pair in pairs for at in range(100)]
    assert Shop(baskets + [[]] * 9000).families(adjusted=False) == list(map(set, pairs))


def test_a_kit_can_be_related_as_a_whole():
    baskets = [["a", "b", "x", "y"]] * 44 + [["a", "b"]] * 136 + [["a"], ["b"]] * 60 + [[]] * 3000
    shop = Shop(baskets)
    assert [row[:3] for row in shop.rows(shop.find(adjusted=False))] == [
        (["a", "b"], ["x", "y"], 180)
    ]


def test_ids_and_the_order_of_baskets_change_nothing():
    # Each of these parts is missing from one basket of its own, so all their ties are equal.
    parts = [f"part {i}" for i in range(20)]
    equals = [[*parts[:i], *parts[i + 1 :]] for i in range(20)] + [["kit 1", "kit 2"]] * 9
    for seed in range(8):
        baskets = random_baskets(seed, 700, n_items=16) + equals
        shops = [Shop(baskets[:: (-1) ** ids], ids) for ids in range(4)]
        first, *others = (shop.rows(shop.find()) for shop in shops)
        assert len(first) > 1
        assert all(rows == first for rows in others)


def test_unusable_items_are_left_out():
    families = Shop(demo.synthetic_shop()).families(without={"pasta", "honey"})
    assert len(families) == 3
    assert {"basil", "parmesan", "tomato sauce"} in families


def test_supports_advanced_by_a_batch_spare_all_counting():
    shop = Shop(with_family(demo.synthetic_shop(), [f"part {i}" for i in range(12)], 300, 1))
    batch, nothing = shop.dataset_of(shop.baskets[:50]), shop.dataset_of([])
    before = shop.find(adjusted=False, dataset=shop.dataset_of(shop.baskets[50:]))
    earlier = [advance_tree(tree, batch, nothing, Progress()) for tree in before.counted]
    after, afresh = shop.find(adjusted=False, earlier=earlier), shop.find(adjusted=False)
    assert shop.rows(after) == shop.rows(afresh) != shop.rows(before)
    assert after.work.itemsets_counted == 0 < afresh.work.itemsets_counted


@pytest.mark.parametrize("baskets", [[], [[]], [["a"]], [["a", "b"]] * 50, [["a"], ["b"]] * 50])
def test_data_without_associations_has_no_groups(baskets):
    assert Shop(baskets).cores() == []


def long_file(path, transaction, item, name=str):
    baskets = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            baskets[row[transaction]] += [name(row[item])] * bool(row[item])
    return baskets.values()


def assert_first_twenty_include(baskets, *phrases):
    cores = Shop(baskets).cores()[:20]
    for phrase in phrases:
        assert any(all(phrase in name for name in core) for core in cores), phrase


@needs_real_data
def test_the_known_families_of_online_retail_come_first():
    baskets = long_file(SHARED / "data/online_retail.csv.gz", "InvoiceNo", "Description")
    assert_first_twenty_include(baskets, "REGENCY TEACUP", "JUMBO", "LUNCH BAG", "HERB MARKER")


@needs_real_data
def test_the_known_families_of_movielens_come_first():
    with (SHARED / "data/movielens/movies.csv").open(encoding="utf-8") as file:
        titles = {row["movieId"]: row["title"] for row in csv.DictReader(file)}
    baskets = long_file(SHARED / "data/movielens/ratings.csv", "userId", "movieId", titles.get)
    assert_first_twenty_include(baskets, "Lord of the Rings", "Star Wars", "Harry Potter")


@needs_real_data
def test_a_dense_family_among_the_groceries_hides_none_of_their_groups():
    with data_file("groceries").open() as file:
        baskets = [list(filter(None, row)) for row in csv.reader(file)]
    parts = [f"part {i}" for i in range(40)]
    alone = Shop(baskets).families()
    assert {"flour", "sugar", "baking powder"} in alone
    first, *others = Shop(with_family(baskets, parts, 300, 0.97)).families()
    assert first == set(parts)
    # More items make the corrected level stricter, which can cost a group a weak related item.
    assert len(others) == len(alone)
    assert all(any(family <= before for before in alone) for family in others)
    assert any(family >= {"flour", "sugar"} for family in others)
