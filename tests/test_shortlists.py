"""Shortlists and bitmaps spare an update the history, and must never change what it finds."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest

from idpi_store import Store, StoreError
from idpi_store.base.arrays import ragged_of
from idpi_store.base.progress import Progress
from idpi_store.datasets import bitmaps
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index import known_pairs, shortlists
from idpi_store.index.dataset import Dataset
from idpi_store.mining.groups import group_search
from idpi_store.mining.mfci import pair_search
from idpi_store.mining.mfci.problem import Problem
from idpi_store.mining.mfci.shortlisting import Drawing, Shortlisting
from idpi_store.saved import calls, counts, held_shortlists
from idpi_store.saved.counts import PairSupports
from idpi_store.statistics.measures import LIKELIHOOD_RATIO
from idpi_store.storage import item_positions

N_ITEMS = 70


def tasteful(rng, n, n_items=60):
    """Synthetic baskets. Each favours one of five sets of items, which makes many strong pairs."""
    chances = np.linspace(0.6, 0.1, n_items)
    favoured = np.arange(n_items) % 5 == rng.integers(5, size=(n, 1))
    held = rng.random((n, n_items)) < chances * np.where(favoured, 1, 0.1)
    return [np.flatnonzero(line).tolist() for line in held]


def supports_of_pairs(baskets):
    return Counter(pair for basket in baskets for pair in combinations(sorted(basket), 2))


def problem_of(baskets, without=(), min_support=1):
    dataset = Dataset.build(ragged_of(baskets), N_ITEMS)
    usable = (dataset.supports > 0) & ~np.isin(np.arange(N_ITEMS), without)
    return Problem(dataset, LIKELIHOOD_RATIO, min_support, usable, None, 0, Progress())


def counting(problem, threshold, most):
    return PairSupports(problem.dataset.supports, None).search(problem, threshold, most)


def spelled(pairs):
    item, partner, support = (column.tolist() for column in pairs.counts)
    return pairs.threshold, sorted(zip(item, partner, support, pairs.correlation, strict=True))


def random_batch(rng, baskets):
    """Return what comes and what goes: mostly an ordinary night, and sometimes an upheaval."""
    kind, came = rng.integers(12), tasteful(rng, 30)
    if kind == 0:
        came += [sorted(rng.choice(N_ITEMS, 3, replace=False).tolist())] * rng.integers(80)
    if kind == 1:
        return [], [basket for basket in baskets if rng.integers(60) in basket][:200]
    if kind == 2:
        gone = rng.integers(60)
        return came, [basket for basket in baskets if gone in basket]
    if kind == 3:
        went = baskets[:40]
        return [sorted({*old, *new}) for old, new in zip(went, came, strict=False)], went
    return came, baskets[: 30 * (kind == 4)]


@pytest.mark.parametrize("seed", range(24))
def test_any_history_keeps_the_ceilings_true_and_the_answer_that_of_a_count(seed, monkeypatch):
    rng, held, spared = np.random.default_rng(seed), [], 0
    monkeypatch.setattr(shortlists, "_COMMON_BANDS", [600, 30][seed % 2])
    level, most, depth = [(3.0, 20, 1), (3.0, 60, 3), (25.0, 1000, 3)][seed // 2 % 3]
    baskets, without, min_support = tasteful(rng, 3000), (), [1, 1, 1, 70][seed // 6]
    rows = baskets.copy()

    def recent(n_rows):
        return ragged_of([row for row in rows[len(rows) - n_rows :] if row is not None])

    for _ in range(20):
        without = rng.choice(60, rng.integers(3)) if rng.random() < 0.1 else without
        problem, pairs = problem_of(baskets, without, min_support), Shortlisting(held, recent)
        spared += bool(found := pairs.find(problem, level, most))
        found = found or pairs.draw_up(counting, problem, level, most, Drawing(10**6, depth))
        assert spelled(found) == spelled(counting(problem, level, most))

        came, went = random_batch(rng, baskets)
        for basket in went:
            baskets.remove(basket)
            rows[rows.index(basket)] = None
        baskets += came
        rows += came
        lists, true = (ragged_of(came), ragged_of(went)), supports_of_pairs(baskets)
        held = [
            each._replace(
                shortlist=shortlists.advance_shortlist(each.shortlist, *lists, N_ITEMS, Progress()),
                n_recent=each.n_recent + len(came),
            )
            for each in pairs.used
        ]
        for each in held:
            dataset, shortlist = problem_of(baskets).dataset, each.shortlist
            listed = zip(*(column.tolist() for column in shortlist.pairs(dataset)), strict=True)
            others, gained = true.copy(), supports_of_pairs(recent(each.n_recent).lists())
            for one, other, support in listed:
                assert others.pop((min(one, other), max(one, other)), 0) == support
            for pair, support in others.items():
                earlier, later = sorted(shortlist.bands[list(pair)])
                assert earlier < 0 or support <= shortlist.ceilings[later, earlier]
                assert earlier < 0 or support <= shortlist.base[later, earlier] + gained[pair]
            assert shortlists.is_true(shortlist, recent(each.n_recent), dataset, Progress())
    assert spared


@pytest.mark.parametrize("field", ["supports", "ceilings", "base"])
def test_a_recount_sees_one_wrong_number(field):
    baskets = tasteful(np.random.default_rng(0), 3000)
    problem, pairs = problem_of(baskets), Shortlisting([], None)
    pairs.draw_up(counting, problem, 3.0, 20, Drawing(10**6, 1))
    [(shortlist, *_)] = pairs.used
    listed = {
        tuple(sorted(pair)) for pair in zip(*shortlist.pairs(problem.dataset)[:2], strict=True)
    }
    unlisted = [each for each in supports_of_pairs(baskets).items() if each[0] not in listed]
    for at, (pair, support) in enumerate(unlisted[::97]):
        wrong = getattr(shortlist, field).copy()
        if field == "supports":
            wrong[at] += 1
        else:
            wrong[tuple(sorted(shortlist.bands[list(pair)], reverse=True))] = support - 1
        broken = shortlist._replace(**{field: wrong})
        assert not shortlists.is_true(broken, ragged_of([]), problem.dataset, Progress())


@pytest.mark.parametrize("seed", range(20))
def test_a_branch_takes_the_floors_of_just_the_items_that_overtook_it(seed):
    rng = np.random.default_rng(seed)
    before, floors = rng.integers(9, size=30), rng.integers(1, 99, size=30)
    old, new = (known_pairs.batch_order(x).tolist() for x in (before, before + rng.poisson(1, 30)))
    expected = [
        max(floors[each] for each in new[: at + 1] if old.index(each) >= old.index(item))
        for at, item in enumerate(new)
    ]
    assert known_pairs._floors_in_order(np.array(new), floors, before).tolist() == expected


@pytest.fixture
def large(monkeypatch):
    """Make small data count as large: too many pairs to save, and an index by item."""
    monkeypatch.setattr(group_search, "MOST_PAIRS", 40)
    monkeypatch.setattr(item_positions, "SEGMENT", 3000)
    for module in (known_pairs, pair_search, group_search):
        monkeypatch.setattr(module, "MOST_KNOWN_PAIRS", 0)


def named(rng, n, n_items=60):
    return [
        [f"item {item}" for item in basket] or ["item 0"] for basket in tasteful(rng, n, n_items)
    ]


def saved_store(path, baskets):
    with Store(path) as store:
        store.add(baskets)
        store.groups()
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def assert_as_rebuilt(store, baskets):
    with Store(":memory:") as rebuilt:
        rebuilt.add(baskets)
        assert list(store.groups()) == list(rebuilt.groups()) != []
        assert store.groups().notes == rebuilt.groups().notes


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("seed", range(3))
def test_groups_equal_a_rebuild_after_adds_merges_and_drops(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "s.db"
    model = dict(enumerate(map(set, named(rng, 3000))))

    def add(store, baskets, **options):
        rows = "".join(f"{key},{item}\n" for key in baskets for item in baskets[key])
        (file := tmp_path / "night.csv").write_text(f"id,item\n{rows}")
        store.add(file, transaction="id", item="item", **options)

    with Store(path) as store:
        add(store, model)
        store.groups()
    for night in range(1, 10):
        some = random.Random(night).sample(sorted(model), 30)
        batch = map(set, named(rng, 30, 60 + night // 6))
        with Store(path) as store:
            if night % 3 == 0:
                store.drop(transaction=list(map(str, some)))
                model = {key: basket for key, basket in model.items() if key not in some}
            else:
                keys = some if night % 3 == 1 else range(10_000 * night, 10_000 * night + 30)
                add(store, batch := dict(zip(keys, batch, strict=True)), on_existing="merge")
                model |= {key: batch[key] | model.get(key, set()) for key in batch}
            assert_as_rebuilt(store, list(map(sorted, model.values())))
            store.verify()
        assert execute(path, "SELECT count(*) FROM pair_shortlists") == [(1,)]


@pytest.fixture
def many_pairs(monkeypatch):
    """Make the saved pairs of small data count as too many for an update to carry."""
    monkeypatch.setattr(counts, "MOST_CARRIED", 300)
    monkeypatch.setattr(counts, "_MEETINGS_A_PAIR", 100)


@pytest.mark.usefixtures("many_pairs")
@pytest.mark.parametrize("seed", range(12))
def test_a_shortlisted_analysis_equals_a_rebuild(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(calls, "AUTO_BUDGET", 200)
    rng, path, n_shortlisted = np.random.default_rng(seed), tmp_path / "s.db", 0
    options = [{}, {"threshold": 20}, {"threshold": 12, "min_support": "2%", "without": "item 3"}]
    options, model = options[seed % 3], dict(enumerate(map(set, named(rng, 2000))))

    def add(store, baskets):
        rows = "".join(f"{key},{item}\n" for key in baskets for item in baskets[key])
        (file := tmp_path / "night.csv").write_text(f"id,item\n{rows}")
        store.add(file, transaction="id", item="item", on_existing="merge")

    def answers(store):
        asked = [store.mine(**options), store.pairs(15), *[store.groups()] * (seed >= 6)]
        return [(list(each), each.details.get("threshold")) for each in asked]

    with Store(path) as store:
        add(store, model)
        answers(store)
    for night in range(1, 13):
        some, action = random.Random(night).sample(sorted(model), 40), rng.integers(6)
        batch = list(map(set, named(rng, 40, 60 + night // 6)))
        if action in (1, 2):
            habit = {f"item {item}" for item in rng.choice(np.arange(40, 64), 2)}
            batch = [basket | habit for basket in batch]
        with Store(path) as store, Store(":memory:") as rebuilt:
            if action == 0:
                store.drop(transaction=list(map(str, some)))
                model = {key: basket for key, basket in model.items() if key not in some}
            else:
                keys = some if action == 1 else range(10_000 * night, 10_000 * night + 40)
                add(store, batch := dict(zip(keys, batch, strict=True)))
                model |= {key: batch[key] | model.get(key, set()) for key in batch}
            store.verify()
            rebuilt.add(list(map(sorted, model.values())))
            assert answers(store) == answers(rebuilt)
        n_shortlisted += len(execute(path, "SELECT id FROM pair_shortlists")) > 0
    assert n_shortlisted > 6
    with Store(path) as store:
        store.drop(transaction=list(map(str, model)))
        assert len(store.mine()) == 0
        store.verify()


@pytest.mark.usefixtures("many_pairs")
def test_a_shortlist_takes_the_place_of_many_saved_pairs(tmp_path, monkeypatch):
    rng, path = np.random.default_rng(0), tmp_path / "s.db"
    with Store(path) as store:
        store.add(baskets := named(rng, 2000))
        store.mine(30)
    with monkeypatch.context() as patch, Store(path) as store:
        patch.delattr(Dataset, "count_pairs")
        for night in [*(named(rng, 20) for _ in range(5)), [["item 58", "item 59"]] * 70]:
            store.add(night)
            baskets += night
        correlated, shown = store.pairs(30), store.sql("SELECT * FROM pair_counts")
        supports = {(x.item_a, x.item_b): x.support for x in shown}
        assert len(shown) == len(supports) > len(correlated)
        assert {(tuple(x.items), x.support) for x in correlated} <= supports.items()
        assert supports.items() <= supports_of_pairs(baskets).items()
        assert ["item 58", "item 59"] in list(correlated["items"])
        lower = store.mine(25)
    with Store(":memory:") as rebuilt:
        rebuilt.add(baskets)
        assert list(lower) == list(rebuilt.mine(25))


@pytest.mark.usefixtures("many_pairs")
def test_forgetting_the_groups_leaves_an_analysis_its_shortlist(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    with Store(saved_store(tmp_path / "s.db", named(rng, 2000))) as store:
        store.mine(30)
        store.add(named(rng, 20))
        store.forget(groups=True)
        monkeypatch.delattr(Dataset, "count_pairs")
        assert store.add(named(rng, 20)).added == 20


@pytest.mark.usefixtures("large")
def test_an_ordinary_night_does_not_index_the_history(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    path = saved_store(tmp_path / "s.db", baskets := named(rng, 6000))
    with monkeypatch.context() as patch, Store(path) as store:
        patch.delattr(Snapshot, "dataset")
        store.add(night := named(rng, 20))
    with Store(path) as store:
        assert_as_rebuilt(store, baskets + night)
        store.forget(groups=True)
    assert execute(path, "SELECT * FROM pair_shortlists") == []


@pytest.mark.usefixtures("large")
def test_a_shortlist_that_spares_nothing_is_tried_again_only_later(tmp_path, monkeypatch):
    monkeypatch.setattr(shortlists, "_MOST_LUCKY", 0)
    rng, kept = np.random.default_rng(0), []
    path = saved_store(tmp_path / "s.db", baskets := named(rng, 3000))
    for night in [[["new", "newer"]] * 300, *(named(rng, 5) for _ in range(7))]:
        with Store(path) as store:
            store.add(night)
            assert_as_rebuilt(store, baskets := baskets + night)
        kept.append(len(execute(path, "SELECT id FROM pair_shortlists")))
    assert kept == [0] * 6 + [1, 1]


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("damage", ["arrays = substr(arrays, 9)", "arrays = 7", "checksum = 1"])
def test_a_damaged_shortlist_costs_only_time(tmp_path, damage):
    rng = np.random.default_rng(0)
    path = saved_store(tmp_path / "s.db", baskets := named(rng, 3000))
    assert execute(path, f"UPDATE pair_shortlists SET {damage} RETURNING id")
    with Store(path) as store:
        store.add(night := named(rng, 30))
        assert_as_rebuilt(store, baskets + night)
        store.verify()


@pytest.mark.usefixtures("large")
def test_verify_recounts_a_shortlist_and_forget_removes_a_wrong_one(tmp_path, monkeypatch):
    def advanced_wrongly(*arguments):
        shortlist = shortlists.advance_shortlist(*arguments)
        return shortlist._replace(ceilings=shortlist.ceilings // 2)

    rng = np.random.default_rng(0)
    monkeypatch.setattr(held_shortlists, "advance_shortlist", advanced_wrongly)
    with Store(saved_store(tmp_path / "s.db", named(rng, 3000))) as store:
        store.add(named(rng, 5))
        with pytest.raises(StoreError, match="pair_shortlists differs"):
            store.verify()
        store.forget()
        assert store.verify().ok


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(("segment", "is_damaged"), [(3000, False), (3000, True), (10**6, False)])
def test_bitmaps_count_as_brute_force_does(tmp_path, monkeypatch, segment, is_damaged):
    monkeypatch.setattr(item_positions, "SEGMENT", segment)
    rng, path = np.random.default_rng(0), tmp_path / "s.db"
    with Store(path) as store:
        store.add(first := named(rng, 2000))
        rare = [[f"rare {at % 9}", f"rare {9 + at % 4}", "item 0"] for at in range(40)]
        store.add(rare)
        store.add(named(rng, 700), batch="dropped")
        store.add(last := named(rng, 900))
        store.drop(batch="dropped")
        store.add(tail := named(rng, 70))
    if is_damaged:
        execute(path, "UPDATE item_positions SET checksum = 1")
    names, baskets = dict(execute(path, "SELECT id, name FROM items")), first + rare + last + tail

    def count(snapshot):
        dataset = bitmaps.Bitmaps(snapshot)
        for ids in (5, 20, 60, [0, *range(60, 73)]):
            lists = [rng.choice(ids, rng.integers(1, 5), replace=False) for _ in range(30)]
            wanted = [{names[item] for item in each} for each in lists]
            expected = [sum(each.issubset(basket) for basket in baskets) for each in wanted]
            assert dataset.count(ragged_of(lists)).tolist() == expected
        n_read = np.count_nonzero(dataset._covers.lengths)
        assert n_read == 0 if is_damaged else n_read > 20

    with Store(path) as store:
        store._session.read(count)
